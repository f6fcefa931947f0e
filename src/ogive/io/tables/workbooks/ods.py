"""OpenDocument, which stores what each cell shows beside its value."""

from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from ogive._core.arrays import Ints
from ogive.io.tables.workbooks.archives import Archive
from ogive.io.tables.workbooks.elements import Elements
from ogive.io.tables.workbooks.sheets import CONTENTS, PLACES, Cells, Sheet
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
        found, which = elements.described(texts, book.describe, _ELEMENTS)
        contents, order = found[CONTENTS.names()], which.to_numpy()
        size = pl.col("value").str.len_bytes() + pl.col("shown").str.len_bytes()
        spans = found.select("rows", "columns", size.fill_null(0)).to_numpy()
        starts = np.flatnonzero(found["sheet"].is_not_null().to_numpy()[order])
        for at, part in enumerate(np.split(order, starts)):
            if at:
                sheet, last_row = found["sheet"][int(part[0])], 0
            rows, columns, sizes = (each[part] for each in spans.T)
            places = _places(archive, part, rows, columns, sizes, last_row)
            cells[sheet].append(Cells(contents, places))
            last_row += int(rows.sum())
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
            return kind, value, None, shown, 0, _repeats(element.get(_COLUMNS)), None
        if tag == _ROW:
            return *_NOTHING, _repeats(element.get(_ROWS)), 0, None
        if tag == _SHEET:
            self.tables.append(element)
            return *_NOTHING, 0, 0, len(self.tables) - 1
        self._positions |= _positions(element)
        if any(part.get(f"{_TABLE}display") == "false" for part in element):
            self.hidden.add(element.get(f"{_STYLE}name"))
        return *_NOTHING, 0, 0, None


def _repeats(count: str | None) -> int:
    """Held far above any limit, and far below where sums overflow."""
    return min(max(int(count), 1), 2**30) if count else 1


def _places(
    archive: Archive, contents: Ints, rows: Ints, columns: Ints, sizes: Ints, last_row: int
) -> pl.DataFrame:
    """The row and column of each filled cell among these elements, with its repeats written out."""
    own_row = np.maximum.accumulate(np.arange(len(rows)) * (rows > 0))
    heights, ends = rows[own_row] * (sizes > 0), columns.cumsum()
    counts = heights * columns
    archive.count(int(((counts - 1.0).clip(0) * (sizes + _CELL_BYTES)).sum()))
    cells = np.repeat(np.arange(len(rows)), counts)
    up, left = np.divmod(counts.cumsum()[cells] - 1 - np.arange(len(cells)), columns[cells])
    row, column = (last_row + rows.cumsum())[cells] - up, (ends - ends[own_row])[cells] - left
    return pl.DataFrame([row, column, contents[cells]], PLACES, orient="col")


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
