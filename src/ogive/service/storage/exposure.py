"""Exposure counts, shared through the database.

Counting only finished tests would let all who are testing at once take the same items. So under
a cap an item counts from the moment it is chosen, and each step is judged by the latest counts.
With one examinee at a time this gives the very tests that the library gives.
"""

import zlib
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from ogive.engine.base import BaseDesign
from ogive.engine.session import Session
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.service.storage import schema
from ogive.service.storage.database import Database
from ogive.service.storage.records import SessionRecord

_table = schema.exposure
_OWN_ROW = _table.c.version == sa.bindparam("wanted")
_READ = sa.select(_table.c.counts).where(_OWN_ROW)
_LOCK, _WRITE = _READ.with_for_update(), sa.update(_table).where(_OWN_ROW)


def packed(counts: ExposureCounts) -> bytes:
    """One row per band: its examinees, then each item's count."""
    table = np.column_stack([counts.examinees, counts.given])
    return zlib.compress(table.astype("<i4").tobytes(), 1)


def _unpacked(design: BaseDesign, data: bytes) -> ExposureCounts:
    table = np.frombuffer(zlib.decompress(data), "<i4").reshape(-1, 1 + len(design.bank))
    return ExposureCounts(table[:, 0].astype(np.int64), table[:, 1:].astype(np.int64))


def read(database: Database, design: BaseDesign) -> ExposureCounts:
    return _unpacked(design, database.rows(_READ, wanted=design.fingerprint)[0][0])


def is_counted(design: BaseDesign, record: SessionRecord) -> bool:
    """Without a cap a test is counted once, at its end, so that its steps wait for nobody."""
    return bool(record.saved and (design.exposure.follows_counts or record.stop_reason))


def _add(
    counts: ExposureCounts, design: BaseDesign, record: SessionRecord, times: int
) -> ExposureCounts:
    if is_counted(design, record):
        counts.examinees[record.band] += times
        counts.given[record.band, design.bank.positions(record.shown)] += times
    return counts


def of_others(database: Database, design: BaseDesign, record: SessionRecord) -> ExposureCounts:
    return _add(read(database, design), design, record, -1)


def redrawn(session: Session, others: ExposureCounts) -> Session:
    """The session with its eligibility settled afresh, from the same random numbers."""
    cohort, rule = session.cohort.copy(), session.design.exposure
    rule.draw(cohort, rule.chances(others, 1))
    return replace(session, cohort=cohort)


def claim(
    connection: sa.Connection, before: SessionRecord, after: SessionRecord, session: Session
) -> bool:
    """Count a step, unless others have meanwhile taken the last of the item that it chose."""
    design, row = session.design, {"wanted": after.version}
    others = _add(
        _unpacked(design, connection.execute(_LOCK, row).scalar_one()), design, before, -1
    )
    chose = design.exposure.follows_counts and after.item != before.item
    if chose and _within_cap(session) and not _within_cap(redrawn(session, others)):
        return False
    connection.execute(_WRITE, row | {"counts": packed(_add(others, design, after, 1))})
    return True


def _within_cap(session: Session) -> bool:
    allowed = session.design.exposure.allowed(session.cohort)
    if allowed is None or session.item is None:
        return True
    return bool(allowed[0, session.design.bank.position(session.item)])
