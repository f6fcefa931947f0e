"""A logistic factor model of a benchmark, from which its unseen answers are predicted.

Items that go together tell less than the one trait of a bank supposes, so this model has several.
The first is overall ability. It is kept beside the bank's own parameters, and serves only accuracy.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import inlined, kernel, leaf
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.text import listing
from ogive.cohort import Patterns
from ogive.irt import Bank
from ogive.irt.families import binary_scores, sigmoids
from ogive.quadrature.algebra import add_multiple, cholesky, dot, invert, normalise

COLUMN_PREFIX = "benchmark_"
#: The column that ties each item's row to one fit, and to the key that the item then had.
STAMP = COLUMN_PREFIX + "stamp"
#: The rows of an item table. The item's own error adds v0 + v1·θ + v2·θ² to its logit's variance.
_INTERCEPT, _V0, _V1, _V2, _SLOPES = range(5)
#: This share of new models is taken to be unlike the pilot's, and more often stronger than weaker.
_NEWCOMERS, _NEWCOMER_MEAN, _NEWCOMER_SD = 0.2, 1.0, 2.0
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 30, 1.5, 1e-3
_ITEMS_AT_ONCE = 256


def column_names(factors: int) -> list[str]:
    """The bank's attributes that hold the rows of the item table."""
    names = ["intercept", "v0", "v1", "v2", *(f"a{factor + 1}" for factor in range(factors))]
    return [COLUMN_PREFIX + name for name in names]


def stamp(floor: float, clusters: Sequence[Sequence[float]], key: Any = None) -> str:
    """It begins with a letter, which keeps a spreadsheet from taking it for a number."""
    text = str([floor, *map(list, clusters), None if key is None else str(key).strip()])
    return f"h{hashlib.sha256(text.encode()).hexdigest()[:8]}"


class Mixture(NamedTuple):
    """Normal components. All have the first of two precisions, but for the last."""

    log_weights: Floats
    means: Floats
    precisions: Floats

    @classmethod
    def of(cls, clusters: Floats) -> "Mixture":
        """From rows of a size and a mean. Their common spread brings the whole to N(0, I)."""
        if clusters[:, 0].min() <= 0:
            raise ValueError("each of clusters must begin with a size above 0.")
        weights, means = clusters[:, 0] / clusters[:, 0].sum(), clusters[:, 1:]
        unit = np.eye(means.shape[1])
        wide = unit + (_NEWCOMER_SD**2 - 1) * np.outer(unit[0], unit[0])
        covariances = np.array([unit - (means.T * weights) @ means, wide])
        if np.linalg.eigvalsh(covariances).min() <= 0:
            raise ValueError("the means of clusters must have an SD below 1.")
        logs = np.log(np.append(weights * (1 - _NEWCOMERS), _NEWCOMERS))
        return cls(logs, np.vstack([means, _NEWCOMER_MEAN * unit[0]]), np.linalg.inv(covariances))


class Prediction(NamedTuple):
    """One model's factors, and for each item its chance of being right and that chance's rate of
    change per logit. Both are 0 for items that are seen or not scored."""

    mean: Floats
    covariance: Floats
    chances: Floats
    rates: Floats


@dataclass(frozen=True, eq=False)
class FactorModel:
    """`table` is (rows, items), and `floor` is the chance of a right guess."""

    bank: Bank
    table: Floats
    prior: Mixture
    floor: float

    @classmethod
    def of(cls, bank: Bank, floor: float, clusters: Sequence[Sequence[float]]) -> "FactorModel":
        """From the bank's columns, if every scored item's were fitted with these settings."""
        prior, scored = Mixture.of(np.array(clusters)), bank.scored
        part = bank if scored.all() else bank.select(compress(bank.ids, scored))
        stamps, keys = (part.attributes.get(name, [None] * len(part)) for name in (STAMP, "key"))
        # An item that was calibrated from marks may since have been given its key.
        valid = {key: {stamp(floor, clusters, k) for k in (key, None)} for key in set(keys)}
        rows = zip(part.ids, stamps, keys, strict=True)
        if stale := [item for item, found, key in rows if found not in valid[key]]:
            raise InputError(
                f"accuracy cannot be predicted, as [benchmark] was not fitted to {listing(stale)}. "
                "Items that are new, refitted, keyed anew or from another calibration need a "
                "calibration from answers to the whole bank. Otherwise use the bank that was "
                "written with the design (`fit.design.bank`), with all its columns."
            )
        if part.categories.max() > 2:
            raise InputError("[benchmark] does not suit items with partial credit.")
        names = column_names(prior.means.shape[1])
        table = np.zeros((len(names), len(bank)))
        table[:, scored] = [part.numbers(name, -1e3, 1e3) for name in names]
        return cls(bank, table, prior, floor)

    @property
    def slopes(self) -> Floats:
        """(factors, items)."""
        return self.table[_SLOPES:]

    def predict(self, patterns: Patterns, row: int) -> Prediction:
        items, responses = patterns.pattern(row)[2:]
        scored = (responses >= 0) & self.bank.scored[items]
        seen = items[scored]
        mean, covariance = _posterior(
            self.table.T[seen], responses[scored], self.floor, *self.prior
        )
        found = _chances(self.table, self.floor, mean, np.linalg.cholesky(covariance).astype(float))
        found[:, seen] = found[:, self._unscored] = 0
        return Prediction(mean, covariance, *found)

    def merits(self, patterns: Patterns, row: int) -> Floats:
        """How much each answer would lower the variance of the total: cov(total, item)² / var."""
        _, covariance, chances, rates = self.predict(patterns, row)
        own = chances * (1 - chances)
        with_total = rates * (covariance @ (self.slopes @ rates) @ self.slopes) + own
        return with_total**2 / (own + 1e-12)

    @lazy
    def _unscored(self) -> Ints:
        return np.flatnonzero(~self.bank.scored)


@inlined
def _flattening(variance: float) -> float:
    """The mean of a logistic curve over a normal logit is nearly one flatter by this factor."""
    return 1 / math.sqrt(1 + math.pi / 8 * max(variance, 0.0))


@inlined
def mean_curve(logit: float, variance: float, floor: float) -> tuple[float, float]:
    """The chance of being right, and its rate of change."""
    flatter = _flattening(variance)
    knows, does_not = sigmoids(logit * flatter)
    return floor + (1 - floor) * knows, (1 - floor) * knows * does_not * flatter


@inlined
def mean_score(mark: int, logit: float, variance: float, floor: float) -> tuple[float, float]:
    """`_score` averaged over a normal logit, by three-point Gauss-Hermite.

    Flattening will not do here. Its bias near the floor drives the weakest off without end.
    """
    reach = math.sqrt(3 * max(variance, 0.0))
    low, high = _score(mark, logit - reach, floor), _score(mark, logit + reach, floor)
    middle = _score(mark, logit, floor)
    return (low[0] + 4 * middle[0] + high[0]) / 6, (low[1] + 4 * middle[1] + high[1]) / 6


@inlined
def _score(mark: int, logit: float, floor: float) -> tuple[float, float]:
    """The gradient of an answer's log-likelihood in the logit, and its Fisher information."""
    right, wrong, _ = binary_scores(logit, floor, 1.0)
    return right if mark else -wrong, right * wrong


@kernel
def _chances(table: Floats, floor: float, mean: Floats, root: Floats) -> Floats:
    """(2, items): chances and rates. Items go a few at a time, which keeps them in the cache."""
    factors, theta, out = len(mean), mean[0], np.empty((2, table.shape[1]))
    logit, variance, part = np.empty((3, _ITEMS_AT_ONCE))
    for first in range(0, table.shape[1], _ITEMS_AT_ONCE):
        count = min(_ITEMS_AT_ONCE, table.shape[1] - first)
        v0, v1, v2 = table[_V0, first:], table[_V1, first:], table[_V2, first:]
        intercepts, chances, rates = table[_INTERCEPT, first:], out[0, first:], out[1, first:]
        for item in range(count):
            logit[item], part[item] = intercepts[item], 0.0
            variance[item] = v0[item] + theta * (v1[item] + theta * v2[item])
        for q in range(factors):
            add_multiple(logit, mean[q], table[_SLOPES + q, first : first + count])
            for p in range(q, factors):
                add_multiple(part, root[p, q], table[_SLOPES + p, first : first + count])
            for item in range(count):
                variance[item] += part[item] ** 2
                part[item] = 0.0
        for item in range(count):
            chances[item], rates[item] = mean_curve(logit[item], variance[item], floor)
    return out


@kernel
def _posterior(
    items: Floats,
    responses: Ints,
    floor: float,
    log_weights: Floats,
    means: Floats,
    precisions: Floats,
) -> tuple[Floats, Floats]:
    """The factors' mean and covariance. Each step takes the likelihood as normal about the last."""
    k = means.shape[1]
    mean, covariance = np.zeros(k), np.zeros((k, k))
    for _ in range(_MOST_STEPS):
        information, evidence = np.zeros((k, k)), np.zeros(k)
        for at in range(len(items)):
            item, theta = items[at], mean[0]
            slopes, spread = item[_SLOPES:], 0.0
            for p in range(k):
                spread += slopes[p] * dot(covariance[p], slopes)
            flatter = _flattening(item[_V0] + theta * (item[_V1] + theta * item[_V2]))
            z = flatter * dot(slopes, mean)
            logit = z + flatter * item[_INTERCEPT]
            gradient, weight = mean_score(responses[at], logit, flatter**2 * spread, floor)
            add_multiple(evidence, flatter * (gradient + weight * z), slopes)
            for p in range(k):
                add_multiple(information[p], flatter**2 * weight * slopes[p], slopes)
        step, covariance = _updated(information, evidence, log_weights, means, precisions)
        add_multiple(step, -1.0, mean)
        length = math.sqrt(dot(step, step))
        add_multiple(mean, 1 / max(1.0, length / _LONGEST_STEP), step)
        if length < _SETTLED:
            break
    return mean, covariance


@kernel
def _updated(
    information: Floats, evidence: Floats, log_weights: Floats, means: Floats, precisions: Floats
) -> tuple[Floats, Floats]:
    """The moments of the mixture times exp(evidence·x − xᵀ·information·x / 2)."""
    count, k = means.shape
    covariances, log_sizes, work = np.empty((2, k, k)), np.empty(2), np.empty((k, k))
    for kind in range(2):
        for p in range(k):
            for q in range(k):
                work[p, q] = information[p, q] + precisions[kind, p, q]
        invert(work, covariances[kind])
        log_sizes[kind] = _log_root(covariances[kind], work) + _log_root(precisions[kind], work)
    centres, weights, pull = np.empty((count, k)), np.empty(count), np.empty(k)
    for c in range(count):
        kind = int(c == count - 1)
        for p in range(k):
            pull[p] = dot(precisions[kind, p], means[c])
        weights[c] = log_weights[c] + log_sizes[kind] - dot(pull, means[c]) / 2
        add_multiple(pull, 1.0, evidence)
        for p in range(k):
            centres[c, p] = dot(covariances[kind, p], pull)
        weights[c] += dot(centres[c], pull) / 2
    normalise(weights)
    mean, covariance = np.zeros(k), np.zeros((k, k))
    for c, weight in enumerate(weights):
        add_multiple(mean, weight, centres[c])
        for p in range(k):
            add_multiple(covariance[p], weight, covariances[int(c == count - 1), p])
            add_multiple(covariance[p], weight * centres[c, p], centres[c])
    for p in range(k):
        add_multiple(covariance[p], -mean[p], mean)
    return mean, covariance


@leaf
def _log_root(matrix: Floats, work: Floats) -> float:
    """Half the log of the determinant."""
    cholesky(len(matrix), matrix, work)
    found = 0.0
    for p in range(len(matrix)):
        found += math.log(work[p, p])
    return found
