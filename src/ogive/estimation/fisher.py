"""Fisher scoring with a safeguarded step, for every estimator that solves an equation."""

import math

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.compiled import inlined, kernel
from ogive.estimation.algebra import invert, quadratic
from ogive.estimation.outcome import AT_BOUND, NO_MAXIMUM, NOT_CONVERGED, OK
from ogive.items.models import FIRST_INTERCEPT, project, scoring_terms, weight_derivatives

#: The equation to solve: the plain score, plus a bias correction, or with down-weighted answers.
PLAIN, WARM, JEFFREYS, HUBER, TUKEY = range(5)

TOLERANCE = 1e-6
MOST_ITERATIONS = 100
_FULL_STEPS = 8  # after which convergence is too slow, and each step is searched for


@inlined
def robust_weight(equation: int, tuning: float, residual: float) -> float:
    if equation == HUBER:
        return min(1.0, tuning / (abs(residual) + 1e-300))
    return max(0.0, 1 - (residual / tuning) ** 2) ** 2


@kernel
def _evaluate(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    mean: Floats,
    precision: Floats,
    equation: int,
    tuning: float,
    point: Floats,
    gradient: Floats,
    information: Floats,
    inverse: Floats,
    corrections: Floats,
) -> None:
    """Fill in the gradient and the expected information, prior included, at `point[0]`."""
    k = len(mean)
    for p in range(k):
        gradient[p] = 0.0
        for q in range(k):
            gradient[p] -= precision[p, q] * (point[0, q] - mean[q])
            information[p, q] = precision[p, q]
    for position in range(len(items)):
        item, category = items[position], responses[position]
        if category < 0:
            continue
        z = project(slopes, item, point, 0)
        score, w, corrections[position] = scoring_terms(curves, item, category, z, equation == WARM)
        if equation == JEFFREYS:
            corrections[position] = weight_derivatives(curves, item, z)[0]
        elif equation >= HUBER:
            trust = robust_weight(equation, tuning, z + curves[item, FIRST_INTERCEPT])
            score, w = trust * score, trust * w
        for p in range(k):
            a = slopes[item, p]
            if a != 0:
                gradient[p] += score * a
                for q in range(k):
                    information[p, q] += w * a * slopes[item, q]
    if equation in (WARM, JEFFREYS):
        if not invert(information, inverse):
            gradient.fill(np.nan)
        for position in range(len(items)):
            if responses[position] >= 0:
                pull = corrections[position] * quadratic(inverse, slopes, items[position]) / 2
                for p in range(k):
                    gradient[p] += pull * slopes[items[position], p]


@kernel
def _direction(
    point: Floats,
    gradient: Floats,
    information: Floats,
    bounds: Floats,
    free: Floats,
    inverse: Floats,
    step: Floats,
) -> float:
    """The scoring step, with traits that press on a bound held there. Its length, or NaN."""
    k = len(step)
    for p in range(k):
        low = point[0, p] <= bounds[0, p] and gradient[p] <= 0
        step[p] = 0.0 if low or (point[0, p] >= bounds[1, p] and gradient[p] >= 0) else 1.0
    for p in range(k):
        for q in range(k):
            free[p, q] = information[p, q] if step[p] * step[q] else (p == q)
    if not invert(free, inverse):
        return np.nan
    length = 0.0
    for p in range(k):
        if step[p]:
            step[p] = 0.0
            for q in range(k):
                step[p] += inverse[p, q] * gradient[q]
        length = math.hypot(length, step[p]) if length else abs(step[p])
    return length


@kernel
def climb(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    precisions: Floats,
    bounds: Floats,
    equation: int,
    tuning: float,
    ceiling: float,
    reach: Floats,
    rows: Ints,
    theta: Floats,
    path: Floats,
) -> tuple[Floats, Ints]:
    """Move each start in `theta` to a root for its pattern in `rows`; give covariance and status.

    No full step is longer than the pattern's `reach`. A variance past `ceiling` means that the
    iterate is running off. If `path` has room, each iteration writes its θ, gradient, step and
    information there.
    """
    k = slopes.shape[1]
    covariance, status = np.empty((len(rows), k, k)), np.empty(len(rows), np.int8)
    point, origin, gradient, step = np.empty((1, k)), np.empty(k), np.empty(k), np.empty(k)
    information, free, inverse = np.empty((k, k)), np.empty((k, k)), np.empty((k, k))
    corrections = np.empty(length)
    for at in range(len(rows)):
        row = rows[at]
        mean, precision = means[row % len(means)], precisions[row % len(precisions)]
        given, answers = items[row, :length], responses[row, :length]
        for p in range(k):
            origin[p], step[p] = theta[at, p], 0.0
        status[at], size, ascent = NOT_CONVERGED, np.inf, 0.0
        for iteration in range(MOST_ITERATIONS + 1):
            searching = iteration > _FULL_STEPS
            settled = size < (TOLERANCE / 100 if searching else TOLERANCE)
            # The slope along the step says whether it overshot or fell short, and needs no logs.
            share, short, long = min(1.0, reach[row] / size) if iteration else 0.0, 0.0, np.inf
            for _ in range(60):
                for p in range(k):
                    point[0, p] = min(max(origin[p] + share * step[p], bounds[0, p]), bounds[1, p])
                _evaluate(
                    curves, slopes, given, answers, mean, precision, equation, tuning,
                    point, gradient, information, inverse, corrections,
                )  # fmt: skip
                if settled or iteration == 0:
                    break
                slope = 0.0
                for p in range(k):
                    if bounds[0, p] <= origin[p] + share * step[p] <= bounds[1, p]:
                        slope += gradient[p] * step[p]
                    elif gradient[p] * step[p] < 0 and point[0, p] != origin[p]:
                        slope += gradient[p] * step[p]
                if not slope >= -(0.1 if searching else 0.5) * ascent:
                    long = share
                elif searching and slope > 0.1 * ascent:
                    short = share
                else:
                    break
                share = 2 * share if long == np.inf else (short + long) / 2
            if iteration < len(path):
                for p in range(k):
                    path[iteration, 0, p], path[iteration, 1, p] = point[0, p], gradient[p]
                    if iteration:
                        path[iteration - 1, 2, p] = point[0, p] - origin[p]
                    for q in range(k):
                        path[iteration, 3 + p, q] = information[p, q]
            if settled:
                status[at] = OK
                break
            size, ascent = (
                _direction(point, gradient, information, bounds, free, inverse, step),
                0.0,
            )
            for p in range(k):
                origin[p] = point[0, p]
                ascent += gradient[p] * step[p]
                size = np.nan if inverse[p, p] > ceiling else size
            if math.isnan(size):
                status[at] = NO_MAXIMUM if ceiling < np.inf else NOT_CONVERGED
                break
        if not invert(information, covariance[at]):
            covariance[at].fill(np.inf)
        for p in range(k):
            theta[at, p] = point[0, p]
            if status[at] == OK and not bounds[0, p] < point[0, p] < bounds[1, p]:
                status[at] = AT_BOUND
    return covariance, status
