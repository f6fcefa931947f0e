"""The tables that a design names: TestDesign's constraints and attributes, and mstR's matrices."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening, refuse_new
from ogive._core.text import listing
from ogive.assembly.constraint import PASSAGE, ContentConstraint
from ogive.assembly.passages import BOUNDS, USUAL_NAMES
from ogive.io.problems import within
from ogive.io.tables import cells
from ogive.io.tables.grids import ROW
from ogive.io.tables.table import ROW_NAMES, counts_up, open_grid, open_table
from ogive.irt import Bank

Record = dict[str, Any]

_TYPES = {
    "number": "count", "count": "count",
    "sum": "sum", "average": "mean", "mean": "mean",
    "include": "include", "exclude": "exclude", "not": "exclude", "not include": "exclude",
    "enemy": "enemies", "xor": "enemies",
    "mutually exclusive": "enemies", "mutuallyexclusive": "enemies",
    "allornone": "all_or_none", "all or none": "all_or_none", "iif": "all_or_none",
    "order": "order",
}  # fmt: skip
_PASSAGE_WORDS = ("stimulus", "passage", "set", "testlet")
_WHATS = {"item": "items"} | dict.fromkeys(_PASSAGE_WORDS, "passages")
_SWITCH = {"": True, "on": True, "off": False}
_HEADER = ("type", "what", "condition", "lb", "ub", "onoff", "constraint_id", "constraint")

_NAME = re.compile(r"[^\W\d][\w.]*")
_PER_PASSAGE = re.compile(rf"per\s+({'|'.join(_PASSAGE_WORDS)})", re.IGNORECASE)
_WHOLE_TEST = re.compile(r"(per\s+)?test", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MEASURE = re.compile(rf"({_NAME.pattern})\s*(?:,(.*)|\[(.*)\])?", re.DOTALL)


def load_content(bank: Bank, content: Record, folder: Path) -> tuple[Bank, Record]:
    """The bank and the [content] table, with what is in each file in place of its name."""
    content = dict(content)
    if (attributes := content.pop("attributes", None)) is not None:
        if not isinstance(attributes, str):
            raise InputError(f"[content] attributes is {attributes!r}, but must name a file.")
        bank = with_attributes(bank, folder / attributes)
    if isinstance(content.get("constraints"), str):
        content["constraints"] = read_constraints(folder / content["constraints"])
        if not is_reopening():
            content.setdefault("dialect", "r")
    if isinstance(content.get("passages"), str):
        id_column = str(content.get("passage_attribute", ""))
        content["passages"] = read_passages(folder / content["passages"], id_column)
    return bank, content


def load_matrices(multistage: Record, folder: Path) -> Record:
    """The [multistage] table, with the matrix in each file in place of its name."""
    return {
        key: _read_matrix(folder / value)
        if key in ("modules", "transitions", "cutoff") and isinstance(value, str) and "." in value
        else value
        for key, value in multistage.items()
    }


def _read_matrix(path: Path) -> list[list[float]]:
    """As R writes one, with or without the names of its rows and columns, or a title."""
    grid = open_grid(path, lambda name: False, path.name)
    frame = pl.concat(grid.batches(0), how="diagonal")
    filled = [column for column in frame.drop(ROW) if column.count()]
    rows = zip(frame[ROW], *(column.fill_null("") for column in filled), strict=True)
    lines = [(number, line) for number, *line in rows if any(line)]
    above = [grid.names] if grid.names else []
    while lines and _is_heading(lines[0][1]):
        above.append(lines.pop(0)[1])
    is_counted = counts_up([line[0] for _, line in lines])
    # R's write.table gives row names no header cell.
    has_row_names = any(
        (line[0].lower() in ROW_NAMES and all(line[1:]))
        or (is_counted and all(line[:-1]) and not line[-1])
        for line in above
    )
    matrix = []
    for number, line in lines:
        for cell in filterfalse(cells.is_number, line := line[has_row_names:]):
            raise InputError(f"{path.name}, row {number}: {cell!r} is not a number.")
        matrix.append(list(map(cells.as_float, line)))
    return [[int(value) if value.is_integer() else value for value in row] for row in matrix]


def _is_heading(line: list[str]) -> bool:
    return line[0].lower() in ROW_NAMES or not any(map(cells.is_number, line))


def with_attributes(bank: Bank, path: Path) -> Bank:
    """The bank with the columns of an attribute table. Rows for other items are left out."""
    records = _by_id(path, ("id",))
    if absent := [item for item in bank.ids if item not in records]:
        advice = "Add one for each."
        if others := sorted(records.keys() - set(bank.ids)):
            advice = f"If its {listing(others)} should be the same, correct the ids; else add rows."
        raise InputError(f"{path.name} has no row for item {listing(absent)}. {advice}")
    added = {name: tuple(records[i][name] for i in bank.ids) for name in records[bank.ids[0]]}
    for name, values in added.items():
        if bank.attributes.get(name, values) != values:
            raise InputError(f"{path.name} and the bank disagree about {name}. Keep one of them.")
    return bank.with_attributes(added)


def read_passages(path: Path, id_column: str | None = None) -> dict[str, Record]:
    """Each passage's attributes, by its id."""
    renamed = dict(zip(("lb", "ub"), BOUNDS, strict=True))
    names = (*([id_column.lower()] if id_column else []), *USUAL_NAMES, "id")
    return {
        passage: {renamed.get(name, name): value for name, value in record.items() if value}
        for passage, record in _by_id(path, names).items()
    }


def read_constraints(path: Path) -> list[Record]:
    """The rows of a TestDesign table that are switched on, as a design file would state them."""
    constraints = []
    for row, record in _records(path, _HEADER):
        if absent := [name.upper() for name in _HEADER[:3] if name not in record]:
            raise InputError(f"{path.name} has no column {listing(absent)}. Is it the right file?")
        with within(f"{path.name}, row {row}"):
            if _keyword(record, "onoff", _SWITCH):
                name = record.get("constraint_id") or record.get("constraint") or f"row {row}"
                constraints.append(ContentConstraint(name=name, **_translated(record)).given())
    if not constraints:
        raise InputError(f"{path.name} has no constraint that is switched on.")
    return constraints


def _translated(record: Record) -> Record:
    kind, what = _keyword(record, "type", _TYPES), _keyword(record, "what", _WHATS)
    condition, stated = _cell(record, "condition"), {"type": kind, "what": what}
    if kind in ("count", "sum", "mean"):
        stated |= {"min": _bound(record, "lb"), "max": _bound(record, "ub")}
    if kind in ("sum", "mean", "order"):
        if not (found := _MEASURE.fullmatch(condition)):
            raise InputError(f"CONDITION is {condition[:60]!r}, but must start with an attribute.")
        return stated | {
            "attribute": found[1],
            "where": (found[2] or found[3] or "").strip() or None,
        }
    if _PER_PASSAGE.fullmatch(condition):
        return stated | {"what": "items", "per": PASSAGE}
    if kind == "count" and _WHOLE_TEST.fullmatch(condition) and not is_reopening():
        return stated
    # Only a count goes by a column's levels. Elsewhere a lone name is a logical column.
    has_levels = _NAME.fullmatch(condition) and (kind == "count" or is_reopening())
    return stated | {"per" if has_levels else "where": condition or None}


def _cell(record: Record, column: str) -> str:
    """Empty where blank, which R writes as NA."""
    text: str = record.get(column) or ""
    return "" if text.upper() == "NA" else text


def _keyword(record: Record, column: str, meanings: dict[str, Any]) -> Any:
    if (word := " ".join(_cell(record, column).lower().split())) not in meanings:
        # The nearest spelling is no guide: to "never include" it is "include".
        choices = ", ".join(filter(None, meanings))
        found = record[column] or "blank"
        raise InputError(f"{column.upper()} is {found}, which is unknown. Choose from: {choices}.")
    return meanings[word]


def _bound(record: Record, column: str) -> float | None:
    if not (cell := _cell(record, column)):
        return None
    if not cells.is_number(cell):
        raise InputError(f"{column.upper()} is {cell!r}, but must be a number or blank.")
    if _THOUSANDS.fullmatch(cell):
        meant = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
        refuse_new(f"{column.upper()} is {cell!r}. Write {meant}, whichever is meant.")
    return cells.as_float(cell)


def _by_id(path: Path, id_names: tuple[str, ...]) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for row, record in _records(path, id_names):
        if not (column := next((name for name in id_names if name in record), None)):
            raise InputError(f"{path.name} needs a column of ids, headed {' or '.join(id_names)}.")
        if (name := record.pop(column)) is None or name in records:
            fault = f"{name} is listed twice" if name else "the id is blank"
            raise InputError(f"{path.name}, row {row}: {fault}.")
        records[name] = record
    return records


def _records(path: Path, expected: tuple[str, ...]) -> Iterator[tuple[int, Record]]:
    """Each row's number, and its cells by lower-case column name."""
    table = open_table(path, lambda name: name.lower() in expected)
    columns = table.lower_case()
    if table.columns and table.columns[0].lower() in ROW_NAMES:
        del columns[table.columns[0].lower()]
    for row in table.read().iter_rows(named=True):
        yield row[ROW], {name: row[written] for name, written in columns.items()}
