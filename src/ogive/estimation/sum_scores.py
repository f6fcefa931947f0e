"""EAP estimates from the sum score alone (Thissen, Pommerich, Billeaud and Williams, 1995)."""

import math
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive._core.workers import spans
from ogive.irt import Bank
from ogive.irt.bifactor import BifactorStructure, general_trait
from ogive.irt.priors import Prior
from ogive.irt.sum_scores import lord_wingersky
from ogive.quadrature.population import axis_sizes, box_around, population_grid

_MOST_NODES, _MOST_WORK = 4 * 10**6, 10**11
_CELLS_AT_ONCE = 2**21
_REACH = 8.0  # SDs

#: Nodes, their weights, and the distribution of the sum at each.
_Part = tuple[Floats, Floats, Floats]


class SumScoreMoments(NamedTuple):
    """For each sum of categories from 0: its probability, and the `traits`' posterior moments."""

    traits: Ints
    probability: Floats
    mean: Floats
    sd: Floats


def sum_score_moments(bank: Bank, prior: Prior, bounds: Floats) -> SumScoreMoments:
    """Of every trait; or of the general one, where there are specific traits to sum out."""
    cut = bool(np.isfinite(bounds).any())
    structure = BifactorStructure.of(bank) if prior.traits > 2 and not cut else None
    if structure and general_trait(bank) is not None and structure.separates(prior.precisions):
        traits = np.array([structure.general])
        parts: Iterable[_Part] = [_bifactor_distributions(bank, prior, structure)]
    else:
        traits, parts = np.arange(prior.traits), _distributions(bank, prior, bounds, cut)
    totals = np.zeros((1, 1))
    for nodes, weights, distribution in parts:
        centred = nodes - prior.mean[traits]
        powers = np.concatenate([np.ones((len(nodes), 1)), centred, centred**2], axis=1)
        totals = totals + distribution.T @ (weights[:, None] * powers)
    probability = totals[:, 0]
    with np.errstate(invalid="ignore"):  # A sum can be too unlikely to represent.
        mean, square = (totals[:, 1:].T / probability).reshape(2, len(traits), -1).mT
    sd = np.sqrt(square - mean**2)
    return SumScoreMoments(traits, probability, prior.mean[traits] + mean, sd)


def _distributions(bank: Bank, prior: Prior, bounds: Floats, cut: bool) -> Iterator[_Part]:
    # The highest sum of a long, hard test is earned far out in the prior's tail.
    reach = 2 * _REACH if prior.traits == 1 else _REACH
    box = np.clip(box_around(prior, reach), *bounds)
    sizes = axis_sizes(bank, prior, box)
    _check_size(bank, math.prod(sizes) * (2 if cut else 1) ** prior.traits)
    nodes, weights = population_grid(bank, prior, box, sizes, reach, cut)
    for part in spans(0, len(nodes), 1 + _CELLS_AT_ONCE // int(bank.categories.sum())):
        at = slice(part.start, part.stop)
        yield nodes[at], weights[at], lord_wingersky(bank.probabilities(nodes[at]), bank.categories)


def _bifactor_distributions(bank: Bank, prior: Prior, structure: BifactorStructure) -> _Part:
    """Given the general trait, each cluster's sum is like one independent item (Cai, 2015)."""
    general, sizes = structure.general, axis_sizes(bank, prior, box_around(prior, _REACH))
    _check_size(bank, sizes[general] * max(sizes) // (prior.traits - 1))
    units = np.linspace(-_REACH, _REACH, sizes[general])
    on_general = prior.covariance[general] / prior.sd[general]
    total = np.ones((len(units), 1))
    for trait in np.unique(structure.specific).tolist():
        own = np.linspace(-_REACH, _REACH, sizes[trait] if trait != general else 1)
        spread = math.sqrt(max(prior.covariance[trait, trait] - on_general[trait] ** 2, 0))
        theta = np.repeat((prior.mean + np.outer(units, on_general))[:, None], len(own), axis=1)
        theta[:, :, trait] += spread * own * (trait != general)
        items = bank.select(compress(bank.ids, structure.specific == trait))
        given_both = lord_wingersky(
            items.probabilities(theta.reshape(-1, prior.traits)), items.categories
        )
        cluster = _normal(own) @ given_both.reshape(len(units), len(own), -1)
        total = lord_wingersky(cluster[:, None], np.array(cluster.shape[1:]), total)
    return prior.mean[general] + prior.sd[general] * units[:, None], _normal(units), total


def _normal(units: Floats) -> Floats:
    density = np.exp(-(units**2) / 2)
    return density / density.sum()  # type: ignore[no-any-return]


def _check_size(bank: Bank, nodes: int) -> None:
    if nodes > _MOST_NODES or nodes * int((bank.categories - 1).sum()) ** 2 > _MOST_WORK:
        raise InputError(
            f"a sum-score table for {len(bank):,} items on {len(bank.traits)} trait(s) is too "
            "large to compute. Choose the items of one form, or of one trait."
        )
