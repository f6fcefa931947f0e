"""Kullback-Leibler selection (Chang and Ying, 1996): divergence over a shrinking window."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel, leaf
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    GRADED,
    INTERCEPT,
    LOGISTIC,
    LOWER,
    STEEPNESS,
    TOP,
    UPPER,
    WEIGHT,
    log_probability,
    probability,
    project,
    sigmoids,
)
from ogive.rules.base import Criterion
from ogive.rules.candidates import Eligible, Subsets
from ogive.rules.selection.picking import Bands, bands_for, search

_BANDS = 128
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


@dataclass(frozen=True)
class KullbackLeibler(Criterion):
    """The window is ±C/√(answered + 1): along the item's direction, or else in its logit."""

    C: float = 3.0
    on_logit: bool = False

    @property
    def searches(self) -> bool:  # type: ignore[override]
        return not self.on_logit

    def merit(self, cohort: Cohort) -> Floats:
        return self._merit_at(cohort.bank, self._windows(cohort), cohort.theta)

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        bank, windows = cohort.bank, self._windows(cohort)
        if len(bank.traits) > 1 or self.on_logit:
            return None
        chosen = np.full(len(cohort), -1, np.int32)
        for window in np.unique(windows).tolist():
            merit_at = partial(self._merit_at, bank, np.array([window]))
            if bands := bands_for(cohort, (KullbackLeibler, window), _BANDS, merit_at):
                theta = np.where(windows[:, None] == window, cohort.theta, np.nan)
                found = _most_divergent(
                    window, bank.curves, bank.slopes, theta, *eligible, count, draws, bands
                )
                np.maximum(chosen, found, out=chosen)
        return chosen

    def _windows(self, cohort: Cohort) -> Floats:
        return self.C / np.sqrt(cohort.answered + 1.0)  # type: ignore[no-any-return]

    def _merit_at(self, bank: Bank, windows: Floats, theta: Floats) -> Floats:
        sizes = np.ones(len(bank)) if self.on_logit else np.abs(bank.discrimination)
        return _indices(bank.curves, bank.slopes, sizes, theta, windows)


@inlined
def _softplus_integral(x: float) -> float:
    """∫ log(1 + eᵗ) dt up to x, a dilogarithm, by its Bernoulli series."""
    u = math.log1p(math.exp(-abs(x)))
    v = u * u
    tail = 1 / 526901760 + v * (-4.064761645144226e-11 + v * 8.921691020456453e-13)
    series = 1 / 36 + v * (-1 / 3600 + v * (1 / 211680 + v * (-1 / 10886400 + v * tail)))
    left = u + v * (0.25 + u * series)
    return left if x <= 0 else math.pi**2 / 6 + x * x / 2 - left


@leaf
def _sag(x: float, half: float) -> float:
    """The area between log(1 + eᵗ) and its tangent at x, over x ± half: a 2PL item's index."""
    x = -abs(x)
    if half < 0.02:
        s, t = sigmoids(x)
        return s * t * half**3 * (1 / 3 + (1 - 6 * s * t) * half * half / 60)
    area = _softplus_integral(x + half) - _softplus_integral(x - half)
    return area - 2 * half * math.log1p(math.exp(x))


@leaf
def _softmax_index(curves: Floats, item: int, z: float, half: float) -> float:
    # Log-probabilities differ only by lines, so the divergence is the sag of any one of them.
    likeliest, peak = 0, 0.0
    for c in range(1, int(curves[item, TOP]) + 1):
        logit = curves[item, 2 * c + WEIGHT] * z + curves[item, 2 * c + INTERCEPT]
        likeliest, peak = (c, logit) if logit > peak else (likeliest, peak)
    panels = min(int(half * curves[item, STEEPNESS] / 2.5) + 1, 1000)
    centre, total = log_probability(curves, item, likeliest, z), 0.0
    for panel in range(panels):
        for g in range(len(_NODES)):
            offset = half * ((2 * panel + 1 + _NODES[g]) / panels - 1)
            total += _WEIGHTS[g] * (centre - log_probability(curves, item, likeliest, z + offset))
    return total * half / panels


@leaf
def _index(curves: Floats, item: int, z: float, size: float, window: float) -> float:
    """The integral of the divergence over ±window, along a line on which z changes at `size`."""
    half, total = size * window, 0.0
    if size == 0:
        return 0.0
    if curves[item, FAMILY] == LOGISTIC:
        # Each log-probability is a constant plus the difference of two softplus functions.
        x, lower, upper = (
            z + curves[item, FIRST_INTERCEPT],
            curves[item, LOWER],
            curves[item, UPPER],
        )
        total = _sag(x, half)
        if lower > 0:
            total -= probability(curves, item, 1, z) * _sag(x + math.log(upper / lower), half)
        if upper < 1:
            shift = math.log((1 - upper) / (1 - lower))
            total -= probability(curves, item, 0, z) * _sag(x + shift, half)
    elif curves[item, FAMILY] == GRADED:
        below = probability(curves, item, 0, z)
        for c in range(1, int(curves[item, TOP]) + 1):
            above = probability(curves, item, c, z)
            total += (below + above) * _sag(z + curves[item, 2 * c + INTERCEPT], half)
            below = above
    else:
        total = _softmax_index(curves, item, z, half)
    return max(total, 0.0) / size


@kernel
def _indices(
    curves: Floats, slopes: Floats, sizes: Floats, theta: Floats, windows: Floats
) -> Floats:
    out = np.empty((len(theta), len(curves)))
    for row in range(len(theta)):
        for item in range(len(curves)):
            z = project(slopes, item, theta, row)
            out[row, item] = _index(curves, item, z, sizes[item], windows[row % len(windows)])
    return out


@inlined
def _index_at(curves: Floats, slopes: Floats, item: int, theta: float, window: float) -> float:
    return _index(curves, item, slopes[item, 0] * theta, abs(slopes[item, 0]), window)


@kernel
def _most_divergent(
    window: float,
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    bands: Bands,
) -> Ints:
    return search(_index_at, window, curves, slopes, theta, available, subsets, count, draws, bands)
