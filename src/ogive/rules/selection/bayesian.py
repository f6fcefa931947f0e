"""Criteria that average over the posterior, or over the likelihood, instead of trusting θ̂.

Kernels turn the means into merits one examinee at a time, as whole arrays would overflow the cache.
"""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, kernel, leaf, logarithm
from ogive.cohort import Cohort
from ogive.estimation import Posterior
from ogive.estimation.modes import under
from ogive.irt import tables
from ogive.irt.families import TOP, log_probability
from ogive.irt.priors import Prior
from ogive.irt.tables import Columns
from ogive.quadrature import Feature
from ogive.rules.base import Criterion
from ogive.rules.selection.optimal import aimed_slopes

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Averaged(Criterion):
    """`aim` weights the traits. A flat `prior` in place of the design's weights by likelihood."""

    aim: Floats
    prior: Prior | None = None

    def posterior(self, cohort: Cohort) -> Posterior:
        return Posterior(under(cohort, self.prior or cohort.prior), keeps=True)

    def mean(self, cohort: Cohort, feature: Feature) -> Floats:
        return self.posterior(cohort).expect(feature)[:, 0]


class AverageInformation(Averaged):
    """The mean of the item's information (MPWI and MLWI)."""

    def merit(self, cohort: Cohort) -> Floats:
        merit = self.mean(cohort, _INFORMATION)[:, 0]
        merit *= aimed_slopes(cohort, self.aim)
        return merit


class AverageDivergence(Averaged):
    """The mean divergence between the answer's distributions at θ̂ and at θ."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _LOG_PROBABILITIES)
        return _divergences(*cohort.bank.item_columns, cohort.theta, means)


class MutualInformation(Averaged):
    """What the answer would tell about θ: its entropy, less its mean entropy given θ."""

    def merit(self, cohort: Cohort) -> Floats:
        return _mutual_informations(self.mean(cohort, _PROBABILITIES_AND_ENTROPY))


class GlobalDiscrimination(Averaged):
    """The variance of the probability of a right answer (GDI)."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _RIGHT_AND_SQUARED)
        merit = np.square(means[:, 0])
        return np.subtract(means[:, 1], merit, merit)


class ExpectedVariance(Averaged):
    """The least expected posterior variance (MEPV), which is the most variance of the mean."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.posterior(cohort).expect(_HIGHER_PROBABILITIES, tilted=True)
        return _aimed_variances(means, self.aim)

    def value(self, cohort: Cohort) -> Floats:
        now = (self.posterior(cohort).moments().covariance * self.aim).sum(axis=(1, 2))
        return now[:, None] - self.merit(cohort)  # type: ignore[no-any-return]


class ExpectedInformation(Averaged):
    """The item's information at the posterior mean that each answer would lead to (MEI)."""

    def merit(self, cohort: Cohort) -> Floats:
        posterior = self.posterior(cohort)
        means = posterior.expect(_HIGHER_PROBABILITIES, tilted=True)
        theta, _, status = posterior.moments()
        theta = np.where(status[:, None], cohort.theta, theta)
        merit = _expected_weights(*cohort.bank.item_columns, theta, means)
        merit *= aimed_slopes(cohort, self.aim)
        return merit


@inlined
def _log(chance: float) -> float:
    return logarithm(chance if chance > _TINY else _TINY)


@kernel
def _divergences(
    curves: Floats, columns: Columns, by_trait: Floats, theta: Floats, mean_logs: Floats
) -> Floats:
    people, categories, items = mean_logs.shape
    out, here, z = np.zeros((people, items)), np.zeros((categories, items)), np.empty(items)
    for person in range(people):
        tables.fill_projections(by_trait, theta[person], z)
        tables.fill_probabilities(curves, columns, z, here)
        for category in range(categories):
            total, chance, mean_log = out[person], here[category], mean_logs[person, category]
            for item in range(items):
                total[item] += chance[item] * (_log(chance[item]) - mean_log[item])
    return out


@kernel
def _mutual_informations(means: Floats) -> Floats:
    people, rows, items = means.shape
    out, lowest = np.zeros((people, items)), np.empty(items)
    for person in range(people):
        total, entropy = out[person], means[person, rows - 1]
        lowest.fill(1.0)
        for category in range(rows - 1):
            chance = means[person, category]
            for item in range(items):
                total[item] -= chance[item] * _log(chance[item])
                lowest[item] -= chance[item]
        for item in range(items):
            total[item] -= lowest[item] * _log(lowest[item]) + entropy[item]
    return out


@leaf
def _look_ahead(means: Floats, category: int, outlook: Floats) -> None:
    """Fill in an answer's chance, and below it the shift that it would give each trait's mean.

    `means` (1 + traits, categories - 1, items) are the higher categories' chances, and their
    covariances with ability.
    """
    for s in range(len(means)):
        own, chance = outlook[s], outlook[0]
        own.fill(1.0 if s == category == 0 else 0.0)
        for higher in range(1, means.shape[1] + 1):
            sign, given = (-1.0 if category == 0 else 1.0), means[s, higher - 1]
            for item in range(len(own) if category in (0, higher) else 0):
                own[item] += sign * given[item]
        for item in range(len(own) if s else 0):
            own[item] /= chance[item]
        # A chance is kept above its rounding error, as it is divided by.
        for item in range(0 if s else len(own)):
            own[item] = max(own[item], 1e-13)


@kernel
def _aimed_variances(means: Floats, aim: Floats) -> Floats:
    """(n, items): Σ chance·shiftᵀ·aim·shift over the categories."""
    people, sets, higher, items = means.shape
    out, outlook = np.zeros((people, items)), np.empty((sets, items))
    for person, category in np.ndindex(people, higher + 1):
        _look_ahead(means[person], category, outlook)
        for p, q in np.ndindex(len(aim), len(aim)):
            total, factor = out[person], aim[p, q]
            chance, one, other = outlook[0], outlook[1 + p], outlook[1 + q]
            for item in range(items if factor else 0):
                total[item] += factor * chance[item] * one[item] * other[item]
    return out


@kernel
def _expected_weights(
    curves: Floats, columns: Columns, by_trait: Floats, theta: Floats, means: Floats
) -> Floats:
    """(n, items): Σ chance·w(θ + shift) over the categories."""
    people, sets, higher, items = means.shape
    out, outlook = np.zeros((people, items)), np.empty((sets, items))
    z, w = np.empty(items), np.empty((1, items))
    for person, category in np.ndindex(people, higher + 1):
        _look_ahead(means[person], category, outlook)
        z.fill(0.0)
        for trait in range(len(by_trait)):
            slopes, ability, shift = by_trait[trait], theta[person, trait], outlook[1 + trait]
            for item in range(items):
                z[item] += slopes[item] * (ability + shift[item])
        tables.fill_weights(curves, columns, z, w)
        total, chance = out[person], outlook[0]
        for item in range(items):
            total[item] += chance[item] * w[0, item]
    return out


@leaf
def _log_probabilities(curves: Floats, _: Columns, z: Floats, out: Floats) -> None:
    for item in range(len(z)):
        for category in range(int(curves[item, TOP]) + 1):
            out[category, item] = log_probability(curves, item, category, z[item])


@leaf
def _probabilities_and_entropy(curves: Floats, columns: Columns, z: Floats, out: Floats) -> None:
    tables.fill_probabilities(curves, columns, z, out)
    for item in range(len(z)):
        out[-1, item] = 0.0
        for category in range(int(curves[item, TOP]) + 1):
            out[-1, item] -= out[category, item] * _log(out[category, item])


@leaf
def _right_and_squared(curves: Floats, columns: Columns, z: Floats, out: Floats) -> None:
    tables.fill_probabilities(curves, columns, z, out)
    for item in range(len(z)):
        out[2, item] = out[1, item] ** 2


_INFORMATION = Feature(tables.fill_weights, lambda _: range(1))
_LOG_PROBABILITIES = Feature(_log_probabilities, range)
_RIGHT_AND_SQUARED = Feature(_right_and_squared, lambda _: range(1, 3))
# The lowest category's probability follows from the others.
_HIGHER_PROBABILITIES = Feature(tables.fill_probabilities, lambda count: range(1, count))
_PROBABILITIES_AND_ENTROPY = Feature(_probabilities_and_entropy, lambda count: range(1, count + 1))
