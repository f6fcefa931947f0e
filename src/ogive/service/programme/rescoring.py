"""Bringing finished sessions' results up to the version that is served."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import isclose

from ogive._core.batches import batches
from ogive._core.errors import InputError
from ogive.service.auth.operations import Operation
from ogive.service.errors import Conflict, UnusableDesign
from ogive.service.sessions import scoring
from ogive.service.sessions.manager import SessionManager
from ogive.service.storage.catalog import Catalog
from ogive.service.storage.queries import Selection
from ogive.service.storage.records import Estimate, Rescore, SessionRecord
from ogive.service.storage.store import Change

#: So many are stored in one transaction, during which answers may wait.
_BATCH = 50
#: An ability or an SE that moves by less has not changed.
_TOLERANCE = 1e-3


@dataclass
class RescoreReport:
    """`changes` has the sessions whose result differs, as they were, with their new scores.

    `marks_changed` counts answers and so shows a corrected key in a pilot, which has no scores.
    `next` is where to go on from, if a limit left some out.
    """

    version: str
    rescored: int = 0
    marks_changed: int = 0
    changes: list[tuple[SessionRecord, Rescore]] = field(default_factory=list)
    failed: list[tuple[SessionRecord, str]] = field(default_factory=list)
    next: int | None = None


def rescore_session(manager: SessionManager, session_id: str, operation: Operation) -> Rescore:
    """One that is up to date is left as it is."""
    while True:
        record = manager.read(session_id)
        _, version = manager.catalog.current(record.design)
        if not record.stop_reason:
            raise Conflict(f"session {record.id} has no result to rescore.")
        if record.rescore and record.rescored_under == version:
            return record.rescore
        rescore = scoring.replay(manager.catalog, record, version, operation.at)
        if not record.is_out_of_date(version) or manager.store.save(
            _change(record, rescore),
            lambda connection: operation.log(connection, "rescore", record.design, session_id),  # noqa: B023
        ):
            return rescore


def rescore_design(
    manager: SessionManager,
    name: str | None,
    after: int | None,
    limit: int | None,
    operation: Operation | None,
) -> RescoreReport:
    """Every result that is out of date. With no `operation` it is a preview, and stores nothing."""
    name, version = manager.catalog.current(name)
    manager.close_overdue()
    older = Selection(design=name, state="finished", not_scored_under=version, after=after)
    found = manager.store.numbers(older)
    numbers = found[:limit]
    report = RescoreReport(version, next=numbers[-1] if found != numbers else None)
    if operation and numbers:
        operation.log_now("rescore", name, f"{len(numbers):,} sessions", f"under {version[:12]}")
    for some in batches(numbers, _BATCH):
        records = list(manager.store.numbered(some))
        pairs = list(_replayed(manager, records, report))
        if operation and pairs:
            saved = manager.store.save_each([_change(*pair) for pair in pairs])
            pairs = [pair for pair, is_saved in zip(pairs, saved, strict=True) if is_saved]
        report.rescored += len(pairs)
        for record, rescore in pairs:
            report.marks_changed += _marks_changed(record, rescore)
            if _differs(manager.catalog, record.rescore or record, rescore):
                report.changes.append((record.replace(log=(), saved=None), rescore))
    return report


def _replayed(
    manager: SessionManager, records: Sequence[SessionRecord], report: RescoreReport
) -> Iterator[tuple[SessionRecord, Rescore]]:
    for record in records:
        if record.is_out_of_date(report.version):  # Another request may have been quicker.
            try:
                yield (
                    record,
                    scoring.replay(manager.catalog, record, report.version, manager.clock()),
                )
            except (InputError, UnusableDesign) as error:
                report.failed.append((record.replace(log=(), saved=None), str(error)))


def _change(record: SessionRecord, rescore: Rescore) -> Change:
    changes = {"rescore": rescore, "rescored_under": rescore.version}
    return Change(record, record.replace(revision=record.revision + 1, **changes))


def decision_of(estimate: Estimate | None) -> str | None:
    return (estimate and estimate.report.get("decision")) or None


def _marks_changed(record: SessionRecord, new: Rescore) -> int:
    old = record.rescore.responses if record.rescore else {}
    items = {item for item, _ in old.items() ^ new.responses.items()}
    return len(items.difference(new.left_out))


def _differs(catalog: Catalog, old: SessionRecord | Rescore, new: Rescore) -> bool:
    before, after = old.estimate, new.estimate
    if before is None or decision_of(before) != decision_of(after):
        return True
    if catalog.columns_of(old.version).scales != catalog.columns_of(new.version).scales:
        return True
    return not all(
        a == b or (a is not None and b is not None and isclose(a, b, abs_tol=_TOLERANCE))
        for a, b in zip(before.theta + before.se, after.theta + after.se, strict=True)
    )
