"""Writing a bank in Ogive's layout or another program's."""

from typing import Any

import numpy as np
import polars as pl

from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.io.banks.answer_options import key_header
from ogive.io.banks.layouts import LAYOUTS
from ogive.io.banks.media import write_media
from ogive.io.output import Destination, write_table
from ogive.io.paths import local_path
from ogive.io.problems import warn
from ogive.irt import Bank

WRITERS = {layout.name: layout.write for layout in LAYOUTS if layout.write}
#: Those that every layout either writes or refuses. A further family is only in Ogive's own.
_COMMON_MODELS = {"logistic", "graded", "partial_credit", "nominal", "trial"}


def write_bank(bank: Bank, path: Destination | None, layout: str = "ogive") -> None:
    """Write a bank to a file, which appears whole or not at all.

    Parameters
    ----------
    bank : Bank
        The items. D is folded into their parameters, so read the file with D = 1.
    path : path or None
        Its extension chooses CSV, TSV, Excel or Parquet. None writes CSV to standard output.
    layout : str, default "ogive"
        As for `bank_table`.

    Returns
    -------
    None

    Examples
    --------
    >>> bank = ogive.read_bank({"id": ["x1"], "a": [2.0], "b": [0.5]})
    >>> ogive.write_bank(bank, "mirt.csv", layout="mirt")
    >>> ogive.read_bank("mirt.csv").intercepts.tolist()
    [[-1.0]]
    """
    table = bank_table(bank, layout)
    if path is not None and "text" in table.columns:
        write_media(bank, local_path(path).parent)
    write_table(table, path)


def bank_table(bank: Bank, layout: str = "ogive") -> pl.DataFrame:
    """The bank as a table that `read_bank` reads back.

    Parameters
    ----------
    bank : Bank
        The items. D is folded into their parameters, so read the table with D = 1.
    layout : {"ogive", "ogive-b", "mirt", "catr", "testdesign"}, default "ogive"
        "ogive" holds everything exactly, and "ogive-b" gives difficulties in place of intercepts.
        The others refuse items that they cannot hold, and warn of attributes that they leave out.

    Returns
    -------
    polars.DataFrame
        One row per item.

    Examples
    --------
    >>> bank = ogive.read_bank({"id": ["x1"], "a": [2.0], "intercept": [-1.0]})
    >>> ogive.bank_table(bank, "ogive-b").rows(named=True)
    [{'id': 'x1', 'model': 'logistic', 'a': 2.0, 'b': 0.5}]
    """
    name = layout.lower()
    if name not in WRITERS:
        raise InputError(f"layout {layout!r} cannot be written.{suggestion(name, WRITERS)}")
    if name != "ogive" and (others := set(bank.models) - _COMMON_MODELS):
        raise InputError(f"the {name} layout has no place for {listing(sorted(others))} items.")
    columns = WRITERS[name](bank)
    kept = {column.lower() for column in columns}
    if "key" in columns:
        header = key_header(bank.attributes)
        columns = {header if column == "key" else column: row for column, row in columns.items()}
    if lost := [attribute for attribute in bank.attributes if attribute not in kept]:
        warn(f"the {name} layout has no place for {listing(lost)}, which was left out.")
    if bank.population:
        stated = " and ".join(f"{key} = {value}" for key, value in bank.population.items())
        warn(f"no layout that Ogive writes holds a population. Give [prior] {stated}.")
    frame = pl.DataFrame(
        [_series(values).alias(str(at)) for at, values in enumerate(columns.values())]
    )
    frame.columns = list(columns)
    return frame


def _series(values: Any) -> pl.Series:
    if isinstance(values, np.ndarray):
        return pl.Series(values + 0.0, nan_to_null=True)  # Adding 0 drops the sign of -0.
    given = [value for value in values if value is not None]
    if given and all(isinstance(value, float) for value in given):
        return pl.Series(values, dtype=pl.Float64).fill_nan(None)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
