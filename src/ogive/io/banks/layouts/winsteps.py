"""Winsteps's item files (IFILE=), in fixed columns or as a table. They hold Rasch difficulties."""

import re

import numpy as np
import polars as pl

from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive.io.banks.layouts.layout import FileFormat, Layout, PriorTable
from ogive.io.tables import cells
from ogive.io.tables.files import with_plain_line_ends
from ogive.io.tables.grids import ROW, CellGrid
from ogive.io.tables.table import Table
from ogive.irt.checks import MAX_ITEMS

_HEADER = re.compile(r"\W*ENTRY\W+MEASURE\b")
_HEADING_LINES = 6
_OTHER_NAMES = {"ST": "STATUS", "STTS": "STATUS", "MODLSE": "ERROR"}
#: Lower ones mark an item that was deleted or had no usable answers. Its measure means nothing.
_LOWEST_STATUS = -1
#: In logits, an SE is a little above that of the log-odds of the item's score.
_MAX_SE_RATIO = 4


def _matches(grid: CellGrid) -> bool:
    rows = [grid.names or [], *grid.head[:_HEADING_LINES]]
    return not is_reopening() and any(_HEADER.match(" ".join(row)) for row in rows)


def _open(grid: CellGrid) -> tuple[Table, PriorTable]:
    """The other columns describe the fit. Even DISCRIM and LOWER are no part of the model."""
    if not _matches(grid):
        raise InputError(f"{grid.name} needs Winsteps's header, which starts ENTRY MEASURE.")
    if re.match(r"\W*PERSON\b", " ".join(grid.head[0]) if grid.head else ""):
        raise InputError(f"{grid.name} holds people's measures. Give Winsteps's IFILE=.")
    frame = _fixed_columns(grid) if _is_fixed(grid) else _table(grid)
    frame = frame.rename(lambda name: _OTHER_NAMES.get(name, name.strip("; ")))
    absent = {"STATUS", "COUNT", "SCORE", "ERROR", "NAME"} - set(frame.columns)
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    is_measured = cells.number(pl.col("STATUS")).fill_null(1) >= _LOWEST_STATUS
    _check_logits_of_binary_items(frame.filter(is_measured), grid.name)
    entries, names = frame["ENTRY"].str.strip_chars("; "), frame["NAME"]
    items = frame.select(
        ROW,
        id=names if names.is_unique().all() and not names.has_nulls() else entries,
        model=pl.when(is_measured).then(pl.lit("rasch")).otherwise(pl.lit("trial")),
        **{"Winsteps measure": pl.when(is_measured).then("MEASURE")},
        se_b=pl.when(is_measured).then("ERROR"),
    )
    return Table.of_rows(items.drop(["se_b"] * ("ERROR" in absent)), grid), None


def _is_fixed(grid: CellGrid) -> bool:
    is_split = grid.separator != " " and any("MEASURE" in row for row in grid.head)
    return grid.text_file is not None and not is_split


def _table(grid: CellGrid) -> pl.DataFrame:
    table = Table.under_header(grid, lambda cell: cell.strip("; ") in ("ENTRY", "MEASURE"))
    table.read_as_shown(["NAME"] * ("NAME" in table.columns))
    return table.read(limit=MAX_ITEMS)


def _fixed_columns(grid: CellGrid) -> pl.DataFrame:
    """Only the name, which comes last, can be blank or hold spaces."""
    assert grid.text_file is not None
    with grid.text_file.text() as stream:
        lines = with_plain_line_ends(stream.read()).split("\n")
    top = next(at for at, line in enumerate(lines) if _HEADER.match(line))
    names, rows = lines[top].strip("; ").split(), []
    if len(set(names)) < len(names):
        names = [
            name if names.index(name) == at else f"{name} {at}" for at, name in enumerate(names)
        ]
    for number, line in enumerate(lines[top + 1 :], top + 2):
        fields = line.lstrip("; ").rstrip().split(maxsplit=len(names) - 1)
        if fields and len(fields) < len(names) - (names[-1] == "NAME"):
            count = f"{len(fields)} of {len(names)} fields"
            raise InputError(f"{grid.name}, row {number} has {count}. Write it with CSV=Yes.")
        rows += [[number, *fields, None][: len(names) + 1]] if fields else []
    return pl.DataFrame(rows, {ROW: pl.UInt32} | dict.fromkeys(names, pl.String), orient="row")


def _check_logits_of_binary_items(frame: pl.DataFrame, place: str) -> None:
    """The file has no thresholds and does not record USCALE=, but its other figures tell."""
    figures = (cells.number(pl.col(name)).alias(name) for name in ("COUNT", "SCORE", "ERROR"))
    count, score, error = frame.select(figures).to_numpy().T
    for row in frame[ROW].filter(score > count)[:1]:
        raise InputError(
            f"{place}, row {row}: SCORE is above COUNT, so the item is not scored 0 or 1, and an "
            "item file has no thresholds. Add each threshold in SFILE= to the item's measure, and "
            'give these as b1, b2, … with model = "pcm". With two categories, b is the measure.'
        )
    usable = (score > 0) & (score < count) & (error > 0)
    ratios = error[usable] * np.sqrt(score[usable] * (1 - score[usable] / count[usable]))
    if len(ratios) and np.median(ratios) > _MAX_SE_RATIO:
        raise InputError(
            f"{place}: the errors are too large for measures in logits. Write the file again with "
            "USCALE=1 and UMEAN=0, and put that scale in the design's [report]."
        )


WINSTEPS = Layout(
    "winsteps",
    "Winsteps's item file, of Rasch difficulties in logits",
    {"winsteps measure": "b"},
    needs=r"winsteps\smeasure",
    has_scaling=False,
    file_format=FileFormat(_matches, _open),
)
