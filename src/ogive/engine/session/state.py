"""What a session holds, and the estimates that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.base import BaseDesign
from ogive.engine.decisions import Ending
from ogive.engine.scores import Scores, scores_under
from ogive.engine.session.answers import Answer, DraftAnswer, as_scored
from ogive.estimation import STATUSES, Estimates, Estimator


@dataclass(frozen=True, eq=False, repr=False)
class SessionData(Viewable):
    """The data of a `Session`, which describes them and moves the test on."""

    design: BaseDesign
    seed: int
    examinee: int
    seen: tuple[str, ...]
    cohort: Cohort
    answers: tuple[Answer, ...] = ()
    item: str | None = None
    stop_reason: str | None = None
    drafts: Mapping[str, DraftAnswer] = field(default_factory=dict)

    @lazy
    def scores(self) -> Scores:
        design, reason = self.design, self.stop_reason
        finished = reason in design.stop_reasons and reason not in design.stopping.cut_short
        doubtful = as_scored(design, self.answers)[2] if design.classifier else None
        ending = Ending(finished, None if doubtful is None else doubtful[None])
        found = self.estimates.take(np.arange(1))
        return scores_under(design, self.cohort.copy(), self._estimator, found, ending)

    @property
    def _estimator(self) -> Estimator:
        return self.design.final if self.stop_reason else self.design.estimate

    @lazy
    def estimates(self) -> Estimates:
        """The `scores` without their report, which can cost more than a step."""
        is_running = self._estimator is self.design.estimate
        cohort = self.cohort if is_running else self.cohort.copy()
        return step.reported_estimates(self.design, cohort, self._estimator)

    @lazy
    def position(self) -> Estimates:
        """The `estimates`; or until the first item is dealt with, where the test starts from."""
        if self.answers or self.stop_reason:
            return self.estimates
        return self.design.estimate.estimate(self.cohort.copy()).reported()

    @property
    def theta(self) -> Floats:
        return np.array(self.position.theta[0])

    @property
    def se(self) -> Floats:
        return self.position.se[0]  # type: ignore[no-any-return]

    @property
    def covariance(self) -> Floats:
        return np.array(self.position.covariance[0])

    @property
    def status(self) -> str:
        return str(STATUSES[self.estimates.status[0]])

    @property
    def report(self) -> dict[str, Any]:
        """What the design reports beside the estimate, such as `decision` or `score`."""
        return {name: column[0].item() for name, column in self.scores.report.items()}

    @property
    def notes(self) -> dict[str, int]:
        """How often any rule had to give way."""
        return {event: int(count[0]) for event, count in self.cohort.notes.items() if count[0]}

    def __repr__(self) -> str:
        state = f"stopped ({self.stop_reason})" if self.stop_reason else f"at item {self.item}"
        estimate = f"theta {self.theta.round(3)}, se {self.se.round(3)}"
        return f"<Session {state} after {len(self.answers)} answers: {estimate}>"
