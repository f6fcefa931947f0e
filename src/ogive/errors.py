"""The one error that bad input raises, and the pieces of its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where it can, the mend."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a complaint about `word`: the nearest known word, or the choices."""
    choices = list(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f" Did you mean {nearest[0]!r}?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 30 else ""
