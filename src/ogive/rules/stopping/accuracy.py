"""Stopping once the accuracy on the whole bank is known closely enough."""

from dataclasses import dataclass

from ogive._core.arrays import Floats, Mask
from ogive.cohort import Cohort
from ogive.estimation.accuracy import AccuracyPredictor
from ogive.rules.base import StoppingRule


@dataclass(frozen=True, eq=False)
class AccuracyMargin(StoppingRule):
    """The interval at this `level` reaches no further than `target` either side."""

    accuracy: AccuracyPredictor
    level: float
    target: float
    reason = "accuracy_margin"

    def met(self, cohort: Cohort) -> Mask:
        return (self._margins(cohort) <= self.target) & cohort.estimated

    def shortfall(self, cohort: Cohort) -> str:
        return f"the margin of accuracy is {self._margins(cohort)[0]:.3f} > {self.target:g}"

    def _margins(self, cohort: Cohort) -> Floats:
        return self.accuracy.of(cohort).margin(self.level)[:, 0]
