"""What is known of a pilot's people: their groups, weights and past estimates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive._core.arrays import Floats
from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.io.problems import warn
from ogive.io.responses.columns import person_columns
from ogive.io.tables import cells
from ogive.io.tables.containers import Source
from ogive.io.tables.table import open_table
from ogive.irt import Responses
from ogive.irt.coding import Coding


def groups_in(responses: Responses, column: str, coding: Coding) -> Sequence[Any]:
    """Each person's group, which is None where the column holds a code for no answer."""
    codes = responses.extras[column := _extra(responses, column)]
    absent = coding.no_answers(codes)
    # An item's code for no answer, such as 9, might be a real group's.
    if declared := sorted(map(str, absent - Coding().no_answers(absent))):
        warn(
            f"people whose {column} is {listing(declared)} have no group, as that means no answer."
        )
    pairs = zip(codes, responses.labelled(column), strict=True)
    return [None if code in absent else label for code, label in pairs]


def _extra(responses: Responses, column: str) -> str:
    for name in responses.extras:
        if name.lower() == column.lower():
            return name
    raise InputError(
        f"the responses have no column {column!r} with one value for each person."
        + suggestion(column, responses.extras)
    )


def weights_in(responses: Responses, weights: Any) -> Floats:
    """From the name of a column, or from one number per person. A blank is NaN."""
    if not isinstance(weights, str):
        try:
            return np.array(weights, float)
        except (TypeError, ValueError):
            raise InputError("weights must be a column's name, or one number per person.") from None
    texts = pl.Series("text", responses.extras[_extra(responses, weights)], pl.String, strict=False)
    numbers = texts.to_frame().select(cells.number(pl.col("text"))).to_series()
    for row in (numbers.is_null() & texts.is_not_null()).arg_true():
        raise InputError(f"person {row + 1}: {weights} is {texts[row]!r}, but must be a number.")
    return numbers.to_numpy()


def read_estimates(source: Source) -> Floats:
    """(people, traits): the columns `theta` or `theta_<trait>`, or else all but the ids."""
    table = open_table(source, lambda cell: cell.lower().startswith(("id", "theta")), "estimates")
    frame, people = table.read(), person_columns(table, table.columns, Coding())
    columns = [name for name in table.columns if name.lower().split("_")[0] == "theta"]
    columns = columns or [name for name in table.columns if name not in people]
    return pl.DataFrame([table.numbers(frame, name) for name in columns]).to_numpy()
