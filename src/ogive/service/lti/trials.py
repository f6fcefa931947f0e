"""A teacher's trial of a test. It is kept in a ticket, so no result, count or export can see it."""

from secrets import randbits
from typing import Any, ClassVar

from pydantic_core import from_json, to_json

from ogive.rules.constraints.exposure import ExposureCounts
from ogive.service.errors import Unauthorized
from ogive.service.lti.claims import OPEN_AGAIN
from ogive.service.lti.tickets import HOUR, Ticket, TicketStore
from ogive.service.sessions.manager import Act, SessionJob, SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.designs import ProgrammeSettings
from ogive.service.storage.queries import Lookup
from ogive.service.storage.records import Estimate, LogEntry, SessionRecord
from ogive.service.storage.store import Also


class _Trial(Ticket):
    kind: ClassVar = "trial"
    seconds: ClassVar = 8 * HOUR

    stored: str

    @classmethod
    def of(cls, record: SessionRecord) -> "_Trial":
        return cls(stored=to_json(vars(record) | {"live": None}).decode())

    def record(self) -> SessionRecord:
        values: dict[str, Any] = from_json(self.stored)
        estimate, entries = values["estimate"], (LogEntry(*entry) for entry in values["log"])
        log = tuple(entry._replace(estimate=Estimate(*entry.estimate)) for entry in entries)
        values.update(seen=(), log=log, estimate=estimate and Estimate(*estimate))
        return SessionRecord(**values)


class _TrialTransition(Transition):
    """It runs as the first test of all would, and at any time."""

    def _settings(self) -> ProgrammeSettings:
        return ProgrammeSettings(None, None, "none")

    def _others(self) -> ExposureCounts:
        return self.design.exposure_counts()


class TrialManager(SessionManager):
    """What the taker's routes need of a manager."""

    def __init__(self, real: SessionManager, tickets: TicketStore) -> None:
        super().__init__(real.database, real.catalog, real.clock)
        self._tickets = tickets

    def begin(self, design: str) -> str:
        """Returns its token."""
        name, version = self.catalog.current(design)
        record = SessionRecord(
            id="trial",
            token_hash="",
            examinee="",
            design=name,
            version=version,
            seed=randbits(53),
            prior_group=None,
            seen=(),
            created_at=self.clock(),
            attributes={},
            search="",
            extra_time_percent=0,
        )
        return self._tickets.issue(_Trial.of(record))

    def stored(self, key: Lookup, cached: SessionRecord | None = None) -> SessionRecord:
        return self._trial(key).record()

    def changing(self, key: Lookup, act: Act, also: Also | None = None) -> SessionJob:
        yield from ()  # It has no change for the sessions' table.
        while True:
            before = self._trial(key)
            record = before.record()
            step = _TrialTransition(self.catalog[record.version], record, self.clock, self.store)
            act(step)
            if step.record is record or self._tickets.replace(
                key[1], before, _Trial.of(step.record)
            ):
                return step.record

    def _trial(self, key: Lookup) -> _Trial:
        if not (trial := self._tickets.read(_Trial, key[1])):
            raise Unauthorized(f"This trial has expired. {OPEN_AGAIN}")
        return trial
