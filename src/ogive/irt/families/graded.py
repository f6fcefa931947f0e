"""Samejima's graded response family: P(category c or above) = σ(z + intercept c).

Between intercepts d > e, σ(z + d) - σ(z + e) = σ(z + d)·σ(-z - e)·(1 - exp(e - d)). As a product,
a category's probability loses no digits in the tails.
"""

import math

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, leaf
from ogive.irt.families.base import (
    FIRST_INTERCEPT,
    INTERCEPT,
    TOP,
    Derivatives,
    Family,
    Model,
    Product,
    Terms,
    chain_to_z,
    pair,
    sigmoids,
)
from ogive.irt.families.logistic import (
    cumulative_logits,
    differentiate_sigmoid,
    multiply_by_sigmoid,
    sigmoid_terms,
)


@inlined
def _gap_factor(curves: Floats, item: int, category: int) -> float:
    if category == 0 or category == curves[item, TOP]:
        return 1.0
    at = 2 * category + INTERCEPT
    return -math.expm1(curves[item, at + 2] - curves[item, at])


@leaf
def _terms(curves: Floats, item: int, category: int, z: float) -> Terms:
    at = 2 * category + INTERCEPT
    certain = (0.0, 1.0, 0.0, 0.0, 0.0)
    up = sigmoid_terms(z + curves[item, at]) if category > 0 else certain
    down = sigmoid_terms(-z - curves[item, at + 2]) if category < curves[item, TOP] else certain
    factor = up[1] * down[1] * _gap_factor(curves, item, category)
    return up[0] + down[0], factor, up[2] - down[2], up[3] + down[3], up[4] - down[4]


@leaf
def _weight(curves: Floats, item: int, z: float) -> float:
    # The score of category c is P(X < c) - P(X > c).
    top = int(curves[item, TOP])
    total, above, below = 0.0, 1.0, 0.0
    for c in range(top + 1):
        s, t = sigmoids(z + curves[item, 2 * c + FIRST_INTERCEPT]) if c < top else (0.0, 1.0)
        total += (above - s if s < 0.5 else t - below) * (below - s) ** 2
        above, below = s, t
    return total


@leaf
def _multiply(curves: Floats, item: int, category: int, z: Floats, product: Product) -> float:
    if category > 0:
        multiply_by_sigmoid(z, 1.0, curves[item, 2 * category + INTERCEPT], product)
    if category < curves[item, TOP]:
        multiply_by_sigmoid(z, -1.0, curves[item, 2 * category + FIRST_INTERCEPT], product)
    return math.log(_gap_factor(curves, item, category))


@leaf
def _differentiate(
    curves: Floats, item: int, category: int, z: Floats, found: Derivatives, count: int
) -> int:
    first, second, slots = found
    rows = 0
    for boundary in range(max(category, 1), min(category + 1, int(curves[item, TOP])) + 1):
        rows += 1
        slots[rows] = boundary - 1
        sign, intercept = 1.0 - 2 * (boundary - category), curves[item, 2 * boundary + INTERCEPT]
        differentiate_sigmoid(z, sign, intercept, first[rows], second[pair(rows, rows)])
    if rows == 2:  # a middle category has the gap factor too
        at = 2 * category + INTERCEPT
        slope = 1 / math.expm1(curves[item, at] - curves[item, at + 2])
        curvature = slope * (1 + slope)
        for row, change in ((1, slope), (2, -slope)):
            for g in range(len(z)):
                first[row, g] += change
                second[pair(row, row), g] -= curvature
        second[pair(1, 2)].fill(curvature)
    chain_to_z(found, rows, rows, z[:0])
    return rows


FAMILY = Family(
    names={"graded": "none"},
    models={"graded": Model("graded")},
    terms=_terms,
    weight=_weight,
    multiply=_multiply,
    differentiate=_differentiate,
    smoothness=lambda weights: (1 / 2, 1.0),
    crossings=lambda intercepts, weights: -intercepts,
    start=cumulative_logits,
    ordered=True,
    logistic_if_binary=True,
)
