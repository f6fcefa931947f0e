"""How precisely a design could measure at each ability, at best."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.engine.design import Design

_STANDARD_POINTS = np.arange(-40, 41) / 10
_RIDGE = 1e-12


class AttainableSE(NamedTuple):
    """The smallest SE of one trait at points along it."""

    theta: Floats
    se: Floats

    def gaps(self, target: float) -> Iterator[tuple[float, float]]:
        """The first and last point of each stretch where the target is out of reach."""
        missed = np.pad(self.se > target, 1)
        edges = np.flatnonzero(missed[1:] != missed[:-1]).reshape(-1, 2)
        return ((self.theta[first], self.theta[after - 1]) for first, after in edges)


def attainable_se(design: Design, trait: int) -> AttainableSE:
    """Within four prior SDs, with the other traits at their prior means.

    No test beats the whole bank, nor the items that tell most about this trait with the others
    known. With one trait the latter is attained; with several it is a bound.
    """
    bank, prior = design.bank, design.prior
    slopes = bank.slopes[design.pool]
    is_bayesian = design.estimate.method_for(prior.traits) in ("eap", "map")
    precision = prior.precisions[0] * is_bayesian + _RIDGE * np.eye(prior.traits)
    points = np.tile(prior.means[0], (len(_STANDARD_POINTS), 1))
    points[:, trait] += _STANDARD_POINTS * np.sqrt(prior.covariances[0, trait, trait])
    variances = []
    for point in points:
        weights = bank.information_weights(point[None])[0, design.pool]
        whole_bank = np.linalg.pinv(precision + (slopes.T * weights) @ slopes, 0, hermitian=True)
        best = np.sort(weights * slopes[:, trait] ** 2)[-design.longest :].sum()
        variances.append(max(whole_bank[trait, trait], 1 / (precision[trait, trait] + best)))
    return AttainableSE(points[:, trait], np.sqrt(variances))
