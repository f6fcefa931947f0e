"""What the statistics share: the people's scores and residuals, and the population's nodes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.workers import in_order, spans
from ogive.calibration.analysis.m2 import Direction
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers
from ogive.cohort import Patterns
from ogive.estimation import Estimator
from ogive.irt import Bank
from ogive.irt.families import project, score_moments
from ogive.irt.priors import Normal
from ogive.quadrature.population import (
    axis_sizes,
    box_around,
    population_grid,
    population_sample,
)

_REACH = 6.0  # SDs
_MOST_NODES = 20_000
_ANSWERS_AT_ONCE, _RUN = 2**18, 512
_NUDGE = 1e-4
_LEAST_FILLED, _FEWEST_COMPLETE = 0.9, 100


class Sums(NamedTuple):
    """Weighted sums of 1, x, y and their products."""

    n: Floats
    x: Floats
    y: Floats
    xx: Floats
    yy: Floats
    xy: Floats

    @property
    def correlation(self) -> Floats:
        """Pearson's; NaN where either side does not vary."""
        n, x, y, xx, yy, xy = self
        spreads = n * xx - x**2, n * yy - y**2
        varies = (spreads[0] > 1e-10 * n * xx) & (spreads[1] > 1e-10 * n * yy)
        return (n * xy - x * y) / np.sqrt(np.where(varies, spreads[0] * spreads[1], np.nan))


@dataclass(frozen=True, eq=False)
class Sample:
    """The people who were calibrated on, under the fitted model.

    The model merges categories that nobody used. Classical statistics do not: `recorded` has each
    answer's category before that, and `offered` each item's number of them.
    """

    estimates: FittedModel
    recorded: Ints
    offered: Ints

    @property
    def bank(self) -> Bank:
        return self.estimates.bank

    @property
    def answers(self) -> Answers:
        return self.estimates.answers

    def sums(self, x: Floats | Ints, y: Floats, labels: Ints | None = None, count: int = 0) -> Sums:
        """Of two values that each answer has, by item or by `count` labels. A NaN y is skipped."""
        answers = self.answers
        labels, count = (answers.items, len(self.bank)) if labels is None else (labels, count)
        return Sums(*_sums(answers.offsets, answers.case_weights, labels, count, x, y).T)

    @lazy
    def totals(self) -> Sums:
        """Of each item's recorded scores, as x."""
        return self.sums(self.recorded, np.zeros(len(self.recorded)))

    @lazy
    def answered_all(self) -> Mask:
        return np.diff(self.answers.offsets) == len(self.bank)  # type: ignore[no-any-return]

    @property
    def mostly_complete(self) -> bool:
        return bool(2 * self.answered_all.sum() >= self.answers.respondents)

    def complete(self, values: Ints) -> tuple[Ints, Floats]:
        """The (people, items) `values` of those who answered every item, and their weights.

        They stand for everyone if they are the majority, or if the gaps are only occasional.
        """
        answers, whole, count = (
            replace(self.answers, values=values),
            self.answered_all,
            len(self.bank),
        )
        occasional = len(values) >= _LEAST_FILLED * count * self.answers.respondents
        if not (self.mostly_complete or (occasional and whole.sum() >= _FEWEST_COMPLETE)):
            raise InputError("fewer than half of the people answered every item.")
        answers = answers if whole.all() else answers.by(whole)
        matrix = spread_out(answers.offsets, answers.items, answers.values, count)
        return matrix, answers.case_weights

    @lazy
    def scores(self) -> tuple[Floats, Floats]:
        """Each person's default estimate (people, traits), and its covariance."""
        answers, priors = self.answers, self.estimates.person_priors
        estimator = Estimator.of(None, "estimate")

        def score(people: range) -> tuple[Floats, Floats]:
            items, values = answers.block(people)
            prior = priors.take(slice(people.start, people.stop))
            patterns = Patterns(self.bank, prior, items, values, items.shape[1], answers.longest)
            return estimator.estimate(patterns)[:2]

        size = 1 + _ANSWERS_AT_ONCE // (answers.longest * priors.traits**3)
        theta, covariances = zip(*in_order(score, spans(0, len(answers), size)), strict=True)
        return np.concatenate(theta), np.concatenate(covariances)

    @lazy
    def residuals(self) -> tuple[Floats, Floats]:
        """Each answer less its expectation at the person's estimate, and its variance there."""
        answers, bank = self.answers, self.bank
        given = answers.offsets, answers.items, answers.values
        return _residuals(bank.curves, bank.slopes, *given, self.scores[0])

    def nodes(self, items: int | None = None) -> tuple[Floats, Floats]:
        """Nodes and weights for all groups together, fine enough for a product of so many items."""
        priors, membership = self.estimates.group_priors, self.estimates.groups.membership
        answered = self.answers.case_weights * self.answers.answered
        shares = np.bincount(membership, answered, len(priors)) / answered.sum()
        rules = [population_nodes(self.bank, prior, items) for prior in priors]
        mass = [share * weights for share, (_, weights) in zip(shares, rules, strict=True)]
        return np.vstack([nodes for nodes, _ in rules]), np.concatenate(mass)

    def directions(self, nodes: Floats) -> Iterator[Direction]:
        """How the curves at these nodes change with each estimated parameter."""
        parameters, x, prior = self.estimates.parameters, self.estimates.x, self.estimates.prior
        free, everyone = parameters.free, np.ones((len(self.bank), 1))

        def along(entries: Ints) -> Floats:
            step = _NUDGE * np.isin(np.arange(len(x)), entries)
            up, down = (parameters.bank_at(x + each).probabilities(nodes) for each in (step, -step))
            return up - down

        for slot in np.flatnonzero(free.any(axis=0)):
            change = along(np.flatnonzero(free[:, slot]) * free.shape[1] + slot)
            yield Direction(change, np.eye(len(free))[:, free[:, slot]])
        for shared in range(parameters.shared_count):
            yield Direction(along(np.array([free.size + shared])), everyone)
        # To change the population is to move its nodes.
        pooled = replace(parameters.populations, sizes=(1.0,))
        entries = pooled.vector(prior.mean, prior.covariance)
        unit = np.linalg.solve(prior.roots[0], (nodes - prior.mean).T).T
        for step in _NUDGE * np.eye(len(entries))[pooled.free]:
            moved = (pooled.at(entries + each)[0] for each in (step, -step))
            up, down = (self.bank.probabilities(p.mean + unit @ p.roots[0].T) for p in moved)
            yield Direction(up - down, everyone)


def population_nodes(bank: Bank, prior: Normal, items: int | None) -> tuple[Floats, Floats]:
    """A grid where one is affordable, and else a quasi-random sample."""
    box = box_around(prior, _REACH)
    sizes = axis_sizes(bank, prior, box, items)
    if prior.traits > 1:
        sizes = [math.ceil(0.7 * size) for size in sizes]  # which still gives about four digits
        if math.prod(sizes) > _MOST_NODES:
            return population_sample(prior)
    return population_grid(bank, prior, box, sizes, _REACH + 0.01)


@kernel
def spread_out(offsets: Ints, columns: Ints, values: NDArray[Any], width: int) -> NDArray[Any]:
    """(people, width): each answer's value in its column, and 0 elsewhere."""
    matrix = np.zeros((len(offsets) - 1, width), values.dtype)
    for person in range(len(matrix)):
        for at in range(np.uint64(offsets[person]), np.uint64(offsets[person + 1])):
            matrix[person, np.uint32(columns[at])] = values[at]
    return matrix


@kernel
def _sums(
    offsets: Ints, weights: Floats, labels: Ints, count: int, x: Floats | Ints, y: Floats
) -> Floats:
    sums = np.zeros((count, 6))
    for person in range(len(weights)):
        weight = weights[person]
        for at in range(np.uint64(offsets[person]), np.uint64(offsets[person + 1])):
            label, u, v = np.uint32(labels[at]), float(x[at]), y[at]
            if labels[at] >= 0 and not np.isnan(v):
                sums[label, 0] += weight
                sums[label, 1] += weight * u
                sums[label, 2] += weight * v
                sums[label, 3] += weight * u * u
                sums[label, 4] += weight * v * v
                sums[label, 5] += weight * u * v
    return sums


@kernel
def _residuals(
    curves: Floats, slopes: Floats, offsets: Ints, items: Ints, values: Ints, theta: Floats
) -> tuple[Floats, Floats]:
    residuals, variances = np.empty(len(items)), np.empty(len(items))
    # Each variance takes the place of its z.
    for person in range(len(theta)):
        for at in range(np.uint64(offsets[person]), np.uint64(offsets[person + 1])):
            variances[at] = project(slopes, items[at], theta, person)
    for first in range(0, len(items), _RUN):
        run = slice(first, first + _RUN)
        given, gaps, own = values[run], residuals[run], variances[run]
        means, spreads = score_moments(curves, items[run], own)
        for at in range(len(means)):
            gaps[at], own[at] = given[at] - means[at], max(spreads[at], 1e-12)
    return residuals, variances
