"""Rows of cells as a container holds them, before any of them is taken for the header."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from types import MappingProxyType

import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.files import File
from ogive.io.tables.limits import MAX_TABLE_EXPANSION, check_expansion

#: The column that holds each row's number, as a spreadsheet would show it.
ROW = "\0row"
MAX_COLUMNS = 250_000

_MAX_HEAD_ROWS, _HEAD_CELLS = 200, 100_000
_BATCH_CELLS = 2**22
_MIN_BATCH_ROWS = 1000


class CellGrid(ABC):
    """`head` is the first rows, as text. `names` is the header, if the container keeps it apart.

    Batches have the columns "0", "1", … and ROW. Their cells are stripped text or null.
    """

    name: str
    description: str
    head: list[list[str]]
    names: list[str] | None = None
    separator: str = ""
    #: The file, where that is plain text.
    text_file: File | None = None
    is_array: bool = False
    #: Set this once the header is known, to be warned of a row that stops short.
    expected_cells: int = 0
    #: Also set then: each column's name, and the columns to read as a spreadsheet shows them.
    headers: Mapping[int, str] = MappingProxyType({})
    shown_columns: frozenset[int] = frozenset()
    #: Whether a date in those columns is read as 2010-01-31. In wording it is probably a mishap.
    allows_dates: bool = False
    #: For each column whose codes the file labels, as SPSS does, the label of each code.
    labels: Mapping[str, Mapping[str, str]] = MappingProxyType({})

    @abstractmethod
    def batches(self, skip: int, integers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        """The rows after the first `skip`. Columns in `integers` may come as Int8, for speed."""

    def keep_codes(self, codes: Collection[str]) -> None:  # noqa: B027
        """Give these as they are, even where the file declares them to be missing values."""

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise InputError(f"{self.name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


class FrameGrid(CellGrid):
    """A frame, in memory or in a Parquet file. Unless `named`, its header is among its rows.

    `packed_size` is that of its file, where that can hold far more text than it has bytes.
    Rows that were taken from another grid keep their numbers there, in `row_numbers`.
    """

    def __init__(
        self,
        frame: pl.DataFrame | pl.LazyFrame,
        name: str,
        description: str,
        named: bool = True,
        packed_size: int = 0,
        row_numbers: pl.Series | None = None,
    ) -> None:
        self._row_numbers = row_numbers
        self.name, self.description, self.packed_size = name, description, packed_size
        schema = frame.collect_schema()
        self.check_width(len(schema))
        for column, kind in schema.items():
            if kind.is_nested() or kind in (pl.Object, pl.Binary):
                raise InputError(f"{name}: column {column!r} holds {kind}, not text or numbers.")
        self.names = [column.strip() for column in schema] if named else None
        self._frame = frame.rename({column: str(at) for at, column in enumerate(schema)})
        self._step = max(_MIN_BATCH_ROWS, _BATCH_CELLS // max(len(schema), 1))
        top = self._rows(0, head_rows(len(schema)), ())
        self.head = [[cell or "" for cell in row] for row in top.rows()]

    def batches(self, skip: int, integers: Collection[int] = ()) -> Iterator[pl.DataFrame]:
        while (batch := self._rows(skip, self._step, integers)).height:
            if self._row_numbers is None:
                yield batch.with_row_index(ROW, skip + 1)
            else:
                yield batch.with_columns(self._row_numbers.slice(skip, batch.height))
            skip += batch.height

    def _rows(self, start: int, count: int, integers: Collection[int]) -> pl.DataFrame:
        try:
            rows = self._frame.slice(start, count).lazy().collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"{self.name} cannot be read: {error}") from None
        if self.packed_size:
            # One long text can stand in any number of cells at no cost, until it is cleaned.
            size = sum(map(_text_bytes, rows))
            check_expansion(self.name, self.packed_size, size, MAX_TABLE_EXPANSION)
        return clean(pl.DataFrame([_plain(c, int(c.name) in integers) for c in rows]))


def head_rows(width: int) -> int:
    """How many rows to search for the header: fewer, where each is very long."""
    return min(_MAX_HEAD_ROWS, 20 + _HEAD_CELLS // max(width, 1))


def clean(frame: pl.DataFrame, is_ascii: bool = False) -> pl.DataFrame:
    """With text stripped of spaces, accents stored one way (which is slow), and null for empty."""
    text = pl.col(pl.String).str.strip_chars()
    if not is_ascii:
        text = text.str.normalize("NFC")
    filled = pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)).name.keep()
    return frame.with_columns(text).with_columns(filled)


def _text_bytes(column: pl.Series) -> int:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return 0
    texts = column.str if column.dtype == pl.String else column.cat
    return int(texts.len_bytes().cast(pl.Int64).sum())


def _plain(column: pl.Series, as_integers: bool) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if as_integers and (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        small = column.cast(pl.Int8, strict=False)
        if small.cast(column.dtype).equals(column):
            return small
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    text = column.cast(pl.String)
    # A column of whole numbers turns to floats as soon as it has a gap.
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text
