"""Showing text that came from a user's file."""

import sys


def plain(text: str) -> str:
    """The text on one line, with nothing in it that could steer the terminal."""
    return "".join(mark if mark.isprintable() else repr(mark)[1:-1] for mark in text)


def tell(message: str) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr)
