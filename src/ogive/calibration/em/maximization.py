"""EM with quasi-Newton acceleration (Jamshidian and Jennrich, 1997), on ever finer rules.

The M-step is one Newton step on the complete-data likelihood. Its matrix is the starting guess
of L-BFGS, which learns from recent steps the few directions along which plain EM crawls.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive.calibration.em.expectation import AdaptiveEStep, EStep
from ogive.calibration.em.objective import Objective, Point
from ogive.calibration.em.shared_grid import GridEStep, grid_size
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.parameters import Unknowns, inner
from ogive.calibration.model.penalties import Penalties, Policy
from ogive.irt import Bank
from ogive.irt.priors import Normal
from ogive.quadrature.fixed import LEVELS

MAX_CYCLES = 500
_MEMORY = 30
_LARGEST_GRID = 640
_NEGLIGIBLE_SES, _NEGLIGIBLE_CHANGE = 0.25, 0.003


def quadratures(unknowns: Unknowns, answers: Answers) -> list[EStep]:
    """The rules that suit the job, from coarse to fine. A grid sizes itself, so one is enough."""
    bank, prior = unknowns.bank, unknowns.prior
    if unknowns.traits == 1 and grid_size(bank, prior, answers) <= _LARGEST_GRID:
        return [GridEStep(answers, unknowns.measures)]
    return [AdaptiveEStep(answers, unknowns.measures, level) for level in range(LEVELS)]


@dataclass(eq=False)
class Ascent:
    """A search for the maximum. `cycles` counts E-steps.

    It is `converged` once the gain left is negligible, and `integrated` once a finer rule no longer
    moves the estimates. `rules` are those that it has used.
    """

    objective: Objective
    rules: list[EStep]
    point: Point
    max_cycles: int
    cycles: int = 1
    converged: bool = False
    integrated: bool = True

    def __post_init__(self) -> None:
        self._steps: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)

    @classmethod
    def run(
        cls,
        unknowns: Unknowns,
        answers: Answers,
        policy: Policy = "auto",
        max_cycles: int = MAX_CYCLES,
        rough: bool = False,
    ) -> "Ascent":
        """If `rough`, the answer need only be good enough to start from."""
        first, *finer = quadratures(unknowns, answers)
        objective = Objective(first, Penalties.at_start(unknowns, policy, answers.counts))
        try:
            ascent = cls(objective, [first], objective.at(unknowns.start()), max_cycles)
        except FloatingPointError:
            raise InputError(
                "some answers are impossible at any ability, given the bank's parameters. "
                "Check that the responses are coded as the bank expects."
            ) from None
        scale = 1 + unknowns.count / 100
        ascent._climb(scale * (0.1 if rough else 1e-2 if finer else 1e-7))
        for quadrature in () if rough else finer:
            if not ascent.converged or ascent._refine(quadrature, scale * 1e-4):
                break
        if isinstance(first, GridEStep):
            ascent.integrated = first.suffices(ascent.bank, ascent.prior)
        return ascent

    @property
    def bank(self) -> Bank:
        return self.objective.unknowns.bank_at(self.point.x)

    @property
    def prior(self) -> Normal:
        return self.objective.unknowns.prior_at(self.point.x)

    @property
    def lost(self) -> Mask:
        """The items that, for want of a prior, are on their way to infinity."""
        return self.objective.penalties.lost(self.point.x)

    @property
    def coarser(self) -> Objective:
        """The objective on a cheaper rule, still good for its curvature to about a percent."""
        # Asymptotes skew posteriors, and leave so little information that small errors tell.
        if self.bank.has_asymptotes:
            return self.objective
        return replace(self.objective, quadrature=self.rules[-3:][0])

    def _refine(self, quadrature: EStep, tolerance: float) -> bool:
        before = self.point.x
        self.rules.append(quadrature)
        self._switch(replace(self.objective, quadrature=quadrature))
        self._climb(tolerance)
        cheap = replace(self.objective, quadrature=self.rules[-2]).at(self.point.x, observed=True)
        moved, errors = np.abs(self.point.x - before), np.sqrt(cheap.root.variances())
        negligible = np.maximum(_NEGLIGIBLE_SES * errors, _NEGLIGIBLE_CHANGE)
        self.integrated = bool((moved <= negligible).all())
        return self.integrated

    def _switch(self, objective: Objective) -> None:
        self.objective, self.point = objective, objective.at(self.point.x)
        self.cycles += 1

    def _climb(self, tolerance: float) -> None:
        """Until a Newton step promises to gain less than `tolerance`."""
        self.converged = False
        while self.cycles < self.max_cycles and not self.lost.any():
            penalties = self.objective.penalties.extended(self.point.x)
            if penalties is not self.objective.penalties:
                self._switch(replace(self.objective, penalties=penalties))
                self._steps.clear()
            step = self._direction()
            if inner(step, self.point.gradient) / 2 < tolerance:
                self.converged = True
                return
            if not self._advance(self.objective.unknowns.tempered(self.point.x, step)):
                if not self._steps:
                    return
                self._steps.clear()

    def _direction(self) -> Floats:
        direction, shares = self.point.gradient, []
        for step, fall in reversed(self._steps):
            shares.append(inner(step, direction) / inner(step, fall))
            direction = direction - shares[-1] * fall
        direction = self.point.root.T @ (self.point.root @ direction)
        for (step, fall), share in zip(self._steps, reversed(shares), strict=True):
            direction += (share - inner(fall, direction) / inner(step, fall)) * step
        return direction

    def _advance(self, step: Floats) -> bool:
        """Move along `step`, shortening it until it gains. False if no length does."""
        here = self.point
        # The nodes move with the parameters, so the value is a little noisy: within that noise,
        # the slope decides.
        noise = self.objective.quadrature.noise * len(self.objective.quadrature.answers)
        for _ in range(12):
            if (promise := inner(step, here.gradient)) <= 0 or self.cycles >= self.max_cycles:
                return False
            self.cycles += 1
            try:
                there = self.objective.at(here.x + step)
            except (FloatingPointError, InputError):  # past the limits of a valid model
                step = step / 4
                continue
            gain, slope = there.value - here.value, inner(step, there.gradient)
            if gain > noise or (gain > -noise and slope > -0.9 * promise):
                if promise - slope > 1e-6 * promise:
                    self._steps.append((step, here.gradient - there.gradient))
                self.point = there
                return True
            step = step * np.clip(promise / (promise + abs(slope)), 0.1, 0.5)
        return False
