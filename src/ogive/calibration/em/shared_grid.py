"""The E-step of Bock and Aitkin (1981): one grid for everyone, and a table of its probabilities.

An answer then costs one product and one sum. That holds for two or three traits too, if each item
measures one of them: a person's likelihood is a product of one curve per trait.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compilation.vectors import LANES
from ogive._core.compiled import leaf
from ogive._core.lazy import lazy
from ogive._core.workers import in_order
from ogive.calibration.em.bundles import Bundles
from ogive.calibration.em.expectation import AdaptiveEStep, EStep, Expectation
from ogive.calibration.em.expected_counts import NO_SCORES, add_counts, count, scores_at
from ogive.calibration.em.strips import blank_strips, in_rows, in_strips
from ogive.calibration.model.answers import Answers
from ogive.irt import Bank
from ogive.irt.priors import Normal
from ogive.quadrature.fixed import FixedRule
from ogive.quadrature.trapezoid import spacing_needed


class _GridLimits(NamedTuple):
    """The nodes per axis up to which a grid is `chosen`, and the `most` that it may grow to; its
    half-width in population SDs; and its spacing, where 1 is good to 1e-7."""

    chosen: int
    most: int
    half_width: float
    spacing: float


#: By the number of traits.
_GRIDS = {
    1: _GridLimits(640, 2048, 7.0, 1.0),
    2: _GridLimits(128, 256, 7.0, 1.0),
    3: _GridLimits(56, 96, 5.5, 1.35),
}
_LEAST_BLOCK = 128  # people
_BLOCK_CELLS = 2**19  # the most of their posteriors that a thread holds at once


@dataclass(frozen=True, eq=False)
class GridEStep(EStep):
    """The trapezoid rule, laid out afresh to suit the parameters at each use.

    `trait_of` holds each item's trait.
    """

    trait_of: Ints
    noise = 1e-7

    def suits(self, bank: Bank, prior: Normal) -> bool:
        simple = prior.traits in _GRIDS and np.count_nonzero(bank.slopes, axis=1).max() <= 1
        return bool(simple and self._needed(bank, prior) <= _GRIDS[prior.traits].chosen)

    def suffices(self, bank: Bank, prior: Normal) -> bool:
        return self._needed(bank, prior) <= _GRIDS[prior.traits].most

    def cost(self, bank: Bank, prior: Normal) -> int:
        return self._cost(self._size(bank, prior))

    def rules(self, bank: Bank, prior: Normal, people: range) -> Iterator[tuple[range, FixedRule]]:
        if prior.traits > 1:
            yield from AdaptiveEStep(self.answers, self.measures, 1).rules(bank, prior, people)
            return
        axis = self._grid(bank, prior)[0][0]
        for block, integrand in self.integrands(bank, prior, people):
            yield block, FixedRule.trapezoid(integrand, len(axis), (axis[0], axis[-1]))

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        k, runs, (offsets, rows, members) = prior.traits, self._runs, self._bundles
        (nodes, weights), width = self._grid(bank, prior), self.answers.counts.shape[1]
        size, items = nodes.shape[1], (bank.curves, bank.slopes, self.measures, bank.categories)
        with np.errstate(divide="ignore"):
            logs = np.log(bank.probabilities(nodes.T)[:, :, :width]).reshape(size, -1)
        table, shape = in_strips(np.exp(members @ logs.T)), (members.shape[0], size)
        found = Expectation.blank(len(self.answers), bank)
        scores = scores_at(bank, self.measures, nodes, width) if observed else NO_SCORES
        # A larger block uses each row of the table more often, but its posteriors crowd the cache.
        block = min(max(_LEAST_BLOCK, shape[0] // 2), _BLOCK_CELLS // nodes.size)

        def share(people: range) -> tuple[Floats, ...]:
            own, span = (
                slice(people.start, people.stop),
                slice(k * people.start, k * people.stop + 1),
            )
            sums = blank_strips(*shape), np.zeros(nodes.shape), *Expectation.blank(0, bank)[2:]
            given = (offsets[span], rows), (runs.offsets[span], runs.items, runs.values)
            persons = self.answers.case_weights[own], found.log_likelihoods[own]
            room = aligned(k * min(block, len(people)), size)
            count(*given, table, nodes, weights, scores, *persons, room, *sums)
            return sums

        work = 1 + 1000 * self._cost(size) // len(self.answers.values) + 20 * observed
        counts, totals = blank_strips(*shape), np.zeros(nodes.shape)
        for sums in in_order(share, self.answers.shares(work)):
            for whole, part in zip((counts, totals, *found[2:]), sums, strict=True):
                whole += part
        by_answer = (self._holders @ in_rows(counts)).reshape(len(bank), width, -1)
        add_counts(*items, nodes, by_answer, observed, found.gradient, found.information)
        weighted = totals * nodes
        np.fill_diagonal(found.moments[:k], (weighted * nodes).sum(axis=1))
        found.moments[k] = *weighted.sum(axis=1), totals[-1].sum()
        return found

    @lazy
    def _runs(self) -> Answers:
        return self.answers.by_trait(self.trait_of, self.measures.shape[1])

    @lazy
    def _bundles(self) -> Bundles:
        return Bundles.of(self._runs)

    @lazy
    def _holders(self) -> Any:
        """For each answer, the rows of the table that it is a part of."""
        return self._bundles.members.T

    def _cost(self, size: int) -> int:
        items, traits = self.measures.shape
        rows = len(self._bundles.rows) + 200 * items
        return 1000 + int(rows * size + len(self.answers) * size**traits) // 2000

    def _needed(self, bank: Bank, prior: Normal) -> int:
        """How many nodes per axis it takes to integrate the sharpest pattern."""
        runs, sds, limits = self._runs, prior.sd[self.trait_of], _GRIDS[prior.traits]
        curvatures, steepness = bank.sharpness[:, 0] * sds**2, bank.sharpness[:, 1] * sds
        complete = runs.longest == len(bank)
        likelihood = (
            curvatures.sum() if complete else largest_sum(runs.offsets, runs.items, curvatures)
        )
        curvature = likelihood + (prior.precisions[0].diagonal() * prior.sd**2).max()
        spacing = limits.spacing * spacing_needed(curvature, steepness.max())
        multiple = LANES if prior.traits == 3 else 2 * LANES
        return multiple * math.ceil(2 * limits.half_width / spacing / multiple)

    def _size(self, bank: Bank, prior: Normal) -> int:
        return min(self._needed(bank, prior), _GRIDS[prior.traits].most)

    def _grid(self, bank: Bank, prior: Normal) -> tuple[Floats, Floats]:
        """Each trait's nodes, and the prior's weights with the traits after the first flattened."""
        k, size = prior.traits, self._size(bank, prior)
        offsets = prior.sd[:, None] * (np.arange(size) * 2 / (size - 1) - 1) * _GRIDS[k].half_width
        axes = [axis.reshape(-1, *[1] * (k - 1 - trait)) for trait, axis in enumerate(offsets)]
        precision, pairs = prior.precisions[0], product(range(k), repeat=2)
        exponent = sum(precision[p, q] * axes[p] * axes[q] for p, q in pairs)
        # The floor keeps the products clear of subnormal numbers, which are slow.
        weights = np.exp(-np.minimum(exponent / 2, 200))
        return prior.mean[:, None] + offsets, weights.reshape(
            size if k > 1 else 1, -1
        ) / weights.sum()


@leaf
def largest_sum(offsets: Ints, items: Ints, values: Floats) -> float:
    largest = 0.0
    for person in range(len(offsets) - 1):
        total = 0.0
        for at in range(offsets[person], offsets[person + 1]):
            total += values[items[at]]
        largest = max(largest, total)
    return largest
