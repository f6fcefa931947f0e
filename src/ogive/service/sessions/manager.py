"""Running sessions: a change is computed without locks, then committed if still valid."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import TypeVar

from ogive._core.batches import batches
from ogive._core.errors import InputError
from ogive.service.errors import NotFound, RequestError, Unauthorized, UnusableDesign
from ogive.service.sessions import taker_view
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import Database
from ogive.service.storage.group_commit import Job
from ogive.service.storage.queries import Lookup
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.store import Also, Change, SessionStore

T = TypeVar("T")
Act = Callable[[Transition], object]
SessionJob = Job[Change, SessionRecord]

_log = logging.getLogger("ogive.service")

_CACHED_SESSIONS = 4096
#: So many of an operator's changes are under way at once, and an answer may wait behind them.
_CHANGED_AT_ONCE = 16


class SessionManager:
    def __init__(
        self, database: Database, catalog: Catalog, clock: Callable[[], float] = time.time
    ) -> None:
        self.database, self.catalog, self.clock = database, catalog, clock
        self.store = SessionStore(database)
        # It may be stale. When it is not, it saves a read and a restore.
        self._cache: OrderedDict[Lookup, SessionRecord] = OrderedDict()

    def change(self, key: Lookup, act: Act, also: Also | None = None) -> SessionRecord:
        """The session as stored once `act` is done. If another request wins, it acts again.

        `also` is done in the same transaction, if `act` changes anything.
        """
        return self.store.commits.run(self.changing(key, act, also))

    async def carry_out(self, job: SessionJob, view: Callable[[SessionRecord], T]) -> T:
        """For answers, which are too many for a thread each. No part runs on the event loop."""

        def viewed() -> Job[Change, T]:
            return view((yield from job))

        return await asyncio.wrap_future(self.store.commits.submit(viewed()))

    def read(self, session_id: str) -> SessionRecord:
        record = self.stored(("id", session_id))
        if not record.is_overdue(self.clock()):
            return record
        return self.change(("id", session_id), Transition.close_if_overdue)

    def close_overdue(self) -> None:
        """End the sessions whose takers left and whose time has since run out."""
        self.change_each(self.store.overdue(self.clock()), Transition.close_if_overdue)

    def change_each(self, session_ids: Sequence[str], act: Act) -> None:
        """They share commits. One that is gone, or whose design is, does not stop the rest."""
        for some in batches(session_ids, _CHANGED_AT_ONCE):
            jobs = [self.store.commits.submit(self._changing_if_possible(id, act)) for id in some]
            for job in wait(jobs).done:
                job.result()

    def _changing_if_possible(self, session_id: str, act: Act) -> Job[Change, None]:
        try:
            yield from self.changing(("id", session_id), act)
        except (NotFound, UnusableDesign) as error:
            _log.error("session %s cannot be changed: %s", session_id, error)

    def stored(self, key: Lookup, cached: SessionRecord | None = None) -> SessionRecord:
        """As it is in the database, even if its time has run out."""
        record = self.store.find(key)
        if record is None and key[0] == "id":
            raise NotFound("no session has this id.")
        if record is None:
            raise Unauthorized("This link is not valid. Check that you have all of it.")
        is_current = cached and cached.saved == record.saved
        return record.replace(live=cached.live) if cached and is_current else record

    def changing(self, key: Lookup, act: Act, also: Also | None = None) -> SessionJob:
        """`change`, as part of a larger job."""
        cached = self._cache.pop(key, None)
        after = None
        # Only a write shows that the cached record is not stale. A refusal does not.
        with suppress(InputError, RequestError):
            after = cached and (yield from self._attempt(cached, act, also))
        if after is cached:
            after = None
        while after is None:
            after = yield from self._attempt(self.stored(key, cached), act, also)
        if after.live and not after.stop_reason:
            self._cache[key] = after
            if len(self._cache) > _CACHED_SESSIONS:
                self._cache.popitem(last=False)
        return after

    def _attempt(
        self, before: SessionRecord, act: Act, also: Also | None
    ) -> Job[Change, SessionRecord | None]:
        start = self._as_served(before) if before.is_unused_link else before
        transition = Transition(self.catalog[start.version], start, self.clock, self.store)
        act(transition)
        if transition.record is start:
            return start
        after = transition.record.replace(revision=before.revision + 1)
        change = Change(before, after)
        if not (self.store.save(change, also) if also else (yield change)):
            return None
        if after.stop_reason != before.stop_reason:
            _log.info("session %s ended: %s", after.id, after.stop_reason)
        return after

    def _as_served(self, link: SessionRecord) -> SessionRecord:
        """An unused link takes the version now served, if its taker could take that."""
        version = self.catalog.served.get(link.design, link.version)
        if version == link.version:
            return link
        design = self.catalog[version]
        knows_group = link.prior_group in (None, *(design.population.groups or ()))
        if taker_view.page_problem(design) or not knows_group:
            return link
        return link.replace(version=version)
