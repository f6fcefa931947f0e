"""Criteria that average over the posterior, or over the likelihood, instead of trusting θ̂."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive.cohort import Cohort
from ogive.estimation import Posterior
from ogive.estimation.modes import under
from ogive.irt import Bank, tables
from ogive.irt.priors import Prior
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
        return Posterior(under(cohort, self.prior or cohort.prior))

    def mean(self, cohort: Cohort, feature: Feature) -> Floats:
        return self.posterior(cohort).expect(feature)[:, 0]


class AverageInformation(Averaged):
    """The mean of the item's information (MPWI and MLWI)."""

    def merit(self, cohort: Cohort) -> Floats:
        return self.mean(cohort, Bank.information_weights) * aimed_slopes(cohort, self.aim)


class AverageDivergence(Averaged):
    """The mean divergence between the answer's distributions at θ̂ and at θ."""

    def merit(self, cohort: Cohort) -> Floats:
        here = _probabilities(cohort.bank, cohort.theta)
        surprise = np.log(here + _TINY)
        surprise -= self.mean(cohort, _log_probabilities)
        return np.einsum("nci,nci->ni", here, surprise)  # type: ignore[no-any-return]


class MutualInformation(Averaged):
    """What the answer would tell about θ: its entropy, less its mean entropy given θ."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _probabilities_and_entropy)
        return _entropy(means[:, :-1]) - means[:, -1]


class GlobalDiscrimination(Averaged):
    """The variance of the probability of a right answer (GDI)."""

    def merit(self, cohort: Cohort) -> Floats:
        means = self.mean(cohort, _right_and_squared)
        return means[:, 1] - means[:, 0] ** 2


class Predictive(Averaged):
    """Criteria that look one answer ahead, weighting answers by their predictive probability."""

    def outlook(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Each answer's chance (n, categories, items), and the shift that it would give the
        posterior mean (n, traits, categories, items)."""
        means = _with_lowest(posterior.expect(_higher_probabilities, tilted=True))
        chances, shifts = means[:, 0], means[:, 1:]
        return chances, np.divide(shifts, chances[:, None], out=shifts)


class ExpectedVariance(Predictive):
    """The least expected posterior variance (MEPV), which is the most variance of the mean."""

    def merit(self, cohort: Cohort) -> Floats:
        chances, shifts = self.outlook(self.posterior(cohort))
        aimed = shifts if len(self.aim) == 1 else np.einsum("pq,nqci->npci", self.aim, shifts)
        return np.einsum("nci,npci,npci->ni", chances, shifts, aimed)  # type: ignore[no-any-return]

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


# Features put categories before items, so that sums over categories run along whole rows.


def _probabilities(bank: Bank, theta: Floats) -> Floats:
    return np.ascontiguousarray(bank.probabilities(theta).swapaxes(1, 2))


def _higher_probabilities(bank: Bank, theta: Floats) -> Floats:
    """All but the lowest category's, which follows from them: for binary items, half the work."""
    return _probabilities(bank, theta)[:, 1:].copy()


@kernel
def _with_lowest(means: Floats) -> Floats:
    """Put the lowest category back into chances and their covariances with ability."""
    people, sets, higher, items = means.shape
    out = np.empty((people, sets, higher + 1, items))
    for person in range(people):
        for s in range(sets):
            lowest = out[person, s, 0]
            lowest.fill(0.0 if s else 1.0)
            # A chance is kept above its rounding error, as it is divided by.
            least = -np.inf if s else 1e-13
            for category in range(higher):
                given, copy = means[person, s, category], out[person, s, category + 1]
                for item in range(items):
                    lowest[item] = lowest[item] - given[item]
                    copy[item] = max(given[item], least)
            for item in range(items):
                lowest[item] = max(lowest[item], least)
    return out


def _log_probabilities(bank: Bank, theta: Floats) -> Floats:
    return np.nan_to_num(bank.log_probabilities(theta), neginf=0.0).swapaxes(1, 2).copy()


def _probabilities_and_entropy(bank: Bank, theta: Floats) -> Floats:
    p = _probabilities(bank, theta)
    return np.concatenate([p, _entropy(p)[:, None]], axis=1)


def _right_and_squared(bank: Bank, theta: Floats) -> Floats:
    right = bank.probabilities(theta)[:, :, 1]
    return np.stack([right, right**2], axis=1)


def _entropy(p: Floats) -> Floats:
    return -np.einsum("nci,nci->ni", p, np.log(p + _TINY))  # type: ignore[no-any-return]
