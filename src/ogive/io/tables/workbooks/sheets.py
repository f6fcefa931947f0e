"""A sheet of any workbook as a grid: numbers with all their digits, and wording as it is shown."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive._core.text import letters
from ogive.io.tables.grids import ROW, FrameGrid, clean
from ogive.io.tables.limits import check_sparseness
from ogive.io.tables.workbooks import number_formats

#: A `kind` is text, number, truth, error, or formula if the cell holds one with no value. Where
#: a file does not store what is `shown`, its `format` says.
CONTENTS = pl.Schema(dict.fromkeys(["kind", "value", "format", "shown"], pl.String()))
#: Rows and columns count from 1. A `content` is a row of CONTENTS, which many cells may share.
PLACES = pl.Schema({"row": pl.Int64(), "column": pl.Int64(), "content": pl.UInt32()})

_KIND, _VALUE, _FORMAT, _SHOWN = map(pl.col, ("kind", "value", "format", "shown"))
_DAY = 86_400_000  # milliseconds
#: Excel takes 1900 for a leap year, so days before its March count from one day later.
_EPOCH, _EPOCH_1904, _LEAP_DAY = datetime(1899, 12, 30), datetime(1904, 1, 1), 60
_LAST_DAY = 2_958_465


class Cells(NamedTuple):
    contents: pl.DataFrame
    places: pl.DataFrame


class Sheet(NamedTuple):
    """`cells` reads the sheet, a part at a time."""

    name: str
    is_visible: bool
    cells: Callable[[], Iterable[Cells]]
    from_1904: bool = False


class SheetGrid(FrameGrid):
    def __init__(self, sheet: Sheet, name: str) -> None:
        contents, cells = _filled(sheet.cells())
        contents = _plain(contents, sheet.from_1904)
        self._first_column = cells.select(pl.col("column").min()).item() or 1
        # A whole number in no format keeps all its digits: it may be a long id.
        is_whole = (_FORMAT.fill_null("General") == "General") & (pl.col("number") % 1 == 0)
        is_plain = (_KIND == "number") & (_SHOWN == _VALUE).fill_null(is_whole)
        may_differ = (_KIND != "text") & ~is_plain.fill_null(False) | (_SHOWN != _VALUE)
        differs = contents.select(may_differ & (not is_reopening())).to_series()
        stored = cells.filter(differs.gather(cells["content"]))
        self._as_stored = stored.drop("content").hstack(contents[stored["content"]])
        frame = self._spread(contents["value"], cells, name) if cells.height else pl.DataFrame()
        super().__init__(frame, name, f"the sheet {sheet.name!r}", named=False)

    def batches(self, skip: int, integers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        pending = self._as_stored.filter(_KIND == "formula", pl.col("row") >= skip)
        for row, column in pending.head(1)["row", "column"].rows():
            raise InputError(
                f"{self._place(row, column)} holds a formula, but not its value. Open the workbook "
                "in a spreadsheet program, have it recalculate, and save it."
            )
        shown = [
            pl.col(ROW).replace_strict(texts, default=pl.col(str(at))).alias(str(at))
            for at in sorted(self.shown_columns)
            if (texts := self._shown(at + self._first_column, skip))
        ]
        for batch in super().batches(skip, set(integers) - self.shown_columns):
            yield batch.with_columns(clean(batch.select(shown))) if shown else batch

    def _shown(self, column: int, skip: int) -> dict[int, str]:
        """By row, what those of a column's cells show that do not simply hold text."""
        texts = {}
        cells = self._as_stored.filter(pl.col("column") == column, pl.col("row") > skip)
        for row, _, kind, value, code, shown, number in cells.iter_rows():
            if kind == "error":
                raise InputError(f"{self._place(row, column)} shows {value}. Correct its formula.")
            if not shown:
                shown = number_formats.shown(number, code or "") if kind == "number" else value
            if shown is None and self.allows_dates and number_formats.is_date_or_time(code or ""):
                shown = value.removesuffix(" 00:00:00")
            if shown is None:
                raise InputError(
                    f"{self._place(row, column)} is a date, or a number in a format ({code}) that "
                    "Ogive cannot show as you see it. Format the cell as Text, and type it again."
                )
            texts[row] = shown
        return texts

    def _spread(self, values: pl.Series, cells: pl.DataFrame, name: str) -> pl.DataFrame:
        row, column = cells.select(pl.col("row", "column").max()).row(0)
        if cells.select(pl.col("row").min()).item() < 1:
            raise ValueError("its rows do not count from 1")
        width = column - self._first_column + 1
        advice = f"Delete what strays into row {row:,} or column {letters(column)}."
        check_sparseness(name, row, width, cells.height, advice)
        places = (cells["column"] - self._first_column) * row + cells["row"] - 1
        sources = pl.repeat(None, row * width, dtype=pl.UInt32, eager=True)
        values = values.gather(sources.scatter(places, cells["content"]))
        return pl.DataFrame({str(at): values.slice(at * row, row) for at in range(width)})

    def _place(self, row: int, column: int) -> str:
        header = self.headers.get(column - self._first_column)
        return f"{self.name}, row {row}: {header or 'a cell'} ({letters(column)}{row})"


def _filled(parts: Iterable[Cells]) -> Cells:
    """The parts as one, without their empty cells."""
    contents, places, count = [CONTENTS.to_frame()], [PLACES.to_frame()], 0
    for part in parts:
        contents.append(part.contents)
        places.append(part.places.with_columns(pl.col("content") + count))
        count += part.contents.height
    whole = pl.concat(contents, rechunk=True).with_columns(_VALUE.replace("", None))
    is_filled = pl.lit(whole["value"].is_not_null()).gather(pl.col("content"))
    return Cells(whole, pl.concat(places).filter(is_filled))


def _plain(cells: pl.DataFrame, from_1904: bool) -> pl.DataFrame:
    """With each value as a CSV file would hold it, and in `number` as the sheet does."""
    is_number, number = _KIND == "number", pl.col("number")
    words = ("true", "false") if is_reopening() else ("TRUE", "FALSE")
    truth = pl.when(_VALUE.is_in(["1", "true"])).then(pl.lit(words[0])).otherwise(pl.lit(words[1]))
    cells = cells.with_columns(number=pl.when(is_number).then(_VALUE).cast(pl.Float64))
    cells = _changed(cells, is_number, number.cast(pl.String).str.strip_suffix(".0"))
    cells = _changed(cells, _KIND == "truth", truth)
    codes = cells["format"].drop_nulls().unique().to_list()
    # A date must not pass for the number that stores it: 1.5 may have turned into 1 May.
    if dates := list(filter(number_formats.is_date_or_time, codes)):
        days = number.clip(0, _LAST_DAY) + ((number < _LEAP_DAY) & (not from_1904)).cast(pl.Int8)
        since = pl.duration(milliseconds=(days * _DAY).round())
        moment = since + (_EPOCH_1904 if from_1904 else _EPOCH)
        cells = _changed(cells, is_number & _FORMAT.is_in(dates), moment.dt.to_string("%F %T"))
    if is_reopening():
        return cells
    # In any column, a header too, leading zeros are part of a name such as 007.
    if padded := [code for code in codes if re.fullmatch("00+", code)]:
        is_padded = is_number & _FORMAT.is_in(padded) & _VALUE.str.contains(r"^\d+$")
        cells = _changed(cells, is_padded, _VALUE.str.zfill(_FORMAT.str.len_chars()))
    if cells["shown"].count():
        cells = _changed(cells, is_number & (_SHOWN.str.strip_chars_start("0") == _VALUE), _SHOWN)
    return cells


def _changed(cells: pl.DataFrame, which: pl.Expr, value: pl.Expr) -> pl.DataFrame:
    return cells.with_columns(value=pl.when(which).then(value).otherwise(_VALUE))
