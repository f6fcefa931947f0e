"""Taking an answer exactly once, from a platform or from the taker's page.

An answer is recorded only if its item is pending. Whether it is then acknowledged depends on the
stored log alone, so a first attempt, a resend and the loser of a race are all judged alike.
"""

from collections.abc import Callable
from typing import NoReturn

from ogive._core.errors import InputError
from ogive.engine.session import Answer, Outcome
from ogive.irt.coding import Code, spelling
from ogive.service.errors import Conflict
from ogive.service.sessions import taker_view
from ogive.service.sessions.proctor import Proctor
from ogive.service.sessions.sitting import Entry, Sitting
from ogive.service.sessions.transitions import Turn


def take_response(
    proctor: Proctor,
    session_id: str,
    item: str,
    code: Code | None,
    seconds: float | None = None,
    timed_out: bool = False,
) -> Sitting:
    """The sitting as it was just after this response, which is in the design's codes."""
    if timed_out and code is not None:
        raise InputError("timed_out is true, so response must be null.")
    absence: Outcome = "timed_out" if timed_out else "skipped"

    def act(turn: Turn) -> None:
        if turn.sitting.pending != item:
            return
        # A platform has had the first item since it was chosen.
        turn.start(turn.sitting.shown_at if seconds is None else turn.now - seconds)
        if turn.keep_time():
            answer = turn.session.as_answer((item, code))
            answer = answer._replace(outcome=absence) if answer.response is None else answer
            turn.record(answer, code, seconds=seconds)

    def is_same(entry: Entry) -> bool:
        if spelling(code) in proctor.catalog[sitting.version].responses.unanswered:
            return entry.outcome == absence
        return spelling(entry.given) == spelling(code)

    sitting = proctor.change(("id", session_id), act)
    for answers in range(len(sitting.log), 0, -1):
        if sitting.log[answers - 1].item == item:
            _require_same(sitting.log[answers - 1], is_same, f"item {item!r}")
            return sitting.as_of(answers)
    _refuse(sitting, f"item {item!r}", f"item {sitting.item!r}")


def take_option(proctor: Proctor, token_hash: str, number: int, option: int | None) -> Sitting:
    """The sitting once question `number` has this option as its answer. None skips it."""

    def act(turn: Turn) -> None:
        taker_view.require_page(turn.design)
        item = turn.sitting.pending
        if item is None or number != len(turn.sitting.log) + 1 or not turn.keep_time():
            return
        if option is not None:
            _, category, code = turn.design.marking.option(item, option)
            turn.record(Answer(item, category), code, option)
        elif turn.design.delivery.allow_skip:
            turn.record(Answer(item, None, "skipped"))
        else:
            raise InputError("questions in this test cannot be skipped.")

    def is_same(entry: Entry) -> bool:
        return entry.option == option if option else entry.outcome == "skipped"

    sitting = proctor.change(("token_hash", token_hash), act)
    if number > len(sitting.log):
        _refuse(sitting, f"question {number}", f"question {len(sitting.log) + 1}")
    _require_same(sitting.log[number - 1], is_same, f"question {number}")
    return sitting


def _require_same(entry: Entry, is_same: Callable[[Entry], bool], name: str) -> None:
    if not is_same(entry):
        timed_out = entry.outcome == "timed_out"
        cause = "ran out of time" if timed_out else "already has a different answer"
        raise Conflict(f"{name} {cause}. Read the session to see what is pending.")


def _refuse(sitting: Sitting, name: str, pending: str) -> NoReturn:
    if sitting.stop_reason:
        raise Conflict(f"{name} is not pending: the test is over.")
    if sitting.item is None or name == pending:
        raise Conflict(f"{name} is not pending: the test has not been started.")
    raise Conflict(f"{name} is not pending; {pending} is.")
