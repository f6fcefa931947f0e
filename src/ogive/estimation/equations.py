"""The equations that estimators solve: one pattern's gradient and information at a point."""

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import inlined, kernel, leaf
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    LOGISTIC,
    LOWER,
    UPPER,
    binary_scores,
    terms,
    weight,
    weight_derivatives,
)
from ogive.quadrature.algebra import dot, dot3, invert

#: The equation to solve: the plain score, plus a bias correction, or with down-weighted answers.
PLAIN, WARM, JEFFREYS, HUBER, TUKEY = range(5)

# Rows of the table in which a pattern is laid out, with one column per answer.
_INTERCEPT, _LOWER, _UPPER, _RIGHT, _Z, _SCORE, _W, _CORRECTION, _SLOPES = range(9)

#: curves, table, its columns in use, other answers, prior mean and precision, equation, tuning
Equation = tuple[Floats, Floats, int, Ints, Floats, Floats, int, float]


@kernel
def blank_table(traits: int, length: int) -> tuple[Floats, Ints]:
    """Room for `gather` to lay out this many answers."""
    return np.empty((_SLOPES + traits, length + 4)), np.empty((length, 3), np.int64)


@inlined
def robust_weight(equation: int, tuning: float, residual: float) -> float:
    if equation == HUBER:
        return min(1.0, tuning / (abs(residual) + 1e-300))
    return max(0.0, 1 - (residual / tuning) ** 2) ** 2


@leaf
def gather(
    curves: Floats, slopes: Floats, items: Ints, responses: Ints, table: Floats, others: Ints
) -> tuple[int, int]:
    """Lay one pattern's answers side by side, so that loops over them vectorise.

    Returns how many columns of `table` are in use, and how many rows of `others`, which lists
    the column, item and category of each answer that is not logistic.
    """
    count = listed = 0
    for position in range(len(items)):
        item, category = items[position], responses[position]
        if category >= 0:
            table[_INTERCEPT, count], table[_RIGHT, count] = curves[item, FIRST_INTERCEPT], category
            table[_LOWER, count], table[_UPPER, count] = curves[item, LOWER], curves[item, UPPER]
            for p in range(slopes.shape[1]):
                table[_SLOPES + p, count] = slopes[item, p]
            others[listed, 0], others[listed, 1], others[listed, 2] = count, item, category
            listed += curves[item, FAMILY] != LOGISTIC
            count += 1
    # Items without a slope fill the last vector, which is quicker than finishing one by one.
    while count % 4:
        for row in range(len(table)):
            table[row, count] = row == _UPPER
        count += 1
    return count, listed


@leaf
def _answer_terms(
    curves: Floats, table: Floats, count: int, others: Ints, equation: int, tuning: float
) -> None:
    """From each answer's z: its score, its w, and its part in the bias correction."""
    z, intercept, lower, upper = table[_Z], table[_INTERCEPT], table[_LOWER], table[_UPPER]
    is_right, score, w, correction = table[_RIGHT], table[_SCORE], table[_W], table[_CORRECTION]
    for j in range(count):
        right, wrong, skew = binary_scores(z[j] + intercept[j], lower[j], upper[j])
        score[j], w[j] = (right if is_right[j] else -wrong), right * wrong
        correction[j] = right * wrong * (2 * skew - right + wrong if equation == JEFFREYS else skew)
    for at in range(len(others)):
        j, item, category = others[at, 0], others[at, 1], others[at, 2]
        score[j], w[j] = terms(curves, item, category, z[j])[2], weight(curves, item, z[j])
        if equation in (WARM, JEFFREYS):
            first, _, warm = weight_derivatives(curves, item, z[j])
            correction[j] = warm if equation == WARM else first
    if equation >= HUBER:
        for j in range(count):
            robust = robust_weight(equation, tuning, z[j] + intercept[j])
            score[j], w[j] = robust * score[j], robust * w[j]


@leaf
def evaluate(
    pattern: Equation, point: Floats, gradient: Floats, information: Floats, inverse: Floats
) -> None:
    """Fill in the gradient and the expected information, prior included, at `point`."""
    curves, table, count, others, mean, precision, equation, tuning = pattern
    k, z, score, w = len(mean), table[_Z, :count], table[_SCORE, :count], table[_W, :count]
    for p in range(k):
        a, ability = table[_SLOPES + p], point[p]
        for j in range(count):
            z[j] = a[j] * ability + (z[j] if p else 0.0)
    _answer_terms(curves, table, count, others, equation, tuning)
    for p in range(k):
        for q in range(p + 1):
            total = precision[p, q] + dot3(w, table[_SLOPES + p], table[_SLOPES + q])
            information[p, q] = information[q, p] = total
    if equation in (WARM, JEFFREYS):
        invertible, correction = invert(information, inverse), table[_CORRECTION]
        for p in range(k):
            for q in range(k):
                half = inverse[p, q] / 2 if invertible else np.nan
                a, b = table[_SLOPES + p], table[_SLOPES + q]
                for j in range(count):
                    score[j] += half * correction[j] * a[j] * b[j]
    for p in range(k):
        gradient[p] = dot(score, table[_SLOPES + p])
        for q in range(k):
            gradient[p] -= precision[p, q] * (point[q] - mean[q])
