"""Tables: finding the header among a grid's rows, and reading what lies under it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low

import polars as pl

from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.io.tables import cells
from ogive.io.tables.containers import Source, open_grids
from ogive.io.tables.grids import ROW, CellGrid, FrameGrid

#: Whether a cell is a column name that the caller expects. It tells a header from a title.
Expected = Callable[[str], bool]

#: What R and pandas call a column of row names.
ROW_NAMES = ("", "unnamed: 0", "x", "...1", "__index_level_0__")

_TEXT_COLUMN = re.compile(
    r"(.*_)?id|(passage_)?text|(option|match)[ _.]?\d+|key(_text|_number)?|tolerance", re.IGNORECASE
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class Table:
    """The rows of `grid` after the first `skip`, under the column names `header`."""

    def __init__(self, grid: CellGrid, header: Sequence[str], skip: int) -> None:
        self.name, self.labels, self._grid, self._skip = grid.name, grid.labels, grid, skip
        self._is_below_title = skip > 1 and list(header) not in (grid.names, *grid.head[:1])
        body = [row for row in grid.head[skip:] if any(row)]
        self._places: dict[str, int] = {}
        for at, name in enumerate(header):
            if name in self._places and name:
                advice = "Rename one." + " If it has no header, set layout." * cells.is_number(name)
                raise InputError(f"{self.name} has two columns called {name!r}. {advice}")
            if name == "*" or (name.startswith("^") and name.endswith("$")):
                # Polars would take it for a pattern that selects other columns.
                raise InputError(f"{self.name}: a column cannot be called {name!r}. Rename it.")
            # One column may go without a name, as row names do, if it is filled in.
            if name or (body and "" not in self._places and all(any(r[at : at + 1]) for r in body)):
                self._places[name] = at
        self.columns = list(self._places)
        grid.expected_cells = max(self._places.values(), default=-1) + 1
        grid.headers = {at: name for name, at in self._places.items()}
        self.read_as_shown(name for name in self.columns if is_text_column(name))

    @classmethod
    def under_header(cls, grid: CellGrid, expected: Expected) -> "Table":
        if grid.names is not None:
            return cls(grid, grid.names, 0)
        if not any(map(any, grid.head)):
            raise InputError(f"{grid.name} is empty.")
        at = header_row(grid, expected)
        at = _first_full_row(grid.head) if at is None else at
        header, body = grid.head[at], [row for row in grid.head[at + 1 :] if any(row)]
        # R's write.table gives row names no header cell. With commas it would be a stray one.
        one_short = all(len(row) == len(header) + 1 and row[-1] for row in body)
        if body and one_short and grid.separator != ",":
            header = ["", *header]
        return cls(grid, header, at + 1)

    @classmethod
    def of_rows(cls, frame: pl.DataFrame, source: CellGrid) -> "Table":
        """Rows that were picked or rearranged from `source`, with their numbers there in ROW."""
        body, numbers = frame.drop(ROW), frame[ROW].cast(pl.UInt32)
        grid = FrameGrid(body, source.name, source.description, row_numbers=numbers)
        return cls(grid, body.columns, 0)

    @property
    def description(self) -> str:
        below_title = f", with its header in row {self._skip}" if self._is_below_title else ""
        return self._grid.description + below_title

    def read_as_shown(self, columns: Iterable[str | None]) -> None:
        """Take these columns of a workbook as it shows them, 25% and not 0.25."""
        self._grid.shown_columns |= {self._places[name] for name in columns if name is not None}

    def sample(self, column: str) -> list[str]:
        """The filled cells near the top of a column."""
        at = self._places[column]
        return [row[at] for row in self._grid.head[self._skip :] if any(row[at : at + 1])]

    def row_names(self) -> list[str]:
        """The columns that R or pandas made of row names."""
        first = [name for name in self.columns[:1] if name.lower() in ROW_NAMES]
        return first or [name for name in self.columns if not name]

    def lower_case(self) -> dict[str, str]:
        """Each column's name as written, by its name in lower case."""
        counts = Counter(name.lower() for name in self.columns)
        if twins := [name for name in self.columns if counts[name.lower()] > 1]:
            raise InputError(f"{self.name}: columns {listing(twins)} differ only in case.")
        return {name.lower(): name for name in self.columns}

    def batches(self, integers: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """The filled rows, with their numbers in ROW. See `CellGrid.batches` for `integers`."""
        names = {str(at): name for name, at in self._places.items()} | {ROW: ROW}
        for batch in self._grid.batches(self._skip, {self._places[name] for name in integers}):
            for stray in (column for column in batch if column.name not in names):
                if stray.null_count() < len(stray):
                    raise self._unnamed(batch.filter(stray.is_not_null()), stray.name)
            named = batch.select(list(names)).rename(names)
            # In a frame or an array, a row of gaps is a person who answered nothing.
            if self._grid.names is None and not self._grid.is_array:
                named = _without_empty_rows(named)
            if named.height:
                yield named

    def read(self, limit: int | None = None) -> pl.DataFrame:
        """All the rows as text, and ROW. Stops early once it has more than `limit`."""
        parts = [pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String) | {ROW: pl.UInt32})]
        for batch in self.batches():
            parts.append(batch)
            if limit is not None and sum(map(len, parts)) > limit:
                break
        return _with_plain_numbers(_without_empty_rows(pl.concat(parts)), self._grid.separator)

    def numbers(self, frame: pl.DataFrame, column: str) -> pl.Series:
        """A column of the rows that were `read`, each of whose cells must be a number or blank."""
        numbers = frame.select(cells.number(pl.col(column)).alias(column)).to_series()
        faulty = frame.filter(numbers.is_null() & frame[column].is_not_null())
        for row, text in faulty[ROW, column].rows():
            raise InputError(f"{self.name}, row {row}: {column} is {text!r}, but must be a number.")
        return numbers

    def _unnamed(self, rows: pl.DataFrame, column: str) -> InputError:
        advice = (
            "Put quotes round any cell that holds the separator, as a decimal comma may. Or else "
            "give the header a name for each column, starting with any column of row names."
        )
        return InputError(
            f"{self.name}, row {rows[ROW][0]}: {rows[column][0]!r} is in column "
            f"{int(column) + 1}, which has no header. {advice}"
        )


def is_id(name: str) -> bool:
    return name.lower() == "id"


def is_text_column(name: str) -> bool:
    """Whether a column holds names or text to show, even where that is made of digits."""
    return name.lower() in ROW_NAMES or _TEXT_COLUMN.fullmatch(name) is not None


def counts_up(labels: Sequence[str]) -> bool:
    """Whether these are only the numbers, from 0 or 1, that programs give to what has no name."""
    plain = [label.removeprefix("column_") for label in labels]
    return any(plain == [str(first + at) for at in range(len(plain))] for first in (0, 1))


def open_table(source: Source, expected: Expected = is_id, name: str = "the table") -> Table:
    return Table.under_header(open_grid(source, expected, name), expected)


def open_grid(source: Source, expected: Expected, name: str) -> CellGrid:
    """The source's grid; of a workbook's sheets, the only one that holds the table."""
    grids = open_grids(source, name)
    filled = [
        grid
        for grid in grids
        if grid.names or any(map(any, grid.head)) or (grid.is_array and grid.head)
    ]
    if not filled:
        raise InputError(f"{grids[0].name if len(grids) == 1 else name} is empty.")
    if len(filled) == 1:
        return filled[0]
    likely = [grid for grid in filled if header_row(grid, expected) is not None] or filled
    if len(likely) > 1:
        choices = listing([grid.name for grid in likely])
        raise InputError(f"several sheets could hold {name}. Name one of: {choices}.")
    return likely[0]


def header_row(grid: CellGrid, expected: Expected) -> int | None:
    """The first row with two expected names; else the first full row, if it has one."""
    for at, row in enumerate(grid.head):
        names = set(filter(expected, set(filter(None, row))))
        if len(names) >= 2:
            return at
        if _numbers_in(row) >= 3:
            break  # The data have begun.
    if not any(map(any, grid.head)):
        return None
    at = _first_full_row(grid.head)
    return at if any(map(expected, filter(None, grid.head[at]))) else None


def is_summary(label: str) -> bool:
    return _SUMMARY.fullmatch(label) is not None


def check_last_row(name: str, row: int, label: str | None) -> None:
    """Refuse the line of totals that a spreadsheet may have under its data."""
    if label and is_summary(label):
        raise InputError(f"{name}, row {row}: {label!r} looks like a summary. Delete that row.")


def _first_full_row(head: list[list[str]]) -> int:
    """Titles and export details are the rows above it: they fill fewer cells than the data."""
    counts = [sum(map(bool, row)) for row in head]
    usual = median_low(filter(None, counts))
    for at, (row, below) in enumerate(pairwise([*head, []])):
        # The header of row names is blank, or in R's text files left out.
        is_over_data = len(below) == len(row) + 1 and _numbers_in(below) > 0
        has_row_names = counts[at] > 1 and (not row[0] or is_over_data)
        if counts[at] + has_row_names >= usual or _numbers_in(row) >= 2:
            return at
    raise AssertionError("half the rows are at least as full as the median")


def _numbers_in(row: list[str]) -> int:
    return sum(map(cells.is_number, row[:100]))


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if any(not column.has_nulls() for column in frame if column.name != ROW):
        return frame
    return frame.filter(pl.any_horizontal(pl.lit(False), pl.exclude(ROW).is_not_null()))


def _with_plain_numbers(frame: pl.DataFrame, separator: str) -> pl.DataFrame:
    """In columns of numbers, NA becomes null, and commas become points if none has a point."""
    numeric = [column for column in frame.drop(ROW) if _holds_numbers(column)]
    has_points = any(column.str.contains(r"\.\d").any() for column in numeric)
    mark = "," if separator not in ("", ",") and not has_points else "."
    return frame.with_columns(
        column.replace("NA", None).str.replace(mark, ".", literal=True) for column in numeric
    )


def _holds_numbers(column: pl.Series) -> bool:
    if is_text_column(column.name):
        return False
    numbers = column.str.contains(f"^{cells.NUMBER}$")
    return numbers.any() and (numbers | (column == "NA")).all()
