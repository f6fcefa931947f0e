"""What the text of a cell means: a number, a blank, or text that a spreadsheet would run."""

import re

import polars as pl

from ogive.irt.coding import BLANKS

#: A number with a decimal point or comma. Nothing that Ogive reads has thousands to separate.
NUMBER = r"[+\-−]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+\-−]?[0-9]+)?"

# Apostrophes already in front count as part of a formula, so that unescaping is exact.
_FORMULA = r"'*[=+\-@\t\r]"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?([eE][+\-]?[0-9]+)?$"


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def as_float(cell: str) -> float:
    """The value of a cell that `is_number`."""
    return float(cell.replace(",", ".").replace("−", "-"))


def is_blank(cells: pl.Expr) -> pl.Expr:
    return cells.is_null() | cells.str.to_lowercase().is_in(sorted(BLANKS))


def number(cells: pl.Expr) -> pl.Expr:
    """Floats, null where a cell holds no number."""
    plain = cells.str.replace_many([",", "−"], [".", "-"])
    return pl.when(cells.str.contains(f"^{NUMBER}$")).then(plain.cast(pl.Float64, strict=False))


def written(cells: pl.Expr) -> pl.Expr:
    """Text as CSV holds it, with an apostrophe before what a spreadsheet would run.

    Anything that some program takes for a separator is quoted, so that no reader is in doubt.
    """
    risky = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NEGATIVE_NUMBER)
    safe = pl.when(risky).then(pl.lit("'") + cells).otherwise(cells)
    quoted = pl.lit('"') + safe.str.replace_all('"', '""', literal=True) + pl.lit('"')
    needs_quotes = cells.str.contains(r'[",;|\t\r\n]') | (cells == "")
    return pl.when(needs_quotes).then(quoted).otherwise(safe).name.keep()


def unescaped(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^'({_FORMULA})", "$1")
