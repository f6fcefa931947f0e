"""What an estimator returns."""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Floats, Ints

STATUSES = ("ok", "at_bound", "no_maximum", "unidentified", "not_converged")
OK, AT_BOUND, NO_MAXIMUM, UNIDENTIFIED, NOT_CONVERGED = range(len(STATUSES))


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

    def take(self, rows: Ints | slice) -> "Estimates":
        return Estimates(self.theta[rows], self.covariance[rows], self.status[rows])

    def put(self, rows: Ints | slice | int, found: "Estimates") -> None:
        self.theta[rows], self.covariance[rows], self.status[rows] = found

    def reported(self) -> "Estimates":
        """With NaN wherever the status says that there is no score."""
        missing = self.status > AT_BOUND
        if not missing.any():
            return self
        theta = np.where(missing[:, None], np.nan, self.theta)
        covariance = np.where(missing[:, None, None], np.nan, self.covariance)
        return Estimates(theta, covariance, self.status)
