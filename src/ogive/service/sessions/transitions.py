"""What one request does to a session. Nothing here is final until the manager commits it."""

from collections.abc import Callable
from dataclasses import replace
from math import floor
from typing import Any

from ogive.engine.design import Design
from ogive.engine.session import Answer, Outcome, Session
from ogive.engine.session.answers import DraftAnswer
from ogive.irt.coding import Code
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.service.sessions import clocks
from ogive.service.sessions.remarking import code_for_unanswered
from ogive.service.storage import designs
from ogive.service.storage.exposure import redrawn
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import Estimate, LogEntry, SessionRecord
from ogive.service.storage.store import SessionStore

#: A retake avoids the items of so many of an examinee's latest sessions.
_SESSIONS_REMEMBERED = 100


class Transition:
    """Methods move `record` on, or leave it alone if there is nothing to do.

    `store` is only read.
    """

    def __init__(
        self, design: Design, record: SessionRecord, clock: Callable[[], float], store: SessionStore
    ) -> None:
        self.design, self.record, self.now = design, record, clock()
        self._clock, self._store = clock, store

    @property
    def session(self) -> Session:
        return self.record.session(self.design)

    def choose_first_item(self) -> None:
        design, record = self.design, self.record
        if record.is_unused_link:
            counts = self._others() if design.exposure.follows_counts else None
            group, seen, avoid = record.prior_group, record.seen, self._items_to_avoid()
            self._adopt(
                Session.start(
                    design, record.seed, group=group, seen=seen, exposure=counts, avoid=avoid
                )
            )

    def start(self, at: float | None = None) -> None:
        """Start the clock, now unless told otherwise."""
        if self.record.state != "waiting":
            return
        settings = self._settings()
        clocks.require_open(settings, self.now)
        self.choose_first_item()
        if not self.record.stop_reason:
            at = self._clock() if at is None else at
            self._set(state="running", started_at=at, shown_at=at)
            self._set(deadline=clocks.deadline(self.design, self.record, settings.closes_at))

    def give_extra_time(self, percent: int) -> None:
        """In place of any that it had. A test that is over stays over."""
        earlier = self.record
        if self.close_if_overdue() or earlier.stop_reason or percent == earlier.extra_time_percent:
            return
        self._set(extra_time_percent=percent)
        if earlier.log:
            ratio, session = earlier.time_factor / self.record.time_factor, self.session
            answers = tuple(a._replace(seconds=a.seconds * ratio) for a in session.answers)
            self._set(saved=replace(session, answers=answers).to_json(), live=None)
        self.reset_deadline()

    def reset_deadline(self) -> None:
        """Follow a change of the extra time or the closing time. No test ends in the past."""
        if self.record.state == "running" and not self.close_if_overdue():
            deadline = clocks.deadline(self.design, self.record, self._settings().closes_at)
            self._set(deadline=deadline and max(deadline, self.now))

    def close_if_overdue(self) -> bool:
        deadline = self.record.deadline
        if not self.record.is_overdue(self.now):
            return False
        if self._record_draft():
            self._set(item=None)  # The next one was never shown.
        self.end("time_limit")
        self._set(ended_at=deadline)
        return True

    def apply_time_limits(self) -> bool:
        """Apply the time limits. Returns whether the pending item may still be answered."""
        if self.record.state != "running" or self.close_if_overdue():
            return False
        if clocks.module_seconds_left(self.design, self.record, self.now) == 0:
            self.submit_module("timed_out")
            return False
        if clocks.item_seconds_left(self.design, self.record, self.now) == 0:
            if not self._record_draft():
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
        # The engine knows only the design's limits, so extra time slows its clock.
        session = session.record(answer._replace(seconds=seconds / self.record.time_factor))
        if (answer := session.answers[-1]).response is None:
            code, option, entered = code_for_unanswered(design, answer), None, None
        estimate = self._adopt(session)
        entry = LogEntry(item, code, option, answer.outcome, seconds, self.now, estimate, entered)
        self._set(log=(*self.record.log, entry), draft=None)

    def record_marked(self, answer: str, seconds: float | None = None) -> None:
        """Answer the pending item with what the taker did, which is marked here."""
        item, marking = str(self.record.item), self.design.marking
        category, code = marking.mark(item, answer)
        if marking.questions[item].kind == "choice":
            self.record_answer(Answer(item, category), code, int(answer), seconds)
        else:
            self.record_answer(Answer(item, category), code, seconds=seconds, entered=answer)

    def keep_draft(self, answer: str | None) -> None:
        if answer != self.record.draft:
            self._set(draft=answer)

    def keep_module_draft(self, draft: DraftAnswer) -> None:
        """The time since the module's last change is put down to this item."""
        session = self.session
        if draft != session.open_draft(draft.item):
            since = self._module_seconds() - sum(each.seconds for each in session.drafts.values())
            session = session.with_draft(draft._replace(seconds=draft.seconds + max(since, 0.0)))
            self._set(live=session, saved=session.to_json())

    def submit_module(self, blank: Outcome) -> None:
        """Log the open module's drafts as its answers, sharing its time among them."""
        session, spent = self.session, self._module_seconds()
        assert session.module is not None
        drafts = [session.open_draft(item) for item in session.module.items]
        # Or else each answer would run the rest of the module ahead, to see which drafts remain.
        self._set(live=replace(session, drafts={}))
        times = [draft.seconds + 1e-6 for draft in drafts]
        for draft, time in zip(drafts, times, strict=True):
            seconds = floor(1000 * spent * time / sum(times)) / 1000
            if self.record.stop_reason:
                return
            if draft.category is None:
                self.record_answer(Answer(draft.item, None, blank), seconds=seconds)
            elif draft.entered:
                self.record_marked(draft.entered["answer"], seconds)
            else:
                self.record_answer(
                    Answer(draft.item, draft.category), draft.response, None, seconds
                )

    def _module_seconds(self) -> float:
        """The time that the open items have been shown, up to just short of any limit."""
        record = self.record
        began = record.shown_at or self.now
        allowed = clocks.module_seconds_left(self.design, record, began)
        ends = (record.deadline, allowed and began + allowed)
        return max(min([self.now, *(end - 0.001 for end in ends if end)]) - began, 0.0)

    def end(self, reason: str) -> None:
        """A module that has an answer is submitted first."""
        if (module := self.record.module(self.design)) and module.responses:
            self.submit_module("timed_out" if reason == "time_limit" else "skipped")
            self._set(item=None)  # The next one was never shown.
            if self.record.stop_reason and not module.is_full:
                self._adopt(self.session.stopped(reason))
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

    def _record_draft(self) -> bool:
        """An answer that was chosen in time counts, as if it was given at the last moment."""
        record = self.record
        if record.draft is None or record.shown_at is None:
            return False
        until_end = record.deadline and record.deadline - record.shown_at
        limits = (until_end, clocks.allowed(self.design.delivery.item_seconds, record))
        seconds = min(limit for limit in limits if limit is not None)
        self.record_marked(record.draft, max(round(seconds - 0.001, 3), 0.0))
        return True

    def _items_to_avoid(self) -> list[str]:
        """Of those that this examinee was shown under this name. Rating scales may repeat."""
        design, record, which = self.design, self.record, self._settings().retakes_avoid
        if which == "none" or (which == "keyed" and not design.marking.keyed.any()):
            return []
        own = Selection(design=record.design, examinee=record.examinee)
        earlier = self._store.latest(own, _SESSIONS_REMEMBERED)
        shown = {item for other in earlier if other.started_at for item in other.shown}
        known = filter(design.bank.__contains__, shown)
        return [item for item in known if which == "all" or design.marking.has_key(item)]

    def _settings(self) -> designs.ProgrammeSettings:
        return designs.settings(self._store.database, self.record.design)

    def _others(self) -> ExposureCounts:
        return self._store.exposure.of_others(self.design, self.record)

    def _adopt(self, session: Session) -> Estimate:
        estimate, rule = Estimate.of(session), self.design.exposure
        self._set(
            live=session,
            saved=session.to_json(),
            item=session.item,
            shown_at=self._clock(),  # The time that a step takes is not the taker's.
            estimate=estimate,
            band=int(rule.band_of(session.cohort.theta)[0]) if rule.bands else 0,
            # Without a cap a test is counted once, at its end, so that its steps lock no counts.
            is_counted=bool(rule.follows_counts or session.stop_reason),
        )
        if session.stop_reason:
            self._finish(session.stop_reason)
        return estimate

    def _finish(self, reason: str) -> None:
        self._set(state="finished", stop_reason=reason, ended_at=self.now, deadline=None)
        self._set(draft=None)

    def _set(self, **changes: Any) -> None:
        self.record = self.record.replace(**changes)


def blank_session(design: Design, group: str | None = None) -> Session:
    """One that is only to be scored, and will choose no item."""
    return Session.blank(design, 0, group=group, exposure=design.exposure_counts())
