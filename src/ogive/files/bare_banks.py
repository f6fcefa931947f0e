"""Banks that come with no header: flexMIRT's parameter files, and bare matrices."""

import polars as pl

from ogive.errors import InputError
from ogive.files import cells
from ogive.files.grids import ROW, FrameGrid, Grid
from ogive.files.problems import caution, listing
from ogive.files.tables import Table, counts_up

_FLEXMIRT_FIELDS = ("type", "id", "group", "traits", "model number", "categories")


def is_flexmirt(grid: Grid) -> bool:
    rows = [row for row in grid.head if any(row)]
    shaped = (len(r) > 6 and r[0] in ("0", "1") and "".join(r[2:5]).isdigit() for r in rows)
    return grid.names is None and all(shaped)


def flexmirt_table(grid: Grid) -> Table:
    """The item rows under a header, at their own row numbers."""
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
        raise InputError(f"{grid.name} holds items for groups {listing(groups)}. Keep only one.")
    for row in frame.filter(~is_item).rows():
        if any(
            float(c) not in (0, 1) for c in row[5:] if c and cells.is_number(c) and "," not in c
        ):
            caution(f"{grid.name}: group {row[1]} is not standard normal. Set [prior] to match.")
    items = frame.select(pl.when(is_item).then(pl.exclude("type", "group")).name.keep())
    return Table(FrameGrid(items, grid.name, grid.description), items.columns, 0)


def is_matrix(grid: Grid) -> bool:
    if grid.names is not None:
        return counts_up(grid.names)
    first = next((row for row in grid.head if any(row)), [])
    return all(cells.is_number(cell) for cell in first if cell)


def matrix_table(grid: Grid, layout: str) -> Table:
    """A matrix of a, b, c, d or its first columns; for mirt, of the slopes and then d, g, u."""
    width = max(map(len, grid.head), default=0)
    if layout == "mirt" and width >= 4:
        return Table(grid, [*(f"a{k + 1}" for k in range(width - 3)), "d", "g", "u"], 0)
    if layout in ("catr", "catsim") and 2 <= width <= 4:
        return Table(grid, list("abcd")[:width], 0)
    raise InputError(
        f"{grid.name} has {width} columns and no header. A bare matrix must hold a, b, c, d, "
        'or with layout = "mirt" the slopes and then d, g, u. Otherwise, name the columns.'
    )
