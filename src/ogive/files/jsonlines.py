"""JSON Lines: a record a row, or a record a person with an object of responses inside."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from ogive.errors import InputError
from ogive.files.containers import from_records
from ogive.files.grids import ROW, FrameGrid
from ogive.files.text import File

_RECORDS_AT_ONCE = 100_000
_NESTED = "responses"


class JsonLinesGrid(FrameGrid):
    """Nested responses are unfolded to the long layout. Rows are numbered by their line."""

    def __init__(self, file: File) -> None:
        records, frames = _records(file), []
        while some := list(islice(records, _RECORDS_AT_ONCE)):
            frames.append(from_records(some, file.name))
        if not frames:
            raise InputError(f"{file.name} is empty.")
        frame = pl.concat(frames, how="diagonal")
        self._lines = frame[ROW].cast(pl.UInt32)
        super().__init__(frame.drop(ROW), file.name, "JSON Lines")

    def row_numbers(self, start: int, count: int) -> pl.Series:
        return self._lines.slice(start, count)


def _records(file: File) -> Iterator[dict[str, Any]]:
    with file.text() as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            record = _parse(line, f"{file.name}, row {number}")
            record[ROW] = number
            if _NESTED not in record:
                yield record
                continue
            # A person with no answers still gets a row.
            answers = record.pop(_NESTED) or {None: None}
            for item, response in answers.items():
                yield record | {"item": item, "response": response}


def _parse(line: str, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line, object_pairs_hook=_without_repeats)
        # Half of a surrogate pair is valid JSON, but it is not text.
        if "\\ud" in line.lower():
            json.dumps(record, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at character {error.pos + 1}"
        raise InputError(f"{place}: {cause}. Each line must hold one JSON object.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: {error}.") from None
    if not isinstance(record, dict) or not isinstance(record.get(_NESTED) or {}, dict):
        example = '{"id": "p1", "responses": {"item1": 1}}'
        raise InputError(f"{place}: each line must be an object such as {example}.")
    return record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in pairs:
        if name in record:
            raise ValueError(f"{name!r} is given twice")
        record[name] = value
    return record
