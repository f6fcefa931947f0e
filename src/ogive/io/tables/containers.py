"""Opening whatever holds a table: a file of any kind, a frame, an array or plain columns."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.grids import FrameGrid, Grid
from ogive.io.tables.limits import MOST_TABLE_GROWTH, check_growth, check_spread
from ogive.io.tables.text import File

#: A path, bytes, an open file, a polars or pandas frame, an array, a dict of columns, or records.
Source = Any

GIVE_LONG = "Give one record for each answer, with person, item and response."

#: What a row of Parquet is counted as, beyond a byte for each cell.
_ROW_BYTES = 16
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_grids(source: Source, name: str) -> Sequence[Grid]:
    """One grid, or one for each sheet of a workbook. `name` is for a source that has none."""
    if is_file(source):
        return _file_grids(source)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        frame = source
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = _from_pandas(source, name)
    elif isinstance(source, Mapping):
        frame = from_columns(source.items(), name)
    elif isinstance(source, np.ndarray) and source.dtype.names:
        frame = from_columns(((field, source[field]) for field in source.dtype.names), name)
    elif isinstance(source, list) and source and all(isinstance(r, Mapping) for r in source):
        frame = from_records(source, name)
    else:
        grid = FrameGrid(_from_matrix(source, name), name, "an array", named=False)
        grid.is_array = True
        return [grid]
    return [FrameGrid(frame, name, "a table in memory")]


def is_file(source: Source) -> bool:
    readable = isinstance(source, str | bytes | os.PathLike)
    return readable or callable(getattr(source, "read", None))


def from_records(records: Sequence[Mapping[str, Any]], name: str) -> pl.DataFrame:
    fields = dict.fromkeys(field for record in records for field in record)
    check_spread(name, len(records), len(fields), sum(map(len, records)), GIVE_LONG)
    return from_columns(((f, [record.get(f) for record in records]) for f in fields), name)


def _file_grids(source: Source) -> Sequence[Grid]:
    sheet = None
    if isinstance(source, str | os.PathLike) and not Path(source).exists():
        book, mark, after = os.fspath(source).rpartition("#")
        source, sheet = (book, after) if mark and Path(book).is_file() else (source, None)
    file = File(source)
    signature = file.start(4)
    # Each reader is imported only for its own files: together they cost a third of a second.
    if signature in _WORKBOOK_SIGNATURES or sheet:
        from ogive.io.tables.workbooks import sheet_grids

        return sheet_grids(file, sheet)
    if signature == b"PAR1" and not file.start(5)[4:].decode("latin-1").isprintable():
        return [_parquet_grid(file)]
    with file.text() as stream:
        is_json = stream.read(1000).lstrip().startswith(('{"', "{ ", "{\n", "{\r"))
    if is_json or file.name.lower().endswith((".jsonl", ".ndjson", ".json")):
        from ogive.io.tables.jsonlines import JsonLinesGrid

        return [JsonLinesGrid(file)]
    from ogive.io.tables.delimited import DelimitedGrid

    return [DelimitedGrid(file)]


def _parquet_grid(file: File) -> Grid:
    try:
        frame = pl.scan_parquet(file.content, glob=False)
        rows, width = frame.select(pl.len()).collect().item(), len(frame.collect_schema())
        # A run of equal values takes no room, however long it is.
        check_growth(file.name, file.size, rows * (width + _ROW_BYTES), MOST_TABLE_GROWTH)
        return FrameGrid(frame, file.name, "Parquet", packed_size=file.size)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{file.name} is not a whole Parquet file: {error}") from None


def _from_pandas(frame: Any, name: str) -> pl.DataFrame:
    index, columns = frame.index, list(frame.items())
    if any(index.names) or index.dtype.kind not in "iu":
        levels = [(label or "", index.get_level_values(at)) for at, label in enumerate(index.names)]
        taken = set(frame.columns)
        columns[:0] = [level for level in levels if level[0] not in taken]
    return from_columns(((label, _pandas_values(values)) for label, values in columns), name)


def _pandas_values(values: Any) -> Any:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values.to_numpy()
    return np.where(values.isna(), None, values.astype(object))


def _from_matrix(source: Source, name: str) -> pl.DataFrame:
    matrix = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if np.ma.isMaskedArray(matrix):
        matrix = np.where(np.ma.getmaskarray(matrix), np.array(None), matrix)
    if matrix.ndim not in (1, 2) or (matrix.ndim == 1 and any(map(np.ndim, matrix))):
        raise InputError(f"{name} must be a file, a table, or an array with rows of equal length.")
    return from_columns(enumerate(np.atleast_2d(np.asarray(matrix)).T), name)


def from_columns(columns: Iterable[tuple[Any, Any]], name: str) -> pl.DataFrame:
    """A single value stands for a whole column."""
    series: dict[str, pl.Series] = {}
    single = set()
    for label, values in columns:
        if str(label) in series:
            raise InputError(f"{name} has two columns called {label!r}.")
        if isinstance(values, str) or not isinstance(values, Iterable):
            single.add(str(label))
            values = [values]
        series[str(label)] = _series(values)
    lengths = {label: len(values) for label, values in series.items() if label not in single}
    height = max(lengths.values(), default=1)
    for label, length in lengths.items():
        if length != height:
            raise InputError(f"{name}: column {label!r} has {length} values, not {height}.")
    whole = {k: v.new_from_index(0, height) if k in single else v for k, v in series.items()}
    return pl.DataFrame(whole).rename(dict(zip(pl.DataFrame(whole).columns, whole, strict=True)))


def _series(values: Iterable[Any]) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        return pl.Series(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, (str, int)):
        return str(value)
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)
