"""The response models, as functions of one number: z = a·θ.

Kernels read an item from its row of `curves`, which `pack` lays out. A family supplies the
probability of a category and three derivatives of its log; all else follows from those.
"""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import decay, inlined, leaf

LOGISTIC, CUMULATIVE, SOFTMAX, UNSCORED = range(4)
FAMILIES = {
    "logistic": LOGISTIC,
    "graded": CUMULATIVE,
    "partial_credit": SOFTMAX,
    "nominal": SOFTMAX,
    "trial": UNSCORED,
}

# Columns of `curves`. Category c has its intercept at 2c + INTERCEPT and its weight at 2c + WEIGHT.
# TOP is the highest category. BEND bounds -(log P)''. The nearest pole of P is at π/STEEPNESS from
# the real line. Together those two say how fine a grid must be to integrate the item.
FAMILY, TOP, LOWER, UPPER, BEND, STEEPNESS, INTERCEPT, WEIGHT = range(8)
FIRST_INTERCEPT = INTERCEPT + 2

Terms = tuple[float, float, float, float, float]


def pack(
    families: Ints, intercepts: Floats, weights: Floats, lower: Floats, upper: Floats
) -> Floats:
    """One row of `curves` for each item. `intercepts` and `weights` are padded with NaN."""
    curves = np.zeros((len(families), FIRST_INTERCEPT + 2 * intercepts.shape[1]))
    curves[:, FAMILY], curves[:, LOWER], curves[:, UPPER] = families, lower, upper
    curves[:, TOP] = np.isfinite(intercepts).sum(axis=1)
    curves[:, FIRST_INTERCEPT::2] = np.nan_to_num(intercepts)
    curves[:, FIRST_INTERCEPT + 1 :: 2] = np.nan_to_num(weights)
    spread = np.ptp(curves[:, WEIGHT::2], axis=1)
    curves[:, STEEPNESS] = np.where(families == SOFTMAX, spread, families != UNSCORED)
    curves[:, BEND] = curves[:, STEEPNESS] ** 2 / np.where(families == CUMULATIVE, 2, 4)
    return curves


@inlined
def sigmoids(x: float) -> tuple[float, float]:
    """σ(x) and σ(-x), each to full relative precision."""
    small = decay(x)
    large = 1 / (1 + small)
    return (large, small * large) if x > 0 else (small * large, large)


@inlined
def _rise(x: float) -> Terms:
    """The terms of σ(x)."""
    small = decay(x)
    large = 1 / (1 + small)
    s, t = (large, small * large) if x > 0 else (small * large, large)
    return min(x, 0.0), large, t, -s * t, s * t * (s - t)


@inlined
def _logistic(curves: Floats, item: int, category: int, z: float) -> Terms:
    # A wrong answer is a right one mirrored, with the slip as its floor.
    sign = 1.0 if category else -1.0
    floor = curves[item, LOWER] if category else 1 - curves[item, UPPER]
    span = curves[item, UPPER] - curves[item, LOWER]
    x = sign * (z + curves[item, FIRST_INTERCEPT])
    if floor == 0:
        shift, factor, d1, d2, d3 = _rise(x)
        return shift, span * factor, sign * d1, d2, sign * d3
    s, t = sigmoids(x)
    p = floor + span * s
    d1 = span * s * t / p
    d2 = d1 * (t - s - d1)
    return 0.0, p, sign * d1, d2, sign * (d2 * (t - s - 2 * d1) - 2 * d1 * s * t)


@inlined
def band_factor(curves: Floats, item: int, category: int) -> float:
    """For a graded category between intercepts c > e: σ(z+c) - σ(z+e) = this · σ(z+c)·σ(-z-e)."""
    if category == 0 or category == curves[item, TOP]:
        return 1.0
    at = 2 * category + INTERCEPT
    return -math.expm1(curves[item, at + 2] - curves[item, at])


@leaf
def _cumulative(curves: Floats, item: int, category: int, z: float) -> Terms:
    at = 2 * category + INTERCEPT
    certain = (0.0, 1.0, 0.0, 0.0, 0.0)
    up = _rise(z + curves[item, at]) if category > 0 else certain
    down = _rise(-z - curves[item, at + 2]) if category < curves[item, TOP] else certain
    factor = up[1] * down[1] * band_factor(curves, item, category)
    return up[0] + down[0], factor, up[2] - down[2], up[3] + down[3], up[4] - down[4]


@leaf
def _softmax(curves: Floats, item: int, category: int, z: float) -> Terms:
    categories = int(curves[item, TOP]) + 1
    peak, centre = 0.0, 0.0
    for c in range(1, categories):
        logit = curves[item, 2 * c + WEIGHT] * z + curves[item, 2 * c + INTERCEPT]
        if logit > peak:
            peak, centre = logit, curves[item, 2 * c + WEIGHT]
    # Moments about the likeliest category's weight do not cancel in the tails.
    total = m1 = m2 = m3 = 0.0
    for c in range(categories):
        w = curves[item, 2 * c + WEIGHT]
        p = decay(w * z + curves[item, 2 * c + INTERCEPT] - peak)
        w -= centre
        total, m1, m2, m3 = total + p, m1 + p * w, m2 + p * w * w, m3 + p * w * w * w
    m1, m2, m3 = m1 / total, m2 / total, m3 / total
    own = curves[item, 2 * category + WEIGHT]
    shift = own * z + curves[item, 2 * category + INTERCEPT] - peak
    return shift, 1 / total, own - centre - m1, m1 * m1 - m2, m1 * (3 * m2 - 2 * m1 * m1) - m3


@inlined
def terms(curves: Floats, item: int, category: int, z: float) -> Terms:
    """(shift, factor, d1, d2, d3): P = factor·exp(shift), and the derivatives of log P in z.

    In two parts P never underflows, and callers that need only derivatives pay for no logarithm.
    """
    family = curves[item, FAMILY]
    if family == LOGISTIC:
        return _logistic(curves, item, category, z)
    if family == CUMULATIVE:
        return _cumulative(curves, item, category, z)
    if family == SOFTMAX:
        return _softmax(curves, item, category, z)
    return 0.0, 1.0, 0.0, 0.0, 0.0


@inlined
def binary_probabilities(x: float, lower: float, upper: float) -> tuple[float, float]:
    """Q and P of a logistic item at the logit x."""
    s, t = sigmoids(x)
    return 1 - upper + (upper - lower) * t, lower + (upper - lower) * s


@inlined
def probability(curves: Floats, item: int, category: int, z: float) -> float:
    if curves[item, FAMILY] == LOGISTIC:
        x = z + curves[item, FIRST_INTERCEPT]
        wrong, right = binary_probabilities(x, curves[item, LOWER], curves[item, UPPER])
        return right if category else wrong
    return _polytomous_probability(curves, item, category, z)


@leaf
def _polytomous_probability(curves: Floats, item: int, category: int, z: float) -> float:
    shift, factor, _, _, _ = terms(curves, item, category, z)
    return factor * decay(shift)


@inlined
def log_probability(curves: Floats, item: int, category: int, z: float) -> float:
    shift, factor, _, _, _ = terms(curves, item, category, z)
    return shift + math.log(factor)


@leaf
def _polytomous_weight(curves: Floats, item: int, z: float) -> float:
    if curves[item, FAMILY] == SOFTMAX:
        return -_softmax(curves, item, 0, z)[3]
    # A graded category's score is P(X < c) - P(X > c).
    top = int(curves[item, TOP])
    total, above, below = 0.0, 1.0, 0.0
    for c in range(top + 1):
        s, t = sigmoids(z + curves[item, 2 * c + FIRST_INTERCEPT]) if c < top else (0.0, 1.0)
        total += (above - s if s < 0.5 else t - below) * (below - s) ** 2
        above, below = s, t
    return total


@inlined
def binary_scores(x: float, lower: float, upper: float) -> tuple[float, float, float]:
    """P'/P, P'/Q and P''/P' of a logistic item at the logit x."""
    small, span = decay(x), upper - lower
    # σ(x) and σ(-x) are s and t over 1 + small, a division that the ratios below can share.
    s, t = (1.0, small) if x > 0 else (small, 1.0)
    large = 1 / (1 + small)
    right = span * s / (lower * (1 + small) + span * s) if lower > 0 else 1.0
    wrong = span * t / ((1 - upper) * (1 + small) + span * t) if upper < 1 else 1.0
    return right * t * large, wrong * s * large, (t - s) * large


@inlined
def weight(curves: Floats, item: int, z: float) -> float:
    """w(z): the item's information matrix is w·aaᵀ."""
    if curves[item, FAMILY] != LOGISTIC:
        return _polytomous_weight(curves, item, z)
    x = z + curves[item, FIRST_INTERCEPT]
    right, wrong, _ = binary_scores(x, curves[item, LOWER], curves[item, UPPER])
    return right * wrong


@leaf
def weight_derivatives(curves: Floats, item: int, z: float) -> tuple[float, float, float]:
    """w', w'' and Warm's term J = Σ P'P''/P, in z."""
    first = second = warm = 0.0
    for category in range(int(curves[item, TOP]) + 1):
        shift, factor, d1, d2, d3 = terms(curves, item, category, z)
        p = factor * decay(shift)
        first += p * d1 * (d1 * d1 + 2 * d2)
        second += p * (d1 * d1 * (d1 * d1 + 5 * d2) + 2 * d2 * d2 + 2 * d1 * d3)
        warm += p * d1 * (d1 * d1 + d2)
    return first, second, warm


@inlined
def floor_of(curves: Floats, item: int, category: int) -> float:
    """The least that this answer's probability can be: the chance of a guess or of a slip."""
    return float(curves[item, LOWER] if category else 1 - curves[item, UPPER])


@inlined
def project(slopes: Floats, item: int, theta: Floats, row: int) -> float:
    """z for one item at one row of `theta`."""
    z = 0.0
    for trait in range(slopes.shape[1]):
        z += slopes[item, trait] * theta[row, trait]
    return z
