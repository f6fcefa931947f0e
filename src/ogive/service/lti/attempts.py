"""Activities, and each learner's sessions in them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import sqlalchemy as sa

from ogive._core.batches import batches
from ogive._core.errors import InputError
from ogive.service.auth.operations import Operation
from ogive.service.errors import Forbidden, NotFound
from ogive.service.lti.claims import OPEN_AGAIN, Launch
from ogive.service.lti.platforms import Platform, identifier
from ogive.service.programme.enrolment import MAX_LABEL, Enrollee, enrol, with_page
from ogive.service.sessions import clocks
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage import designs
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.schema import lti_activities, lti_attempts, sessions

#: The custom parameters that limit attempts: the teacher's own, and the platform's.
OWN_LIMIT, PLATFORM_LIMIT = "attempts", "allowed_attempts"
CANVAS_PARAMETERS = {PLATFORM_LIMIT: "$Canvas.assignment.allowedAttempts"}

_UNLIMITED = ("unlimited", "-1")
_attempt = lti_attempts.c

#: A row of `lti_attempts`, with its session's design.
AttemptRow = sa.Row[*tuple[Any, ...]]


class Activity(NamedTuple):
    id: str
    platform: str
    title: str
    design: str
    line_item: str | None


class _AlreadyAttempted(Exception):
    """Another launch made this attempt first."""


def attempt_limit(*stated: str | None) -> int | None:
    """The lowest of those that are stated, or else one. None is no limit."""
    limits = [text.lower() for text in stated if text] or ["1"]
    for text in limits:
        if text not in _UNLIMITED and not (text.isdecimal() and len(text) < 9 and int(text)):
            raise InputError(
                f"The limit on attempts is {text[:40]!r}, but must be a number from 1, or "
                "unlimited. A teacher can change it in the activity's settings."
            )
    return min((int(text) for text in limits if text not in _UNLIMITED), default=None)


def enrollee(platform: Platform, launch: Launch) -> Enrollee:
    """A platform's user ids mean nothing outside its deployment, so the examinee holds both."""
    known = {
        "name": launch.name,
        "email": launch.email,
        "lti_user": launch.sub,
    }
    for name, place in (("course", launch.context), ("activity", launch.resource_link)):
        known[name] = (place.title or place.id) if place else None
    examinee = f"lti-{identifier(platform.id, launch.deployment_id, launch.sub)}"
    labels = {name: _label(text) for name, text in known.items()}
    return Enrollee(examinee, attributes={name: text for name, text in labels.items() if text})


def _label(text: str | None) -> str:
    return " ".join((text or "").replace("\0", " ").split())[:MAX_LABEL]


class AttemptStore:
    def __init__(self, manager: SessionManager) -> None:
        self._manager, self._database = manager, manager.database

    def activity(self, activity_id: str) -> Activity | None:
        query = sa.select(lti_activities).where(lti_activities.c.id == activity_id)
        return next((Activity(*row) for row in self._database.rows(query)), None)

    def note_activity(self, platform: Platform, launch: Launch, is_learner: bool) -> Activity:
        """The activity as this launch describes it."""
        assert launch.resource_link
        activity_id = identifier(platform.id, launch.deployment_id, launch.resource_link.id)
        known, line_item = self.activity(activity_id), launch.line_item
        if known and not is_learner:  # Only a learner's launch shows that grading is off.
            line_item = line_item or known.line_item
        title, design = _label(launch.resource_link.title), self._design(launch, known)
        activity = Activity(activity_id, platform.id, title, design, line_item)
        if activity != known:
            row, own = activity._asdict(), lti_activities.c.id == activity_id
            unsent = _attempt.activity == activity_id, _attempt.grade_state == "no_column"
            with self._database.transaction() as connection:
                connection.execute(self._database.insert_if_new(lti_activities), row)
                connection.execute(sa.update(lti_activities).where(own), row)
                connection.execute(
                    sa.update(lti_attempts).where(*unsent).values(grade_state="waiting")
                )
        return activity

    def _design(self, launch: Launch, known: Activity | None) -> str:
        catalog, query = self._manager.catalog, parse_qs(launch.target.partition("?")[2])
        name = launch.parameter("design") or query.get("design", [None])[0]
        if known and (name == known.design or (not name and known.design in catalog.served)):
            return known.design  # Its sessions still open, even if it is served no longer.
        try:
            return with_page(catalog, name)
        except (InputError, NotFound):
            raise NotFound(
                "This activity names no test that is available here. A teacher must choose one in "
                "the activity's settings, or add the custom parameter design=NAME."
            ) from None

    def of_learner(self, activity: Activity, user_id: str) -> list[AttemptRow]:
        """Oldest first."""
        own = _attempt.activity == activity.id, _attempt.user_id == user_id
        return list(self._database.rows(_rows().where(*own).order_by(_attempt.number)))

    def of_session(self, session_id: str) -> AttemptRow:
        for row in self._database.rows(_rows().where(_attempt.session == session_id)):
            return row
        raise NotFound(f"This attempt was deleted. {OPEN_AGAIN}")

    def latest(self, activity: Activity, user_id: str) -> tuple[str | None, int]:
        """The learner's latest session, and how many they have. Another design starts afresh."""
        rows = [row for row in self.of_learner(activity, user_id) if row.design == activity.design]
        return (rows[-1].session if rows else None), len(rows)

    def is_open(self, activity: Activity) -> bool:
        """Whether a new attempt could start now."""
        with suppress(Forbidden):
            settings = designs.settings(self._database, activity.design)
            clocks.require_open(settings, self._manager.clock())
            return activity.design in self._manager.catalog.served
        return False

    def begin(self, activity: Activity, user_id: str, person: Enrollee, after: str | None) -> str:
        """The session that follows `after`. It is made once, however many requests ask for it."""
        manager, rows = self._manager, self.of_learner(activity, user_id)
        operation = Operation(self._database, None, manager.clock())
        if activity.design not in manager.catalog.served:
            raise Forbidden("This test is no longer available. Ask your teacher.")

        def add(connection: sa.Connection, records: list[SessionRecord]) -> None:
            row = {"session": records[0].id, "activity": activity.id, "user_id": user_id}
            number = 1 + max((each.number for each in rows), default=0)
            adding = self._database.insert_if_new(lti_attempts).returning(_attempt.session)
            if not connection.execute(adding.values(number=number, was_posted=False), row).all():
                raise _AlreadyAttempted

        if self.latest(activity, user_id)[0] == after:
            with suppress(_AlreadyAttempted):
                enrol(manager, activity.design, [person], operation, add)
        return str(self.latest(activity, user_id)[0])

    def results(self, activity: Activity) -> Iterator[tuple[AttemptRow, SessionRecord]]:
        self._manager.close_overdue()
        query = _rows().where(_attempt.activity == activity.id).order_by(sessions.c.number)
        for batch in batches(self._database.rows(query), 200):
            rows = {row.session_number: row for row in batch}
            for record in self._manager.store.numbered(list(rows)):
                yield rows[record.number], record


def _rows() -> sa.Select[*tuple[Any, ...]]:
    of_session = sessions.c.design, sessions.c.number.label("session_number")
    return sa.select(lti_attempts, *of_session).join_from(lti_attempts, sessions)
