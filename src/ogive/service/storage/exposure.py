"""Exposure counts by design name and item id, shared through the database.

Counting only finished tests would let all who are testing at once take the same items. So under
a cap an item counts from the moment it is chosen, and the choice is checked against the latest
counts as it is committed. With one examinee at a time this gives the library's very tests.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from ogive._core.arrays import Ints
from ogive.engine.base import BaseDesign
from ogive.engine.session import Session
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.service.storage import designs
from ogive.service.storage.database import Database
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.schema import exposure

_OWN_ROW = exposure.c.design == sa.bindparam("wanted")
_READ = sa.select(exposure.c.bands, exposure.c.counts).where(_OWN_ROW)
_LOCK, _WRITE = _READ.with_for_update(), sa.update(exposure).where(_OWN_ROW)


class ItemColumns:
    """Where each item that a name has ever had is counted. Column 0 counts the tests."""

    def __init__(self) -> None:
        self.of_item: dict[str, int] = {}
        self._of_bank: dict[str, Ints] = {}

    def learn(self, item_ids: Iterable[str]) -> None:
        """The stored list is only ever added to, so no item's column changes."""
        self.of_item = self.of_item | {item: column for column, item in enumerate(item_ids, 1)}

    def of_session(self, record: SessionRecord) -> Ints:
        return np.array([0, *map(self.of_item.__getitem__, record.shown)])

    def of_bank(self, design: BaseDesign) -> Ints:
        if (version := design.fingerprint) not in self._of_bank:
            self._of_bank[version] = np.array([self.of_item[item] for item in design.bank.ids])
        return self._of_bank[version]


class ExposureTable:
    """One name's counts, with one row per band of ability."""

    def __init__(self, columns: ItemColumns, counts: Ints) -> None:
        self._columns, self._counts = columns, counts

    @property
    def tests(self) -> int:
        return int(sum(self._counts[:, 0].tolist()))

    def by_item(self) -> dict[str, int]:
        totals = self._padded(1).sum(axis=0).tolist()
        return {item: totals[column] for item, column in self._columns.of_item.items()}

    def of_others(self, design: BaseDesign, record: SessionRecord) -> ExposureCounts:
        """The counts for this version's bank and bands, without this session.

        Tests in a band that the version lacks are put in its highest.
        """
        bands = 1 + len(design.exposure.bands)
        stored = self._padded(bands)
        own = stored[:bands].copy()
        own[-1] = stored[bands - 1 :].sum(axis=0)
        if record.is_counted:
            own[record.band][self._columns.of_session(record)] -= 1
        return ExposureCounts(own[:, 0], own.take(self._columns.of_bank(design), 1))

    def admits(self, before: SessionRecord, after: SessionRecord) -> bool:
        """False if others have meanwhile taken the last use of the item that a step chose."""
        session = after.live
        if session is None or session.item is None or after.item == before.item:
            return True
        design, rule = session.design, session.design.exposure
        if not rule.follows_counts:
            return True
        if not rule.bands and self._is_well_within(rule.max_rate or 1, session.item):
            return True
        # A choice for which the cap already gave way stands.
        item, others = design.bank.position(session.item), self.of_others(design, before)
        return not _is_eligible(session, item) or _is_eligible(redrawn(session, others), item)

    def add(self, record: SessionRecord, times: int) -> None:
        if record.is_counted:
            self._counts = self._padded(record.band + 1)
            self._counts[record.band][self._columns.of_session(record)] += times

    def as_row(self) -> dict[str, object]:
        packed = zlib.compress(self._counts.astype("<i4").tobytes(), 1)
        return {"bands": len(self._counts), "counts": packed}

    def _is_well_within(self, rate: float, item: str) -> bool:
        """Whether one more use keeps to the cap, whatever anyone drew. Most choices do."""
        uses = sum(self._padded(1)[:, self._columns.of_item[item]].tolist())
        return bool(uses + 1 <= rate * self.tests)

    def _padded(self, bands: int) -> Ints:
        """With room for so many bands, and for items that were added since it was stored."""
        rows, columns = self._counts.shape
        more = max(bands - rows, 0), max(1 + len(self._columns.of_item) - columns, 0)
        return np.pad(self._counts, [(0, extra) for extra in more]) if any(more) else self._counts


class ExposureStore:
    """`latest` is each name's table as this process last read or committed it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._columns: dict[str, ItemColumns] = defaultdict(ItemColumns)
        self._versions: set[tuple[str, str]] = set()
        self.latest: dict[str, ExposureTable] = {}

    def read(self, name: str) -> ExposureTable:
        """As it is now, with every item that any server has given this name."""
        self.read_columns(name)
        return self._table(name, self._database.rows(_READ, wanted=name)[0])

    def of_others(self, design: BaseDesign, record: SessionRecord) -> ExposureCounts:
        """What to choose a session's next item by. It is no older than the session's last step."""
        name = record.design
        self.prepare(record)
        if record.live is None or name not in self.latest:
            self.latest[name] = self._table(name, self._database.rows(_READ, wanted=name)[0])
        return self.latest[name].of_others(design, record)

    def prepare(self, record: SessionRecord) -> None:
        """Learn the columns of a session's items. Call it before, not in, a transaction."""
        if (known := (record.design, record.version)) not in self._versions:
            self.read_columns(record.design)
            self._versions.add(known)

    def lock(self, connection: sa.Connection, names: Iterable[str]) -> dict[str, ExposureTable]:
        """Always in order of name, and before any session's row, so that nothing deadlocks."""
        return {
            name: self._table(name, connection.execute(_LOCK, {"wanted": name}).one())
            for name in sorted(set(names))
        }

    def write(self, connection: sa.Connection, tables: dict[str, ExposureTable]) -> None:
        for name, table in tables.items():
            connection.execute(_WRITE, {"wanted": name} | table.as_row())

    def read_columns(self, name: str) -> None:
        self._columns[name].learn(designs.read_list(self._database, name, "item_ids"))

    def _table(self, name: str, row: sa.Row[int, bytes]) -> ExposureTable:
        counts = np.frombuffer(zlib.decompress(row.counts), "<i4").reshape(row.bands, -1)
        return ExposureTable(self._columns[name], counts.astype(np.int64))


def empty_row(name: str) -> dict[str, object]:
    return {"design": name} | ExposureTable(ItemColumns(), np.zeros((1, 1), np.int64)).as_row()


def redrawn(session: Session, others: ExposureCounts) -> Session:
    """The session with its eligibility settled afresh, from the same random numbers."""
    cohort, rule = copy(session.cohort), session.design.exposure
    cohort.memory = cohort.memory.copy()  # Nothing else changes.
    rule.draw(cohort, rule.chances(others, 1))
    return replace(session, cohort=cohort)


def _is_eligible(session: Session, item: int) -> bool:
    allowed = session.design.exposure.allowed(session.cohort)
    return allowed is None or bool(allowed[0, item])
