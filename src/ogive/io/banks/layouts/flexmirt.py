"""flexMIRT's parameter files: no header, and ragged rows for items and groups."""

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive.io.banks.layouts.layout import FileFormat, K, Layout, Population
from ogive.io.banks.parameters import ParameterTable
from ogive.io.problems import listing
from ogive.io.tables import cells
from ogive.io.tables.grids import ROW, CellGrid, FrameGrid
from ogive.io.tables.table import Table

_FIELDS = ("type", "id", "group", "traits", "model number", "categories")
_NORMAL, _HISTOGRAM = "0", "1"


def _matches(grid: CellGrid) -> bool:
    rows = [row for row in grid.head if any(row)]
    shaped = (len(r) > 6 and r[0] in ("0", "1") and "".join(r[2:5]).isdigit() for r in rows)
    return grid.names is None and all(shaped)


def _open(grid: CellGrid) -> tuple[Table, Population]:
    """The item rows under a header, at their own row numbers; and their group, as [prior]."""
    frame = pl.concat(grid.batches(0), how="diagonal").drop(ROW)
    if frame.width <= len(_FIELDS):
        raise InputError(f"{grid.name} has too few columns for flexMIRT's parameter file.")
    parameters = (f"parameter {k + 1}" for k in range(frame.width - len(_FIELDS)))
    frame.columns = [*_FIELDS, *parameters]
    for number, kind in enumerate(frame["type"], 1):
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
    items = frame.select(pl.when(is_item).then(pl.exclude("type", "group")).name.keep())
    table = Table(FrameGrid(items, grid.name, grid.description), items.columns, 0)
    own = frame.filter(~is_item & pl.col("group").is_in(groups)).rows()
    return table, _population(grid.name, own[0]) if own and not is_reopening() else None


def _population(place: str, row: tuple[str | None, ...]) -> Population:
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
    covariance = lower + np.tril(lower, -1).T
    if not any(values[:k]) and (covariance == np.eye(k)).all():
        return None
    return {"mean": values[:k], "covariance": covariance.tolist()}


def _adapt(table: ParameterTable) -> None:
    """Rows hold the traits, the model and the categories, and then that many parameters."""
    shapes = np.nan_to_num(np.column_stack([table["traits"], table["kind"], table["categories"]]))
    count = table.series("par").shape[1]
    for shape in np.unique(shapes, axis=0):
        rows, (traits, kind, categories) = (shapes == shape).all(axis=1), map(int, shape)
        if kind not in (1, 2) or (kind == 1 and categories != 2):
            table.refuse(rows, "kind", "must be 1 (3PL, two categories) or 2 (graded).")
        elif not (0 < traits <= count and 1 < categories <= count + 1):
            table.refuse(rows, "categories", "and traits do not match the row's parameters.")
        else:
            columns = ["lower"] * (kind == 1) + [f"intercept{k}" for k in range(1, categories)]
            columns += [f"a{trait + 1}" for trait in range(traits)]
            table.distribute(rows, columns, len(columns))
            table.models[rows] = "graded" if categories > 2 else "logistic"
    table.numbers["lower"] = np.exp(-np.logaddexp(0, -np.nan_to_num(table["lower"], nan=-np.inf)))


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
