"""The function to maximise: the marginal log-likelihood, plus whatever priors are in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.em.expectation import EStep
from ogive.calibration.model.blocks import Blocks, symmetric
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.penalties import Penalties


class Evaluation(NamedTuple):
    """The objective at `x`. With R the `root`, RᵀR·gradient is the step that EM would take.

    `prior_information` is that of the items' priors, in the table's parameters. The rest is of the
    likelihood alone: `items` is its gradient and information in the same, and `moments` each
    group's sum of vvᵀ for v = (θ, 1).
    """

    x: Floats
    value: float
    gradient: Floats
    root: Blocks
    prior_information: Floats
    log_likelihood: float
    items: tuple[Floats, Floats]
    moments: Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """`e_steps` has one for each group."""

    e_steps: Sequence[EStep]
    penalties: Penalties

    @property
    def parameters(self) -> Parameters:
        return self.penalties.parameters

    def at(self, x: Floats, observed: bool = False) -> Evaluation:
        """One E-step. If `observed`, each item's information is that of the answers alone."""
        parameters, populations = self.parameters, self.parameters.populations
        bank, part = parameters.bank_at(x), parameters.population_part(x)
        priors, log_likelihood, moments = populations.at(part), 0.0, []
        gradient, information = np.zeros(parameters.free.shape), np.zeros(parameters.links.shape)
        for e_step, prior in zip(self.e_steps, priors, strict=True):
            found = e_step.expect(bank, prior, observed)
            log_likelihood += float((found.log_likelihoods * e_step.answers.case_weights).sum())
            gradient += found.gradient
            information += found.information
            moments.append(symmetric(found.moments))
        if not np.isfinite(log_likelihood):
            raise FloatingPointError
        rates = parameters.rates(x)
        items = gradient * rates, symmetric(information) * rates[:, :, None] * rates[:, None]
        item_density, *on_items = self.penalties.on_items(x)
        group_density, *on_groups = self.penalties.on_populations(priors)
        by_group = zip(*map(populations.likelihood_terms, priors, moments), strict=True)
        whole, root = parameters.gathered(
            (items[0] + on_items[0], items[1] + on_items[1]),
            populations.in_vector(part, *map(np.add, by_group, on_groups)),
        )
        value = log_likelihood + item_density + group_density
        likelihood = log_likelihood, items, np.array(moments)
        return Evaluation(x, value, whole, root, on_items[1], *likelihood)
