"""Parameter expansion (Liu, Rubin and Wu, 1998): a step in the origin and unit of each trait.

Where only convention sets the scale, moving every item together is the same as moving the
population. EM weighs that move by all the items' information, and so crawls along it, though the
likelihood has no more curvature there than the population gives it.
"""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.lazy import lazy
from ogive.calibration.em.objective import Evaluation
from ogive.calibration.model.blocks import inverse_root
from ogive.calibration.model.parameters import Parameters

_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Expansion:
    """The moves are numbered: each trait's origin, and then each trait's unit."""

    parameters: Parameters

    def step(self, here: Evaluation, gradient: Floats) -> Floats:
        """What to add to EM's step for this gradient."""
        if not len(moves := self._free):
            return np.zeros_like(gradient)
        changes, directions = self._along(here.x, moves)
        information = self._of_populations(here)[moves][:, moves]
        information += (changes @ here.prior_information @ changes.mT).sum(axis=0)
        root = inverse_root(information, np.ones(len(moves), bool))
        lengths = root.T @ root @ np.einsum("mx,x->m", directions, gradient)
        return np.einsum("m,mx->x", lengths, directions)  # type: ignore[no-any-return]

    @lazy
    def _free(self) -> Ints:
        """The moves that no anchor or fixed parameter stands in the way of."""
        parameters = self.parameters
        changes, directions = self._along(parameters.start(), np.arange(2 * parameters.traits))
        made = np.stack([parameters.table(each) for each in directions], axis=1)
        return np.flatnonzero(np.isclose(made, changes, atol=1e-5).all(axis=(0, 2)))

    def _along(self, x: Floats, moves: Ints) -> tuple[Floats, Floats]:
        """The rates at which these moves change the table, as (items, moves, slots), and the free
        entries of the vector, as (moves, entries)."""
        parameters, k = self.parameters, self.parameters.traits
        table, unmoved = parameters.table(x)[:, None], 0 * parameters.population_part(x)
        moved = [
            parameters.rescaled(table, nudge[:k], 1 + nudge[k:], slice(None))
            for nudge in _NUDGE * np.eye(2 * k)[moves]
        ]
        changes = (np.hstack(moved) - table) / _NUDGE
        directions = [parameters.vector(each, unmoved) for each in changes.swapaxes(0, 1)]
        return changes, np.array(directions) * parameters.free_entries

    def _of_populations(self, here: Evaluation) -> Floats:
        """The information on every move, were each person's ability known."""
        parameters, k = self.parameters, self.parameters.traits
        priors = parameters.populations.at(parameters.population_part(here.x))
        information = np.zeros((2 * k, 2 * k))
        for prior, people in zip(priors, here.moments[:, -1, -1], strict=True):
            precision, in_means = prior.precisions[0], np.hstack([np.eye(k), np.diag(prior.mean)])
            information += people * in_means.T @ precision @ in_means
            information[k:, k:] += people * (np.eye(k) + precision * prior.covariance)
        return information
