"""Excel's own format, Office Open XML."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from ogive.io.tables.workbooks.archives import Archive
from ogive.io.tables.workbooks.elements import Elements
from ogive.io.tables.workbooks.number_formats import built_in
from ogive.io.tables.workbooks.sheets import CONTENTS, Cells, Sheet
from ogive.io.tables.workbooks.superscripts import with_script

_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
#: The row in a place such as r="B2", where programs put that: first among the attributes.
_ROW_IN_PLACE = r'\A(<[a-z:]+ r="[A-Z]*)[0-9]+"'
_ROW_NUMBER = r"""\sr\s*=\s*["']([^"']*)"""
_CELLS = pl.Schema(CONTENTS | {"place": pl.String()})
_KINDS = {"n": "number", "b": "truth", "e": "error"}
_TRUE = ("1", "true")


def sheets(archive: Archive) -> list[Sheet]:
    path = next(path for kind, path in _links(archive, "").values() if kind == "officeDocument")
    book, links = archive.tree(path), _links(archive, path)
    parts = dict(links.values())
    strings = _strings(archive, parts["sharedStrings"]) if "sharedStrings" in parts else []
    formats = _formats(archive.tree(parts["styles"])) if "styles" in parts else []
    is_stale = any(e.get("fullCalcOnLoad") in _TRUE for e in book.iterfind("{*}calcPr"))
    from_1904 = any(e.get("date1904") in _TRUE for e in book.iterfind("{*}workbookPr"))
    describe = partial(_cell, dict(enumerate(strings)), dict(enumerate(formats)), is_stale)
    found = []
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        kind, part = links[next(value for name, value in sheet.items() if name.endswith("}id"))]
        if kind == "worksheet":
            cells = partial(_cells, archive, part, describe)
            is_visible = sheet.get("state", "visible") == "visible"
            found.append(Sheet(sheet.attrib["name"], is_visible, cells, from_1904))
    return found


def _links(archive: Archive, part: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that this one refers to, by its id."""
    folder, name = posixpath.split(part)
    links = archive.tree(posixpath.join(folder, "_rels", f"{name}.rels"))
    return {
        link.attrib["Id"]: (
            posixpath.basename(link.attrib["Type"]),
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in links
    }


def _strings(archive: Archive, part: str) -> list[str]:
    strings, elements = [], Elements(archive, part, "si")
    for texts in elements.texts():
        found, order = elements.described(texts, lambda si: (_text(si),), pl.Schema({"text": str}))
        strings += found["text"].gather(order).to_list()
    return strings


def _text(string: Element) -> str:
    """Plain, or in runs of different fonts. A guide to its pronunciation is no part of it."""
    space = string.tag.removesuffix("si").removesuffix("is")
    text = string.findtext(f"{space}t") or ""
    for run in string.findall(f"{space}r"):
        height = run.find(f"{space}rPr/{space}vertAlign")
        position = None if height is None else height.get("val", "").removesuffix("script")
        text += with_script(run.findtext(f"{space}t") or "", position)
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


def _formats(styles: Element) -> list[str]:
    """The number format of each style of cell."""
    own = {e.get("numFmtId"): e.get("formatCode") for e in styles.iterfind("{*}numFmts/{*}numFmt")}
    numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [own.get(number) or built_in(int(number)) for number in numbers]


def _cells(
    archive: Archive, part: str, describe: Callable[[Element], tuple[Any, ...]]
) -> Iterator[Cells]:
    elements, last_row = Elements(archive, part, "c", parents="row"), 0
    for texts in elements.texts():
        alike = texts.str.replace(_ROW_IN_PLACE, '${1}"')
        contents, order = elements.described(alike, describe, _CELLS)
        archive.count(int(contents["value"].str.len_bytes().cast(pl.Int64).gather(order).sum()))
        is_row = contents["kind"].is_null().gather(order)
        rows = texts.filter(is_row).str.extract(_ROW_NUMBER).cast(pl.Int64)
        rows = _counted_on(pl.concat([pl.Series([last_row]), rows]))
        letters = contents["place"].str.strip_chars_end("0123456789")
        numbers = {name: _column_number(name) for name in letters.drop_nulls().unique()}
        columns = letters.replace_strict(numbers, default=None, return_dtype=pl.Int64).gather(order)
        columns = _counted_on(columns.scatter(is_row.arg_true(), 0))
        places = {"row": rows.gather(is_row.cum_sum()), "column": columns, "content": order}
        last_row = rows[-1]
        yield Cells(contents.drop("place"), pl.DataFrame(places))


def _counted_on(numbers: pl.Series) -> pl.Series:
    """A row or cell that does not give its place follows the one before it."""
    count = pl.int_range(len(numbers), eager=True)
    return count + (numbers - count).forward_fill()


def _cell(
    strings: dict[int, str], formats: dict[int, str], is_stale: bool, cell: Element
) -> tuple[str | None, ...]:
    """A row of _CELLS, which is empty for the start of a row."""
    if (tag := cell.tag)[-1] != "c":
        return None, None, None, None, None
    space, kind, style = tag[:-1], cell.get("t", "n"), cell.get("s")
    value = cell.findtext(f"{space}v", "")
    if not value and (inline := cell.find(f"{space}is")) is not None:
        value = _text(inline)
    # A program that writes formulas without working them out leaves nothing, or a 0.
    is_missing = kind != "str" and (not value or (is_stale and value == "0"))
    if is_missing and cell.find(f"{space}f") is not None:
        return "formula", "=", None, None, cell.get("r")
    if kind == "s" and value:
        value = strings[int(value)]
    return _KINDS.get(kind, "text"), value, formats.get(int(style or 0)), None, cell.get("r")


def _column_number(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"it has no column {letters!r}")
    return sum(26**at * (ord(letter) - ord("@")) for at, letter in enumerate(reversed(letters)))
