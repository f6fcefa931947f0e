"""EM with quasi-Newton acceleration (Jamshidian and Jennrich, 1997), on ever finer rules.

The M-step is one Newton step on the complete-data likelihood. Its matrix, expanded by the scale's
origin and unit, is the starting guess of L-BFGS, which learns from recent steps the other
directions along which plain EM crawls.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive.calibration.em.bifactor import BifactorEStep
from ogive.calibration.em.expansion import Expansion
from ogive.calibration.em.expectation import AdaptiveEStep, EStep
from ogive.calibration.em.objective import Evaluation, Objective
from ogive.calibration.em.shared_grid import GridEStep
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.blocks import inner
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.penalties import Penalties, Policy
from ogive.irt import Bank
from ogive.irt.bifactor import BifactorStructure
from ogive.irt.priors import Normal
from ogive.quadrature.fixed import LEVELS

MAX_CYCLES = 2000
#: The gain in log-likelihood, per hundred parameters, at which to stop: for the maximum itself,
#: for a point within a small part of an SE of it, and for a place to start from.
EXACT, CLOSE, ROUGH = 1e-7, 1e-4, 0.1
_MEMORY = 30
_NEGLIGIBLE_SES, _NEGLIGIBLE_CHANGE = 0.25, 0.003


def e_steps_for(
    bank: Bank, prior: Normal, answers: Answers, measures: Mask, independent: bool = False
) -> list[EStep]:
    """The rules that suit the job, from coarse to fine. A grid sizes itself, so one is enough.

    The traits are `independent` if their covariances are held at 0.
    """
    grid = GridEStep(answers, measures, np.abs(bank.slopes).argmax(axis=1))
    if grid.suits(bank, prior):
        return [grid]
    if (independent or prior.traits == 2) and (structure := BifactorStructure.of(bank)):
        return [BifactorEStep(answers, measures, structure.general, structure.specific)]
    return _adaptive(answers, measures)


def _adaptive(answers: Answers, measures: Mask) -> list[EStep]:
    return [AdaptiveEStep(answers, measures, level) for level in range(LEVELS)]


def plausible_values(bank: Bank, prior: Normal, answers: Answers, count: int) -> Floats:
    """(people, count, traits): draws from each posterior. The prior may differ between groups."""
    if prior.people is None:
        e_steps = e_steps_for(bank, prior, answers, np.zeros(bank.slopes.shape, bool))
        return e_steps[:2][-1].draw(bank, prior, count, seed=0)
    draws = np.empty((len(answers), count, prior.traits))
    groups = np.unique(prior.means, axis=0, return_inverse=True)[1]
    for members in groups == np.unique(groups)[:, None]:
        own = prior.take(members).first()
        draws[members] = plausible_values(bank, own, answers.by(members), count)
    return draws


@dataclass(eq=False)
class EM:
    """A search for the maximum. `cycles` counts E-steps.

    It is `converged` once the gain left is negligible, and `integrated` once a finer rule no longer
    moves the estimates. `levels` are the E-steps that it has used, with one per group in each.
    """

    objective: Objective
    levels: list[Sequence[EStep]]
    point: Evaluation
    max_cycles: int
    cycles: int = 1
    converged: bool = False
    integrated: bool = True

    def __post_init__(self) -> None:
        self._steps: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
        self._expansion = Expansion(self.parameters)

    @classmethod
    def run(
        cls,
        parameters: Parameters,
        groups: Sequence[Answers],
        policy: Policy = "needed",
        max_cycles: int = MAX_CYCLES,
        tolerance: float = EXACT,
    ) -> "EM":
        """`groups` holds each group's answers."""
        bank, start, measures = parameters.bank, parameters.populations.start, parameters.measures
        independent = not parameters.populations.free_covariances
        by_group = [e_steps_for(bank, start, each, measures, independent) for each in groups]
        first, *finer = _levels(by_group)
        counts = np.zeros((len(bank), max(each.counts.shape[1] for each in groups)), np.int64)
        for each in groups:
            counts[:, : each.counts.shape[1]] += each.counts
        objective = Objective(first, Penalties.at_start(parameters, policy, counts))
        try:
            em = cls(objective, [first], objective.at(parameters.start()), max_cycles)
        except FloatingPointError:
            raise InputError(
                "some answers are impossible at any ability, given the bank's parameters. "
                "Check that the responses are coded as the bank expects."
            ) from None
        scale = 1 + parameters.count / 100
        em._maximise(scale * max(tolerance, 1e-2 if finer else 0))
        if em.converged and not em._grids_suffice():
            finer = _levels([_adaptive(each, measures) for each in groups])[1:]
        for e_steps in finer if tolerance < ROUGH else ():
            if not em.converged or em._refine(e_steps, scale * max(tolerance, 1e-4)):
                break
        return em

    @property
    def parameters(self) -> Parameters:
        return self.objective.parameters

    @property
    def bank(self) -> Bank:
        return self.parameters.bank_at(self.point.x)

    @property
    def prior(self) -> Normal:
        """The distribution of everyone together."""
        return self.parameters.populations.pooled(self.parameters.population_part(self.point.x))

    @property
    def group_priors(self) -> list[Normal]:
        return self.parameters.populations.at(self.parameters.population_part(self.point.x))

    @property
    def diverged(self) -> Mask:
        """The items that, for want of a prior, are on their way to infinity."""
        return self.objective.penalties.diverged(self.point.x)

    @property
    def coarser(self) -> Objective:
        """The objective on a cheaper rule, still good for its curvature to about a percent."""
        # Asymptotes skew posteriors, and leave so little information that small errors tell.
        if self.bank.has_asymptotes or len(self.levels) == 1:
            return self.objective
        return replace(self.objective, e_steps=self.levels[-3:][0])

    def _grids_suffice(self) -> bool:
        bank, pairs = self.bank, zip(self.objective.e_steps, self.group_priors, strict=True)
        return all(e_step.suffices(bank, prior) for e_step, prior in pairs)

    def _refine(self, e_steps: Sequence[EStep], tolerance: float) -> bool:
        before = self.point.x
        self.levels.append(e_steps)
        self._switch(replace(self.objective, e_steps=e_steps))
        self._maximise(tolerance)
        cheap = replace(self.objective, e_steps=self.levels[-2]).at(self.point.x, observed=True)
        moved, errors = np.abs(self.point.x - before), np.sqrt(cheap.root.variances())
        negligible = np.maximum(_NEGLIGIBLE_SES * errors, _NEGLIGIBLE_CHANGE)
        self.integrated = bool((moved <= negligible).all())
        return self.integrated

    def _switch(self, objective: Objective) -> None:
        self.objective, self.point = objective, objective.at(self.point.x)
        self.cycles += 1

    def _maximise(self, tolerance: float) -> None:
        """Until a Newton step promises to gain less than `tolerance`."""
        self.converged = False
        while self.cycles < self.max_cycles and not self.diverged.any():
            penalties = self.objective.penalties.extended(self.point.x)
            if penalties is not self.objective.penalties:
                self._switch(replace(self.objective, penalties=penalties))
                self._steps.clear()
            step = self._direction()
            if inner(step, self.point.gradient) / 2 < tolerance:
                self.converged = True
                return
            if not self._line_search(self.parameters.damped(self.point.x, step)):
                if not self._steps:
                    return
                self._steps.clear()

    def _direction(self) -> Floats:
        direction, shares = self.point.gradient, []
        for step, change, curvature in reversed(self._steps):
            shares.append(inner(step, direction) / curvature)
            direction = direction - shares[-1] * change
        root = self.point.root
        direction = root.T @ (root @ direction) + self._expansion.step(self.point, direction)
        for (step, change, curvature), share in zip(self._steps, reversed(shares), strict=True):
            direction += (share - inner(change, direction) / curvature) * step
        return direction

    def _line_search(self, step: Floats) -> bool:
        """Move along `step`, shortening it until it gains. False if no length does."""
        here = self.point
        # The nodes move with the parameters, so the value is a little noisy: within that noise,
        # the slope decides.
        noise = sum(e_step.noise * e_step.answers.size for e_step in self.objective.e_steps)
        for _ in range(12):
            if (promised := inner(step, here.gradient)) <= 0 or self.cycles >= self.max_cycles:
                return False
            self.cycles += 1
            try:
                there = self.objective.at(here.x + step)
            except (FloatingPointError, InputError):  # past the limits of a valid model
                step = step / 4
                continue
            gain, slope = there.value - here.value, inner(step, there.gradient)
            if gain > noise or (gain > -noise and slope > -0.9 * promised):
                if promised - slope > 1e-6 * promised:
                    self._steps.append((step, here.gradient - there.gradient, promised - slope))
                self.point = there
                return True
            step = step * np.clip(promised / (promised + abs(slope)), 0.1, 0.5)
        return False


def _levels(by_group: Sequence[Sequence[EStep]]) -> list[Sequence[EStep]]:
    """Every group's E-step at each level. A group that has no finer rule keeps its last."""
    count = max(map(len, by_group))
    return [[own[: level + 1][-1] for own in by_group] for level in range(count)]
