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

    whole = np.empty((len(points), len(pools), *precision.shape))
    best = np.empty(whole.shape[:2])
    for at, point in enumerate(points):
        every = bank.weights_at(point[None])[0]
        for route, pool in enumerate(pools):
            slopes, weights = bank.slopes[pool], every[pool]
            whole[at, route] = (slopes.T * weights) @ slopes
            best[at, route] = np.sort(weights * slopes[:, trait] ** 2)[-design.longest :].sum()
    of_pool = np.linalg.pinv(precision + whole, 0, hermitian=True)[..., trait, trait]
    variances = np.maximum(of_pool, 1 / (precision[trait, trait] + best)).min(axis=1)
    return AttainableSE(points[:, trait], np.sqrt(variances))
