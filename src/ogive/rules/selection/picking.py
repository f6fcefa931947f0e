"""From merits to one item: by a full scan, or by a search that visits only possible winners."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel, template
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import CURVATURE
from ogive.rules.candidates import Subsets, is_eligible

_DEPTH = 1024


@inlined
def _admit(top: Floats, merit: float) -> None:
    """Keep `top` as the largest merits seen, falling."""
    at = len(top) - 1
    while at > 0 and top[at - 1] < merit:
        top[at] = top[at - 1]
        at -= 1
    top[at] = merit


@inlined
def _draw(items: Ints, merits: Floats, seen: int, top: Floats, draw: float) -> int:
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
                _admit(top, merits[seen])
                seen, least = seen + 1, top[-1]
        chosen[row] = _draw(items, merits, seen, top, draws[row % len(draws)])
    return chosen


class Bands(NamedTuple):
    """For each band of ability, the best items in order of an upper bound on their merit there."""

    low: float
    width: float
    order: Ints
    bounds: Floats


def bands_for(
    cohort: Cohort, key: Hashable, count: int, merit_at: Callable[[Floats], Floats]
) -> Bands | None:
    """The bands for a merit, once as much has gone on full scans as building them would cost."""
    bank = cohort.bank
    tables = bank.derived(Bands, dict[Hashable, int | Bands])
    entry = tables.get(key, 0)
    if isinstance(entry, int) and len(cohort) > 1:
        entry += len(cohort)
        entry = tables[key] = _bands(bank, count, merit_at) if entry >= count else entry
    return entry if isinstance(entry, Bands) else None


def _bands(bank: Bank, count: int, merit_at: Callable[[Floats], Floats]) -> Bands:
    slopes = bank.slopes[:, 0]
    sloped = np.flatnonzero(slopes)
    low, high = -1.0, 1.0
    if len(sloped):
        places = bank.active_range[sloped] / slopes[sloped, None]
        margin = 2.5 / np.median(np.abs(slopes[sloped]))
        low, high = np.quantile(places, [0.02, 0.98]) + np.array([-margin, margin])
    edges, width = np.linspace(low, high, count + 1), (high - low) / count
    # The log of an item's merit bends down by at most 6·CURVATURE·a², which limits its rise between
    # two edges. The factor is doubled, and 1e-9 added, as a margin for rounding.
    slack = (
        np.exp(np.minimum(12 * bank.curves[:, CURVATURE] * (slopes * width) ** 2 / 8, 700)) + 1e-9
    )
    depth = min(len(bank), _DEPTH)
    order, bounds = np.empty((count, depth), np.int32), np.empty((count, depth))
    right = merit_at(edges[:1, None])[0]
    for band in range(count):
        left, right = right, merit_at(edges[band + 1, None, None])[0]
        bound = (np.maximum(left, right) + 1e-300) * slack
        best = np.argpartition(-bound, depth - 1)[:depth]
        order[band] = best[np.argsort(-bound[best])]
        bounds[band] = bound[order[band]]
    return Bands(float(low), float(width), order, bounds)


@template
def search(
    merit_of: Callable[[Floats, Floats, int, float, float], float],
    setting: float,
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
    low, width, order, bounds = bands
    chosen, depth = np.full(len(theta), -1, np.int32), order.shape[1]
    top, items, merits = np.empty(count), np.empty(depth, np.int32), np.empty(depth)
    for row in range(len(theta)):
        place = (theta[row, 0] - low) / width
        if not 0 <= place < len(order):
            continue
        band, seen, certain = int(place), 0, depth == len(curves)
        for slot in range(count):
            top[slot] = -np.inf
        for rank in range(depth):
            if bounds[band, rank] < top[-1]:
                certain = True
                break
            item = order[band, rank]
            if is_eligible(available, subsets, row, item):
                merit = merit_of(curves, slopes, item, theta[row, 0], setting)
                if merit >= top[-1]:
                    items[seen], merits[seen] = item, merit
                    _admit(top, merit)
                    seen += 1
        if certain:
            chosen[row] = _draw(items, merits, seen, top, draws[row % len(draws)])
    return chosen
