"""Where examinees stand in a panel's modules. `items` and `starts` are those of a `RouteTree`."""

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel
from ogive.rules.candidates import NO_ITEM


@inlined
def _first_available(items: Ints, available: Mask, row: int, at: int, end: int) -> int:
    while at < end and not available[np.uintp(row), np.uintp(items[np.uintp(at)])]:
        at += 1
    return at


@kernel
def next_available(
    items: Ints, starts: Ints, module: Ints, available: Mask, node: Ints, places: Ints
) -> Ints:
    """Move each one's place in `items` on to an available item of their module, and return it."""
    found = np.empty(len(node), np.int32)
    for row in range(len(node)):
        end = starts[np.uintp(module[np.uintp(node[row])] + 1)]
        at = places[row] = _first_available(items, available, row, places[row], end)
        found[row] = items[np.uintp(at)] if at < end else NO_ITEM
    return found


@kernel
def best_possible(
    items: Ints,
    starts: Ints,
    modules: Ints,
    available: Mask,
    rows: Ints,
    merit: Floats,
    shown: Ints,
) -> tuple[Ints, Mask]:
    """Each row's choice of `modules`, and whether the one with the most merit had no item left.

    The most items `shown` so far come first, then having an item to give, and then merit.
    """
    chosen, diverted = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.bool_)
    for n in range(len(rows)):
        wanted = 0
        for at in range(1, len(modules)):
            wanted = at if merit[n, at] > merit[n, wanted] else wanted
        best, best_claim = wanted, -1
        for turn in range(-1, len(modules)):
            at = turn if turn >= 0 else wanted  # If that has an item, no other need be looked into.
            claim = 2 * shown[n, at]
            if not claim and (best_claim < 1 or merit[n, at] > merit[n, best]):
                start, end = starts[modules[at]], starts[modules[at] + 1]
                claim = _first_available(items, available, rows[n], start, end) < end
            if claim > best_claim or (claim == best_claim and merit[n, at] > merit[n, best]):
                best, best_claim = at, claim
        chosen[n], diverted[n] = best, best != wanted and best_claim == 1
    return chosen, diverted


@kernel
def was_given_any(holds: Mask, modules: Ints, items: Ints, length: int) -> Mask:
    found = np.zeros(len(modules), np.bool_)
    for row in range(len(modules)):
        for position in range(length - 1, -1, -1):
            if holds[modules[row], items[row, position]]:
                found[row] = True
                break
    return found
