"""Counts, lists and labels as messages and reports write them."""

from collections.abc import Sequence
from string import ascii_uppercase


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Sequence[str], most: int = 6) -> str:
    """The first few names, and how many are left out."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def letters(number: int) -> str:
    """A for 1, B for 2 and AA for 27, as a spreadsheet names its columns."""
    return letters((number - 1) // 26) + ascii_uppercase[(number - 1) % 26] if number else ""
