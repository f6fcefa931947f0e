"""A smooth density of one variable, learned from observations that each have their own error.

It is a normal density, tilted by a penalised sum of bumps (after Efron's g-modelling, 2016). A few
items give about a normal, and many give whatever shape they have.
"""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints

AXIS = np.linspace(-6, 6, 121)
_STEP = 0.1
_PSEUDO_ITEMS = 4.0  # from the default, which keep a small bank's variance from collapsing
_BUMPS = np.linspace(-3.5, 3.5, 15)  # in SDs
_BUMP_WIDTH, _RIDGE = 0.5, 1.0
_EM_CYCLES, _NEWTON_STEPS = 20, 8


def bins(values: Floats) -> Ints:
    """The nearest point of the axis."""
    return np.array(np.rint((values - AXIS[0]) / _STEP).clip(0, len(AXIS) - 1), np.int64)


class Density(NamedTuple):
    """`default` is the mean and SD in the absence of evidence, and `normal` those now fitted."""

    default: tuple[float, float]
    normal: tuple[float, float]
    logs: Floats

    @classmethod
    def of(cls, mean: float, sd: float) -> "Density":
        return cls((mean, sd), (mean, sd), _normalised(_bell(mean, sd)))

    def at(self, values: Floats) -> Floats:
        """The log density."""
        place = np.clip((values - AXIS[0]) / _STEP, 0, len(AXIS) - 1.001)
        below = place.astype(np.int64)
        return self.logs[below] + (place - below) * np.diff(self.logs)[below]  # type: ignore[no-any-return]

    def fitted(self, likelihoods: Floats, otherwise: Floats, any_shape: bool) -> "Density":
        """Under a density f, row i has the likelihood Σ likelihoods[i]·f + otherwise[i]."""

        def posterior(logs: Floats) -> tuple[Floats, Floats]:
            """Each row's likelihood, and the expected count at each point."""
            totals = np.einsum("ik,k->i", likelihoods, np.exp(logs)) + otherwise + 1e-300
            return totals, np.einsum("ik,i->k", likelihoods, 1 / totals) * np.exp(logs)

        (mean, sd), pseudo = (
            self.normal,
            _PSEUDO_ITEMS * _STEP * np.exp(Density.of(*self.default).logs),
        )
        for _ in range(_EM_CYCLES):
            counts = posterior(_normalised(_bell(mean, sd)))[1] + pseudo
            mean = float(np.average(AXIS, weights=counts))
            sd = float(np.average((AXIS - mean) ** 2, weights=counts) ** 0.5)
        bumps = np.exp(-((((AXIS[:, None] - mean) / sd - _BUMPS) / _BUMP_WIDTH) ** 2) / 2)

        def objective(tilt: Floats) -> tuple[float, Floats, Floats]:
            logs = _normalised(_bell(mean, sd) + bumps @ tilt)
            totals = posterior(logs)[0]
            return np.log(totals).sum() - _RIDGE * (tilt @ tilt) / 2, logs, totals

        tilt = np.zeros(len(_BUMPS))
        value, logs, totals = objective(tilt)
        for _ in range(_NEWTON_STEPS * any_shape):
            density = np.exp(logs)
            centred = (bumps - _STEP * density @ bumps) * density[:, None]
            scores = np.einsum("ik,bk->bi", likelihoods, centred.T.copy()) / totals
            information = np.einsum("ai,bi->ab", scores, scores) + _RIDGE * np.eye(len(tilt))
            step = np.linalg.solve(information, scores.sum(axis=1) - _RIDGE * tilt)
            for length in (1, 0.4, 0.1):
                if (tried := objective(tilt + length * step))[0] > value:
                    tilt, (value, logs, totals) = tilt + length * step, tried
                    break
        return Density(self.default, (mean, sd), logs)


def _bell(mean: float, sd: float) -> Floats:
    return np.maximum(-(((AXIS - mean) / sd) ** 2) / 2, -60)


def _normalised(logs: Floats) -> Floats:
    return logs - np.log(_STEP * np.exp(logs).sum())  # type: ignore[no-any-return]
