"""What one request does to a session. Nothing here is final until the manager commits it."""

from collections.abc import Callable
from typing import Any

from ogive.engine.design import Design
from ogive.engine.session import Answer, Session
from ogive.irt.coding import Code
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.service.sessions.remarking import code_for_unanswered
from ogive.service.storage.exposure import redrawn
from ogive.service.storage.records import Estimate, LogEntry, SessionRecord


class Transition:
    """Methods move `record` on, or leave it alone if there is nothing to do.

    `others` fetches everyone else's exposure counts.
    """

    def __init__(
        self,
        design: Design,
        record: SessionRecord,
        clock: Callable[[], float],
        others: Callable[[], ExposureCounts],
    ) -> None:
        self.design, self.record, self.now = design, record, clock()
        self._clock, self._others = clock, others

    @property
    def session(self) -> Session:
        return self.record.live or Session.from_json(self.design, self.record.saved or "")

    def choose_first_item(self) -> None:
        record = self.record
        if not record.saved and not record.stop_reason:
            counts = self._others() if self.design.exposure.follows_counts else None
            group, seen = record.prior_group, record.seen
            self._adopt(self.design.start(record.seed, group=group, seen=seen, exposure=counts))

    def start(self, at: float | None = None) -> None:
        """Start the clock, now unless told otherwise."""
        self.choose_first_item()
        if self.record.state == "waiting":
            at, limit = self._clock() if at is None else at, self.design.stop.seconds
            self._set(state="running", started_at=at, shown_at=at, deadline=limit and at + limit)

    def close_if_overdue(self) -> bool:
        deadline = self.record.deadline
        if not self.record.is_overdue(self.now):
            return False
        self.end("time_limit")
        self._set(ended_at=deadline)
        return True

    def apply_time_limits(self) -> bool:
        """Apply the time limits. Returns whether the pending item may still be answered."""
        if self.record.state != "running" or self.close_if_overdue():
            return False
        if item_seconds_left(self.design, self.record, self.now) == 0:
            self.record_answer(Answer(str(self.record.item), None, "timed_out"))
            return False
        return True

    def record_answer(
        self,
        answer: Answer,
        code: Code | None = None,
        option: int | None = None,
        seconds: float | None = None,
        entered: str | None = None,
    ) -> None:
        """Answer the pending item. `seconds` replaces the time by the server's clock.

        `option` and `entered` are what the taker did, which the log keeps for marking it again.
        """
        design, session, item = self.design, self.session, answer.item
        if seconds is None:
            seconds = round(max(self.now - (self.record.shown_at or self.now), 0.0), 3)
        if design.exposure.follows_counts:
            session = redrawn(session, self._others())
        session = session.record(answer._replace(seconds=seconds))
        if (answer := session.answers[-1]).response is None:
            code, option, entered = code_for_unanswered(design, answer), None, None
        estimate = self._adopt(session)
        entry = LogEntry(item, code, option, answer.outcome, seconds, self.now, estimate, entered)
        self._set(log=(*self.record.log, entry))

    def end(self, reason: str) -> None:
        if self.record.stop_reason:
            return
        if self.record.saved:
            unanswered = self.record.item
            self._adopt(self.session.end(reason))
            self._set(item=unanswered)
        else:
            self._set(estimate=Estimate.of(blank_session(self.design).end(reason)))
            self._finish(reason)

    def replace_token(self, token_hash: str) -> None:
        self._set(token_hash=token_hash)

    def _adopt(self, session: Session) -> Estimate:
        estimate, rule = Estimate.of(session), self.design.exposure
        self._set(
            live=session,
            saved=session.to_json(),
            item=session.item,
            shown_at=self._clock(),  # The time that a step takes is not the taker's.
            estimate=estimate,
            band=int(rule.band_of(session.cohort.theta)[0]) if rule.bands else 0,
        )
        if session.stop_reason:
            self._finish(session.stop_reason)
        return estimate

    def _finish(self, reason: str) -> None:
        self._set(state="finished", stop_reason=reason, ended_at=self.now, deadline=None)

    def _set(self, **changes: Any) -> None:
        self.record = self.record.replace(**changes)


def blank_session(design: Design, group: str | None = None) -> Session:
    """One that is only to be scored, and will choose no item."""
    return Session.blank(design, 0, group=group, exposure=design.exposure_counts())


def item_seconds_left(design: Design, record: SessionRecord, now: float) -> float | None:
    limit = design.delivery.item_seconds
    if limit is None or record.shown_at is None:
        return None
    return max(record.shown_at + limit - now, 0.0)
