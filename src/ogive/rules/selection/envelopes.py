"""The pruned search in several traits, for any merit of the form w·aᵀAa / (1 + w·aᵀBa).

Such a merit reaches t just where w·aᵀ(A - tB)a ≥ t. With a bell-shaped envelope in place of w, that
test needs no exponential and no division, and few items pass it. Items are taken in order of their
peak information, so the search ends once no direction would let the rest pass.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel
from ogive.irt import Bank, tables
from ogive.irt.families import CURVATURE, project, weight
from ogive.rules.candidates import Subsets, in_subsets
from ogive.rules.selection.picking import admit, draw_among_best, log_slack

#: The cells on which an envelope is fitted, and how far in z they go past an item's crossings.
CELLS, _MARGIN = 64, 6.0
_HEADROOM, _DEEPEST_FALL = 1.04, 20.0
#: Past this size of A and B, rounding could defeat the envelopes' headroom.
_NEARLY_SINGULAR = 1e8
_FIRST_RUN, _LONGEST_RUN = 8, 256


class Envelopes(NamedTuple):
    """Each item's w is at most height / (1 + min(d², _DEEPEST_FALL)), with d = scale·ã·θ - shift.

    The items are in `order` of falling `peak` = |ã|², where ã = a·√height. `slopes` holds ã, with
    one row per trait, padded with zeros to a multiple of three rows.
    """

    order: Ints
    peak: Floats
    slopes: Floats
    scale: Floats
    shift: Floats


def envelopes_of(bank: Bank) -> Envelopes:
    low, high = (bank.active_range + np.array([-_MARGIN, _MARGIN])).T
    width = (high - low) / CELLS
    ceiling = bank.curves[:, CURVATURE]  # which w never passes
    edges = low + np.arange(CELLS + 1)[:, None] * width

    def cells() -> Iterator[tuple[Floats, Floats]]:
        """Each cell's middle, and a bound on w within it."""
        right, rise = tables.weights(bank.curves, edges[:1])[0], np.exp(log_slack(bank, width))
        for edge in edges[1:]:
            left, right = right, tables.weights(bank.curves, edge[None])[0]
            yield (
                edge - width / 2,
                np.minimum((np.maximum(left, right) + 1e-300) * rise, ceiling) + 1e-300,
            )

    middles, bounds = map(np.array, zip(*cells(), strict=True))
    height, centre = _HEADROOM * bounds.max(axis=0), np.average(middles, 0, bounds**2 + 1e-300)
    falls = height / bounds - 1
    farthest = np.abs(middles - centre) + width / 2
    steepness = np.where(falls < _DEEPEST_FALL, np.sqrt(falls) / farthest, np.inf).min(axis=0)
    # Where w has not died away at the ends, only its bound over all z is known.
    unbounded = np.minimum(falls[0], falls[-1]) < _DEEPEST_FALL
    height[unbounded], steepness[unbounded] = _HEADROOM * ceiling[unbounded], 0
    root = np.sqrt(height + 1e-300)
    slopes = np.pad(bank.slopes.T * root, ((0, -len(bank.traits) % 3), (0, 0)))
    order = np.argsort(-(peak := (slopes**2).sum(axis=0)), kind="stable")
    columns = peak, slopes, steepness / root, steepness * centre
    return Envelopes(order, *(np.ascontiguousarray(column[..., order]) for column in columns))


@inlined
def gain(
    curves: Floats, slopes: Floats, item: int, theta: Floats, above: Floats, below: Floats, row: int
) -> float:
    """One item's merit, rounded as in the full scan."""
    top = bottom = 0.0
    for p in range(slopes.shape[1]):
        for q in range(p + 1):
            twice, product = (1.0 if p == q else 2.0), slopes[item, p] * slopes[item, q]
            top += twice * above[row, p, q] * product
            bottom += twice * below[row, p, q] * product
    w = weight(curves, item, project(slopes, item, theta, row))
    return float(w * top / (1 + w * bottom))


@inlined
def _three_rows(slopes: Floats, p: int, first: int, last: int) -> tuple[Floats, Floats, Floats]:
    return slopes[p, first:last], slopes[p + 1, first:last], slopes[p + 2, first:last]


@inlined
def _screen(
    envelopes: Envelopes,
    first: int,
    last: int,
    point: Floats,
    form: Floats,
    least: float,
    out: Floats,
) -> None:
    """`out` is negative for each item from `first` to `last` whose merit is below `least`.

    Three traits are taken at a time, so that each loop over items does enough to vectorise well.
    """
    slopes, scale, shift = envelopes.slopes, envelopes.scale[first:], envelopes.shift[first:]
    for j in range(last - first):
        out[j] = 0.0
    for p in range(0, len(slopes), 3):
        x, y, z = _three_rows(slopes, p, first, last)
        along_x, along_y, along_z = point[p], point[p + 1], point[p + 2]
        for j in range(len(x)):
            out[j] += along_x * x[j] + along_y * y[j] + along_z * z[j]
    for j in range(last - first):
        d = scale[j] * out[j] - shift[j]
        out[j] = -least * (1 + (d * d if d * d < _DEEPEST_FALL else _DEEPEST_FALL))
    for p in range(0, len(slopes), 3):
        x, y, z = _three_rows(slopes, p, first, last)
        for q in range(0, p + 1, 3):
            u, v, w = _three_rows(slopes, q, first, last)
            xu, xv, xw = form[p, q], form[p, q + 1], form[p, q + 2]
            yu, yv, yw = form[p + 1, q], form[p + 1, q + 1], form[p + 1, q + 2]
            zu, zv, zw = form[p + 2, q], form[p + 2, q + 1], form[p + 2, q + 2]
            twice = 1.0 if p == q else 2.0
            for j in range(len(x)):
                out[j] += twice * (
                    x[j] * (xu * u[j] + xv * v[j] + xw * w[j])
                    + y[j] * (yu * u[j] + yv * v[j] + yw * w[j])
                    + z[j] * (zu * u[j] + zv * v[j] + zw * w[j])
                )


@inlined
def _set_form(above: Floats, below: Floats, row: int, least: float, form: Floats) -> float:
    """Make `form` A - least·B. Returns Gershgorin's bound on its largest eigenvalue."""
    largest = 0.0
    for p in range(above.shape[1]):
        total = 0.0
        for q in range(above.shape[1]):
            form[p, q] = above[row, p, q] - least * below[row, p, q]
            total += form[p, q] if p == q else abs(form[p, q])
        largest = max(largest, total)
    return largest


@kernel
def greatest_gains(
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    above: Floats,
    below: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    envelopes: Envelopes,
) -> Ints:
    """What `pick` would choose, or -1 with no eligible item or a nearly singular information."""
    order, padded = envelopes.order, len(envelopes.slopes)
    chosen, top = np.empty(len(theta), np.int32), np.empty(count)
    items, merits = np.empty(len(order), np.int32), np.empty(len(order))
    point, form, margins = np.zeros(padded), np.zeros((padded, padded)), np.empty(_LONGEST_RUN)
    for row in range(len(theta)):
        for slot in range(count):
            top[slot] = -np.inf
        first, seen, size = 0, 0, 0.0
        for trait in range(theta.shape[1]):
            point[trait] = theta[row, trait]
            size += abs(above[row, trait, trait]) + abs(below[row, trait, trait])
        while first < len(order) and size * envelopes.peak[0] < _NEARLY_SINGULAR:
            last = min(first + min(max(first, _FIRST_RUN), _LONGEST_RUN), len(order))
            least = top[-1]
            if least > 0:
                if _set_form(above, below, row, least, form) * envelopes.peak[first] < least:
                    break
                _screen(envelopes, first, last, point, form, least, margins)
            else:
                for j in range(last - first):
                    margins[j] = 0.0
            for j in range(last - first):
                if margins[j] >= 0:
                    item = order[first + j]
                    if available[row, item] and in_subsets(subsets, row, item):
                        merit = gain(curves, slopes, item, theta, above, below, row)
                        if merit >= top[-1]:
                            items[seen], merits[seen] = item, merit
                            admit(top, merit)
                            seen += 1
            first = last
        chosen[row] = draw_among_best(items, merits, seen, top, draws[row % len(draws)])
    return chosen
