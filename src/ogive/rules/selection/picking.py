"""From merits to one item: by a full scan, or by a search that visits only possible winners."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel, template
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import CURVATURE
from ogive.rules.candidates import Subsets

T = TypeVar("T")

#: In place of the draws, when only the best item is wanted.
NO_DRAWS = np.zeros(1)

#: The items listed for a band. At a power of two, all bands' first items would compete for the same
#: few places in the processor's cache.
_DEPTH = 1008
_LEADERS = 128  # those of them for which `outranks` is worked out, as the rest are seldom reached
_SHORTEST_RUN = 4


@inlined
def admit(top: Floats, merit: float) -> None:
    """Keep `top` as the largest merits seen, falling."""
    at = len(top) - 1
    while at > 0 and top[at - 1] < merit:
        top[at] = top[at - 1]
        at -= 1
    top[at] = merit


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


@kernel
def pick(merit: Floats, eligible: Mask, count: int, draws: Floats) -> Ints:
    """For each row, one of the `count` best eligible items; -1 if an eligible merit is NaN."""
    chosen = np.empty(len(merit), np.int32)
    top, items, merits = (
        np.empty(count),
        np.empty(merit.shape[1], np.int32),
        np.empty(merit.shape[1]),
    )
    for row in range(len(merit)):
        top.fill(-np.inf)
        seen, least = 0, -np.inf
        for item in range(merit.shape[1]):
            if not merit[row, item] < least and eligible[row, item]:
                if np.isnan(merit[row, item]):
                    seen = 0
                    break
                items[seen], merits[seen] = item, merit[row, item]
                admit(top, merits[seen])
                seen, least = seen + 1, top[-1]
        chosen[row] = draw_among_best(items, merits, seen, top, draws[row % len(draws)])
    return chosen


class Bands(NamedTuple):
    """For each band of ability, the best items in order of an upper bound on their merit there.

    Throughout the band, an item is better than all from the rank that `outranks` gives.
    """

    low: float
    width: float
    order: Ints
    bounds: Floats
    outranks: Ints


def once_paid_for(cohort: Cohort, key: Hashable, cost: int, build: Callable[[Bank], T]) -> T | None:
    """A search's table, once as many examinees have had full scans as building it would `cost`."""
    tables: dict[Hashable, int | T] = cohort.bank.derived(once_paid_for, dict)
    entry = tables.get(key, 0)
    if isinstance(entry, int) and len(cohort) > 1:
        entry += len(cohort)
        entry = tables[key] = build(cohort.bank) if entry >= cost else entry
    return None if isinstance(entry, int) else entry


def band_count(bank: Bank) -> int:
    """Narrow bands prune best, but each costs a pass over the bank, so a large one has fewer."""
    return min(max(2**20 // len(bank), 256), 512)


def bands_for(
    cohort: Cohort, key: Hashable, count: int, merit_at: Callable[[Floats], Floats]
) -> Bands | None:
    return once_paid_for(cohort, key, count, lambda bank: _bands(bank, count, merit_at))


def rise_between(bank: Bank, width: Floats) -> Floats:
    """The factor by which a merit can stray from its values at two points `width` apart in z."""
    # The merit's log bends by at most 6·CURVATURE. That is doubled, and 1e-9 added, as a
    # margin for rounding.
    return np.exp(np.minimum(12 * bank.curves[:, CURVATURE] * width**2 / 8, 600)) + 1e-9


def _bands(bank: Bank, count: int, merit_at: Callable[[Floats], Floats]) -> Bands:
    slopes = bank.slopes[:, 0]
    sloped = np.flatnonzero(slopes)
    low, high = -1.0, 1.0
    if len(sloped):
        places = bank.active_range[sloped] / slopes[sloped, None]
        margin = 2.5 / np.median(np.abs(slopes[sloped]))
        low, high = np.quantile(places, [0.02, 0.98]) + np.array([-margin, margin])
    edges, width = np.linspace(low, high, count + 1), (high - low) / count
    slack = rise_between(bank, slopes * width)
    depth = min(len(bank), _DEPTH)
    order, bounds = np.empty((count, depth), np.uint32), np.empty((count, depth))
    outranks = np.full_like(order, depth + 1)  # Nothing is known of those not listed.
    right = merit_at(edges[:1, None])[0]
    for band in range(count):
        left, right = right, merit_at(edges[band + 1, None, None])[0]
        bound = (np.maximum(left, right) + 1e-300) * slack
        best = np.argpartition(-bound, depth - 1)[:depth]
        order[band] = best[np.argsort(-bound[best])]
        bounds[band] = bound[order[band]]
        leaders = order[band, :_LEADERS]
        floor = np.minimum(left[leaders], right[leaders]) / slack[leaders]
        ranks = np.searchsorted(-bounds[band], -floor, "right")
        outranks[band, :_LEADERS] = ranks + (ranks == depth)
    return Bands(float(low), float(width), order, bounds, outranks)


@inlined
def _keep(wanted: Mask, groups: Ints | None, order: Ints, ranks: Ints, count: int) -> int:
    """It has no branch, as which items are wanted is as good as random."""
    kept = 0
    for at in range(count):
        rank = ranks[np.uintp(kept)] = ranks[at]
        kept += wanted[order[rank] if groups is None else np.uintp(groups[order[rank]])]
    return kept


@inlined
def _sift(available: Mask, subsets: Subsets, row: int, order: Ints, ranks: Ints, count: int) -> int:
    """Move the eligible among the first `count` of `ranks` to the front, and say how many."""
    if subsets is not None:
        for table, rows, groups in subsets:
            count = _keep(table[rows[row]], groups, order, ranks, count)
    return _keep(available[row], None, order, ranks, count)


@template
def search(
    merit_of: Callable[[Floats, Floats, int, float, T], float],
    setting: T,
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    bands: Bands,
) -> Ints:
    """What `pick` would choose in one trait, or -1 where the bands cannot tell."""
    low, width, order, bounds, outranks = bands
    chosen, depth = np.full(len(theta), -1, np.int32), order.shape[1]
    top, items, merits = np.empty(count), np.empty(depth, np.int32), np.empty(depth)
    run, ranks = _SHORTEST_RUN, np.empty(depth, np.uintp)  # Unsigned indices are faster.
    for row in range(len(theta)):
        place = (theta[row, 0] - low) / width
        if not 0 <= place < len(order):
            continue
        band, seen, first, certain = int(place), 0, 0, False
        for slot in range(count):
            top[slot] = -np.inf
        while first < depth and not certain:
            # A run's cache misses overlap, so runs grow until most examinees need only one.
            run = run + 6 if first else max(run - 1, _SHORTEST_RUN)
            last = min(first + run, depth)
            for at in range(last - first):
                ranks[at] = first + at
            found = _sift(available, subsets, row, order[band], ranks, last - first)
            if found and count == 1 and not seen:
                rival = ranks[1] if found > 1 else np.uintp(last)
                if rival >= outranks[band, ranks[0]]:
                    chosen[row] = order[band, ranks[0]]
                    break
            for at in range(found):
                if bounds[band, ranks[at]] < top[-1]:
                    break
                item = int(order[band, ranks[at]])
                merit = merit_of(curves, slopes, item, theta[row, 0], setting)
                if merit >= top[-1]:
                    items[seen], merits[seen] = item, merit
                    admit(top, merit)
                    seen += 1
            first, certain = last, bounds[band, last - 1] < top[-1]
        if chosen[row] < 0 and (certain or depth == len(curves)):
            chosen[row] = draw_among_best(items, merits, seen, top, draws[row % len(draws)])
    return chosen
