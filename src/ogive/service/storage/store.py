"""Reading and writing sessions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from pydantic_core import from_json, to_json

from ogive.service.storage.database import Database, Rows
from ogive.service.storage.records import Estimate, LogEntry, SessionRecord
from ogive.service.storage.schema import sessions

#: A column that is unique to a session, and its value.
Lookup = tuple[Literal["id", "token_hash"], str]

_BATCH = 200
_STRUCTURES = ("seen", "estimate")
_WRITTEN = [column.name for column in sessions.c if column.name not in ("number", "log")]
_FIND = {
    name: sa.select(sessions).where(sessions.c[name] == sa.bindparam("wanted"))
    for name in ("id", "token_hash")
}
_SAVE = (
    sa.update(sessions)
    .where(sessions.c.id == sa.bindparam("own_id"))
    .where(sessions.c.revision == sa.bindparam("old_revision"))
    .values(log=sessions.c.log + sa.bindparam("new_lines"))
)


class SessionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, records: Sequence[SessionRecord]) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                sa.insert(sessions).values(log=""), [_row(one, _WRITTEN) for one in records]
            )

    def find(self, key: Lookup) -> SessionRecord | None:
        name, wanted = key
        # PostgreSQL refuses even to look for a NUL.
        rows = self._database.rows(_FIND[name], wanted=wanted) if wanted.isalnum() else ()
        return _record(rows[0]) if rows else None

    def save_if_unchanged(
        self,
        before: SessionRecord,
        after: SessionRecord,
        also: Callable[[sa.Connection], bool] | None = None,
    ) -> bool:
        """Commit `after` if `before` is still what is stored, and `also` succeeds with it."""
        old, new = vars(before), vars(after)
        values = _row(after, (name for name in _WRITTEN if new[name] is not old[name]))
        lines = "".join(f"{to_json(entry).decode()}\n" for entry in after.log[len(before.log) :])
        values |= {"own_id": before.id, "old_revision": before.revision, "new_lines": lines}
        if also is None:
            return bool(self._database.write(_SAVE, values))
        with self._database.transaction() as connection:
            saved = bool(connection.execute(_SAVE, values).rowcount) and also(connection)
            if not saved:
                connection.rollback()
            return saved

    def latest(self, limit: int, before: int | None, **equal: str | None) -> list[SessionRecord]:
        """The newest sessions with these values, below the number `before`."""
        query = _numbers(equal).order_by(sessions.c.number.desc()).limit(limit)
        query = query.where(sessions.c.number < before) if before else query
        return list(self._numbered(query))[::-1]

    def each(self, **equal: str | None) -> Iterator[SessionRecord]:
        """Every session with these values, oldest first. No connection is held between batches."""
        return self._numbered(_numbers(equal))

    def _numbered(self, query: sa.Select[int]) -> Iterator[SessionRecord]:
        # Numbers come from an index alone, which spares the database a sort of whole rows.
        numbers, number = sorted(row[0] for row in self._database.rows(query)), sessions.c.number
        for first in range(0, len(numbers), _BATCH):
            batch = sa.select(sessions).where(number.in_(numbers[first : first + _BATCH]))
            yield from map(_record, self._database.rows(batch.order_by(number)))

    def overdue(self, now: float) -> list[str]:
        query = sa.select(sessions.c.id).where(sessions.c.deadline <= now)
        return [row.id for row in self._database.rows(query)]

    def counts(self) -> Rows:
        """Rows of design, version, state and how many sessions have them."""
        kinds = sessions.c.design, sessions.c.version, sessions.c.state
        return self._database.rows(sa.select(*kinds, sa.func.count()).group_by(*kinds))


def _numbers(equal: dict[str, str | None]) -> sa.Select[int]:
    wanted = (sessions.c[name] == value for name, value in equal.items() if value is not None)
    return sa.select(sessions.c.number).where(*wanted)


def _row(record: SessionRecord, names: Iterable[str]) -> dict[str, Any]:
    values = vars(record)
    return {n: to_json(values[n]).decode() if n in _STRUCTURES else values[n] for n in names}


def _record(row: sa.Row[Any]) -> SessionRecord:
    values = row._asdict()
    seen, estimate = (from_json(values.pop(name)) for name in _STRUCTURES)
    log = map(from_json, values.pop("log").split("\n")[:-1])
    entries = tuple(map(_entry, log))
    estimate = estimate and Estimate(*estimate)
    return SessionRecord(**values, seen=tuple(seen), estimate=estimate, log=entries)


def _entry(fields: list[Any]) -> LogEntry:
    fields[6] = Estimate(*fields[6])
    return LogEntry(*fields)
