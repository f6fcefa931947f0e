"""Kullback-Leibler selection (Chang and Ying, 1996): divergence over a shrinking window."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import decay, inlined, kernel, leaf, log_one_plus
from ogive.cohort import Cohort
from ogive.irt import Bank, tables
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    GRADED,
    INTERCEPT,
    LOGISTIC,
    LOWER,
    SOFTMAX,
    STEEPNESS,
    TOP,
    UPPER,
    WEIGHT,
    binary_probabilities,
    log_probability,
    probability,
    sigmoids,
)
from ogive.rules.base import Criterion
from ogive.rules.candidates import Eligible, Subsets
from ogive.rules.selection.bands import Bands, bands_for, search

_BANDS = 128  # at most, as each step of a test has a window, and so a table, of its own
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)

#: The half-width of the window, and whether it is in the logit.
_Region = tuple[float, bool]


@dataclass(frozen=True)
class KullbackLeibler(Criterion):
    """The window is ±C/√(answered + 1): along the item's direction, or else in its logit."""

    C: float = 3.0
    on_logit: bool = False

    def searches(self, bank: Bank) -> bool:
        return len(bank.traits) == 1

    def merit(self, cohort: Cohort) -> Floats:
        return self._merit_at(cohort.bank, self._windows(cohort), cohort.theta)

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        bank, windows = cohort.bank, self._windows(cohort)
        chosen = np.full(len(cohort), -1, np.int32)
        for window in np.unique(windows).tolist():
            merit_at = partial(self._merit_at, bank, np.array([window]))
            if bands := bands_for(
                cohort, (KullbackLeibler, window, self.on_logit), merit_at, _BANDS
            ):
                theta = np.where(windows[:, None] == window, cohort.theta, np.nan)
                where = (window, self.on_logit), bank.curves, bank.slopes, theta
                found = _most_divergent(*where, *eligible, count, draws, bands)
                np.maximum(chosen, found, out=chosen)
        return chosen

    def _windows(self, cohort: Cohort) -> Floats:
        return self.C / np.sqrt(cohort.answered + 1.0)  # type: ignore[no-any-return]

    def _merit_at(self, bank: Bank, windows: Floats, theta: Floats) -> Floats:
        sizes = np.ones(len(bank)) if self.on_logit else np.abs(bank.discrimination)
        z, columns = (
            tables.projections(bank.slopes, theta),
            bank.derived(_Columns, partial(_Columns.of, bank)),
        )
        return _indices(bank.curves, columns, sizes, z, windows)


class _Columns(NamedTuple):
    """The logistic items' parameters side by side, so that a loop over items vectorises.

    `shifts` (2, items) are what each asymptote adds to the logit, and `others` the other items.
    """

    intercept: Floats
    lower: Floats
    upper: Floats
    shifts: Floats
    others: Ints

    @classmethod
    def of(cls, bank: Bank) -> "_Columns":
        intercept, lower, upper = bank.curves[:, [FIRST_INTERCEPT, LOWER, UPPER]].T.copy()
        others = np.flatnonzero(bank.curves[:, FAMILY] != LOGISTIC)
        return cls(intercept, lower, upper, _all_shifts(lower, upper), others)


@inlined
def _shifts(lower: float, upper: float) -> tuple[float, float]:
    return (
        math.log(upper / lower) if lower > 0 else 0.0,
        math.log((1 - upper) / (1 - lower)) if upper < 1 else 0.0,
    )


@kernel
def _all_shifts(lower: Floats, upper: Floats) -> Floats:
    shifts = np.empty((2, len(lower)))
    for item in range(len(lower)):
        shifts[0, item], shifts[1, item] = _shifts(lower[item], upper[item])
    return shifts


@inlined
def _softplus_tail(x: float) -> float:
    """log(1 + e^-|x|)."""
    return log_one_plus(decay(x))


@inlined
def _softplus_integral(x: float) -> float:
    """∫ log(1 + eᵗ) dt up to x, a dilogarithm, by its Bernoulli series."""
    u = _softplus_tail(x)
    v = u * u
    tail = 1 / 526901760 + v * (-4.064761645144226e-11 + v * 8.921691020456453e-13)
    series = 1 / 36 + v * (-1 / 3600 + v * (1 / 211680 + v * (-1 / 10886400 + v * tail)))
    left = u + v * (0.25 + u * series)
    return left if x <= 0 else math.pi * math.pi / 6 + x * x / 2 - left


@inlined
def _sag(x: float, half: float) -> float:
    """The area between log(1 + eᵗ) and its tangent at x, over x ± half: a 2PL item's index."""
    x = -abs(x)
    s, t = sigmoids(x)
    narrow = s * t * half * half * half * (1 / 3 + (1 - 6 * s * t) * half * half / 60)
    area = _softplus_integral(x + half) - _softplus_integral(x - half)
    wide = area - 2 * half * _softplus_tail(x)
    return narrow if half < 0.02 else wide


@leaf
def _one_sag(x: float, half: float) -> float:
    """`_sag` as a call, where inlining would only lengthen compilation."""
    return _sag(x, half)


@leaf
def _softmax_index(curves: Floats, item: int, z: float, half: float) -> float:
    # Log-probabilities differ only by lines, so the divergence is the sag of any one of them.
    likeliest, peak = 0, 0.0
    for c in range(1, int(curves[item, TOP]) + 1):
        logit = curves[item, 2 * c + WEIGHT] * z + curves[item, 2 * c + INTERCEPT]
        likeliest, peak = (c, logit) if logit > peak else (likeliest, peak)
    return _category_sag(curves, item, likeliest, z, half)


@leaf
def _category_sag(curves: Floats, item: int, category: int, z: float, half: float) -> float:
    """The integral of log P(z) - log P over z ± half."""
    panels = min(int(half * curves[item, STEEPNESS] / 2.5) + 1, 1000)
    centre, total = log_probability(curves, item, category, z), 0.0
    for panel in range(panels):
        for g in range(len(_NODES)):
            offset = half * ((2 * panel + 1 + _NODES[g]) / panels - 1)
            total += _WEIGHTS[g] * (centre - log_probability(curves, item, category, z + offset))
    return total * half / panels


@leaf
def _index(curves: Floats, item: int, z: float, size: float, window: float) -> float:
    """The integral of the divergence over ±window, along a line on which z changes at `size`."""
    half, total = size * window, 0.0
    if size == 0:
        return 0.0
    if curves[item, FAMILY] == LOGISTIC:
        # Each log-probability is a constant plus the difference of two softplus functions.
        x = z + curves[item, FIRST_INTERCEPT]
        lower, upper = curves[item, LOWER], curves[item, UPPER]
        (wrong, right), shifts = binary_probabilities(x, lower, upper), _shifts(lower, upper)
        total = _one_sag(x, half)
        if lower > 0:
            total -= right * _one_sag(x + shifts[0], half)
        if upper < 1:
            total -= wrong * _one_sag(x + shifts[1], half)
    elif curves[item, FAMILY] == GRADED:
        below = probability(curves, item, 0, z)
        for c in range(1, int(curves[item, TOP]) + 1):
            above = probability(curves, item, c, z)
            total += (below + above) * _one_sag(z + curves[item, 2 * c + INTERCEPT], half)
            below = above
    elif curves[item, FAMILY] == SOFTMAX:
        total = _softmax_index(curves, item, z, half)
    else:  # by the definition, which the above only shorten
        for c in range(int(curves[item, TOP]) + 1):
            total += probability(curves, item, c, z) * _category_sag(curves, item, c, z, half)
    return max(total, 0.0) / size


@kernel
def _indices(
    curves: Floats, columns: _Columns, sizes: Floats, z: Floats, windows: Floats
) -> Floats:
    """`_index` of every item, written over `z`."""
    intercept, lower, upper, shifts, others = columns
    total, has_asymptote = np.empty(len(curves)), np.zeros(2, np.bool_)
    for item in range(len(curves)):
        has_asymptote[0] |= lower[item] > 0
        has_asymptote[1] |= upper[item] < 1
    for row in range(len(z)):
        at, window = z[row], windows[row % len(windows)]
        for item in range(len(curves)):
            total[item] = _sag(at[item] + intercept[item], sizes[item] * window)
        for side in range(2):
            shift = shifts[side]
            for item in range(len(curves) if has_asymptote[side] else 0):
                x = at[item] + intercept[item]
                wrong, right = binary_probabilities(x, lower[item], upper[item])
                share = wrong * (upper[item] < 1) if side else right * (lower[item] > 0)
                total[item] -= share * _sag(x + shift[item], sizes[item] * window)
        for item in range(len(curves)):
            total[item] = total[item] / sizes[item] if total[item] > 0 else 0.0
        for item in others:
            total[item] = _index(curves, item, at[item], sizes[item], window)
        for item in range(len(curves)):
            at[item] = total[item]
    return z


@inlined
def _index_at(curves: Floats, slopes: Floats, item: int, theta: float, region: _Region) -> float:
    (window, on_logit), a = region, slopes[item, 0]
    return _index(curves, item, a * theta, 1.0 if on_logit else abs(a), window)


@kernel
def _most_divergent(
    region: _Region,
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    bands: Bands,
) -> Ints:
    return search(_index_at, region, curves, slopes, theta, available, subsets, count, draws, bands)
