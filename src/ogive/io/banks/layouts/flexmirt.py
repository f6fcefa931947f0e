"""flexMIRT's parameter files: no header, and ragged rows for items and groups."""

import numpy as np
import polars as pl

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive._core.text import listing
from ogive.io.banks.layouts.layout import FileFormat, K, Layout, PriorTable, prior_table
from ogive.io.banks.parameters import ParameterTable
from ogive.io.tables import cells
from ogive.io.tables.grids import ROW, CellGrid
from ogive.io.tables.table import Table

_FIELDS = ("type", "id", "group", "traits", "model number", "categories")
_NORMAL, _HISTOGRAM = "0", "1"


def _matches(grid: CellGrid) -> bool:
    rows = [row for row in grid.head if any(row)]
    shaped = (len(r) > 6 and r[0] in ("0", "1") and "".join(r[2:5]).isdigit() for r in rows)
    return grid.names is None and all(shaped)


def _open(grid: CellGrid) -> tuple[Table, PriorTable]:
    """The item rows under a header, at their own row numbers; and their group, as [prior]."""
    frame = pl.concat(grid.batches(0), how="diagonal")
    frame, numbers = frame.drop(ROW), frame[ROW]
    if frame.width <= len(_FIELDS):
        raise InputError(f"{grid.name} has too few columns for flexMIRT's parameter file.")
    parameters = (f"parameter {k + 1}" for k in range(frame.width - len(_FIELDS)))
    frame.columns = [*_FIELDS, *parameters]
    for number, kind in zip(numbers, frame["type"], strict=True):
        if kind not in ("0", "1", None):
            cause = "flexMIRT's rows start with 1 for an item or 0 for a group"
            raise InputError(f"{grid.name}, row {number}: {cause}, not {kind!r}.")
    is_item = pl.col("type") == "1"
    groups = frame.filter(is_item)["group"].drop_nulls().unique(maintain_order=True).to_list()
    if len(groups) > 1:
        raise InputError(
            f"{grid.name} holds items for groups {listing(groups)}. "
            "Keep only the rows of the group that is to be scored."
        )
    table = Table.of_rows(frame.with_columns(numbers).filter(is_item).drop("type", "group"), grid)
    own = frame.filter(~is_item & pl.col("group").is_in(groups)).rows()
    return table, _population(grid.name, own[0]) if own and not is_reopening() else None


def _population(place: str, row: tuple[str | None, ...]) -> PriorTable:
    """A group's row ends with its means and the rows of its covariance's lower triangle.

    With an empirical histogram, the size and range of its grid come first and its weights after.
    """
    _, name, _, dimensions, kind, *rest = row
    numbers = pl.DataFrame({"n": [dimensions, *rest]}, {"n": pl.String})
    traits, *values = numbers.select(cells.number(pl.first())).to_series().drop_nulls()
    k, values = int(traits), values[2:4] if kind == _HISTOGRAM else values
    if kind not in (_NORMAL, _HISTOGRAM) or k < 1 or len(values) != k + k * (k + 1) // 2:
        raise InputError(
            f"{place}: the row of group {name} does not give a mean and a covariance. "
            "Delete that row, and state the group's distribution in [prior]."
        )
    lower = np.zeros((k, k))
    lower[np.tril_indices(k)] = values[k:]
    return prior_table(np.array(values[:k]), lower + np.tril(lower, -1).T)


def _adapt(table: ParameterTable) -> None:
    """Rows hold the traits, the model and the categories, and then that many parameters."""
    shapes = np.nan_to_num(np.column_stack([table["traits"], table["kind"], table["categories"]]))
    count = table.series("par").shape[1]
    for shape in np.unique(shapes, axis=0):
        rows, (traits, kind, categories) = (shapes == shape).all(axis=1), map(int, shape)
        if kind not in (1, 2, 3) or (kind == 1 and categories != 2):
            cause = "must be 1 (3PL, two categories), 2 (graded) or 3 (partial credit, nominal)."
            table.refuse(rows, "kind", cause)
        elif not (0 < traits <= count and 1 < categories <= count + 1):
            table.refuse(rows, "categories", "and traits do not match the row's parameters.")
        elif kind == 3:
            _nominal(table, np.flatnonzero(rows), traits, categories)
        else:
            columns = ["lower"] * (kind == 1) + [f"intercept{k}" for k in range(1, categories)]
            columns += [f"a{trait + 1}" for trait in range(traits)]
            table.distribute(rows, columns, len(columns))
            table.models[rows] = "graded" if categories > 2 else "logistic"
    table.numbers["lower"] = np.exp(-np.logaddexp(0, -np.nan_to_num(table["lower"], nan=-np.inf)))


def _nominal(table: ParameterTable, rows: Ints, traits: int, categories: int) -> None:
    """A row holds the contrasts of the scoring function, the slopes, then those of the intercepts.

    A partial-credit item is one whose scoring function is 0, 1, 2, ….
    """
    names = [f"{kind}{k}" for kind in ("weight", "intercept") for k in range(1, categories)]
    names += [f"a{trait + 1}" for trait in range(traits)]
    found = np.full((len(rows), len(names)), np.nan)
    for at, row, padded in zip(rows.tolist(), found, table.series("par")[rows], strict=True):
        values = padded[: np.flatnonzero(~np.isnan(padded)).max(initial=-1) + 1]
        weights, rest = _from_contrasts(values, categories, are_weights=True)
        intercepts, surplus = _from_contrasts(rest[traits:], categories, are_weights=False)
        if len(surplus) or np.isnan([*values, *weights, *intercepts]).any():
            table.fault(at, "categories", "and traits do not match the row's parameters.")
            continue
        is_nominal = not np.allclose(weights, np.arange(1, categories), rtol=0, atol=1e-12)
        table.models[at] = "nominal" if is_nominal else "partial_credit"
        row[:] = [*(weights if is_nominal else weights * np.nan), *intercepts, *rest[:traits]]
    for name, column in zip(names, found.T, strict=True):
        table.numbers[name] = table[name]
        table.numbers[name][rows] = column


def _from_contrasts(values: Floats, categories: int, are_weights: bool) -> tuple[Floats, Floats]:
    """The values for categories 1, 2, …, or NaN; and what is left of the row.

    A code gives the matrix of Thissen, Cai and Bock (2010): 0 for the trend, 1 for the identity,
    or 2 for one that follows, row by row. Then come its coefficients.
    """
    steps, code = categories - 1, next(iter(values), None)
    size = categories * steps * (code == 2)
    if code not in (0, 1, 2) or len(values) < 1 + size + steps:
        return np.full(steps, np.nan), values[:0]
    given, coefficients, rest = np.split(values[1:], [size, size + steps])
    if code == 0:
        matrix = np.sin(np.pi * np.outer(range(categories), range(steps)) / steps)
        matrix[:, 0] = range(categories)
    elif code == 2:
        matrix = given.reshape(categories, steps)
    elif are_weights:
        matrix = np.eye(categories, steps)
        matrix[[0, -1], 0] = 0, steps
    else:
        matrix = np.eye(categories, steps, -1)
    return (matrix[1:] - matrix[0]) @ coefficients, rest


FLEXMIRT = Layout(
    "flexmirt",
    "flexMIRT's parameter file, where guessing is a logit",
    {"traits": "traits", "model number": "kind", "categories": "categories"}
    | {rf"parameter {K}": r"par\1"},
    needs=r"model\snumber",
    adapt=_adapt,
    has_scaling=False,
    file_format=FileFormat(_matches, _open),
)
