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

    No test beats the whole pool that it draws on, nor the items there that tell most about this
    trait with the others known. With one trait the latter is attained; with several it is a
    bound. Each route through a panel is a pool of its own.
    """
    bank, prior, panel = design.bank, design.prior, design.panel
    is_bayesian = design.estimate.method_for(prior.traits) in ("eap", "map")
    precision = prior.precisions[0] * is_bayesian + _RIDGE * np.eye(prior.traits)
    points = np.tile(prior.means[0], (len(_STANDARD_POINTS), 1))
    points[:, trait] += _STANDARD_POINTS * prior.sd[trait]
    pools = list(map(panel.items_on, panel.routes)) if panel else [np.flatnonzero(design.pool)]

    def least_variance(slopes: Floats, weights: Floats) -> float:
        whole = np.linalg.pinv(precision + (slopes.T * weights) @ slopes, 0, hermitian=True)
        best = np.sort(weights * slopes[:, trait] ** 2)[-design.longest :].sum()
        return float(max(whole[trait, trait], 1 / (precision[trait, trait] + best)))

    variances = [
        min(least_variance(bank.slopes[pool], weights[pool]) for pool in pools)
        for weights in (bank.information_weights(point[None])[0] for point in points)
    ]
    return AttainableSE(points[:, trait], np.sqrt(variances))
