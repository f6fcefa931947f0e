"""Reopening what version 0.1 stored, so that a test finishes under the design it began with.

Within `reopening()`, a design is read and built as 0.1 did it, and remembers that as `reopened`.
A check that 0.1 lacked calls `refuse_new`. A default that has changed since is listed in
`EARLIER_DEFAULTS`. A reader that now makes something else of the same file asks `is_reopening`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ogive._core.errors import InputError

#: By table, what 0.1 did where a design said nothing.
EARLIER_DEFAULTS: dict[str, dict[str, Any]] = {
    "select": {"criterion": "a-optimal"},
    "unanswered": {"skipped": "ignore", "timed_out": "ignore", "not_reached": "ignore"},
}

_reopening = ContextVar("reopening", default=False)


@contextmanager
def reopening(active: bool = True) -> Iterator[None]:
    """Read and build designs as Ogive 0.1 did, to reopen sessions that it saved.

    Parameters
    ----------
    active : bool, default True
        If False, the block has today's defaults and checks.

    Returns
    -------
    context manager

    Examples
    --------
    >>> with ogive.reopening():
    ...     ogive.read_design("demo/design.toml").reopened
    True
    """
    token = _reopening.set(active)
    try:
        yield
    finally:
        _reopening.reset(token)


def is_reopening() -> bool:
    return _reopening.get()


def refuse_new(message: str) -> None:
    """Refuse something that 0.1 accepted, unless it is being reopened."""
    if not is_reopening():
        raise InputError(message)
