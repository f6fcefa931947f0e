"""What an estimator returns."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.cohort import standard_errors

STATUSES = ("ok", "at_bound", "no_maximum", "unidentified", "not_converged", "no_answers")
OK, AT_BOUND, NO_MAXIMUM, UNIDENTIFIED, NOT_CONVERGED, NO_ANSWERS = range(len(STATUSES))


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level is {level}, but must be between 0 and 1.")


def critical_value(level: float) -> float:
    """How many SEs a normal interval of this level reaches on each side."""
    return NormalDist().inv_cdf(0.5 + level / 2)


class Estimates(NamedTuple):
    """(n, traits), (n, traits, traits) and (n,). Past AT_BOUND, a row's numbers are no score."""

    theta: Floats
    covariance: Floats
    status: Ints

    @classmethod
    def blank(cls, people: int, traits: int) -> "Estimates":
        """Rows still to be filled."""
        theta = np.full((people, traits), np.nan)
        covariance = np.full((people, traits, traits), np.nan)
        return cls(theta, covariance, np.full(people, NOT_CONVERGED, np.int8))

    @property
    def se(self) -> Floats:
        return standard_errors(self.covariance)

    def interval(self, level: float) -> Floats:
        """(n, traits, 2): the estimate, less and plus its multiple of the SE."""
        check_level(level)
        margin = critical_value(level) * self.se
        return np.stack([self.theta - margin, self.theta + margin], axis=-1)

    def take(self, rows: Ints | slice) -> "Estimates":
        return Estimates(self.theta[rows], self.covariance[rows], self.status[rows])

    def put(self, rows: Ints | slice | int, found: "Estimates") -> None:
        self.theta[rows], self.covariance[rows], self.status[rows] = found

    @property
    def exists(self) -> Mask:
        return self.status <= AT_BOUND

    def reported(self, answered: Mask | None = None) -> "Estimates":
        """With NaN wherever there is no score, as for whoever has not `answered`."""
        if answered is not None and np.count_nonzero(answered) < len(answered):
            status = np.where(answered, self.status, np.int8(NO_ANSWERS))
            return self._replace(status=status).reported()
        if not np.count_nonzero(missing := self.status > AT_BOUND):
            return self
        theta = np.where(missing[:, None], np.nan, self.theta)
        covariance = np.where(missing[:, None, None], np.nan, self.covariance)
        return Estimates(theta, covariance, self.status)
