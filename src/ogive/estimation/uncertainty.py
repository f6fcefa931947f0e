"""Covariances that are not simply the inverse of the expected information."""

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.cohort import Patterns
from ogive.estimation.equations import JEFFREYS, robust_weight
from ogive.irt.families import FIRST_INTERCEPT, project, weight, weight_derivatives
from ogive.quadrature.algebra import inverses


def jeffreys_curvature(patterns: Patterns, theta: Floats) -> Floats:
    """(n, traits, traits): minus the Hessian of ½ log det I."""
    first, second = _answer_terms(*patterns.arrays, theta, JEFFREYS, 0.0)
    a = patterns.bank.slopes[patterns.items[:, : patterns.length]]
    along = a @ inverses(patterns.information(theta))
    turning = np.einsum("nj,njp,njq,njr->npqr", first, a, along, a)  # V·∂I/∂θp
    leverage = second * (along * a).sum(axis=2)
    crossed = np.einsum("npqr,nsrq->nps", turning, turning)
    return (crossed - _outer_sum(leverage, a)) / 2  # type: ignore[no-any-return]


def sandwich(patterns: Patterns, theta: Floats, equation: int, tuning: float) -> Floats:
    """The covariance of a robust estimate."""
    w, robust = _answer_terms(*patterns.arrays, theta, equation, tuning)
    a = patterns.bank.slopes[patterns.items[:, : patterns.length]]
    bread = inverses(_outer_sum(robust * w, a))
    return bread @ _outer_sum(robust**2 * w, a) @ bread


def _outer_sum(weights: Floats, slopes: Floats) -> Floats:
    return np.ascontiguousarray(np.einsum("nj,njp,njq->npq", weights, slopes, slopes))


@kernel
def _answer_terms(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    theta: Floats,
    equation: int,
    tuning: float,
) -> Floats:
    """(2, n, length): each answer's w' and w'' under Jeffreys, else its w and robust weight."""
    out = np.zeros((2, len(items), length))
    for row in range(len(items)):
        for position in range(length):
            if responses[row, position] >= 0:
                item = items[row, position]
                z = project(slopes, item, theta, row)
                if equation == JEFFREYS:
                    first, second, _ = weight_derivatives(curves, item, z)
                else:
                    first = weight(curves, item, z)
                    second = robust_weight(equation, tuning, z + curves[item, FIRST_INTERCEPT])
                out[0, row, position], out[1, row, position] = first, second
    return out
