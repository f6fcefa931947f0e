"""JSON Lines: one record per row, or one per person with an object of responses inside."""

import json
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive.io.tables.files import File, with_plain_line_ends
from ogive.io.tables.frames import GIVE_LONG, from_columns, from_records
from ogive.io.tables.grids import ROW, CellGrid, clean, head_rows
from ogive.io.tables.limits import MAX_TABLE_EXPANSION, check_expansion, check_sparseness
from ogive.io.tables.spool import Spool

_CHARACTERS_AT_ONCE = 2**22
_NESTED = "responses"
_CELL_BYTES = 16
#: A list or object as a value, or what may be half of a surrogate pair.
_NOT_FLAT = rf'(?m)(^|:)\s*\[|:\s*\{{|\\u[dD]|"{_NESTED}"'
_KEY_WITH_VALUE = r'"\s*:\s*[^\sn]'


class JsonLinesGrid(CellGrid):
    """Nested responses are unfolded to the long layout. Rows are numbered by their line.

    Any line may bring a new field, so the whole file is parsed and spooled to learn its header.
    """

    def __init__(self, file: File) -> None:
        self.name, self.description, self._spool = file.name, "JSON Lines", Spool()
        self._fields: dict[str, None] = {}
        rows = filled = done = 0
        with file.text() as stream:
            while block := stream.read(_CHARACTERS_AT_ONCE) + stream.readline():
                block = with_plain_line_ends(block)
                if not block.isspace():
                    frame = self._parse_block(block, done, file)
                    self._spool.add(clean(frame, block.isascii() and "\\u" not in block))
                    self._fields |= dict.fromkeys(frame.drop(ROW).columns)
                    rows, filled = rows + frame.height, filled + sum(frame.count().row(0))
                done += block.count("\n")
        if not rows:
            raise InputError(f"{file.name} is empty.")
        check_sparseness(file.name, rows, len(self._fields), filled, GIVE_LONG)
        self.check_width(len(self._fields))
        self.names = [field.strip() for field in self._fields]
        top = self._cells(next(self._spool.frames()).head(head_rows(len(self._fields))))
        self.head = [[cell or "" for cell in row] for row in top.drop(ROW).rows()]

    def batches(self, skip: int, integers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        return (self._cells(frame).filter(pl.col(ROW) > skip) for frame in self._spool.frames())

    def _cells(self, frame: pl.DataFrame) -> pl.DataFrame:
        given, blank = frame.to_dict(), pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        columns = {str(at): given.get(field, blank) for at, field in enumerate(self._fields)}
        return pl.DataFrame(columns | {ROW: frame[ROW].cast(pl.UInt32)})

    def _parse_block(self, block: str, done: int, file: File) -> pl.DataFrame:
        first = block.partition("\n")[0]
        if first.strip() and not is_reopening():
            fields = self._fields | dict.fromkeys(_parse(first, f"{file.name}, row {done + 1}"))
            if (frame := _flat_frame(block, fields)) is not None:
                return frame.with_row_index(ROW, done + 1)
        lines = enumerate(block.split("\n"), done + 1)
        return _frame([(number, line) for number, line in lines if line.strip()], file)


def _flat_frame(block: str, fields: Collection[str]) -> pl.DataFrame | None:
    """Polars's far quicker reading, if each line is a flat record of these fields, none twice."""
    block = block.rstrip()
    text, lines = pl.Series([block]), block.count("\n") + 1
    if not fields or lines * len(fields) > len(block) or text.str.contains(_NOT_FLAT).item():
        return None
    for truth in filter(block.__contains__, ("true", "false")):  # As `_frame` spells them.
        text = text.str.replace_all(rf'":\s*{truth}', f'":"{truth.title()}"')
    try:
        frame = pl.read_ndjson(text.cast(pl.Binary).item(), schema=dict.fromkeys(fields, pl.String))
    except pl.exceptions.PolarsError:
        return None
    # Polars passes over blank lines, other fields and repeated ones, which leaves it short.
    values = text.str.count_matches(_KEY_WITH_VALUE).item()
    return frame if (frame.height, sum(frame.count().row(0))) == (lines, values) else None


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
    except RecursionError:
        raise InputError(f"{place}: lists or objects are nested too deeply.") from None
    except ValueError as error:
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
