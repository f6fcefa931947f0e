"""The binary format of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from ogive.io.tables.files import File
from ogive.io.tables.limits import check_expansion
from ogive.io.tables.workbooks.number_formats import built_in
from ogive.io.tables.workbooks.sheets import CONTENTS, PLACES, Cells, Sheet
from ogive.io.tables.workbooks.superscripts import with_script

#: By xlrd's type of cell. Its dates are numbers, which their format marks.
_KINDS = {1: "text", 2: "number", 3: "number", 4: "truth", 5: "error"}
_POSITIONS = {1: "super", 2: "sub"}
_FIRST_OWN_FORMAT = 164


def sheets(file: File) -> list[Sheet]:
    import xlrd

    with _damage():
        book = xlrd.open_workbook(
            file_contents=file.start(file.size),
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )
    formats = [
        book.format_map[number].format_str if number >= _FIRST_OWN_FORMAT else built_in(number)
        for number in (style.format_key for style in book.xf_list)
    ]
    return [
        Sheet(s.name, not s.visibility, partial(_cells, file, s, formats), bool(book.datemode))
        for s in book.sheets()
    ]


def _cells(file: File, sheet: Any, formats: list[str]) -> Iterator[Cells]:
    from xlrd import error_text_from_code

    contents: list[tuple[str, str, str, None]] = []
    places = []
    for row in range(sheet.nrows):
        for column, code in enumerate(sheet.row_types(row)):
            if kind := _KINDS.get(code):
                cell = sheet.cell(row, column)
                value = error_text_from_code[cell.value] if kind == "error" else str(cell.value)
                if runs := sheet.rich_text_runlist_map.get((row, column)):
                    value = _with_scripts(value, runs, sheet.book.font_list)
                places.append((row + 1, column + 1, len(contents)))
                contents.append((kind, value, formats[cell.xf_index], None))
    check_expansion(file.name, file.size, sum(len(content[1]) for content in contents))
    yield Cells(
        pl.DataFrame(contents, CONTENTS, orient="row"), pl.DataFrame(places, PLACES, orient="row")
    )


def _with_scripts(text: str, runs: list[tuple[int, int]], fonts: list[Any]) -> str:
    """Each run gives where it starts, and its font."""
    ends = [*(start for start, _ in runs[1:]), len(text)]
    return text[: runs[0][0]] + "".join(
        with_script(text[start:end], _POSITIONS.get(fonts[font].escapement))
        for (start, font), end in zip(runs, ends, strict=True)
    )


@contextmanager
def _damage() -> Iterator[None]:
    """xlrd raises whatever a damaged file happens to lead to."""
    try:
        yield
    except Exception as error:
        raise ValueError(error) from None
