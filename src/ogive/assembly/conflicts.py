"""Saying which requirements make a blueprint impossible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive.assembly.solver.program import Row


class Requirement(NamedTuple):
    """The rows of one constraint, under the name by which its author knows it."""

    label: str
    rows: list[Row]


def conflict(
    requirements: Sequence[Requirement],
    impossible: Callable[[list[Requirement]], bool],
    noun: str = "test",
) -> InputError:
    """The error for impossible requirements. It names a minimal set that conflicts."""
    kept = list(requirements)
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
        return InputError(f"no {noun} from this bank can meet {kept[0].label}. Loosen it.")
    named = "; ".join(requirement.label for requirement in kept)
    return InputError(f"no {noun} from this bank can meet these together: {named}. Loosen one.")
