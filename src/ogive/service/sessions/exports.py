"""Downloads, in the layouts that `ogive score` and `ogive calibrate` read.

`id` is the session's, since an examinee may sit a test twice.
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
from ogive.service.sessions.audit import rescores_of
from ogive.service.sessions.proctor import Proctor
from ogive.service.sessions.sitting import Estimate, Sitting, timestamp
from ogive.service.storage.catalog import Outline

T = TypeVar("T")
Row = dict[str, Any]

_CELLS_AT_ONCE = 2**16


def _results(proctor: Proctor, sittings: Iterable[Sitting]) -> Iterator[Row]:
    for sitting in sittings:
        outline = proctor.catalog.outline(sitting.version)
        yield _who(outline, sitting) | {
            **_scores(outline, sitting.estimate if sitting.stop_reason else None),
            "state": sitting.state,
            "stop_reason": sitting.stop_reason,
            "items": len(sitting.log),
            "started_at": timestamp(sitting.started_at),
            "ended_at": timestamp(sitting.ended_at),
            "version": sitting.version,
        }


def _responses(proctor: Proctor, sittings: Iterable[Sitting]) -> Iterator[Row]:
    for sitting in sittings:
        who = _who(proctor.catalog.outline(sitting.version), sitting)
        for position, entry in enumerate(sitting.log, 1):
            yield who | {
                "item": entry.item,
                "response": entry.response,
                "position": position,
                "option": entry.option,
                "outcome": entry.outcome,
                "seconds": entry.seconds,
                "answered_at": timestamp(entry.answered_at),
            }


def _wide(proctor: Proctor, sittings: Iterable[Sitting]) -> Iterator[Row]:
    for sitting in sittings:
        who = _who(proctor.catalog.outline(sitting.version), sitting)
        answers = {e.item: e.response for e in sitting.log if e.response is not None}
        for item in who.keys() & answers.keys():
            raise InputError(f"item {item} has the name of another column. Export responses.csv.")
        if answers:
            yield who | answers


def _rescores(proctor: Proctor, sittings: Iterable[Sitting]) -> Iterator[Row]:
    for batch in _batches(sittings, 200):
        found = rescores_of(proctor.database, [sitting.id for sitting in batch])
        for sitting in batch:
            for rescore in found[sitting.id]:
                outline = proctor.catalog.outline(rescore.version)
                yield _who(outline, sitting) | {
                    **_scores(outline, rescore.estimate),
                    "left_out": len(rescore.left_out),
                    "scored_at": timestamp(rescore.scored_at),
                    "version": rescore.version,
                    "original_version": sitting.version,
                }


TABLES: dict[str, Callable[[Proctor, Iterable[Sitting]], Iterator[Row]]] = {
    "results": _results,
    "responses": _responses,
    "wide": _wide,
    "rescores": _rescores,
}


def _who(outline: Outline, sitting: Sitting) -> Row:
    group = {outline.by: sitting.prior_group} if outline.by else {}
    return {"id": sitting.id, "examinee": sitting.examinee} | group


def _scores(outline: Outline, estimate: Estimate | None) -> Row:
    names = [
        *trait_columns("theta", outline.traits),
        *trait_columns("se", outline.traits),
        "status",
    ]
    if estimate is None:
        return dict.fromkeys(names)
    values = [*estimate.theta, *estimate.se, estimate.status]
    return dict(zip(names, values, strict=True)) | estimate.report


def as_csv(rows: Iterable[Row]) -> Iterator[bytes]:
    """The columns are known only after the last row, so the rows wait on disk till then.

    All reading is done before this returns: a fault gives an error, never half a file.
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
