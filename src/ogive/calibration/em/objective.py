"""The function to maximise: the marginal log-likelihood, plus whatever priors are in force."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive.calibration.em.expectation import EStep
from ogive.calibration.model.parameters import Blocks, Unknowns
from ogive.calibration.model.penalties import Penalties


class Point(NamedTuple):
    """The objective at `x`. With R the `root`, RᵀR·gradient is the step that EM would take."""

    x: Floats
    value: float
    log_likelihood: float
    gradient: Floats
    root: Blocks


@dataclass(frozen=True, eq=False)
class Objective:
    quadrature: EStep
    penalties: Penalties

    @property
    def unknowns(self) -> Unknowns:
        return self.penalties.unknowns

    def at(self, x: Floats, observed: bool = False) -> Point:
        """One E-step. If `observed`, `root` is of each item's observed information."""
        unknowns = self.unknowns
        found = self.quadrature.expect(unknowns.bank_at(x), unknowns.prior_at(x), observed)
        log_likelihood = float(found.log_likelihoods.sum())
        if not np.isfinite(log_likelihood):
            raise FloatingPointError
        density, from_priors = self.penalties.terms(x)
        sums = map(np.add, unknowns.derivatives(x, found), from_priors)
        return Point(x, log_likelihood + density, log_likelihood, *unknowns.gathered(*sums))
