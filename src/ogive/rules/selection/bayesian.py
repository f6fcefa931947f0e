"""Criteria that average over the posterior, or over the likelihood, instead of trusting θ̂."""

import math
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel, leaf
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
        return self.mean(cohort, _INFORMATION)[:, 0] * aimed_slopes(cohort, self.aim)


class AverageDivergence(Averaged):
    """The mean divergence between the answer's distributions at θ̂ and at θ."""

    def merit(self, cohort: Cohort) -> Floats:
        here = cohort.bank.probabilities(cohort.theta).swapaxes(1, 2)
        surprise = np.log(here + _TINY)
        surprise -= self.mean(cohort, _LOG_PROBABILITIES)
        return np.einsum("nci,nci->ni", here, surprise)  # type: ignore[no-any-return]


class MutualInformation(Averaged):
    """What the answer would tell about θ: its entropy, less its mean entropy given θ."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _PROBABILITIES_AND_ENTROPY)
        return _entropy(means[:, :-1]) - means[:, -1]


class GlobalDiscrimination(Averaged):
    """The variance of the probability of a right answer (GDI)."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _RIGHT_AND_SQUARED)
        return means[:, 1] - means[:, 0] ** 2


class Predictive(Averaged):
    """Criteria that look one answer ahead, weighting answers by their predictive probability."""

    def outlook(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Each answer's chance (n, categories, items), and the shift that it would give the
        posterior mean (n, traits, categories, items)."""
        return _with_lowest(posterior.expect(_HIGHER_PROBABILITIES, tilted=True))


class ExpectedVariance(Predictive):
    """The least expected posterior variance (MEPV), which is the most variance of the mean."""

    def merit(self, cohort: Cohort) -> Floats:
        return _aimed_variance(*self.outlook(self.posterior(cohort)), self.aim)

    def value(self, cohort: Cohort) -> Floats:
        now = (self.posterior(cohort).moments().covariance * self.aim).sum(axis=(1, 2))
        return now[:, None] - self.merit(cohort)  # type: ignore[no-any-return]


class ExpectedInformation(Predictive):
    """The item's information at the posterior mean that each answer would lead to (MEI)."""

    def merit(self, cohort: Cohort) -> Floats:
        bank, posterior = cohort.bank, self.posterior(cohort)
        chances, shifts = self.outlook(posterior)
        z = np.einsum("npci,ip->nci", shifts, bank.slopes)
        theta, _, status = posterior.moments()
        z += tables.projections(bank.slopes, np.where(status[:, None], cohort.theta, theta))[
            :, None
        ]
        w = tables.weights(bank.curves, np.ascontiguousarray(z).reshape(-1, len(bank)))
        mean = np.einsum("nci,nci->ni", chances, w.reshape(z.shape))
        return mean * aimed_slopes(cohort, self.aim)  # type: ignore[no-any-return]


@kernel
def _with_lowest(means: Floats) -> tuple[Floats, Floats]:
    """From all but the lowest category's chances and covariances with ability: the `outlook`."""
    people, sets, higher, items = means.shape
    chances, shifts = (
        np.empty((people, higher + 1, items)),
        np.empty((people, sets - 1, higher + 1, items)),
    )
    for person in range(people):
        for s in range(sets):
            out = shifts[person, s - 1] if s else chances[person]
            lowest = out[0]
            lowest.fill(0.0 if s else 1.0)
            for category in range(higher):
                given, copy = means[person, s, category], out[category + 1]
                for item in range(items):
                    lowest[item], copy[item] = lowest[item] - given[item], given[item]
            for category in range(higher + 1):
                own, chance = out[category], chances[person, category]
                for item in range(items if s else 0):
                    own[item] /= chance[item]
                # A chance is kept above its rounding error, as it is divided by.
                for item in range(0 if s else items):
                    own[item] = max(own[item], 1e-13)
    return chances, shifts


@kernel
def _aimed_variance(chances: Floats, shifts: Floats, aim: Floats) -> Floats:
    """(n, items): Σ chance·shiftᵀ·aim·shift over the categories."""
    out = np.zeros((len(chances), chances.shape[2]))
    for person, category, p, q in np.ndindex(len(chances), chances.shape[1], len(aim), len(aim)):
        if aim[p, q]:
            total, chance, factor = out[person], chances[person, category], aim[p, q]
            one, other = shifts[person, p, category], shifts[person, q, category]
            for item in range(len(total)):
                total[item] += factor * chance[item] * one[item] * other[item]
    return out


def _entropy(p: Floats) -> Floats:
    return -np.einsum("nci,nci->ni", p, np.log(p + _TINY))  # type: ignore[no-any-return]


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
            out[-1, item] -= out[category, item] * math.log(out[category, item] + _TINY)


@leaf
def _right_and_squared(curves: Floats, columns: Columns, z: Floats, out: Floats) -> None:
    tables.fill_probabilities(curves, columns, z, out)
    for item in range(len(z)):
        out[2, item] = out[1, item] ** 2


_INFORMATION = Feature(tables.fill_weights, lambda _: range(1))
_LOG_PROBABILITIES = Feature(_log_probabilities, range)
_PROBABILITIES_AND_ENTROPY = Feature(_probabilities_and_entropy, lambda count: range(count + 1))
_RIGHT_AND_SQUARED = Feature(_right_and_squared, lambda _: range(1, 3))
# The lowest category's follows from the others: for binary items, half the work.
_HIGHER_PROBABILITIES = Feature(tables.fill_probabilities, lambda count: range(1, count))
