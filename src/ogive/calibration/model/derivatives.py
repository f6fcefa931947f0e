"""Derivatives of log P in an item's parameters, summed over weighted abilities.

An item's parameters sit in slots: its slopes, its intercepts, then its two asymptotes. A family
fills rows 1 to m of `first` and `second` for the m slots that one category involves. Row 0, the
derivative in z, follows from the intercepts' rows, and the slopes' derivatives follow from it.
"""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import decay, inlined, kernel, leaf, summing
from ogive.irt.models import (
    CUMULATIVE,
    FAMILY,
    FIRST_INTERCEPT,
    INTERCEPT,
    LOGISTIC,
    LOWER,
    SOFTMAX,
    TOP,
    UPPER,
    WEIGHT,
    sigmoids,
)

#: First and second derivatives at each node; each row's slot, past the slopes; its share of z.
Workspace = tuple[Floats, Floats, Ints, Floats]


@kernel
def workspace(curves: Floats, size: int) -> Workspace:
    rows = 4
    for item in range(len(curves)):
        if curves[item, FAMILY] == SOFTMAX:
            rows = max(rows, int(curves[item, TOP]) + 1)
    first, second = np.zeros((rows + 1, size)), np.zeros((rows * (rows + 1) // 2, size))
    return first, second, np.zeros(rows, np.int64), np.zeros(rows)


@inlined
def widened(index: int) -> int:
    """As int64, so that the kernels it is passed to are compiled for one type only."""
    return np.int64(index)  # type: ignore[return-value]


@inlined
def _pair(r: int, s: int) -> int:
    """The row of `second` that holds the derivative in rows r and s of `first`."""
    return max(r, s) * (max(r, s) + 1) // 2 + min(r, s)


@leaf
def _boundary(z: Floats, sign: float, intercept: float, first: Floats, second: Floats) -> None:
    """The derivatives of log σ(sign·(z + intercept))."""
    for g in range(len(z)):
        s, t = sigmoids(sign * (z[g] + intercept))
        first[g], second[g] = sign * t, -s * t


@leaf
def _cumulative(curves: Floats, item: int, category: int, z: Floats, work: Workspace) -> int:
    first, second, slots, shares = work
    m = 0
    for boundary in range(max(category, 1), min(category + 1, int(curves[item, TOP])) + 1):
        m += 1
        slots[m], shares[m] = boundary - 1, 1.0
        sign, intercept = 1.0 - 2 * (boundary - category), curves[item, 2 * boundary + INTERCEPT]
        _boundary(z, sign, intercept, first[m], second[_pair(m, m)])
    if m == 2:  # a middle category has a further factor, 1 - exp(-gap)
        at = 2 * category + INTERCEPT
        rise = 1 / math.expm1(curves[item, at] - curves[item, at + 2])
        bend = rise * (1 + rise)
        for row, change in ((1, rise), (2, -rise)):
            for g in range(len(z)):
                first[row, g] += change
                second[_pair(row, row), g] -= bend
        second[_pair(1, 2)].fill(bend)
    return m


@leaf
def _floored(
    curves: Floats, item: int, category: int, z: Floats, work: Workspace, lower_slot: int
) -> int:
    first, second, slots, shares = work
    slots[1], slots[2], slots[3] = 0, lower_slot, lower_slot + 1
    shares[1], shares[2], shares[3] = 1.0, 0.0, 0.0
    lower, upper, sign = curves[item, LOWER], curves[item, UPPER], 2.0 * category - 1
    low, high = (lower, upper) if category else (1 - lower, 1 - upper)
    intercept, fall, rise, bend = curves[item, FIRST_INTERCEPT], first[2], first[3], second[2]
    for g in range(len(z)):  # apart from the next loop, which has too many arrays to vectorise
        rise[g], fall[g] = sigmoids(z[g] + intercept)
    for g in range(len(z)):
        s, t = rise[g], fall[g]
        over = sign / (low * t + high * s + 1e-300)
        c = (upper - lower) * s * t * over
        first[1, g], fall[g], rise[g] = c, t * over, s * over
        bend[g] = c * (t - s - c)
        second[_pair(1, 2), g] = -(s + c) * fall[g]
        second[_pair(1, 3), g] = (t - c) * rise[g]
    for r, q in ((2, 2), (2, 3), (3, 3)):
        for g in range(len(z)):
            second[_pair(r, q), g] = -first[r, g] * first[q, g]
    return 3


@leaf
def _softmax(curves: Floats, item: int, category: int, z: Floats, work: Workspace) -> int:
    first, second, slots, shares = work
    m, peak, total = int(curves[item, TOP]), first[0], second[0]
    peak.fill(0.0)
    for r in range(1, m + 1):
        weight, intercept = curves[item, 2 * r + WEIGHT], curves[item, 2 * r + INTERCEPT]
        slots[r], shares[r] = r - 1, weight
        for g in range(len(z)):
            first[r, g] = weight * z[g] + intercept
            peak[g] = max(peak[g], first[r, g])
    for g in range(len(z)):
        total[g] = decay(peak[g])
    for r in range(1, m + 1):
        for g in range(len(z)):
            first[r, g] = decay(first[r, g] - peak[g])
            total[g] += first[r, g]
    for r in range(1, m + 1):
        for g in range(len(z)):
            first[r, g] /= total[g]
        for s in range(1, r + 1):
            for g in range(len(z)):
                second[_pair(r, s), g] = first[r, g] * (first[s, g] - (r == s))
    for r in range(1, m + 1):
        for g in range(len(z)):
            first[r, g] = (r == category) - first[r, g]
    return m


@inlined
def _add(factor: float, source: Floats, row: int, target: Floats, to: int, fresh: bool) -> None:
    for g in range(source.shape[1]):
        target[to, g] = factor * source[row, g] + (0.0 if fresh else target[to, g])


@summing
def _dot(u: Floats, p: int, v: Floats, q: int) -> float:
    total = 0.0
    for g in range(u.shape[1]):
        total += u[p, g] * v[q, g]
    return total


@summing
def _dot3(u: Floats, p: int, v: Floats, q: int, w: Floats, r: int) -> float:
    total = 0.0
    for g in range(u.shape[1]):
        total += u[p, g] * v[q, g] * w[r, g]
    return total


@leaf
def tilt(weights: Floats, nodes: Floats, tilted: Floats) -> None:
    """Fill `tilted` with the weights times each trait, and last with the weights alone."""
    for g in range(len(weights)):
        tilted[len(nodes), g] = weights[g]
    for trait in range(len(nodes)):
        for g in range(len(weights)):
            tilted[trait, g] = weights[g] * nodes[trait, g]


@leaf
def add_answer(
    curves: Floats,
    slopes: Floats,
    measures: Mask,
    item: int,
    category: int,
    nodes: Floats,
    tilted: Floats,
    observed: bool,
    work: Workspace,
    score: Floats,
    information: Floats,
) -> None:
    """Write the weighted sum of the gradient to `score`, and add that of -Hessian to `information`.

    If `observed`, the weights are one person's posterior, and the variance of the gradient, which
    is the information lost by not knowing the ability, is taken off (Louis, 1982).
    """
    first, second, slots, shares = work
    k, last = len(nodes), len(first) - 1
    fresh = True
    for trait in range(k):
        if measures[item, trait]:
            _add(slopes[item, trait], nodes, trait, first, last, fresh)
            fresh = False
    z, family = first[last], curves[item, FAMILY]
    if family == LOGISTIC and curves[item, UPPER] - curves[item, LOWER] < 1:
        m = _floored(curves, item, category, z, work, len(score) - k - 2)
    elif family in (LOGISTIC, CUMULATIVE):
        m = _cumulative(curves, item, category, z, work)
    else:
        m = _softmax(curves, item, category, z, work)
    for r in range(1, m + 1):
        _add(shares[r], first, r, first, 0, r == 1)
        for s in range(1, m + 1):
            _add(shares[s], second, _pair(r, s), second, _pair(r, 0), s == 1)
        _add(shares[r], second, _pair(r, 0), second, 0, r == 1)
    if observed:
        for r in range(m + 1):
            for s in range(r + 1):
                for g in range(len(z)):
                    second[_pair(r, s), g] += first[r, g] * first[s, g]

    # Only the lower triangle is filled.
    score.fill(0.0)
    for r in range(1, m + 1):
        score[k + slots[r]] = _dot(tilted, k, first, r)
        for s in range(1, r + 1):
            information[k + slots[r], k + slots[s]] -= _dot(tilted, k, second, _pair(r, s))
    for p in range(k):
        if measures[item, p]:
            score[p] = _dot(tilted, p, first, 0)
            for r in range(1, m + 1):
                information[k + slots[r], p] -= _dot(tilted, p, second, _pair(r, 0))
            for q in range(p + 1):
                if measures[item, q]:
                    information[p, q] -= _dot3(tilted, p, nodes, q, second, 0)
    if observed:
        for p in range(len(score)):
            for q in range(p + 1):
                information[p, q] += score[p] * score[q]


@leaf
def add_moments(nodes: Floats, tilted: Floats, moments: Floats) -> None:
    """Add the weighted sum of vvᵀ, for v = (θ, 1), to the lower triangle of `moments`."""
    k = len(nodes)
    for p in range(k + 1):
        for q in range(min(p + 1, k)):
            moments[p, q] += _dot(tilted, p, nodes, q)
    for g in range(nodes.shape[1]):
        moments[k, k] += tilted[k, g]
