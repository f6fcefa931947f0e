"""One trait: a grid that everyone shares, on which an answer costs one product and one sum."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask, aligned
from ogive._core.compiled import inlined, kernel, leaf, summing
from ogive._core.lazy import lazy
from ogive._core.workers import in_order
from ogive.calibration.em.expectation import EStep, Expectation
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.derivatives import add_answer, add_moments, tilt, workspace
from ogive.irt import Bank
from ogive.irt.families import CURVATURE, STEEPNESS
from ogive.irt.priors import Normal
from ogive.quadrature.fixed import FixedRule, trapezoid
from ogive.quadrature.trapezoid import spacing_needed

_REACH = 7.0  # population SDs
_MOST_NODES = 2048
_BUNDLE_ROWS = 64
_NO_MASS = 1e-14


def grid_size(bank: Bank, prior: Normal, answers: Answers) -> int:
    """How many nodes it takes to integrate the sharpest pattern."""
    slopes = np.abs(bank.slopes[:, 0]) * prior.widest
    curvatures, complete = bank.curves[:, CURVATURE] * slopes**2, answers.longest == len(bank)
    curvature = 1 + (
        curvatures.sum() if complete else _largest_sum(answers.offsets, answers.items, curvatures)
    )
    spacing = spacing_needed(curvature, (slopes * bank.curves[:, STEEPNESS]).max())
    return 16 * math.ceil(2 * _REACH / spacing / 16)


def _span(prior: Normal) -> tuple[float, float]:
    return prior.mean[0] - _REACH * prior.widest, prior.mean[0] + _REACH * prior.widest


class Bundles(NamedTuple):
    """Answers as rows of a table. Where most people answer most items, a row stands for a pattern
    on several items at once; `members` says which (item, category) pairs each row multiplies."""

    offsets: Ints
    rows: Ints
    members: Any  # a sparse matrix

    @classmethod
    def of(cls, answers: Answers) -> "Bundles":
        from scipy.sparse import csr_array

        counts, people = answers.counts, len(answers)
        count, width = counts.shape
        dense = people > 32 * _BUNDLE_ROWS and 2 * len(answers.values) > people * count
        # An item that some left out has a digit for that, before those of its categories.
        gaps = dense & (counts.sum(axis=1) < people)
        radices = (width - np.argmax(counts[:, ::-1] > 0, axis=1) + gaps).tolist()
        bundles, strides, sizes = np.empty(count, np.int64), np.empty(count, np.int64), [1]
        for item, radix in enumerate(radices):
            if item and not (dense and sizes[-1] * radix <= _BUNDLE_ROWS):
                sizes.append(1)
            bundles[item], strides[item] = len(sizes) - 1, sizes[-1]
            sizes[-1] *= radix
        firsts, spread = np.cumsum([0, *sizes]), np.array(sizes)[bundles]
        item_of = np.repeat(np.arange(count), spread)
        code = np.arange(spread.sum()) - (np.cumsum(spread) - spread)[item_of]
        category = code // strides[item_of] % np.array(radices)[item_of] - gaps[item_of]
        cells = np.array([firsts[bundles[item_of]] + code, item_of * width + category])
        cells = cells[:, category >= 0]
        members = csr_array((np.ones(cells.shape[1]), cells), shape=(firsts[-1], count * width))
        if not dense:
            rows = firsts.astype(np.int32)[answers.items] + answers.values
            return cls(answers.offsets, rows, members)
        table = np.tile(firsts[:-1].astype(np.int32), (people, 1))
        _encode(answers.offsets, answers.items, answers.values, bundles, strides, gaps, table)
        return cls(np.arange(people + 1) * len(sizes), table.ravel(), members)


@dataclass(frozen=True, eq=False)
class GridEStep(EStep):
    """The trapezoid rule, laid out afresh to suit the parameters at each use."""

    noise = 1e-7

    def cost(self, bank: Bank, prior: Normal) -> int:
        rows = len(self._bundles.rows) + 200 * len(bank)
        return 1 + rows * self._size(bank, prior) // 2000

    @lazy
    def _bundles(self) -> Bundles:
        return Bundles.of(self.answers)

    def _size(self, bank: Bank, prior: Normal) -> int:
        return min(grid_size(bank, prior, self.answers), _MOST_NODES)

    def suffices(self, bank: Bank, prior: Normal) -> bool:
        return grid_size(bank, prior, self.answers) <= _MOST_NODES

    def rules(self, bank: Bank, prior: Normal, people: range) -> Iterator[tuple[range, FixedRule]]:
        size = self._size(bank, prior)
        for block, integrand in self.integrands(bank, prior, people):
            yield block, FixedRule.trapezoid(integrand, size, _span(prior))

    def expect(self, bank: Bank, prior: Normal, observed: bool = False) -> Expectation:
        if observed:
            return super().expect(bank, prior, observed)
        offsets, rows, members = self._bundles
        axis, weights = trapezoid(self._size(bank, prior), *_span(prior))
        nodes, weights = (
            axis[None],
            weights * np.exp(-(((axis - prior.mean) / prior.widest) ** 2) / 2),
        )
        weights /= weights.sum()
        width = self.answers.counts.shape[1]
        logs = bank.log_probabilities(nodes.T)[:, :, :width].reshape(len(weights), -1)
        table = np.exp(members @ logs.T, out=aligned(members.shape[0], len(weights)))
        found = Expectation.blank(len(self.answers), bank)

        def share(people: range) -> Floats:
            out = found.log_likelihoods[people.start : people.stop]
            return _count(offsets[people.start : people.stop + 1], rows, table, weights, out)

        work = 1 + len(weights) * len(rows) // (2 * len(self.answers.values))
        counts = sum(in_order(share, self.answers.shares(work)), np.zeros(1))
        by_answer = (members.T @ counts[:-1]).reshape(len(bank), width, -1)
        items = bank.curves, bank.slopes, self.measures, bank.categories
        _sum_up(*items, nodes, by_answer, counts[-1], observed, *found[1:])
        return found


@kernel
def _encode(
    offsets: Ints, items: Ints, values: Ints, bundles: Ints, strides: Ints, gaps: Mask, rows: Ints
) -> None:
    for person in range(len(rows)):
        for at in range(offsets[person], offsets[person + 1]):
            item = np.uint32(items[at])
            rows[person, np.uint64(bundles[item])] += (values[at] + gaps[item]) * strides[item]


@leaf
def _largest_sum(offsets: Ints, items: Ints, values: Floats) -> float:
    largest = 0.0
    for person in range(len(offsets) - 1):
        total = 0.0
        for at in range(offsets[person], offsets[person + 1]):
            total += values[items[at]]
        largest = max(largest, total)
    return largest


@inlined
def _support(mass: Floats) -> tuple[int, int]:
    """The run of nodes that holds all but a negligible part. No peak is so narrow as to hide
    between every eighth node."""
    low, high = 0, len(mass)
    while low + 8 < high and mass[low + 7] + mass[low] < _NO_MASS:
        low += 8
    while high - 8 > low and mass[high - 8] + mass[high - 1] < _NO_MASS:
        high -= 8
    return low, high


@summing
def _rescale(mass: Floats) -> float:
    """Make `mass` sum to one, and give the log of what it summed to."""
    total = 0.0
    for g in range(len(mass)):
        total += mass[g]
    factor = 1 / total
    for g in range(len(mass)):
        mass[g] *= factor
    return math.log(total)


@kernel
def _count(
    offsets: Ints, rows: Ints, table: Floats, weights: Floats, log_likelihoods: Floats
) -> Floats:
    """The expected number of people at each node: for each row of `table`, and last in all."""
    size, unsigned = len(weights), rows.view(np.uint32)  # which spares loops a check
    counts, mass = np.zeros((len(table) + 1, size)), np.empty(size)
    for person in range(len(log_likelihoods)):
        first, stop, log = offsets[person], offsets[person + 1], 0.0
        own = unsigned[first:stop]
        for g in range(size):
            mass[g] = weights[g]
        for at in range(0, len(own) - 4, 5):
            p, q, r, s, t = own[at], own[at + 1], own[at + 2], own[at + 3], own[at + 4]
            for g in range(size):
                mass[g] *= table[p, g] * table[q, g] * table[r, g] * table[s, g] * table[t, g]
            if at % 15 == 10:  # long before the product can underflow
                log += _rescale(mass)
        for at in range(len(own) - len(own) % 5, len(own)):
            p = own[at]
            for g in range(size):
                mass[g] *= table[p, g]
        log_likelihoods[person] = log + _rescale(mass)
        low, high = _support(mass)
        for at in range(len(own) + 1):
            into = np.uint64(own[at] if at < len(own) else len(table))
            for g in range(np.uint64(low), np.uint64(high)):
                counts[into, g] += mass[g]
    return counts


@kernel
def _sum_up(
    curves: Floats,
    slopes: Floats,
    measures: Mask,
    categories: Ints,
    nodes: Floats,
    counts: Floats,
    everyone: Floats,
    observed: bool,
    gradient: Floats,
    information: Floats,
    moments: Floats,
) -> None:
    work, tilted = workspace(curves, len(everyone)), np.empty((2, len(everyone)))
    score = np.empty(gradient.shape[1])
    tilt(everyone, nodes, tilted)
    add_moments(nodes, tilted, moments)
    for item in range(len(curves)):
        for category in range(min(categories[item], counts.shape[1]) * measures[item, 0]):
            tilt(counts[item, category], nodes, tilted)
            add_answer(
                curves, slopes, measures, item, category, nodes, tilted,
                observed, work, score, information[item],
            )  # fmt: skip
            for slot in range(len(score)):
                gradient[item, slot] += score[slot]
