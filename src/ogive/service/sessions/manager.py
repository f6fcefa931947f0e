"""Running sessions: a change is computed without locks, then committed if still valid."""

import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial

from ogive.service.auth.keys import hashed, new_secret
from ogive.service.errors import NotFound, Unauthorized, UnusableDesign
from ogive.service.sessions.transitions import Transition
from ogive.service.storage import exposure
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import Database
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.store import Lookup, SessionStore

_log = logging.getLogger("ogive.service")

_CACHED_SESSIONS = 4096


class SessionManager:
    def __init__(
        self, database: Database, catalog: Catalog, clock: Callable[[], float] = time.time
    ) -> None:
        self.database, self.catalog, self.clock = database, catalog, clock
        self.store = SessionStore(database)
        # It may be stale. When it is not, it saves a read and a restore.
        self._cache: OrderedDict[Lookup, SessionRecord] = OrderedDict()

    def enrol(
        self,
        name: str | None,
        people: Sequence[tuple[str, str | None]],
        seed: int | None = None,
        seen: Sequence[str] = (),
    ) -> list[tuple[SessionRecord, str]]:
        """A waiting session and its token for each examinee and group, or else for none."""
        name, version = self.catalog.current(name)
        design, now = self.catalog[version], self.clock()
        design.bank.positions(seen)
        for group in {group for _, group in people} - {None}:
            design.prior_for(1, None, [group])
        tokens = [new_secret() for _ in people]
        records = [
            SessionRecord(
                # The letter keeps spreadsheets from reading an id as a number.
                id=f"s{secrets.token_hex(10)}",
                token_hash=hashed(token),
                examinee=examinee,
                design=name,
                version=version,
                seed=secrets.randbits(53) if seed is None else seed,  # exact in JavaScript
                prior_group=group,
                seen=tuple(seen),
                created_at=now,
            )
            for (examinee, group), token in zip(people, tokens, strict=True)
        ]
        self.store.add(records)
        _log.info("sessions made for %s: %d", name, len(records))
        return list(zip(records, tokens, strict=True))

    def change(self, key: Lookup, act: Callable[[Transition], object]) -> SessionRecord:
        """The session as stored once `act` is done. If another request wins, it acts again."""
        cached = self._cache.pop(key, None)
        after = cached and self._attempt(cached, act)
        if after is cached:
            after = None  # Nothing was written, so the cached record may be stale.
        while after is None:
            after = self._attempt(self._stored(key, cached), act)
        if after.live and not after.stop_reason:
            self._cache[key] = after
            if len(self._cache) > _CACHED_SESSIONS:
                self._cache.popitem(last=False)
        return after

    def read(self, session_id: str) -> SessionRecord:
        record = self._stored(("id", session_id), None)
        if not record.is_overdue(self.clock()):
            return record
        return self.change(("id", session_id), Transition.close_if_overdue)

    def close_overdue(self) -> None:
        """End the sessions whose takers left and whose time has since run out."""
        for session_id in self.store.overdue(self.clock()):
            try:
                self.read(session_id)
            except UnusableDesign as error:
                _log.error("session %s is overdue, but cannot be ended: %s", session_id, error)

    def _stored(self, key: Lookup, cached: SessionRecord | None) -> SessionRecord:
        record = self.store.find(key)
        if record is None and key[0] == "id":
            raise NotFound("no session has this id.")
        if record is None:
            raise Unauthorized("This link is not valid. Check that you have all of it.")
        return (
            record.replace(live=cached.live) if cached and cached.saved == record.saved else record
        )

    def _attempt(
        self, before: SessionRecord, act: Callable[[Transition], object]
    ) -> SessionRecord | None:
        design = self.catalog[before.version]
        others = partial(exposure.of_others, self.database, design, before)
        transition = Transition(design, before, self.clock, others)
        act(transition)
        if transition.record is before:
            return before
        after, claim = transition.record.replace(revision=before.revision + 1), None
        if after.saved != before.saved and exposure.is_counted(design, after):
            claim = partial(exposure.claim, before=before, after=after, session=transition.session)
        if not self.store.save_if_unchanged(before, after, claim):
            return None
        if after.stop_reason != before.stop_reason:
            _log.info("session %s ended: %s", after.id, after.stop_reason)
        return after
