"""The fitted model, from which the bank that is written and every diagnostic follow."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.lazy import lazy
from ogive.calibration.em.standard_errors import Covariance
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.groups import Groups
from ogive.calibration.model.parameters import Parameters
from ogive.irt import Bank
from ogive.irt.priors import Normal


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The parameters at `x`, and the answers that they were fitted to.

    The items are the new ones and then the anchors that have answers. `parameters.varies` marks
    what was estimated, and `parameters.slots` says where each kind of parameter sits.
    """

    parameters: Parameters
    x: Floats
    log_likelihood: float
    uncertainty: Covariance | None
    answers: Answers
    groups: Groups

    @lazy
    def bank(self) -> Bank:
        return self.parameters.bank_at(self.x)

    @lazy
    def prior(self) -> Normal:
        """The distribution of everyone together."""
        return self.parameters.populations.pooled(self.parameters.population_part(self.x))

    @lazy
    def group_priors(self) -> list[Normal]:
        return self.parameters.populations.at(self.parameters.population_part(self.x))

    @lazy
    def person_priors(self) -> Normal:
        """Each person's group's distribution, or the one distribution if there are no groups."""
        priors = self.group_priors
        return Normal.stack(priors, self.groups.membership) if priors[1:] else priors[0]

    @lazy
    def covariance(self) -> Floats:
        """(items, slots, slots): each item's parameters' covariance. NaN if not worked out."""
        if self.uncertainty is None:
            return np.full(self.parameters.links.shape, np.nan)
        rates, (own, rest, _) = self.parameters.rates(self.x), self.uncertainty
        return (own + rest) * rates[:, :, None] * rates[:, None]

    @lazy
    def errors(self) -> Floats:
        """(items, slots): NaN for what is fixed, and infinite for what the answers leave open."""
        errors = np.sqrt(np.abs(self.covariance.diagonal(0, 1, 2)))
        if self.uncertainty is not None:
            errors[self.uncertainty.undetermined] = np.inf
        return np.where(self.parameters.varies, errors, np.nan)
