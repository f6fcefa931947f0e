"""Any number of traits, any prior: importance sampling on scrambled Sobol' points."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.algebra import normalise, place, weighted_moments

#: The log of an unscaled density, at each column of a (traits, nodes) array.
LogDensity = Callable[[Floats], Floats]

_REPLICATES = 8
_FIRST_POWER, _LAST_POWER = 8, 17
_TAILS = 0.02
_SAFETY = 4.5  # standard errors that must fit inside the tolerance


class Sample(NamedTuple):
    nodes: Floats
    weights: Floats
    converged: bool


@lru_cache(maxsize=16)
def _unit_points(traits: int, power: int) -> tuple[Floats, Floats]:
    """Replicates side by side, with tails heavier than normal; and their log-density."""
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    replicates = [Sobol(traits, rng=seed).random_base2(power) for seed in range(_REPLICATES)]
    x = np.ascontiguousarray(ndtri(np.vstack(replicates).T + 2.0**-31))
    return x + _TAILS * x**3, -(x**2 / 2 + np.log1p(3 * _TAILS * x**2)).sum(axis=0)


def moments(nodes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean, covariance = np.empty(len(nodes)), np.empty((len(nodes), len(nodes)))
    weighted_moments(nodes, weights, mean, covariance)
    return mean, covariance


def sample(
    density: LogDensity, centre: Floats, spread: Floats, bounds: Floats, tolerance: float
) -> Sample:
    """Weighted nodes whose mean and SDs are within `tolerance` of the density's.

    The proposal starts from `centre` and `spread` and then follows the sample's own moments.
    The sample doubles until its independent replicates agree.
    """
    target, to_ability = density, None
    if np.isfinite(bounds).all():
        target, to_ability, centre, spread = _unbounded(density, centre, spread, bounds)
    power, pilots = _FIRST_POWER, 2
    while True:
        unit, proposal = _unit_points(len(centre), power - bool(pilots))
        points = place(centre, np.linalg.cholesky(spread).astype(float), unit)
        weights = target(points) - proposal
        normalise(weights)
        if not np.isfinite(weights[0]):
            return Sample(points, weights, False)
        if pilots:
            pilots -= 1
        else:
            nodes = to_ability(points) if to_ability else points
            excess = _SAFETY * _standard_error(nodes, weights) / tolerance
            if excess <= 1 or power == _LAST_POWER:
                return Sample(nodes, weights, excess <= 1)
            power = min(_LAST_POWER, power + (1 if excess < 2 else 2))
        # A sample that a few nodes dominate says little about the spread.
        trust = 1 / (1 + 5 * len(centre) * (weights @ weights))
        centre, seen = moments(points, weights)
        spread = trust * seen + (1 - trust) * spread


def _standard_error(nodes: Floats, weights: Floats) -> float:
    """The largest, over the traits' means and SDs."""
    shares = weights.reshape(_REPLICATES, -1)
    parts = nodes.reshape(len(nodes), _REPLICATES, -1)
    totals = shares.sum(axis=1) + 1e-300
    means = np.einsum("krg,rg->kr", parts, shares) / totals
    squares = np.einsum("krg,krg,rg->kr", parts, parts, shares) / totals
    statistics = np.vstack([means, np.sqrt(np.abs(squares - means**2))])
    return float(statistics.std(axis=1, ddof=1).max() / np.sqrt(_REPLICATES))


def _unbounded(
    density: LogDensity, centre: Floats, spread: Floats, bounds: Floats
) -> tuple[LogDensity, Callable[[Floats], Floats], Floats, Floats]:
    """The same problem on the probit scale of the box, where no edge cuts the density."""
    from scipy.special import ndtr, ndtri

    low, width = bounds[0], bounds[1] - bounds[0]

    def to_ability(points: Floats) -> Floats:
        return low[:, None] + width[:, None] * ndtr(points)  # type: ignore[no-any-return]

    def target(points: Floats) -> Floats:
        return density(to_ability(points)) - (points**2).sum(axis=0) / 2  # type: ignore[no-any-return]

    middle = ndtri(np.clip((centre - low) / width, 0.02, 0.98))
    stretch = np.sqrt(2 * np.pi) * np.exp(middle**2 / 2) / width
    stretched = spread * np.outer(stretch, stretch)
    return (
        target,
        to_ability,
        middle,
        np.linalg.inv(np.linalg.inv(stretched) + np.eye(len(low)) / 2).astype(float),
    )
