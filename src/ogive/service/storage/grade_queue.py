"""Marking a launched session's grade as due to be sent to its learning platform."""

from collections.abc import Mapping
from typing import Literal

import sqlalchemy as sa

from ogive.service.storage.schema import lti_attempts

GradeState = Literal["waiting", "sent", "refused", "withheld", "superseded", "no_column"]
#: The `sent_grade` of an attempt whose grade was taken off the platform again.
WITHDRAWN = -1.0

_attempt, _other = lti_attempts.c, lti_attempts.alias().c
_LATEST_GRADE = (
    sa.select(sa.func.max(_other.graded_at))
    .where(_other.activity == _attempt.activity, _other.user_id == _attempt.user_id)
    .scalar_subquery()
)
# Moodle refuses a grade unless it is a whole second newer than the learner's last.
_EARLIEST, _AT = _LATEST_GRADE + 1, sa.bindparam("at", type_=sa.Double)
_QUEUE = (
    sa.update(lti_attempts)
    .where(_attempt.session == sa.bindparam("wanted"))
    .values(grade_state="waiting", due_at=0, tries=0, detail=None)
    .values(graded_at=sa.case((_EARLIEST > _AT, _EARLIEST), else_=_AT))
)


def queue_grades(connection: sa.Connection, times: Mapping[str, float | None]) -> None:
    """`times` says when each session got its result. One that was not launched is passed over."""
    if times:
        connection.execute(_QUEUE, [{"wanted": id, "at": times[id]} for id in sorted(times)])


def queue_earlier_grades(connection: sa.Connection, session_id: str, at: float) -> None:
    """This attempt's grade no longer stands, so one of the learner's earlier attempts may."""
    earlier = sa.select(_other.session, _attempt.was_posted).where(
        _attempt.session == session_id,
        _attempt.graded_at.is_not(None),
        _other.activity == _attempt.activity,
        _other.user_id == _attempt.user_id,
        _other.number < _attempt.number,
        _other.graded_at.is_not(None),
    )
    rows = connection.execute(earlier).all()
    if replaced := [id for id, was_posted in rows if was_posted]:
        forgetting = sa.update(lti_attempts).values(sent_grade=None)
        connection.execute(forgetting.where(_attempt.session.in_(replaced)))
    queue_grades(connection, {id: at for id, _ in rows})
