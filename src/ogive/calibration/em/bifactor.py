"""The E-step with dimension reduction: a grid of the general trait against one specific trait.

All specific traits share the grid's second axis, as no item measures two of them. Any model of two
traits has this form too.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compiled import inlined, kernel, summing
from ogive._core.lazy import lazy
from ogive._core.workers import in_order
from ogive.calibration.em.adaptive_bifactor import AdaptiveBifactorEStep, frame
from ogive.calibration.em.bundles import Bundles
from ogive.calibration.em.expectation import Expectation
from ogive.calibration.em.expected_counts import (
    NO_SCORES,
    Scores,
    add_counts,
    add_squared_scores,
    scores_at,
)
from ogive.calibration.em.shared_grid import largest_sum
from ogive.calibration.em.strips import rescale
from ogive.calibration.model.answers import Answers
from ogive.irt import Bank
from ogive.irt.families import CURVATURE, STEEPNESS
from ogive.irt.priors import Normal
from ogive.quadrature.trapezoid import spacing_needed

_REACH = 6.0  # population SDs
_COARSENESS = 1.4  # the spacing, where 1 is good to 1e-7
_NO_MASS = 1e-11
_USES_OF_A_ROW = 128  # more than in one trait, as rows this long do not stay in the cache
_MOST_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class BifactorEStep(AdaptiveBifactorEStep):
    """The trapezoid rule, laid out afresh to suit the parameters at each use.

    Where each person's own nodes cost less, they are used instead. The two are equally accurate.
    """

    def cost(self, bank: Bank, prior: Normal) -> int:
        return int(min(self._grid_cost(bank, prior), super().cost(bank, prior)))

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        if self._grid_cost(bank, prior) > super().cost(bank, prior):
            return super().expect(bank, prior, observed)
        answers, (offsets, rows, members), k = self.answers, self._bundles, prior.traits
        (nodes, first, second), width = self._grid(bank, prior), answers.counts.shape[1]
        size, items = nodes.shape[1], (bank.curves, bank.slopes, self.measures, bank.categories)
        chances = bank.probabilities(nodes.T)[:, :, :width].transpose(1, 2, 0).reshape(-1, size)
        table = np.exp(members @ np.log(chances + 1e-300), out=aligned(members.shape[0], size))
        scores = scores_at(bank, self.measures, nodes, width) if observed else NO_SCORES
        found = Expectation.blank(len(answers), bank)

        def share(people: range) -> tuple[Floats, Floats]:
            own, span = slice(people.start, people.stop), slice(people.start, people.stop + 1)
            given = answers.offsets[span], answers.items, answers.values, self.specific
            persons = answers.case_weights[own], found.log_likelihoods[own]
            information = np.zeros_like(found.information)
            grid = table, first, second, scores
            return _count((offsets[span], rows), given, *grid, *persons, information), information

        work = 1 + size * len(rows) // (2 * len(answers.values)) + size * observed
        counts = np.zeros((len(table) + k, size))
        for sums in in_order(share, answers.shares(work)):
            for whole, part in zip((counts, found.information), sums, strict=True):
                whole += part
        by_answer = (members.T @ counts[:-k]).reshape(len(bank), width, -1)
        add_counts(*items, nodes, by_answer, observed, found.gradient, found.information)
        # Products of two specific traits are left out: their covariance is not estimated.
        weighted, traits = counts[-k:] * nodes, np.arange(k)
        pairs = np.maximum(traits, self.general), np.minimum(traits, self.general)
        found.moments[pairs] = (weighted * nodes[self.general]).sum(axis=1)
        found.moments[traits, traits] = (weighted * nodes).sum(axis=1)
        found.moments[k] = *weighted.sum(axis=1), counts[-1].sum()
        return found

    @lazy
    def _parts(self) -> dict[int, Answers]:
        """The answers on each specific trait."""
        answers, traits = self.answers, np.unique(self.specific).tolist()
        return {trait: answers.where(self.specific[answers.items] == trait) for trait in traits}

    @lazy
    def _bundles(self) -> Bundles:
        """Each specific trait's, one after another, so that `offsets` is (people + 1, traits)."""
        from scipy.sparse import csr_array, vstack

        answers, width = self.answers, self.answers.counts.shape[1]
        offsets = np.zeros((len(answers) + 1, self.measures.shape[1]), np.int64)
        rows: list[Ints] = []
        members: list[csr_array] = []
        for trait, whole in self._parts.items():
            own = self.specific == trait
            part = whole.on(list(compress(answers.item_ids, own)))
            bundles = Bundles.of(part, _USES_OF_A_ROW)
            offsets[:, trait] = bundles.offsets + sum(map(len, rows))
            rows.append(bundles.rows + np.int32(sum(each.shape[0] for each in members)))
            cells = np.flatnonzero(own)[:, None] * width + np.arange(part.counts.shape[1])
            found = bundles.members
            moved = found.data, cells.ravel()[found.indices], found.indptr
            members.append(csr_array(moved, shape=(found.shape[0], len(own) * width)))
        return Bundles(offsets, np.concatenate(rows), vstack(members, format="csr"))

    def _grid_cost(self, bank: Bank, prior: Normal) -> float:
        size, (_, rows, members) = math.prod(self._needed(bank, prior)), self._bundles
        uses = len(rows) + len(self.answers) * prior.traits + 150 * int(bank.categories.sum())
        return 1000 + uses * size / 2500 if size * members.shape[0] <= _MOST_CELLS else math.inf

    def _axes(self, prior: Normal) -> Floats:
        """(traits, 2): how each trait moves along the grid's two axes."""
        return frame(prior.mean, prior.covariance, self.general)[1:].T

    def _needed(self, bank: Bank, prior: Normal) -> tuple[int, int]:
        """How many nodes each axis needs for the sharpest pattern."""
        answers, bounds = self.answers, bank.curves[:, CURVATURE]
        general, specific = (bank.slopes @ self._axes(prior)).T

        def sharpest(runs: Iterable[Answers], slopes: Floats) -> float:
            return max(largest_sum(run.offsets, run.items, bounds * slopes**2) for run in runs)

        # The first axis integrates what the second leaves. That is smoother, as a move along it
        # can be partly undone by one of each specific trait, at the price of that trait's prior.
        shared, own = (
            np.bincount(self.specific, bounds * specific * each) for each in (general, specific)
        )
        undone = shared / (1 + own)
        left = sharpest([answers], general - undone[self.specific] * specific)
        first = min(left + float(undone @ undone), sharpest([answers], general))
        second = sharpest(self._parts.values(), specific)
        sizes = []
        for curvature, slopes in (first, general), (second, specific):
            steepest = np.abs(bank.curves[:, STEEPNESS] * slopes).max()
            spacing = _COARSENESS * spacing_needed(1 + curvature, steepest)
            sizes.append(1 + math.ceil(2 * _REACH / spacing))
        return sizes[0], 4 * math.ceil(sizes[1] / 4)

    def _grid(self, bank: Bank, prior: Normal) -> tuple[Floats, Floats, Floats]:
        """Nodes (traits, size), with the second axis running fastest; and each axis's weights."""
        units = [np.linspace(-_REACH, _REACH, size) for size in self._needed(bank, prior)]
        plane = np.array(np.meshgrid(*units, indexing="ij")).reshape(2, -1)
        first, second = (np.exp(-(unit**2) / 2) for unit in units)
        nodes = prior.mean[:, None] + self._axes(prior) @ plane
        return nodes, first / first.sum(), np.tile(second / second.sum(), len(first))


@inlined
def _multiply_rows(mass: Floats, table: Floats, rows: Ints) -> float:
    """Multiply by these rows and rescale. Gives the log of the factor that was taken out."""
    log = 0.0
    for at in range(0, len(rows) - 4, 5):
        p, q, r, s, t = rows[at], rows[at + 1], rows[at + 2], rows[at + 3], rows[at + 4]
        for g in range(len(mass)):
            mass[g] *= table[p, g] * table[q, g] * table[r, g] * table[s, g] * table[t, g]
        if at % 15 == 10:  # long before the product can underflow
            log += rescale(mass)
    for at in range(len(rows) - len(rows) % 5, len(rows)):
        p = rows[at]
        for g in range(len(mass)):
            mass[g] *= table[p, g]
    return log + rescale(mass)


@summing
def _sum_rows(masses: Floats, trait: int, totals: Floats, general: Floats) -> None:
    """Sum a specific trait out, and multiply the general one's weights by what is left."""
    across = masses.shape[1] // len(general)
    for g in range(len(general)):
        total = 1e-300
        for at in range(np.uint64(g * across), np.uint64((g + 1) * across)):
            total += masses[trait, at]
        totals[trait, g] = total
        general[g] *= total


@kernel
def _count(
    bundles: tuple[Ints, Ints],
    answers: tuple[Ints, Ints, Ints, Ints],
    table: Floats,
    first: Floats,
    second: Floats,
    scores: Scores,
    cases: Floats,
    log_likelihoods: Floats,
    information: Floats,
) -> Floats:
    """As `expected_counts.count`. Each trait's posterior is held jointly with the general one's."""
    (offsets, rows), (given, items, values, specific) = bundles, answers
    k, size, across = offsets.shape[1], len(second), len(second) // len(first)
    counts, masses = np.zeros((len(table) + k, size)), np.empty((k, size))
    general, totals = np.empty(len(first)), np.empty((k, len(first)))
    means, unsigned = np.empty(information.shape[1]), rows.view(np.uint32)
    width = (len(scores[0]) - 1) // len(information)
    unanswered = np.zeros((k, len(first)))  # where a specific trait keeps its prior
    for person in range(len(log_likelihoods)):
        log, case = 0.0, cases[person]
        for g in range(len(first)):
            general[g] = first[g]
        for trait in range(k):
            own = unsigned[offsets[person, trait] : offsets[person + 1, trait]]
            if not len(own):
                continue
            for at in range(size):
                masses[trait, at] = second[at]
            log += _multiply_rows(masses[trait], table, own)
            _sum_rows(masses, trait, totals, general)
            log += rescale(general)
        log_likelihoods[person], low, high = log, 0, len(first)
        while low < high - 1 and general[low] < _NO_MASS:
            low += 1
        while low < high - 1 and general[high - 1] < _NO_MASS:
            high -= 1
        span = low * across, high * across
        for trait in range(k):
            end = offsets[person + 1, trait]
            if end == offsets[person, trait]:
                for g in range(low, high):
                    unanswered[trait, g] += case * general[g]
                continue
            for g in range(low, high):
                factor = general[g] / totals[trait, g]
                for at in range(np.uint64(g * across), np.uint64((g + 1) * across)):
                    masses[trait, at] *= factor
            for row in range(offsets[person, trait], end + 1):
                into = np.uint64(unsigned[row] if row < end else len(table) + trait)
                for at in range(np.uint64(span[0]), np.uint64(span[1])):
                    counts[into, at] += case * masses[trait, at]
        for at in range(given[person], given[person + 1] if width else 0):
            item = items[at]
            cell = item * width + values[at]
            add_squared_scores(
                scores, cell, masses, specific[item], span, case, means, item, information
            )
    for trait in range(k):
        for at in range(size):
            counts[len(table) + trait, at] += unanswered[trait, at // across] * second[at]
    return counts
