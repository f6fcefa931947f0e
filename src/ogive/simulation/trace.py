"""How error falls as tests go on, summed over examinees so that it takes no room."""

from collections.abc import Sequence

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import leaf
from ogive.cohort import Cohort

# Sums of multiples of this are exact, and so the same however examinees are split into blocks.
_GRAIN = 2.0**-26


class Tracer:
    """Follows one block. Whoever has stopped counts on with their last estimate."""

    def __init__(self, true_theta: Floats) -> None:
        self._true_theta = true_theta
        self._latest = np.zeros((2, *true_theta.T.shape))
        self._sums: list[Floats] = []

    def record(self, cohort: Cohort) -> None:
        found = cohort.rows, cohort.theta, cohort.covariance
        _note_errors(self._true_theta, *found, self._latest)
        self._sums.append(self._latest.sum(axis=2))

    def trace(self) -> Floats:
        """(1 + longest, 2, traits): the summed squared error, and variance, after each item."""
        return np.array(self._sums)


def add_traces(traces: Sequence[Floats]) -> Floats:
    steps = np.arange(max(map(len, traces)))
    return np.sum([trace.take(steps, 0, mode="clip") for trace in traces], axis=0)  # type: ignore[no-any-return]


@leaf
def _note_errors(
    true_theta: Floats, rows: Ints, theta: Floats, covariance: Floats, latest: Floats
) -> None:
    for trait in range(theta.shape[1]):
        for at in range(len(rows)):
            row = rows[at]
            error = theta[at, trait] - true_theta[row, trait]
            latest[0, trait, row] = np.rint(error * error / _GRAIN) * _GRAIN
            latest[1, trait, row] = np.rint(covariance[at, trait, trait] / _GRAIN) * _GRAIN
