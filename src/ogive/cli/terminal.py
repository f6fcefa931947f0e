"""Showing text that came from a user's file."""

import sys
from collections.abc import Iterable


def plain(text: str) -> str:
    """The text on one line, with control characters escaped."""
    return "".join(mark if mark.isprintable() else repr(mark)[1:-1] for mark in text)


def tell(message: str) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr)


def show(text: str) -> None:
    """Lines on standard output."""
    print("\n".join(map(plain, text.split("\n"))))


def show_table(headers: list[str], rows: Iterable[list[str]]) -> None:
    from rich import box, console, table, text

    grid = table.Table(*map(plain, headers), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        grid.add_row(*(text.Text("\n".join(map(plain, cell.split("\n")))) for cell in row))
    for column in grid.columns:
        column.overflow = "fold"
    console.Console(markup=False, width=None if sys.stdout.isatty() else 200).print(grid)
