"""JSON Lines: one record per row, or one per person with an object of responses inside."""

import json
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.files import File
from ogive.io.tables.frames import GIVE_LONG, from_columns, from_records
from ogive.io.tables.grids import ROW, FrameGrid
from ogive.io.tables.limits import MAX_TABLE_EXPANSION, check_expansion, check_sparseness

_CHARACTERS_AT_ONCE = 2**21
_NESTED = "responses"
_CELL_BYTES = 16


class JsonLinesGrid(FrameGrid):
    """Nested responses are unfolded to the long layout. Rows are numbered by their line."""

    def __init__(self, file: File) -> None:
        with file.text() as stream:
            frames, done = [], 0
            while lines := stream.readlines(_CHARACTERS_AT_ONCE):
                numbered = [(n, line) for n, line in enumerate(lines, done + 1) if line.strip()]
                frames += [_frame(numbered, file)] if numbered else []
                done += len(lines)
        if not frames:
            raise InputError(f"{file.name} is empty.")
        fields = {field for frame in frames for field in frame.columns}
        rows, filled = sum(map(len, frames)), sum(sum(frame.count().row(0)) for frame in frames)
        check_sparseness(file.name, rows, len(fields), filled, GIVE_LONG)
        frame = pl.concat(frames, how="diagonal")
        self._lines = frame[ROW].cast(pl.UInt32)
        super().__init__(frame.drop(ROW), file.name, "JSON Lines")

    def row_numbers(self, start: int, count: int) -> pl.Series:
        return self._lines.slice(start, count)


def _frame(lines: list[tuple[int, str]], file: File) -> pl.DataFrame:
    name = file.name
    records = [_parse(line, f"{name}, row {number}") | {ROW: number} for number, line in lines]
    if not any(_NESTED in record for record in records):
        return from_records(records, name)
    # A person with no answers still gets a row.
    answers: list[Any] = [record.pop(_NESTED, None) or {None: None} for record in records]
    people, counts = from_records(records, name), list(map(len, answers))
    # Each answer gets its own copy of what describes the person.
    sizes = people.select(pl.sum_horizontal(pl.all().str.len_bytes().fill_null(0) + _CELL_BYTES))
    check_expansion(
        name, file.size, int(sizes.to_series().to_numpy() @ counts), MAX_TABLE_EXPANSION
    )
    people = people[np.repeat(range(len(records)), counts)]
    items, responses = chain(*answers), chain(*(given.values() for given in answers))
    return people.with_columns(from_columns([("item", items), ("response", responses)], name))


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
