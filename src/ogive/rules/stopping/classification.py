"""Placing examinees among cut scores, and stopping once that is settled."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive.cohort import Cohort, Patterns
from ogive.estimation import Estimates
from ogive.rules.base import StoppingRule


@dataclass(frozen=True, eq=False)
class Classifier(StoppingRule):
    """Places one trait among `cuts`, which are abilities."""

    cuts: Floats
    trait: int
    alpha: float
    reason = "classified"

    def met(self, cohort: Cohort) -> Mask:
        return self.settled(cohort, Estimates(cohort.theta, cohort.covariance, cohort.status))

    @abstractmethod
    def settled(self, patterns: Patterns, found: Estimates) -> Mask:
        """Whose class is sure enough to stop at."""

    @abstractmethod
    def decide(self, patterns: Patterns, theta: Floats) -> Ints:
        """How many cuts each examinee reaches, or -1 with nothing to go by."""

    @abstractmethod
    def margins(self, patterns: Patterns, found: Estimates, to_come: Floats) -> Floats:
        """(n, cuts): by how many SDs the decision is predicted to stay on its side of each cut,
        after items with so much more information there."""


class ByInterval(Classifier):
    """Settled when the 1 - alpha interval around one trait's estimate holds no cut."""

    def settled(self, patterns: Patterns, found: Estimates) -> Mask:
        margin = NormalDist().inv_cdf(1 - self.alpha / 2) * found.se[:, self.trait]
        distance = np.abs(found.theta[:, self.trait, None] - self.cuts).min(axis=1)
        return (distance >= margin) & found.exists  # type: ignore[no-any-return]

    def decide(self, patterns: Patterns, theta: Floats) -> Ints:
        ability = theta[:, self.trait]
        return np.where(np.isnan(ability), -1, np.searchsorted(self.cuts, ability, "right"))

    def margins(self, patterns: Patterns, found: Estimates, to_come: Floats) -> Floats:
        # The estimate will move with as much variance as its error will lose.
        variance = found.covariance[:, 0]
        spread = np.sqrt(variance - 1 / (1 / variance + to_come))
        return np.abs(found.theta - self.cuts) / spread


@dataclass(frozen=True, eq=False)
class BySprt(Classifier):
    """Wald's test of cut - delta against cut + delta, settled at both cuts around one class.

    `alpha` limits wrong passes and `beta` wrong fails.
    """

    delta: float
    beta: float

    def settled(self, patterns: Patterns, found: Estimates) -> Mask:
        return self._settled(self._log_ratios(patterns)).any(axis=1)  # type: ignore[return-value]

    def decide(self, patterns: Patterns, theta: Floats) -> Ints:
        """The settled class; if there is none, by the side of each midpoint."""
        ratios = self._log_ratios(patterns)
        settled, nearest = self._settled(ratios), (ratios > np.mean(self._limits)).sum(axis=1)
        decision = np.where(settled.any(axis=1), settled.argmax(axis=1), nearest)
        return np.where(ratios.any(axis=1), decision, -1)

    def margins(self, patterns: Patterns, found: Estimates, to_come: Floats) -> Floats:
        lead = self._log_ratios(patterns) - np.mean(self._limits)
        slope = 2 * self.delta * to_come  # of the log ratio to come, in ability
        spread = np.sqrt(2 * self.delta * slope + slope**2 * found.covariance[:, 0])
        return np.sign(lead) * (lead + slope * (found.theta - self.cuts)) / spread

    @property
    def _limits(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def _settled(self, ratios: Floats) -> Mask:
        low, high = self._limits
        above = np.pad(ratios >= high, ((0, 0), (1, 0)), constant_values=True)
        return above & np.pad(ratios <= low, ((0, 0), (0, 1)), constant_values=True)

    def _log_ratios(self, patterns: Patterns) -> Floats:
        def tabulate() -> Floats:
            high, low = (
                np.nan_to_num(patterns.bank.log_probabilities(self.cuts + side), neginf=0.0)
                for side in (self.delta, -self.delta)
            )
            # A last column of zeros is what an unanswered item, coded -1, looks up.
            return np.pad(np.moveaxis(high - low, 0, -1), ((0, 0), (0, 1), (0, 0)))

        table = patterns.bank.derived((BySprt, self.cuts.tobytes(), self.delta), tabulate)
        items, responses = patterns.filled
        return table[items, np.where(patterns.bank.scored[items], responses, -1)].sum(axis=1)  # type: ignore[no-any-return]
