"""Banks that come with no header: flexMIRT's parameter files, and bare matrices."""

from itertools import chain, count, islice
from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive.io.banks.models import MODEL_NAMES
from ogive.io.problems import listing
from ogive.io.tables import cells
from ogive.io.tables.grids import ROW, CellGrid, FrameGrid
from ogive.io.tables.table import Table, counts_up
from ogive.irt.coding import BLANKS

_FLEXMIRT_FIELDS = ("type", "id", "group", "traits", "model number", "categories")
_NORMAL, _HISTOGRAM = "0", "1"

#: A matrix's first columns, and those that are then numbered from 1 for as far as it goes.
_MATRICES = {
    "catr": ("a b c d", ""),
    "jscat": ("discrimination difficulty guessing slipping", ""),
    "mirt-irt": ("a b g u", ""),
    "catr-grm": ("alphaj", "betaj"),
    "catr-mgrm": ("alphaj bj", "c"),
    "catr-gpcm": ("alphaj", "deltaj"),
    "catr-pcm": ("", "deltaj"),
    "catr-rsm": ("lambdaj", "delta"),
    "catr-nrm": ("", "alpha c"),
}
#: "partial_credit" is not here, as it leaves open whether the first column is a slope.
_MATRIX_OF_MODEL = {
    name: layout
    for layout, names in {
        "catr-grm": "graded gr grm",
        "catr-gpcm": "gpc gpcm",
        "catr-pcm": "pc pcm",
        "catr-nrm": "nominal nrm",
    }.items()
    for name in names.split()
}


def is_flexmirt(grid: CellGrid) -> bool:
    rows = [row for row in grid.head if any(row)]
    shaped = (len(r) > 6 and r[0] in ("0", "1") and "".join(r[2:5]).isdigit() for r in rows)
    return grid.names is None and all(shaped)


def read_flexmirt(grid: CellGrid) -> tuple[Table, dict[str, Any] | None]:
    """The item rows under a header, at their own row numbers; and their group, as [prior]."""
    frame = pl.concat(grid.batches(0), how="diagonal").drop(ROW)
    if frame.width <= len(_FLEXMIRT_FIELDS):
        raise InputError(f"{grid.name} has too few columns for flexMIRT's parameter file.")
    parameters = (f"parameter {k + 1}" for k in range(frame.width - len(_FLEXMIRT_FIELDS)))
    frame.columns = [*_FLEXMIRT_FIELDS, *parameters]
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


def _population(place: str, row: tuple[str | None, ...]) -> dict[str, Any] | None:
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


def is_matrix(grid: CellGrid) -> bool:
    if grid.names is not None:
        return counts_up(grid.names)
    first = next((row for row in grid.head if any(row)), [])
    return all(cells.is_number(cell) or cell.lower() in BLANKS for cell in first)


def is_polytomous(model: str | None) -> bool:
    return MODEL_NAMES.get(model or "") in ("graded", "partial_credit", "nominal")


def matrix_table(grid: CellGrid, layout: str | None, model: str | None) -> Table:
    """The matrix under the header that its layout, or else its model, implies."""
    width = max(map(len, grid.head), default=0)
    layout = "catr" if layout in (None, "catsim") else layout
    if layout == "catr" and is_polytomous(model):
        layout = _MATRIX_OF_MODEL.get(model or "")
    first, numbered = (part.split() for part in _MATRICES.get(layout or "", ("", "")))
    if layout == "mirt" and width >= 4 and not is_polytomous(model):
        return Table(grid, [*(f"a{k + 1}" for k in range(width - 3)), "d", "g", "u"], 0)
    if numbered and width > len(first):
        more = (f"{name}{k}" for k in count(1) for name in numbered)
        return Table(grid, list(islice(chain(first, more), width)), 0)
    if not numbered and 2 <= width <= len(first) and not is_polytomous(model):
        return Table(grid, first[:width], 0)
    raise InputError(
        f"{grid.name} has {width} columns and no header. Name the columns, or set layout to what "
        'they hold: "catr" (a, b, c, d), "mirt" (slopes, then d, g, u), "catr-grm" (a, then '
        'thresholds), "catr-gpcm" (a, then steps) or "catr-pcm" (steps alone).'
    )
