"""OpenDocument, which stores what each cell shows beside its value."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from ogive.io.tables.workbooks.archives import Archive
from ogive.io.tables.workbooks.elements import Elements
from ogive.io.tables.workbooks.sheets import CONTENTS, Cells, Sheet
from ogive.io.tables.workbooks.superscripts import with_script

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_LIBRE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET, _ROW = f"{_TABLE}table", f"{_TABLE}table-row"
_CELL_TAGS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_LINE, _TYPE, _VALUE = f"{_TEXT}p", f"{_OFFICE}value-type", f"{_OFFICE}value"
_ROWS, _COLUMNS = f"{_TABLE}number-rows-repeated", f"{_TABLE}number-columns-repeated"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}

#: Its cells are wordy and do not say where they are, so ordinary files pack far tighter.
_MAX_EXPANSION = 400
#: What a cell is counted as, beyond its text, each time that a file has it repeated.
_CELL_BYTES = 64
#: What an element holds, the rows and columns that it stands for, and the sheet that it begins.
_ELEMENTS = pl.Schema(CONTENTS | dict.fromkeys(["rows", "columns", "sheet"], pl.Int64()))
_NOTHING = (None,) * len(CONTENTS)

#: "super" or "sub", by the name of each style that moves text off the line.
Positions = dict[str, str]


def sheets(archive: Archive) -> list[Sheet]:
    archive.max_expansion = _MAX_EXPANSION
    whole = "table-cell|covered-table-cell|style"
    elements = Elements(archive, "content.xml", whole, parents="table-row|table")
    book, last_row = _Book(archive), 0
    cells: dict[int | None, list[Cells]] = defaultdict(list)
    sheet = None
    for texts in elements.texts(repeats_end_with="</table:table-cell>"):
        found, order = elements.described(texts, book.describe, _ELEMENTS)
        size = pl.col("value").str.len_bytes() + pl.col("shown").str.len_bytes()
        spans = found.select("rows", "columns", "sheet", size=size).with_row_index("content")[order]
        for part in spans.with_columns(pl.col("sheet").forward_fill()).partition_by("sheet"):
            if part["sheet"][0] is not None:
                sheet, last_row = part["sheet"][0], 0
            cells[sheet].append(Cells(found[CONTENTS.names()], _places(archive, part, last_row)))
            last_row += int(part["rows"].sum())
    return [
        Sheet(name, table.get(f"{_TABLE}style-name") not in book.hidden, cells[at].copy)
        for at, table in enumerate(book.tables)
        if (name := table.get(f"{_TABLE}name"))  # Any other is the copy of a linked file's.
    ]


class _Book:
    """What has been met of the sheets, and of the styles, which come before them."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._positions: Positions = {}
        self.tables: list[Element] = []
        self.hidden: set[str | None] = set()

    def describe(self, element: Element) -> tuple[Any, ...]:
        """A row of _ELEMENTS."""
        if (tag := element.tag) in _CELL_TAGS:
            kind, value, shown = _content(self._archive, element, self._positions)
            return kind, value, None, shown, 0, max(int(element.get(_COLUMNS, 1)), 1), None
        if tag == _ROW:
            return *_NOTHING, max(int(element.get(_ROWS, 1)), 1), 0, None
        if tag == _SHEET:
            self.tables.append(element)
            return *_NOTHING, 0, 0, len(self.tables) - 1
        self._positions |= _positions(element)
        if any(part.get(f"{_TABLE}display") == "false" for part in element):
            self.hidden.add(element.get(f"{_STYLE}name"))
        return *_NOTHING, 0, 0, None


def _places(archive: Archive, spans: pl.DataFrame, last_row: int) -> pl.DataFrame:
    """The row and column of each filled cell, with its repeats written out."""
    rows, columns = pl.col("rows"), pl.col("columns")
    ends = columns.cum_sum()
    cells = spans.with_columns(
        row=rows.cum_sum() + last_row + 1,
        column=ends - pl.when(rows > 0).then(ends).forward_fill() + 1,
        rows=pl.when(rows > 0).then(rows).forward_fill(),
    ).filter(pl.col("size") > 0)
    repeats = rows.cast(pl.Float64) * columns - 1
    archive.count(int(cells.select((repeats * (pl.col("size") + _CELL_BYTES)).sum()).item()))
    for name, count in (("row", rows), ("column", columns)):
        cells = cells.with_columns(pl.int_ranges(pl.col(name) - count, name)).explode(name)
    return cells["row", "column", "content"]


def _content(archive: Archive, cell: Element, styles: Positions) -> tuple[str, str, str]:
    """A cell's kind, its value, and what it shows."""
    lines = cell.findall(_LINE)
    if len(lines) == 1 and not len(lines[0]) and not lines[0].keys():
        shown = lines[0].text or ""  # As nearly every cell is; this halves the time.
    else:
        shown = "\n".join(_text(archive, line, styles) for line in lines)
    kind = cell.get(_TYPE)
    if cell.get(_LIBRE_TYPE) == "error":
        return "error", shown, shown
    if kind in ("float", "percentage", "currency"):
        return "number", cell.attrib[_VALUE], shown
    if kind == "boolean":
        return "truth", cell.attrib[f"{_OFFICE}boolean-value"], shown
    if kind is None and cell.get(f"{_TABLE}formula") and not len(cell):
        return "formula", "=", ""
    stored = cell.get(f"{_OFFICE}{kind}-value") if kind in ("date", "string") else None
    return "text", stored or shown, shown


def _text(archive: Archive, element: Element, styles: Positions) -> str:
    if element.tag in _SPACES:
        archive.count(count := max(int(element.get(f"{_TEXT}c", 1)), 1))
        return _SPACES[element.tag] * count
    inner = "".join(_text(archive, part, styles) + (part.tail or "") for part in element)
    return with_script(
        (element.text or "") + inner, styles.get(element.get(f"{_TEXT}style-name", ""))
    )


def _positions(style: Element) -> Positions:
    """A style gives its height as "super" or "sub", or as a percentage."""
    heights = (part.get(f"{_STYLE}text-position", "0") for part in style)
    return {
        style.get(f"{_STYLE}name", ""): "sub" if height.startswith(("sub", "-")) else "super"
        for height in heights
        if not height.startswith("0")
    }
