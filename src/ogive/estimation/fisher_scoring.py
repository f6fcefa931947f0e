"""Fisher scoring with a safeguarded step, for every estimator that solves an equation."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel, leaf
from ogive.estimation.equations import Equation, blank_table, evaluate, gather
from ogive.estimation.outcome import AT_BOUND, NO_MAXIMUM, NOT_CONVERGED, OK
from ogive.quadrature.algebra import dot, invert

TOLERANCE = 1e-6
MOST_ITERATIONS = 100
#: The status of a search that was given up, as it led to its pattern's first solution.
REPEATED = -1
_NEAR_IN_SDS, _NEAR_IN_REACHES = 0.5, 0.15
_FULL_STEPS = 8  # after which convergence is too slow, and each step's length is searched for
_OVERSHOOT, _SEARCHED = 0.5, 0.1

# Rows of the working vectors.
_GRADIENT, _ORIGIN, _DIRECTION, _STEP, _LAST_GRADIENT = range(5)


@leaf
def _scoring_step(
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
        low = point[p] <= bounds[0, p] and gradient[p] <= 0
        step[p] = 0.0 if low or (point[p] >= bounds[1, p] and gradient[p] >= 0) else 1.0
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
        length += min(abs(step[p]), 1e150) ** 2
    return math.sqrt(length)


@leaf
def _advance(
    pattern: Equation,
    bounds: Floats,
    share: float,
    slack: float,
    point: Floats,
    vectors: Floats,
    matrices: Floats,
) -> None:
    """Move `point` along the direction, by `share` of it unless that proves a bad step.

    The slope along the direction tells, and needs no logs: it may keep at most `slack` of its first
    value, either way. An infinite `slack` takes the step as it is.
    """
    gradient, origin, direction = vectors[_GRADIENT], vectors[_ORIGIN], vectors[_DIRECTION]
    allowed, short, long = slack * dot(gradient, direction), 0.0, np.inf
    for _ in range(60):
        for p in range(len(point)):
            point[p] = min(max(origin[p] + share * direction[p], bounds[0, p]), bounds[1, p])
        evaluate(pattern, point, gradient, matrices[0], matrices[2])
        slope = 0.0
        for p in range(len(point)):
            rise, inside = gradient[p] * direction[p], bounds[0, p] < point[p] < bounds[1, p]
            slope += rise if inside or (point[p] != origin[p] and not rise > 0) else 0.0
        if slack == np.inf:
            return
        if not slope >= -allowed:
            long = share
        elif slope > allowed and slack < _OVERSHOOT:
            short = share
        else:
            return
        share = 2 * share if long == np.inf else (short + long) / 2


@leaf
def _leads_to(peak: Floats, origin: Floats, share: float, direction: Floats, reach: float) -> bool:
    """Whether the next step ends so near the peak that no other can lie between."""
    square = plain = 0.0
    for p in range(len(origin)):
        offset = origin[p] + share * direction[p] - peak[0, p]
        plain += offset * offset
        if not plain < (_NEAR_IN_REACHES * reach) ** 2:
            return False
        for q in range(len(origin)):
            square += offset * peak[1 + p, q] * (origin[q] + share * direction[q] - peak[0, q])
    return square < _NEAR_IN_SDS**2


@leaf
def _iterate(
    pattern: Equation,
    bounds: Floats,
    ceiling: float,
    reach: float,
    point: Floats,
    vectors: Floats,
    matrices: Floats,
    path: Floats,
    peak: Floats,
) -> int:
    """Iterate from `point`, leaving the information there in `matrices[0]`. Returns the status.

    `peak` is a solution that is already known, or NaN, followed by the information there.
    """
    k, information, inverse = len(point), matrices[0], matrices[2]
    gradient, origin, direction = vectors[_GRADIENT], vectors[_ORIGIN], vectors[_DIRECTION]
    step, last_gradient = vectors[_STEP], vectors[_LAST_GRADIENT]
    share, slack, rise, variance = 0.0, np.inf, np.inf, 0.0
    for p in range(k):
        origin[p], direction[p] = point[p], 0.0
    for iteration in range(MOST_ITERATIONS + 1):
        _advance(pattern, bounds, share, slack, point, vectors, matrices)
        if iteration < len(path):
            for p in range(k):
                path[iteration, 0, p], path[iteration, 1, p] = point[p], gradient[p]
                if iteration:
                    path[iteration - 1, 2, p] = point[p] - origin[p]
                for q in range(k):
                    path[iteration, 3 + p, q] = information[p, q]
        if iteration and slack == np.inf:
            return OK
        size = _scoring_step(point, gradient, information, bounds, matrices[1], inverse, step)
        slow, variance = iteration >= _FULL_STEPS, 0.0
        for p in range(k):
            variance = max(variance, inverse[p, p])
        if math.isnan(size) or (slow and variance > ceiling):
            return NO_MAXIMUM if ceiling < np.inf else NOT_CONVERGED
        settled = size < (TOLERANCE / 100 if slow else TOLERANCE)
        # Slow steps zigzag, which a share of the last direction cures (Polak and Ribière).
        carried, last_rise, rise = 0.0, rise, dot(step, gradient)
        if slow and k > 1 and not settled:
            carried = min(max((rise - dot(step, last_gradient)) / last_rise, 0.0), 10.0)
            carried = carried if carried * dot(direction, gradient) > -rise / 2 else 0.0
        for p in range(k):
            direction[p] = step[p] + carried * direction[p] if step[p] else 0.0
            origin[p], last_gradient[p] = point[p], gradient[p]
        share = min(1.0, reach / size)
        if _leads_to(peak, origin, share, direction, reach):
            return REPEATED
        slack = np.inf if settled else _SEARCHED if slow else _OVERSHOOT
    return NO_MAXIMUM if variance > ceiling * 1e-8 else NOT_CONVERGED


@kernel
def solve(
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
    iterate is diverging. If `path` has room, each iteration writes its θ, gradient, step and
    information there.
    """
    k = slopes.shape[1]
    covariance, status = np.empty((len(rows), k, k)), np.empty(len(rows), np.int8)
    table, others = blank_table(k, length)
    vectors, matrices = np.zeros((5, k)), np.empty((3, k, k))
    peak = np.empty((1 + k, k))
    for at in range(len(rows)):
        row = rows[at]
        if not at or row != rows[at - 1]:
            peak[0, 0] = np.nan
        count, listed = gather(
            curves, slopes, items[row, :length], responses[row, :length], table, others
        )
        mean, precision = means[row % len(means)], precisions[row % len(precisions)]
        pattern = (curves, table, count, others[:listed], mean, precision, equation, tuning)
        status[at] = _iterate(
            pattern, bounds, ceiling, reach[row], theta[at], vectors, matrices, path, peak
        )
        if status[at] == REPEATED:
            continue
        if not invert(matrices[0], covariance[at]):
            covariance[at].fill(np.inf)
        for p in range(k):
            if status[at] == OK and not bounds[0, p] < theta[at, p] < bounds[1, p]:
                status[at] = AT_BOUND
        if status[at] == OK and math.isnan(peak[0, 0]):
            for p in range(k):
                peak[0, p] = theta[at, p]
                for q in range(k):
                    peak[1 + p, q] = matrices[0, p, q]
    return covariance, status
