"""Any number of traits, any prior: importance sampling on scrambled Sobol' points.

Guessing gives a posterior low, wide shoulders that hold little mass but much of the variance, and
that a bell-shaped proposal would never visit. So the proposal is a product of free-form curves,
one for each decorrelated trait, traced from the posterior itself.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive.quadrature.algebra import normalise, place
from ogive.quadrature.density import Integrand, log_density
from ogive.quadrature.rule import CheckedRule, Quadrature

#: The log of an unscaled density, at each column of a (traits, nodes) array.
LogDensity = Callable[[Floats], Floats]

_REPLICATES = 16
_FIRST_POWER, _LAST_POWER = 7, 16
_SAFETY = 5.0  # standard errors that must fit inside the tolerance
_REACH = 7.0  # prior SDs
_CELLS, _KNOTS = 64, 512
_DEFENCE = 0.1  # the share of each curve that is heavy-tailed, whatever the posterior seems to be


class Sobol(CheckedRule):
    name = "importance sample"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return True

    def quadrature(self, row: int) -> Quadrature:
        return self._sampled(row, self.tolerance)

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        found, errors = super().quantiles(levels)
        for row in range(len(errors)):
            nodes, weights, errors[row] = self._sampled(row, self.tolerance / 4)
            for trait, values in enumerate(nodes):
                order = np.argsort(values)
                below = np.cumsum(weights[order]) - weights[order] / 2
                found[row, trait] = np.interp(levels, below, values[order])
        return found, errors

    def _sampled(self, row: int, tolerance: float) -> Quadrature:
        integrand, (modes, roots, farthest) = self.integrand, self.integrand.peaks
        density = partial(log_density, integrand.density(row))
        spread = roots[row] @ roots[row].T * (1 + (farthest[row] / 3) ** 2)
        scale = integrand.patterns.prior.widest
        return _sample(density, modes[row], spread, scale, integrand.bounds, tolerance)


def _sample(
    density: LogDensity,
    mode: Floats,
    spread: Floats,
    scale: float,
    bounds: Floats,
    tolerance: float,
) -> Quadrature:
    """Weighted nodes whose mean and SDs are within `tolerance` of the density's.

    `spread` is a first guess at the covariance, and `scale` is the prior's SD. The sample grows,
    each round shaping the next one's proposal, until its independent replicates agree.
    """
    target, to_ability = density, None
    if np.isfinite(bounds).all():
        target, to_ability, mode, spread = _unbounded(density, mode, spread, bounds)
        scale = 1.0
    power, last = _FIRST_POWER, None
    while True:
        root = _symmetric_root(spread)
        knots = _proposal(target, mode, root, scale, last)
        unit, log_proposal = _stretch(_sobol(len(mode), power), knots)
        points = place(mode, root, unit)
        weights = target(points) - log_proposal
        normalise(weights)
        nodes = to_ability(points) if to_ability else points
        excess = _SAFETY * _standard_error(nodes, weights) / tolerance
        # The first round is only a pilot, and no further round can repair an excess of NaN.
        if (last and excess <= 1) or power == _LAST_POWER or math.isnan(excess):
            return Quadrature(nodes, weights, excess * tolerance)
        power = min(_LAST_POWER, power + (1 if excess < 2 or not last else 2))
        # A sample that a few nodes dominate says little about the shape.
        trust = 1 / (1 + 5 * len(mode) * (weights @ weights))
        spread = trust * Quadrature(points, weights, np.nan).moments()[1] + (1 - trust) * spread
        last = points, weights


def _symmetric_root(covariance: Floats) -> Floats:
    """The square root whose columns stay closest to the traits' own axes."""
    sd = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    return np.asarray(sd[:, None] * (vectors * np.sqrt(values)) @ vectors.T)


def _proposal(
    target: LogDensity, mode: Floats, root: Floats, scale: float, last: tuple[Floats, Floats] | None
) -> Floats:
    """(traits, knots): equally spaced quantiles along each column of `root`."""
    k = len(mode)
    reach = np.arcsinh(np.maximum(_REACH * scale / np.linalg.norm(root, axis=0), _REACH))
    edges = np.sinh(np.outer(reach, np.linspace(-1, 1, _CELLS + 1)))
    middles, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    lines = mode[:, None, None] + root[:, :, None] * middles
    heights = target(lines.reshape(k, -1)).reshape(k, -1)
    mass = _shares(np.exp(heights - heights.max(axis=1, keepdims=True)) * widths)
    if last:
        along = np.arcsinh(np.linalg.inv(root) @ (last[0] - mode[:, None])) / reach[:, None]
        cells = np.clip((along + 1) * (_CELLS / 2), 0, _CELLS - 1).astype(int)
        seen = np.array([np.bincount(axis, last[1], _CELLS) for axis in cells])
        mass = 0.25 * mass + 0.75 * seen
    # Far nodes weigh more in a variance, so they are visited more than their mass alone would ask.
    mass = _shares(mass * np.sqrt(1 + middles**4 / 16))
    mass = (1 - _DEFENCE) * mass + _DEFENCE * _shares(widths / (1 + middles**2 / 4) ** 1.5)
    below, levels = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0))), np.linspace(0, 1, _KNOTS + 1)
    return np.array([np.interp(levels, *axis) for axis in zip(below, edges, strict=True)])


def _shares(mass: Floats) -> Floats:
    return np.asarray(mass / mass.sum(axis=1, keepdims=True))


@lru_cache(maxsize=12)
def _sobol(traits: int, power: int) -> Floats:
    """(traits, nodes) in the unit cube, the replicates side by side."""
    from scipy.stats import qmc

    replicates = [qmc.Sobol(traits, rng=seed).random_base2(power) for seed in range(_REPLICATES)]
    return np.ascontiguousarray(np.vstack(replicates).T)


@kernel
def _stretch(uniform: Floats, knots: Floats) -> tuple[Floats, Floats]:
    """Carry uniform points through the quantiles, and give their unscaled log-density too."""
    points, log_density = np.empty(uniform.shape), np.zeros(uniform.shape[1])
    log_widths = np.empty(_KNOTS)
    for p in range(len(knots)):
        for cell in range(_KNOTS):
            log_widths[cell] = math.log(knots[p, cell + 1] - knots[p, cell])
        for g in range(uniform.shape[1]):
            cell = int(uniform[p, g] * _KNOTS)
            within = uniform[p, g] * _KNOTS - cell
            points[p, g] = knots[p, cell] + within * (knots[p, cell + 1] - knots[p, cell])
            log_density[g] -= log_widths[cell]
    return points, log_density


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
