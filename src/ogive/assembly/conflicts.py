"""Saying which demands make a blueprint impossible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive.assembly.solver.program import Row


class Demand(NamedTuple):
    """The rows of one constraint, under the name by which its author knows it."""

    label: str
    rows: list[Row]


def conflict(demands: Sequence[Demand], impossible: Callable[[list[Demand]], bool]) -> InputError:
    """The complaint about impossible demands. It names a set from which none can be spared."""
    kept = list(demands)
    size = len(kept)
    # Whole runs are dropped first, so that a few culprits among many take few solves to find.
    while size > 1:
        size, at = (size + 1) // 2, 0
        while at < len(kept):
            if impossible(rest := kept[:at] + kept[at + size :]):
                kept = rest
            else:
                at += size
    if len(kept) == 1:
        return InputError(f"no test from this bank can meet {kept[0].label}. Loosen it.")
    named = "; ".join(demand.label for demand in kept)
    return InputError(f"no test from this bank can meet these together: {named}. Loosen one.")
