"""The logistic family, 1PL to 4PL: P(right) = lower + (upper - lower)·σ(z + intercept)."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import decay, inlined, leaf
from ogive.irt.families.base import (
    FIRST_INTERCEPT,
    LOWER,
    UPPER,
    Derivatives,
    Family,
    Model,
    Product,
    Terms,
    chain_to_z,
    floor_of,
    pair,
    sigmoids,
)


@inlined
def sigmoid_terms(x: float) -> Terms:
    small = decay(x)
    large = 1 / (1 + small)
    s, t = (large, small * large) if x > 0 else (small * large, large)
    return min(x, 0.0), large, t, -s * t, s * t * (s - t)


@inlined
def binary_probabilities(x: float, lower: float, upper: float) -> tuple[float, float]:
    """Q and P at the logit x."""
    s, t = sigmoids(x)
    return 1 - upper + (upper - lower) * t, lower + (upper - lower) * s


@inlined
def binary_scores(x: float, lower: float, upper: float) -> tuple[float, float, float]:
    """P'/P, P'/Q and P''/P' at the logit x."""
    small, span = decay(x), upper - lower
    # σ(x) and σ(-x) are s and t over 1 + small, a division that the ratios below can share.
    s, t = (1.0, small) if x > 0 else (small, 1.0)
    large = 1 / (1 + small)
    right = span * s / (lower * (1 + small) + span * s) if lower > 0 else 1.0
    wrong = span * t / ((1 - upper) * (1 + small) + span * t) if upper < 1 else 1.0
    return right * t * large, wrong * s * large, (t - s) * large


@inlined
def _terms(curves: Floats, item: int, category: int, z: float) -> Terms:
    # A wrong answer is a right one mirrored, with the slip as its floor.
    sign = 1.0 if category else -1.0
    floor, span = floor_of(curves, item, category), curves[item, UPPER] - curves[item, LOWER]
    x = sign * (z + curves[item, FIRST_INTERCEPT])
    if floor == 0:
        shift, factor, d1, d2, d3 = sigmoid_terms(x)
        return shift, span * factor, sign * d1, d2, sign * d3
    s, t = sigmoids(x)
    p = floor + span * s
    d1 = span * s * t / p
    d2 = d1 * (t - s - d1)
    return 0.0, p, sign * d1, d2, sign * (d2 * (t - s - 2 * d1) - 2 * d1 * s * t)


@inlined
def _weight(curves: Floats, item: int, z: float) -> float:
    x = z + curves[item, FIRST_INTERCEPT]
    right, wrong, _ = binary_scores(x, curves[item, LOWER], curves[item, UPPER])
    return right * wrong


@inlined
def multiply_by_sigmoid(z: Floats, sign: float, intercept: float, product: Product) -> None:
    log, _, below, _ = product
    for g in range(len(z)):
        x = sign * (z[g] + intercept)
        log[g] += min(x, 0.0)
        below[g] *= 1 + decay(x)


@inlined
def _multiply(curves: Floats, item: int, category: int, z: Floats, product: Product) -> float:
    sign, intercept = (1.0 if category else -1.0), curves[item, FIRST_INTERCEPT]
    floor, span = floor_of(curves, item, category), curves[item, UPPER] - curves[item, LOWER]
    if floor == 0:
        multiply_by_sigmoid(z, sign, intercept, product)
        return math.log(span) if span < 1 else 0.0
    _, above, below, _ = product
    for g in range(len(z)):
        x = sign * (z[g] + intercept)
        small = decay(x)
        above[g] *= floor * (1 + small) + span * (1.0 if x > 0 else small)
        below[g] *= 1 + small
    return 0.0


@leaf
def differentiate_sigmoid(
    z: Floats, sign: float, intercept: float, first: Floats, second: Floats
) -> None:
    """The derivatives of log σ(sign·(z + intercept))."""
    for g in range(len(z)):
        s, t = sigmoids(sign * (z[g] + intercept))
        first[g], second[g] = sign * t, -s * t


@leaf
def _differentiate(
    curves: Floats, item: int, category: int, z: Floats, found: Derivatives, count: int
) -> int:
    first, second, slots = found
    lower, upper, sign = curves[item, LOWER], curves[item, UPPER], 2.0 * category - 1
    intercept, slots[1], unweighted = curves[item, FIRST_INTERCEPT], 0, z[:0]
    if upper - lower == 1:
        differentiate_sigmoid(z, sign, intercept, first[1], second[pair(1, 1)])
        chain_to_z(found, 1, 1, unweighted)
        return 1
    slots[2], slots[3] = count - 2, count - 1
    low, high = (lower, upper) if category else (1 - lower, 1 - upper)
    in_lower, in_upper, curvature = first[2], first[3], second[pair(1, 1)]
    for g in range(len(z)):  # apart from the next loop, which has too many arrays to vectorise
        in_upper[g], in_lower[g] = sigmoids(z[g] + intercept)
    for g in range(len(z)):
        s, t = in_upper[g], in_lower[g]
        over = sign / (low * t + high * s + 1e-300)
        c = (upper - lower) * s * t * over
        first[1, g], in_lower[g], in_upper[g] = c, t * over, s * over
        curvature[g] = c * (t - s - c)
        second[pair(1, 2), g] = -(s + c) * in_lower[g]
        second[pair(1, 3), g] = (t - c) * in_upper[g]
    for r, q in ((2, 2), (2, 3), (3, 3)):
        for g in range(len(z)):
            second[pair(r, q), g] = -first[r, g] * first[q, g]
    chain_to_z(found, 3, 1, unweighted)
    return 3


def cumulative_logits(counts: Floats, variances: Floats) -> Floats:
    """The intercepts that roughly give each category, with those above it, its share."""
    below = np.cumsum(counts, axis=1)
    # Averaging a logistic curve over a normal population flattens it by about this factor.
    flattening = np.sqrt(1 + 0.35 * variances)
    return np.log(below[:, -1:] / below[:, :-1] - 1) * flattening


FAMILY = Family(
    names={"logistic": "none"},
    models={
        "2pl": Model("logistic"),
        "3pl": Model("logistic", asymptotes=1),
        "4pl": Model("logistic", asymptotes=2),
    },
    terms=_terms,
    weight=_weight,
    multiply=_multiply,
    differentiate=_differentiate,
    smoothness=lambda weights: (1 / 4, 1.0),
    crossings=lambda intercepts, weights: -intercepts,
    start=cumulative_logits,
    binary=True,
    asymptotes=True,
)
