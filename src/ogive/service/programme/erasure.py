"""Deleting sessions for good."""

from collections.abc import Sequence

import sqlalchemy as sa

from ogive._core.batches import batches
from ogive.service.auth.operations import Operation
from ogive.service.storage.grade_queue import queue_earlier_grades
from ogive.service.storage.records import SessionRecord
from ogive.service.storage.store import SessionStore

#: So many are deleted in one transaction, during which answers wait.
_BATCH = 100


def erase(
    store: SessionStore, records: Sequence[SessionRecord], action: str, operation: Operation
) -> int:
    """Returns how many were still there. Exposure is then as if they had never been."""

    def also(connection: sa.Connection, record: SessionRecord) -> None:
        operation.log(connection, action, record.design, record.id)
        queue_earlier_grades(connection, record.id, operation.at)

    deleted = sum(store.delete(some, also) for some in batches(records, _BATCH))
    store.database.checkpoint(0.2)  # Or else SQLite's -wal file would keep copies.
    return deleted
