"""Downloads, in the layouts that `ogive score` and `ogive calibrate` read.

`id` is the session's, since an examinee may take a test twice.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import polars as pl

from ogive._core.errors import InputError
from ogive.io.output import csv_bytes
from ogive.irt.bank import trait_columns
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.scoring import rescores_of
from ogive.service.storage.catalog import VersionColumns
from ogive.service.storage.records import Estimate, SessionRecord, timestamp

T = TypeVar("T")
Row = dict[str, Any]

_CELLS_AT_ONCE = 2**16


def _results(manager: SessionManager, records: Iterable[SessionRecord]) -> Iterator[Row]:
    for record in records:
        columns = manager.catalog.columns_of(record.version)
        yield _who(columns, record) | {
            **_scores(columns, record.estimate if record.stop_reason else None),
            "state": record.state,
            "stop_reason": record.stop_reason,
            "items": len(record.log),
            "started_at": timestamp(record.started_at),
            "ended_at": timestamp(record.ended_at),
            "version": record.version,
        }


def _responses(manager: SessionManager, records: Iterable[SessionRecord]) -> Iterator[Row]:
    for record in records:
        who = _who(manager.catalog.columns_of(record.version), record)
        for position, entry in enumerate(record.log, 1):
            yield who | {
                "item": entry.item,
                "response": entry.response,
                "position": position,
                "option": entry.option,
                "outcome": entry.outcome,
                "seconds": entry.seconds,
                "answered_at": timestamp(entry.answered_at),
                "entered": entry.entered,
            }


def _wide(manager: SessionManager, records: Iterable[SessionRecord]) -> Iterator[Row]:
    for record in records:
        who = _who(manager.catalog.columns_of(record.version), record)
        answers = {e.item: e.response for e in record.log if e.response is not None}
        for item in who.keys() & answers.keys():
            raise InputError(f"item {item} has the name of another column. Export responses.csv.")
        if answers:
            yield who | answers


def _rescores(manager: SessionManager, records: Iterable[SessionRecord]) -> Iterator[Row]:
    for batch in _batches(records, 200):
        found = rescores_of(manager.database, [record.id for record in batch])
        for record in batch:
            for rescore in found[record.id]:
                columns = manager.catalog.columns_of(rescore.version)
                yield _who(columns, record) | {
                    **_scores(columns, rescore.estimate),
                    "left_out": len(rescore.left_out),
                    "scored_at": timestamp(rescore.scored_at),
                    "version": rescore.version,
                    "original_version": record.version,
                }


TABLES: dict[str, Callable[[SessionManager, Iterable[SessionRecord]], Iterator[Row]]] = {
    "results": _results,
    "responses": _responses,
    "wide": _wide,
    "rescores": _rescores,
}


def _who(columns: VersionColumns, record: SessionRecord) -> Row:
    group = {columns.by: record.prior_group} if columns.by else {}
    return {"id": record.id, "examinee": record.examinee} | group


def _scores(columns: VersionColumns, estimate: Estimate | None) -> Row:
    names = [
        *trait_columns("theta", columns.traits),
        *trait_columns("se", columns.traits),
        "status",
    ]
    if estimate is None:
        return dict.fromkeys(names)
    values = [*estimate.theta, *estimate.se, estimate.status]
    return dict(zip(names, values, strict=True)) | estimate.report


def as_csv(rows: Iterable[Row]) -> Iterator[bytes]:
    """The columns are known only after the last row, so the rows wait on disk till then.

    All reading is done before this returns: a error gives an error, never half a file.
    """
    spool, columns = TemporaryFile("w+"), dict.fromkeys(["id", "examinee"])  # noqa: SIM115
    for batch in _batches(rows, 200):
        for row in batch:
            columns.update(row)
        print(json.dumps(batch), file=spool)
    return _written(spool, list(columns))


def _written(spool: IO[str], columns: list[str]) -> Iterator[bytes]:
    schema = dict.fromkeys(columns, pl.String)
    with spool:
        spool.seek(0)
        yield csv_bytes(pl.DataFrame(schema=schema))
        rows = (row for line in spool for row in json.loads(line))
        for batch in _batches(rows, max(200, _CELLS_AT_ONCE // len(columns))):
            texts = [{k: str(v) for k, v in row.items() if v is not None} for row in batch]
            yield csv_bytes(pl.from_dicts(texts, schema=schema), header=False)


def _batches(things: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch
