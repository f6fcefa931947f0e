"""The origin and unit of the scale: keeping them true, and allowing for their error."""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.em.objective import Evaluation
from ogive.calibration.model.parameters import Parameters
from ogive.irt.priors import Normal

#: The items, and the information, at which a typical adaptive test ends. They were set by
#: simulation, so that intervals keep their coverage from pilots of 50 people up.
_TEST_LENGTH, _TEST_INFORMATION = 23, 19.5


class Scale(NamedTuple):
    """Where the people's posteriors put everyone (`population`) and each group.

    With few people and many items that can be far from the mean of 0 and SD of 1 that define the
    scale, as the items' priors outweigh the population's. `origin` and `unit` undo that, in the
    traits whose scale is not set by anchors or fixed parameters.
    """

    parameters: Parameters
    x: Floats
    population: Normal
    means: Floats
    covariances: Floats
    origin: Floats
    unit: Floats

    @classmethod
    def of(cls, parameters: Parameters, here: Evaluation) -> "Scale":
        sums = np.concatenate([here.moments, here.moments.sum(axis=0, keepdims=True)])
        moments, free = sums / sums[:, -1:, -1:], parameters.populations
        means = moments[:, -1, :-1]
        covariances = moments[:, :-1, :-1] - means[:, None] * means[..., None]
        if not free.free_covariances:
            covariances *= np.eye(parameters.traits)
        population = Normal(means[-1], covariances[-1])
        origin = population.mean * ~free.free_means
        unit = np.where(free.free_means | free.free_variances, 1.0, population.sd)
        return cls(parameters, here.x, population, means[:-1], covariances[:-1], origin, unit)

    @property
    def is_standard(self) -> bool:
        return bool(np.abs([self.origin / self.population.sd, self.unit - 1]).max() < 1e-3)

    def vector(self, table: Floats) -> Floats:
        """With these items, and each group as its posteriors describe it, on the standard scale."""
        parameters, populations = self.parameters, self.parameters.populations
        means = (self.means - self.origin) / self.unit
        entries = populations.vector(means, self.covariances / np.outer(self.unit, self.unit))
        # Several groups are standardised together, so the first is held no more than the last.
        free = np.resize(populations.free.reshape(len(means), -1)[-1], len(entries))
        entries = np.where(free, entries, parameters.population_part(self.x))
        rescaled = parameters.rescaled(table[:, None], self.origin, self.unit, slice(None))
        return parameters.vector(rescaled[:, 0], entries)

    def halfway(self) -> Floats:
        """The vector, with half of any departure from the standard scale taken out.

        Averaged curves are flatter, which spreads the pilot's scores. About half of that spread
        comes from their own answers having shaped the curves, and new people will not show it.
        """
        parameters, table = self.parameters, self.parameters.table(self.x)[:, None]
        rescaled = parameters.rescaled(table, self.origin / 2, np.sqrt(self.unit), slice(None))
        return parameters.vector(rescaled[:, 0], parameters.population_part(self.x))


def shared_errors(scale: Scale, people: int) -> Floats:
    """(items, traits): an error in the origin, of one SD, for each item's curve to allow for.

    Without anchors the pilot's own mean sets the origin, and it is off by 1/√people. Every item
    inherits that error, so it does not average out over a test: among n items it does as much harm
    as independent errors with n times the variance. n is the length of a test of such items.
    """
    parameters, population = scale.parameters, scale.population
    bank = parameters.bank_at(scale.x)
    covariances = bank.slopes @ population.covariance
    variances = (covariances * bank.slopes).sum(axis=1) + 1e-100
    theta = population.mean + np.linspace(-3, 3, 13)[:, None] * population.sd
    information = bank.information_weights(theta).max(axis=0) * variances + 1e-100
    main = np.abs(bank.slopes * population.sd).argmax(axis=1)
    lengths = np.minimum(
        np.bincount(main)[main].clip(0, _TEST_LENGTH), _TEST_INFORMATION / information
    )
    sizes = np.sqrt(lengths / people / variances) * ~parameters.populations.free_means[main]
    return covariances * sizes[:, None]  # type: ignore[no-any-return]
