"""Stopping once the estimate is precise, or once further items would add little."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive.cohort import Cohort, standard_errors
from ogive.rules.base import StoppingRule
from ogive.rules.selection.optimal import Information, greatest_available, variance_reduction


@dataclass(frozen=True, eq=False)
class TargetSE(StoppingRule):
    targets: Floats
    reason = "se"

    def met(self, cohort: Cohort) -> Mask:
        return (cohort.se <= self.targets).all(axis=1) & cohort.estimated

    def shortfall(self, cohort: Cohort) -> str:
        if not cohort.estimated[0]:
            return "there is no estimate yet"
        rows = zip(cohort.bank.per_trait("se"), cohort.se[0], self.targets, strict=True)
        return ", ".join(f"{name} {se:.3f} > {most:g}" for name, se, most in rows if se > most)


@dataclass(frozen=True)
class ThetaChange(StoppingRule):
    """The last scored answer moved no trait by as much as `change`."""

    change: float
    reason = "theta_change"

    def met(self, cohort: Cohort) -> Mask:
        moved = np.abs(cohort.theta - cohort.previous_theta).max(axis=1)
        # An estimate that rests on a bound is stuck, not settled.
        return (moved < self.change) & (cohort.status == 0)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class SEChange(StoppingRule):
    change: float
    reason = "se_change"

    def met(self, cohort: Cohort) -> Mask:
        with np.errstate(invalid="ignore"):
            moved = np.abs(cohort.se - standard_errors(cohort.previous_covariance)).max(axis=1)
        return (moved < self.change) & cohort.estimated  # type: ignore[no-any-return]


@dataclass(frozen=True)
class MinInformation(StoppingRule):
    """No item that is left has this much information at the estimate."""

    least: float
    reason = "min_information"

    def met(self, cohort: Cohort) -> Mask:
        information = Information(np.eye(cohort.prior.traits)).ratio(cohort)
        return greatest_available(cohort, information) < self.least


@dataclass(frozen=True)
class MinGain(StoppingRule):
    """No item that is left is predicted to lower the SE (their root mean square) by this much."""

    least: float
    reason = "min_gain"

    def met(self, cohort: Cohort) -> Mask:
        aim = np.eye(cohort.prior.traits) / cohort.prior.traits
        with np.errstate(invalid="ignore"):
            variance = (cohort.covariance * aim).sum(axis=(1, 2))
            most = greatest_available(cohort, variance_reduction(cohort.covariance, aim))
            return (np.sqrt(variance) - np.sqrt(variance - most) < self.least) & cohort.estimated  # type: ignore[no-any-return]
