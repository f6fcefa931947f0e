"""OpenDocument, which stores what each cell shows beside its value."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from ogive.io.tables.workbooks.archives import Archive
from ogive.io.tables.workbooks.sheets import CELLS, Sheet
from ogive.io.tables.workbooks.superscripts import with_script

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_LIBRE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ROW, _CELL_TAGS = f"{_TABLE}table-row", (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
_LINE, _TYPE, _VALUE = f"{_TEXT}p", f"{_OFFICE}value-type", f"{_OFFICE}value"
_ROWS, _COLUMNS = f"{_TABLE}number-rows-repeated", f"{_TABLE}number-columns-repeated"
_STYLES = f"{_OFFICE}automatic-styles/{_STYLE}style"
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}

#: Its cells are wordy and do not say where they are, so ordinary files pack far tighter.
_MAX_EXPANSION = 400
#: What a cell is counted as, beyond its text, when a file asks for it to be repeated.
_CELL_BYTES = 64

#: "super" or "sub", by the name of each style that moves text off the line.
Positions = dict[str, str]


def sheets(archive: Archive) -> list[Sheet]:
    archive.max_expansion = _MAX_EXPANSION
    cells: dict[Element, list[tuple[Any, ...]]] = {}
    rows_read: dict[Element, int] = {}
    positions: Positions = {}
    for root, is_whole in archive.growing("content.xml"):
        tables = root.findall(f"{_OFFICE}body/{_OFFICE}spreadsheet/{_TABLE}table")
        if tables and not cells:  # Styles come first, so they are whole by now.
            positions = _positions(root)
        for table in tables:
            for row in _finished_rows(table, is_whole or table is not tables[-1]):
                first = rows_read.get(table, 0) + 1
                rows_read[table] = first + max(int(row.get(_ROWS, 1)), 1) - 1
                numbers = range(first, rows_read[table] + 1)
                cells.setdefault(table, []).extend(_cells(archive, row, numbers, positions))
    hidden = {
        style.get(f"{_STYLE}name")
        for style in root.iterfind(_STYLES)
        if any(part.get(f"{_TABLE}display") == "false" for part in style)
    }
    return [
        Sheet(
            table.get(f"{_TABLE}name", ""),
            table.get(f"{_TABLE}style-name") not in hidden,
            partial(iter, [pl.DataFrame(cells.get(table, []), CELLS, orient="row")]),
        )
        for table in tables
    ]


def _finished_rows(parent: Element, is_whole: bool) -> Iterator[Element]:
    """Take the rows that have been parsed to their end, also from groups of rows."""
    children = list(parent)
    for child in children:
        if child.tag != _ROW and "row" in child.tag:
            yield from _finished_rows(child, is_whole or child is not children[-1])
        elif child.tag == _ROW and (is_whole or child is not children[-1]):
            yield child
    parent[:] = [] if is_whole else children[-1:]


def _cells(
    archive: Archive, row: Element, numbers: range, styles: Positions
) -> list[tuple[Any, ...]]:
    found, last, first_row, is_one_row = [], 0, numbers[0], len(numbers) == 1
    for cell in row:
        if cell.tag not in _CELL_TAGS:
            continue
        repeats = cell.get(_COLUMNS)
        first, last = last + 1, last + (max(int(repeats), 1) if repeats else 1)
        kind, value, shown = _content(archive, cell, styles)
        if value and is_one_row and first == last:
            found.append((first_row, first, kind, value, None, shown))
        elif value:
            columns = range(first, last + 1)
            archive.count(len(numbers) * len(columns) * (_CELL_BYTES + len(value) + len(shown)))
            found += [(r, c, kind, value, None, shown) for r in numbers for c in columns]
    return found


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


def _positions(root: Element) -> Positions:
    """A style gives its height as "super" or "sub", or as a percentage."""
    found = {}
    for style in root.iterfind(_STYLES):
        for height in (part.get(f"{_STYLE}text-position", "0") for part in style):
            if not height.startswith("0"):
                is_low = height.startswith(("sub", "-"))
                found[style.get(f"{_STYLE}name", "")] = "sub" if is_low else "super"
    return found
