"""Running sittings: a change is worked out with nothing locked, then committed if still valid."""

import logging
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial

from ogive.service.auth.keys import hashed, new_secret
from ogive.service.errors import NotFound, Unauthorized, Unusable
from ogive.service.sessions.sitting import Sitting
from ogive.service.sessions.transitions import Turn
from ogive.service.storage import exposure
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.database import Database
from ogive.service.storage.store import Key, Store

_log = logging.getLogger("ogive.service")

_REMEMBERED = 4096


class Proctor:
    def __init__(
        self, database: Database, catalog: Catalog, clock: Callable[[], float] = time.time
    ) -> None:
        self.database, self.catalog, self.clock = database, catalog, clock
        self.store = Store(database)
        # Only a guess at what is stored, which spares a read and a restore when it is right.
        self._recent: OrderedDict[Key, Sitting] = OrderedDict()

    def enrol(
        self,
        name: str | None,
        people: Sequence[tuple[str, str | None]],
        seed: int | None = None,
        seen: Sequence[str] = (),
    ) -> list[tuple[Sitting, str]]:
        """A waiting sitting and its token for each examinee and group, or else for none."""
        name, version = self.catalog.current(name)
        design, now = self.catalog[version], self.clock()
        design.bank.positions(seen)
        for group in {group for _, group in people} - {None}:
            design.prior_for(1, None, [group])
        tokens = [new_secret() for _ in people]
        sittings = [
            Sitting(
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
        self.store.add(sittings)
        _log.info("sessions made for %s: %d", name, len(sittings))
        return list(zip(sittings, tokens, strict=True))

    def change(self, key: Key, act: Callable[[Turn], object]) -> Sitting:
        """The sitting as stored once `act` is done. If another request wins, it acts again."""
        guess = self._recent.pop(key, None)
        after = guess and self._attempt(guess, act)
        if after is guess:
            after = None  # Nothing was written, so nothing has vouched for the guess.
        while after is None:
            after = self._attempt(self._stored(key, guess), act)
        if after.live and not after.stop_reason:
            self._recent[key] = after
            if len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return after

    def read(self, session_id: str) -> Sitting:
        sitting = self._stored(("id", session_id), None)
        if not sitting.is_overdue(self.clock()):
            return sitting
        return self.change(("id", session_id), Turn.close_if_overdue)

    def close_overdue(self) -> None:
        """End the sittings whose takers left and whose time has since run out."""
        for session_id in self.store.overdue(self.clock()):
            try:
                self.read(session_id)
            except Unusable as fault:
                _log.error("session %s is overdue, but cannot be ended: %s", session_id, fault)

    def _stored(self, key: Key, guess: Sitting | None) -> Sitting:
        sitting = self.store.find(key)
        if sitting is None and key[0] == "id":
            raise NotFound("no session has this id.")
        if sitting is None:
            raise Unauthorized("This link is not valid. Check that you have all of it.")
        return sitting.but(live=guess.live) if guess and guess.saved == sitting.saved else sitting

    def _attempt(self, before: Sitting, act: Callable[[Turn], object]) -> Sitting | None:
        design = self.catalog[before.version]
        others = partial(exposure.of_others, self.database, design, before)
        turn = Turn(design, before, self.clock, others)
        act(turn)
        if turn.sitting is before:
            return before
        after, claim = turn.sitting.but(revision=before.revision + 1), None
        if after.saved != before.saved and exposure.is_counted(design, after):
            claim = partial(exposure.claim, before=before, after=after, session=turn.session)
        if not self.store.swap(before, after, claim):
            return None
        if after.stop_reason != before.stop_reason:
            _log.info("session %s ended: %s", after.id, after.stop_reason)
        return after
