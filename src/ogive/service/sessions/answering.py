"""Taking an answer exactly once, from a platform or from the taker's page.

An answer is recorded only if its item is pending. Whether it is then acknowledged depends on the
stored log alone, so a first attempt, a resend and the loser of a race are all judged alike.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ogive._core.errors import InputError
from ogive.content.kinds.base import Action
from ogive.engine.questions import presentation
from ogive.engine.session import Answer, Outcome
from ogive.irt.coding import OUTCOMES, Code, normalized_code
from ogive.service.errors import Conflict
from ogive.service.sessions import taker_view
from ogive.service.sessions.manager import SessionJob, SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.records import LogEntry, SessionRecord


def take_response(
    manager: SessionManager,
    session_id: str,
    item: str,
    code: Code | None,
    seconds: float | None = None,
    timed_out: bool = False,
) -> SessionJob:
    """The session as it was just after this response, which is in the design's codes."""
    if timed_out and code is not None:
        raise InputError("timed_out is true, so response must be null.")
    absence: Outcome = (
        "timed_out" if timed_out or normalized_code(code) == "timed_out" else "skipped"
    )

    def act(transition: Transition) -> None:
        if transition.record.pending != item:
            return
        # A platform has had the first item since it was chosen.
        transition.start(
            transition.record.shown_at if seconds is None else transition.now - seconds
        )
        if transition.apply_time_limits():
            answer = transition.session.as_answer((item, code))
            answer = answer._replace(outcome=absence) if answer.response is None else answer
            transition.record_answer(answer, code, seconds=seconds)

    def is_same(entry: LogEntry) -> bool:
        word = normalized_code(code)
        if entry.outcome == "answered":
            return normalized_code(entry.given) == word
        absent = OUTCOMES.keys() | manager.catalog[record.version].responses.unanswered
        return entry.outcome == absence and word in absent

    record = yield from manager.changing(("id", session_id), act)
    for answers in range(len(record.log), 0, -1):
        if record.log[answers - 1].item == item:
            _require_same(record.log[answers - 1], is_same, f"item {item!r}")
            return record.as_of(answers)
    _refuse(record, f"item {item!r}", f"item {record.item!r}")


def take_answer(
    manager: SessionManager, token_hash: str, number: int, action: Action | None
) -> SessionJob:
    """The session once question `number` has been answered in this way. None skips it."""

    def act(transition: Transition) -> None:
        if (item := _open_item(transition, number)) is None:
            return
        if action is not None:
            shown = presentation(transition.design)
            transition.record_marked(shown.answer_for(item, transition.record.seed, action))
        elif transition.design.delivery.allow_skip:
            transition.record_answer(Answer(item, None, "skipped"))
        else:
            raise InputError("questions in this test cannot be skipped.")

    def is_same(entry: LogEntry) -> bool:
        if action is None:
            return entry.outcome == "skipped"
        shown = presentation(manager.catalog[record.version])
        with suppress(InputError):
            return entry.answer == shown.answer_for(entry.item, record.seed, action)
        return False

    record = yield from manager.changing(("token_hash", token_hash), act)
    if number > len(record.log):
        _refuse(record, f"question {number}", f"question {len(record.log) + 1}")
    _require_same(record.log[number - 1], is_same, f"question {number}")
    return record


def take_draft(
    manager: SessionManager, token_hash: str, number: int, action: Action | None
) -> SessionJob:
    """Keep what has been done to question `number` so far, in case its time runs out.

    Nothing is said of a draft that is late or unreadable: the answer itself will be told.
    """

    def act(transition: Transition) -> None:
        if (item := _open_item(transition, number)) is None:
            return
        design, draft = transition.design, None
        with suppress(InputError):
            answer = presentation(design).answer_for(item, transition.record.seed, action or "")
            design.marking.mark(item, answer)
            draft = answer
        transition.keep_draft(draft)

    return manager.changing(("token_hash", token_hash), act)


def _open_item(transition: Transition, number: int) -> str | None:
    """The item of question `number`, if that is pending and there is still time for it."""
    taker_view.require_page(transition.design)
    record = transition.record
    is_open = number == len(record.log) + 1 and transition.apply_time_limits()
    return record.pending if is_open else None


def _require_same(entry: LogEntry, is_same: Callable[[LogEntry], bool], name: str) -> None:
    if not is_same(entry):
        timed_out = entry.outcome == "timed_out"
        cause = "ran out of time" if timed_out else "already has a different answer"
        raise Conflict(f"{name} {cause}. Read the session to see what is pending.")


def _refuse(record: SessionRecord, name: str, pending: str) -> NoReturn:
    if record.stop_reason:
        raise Conflict(f"{name} is not pending: the test is over.")
    if record.item is None or name == pending:
        raise Conflict(f"{name} is not pending: the test has not been started.")
    raise Conflict(f"{name} is not pending; {pending} is.")
