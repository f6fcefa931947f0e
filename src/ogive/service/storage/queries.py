"""Finding and counting stored sessions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic_core import from_json

from ogive._core.batches import batches
from ogive._core.lazy import lazy
from ogive.service.storage.database import Database
from ogive.service.storage.records import Estimate, LogEntry, Rescore, SessionRecord, State
from ogive.service.storage.schema import designs, rescore_history, sessions
from ogive.service.storage.search import folded

#: A column that is unique to a session, and its value.
Lookup = tuple[Literal["id", "token_hash"], str]

_BATCH = 200
_COLUMNS = sessions.c.keys()
_FIND = {
    name: sa.select(sessions).where(sessions.c[name] == sa.bindparam("wanted"))
    for name in ("id", "token_hash")
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which sessions are wanted. Each word of `search` must be part of what is known of them."""

    design: str | None = None
    version: str | None = None
    state: State | None = None
    examinee: str | None = None
    search: str | None = None
    not_scored_under: str | None = None
    after: int | None = None
    before: int | None = None

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        column = sessions.c
        for name in ("design", "version", "state", "examinee"):
            if (value := getattr(self, name)) is not None:
                yield column[name] == value
        if self.search and self.design is None:  # The index that holds the text begins with it.
            yield column.design.in_(sa.select(designs.c.name))
        for word in folded(self.search or "").split():
            yield column.search.contains(word, autoescape=True)
        if self.not_scored_under:
            yield sa.func.coalesce(column.rescored_under, column.version) != self.not_scored_under
        if self.after:
            yield column.number > self.after
        if self.before:
            yield column.number < self.before


class SessionCount(NamedTuple):
    """How many sessions are alike in these ways."""

    design: str
    version: str
    state: State
    rescored_under: str | None
    sessions: int


_KINDS = [sessions.c[name] for name in SessionCount._fields[:-1]]
#: Twice the number of keys in an estimate's JSON, which are all its report's.
_REPORT_SIZE = sa.text("""length(estimate) - length(replace(estimate, '":', ''))""")


class _StoredLog(Sequence[LogEntry]):
    """It is parsed on first use. That is most of reading a session, and results need none of it."""

    def __init__(self, lines: str) -> None:
        self._lines = lines

    @lazy
    def _entries(self) -> tuple[LogEntry, ...]:
        joined = self._lines[:-1].replace("\n", ",")
        return tuple(map(_entry, from_json(f"[{joined}]")))

    def __len__(self) -> int:
        return self._lines.count("\n")

    def __getitem__(self, at: Any) -> Any:
        return self._entries[at]

    def __iter__(self) -> Iterator[LogEntry]:
        return iter(self._entries)


class SessionQueries:
    """No connection is held while a caller works through what is returned."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def find(self, key: Lookup) -> SessionRecord | None:
        name, wanted = key
        # PostgreSQL refuses even to look for a NUL.
        rows = self.database.rows(_FIND[name], wanted=wanted) if wanted.isalnum() else ()
        return record_of(rows[0]) if rows else None

    def latest(self, selection: Selection, limit: int) -> list[SessionRecord]:
        """Newest first."""
        query = _numbers(selection).order_by(sessions.c.number.desc()).limit(limit)
        return list(self.numbered([row.number for row in self.database.rows(query)]))[::-1]

    def each(self, selection: Selection) -> Iterator[SessionRecord]:
        """Oldest first."""
        return self.numbered(self.numbers(selection))

    def numbers(self, selection: Selection) -> list[int]:
        # They come from an index alone, which spares the database a sort of whole rows.
        return sorted(number for (number,) in self.database.rows(_numbers(selection)))

    def numbered(self, numbers: Sequence[int]) -> Iterator[SessionRecord]:
        """The sessions with these numbers that still exist, oldest first."""
        number = sessions.c.number
        for some in batches(sorted(numbers), _BATCH):
            batch = sa.select(sessions).where(number.in_(some))
            yield from map(record_of, self.database.rows(batch.order_by(number)))

    def tokens_in_use(self, hashes: Sequence[str]) -> set[str]:
        """Those of these hashes that open a session."""
        query = sa.select(sessions.c.token_hash).where(sessions.c.token_hash.in_(hashes))
        return {row.token_hash for row in self.database.rows(query)}

    def overdue(self, now: float) -> list[str]:
        query = sa.select(sessions.c.id).where(sessions.c.deadline <= now)
        return [row.id for row in self.database.rows(query)]

    def counts(self, selection: Selection | None = None) -> list[SessionCount]:
        query = sa.select(*_KINDS, sa.func.count()).group_by(*_KINDS)
        query = query.where(*selection.conditions()) if selection else query
        return [SessionCount(*row) for row in self.database.rows(query)]

    def first_of_each_kind(self, selection: Selection) -> list[int]:
        """The number of one session for each of the `counts`, and each size of report in it.

        Under one version, a result that Ogive 0.1 stored reports less than a later one, or nothing.
        """
        query = sa.select(sa.func.min(sessions.c.number)).where(*selection.conditions())
        return [number for (number,) in self.database.rows(query.group_by(*_KINDS, _REPORT_SIZE))]

    def states_of(self, design: str, examinees: Sequence[str]) -> dict[str, set[State]]:
        """The states of these people's sessions."""
        found: dict[str, set[State]] = {}
        query = sa.select(sessions.c.examinee, sessions.c.state).where(sessions.c.design == design)
        for some in batches(examinees, _BATCH):
            wanted = sessions.c.examinee.in_(some)
            for examinee, state in self.database.rows(query.where(wanted)):
                found.setdefault(examinee, set()).add(state)
        return found

    def rescores(self, session_ids: Sequence[str]) -> dict[str, list[Rescore]]:
        """Each session's rescores, oldest first."""
        history = rescore_history.c
        found: dict[str, list[Rescore]] = {session_id: [] for session_id in session_ids}
        query = sa.select(rescore_history).where(history.session.in_(session_ids))
        for row in self.database.rows(query.order_by(history.number)):
            structures = map(from_json, (row.estimate, row.left_out, row.responses))
            found[row.session].append(_rescore(row.version, row.scored_at, *structures))
        return found


def _numbers(selection: Selection) -> sa.Select[int]:
    return sa.select(sessions.c.number).where(*selection.conditions())


def record_of(row: sa.Row[*tuple[Any, ...]]) -> SessionRecord:
    values = dict(zip(_COLUMNS, row, strict=True))
    estimate, rescore = (from_json(values[name] or "null") for name in ("estimate", "rescore"))
    values |= {
        "seen": tuple(from_json(values["seen"])),
        "attributes": from_json(values["attributes"]),
        "estimate": estimate and Estimate(*estimate),
        "rescore": rescore and _rescore(*rescore),
        "log": _StoredLog(values["log"]),
    }
    return SessionRecord(**values)


def _entry(fields: list[Any]) -> LogEntry:
    fields[6] = Estimate(*fields[6])
    return LogEntry(*fields)


def _rescore(version: str, scored_at: float, estimate: Any, *rest: Any) -> Rescore:
    return Rescore(version, scored_at, Estimate(*estimate), *rest)
