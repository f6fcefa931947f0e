"""Excel and OpenDocument workbooks."""

import fastexcel
import polars as pl

from ogive.errors import InputError, suggestion
from ogive.files.grids import FrameGrid
from ogive.files.text import File


def sheet_grids(file: File, sheet: str | None) -> list[FrameGrid]:
    """The sheet of this name, or every visible one."""
    try:
        book = fastexcel.read_excel(file.content)
        if sheet is not None and sheet not in book.sheet_names:
            hint = suggestion(sheet, book.sheet_names)
            raise InputError(f"{file.name} has no sheet {sheet!r}.{hint}")
        names = [sheet] if sheet else [n for n in book.sheet_names if _is_visible(book, n)]
        places = [f"{file.name}#{name}" if len(names) > 1 else file.name for name in names]
        return [
            FrameGrid(_cells(book, name), place, f"the sheet {name!r}", named=False)
            for name, place in zip(names, places, strict=True)
        ]
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} cannot be read as a workbook: {cause}") from None


def _is_visible(book: fastexcel.ExcelReader, name: str) -> bool:
    return book.load_sheet(name, header_row=None, n_rows=0).visible == "visible"


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text, from the sheet's first row."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width:
        return pl.DataFrame()
    batch, faults = sheet.to_arrow_with_errors()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = list(map(_in_full, pl.DataFrame(batch), numbers))
    # A failed formula arrives as a blank, which would pass for a default or for no answer.
    for fault in faults.errors if faults else ():
        row, column = fault.offset_position
        columns[column][row] = "#N/A" if "Error(NA)" in fault.detail else "#ERROR!"
    return pl.DataFrame(columns)


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that the library rounds away when it gives a number as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~rounded, numbers.cast(pl.String))
