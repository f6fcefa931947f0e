"""Person fit: whether a pattern of answers is as likely as the model expects."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.cohort import Patterns
from ogive.irt.families import TOP, project, terms
from ogive.quadrature.algebra import inverses


def person_fit(patterns: Patterns, theta: Floats) -> Floats:
    """Snijders' lz*: near standard normal when the model holds, and negative for misfit.

    It is the centred log-likelihood, less its regression on the score, in standard units. That
    removes the part which estimating θ from the same answers has used up.
    """
    centred, variance, score, covariance = _sums(*patterns.arrays, theta)
    slope = np.einsum("npq,nq->np", inverses(patterns.information(theta)), covariance)
    left = variance - (slope * covariance).sum(axis=1)
    left[~(left > 1e-9 * variance)] = np.nan
    return (centred - (slope * score).sum(axis=1)) / np.sqrt(left)  # type: ignore[no-any-return]


@kernel
def _sums(
    curves: Floats, slopes: Floats, items: Ints, responses: Ints, length: int, theta: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """The centred log-likelihood, its variance, the score, and their covariance."""
    centred, variance = np.zeros(len(items)), np.zeros(len(items))
    score, covariance = np.zeros(theta.shape), np.zeros(theta.shape)
    for row in range(len(items)):
        for position in range(length):
            item, answer = items[row, position], responses[row, position]
            if answer < 0 or curves[item, TOP] == 0:
                continue
            z = project(slopes, item, theta, row)
            mean = square = crossed = own = 0.0
            for category in range(int(curves[item, TOP]) + 1):
                shift, factor, d1, _, _ = terms(curves, item, category, z)
                p, log = factor * math.exp(shift), shift + math.log(factor)
                mean, square, crossed = mean + p * log, square + p * log**2, crossed + p * log * d1
                if category == answer:
                    centred[row] += log
                    own = d1
            centred[row] -= mean
            variance[row] += square - mean * mean
            for trait in range(theta.shape[1]):
                score[row, trait] += own * slopes[item, trait]
                covariance[row, trait] += crossed * slopes[item, trait]
    return centred, variance, score, covariance
