"""Excel's own format, Office Open XML."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from ogive.io.tables.workbooks.archives import Archive, finished_children
from ogive.io.tables.workbooks.number_formats import built_in
from ogive.io.tables.workbooks.sheets import CELLS, Sheet
from ogive.io.tables.workbooks.superscripts import with_script

_CELLS_AT_ONCE = 2**16
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
_RAW = pl.Schema(
    {"row": pl.Int64(), "formula": pl.Boolean()}
    | dict.fromkeys(["place", "type", "style", "value"], pl.String())
)
_TRUE = ("1", "true")


def sheets(archive: Archive) -> list[Sheet]:
    path = next(path for kind, path in _links(archive, "").values() if kind == "officeDocument")
    book, links = archive.tree(path), _links(archive, path)
    parts = dict(links.values())
    strings = _strings(archive, parts["sharedStrings"]) if "sharedStrings" in parts else []
    formats = _formats(archive.tree(parts["styles"])) if "styles" in parts else []
    is_stale = any(e.get("fullCalcOnLoad") in _TRUE for e in book.iterfind("{*}calcPr"))
    from_1904 = any(e.get("date1904") in _TRUE for e in book.iterfind("{*}workbookPr"))
    lookups = pl.Series(strings, dtype=pl.String), pl.Series(formats, dtype=pl.String)
    found = []
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        kind, part = links[next(value for name, value in sheet.items() if name.endswith("}id"))]
        if kind == "worksheet":
            cells = partial(_cells, archive, part, *lookups, is_stale)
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
    parts = archive.growing(part)
    return [_text(each) for root, whole in parts for each in finished_children(root, whole)]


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
    archive: Archive, part: str, strings: pl.Series, formats: pl.Series, is_stale: bool
) -> Iterator[pl.DataFrame]:
    kind, value, is_formula = pl.col("type").fill_null("n"), pl.col("value"), pl.col("formula")
    # A program that writes formulas without working them out leaves nothing, or a 0.
    is_pending = is_formula & (kind != "str") & value.fill_null("").is_in(["", *["0"] * is_stale])
    for raw in _raw_cells(archive, part):
        shared = raw.select(pl.when((kind == "s") & (value != "")).then(value).cast(pl.UInt32))
        texts = strings.gather(shared.to_series())
        archive.count(int(texts.str.len_bytes().sum()))
        styles = raw["style"].fill_null("0").cast(pl.UInt32)
        cells = raw.select(
            "row",
            "column",
            kind=pl.when(is_pending)
            .then(pl.lit("formula"))
            .otherwise(
                kind.replace_strict({"n": "number", "b": "truth", "e": "error"}, default="text")
            ),
            value=pl.when(is_pending).then(pl.lit("=")).otherwise(pl.coalesce(texts, value)),
            format=formats.gather(styles, null_on_oob=True),
            shown=None,
        )
        yield cells.cast(CELLS)


def _raw_cells(archive: Archive, part: str) -> Iterator[pl.DataFrame]:
    """Elements are dropped as soon as they are read: keeping them doubles the time."""
    found: dict[str, list[Any]] = {name: [] for name in _RAW}
    number = 0
    for root, is_whole in archive.growing(part):
        space = root.tag.removesuffix("worksheet")
        value, formula, inline = (f"{space}{tag}" for tag in ("v", "f", "is"))
        if (data := root.find(f"{space}sheetData")) is None:
            continue
        has_formulas, has_inline = (any(True for _ in data.iter(tag)) for tag in (formula, inline))
        cells = []
        for row in finished_children(data, is_whole):
            number = int(row.get("r", number + 1))
            cells += (own := row.findall(f"{space}c"))
            found["row"] += [number] * len(own)
        found["place"] += [cell.get("r") for cell in cells]
        found["type"] += [cell.get("t") for cell in cells]
        found["style"] += [cell.get("s") for cell in cells]
        found["formula"] += [has_formulas and cell.find(formula) is not None for cell in cells]
        found["value"] += [
            _text(text)
            if has_inline and (text := cell.find(inline)) is not None
            else cell.findtext(value)
            for cell in cells
        ]
        if is_whole or len(found["row"]) > _CELLS_AT_ONCE:
            yield _with_columns(pl.DataFrame(found, _RAW))
            found = {name: [] for name in _RAW}


def _with_columns(frame: pl.DataFrame) -> pl.DataFrame:
    letters = frame["place"].str.strip_chars_end("0123456789")
    numbers = {name: _column_number(name) for name in letters.drop_nulls().unique()}
    column = letters.replace_strict(numbers, default=None, return_dtype=pl.Int64)
    if not column.has_nulls():
        return frame.with_columns(column=column)
    # A cell that does not give its place follows the one before it.
    count = pl.int_range(1, pl.len() + 1)
    gaps = (pl.col("column") - count).forward_fill().fill_null(0)
    return frame.with_columns(column=column).with_columns(column=(count + gaps).over("row"))


def _column_number(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"it has no column {letters!r}")
    return sum(26**at * (ord(letter) - ord("@")) for at, letter in enumerate(reversed(letters)))
