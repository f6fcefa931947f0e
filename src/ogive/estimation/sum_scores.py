"""EAP estimates from the sum score alone (Thissen, Pommerich, Billeaud and Williams, 1995)."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.workers import spans
from ogive.irt import Bank
from ogive.irt.priors import Prior
from ogive.irt.sum_scores import lord_wingersky
from ogive.quadrature.population import axis_sizes, box_around, population_grid

_MOST_NODES, _MOST_WORK = 4 * 10**6, 10**11
_CELLS_AT_ONCE = 2**21


def sum_score_moments(bank: Bank, prior: Prior, bounds: Floats) -> tuple[Floats, Floats, Floats]:
    """For each sum of categories from 0: its probability, and the posterior means and SDs."""
    # The highest sum of a long, hard test is earned far out in the prior's tail.
    reach = 16.0 if prior.traits == 1 else 8.0
    cut = bool(np.isfinite(bounds).any())
    box = np.clip(box_around(prior, reach), *bounds)
    sizes, sums = axis_sizes(bank, prior, box), int((bank.categories - 1).sum()) + 1
    size = math.prod(sizes) * (2 if cut else 1) ** prior.traits
    if size > _MOST_NODES or size * sums**2 > _MOST_WORK:
        raise InputError(
            f"a sum-score table for {len(bank):,} items on {prior.traits} trait(s) is too large to "
            "compute. Choose the items of one form, or of one trait."
        )
    nodes, weights = population_grid(bank, prior, box, sizes, reach, cut)
    centred = nodes - prior.mean
    powers = weights[:, None] * np.hstack([np.ones((len(nodes), 1)), centred, centred**2])
    totals = np.zeros((sums, powers.shape[1]))
    for part in spans(0, len(nodes), 1 + _CELLS_AT_ONCE // sums):
        rows = slice(part.start, part.stop)
        totals += lord_wingersky(bank.probabilities(nodes[rows]), bank.categories).T @ powers[rows]
    with np.errstate(invalid="ignore"):  # A sum can be too unlikely to represent.
        mean, square = np.hsplit(totals[:, 1:] / totals[:, :1], 2)
    return totals[:, 0], prior.mean + mean, np.sqrt(square - mean**2)
