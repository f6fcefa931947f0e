"""Reporting what is wrong with a file, or doubtful about it."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager

from ogive._core.errors import InputError, prefixed


class Problems(InputError):
    """Several faults at once. The message gives the first; `ogive check` lists them all."""

    def __init__(self, messages: Sequence[str]) -> None:
        super().__init__(messages)
        self.messages = messages

    def __str__(self) -> str:
        others = len(self.messages) - 1
        more = f" (And {others:,} more, which `ogive check` lists.)" if others else ""
        return self.messages[0] + more


def warn(message: str) -> None:
    """Say that a file was read, but perhaps not as its author meant."""
    warnings.warn(message, stacklevel=3)


def within(place: str) -> AbstractContextManager[None]:
    """Name a file, or the like, in any bad input met in the block."""
    return prefixed(f"{place}:")
