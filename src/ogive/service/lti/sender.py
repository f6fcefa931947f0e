"""Delivering queued grades, one at a time to each platform, until each is taken or refused."""

import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event, Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import sqlalchemy as sa

from ogive.service.auth.keys import new_secret
from ogive.service.errors import NotFound, UnusableDesign
from ogive.service.lti.attempts import Activity, AttemptRow, AttemptStore
from ogive.service.lti.claims import SCORE_SCOPE
from ogive.service.lti.client import (
    TIMEOUT,
    PlatformFailure,
    PlatformReply,
    UnregisteredUrl,
    bearer,
    call,
)
from ogive.service.lti.grades import grade_of
from ogive.service.lti.platforms import Platform, PlatformRegistry
from ogive.service.lti.signing import SigningKeys
from ogive.service.lti.tickets import HOUR, TicketStore
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.database import DATABASE_ERRORS, cause_of
from ogive.service.storage.grade_queue import WITHDRAWN, GradeState, queue_earlier_grades
from ogive.service.storage.records import SessionRecord, timestamp
from ogive.service.storage.schema import lti_activities, lti_attempts, lti_leases

_POLL_SECONDS = 1
_POLLS_PER_SWEEP = 10
_LONGEST_WAIT = 600  # seconds
#: Longer than the four calls that one grade can take.
_LEASE_SECONDS = 6 * TIMEOUT
#: So many go to one platform before the next has its turn.
_BATCH = 20
_SCORE_TYPE = "application/vnd.ims.lis.v1.score+json"
_CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"

_log = logging.getLogger("ogive.service")
_attempt, _lease = lti_attempts.c, lti_leases.c


class _Outcome(NamedTuple):
    """`pause` is for how many seconds the platform asked to be left alone."""

    state: GradeState
    detail: str | None = None
    pause: float = 0


class GradeSender:
    """Each worker has one. A lease in the database lets one of them post to a platform."""

    def __init__(
        self, manager: SessionManager, platforms: PlatformRegistry, keys: SigningKeys
    ) -> None:
        self._manager, self._database, self._clock = manager, manager.database, manager.clock
        self._platforms, self._keys, self._attempts = platforms, keys, AttemptStore(manager)
        self._name, self._stopping = new_secret(), Event()
        # Each platform's Authorization header, and when it expires.
        self._tokens: dict[str, tuple[dict[str, str], float]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = Thread(target=self._run, name="grades", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join(TIMEOUT)

    def sweep(self) -> None:
        """A learner who left a timed test is graded without anyone's looking at it."""
        self._manager.close_overdue()
        TicketStore(self._database, self._clock).remove_expired()

    def send_due(self) -> int:
        """Give each platform a turn. Returns how many grades have left the queue."""
        platform = lti_activities.c.platform
        due = (
            sa.select(_attempt.session)
            .join_from(lti_attempts, lti_activities)
            .where(_attempt.grade_state == "waiting", _attempt.due_at <= self._clock())
        )
        platforms = self._database.rows(due.with_only_columns(platform).distinct())
        oldest = due.order_by(_attempt.due_at, _attempt.graded_at).limit(1)
        return sum(self._take_turn(id, oldest.where(platform == id)) for (id,) in platforms)

    def _run(self) -> None:
        for poll in count():
            if self._stopping.wait(_POLL_SECONDS):
                return
            try:
                while self.send_due() and not self._stopping.is_set():
                    pass
                if poll % _POLLS_PER_SWEEP == 0:
                    self.sweep()
            except DATABASE_ERRORS as error:
                _log.error("grades must wait, as the database failed: %s", cause_of(error))
            except Exception:
                _log.exception("grades must wait")

    def _take_turn(self, platform_id: str, next_due: sa.Select[str]) -> int:
        done, pause = 0, 0.0
        while done < _BATCH and not self._stopping.is_set():
            if not self._hold(platform_id, self._name, _LEASE_SECONDS):
                return done
            if not (rows := self._database.rows(next_due)):
                break
            began = self._clock()
            if (outcome := self._settle(rows[0].session)).state == "waiting":
                # A platform that hangs must leave most of the time to the others.
                pause = max(outcome.pause, _POLL_SECONDS, 3 * (self._clock() - began))
                break
            done += 1
        self._hold(platform_id, "", pause)
        return done

    def _hold(self, platform_id: str, holder: str, seconds: float) -> bool:
        """Pass the platform's lease to `holder`, if it is ours or has run out."""
        now = self._clock()
        row = {"platform": platform_id, "holder": holder, "expires_at": now + seconds}
        is_free = (_lease.holder == self._name) | (_lease.expires_at <= now)
        taking = sa.update(lti_leases).where(_lease.platform == platform_id, is_free).values(row)
        with self._database.transaction() as connection:
            connection.execute(self._database.insert_if_new(lti_leases), row | {"expires_at": 0})
            return bool(connection.execute(taking).rowcount)

    def _settle(self, session_id: str) -> _Outcome:
        with suppress(NotFound):  # It may be erased at any moment.
            attempt = self._attempts.of_session(session_id)
            # Set first, so that a grade that breaks the sender cannot hold up those behind it.
            wait = min(2 ** min(attempt.tries + 1, 20), _LONGEST_WAIT) * random.uniform(0.5, 1)
            self._note(attempt, due_at=self._clock() + wait, tries=attempt.tries + 1)
            try:
                outcome = self._deliver(attempt)
            except PlatformFailure as error:
                outcome = _Outcome("waiting", str(error))
            except (UnregisteredUrl, UnusableDesign) as error:
                outcome = _Outcome("refused", str(error))
            self._note(attempt, grade_state=outcome.state, detail=outcome.detail)
            if outcome.state in ("waiting", "refused"):
                _log.warning("the grade of session %s is %s", session_id, outcome.state)
            return outcome
        return _Outcome("withheld")

    def _note(self, attempt: AttemptRow, **values: Any) -> bool:
        """False if the session has had a newer result since `attempt` was read, or is gone."""
        own = _attempt.session == attempt.session, _attempt.graded_at == attempt.graded_at
        return bool(self._database.write(sa.update(lti_attempts).where(*own).values(values), {}))

    def _deliver(self, attempt: AttemptRow) -> _Outcome:
        catalog, activity = self._manager.catalog, self._attempts.activity(attempt.activity)
        assert activity
        record = self._manager.stored(("id", attempt.session))
        percent, why_none = grade_of(catalog, record)
        graded = [
            other.number
            for other in self._attempts.of_learner(activity, attempt.user_id)
            if other.number != attempt.number and self._has_grade(other)
        ]
        is_superseded = any(number > attempt.number for number in graded)
        done = _Outcome("withheld" if percent is None else "sent", why_none)
        grade = WITHDRAWN if percent is None else percent
        if percent is None and (is_superseded or not attempt.was_posted):
            return done
        if is_superseded:
            return _Outcome("superseded", "a later attempt has a grade")
        if grade == attempt.sent_grade:  # Sending it again would undo a teacher's own change.
            return done
        if percent is None and graded:
            with self._database.transaction() as connection:
                queue_earlier_grades(connection, attempt.session, self._clock())
            self._note(attempt, sent_grade=grade)
            return done
        if not activity.line_item:
            return _Outcome("no_column", "the activity has no column in the gradebook")
        if not (platform := self._platforms.get(activity.platform)):
            return _Outcome("refused", "the platform is no longer registered")
        reply = self._post(platform, activity, attempt, _score(attempt, record, percent))
        if reply.is_success:
            self._note(attempt, sent_grade=grade)
            return done
        if reply.status == 409:
            return _Outcome("superseded", "the platform has this grade already, or a newer one")
        is_throttled = reply.status == 403 and "rate limit" in reply.text.lower()
        if is_throttled or reply.status in (408, 429) or reply.status >= 500:
            return _Outcome("waiting", str(reply), min(reply.retry_after, HOUR))
        return _Outcome("refused", str(reply))

    def _has_grade(self, attempt: AttemptRow) -> bool:
        record = self._manager.stored(("id", attempt.session))
        return grade_of(self._manager.catalog, record).percent is not None

    def _post(
        self, platform: Platform, activity: Activity, attempt: AttemptRow, score: dict[str, Any]
    ) -> PlatformReply:
        column = urlsplit(str(activity.line_item))
        url = column._replace(path=f"{column.path.rstrip('/')}/scores").geturl()

        def post() -> PlatformReply:
            headers = self._authorization(platform) | {"Content-Type": _SCORE_TYPE}
            # Noted first, in case this process dies before it hears the reply.
            if not self._note(attempt, was_posted=True, sent_grade=None):
                raise PlatformFailure("a newer result took its place")
            may_have_arrived = False
            try:
                reply = call(platform.all_origins, "POST", url, headers=headers, json=score)
                may_have_arrived = reply.is_success or reply.status >= 500
                return reply
            except PlatformFailure as error:
                may_have_arrived = error.may_have_arrived
                raise
            finally:
                if not may_have_arrived:
                    self._note(attempt, was_posted=attempt.was_posted)

        if (reply := post()).status == 401:
            del self._tokens[platform.id]
            return post()
        return reply

    def _authorization(self, platform: Platform) -> dict[str, str]:
        """A refusal here is about the whole registration, so its grades wait for the repair."""
        header, expires_at = self._tokens.get(platform.id, ({}, 0))
        if (now := self._clock()) < expires_at:
            return header
        client, audience = platform.client_id, platform.token_audience or platform.token_url
        claims = {"iss": client, "sub": client, "aud": audience, "jti": new_secret()}
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self._keys.sign(claims),
            "scope": SCORE_SCOPE,
        }
        try:
            grant = call(platform.all_origins, "POST", platform.token_url, data=form).content()
        except PlatformFailure as error:
            raise PlatformFailure(f"no access token: {error}") from None
        if SCORE_SCOPE not in str(grant.get("scope", SCORE_SCOPE)).split():
            raise PlatformFailure("the platform does not let Ogive send grades. Switch that on")
        header, lifetime = bearer(grant.get("access_token")), grant.get("expires_in")
        seconds = lifetime if isinstance(lifetime, int | float) else HOUR
        self._tokens[platform.id] = header, now + seconds - TIMEOUT
        return header


def _score(attempt: AttemptRow, record: SessionRecord, percent: float | None) -> dict[str, Any]:
    """One with no `percent` clears the learner's grade."""
    return {
        "userId": attempt.user_id,
        **({} if percent is None else {"scoreGiven": percent, "scoreMaximum": 100}),
        "timestamp": timestamp(attempt.graded_at),
        "activityProgress": "Completed",
        "gradingProgress": "FullyGraded",
        # In Canvas a repeat must not use up an attempt, nor a delay make the work late.
        _CANVAS_SUBMISSION: {
            "new_submission": not attempt.was_posted,
            "submitted_at": timestamp(record.ended_at),
        },
    }
