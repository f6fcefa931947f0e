"""The two customary fixed grids, for matching other software. Neither controls its error."""

from functools import lru_cache

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.cohort import Patterns
from ogive.estimation.algebra import log_posterior_at, normalise, place, weighted_moments
from ogive.estimation.outcome import OK, Estimates

MOST_NODES = 5_000_000


def gauss_hermite(points: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the standard normal distribution."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    return nodes, weights / np.sqrt(2 * np.pi)


def trapezoid(points: int, low: float, high: float) -> tuple[Floats, Floats]:
    weights = np.full(points, (high - low) / (points - 1))
    weights[[0, -1]] /= 2
    return np.linspace(low, high, points), weights


@lru_cache(maxsize=4)
def product_rule(
    traits: int, points: int, span: tuple[float, float] | None
) -> tuple[Floats, Floats]:
    nodes, weights = trapezoid(points, *span) if span else gauss_hermite(points)
    index = np.indices((points,) * traits).reshape(traits, -1)
    return np.ascontiguousarray(nodes[index]), np.log(weights)[index].sum(axis=0)


def fixed_moments(patterns: Patterns, points: int, span: tuple[float, float] | None) -> Estimates:
    """By the trapezoid rule on `span` or, with none, Gauss-Hermite scaled to the prior."""
    prior = patterns.prior
    found = Estimates.blank(len(patterns), prior.traits)
    # Gauss-Hermite weights hold the prior already; the trapezoid's nodes stay where they are.
    centres = np.zeros((1, prior.traits)) if span else prior.means.copy()
    roots = np.eye(prior.traits)[None] if span else prior.normal.roots.copy()
    precisions = prior.precisions * bool(span)
    nodes, log_weights = product_rule(prior.traits, points, span)
    setting = *patterns.arrays, prior.means, centres, roots, precisions
    _moments(*setting, nodes, log_weights, found.theta, found.covariance)
    found.status[:] = OK
    return found


@kernel
def _moments(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    centres: Floats,
    roots: Floats,
    precisions: Floats,
    unit: Floats,
    log_weights: Floats,
    theta: Floats,
    covariance: Floats,
) -> None:
    for row in range(len(items)):
        nodes = place(centres[row % len(centres)], roots[row % len(roots)], unit)
        mean, precision = means[row % len(means)], precisions[row % len(precisions)]
        given, answers = items[row, :length], responses[row, :length]
        weights = log_posterior_at(curves, slopes, given, answers, mean, precision, nodes)
        for g in range(len(weights)):
            weights[g] += log_weights[g]
        normalise(weights)
        weighted_moments(nodes, weights, theta[row], covariance[row])
