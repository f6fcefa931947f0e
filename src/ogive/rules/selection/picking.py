"""From merits to one item, and what the pruned searches share."""

from collections.abc import Hashable

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel, trailing_zeros
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import CURVATURE

#: In place of the draws, when only the best item is wanted.
NO_DRAWS = np.zeros(1)

_RUN = 16  # merits that a scan compares at a time


@inlined
def admit(top: Floats, merit: float) -> float:
    """Keep `top` as the largest merits seen, falling, with no branch. Returns the one let go."""
    for at in range(len(top)):
        held = top[at]
        top[at], merit = (merit if merit > held else held), (merit if merit < held else held)
    return merit


@inlined
def draw_among_best(items: Ints, merits: Floats, seen: int, top: Floats, draw: float) -> int:
    """One of the items that reach the last of `top`: the first in the bank, if `top` is single."""
    count = 0
    for at in range(seen):
        if merits[at] >= top[-1]:
            item, slot = items[at], count
            while slot > 0 and items[slot - 1] > item:
                items[slot] = items[slot - 1]
                slot -= 1
            items[slot] = item
            count += 1
    return int(items[int(draw * count) if len(top) > 1 else 0]) if count else -1


@inlined
def _not_below(merit: Floats, eligible: Mask, row: int, first: int, size: int, least: float) -> int:
    """A bit for each of `size` items from `first` that is eligible, and not below `least`."""
    bits = 0
    for bit in range(size):
        item = np.uintp(first + bit)
        bits |= np.int64(eligible[row, item] & (not merit[row, item] < least)) << bit  # type: ignore[assignment]
    return bits


@kernel
def pick(merit: Floats, eligible: Mask, count: int, draws: Floats) -> Ints:
    """For each row, one of the `count` best eligible items; -1 if an eligible merit is NaN."""
    people, size = merit.shape
    chosen, top = np.empty(people, np.int32), np.empty(count)
    items, merits = np.empty(size, np.int32), np.empty(size)
    for row in range(people):
        top.fill(-np.inf)
        seen, is_sound = 0, True
        for first in range(0, size, _RUN):
            if first + _RUN <= size:  # At a constant length, the loop becomes a few instructions.
                bits = _not_below(merit, eligible, row, first, _RUN, top[-1])
            else:
                bits = _not_below(merit, eligible, row, first, size - first, top[-1])
            while bits:
                item, bits = first + trailing_zeros(bits), bits & (bits - 1)
                items[seen], merits[seen] = item, (own := merit[row, item])
                admit(top, own)
                seen, is_sound = seen + (own >= top[-1]), is_sound & (own == own)
        chosen[row] = draw_among_best(items, merits, seen * is_sound, top, draws[row % len(draws)])
    return chosen


def count_use(cohort: Cohort, search: Hashable) -> int:
    """How many examinees have needed this search on their bank: what its table may cost."""
    uses: dict[Hashable, int] = cohort.bank.derived(count_use, dict)
    uses[search] = total = uses.get(search, 0) + len(cohort)
    return total


def log_slack(bank: Bank, width: Floats) -> Floats:
    """How far a merit's log can stray from the line between two points `width` apart in z."""
    # It bends by at most 6·CURVATURE. That is doubled, and 1e-9 added, as a margin for rounding.
    return np.minimum(12 * bank.curves[:, CURVATURE] * width**2 / 8, 600) + 1e-9
