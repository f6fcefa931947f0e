"""Tables in memory: polars and pandas frames, arrays, dicts of columns and lists of records."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive.io.tables.grids import FrameGrid
from ogive.io.tables.limits import check_sparseness

GIVE_LONG = "Give one record for each answer, with person, item and response."


def grid_in_memory(source: Any, name: str) -> FrameGrid:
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
        return grid
    return FrameGrid(frame, name, "a table in memory")


def from_records(records: Sequence[Mapping[str, Any]], name: str) -> pl.DataFrame:
    fields = dict.fromkeys(field for record in records for field in record)
    check_sparseness(name, len(records), len(fields), sum(map(len, records)), GIVE_LONG)
    return from_columns(((f, [record.get(f) for record in records]) for f in fields), name)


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


def _from_matrix(source: Any, name: str) -> pl.DataFrame:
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
    frame = pl.DataFrame(whole)
    return frame.rename(dict(zip(frame.columns, whole, strict=True)))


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
