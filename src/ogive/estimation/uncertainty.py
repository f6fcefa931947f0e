"""Covariances that are not simply the inverse of the expected information."""

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.cohort import Patterns
from ogive.estimation.equations import robust_weight
from ogive.irt.families import FIRST_INTERCEPT, project, weight, weight_derivatives
from ogive.quadrature.algebra import inverses


def jeffreys_curvature(patterns: Patterns, theta: Floats) -> Floats:
    """(n, traits, traits): minus the Hessian of ½ log det I."""
    _, first, second, _ = _answer_terms(*patterns.arrays, theta, 0, 1.0)
    a = patterns.bank.slopes[patterns.items[:, : patterns.length]]
    along = a @ inverses(patterns.information(theta))
    turning = np.einsum("nj,njp,njq,njr->npqr", first, a, along, a)  # V·∂I/∂θp
    leverage = second * (along * a).sum(axis=2)
    crossed = np.einsum("npqr,nsrq->nps", turning, turning)
    return (crossed - _outer_sum(leverage, a)) / 2  # type: ignore[no-any-return]


def sandwich(patterns: Patterns, theta: Floats, equation: int, tuning: float) -> Floats:
    """The covariance of a robust estimate."""
    w, _, _, robust = _answer_terms(*patterns.arrays, theta, equation, tuning)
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
    """w, w', w'' and the robust weight of each answer: (4, n, length)."""
    out = np.zeros((4, len(items), length))
    for row in range(len(items)):
        for position in range(length):
            if responses[row, position] >= 0:
                item = items[row, position]
                z = project(slopes, item, theta, row)
                out[0, row, position] = weight(curves, item, z)
                out[1, row, position], out[2, row, position], _ = weight_derivatives(
                    curves, item, z
                )
                residual = z + curves[item, FIRST_INTERCEPT]
                out[3, row, position] = robust_weight(equation, tuning, residual)
    return out
