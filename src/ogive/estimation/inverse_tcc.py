"""The ability at which the expected sum of the items answered equals the sum that was earned.

A sum that guessing alone would pass has no such ability. Those sums lie on a line from the lower
bound, at 0, to the first that has one; and likewise at the top (Lim, Davey and Wells, 2021).
"""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import decay, kernel, leaf
from ogive.cohort import Patterns
from ogive.estimation.outcome import AT_BOUND, OK, UNIDENTIFIED, Estimates
from ogive.irt.families import LOWER, TOP, UPPER, terms

DEFAULT_BOUNDS = (-5.0, 5.0)


def inverse_tcc(patterns: Patterns, bounds: tuple[float, float]) -> Estimates:
    """The SE is the sum's SD over the curve's slope."""
    return Estimates(*_solve_all(*patterns.arrays, patterns.bank.scored, *map(float, bounds)))


@leaf
def _curve(curves: Floats, slopes: Floats, items: Ints, theta: float) -> tuple[float, float, float]:
    """The sum's mean, its derivative in θ, and its variance."""
    total = slope = variance = 0.0
    for item in items:
        mean = square = 0.0
        for category in range(1, int(curves[item, TOP]) + 1):
            shift, factor, change, _, _ = terms(curves, item, category, slopes[item, 0] * theta)
            part = category * factor * decay(shift)
            mean, square = mean + part, square + category * part
            slope += part * change * slopes[item, 0]
        total, variance = total + mean, variance + square - mean * mean
    return total, slope, variance


@leaf
def _root(
    curves: Floats, slopes: Floats, items: Ints, total: float, low: float, high: float
) -> float:
    """By Newton's method within a bracket. A root beyond the bounds gives the bound."""
    if _curve(curves, slopes, items, low)[0] >= total:
        return low
    if _curve(curves, slopes, items, high)[0] <= total:
        return high
    theta = (low + high) / 2
    for _ in range(100):
        mean, slope, _ = _curve(curves, slopes, items, theta)
        low, high = (low, theta) if mean > total else (theta, high)
        last, theta = theta, theta + (total - mean) / slope
        theta = theta if low <= theta <= high else (low + high) / 2
        if abs(theta - last) < 1e-10:
            break
    return theta


@kernel
def _solve_all(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    scored: Mask,
    low: float,
    high: float,
) -> tuple[Floats, Floats, Ints]:
    theta, variance = np.empty((len(items), 1)), np.empty((len(items), 1, 1))
    status, own = np.empty(len(items), np.int8), np.empty(length, np.int32)
    for row in range(len(items)):
        count, total, most, floor, ceiling = 0, 0, 0.0, 0.0, 0.0
        for position in range(length):
            item = items[row, position]
            if responses[row, position] >= 0 and scored[item]:
                own[count], count, total = item, count + 1, total + responses[row, position]
                most += curves[item, TOP]
                floor += curves[item, LOWER]
                ceiling += curves[item, TOP] - 1 + curves[item, UPPER]
        first, last = math.floor(floor + 1e-9) + 1, math.ceil(ceiling - 1e-9) - 1
        if not count:
            theta[row, 0], variance[row, 0, 0], status[row] = np.nan, np.nan, UNIDENTIFIED
            continue
        if first > last:  # No sum has an ability.
            found = low + (high - low) * total / most
        else:
            found = _root(curves, slopes, own[:count], min(max(total, first), last), low, high)
            if total < first:
                found = low + (found - low) * total / first
            elif total > last:
                found = high - (high - found) * (most - total) / (most - last)
        _, slope, spread = _curve(curves, slopes, own[:count], found)
        theta[row, 0], variance[row, 0, 0] = found, spread / slope**2 if slope > 0 else np.inf
        status[row] = OK if low < found < high else AT_BOUND
    return theta, variance, status
