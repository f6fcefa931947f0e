"""The pruned search in one trait: for each band of ability, a list of its best items.

Across a band, the log of a merit is close to a line. The lines settle nearly every choice, and
merits are worked out only where the lines of the leading items are too close to tell apart.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import exponential, inlined, leaf, template, trailing_zeros
from ogive._core.workers import spans
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.candidates import Subsets, in_subsets
from ogive.rules.selection.picking import admit, count_use, draw_among_best, log_slack

T = TypeVar("T")
_Lines = NDArray[np.float32]

_SIFTED = 16  # ranks that are tested at a time, with no branch, so that their cache misses overlap
#: The items listed for a band. At a power of two, all bands' first items would compete for the same
#: few places in the processor's cache.
_DEPTH = 63 * _SIFTED
_CELLS_AT_ONCE = 2**16
#: Below this share of the greatest merit, one may be mostly rounding error.
_NEGLIGIBLE = 1e-12
_START, _RISE, _GAP, _PEAK = range(4)


class Bands(NamedTuple):
    """`order` (bands, depth) lists items by the falling _PEAK of their `lines` (bands, depth, 4).

    A line goes from _START up by _RISE. The log of the merit lies under it, by less than _GAP.
    """

    low: float
    width: float
    order: Ints
    lines: _Lines


def bands_for(
    cohort: Cohort, key: Hashable, merit_at: Callable[[Floats], Floats], most: int = 512
) -> Bands | None:
    """The narrowest bands that have been paid for. `merit_at` takes a column of abilities."""
    uses, built = count_use(cohort, key), cohort.bank.derived(Bands, dict[Hashable, Bands])
    # Narrow bands prune best, but each costs a pass over the bank. These are the break-even points.
    for count, needed in ((512, 2**16), (128, max(512, len(cohort.bank) // 2)), (32, 32)):
        if uses >= needed and count <= most:
            if key not in built or len(built[key].order) < count:
                built[key] = _bands(cohort.bank, count, merit_at)
            return built[key]
    return None


def _range(bank: Bank) -> tuple[float, float]:
    slopes = bank.slopes[:, 0]
    if not len(sloped := np.flatnonzero(slopes)):
        return -1.0, 1.0
    low, high = np.quantile(bank.active_range[sloped] / slopes[sloped, None], [0.02, 0.98])
    margin = 2.5 / np.median(np.abs(slopes[sloped]))
    return float(low - margin), float(high + margin)


def _bands(bank: Bank, count: int, merit_at: Callable[[Floats], Floats]) -> Bands:
    low, high = bank.derived(_range, lambda: _range(bank))
    edges, width = np.linspace(low, high, count + 1)[:, None], (high - low) / count
    # The margin covers the rounding of the lines to single precision.
    slack = log_slack(bank, bank.slopes[:, 0] * width) + 5e-5
    listed = min(len(bank), _DEPTH)
    order = np.zeros((count, listed + -listed % _SIFTED), np.uint32)
    lines = np.zeros((*order.shape, 4), np.float32)
    lines[:, listed:, _START] = lines[:, listed:, _PEAK] = -np.inf
    merits = merit_at(edges[:1])
    for part in spans(0, count, max(_CELLS_AT_ONCE // len(bank), 1)):
        these = slice(part.start, part.stop)
        merits = np.concatenate([merits[-1:], merit_at(edges[1:][these])])
        least = max(_NEGLIGIBLE * merits.max(), 1e-30)
        logs = np.log(np.maximum(merits, least))
        order[these, :listed] = _greatest(np.maximum(logs[:-1], logs[1:]) + slack, listed)
        _draw_lines(logs, slack, np.log(2 * least), order[these], listed, lines[these])
    return Bands(low, width, order, lines)


def _greatest(values: Floats, count: int) -> Ints:
    """Each row's `count` greatest columns, falling. It overwrites `values`.

    A column's number takes the last bits of its value, as a sort is far quicker than an argsort.
    """
    bits, last = np.negative(values, values).view(np.int64), 2 ** values.shape[1].bit_length() - 1
    bits &= ~last
    bits |= np.arange(values.shape[1])
    if count < values.shape[1]:
        values.partition(count - 1)
    values[:, :count].sort()
    return bits[:, :count] & last  # type: ignore[no-any-return]


@leaf
def _draw_lines(
    logs: Floats, slack: Floats, least: float, order: Ints, listed: int, lines: _Lines
) -> None:
    for band in range(len(order)):
        for rank in range(listed):
            item = order[band, rank]
            left, right, line = logs[band, item], logs[band + 1, item], lines[band, rank]
            line[_START], line[_RISE] = left + slack[item], right - left
            line[_GAP] = 2 * slack[item] if min(left, right) > least else np.inf
            line[_PEAK] = max(left, right) + slack[item]


@inlined
def _contenders(
    bands: Bands,
    place: float,
    available: Mask,
    subsets: Subsets,
    row: int,
    top: Floats,
    items: Ints,
    heights: Floats,
) -> int:
    """List the eligible `items` that may be among the best. Returns how many, or 0 if unsure."""
    order, lines, band = bands.order, bands.lines, np.uintp(place)  # Unsigned indices are faster.
    along, depth, others = place - band, order.shape[1], top[:-1]
    for slot in range(len(others)):
        others[slot] = -np.inf
    floor = highest = second = -np.inf  # `floor` stands for the last of `top`, in a register.
    sifted = read = leader = 0
    eligible = 0  # a bit for each of the ranks last sifted that is yet to be read
    while True:
        while not eligible and sifted < depth:
            for bit in range(_SIFTED):
                item = order[band, np.uintp(sifted + bit)]
                eligible |= (available[row, item] & in_subsets(subsets, row, item)) << bit
            sifted += _SIFTED
        if not eligible:
            if depth < available.shape[1] and lines[band, depth - 1, _PEAK] >= floor:
                return 0
            break
        rank = np.uintp(sifted - _SIFTED + trailing_zeros(eligible))
        line, eligible = lines[band, rank], eligible & (eligible - 1)
        if line[_PEAK] < floor:
            break
        item = items[np.uintp(read)] = order[band, rank]
        height = heights[np.uintp(read)] = line[_START] + along * line[_RISE]
        floor = max(floor, admit(others, height - line[_GAP]))
        leader = item if height > highest else leader
        highest, second = max(highest, height), max(second, min(highest, height))
        read += 1
    if second < floor:
        items[0] = leader
        return 1
    top[-1], kept = floor, 0
    for each in range(read):
        items[np.uintp(kept)], heights[np.uintp(kept)] = items[each], heights[each]
        kept += heights[each] > floor
    return kept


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
    """What `pick` would choose, or -1 where the bands cannot tell."""
    chosen, depth = np.empty(len(theta), np.int32), bands.order.shape[1]
    top, items, merits = np.empty(count), np.empty(depth, np.int32), np.empty(depth)
    for row in range(len(theta)):
        place, seen = (theta[row, 0] - bands.low) / bands.width, 0
        if 0 <= place < len(bands.order):
            seen = _contenders(bands, place, available, subsets, row, top, items, merits)
        if seen <= 1:
            chosen[row] = items[0] if seen else -1
            continue
        if seen > count:
            for slot in range(count):
                top[slot] = -np.inf
            for at in range(seen):
                height, merits[at] = merits[at], -np.inf
                if exponential(height) >= top[-1]:
                    merits[at] = merit_of(curves, slopes, int(items[at]), theta[row, 0], setting)
                    admit(top, merits[at])
        chosen[row] = draw_among_best(items, merits, seen, top, draws[row % len(draws)])
    return chosen
