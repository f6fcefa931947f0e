"""Writing sessions, together with all that must change with them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json

from ogive.service.storage.database import Database
from ogive.service.storage.exposure import ExposureStore
from ogive.service.storage.grade_queue import queue_grades
from ogive.service.storage.group_commit import GroupCommit
from ogive.service.storage.queries import SessionQueries, record_of
from ogive.service.storage.records import STRUCTURES, SessionRecord
from ogive.service.storage.schema import rescore_history, sessions

#: More work for the same transaction.
Also = Callable[[sa.Connection], object]

_WRITTEN = [column.name for column in sessions.c if column.name not in ("number", "log")]
_SAVE = (
    sa.update(sessions)
    .where(sessions.c.id == sa.bindparam("own_id"))
    .where(sessions.c.revision == sa.bindparam("old_revision"))
    .values(log=sessions.c.log + sa.bindparam("new_lines"))
)
_WANTED = sessions.c.id.in_(sa.bindparam("ids", expanding=True))
_REVISIONS = sa.select(sessions.c.id, sessions.c.revision).where(_WANTED)
# Sessions are always locked in order of id, so that nothing deadlocks.
_LOCK = sa.select(sessions).where(_WANTED).order_by(sessions.c.id).with_for_update()
_LOCK_ONLY = _LOCK.with_only_columns(sessions.c.id)


class Change(NamedTuple):
    """`after` is stored only if `before` is still what is there."""

    before: SessionRecord
    after: SessionRecord

    @property
    def moves_counts(self) -> bool:
        return self.after.is_counted and self.after.saved is not self.before.saved

    @property
    def has_new_result(self) -> bool:
        """Whether the session ends, or is rescored."""
        before, after = self
        return after.stop_reason != before.stop_reason or after.rescore is not before.rescore


class _Overtaken(Exception):
    """Another request changed one of the sessions first."""


class SessionStore(SessionQueries):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.exposure = ExposureStore(database)
        self.commits = GroupCommit(self.save_each, (sa.exc.OperationalError, sa.exc.TimeoutError))

    def add(self, connection: sa.Connection, records: Sequence[SessionRecord]) -> None:
        rows = [_row(record, _WRITTEN) for record in records]
        connection.execute(sa.insert(sessions).values(log=""), rows)

    def save(self, change: Change, also: Also | None = None) -> bool:
        """In a transaction of its own. If False, work it out again from what is stored."""
        return self.save_each([change], also)[0]

    def save_each(self, changes: Sequence[Change], also: Also | None = None) -> list[bool]:
        try:
            return self._save_together(changes, also)
        except _Overtaken:
            current = self._still_current(changes) if len(changes) > 1 else []
        saved = self.save_each([changes[at] for at in current], also) if current else []
        outcomes = dict(zip(current, saved, strict=True))
        return [outcomes.get(at, False) for at in range(len(changes))]

    def delete(
        self,
        records: Sequence[SessionRecord],
        also: Callable[[sa.Connection, SessionRecord], object],
    ) -> int:
        """Remove sessions with their rescores, and take them out of the exposure counts."""
        for name in {record.design for record in records}:
            self.exposure.read_columns(name)
        wanted = {"ids": [record.id for record in records]}
        with self.database.transaction() as connection:
            tables = self.exposure.lock(connection, (record.design for record in records))
            # They may have moved on since they were read.
            found = list(map(record_of, connection.execute(_LOCK, wanted)))
            for record in found:
                tables[record.design].add(record, -1)
                also(connection, record)
            history = rescore_history.c.session.in_([record.id for record in found])
            connection.execute(sa.delete(rescore_history).where(history))
            connection.execute(sa.delete(sessions).where(_WANTED), wanted)
            self.exposure.write(connection, tables)
        self.exposure.latest.update(tables)
        return len(found)

    def _still_current(self, changes: Sequence[Change]) -> list[int]:
        """The place of each session's first change that begins from what is stored."""
        versions = [(before.id, before.revision) for before, _ in changes]
        stored = self.database.rows(_REVISIONS, ids=[id for id, _ in versions])
        return sorted(map(versions.index, set(map(tuple, stored)).intersection(versions)))

    def _save_together(self, changes: Sequence[Change], also: Also | None) -> list[bool]:
        counted = [at for at, change in enumerate(changes) if change.moves_counts]
        for at in counted:
            self.exposure.prepare(changes[at].after)
        admitted = [True] * len(changes)
        with self.database.transaction() as connection:
            tables = self.exposure.lock(connection, (changes[at].after.design for at in counted))
            for at in counted:
                (before, after), table = changes[at], tables[changes[at].after.design]
                admitted[at] = table.admits(before, after)
                if admitted[at]:
                    table.add(before, -1)
                    table.add(after, 1)
            if saved := [change for at, change in enumerate(changes) if admitted[at]]:
                _update(connection, saved)
                self.exposure.write(connection, tables)
                _store_results(connection, [change for change in saved if change.has_new_result])
                if also:
                    also(connection)
        self.exposure.latest.update(tables)
        return admitted


def _update(connection: sa.Connection, changes: Sequence[Change]) -> None:
    """Only what changed is written, so that an answer touches no index."""
    by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for before, after in sorted(changes, key=lambda change: change.before.id):
        old, new = vars(before), vars(after)
        row = _row(after, (name for name in _WRITTEN if new[name] is not old[name]))
        lines = "".join(f"{to_json(entry).decode()}\n" for entry in after.log[len(before.log) :])
        row |= {"own_id": before.id, "old_revision": before.revision, "new_lines": lines}
        by_columns[tuple(row)].append(row)
    if len(by_columns) > 1:  # Each statement keeps to the order of ids, but several would not.
        connection.execute(_LOCK_ONLY, {"ids": [before.id for before, _ in changes]})
    for rows in by_columns.values():
        if connection.execute(_SAVE, rows).rowcount != len(rows):
            raise _Overtaken


def _store_results(connection: sa.Connection, changes: Sequence[Change]) -> None:
    """Every end and every rescore of a session passes through here, inside its transaction."""
    rows = [
        {"session": after.id} | _encoded(after.rescore._asdict())
        for _, after in changes
        if after.rescore
    ]
    if rows:
        connection.execute(sa.insert(rescore_history), rows)
    times = {a.id: a.rescore.scored_at if a.rescore else a.ended_at for _, a in changes}
    queue_grades(connection, times)


def _row(record: SessionRecord, names: Iterable[str]) -> dict[str, Any]:
    values = vars(record)
    return _encoded({name: values[name] for name in names})


def _encoded(values: dict[str, Any]) -> dict[str, Any]:
    return values | {name: to_json(values[name]).decode() for name in STRUCTURES & values.keys()}
