"""The one error that bad input raises, and the pieces of its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where it can, the fix.

    Examples
    --------
    >>> try:
    ...     ogive.read_bank("demo/bank.csv").select(["V1"])
    ... except ogive.InputError as error:
    ...     print("V1" in str(error))
    True
    """


@contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Put `place` and a space before the message of any bad input met in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place} {error}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about `word`: the nearest known word, or the choices."""
    choices = list(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f" Did you mean {nearest[0]!r}?"
    return f" Choose from: {', '.join(choices)}." if 0 < len(choices) <= 30 else ""
