"""A session's grade, and the queue of grades as the operator sees it."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from ogive.engine.design import Design
from ogive.service.auth.operations import Operation
from ogive.service.errors import NotFound
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import Database, Rows
from ogive.service.storage.grade_queue import WITHDRAWN, GradeState, queue_grades
from ogive.service.storage.records import Estimate, SessionRecord
from ogive.service.storage.schema import lti_activities, lti_attempts, sessions

_CUT_SHORT = ("ended", "time_limit")
_attempt = lti_attempts.c


class Grading(NamedTuple):
    """A percentage, or else why there is none."""

    percent: float | None
    why_none: str | None = None


def grade_of(catalog: Catalog, record: SessionRecord) -> Grading:
    """By the design under which its result now stands."""
    current = record.rescore or record
    design, estimate = catalog[current.version], current.estimate
    if not record.stop_reason or estimate is None:
        return Grading(None, "the test is not finished")
    keyed = design.pool & design.marking.keyed
    method = design.grade.method or ("expected_score" if keyed.any() else "completion")
    # A pilot scores no answer, so completing it earns a grade only where the design says so.
    if estimate.status == "no_answers" and design.grade.method != "completion":
        return Grading(None, "no answer was scored")
    if method == "completion":
        if record.stop_reason in _CUT_SHORT or all(entry.given is None for entry in record.log):
            return Grading(None, "the test was not completed")
        return Grading(100.0)
    if reason := estimate.report.get("no_decision"):
        return Grading(None, f"there is no decision ({reason.replace('_', ' ')})")
    if method == "decision":
        classes = design.stop.classes
        return _rounded(100 * classes.index(estimate.report["decision"]) / (len(classes) - 1))
    theta = [value for value in estimate.theta if value is not None]
    if len(theta) < len(estimate.theta):
        return Grading(None, f"the answers give no score ({estimate.status.replace('_', ' ')})")
    items = keyed if keyed.any() else design.pool
    percent = design.grade.of_ability(theta, design.bank, items, design.prior, design.report)
    # An estimate from a few answers is near the average, so stopping early must not pay.
    costs = record.stop_reason in _CUT_SHORT and keyed.any() and not design.unanswered.not_reached
    return _rounded(percent * _share_done(design, record, estimate) if costs else percent)


def _share_done(design: Design, record: SessionRecord, estimate: Estimate) -> float:
    """Of the longest test, or of the precision that would have ended it, whichever is more."""
    bank = design.bank
    trials = sum(e.item in bank and not bank.scored[bank.position(e.item)] for e in record.log)
    shares = [float(len(record.log) - trials) / design.longest]
    if design.stop.se:
        pairs = zip(design.stop.targets(len(bank.traits)).tolist(), estimate.se, strict=True)
        shares.append(min((target / se) ** 2 if se else 0.0 for target, se in pairs))
    return min(max(shares), 1.0)


def _rounded(percent: float) -> Grading:
    return Grading(round(percent, 2))


def count_grades(database: Database) -> dict[str, int]:
    query = sa.select(_attempt.grade_state, sa.func.count()).group_by(_attempt.grade_state)
    return {state: count for state, count in database.rows(query) if state}


def list_grades(
    database: Database, states: list[GradeState], limit: int, before: int | None
) -> Rows:
    """The newest sessions first."""
    session = sessions.c
    own = ("tries", "detail", "graded_at")
    columns: list[Any] = [session[n] for n in ("number", "id", "examinee", "attributes", "design")]
    columns += [lti_activities.c.title.label("activity"), _attempt.grade_state.label("state")]
    columns.append(sa.func.nullif(_attempt.sent_grade, WITHDRAWN).label("sent_grade"))
    query = sa.select(*columns, *(_attempt[name] for name in own))
    query = query.select_from(lti_attempts.join(sessions).join(lti_activities))
    query = query.where(_attempt.grade_state.in_(states), session.number < (before or 2**31 - 1))
    return database.rows(query.order_by(session.number.desc()).limit(limit))


def send_again(database: Database, session_id: str | None, operation: Operation) -> int:
    """One session's grade, or else all that are waiting or were refused. Returns how many."""
    query = sa.select(_attempt.session, _attempt.grade_state)
    if session_id:
        rows = database.rows(query.where(_attempt.session == session_id, _attempt.graded_at > 0))
        if not rows:
            raise NotFound("no finished session with this id was launched from a platform.")
    else:
        rows = database.rows(query.where(_attempt.grade_state.in_(["waiting", "refused"])))
    own = sa.update(lti_attempts).where(_attempt.session == sa.bindparam("wanted"))
    wanted = [{"wanted": id} for id, _ in sorted(rows)]
    # One that had left the queue needs a new time, or the platform would take it for old.
    times = {id: operation.at for id, state in rows if state != "waiting"}
    with database.transaction() as connection:
        if wanted:
            connection.execute(own.values(due_at=0, sent_grade=None), wanted)
        queue_grades(connection, times)
        operation.log(connection, "resend_grades", None, session_id or f"{len(rows):,} grades")
    return len(rows)
