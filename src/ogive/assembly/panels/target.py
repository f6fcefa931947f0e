"""What a panel aims at: the least error variance, averaged over the population and the routes."""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.draws import Purpose, examinee_keys, normals
from ogive.assembly.panels.plan import PanelPlan
from ogive.irt import Bank
from ogive.irt.priors import Prior

_POINTS = np.linspace(-3, 3, 11)  # in SDs
_DRAWS, _NEGLIGIBLE = 1000, 1e-3


class Target(NamedTuple):
    """Minimise Σ weights[route, point]·importance[trait] / (1 + the route's information).

    `information` (points, traits, items) is in units of the prior's precision. With several
    traits it is about each with the others known, and the points lie along their main axis.
    """

    information: Floats
    weights: Floats
    importance: Floats

    @classmethod
    def of(cls, bank: Bank, prior: Prior, aim: Floats, plan: PanelPlan) -> "Target":
        values, vectors = np.linalg.eigh(prior.covariance)
        # Of axes that are as long, as with uncorrelated traits, take the one where all traits rise.
        main = vectors[:, values > 0.999 * values[-1]]
        axis = main @ (main.sum(axis=0) if main.sum(axis=0).any() else np.ones(main.shape[1]))
        axis *= np.sqrt(values[-1]) / np.linalg.norm(axis)
        item_weights = bank.information_weights(prior.mean + _POINTS[:, None] * axis)
        variances, traits = prior.covariance.diagonal(), np.flatnonzero(aim.diagonal())
        information = item_weights[:, None] * (bank.slopes**2 * variances).T[traits]
        along_axis = np.sort(item_weights * (bank.slopes @ axis) ** 2, axis=1)
        per_item = along_axis[:, -sum(plan.lengths) :].mean(axis=1)
        importance = (aim.diagonal() * variances)[traits]
        return cls(information, _route_weights(plan, per_item), importance / importance.sum())

    def variance(self, routes: Floats) -> float:
        """The objective, given each route's information as (routes, points, traits)."""
        return float(np.einsum("rg,t,rgt->", self.weights, self.importance, 1 / (1 + routes)))


def _route_weights(plan: PanelPlan, per_item: Floats) -> Floats:
    """(routes, points): how likely each is, if estimates have normal errors and items are good."""
    noise = normals(examinee_keys(0, 0, _DRAWS), Purpose.ABILITY, len(plan.stages))
    information = per_item[:, None, None] * np.array(plan.lengths)
    evidence = information * _POINTS[:, None, None] + np.sqrt(information) * noise
    estimates = evidence.cumsum(axis=2) / (1 + information.cumsum(axis=2))
    weights = np.empty((len(plan.routes), len(_POINTS)))
    for number, route in enumerate(plan.routes):
        taken = np.ones(estimates.shape[:2], bool)
        for stage, cuts in enumerate(plan.cuts):
            first = plan.stages[stage + 1][0]
            allowed = sorted({r[stage + 1] for r in plan.routes if r[stage] == route[stage]})
            own = cuts[np.array(allowed[:-1], int) - first]
            taken &= np.searchsorted(own, estimates[..., stage]) == allowed.index(route[stage + 1])
        weights[number] = taken.mean(axis=1) * np.exp(-(_POINTS**2) / 2)
    weights[weights < _NEGLIGIBLE * weights.max()] = 0
    return weights / weights.sum()  # type: ignore[no-any-return]
