"""Rules with a fixed number of nodes, which do not check their error.

Scoring uses them to match other software. The E-step uses them because it needs the same nodes
from one cycle to the next; it checks them by fitting again with more.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive.quadrature.algebra import normalise, place, weighted_moments
from ogive.quadrature.density import Densities, Integrand, density_of, log_density
from ogive.quadrature.rule import Moments, Quadrature, QuadratureRule

MOST_NODES = 5_000_000
#: How many sizes `FixedRule.adaptive` comes in.
LEVELS = 5

_POINTS_PER_AXIS = {1: (8, 16, 32, 64, 128), 2: (4, 8, 12, 20, 32), 3: (4, 6, 8, 12, 18)}
_SOBOL_POWERS = (6, 8, 10, 12, 13)
_FREEDOM = 20  # of the t distribution, whose tails keep any one node from a great weight
_TRUST = 0.5  # in the information at the mode, where there are asymptotes
_ROTATIONS = 4096

#: Centres, roots, unit nodes and log weights. A pattern's nodes are centre + root·unit. Each but
#: the unit nodes has a row for every pattern, or one for all.
Placement = tuple[Floats, Floats, Floats, Floats]


@dataclass(eq=False)
class FixedRule(QuadratureRule):
    placement: Placement

    @classmethod
    def trapezoid(cls, integrand: Integrand, points: int, span: tuple[float, float]) -> "FixedRule":
        traits = integrand.patterns.prior.traits
        unit, log_weights = _product_rule(traits, points, span)
        return cls(
            integrand, (np.zeros((1, traits)), np.eye(traits)[None], unit, log_weights[None])
        )

    @classmethod
    def gauss_hermite(cls, integrand: Integrand, points: int) -> "FixedRule":
        """Centred and scaled on the prior."""
        prior = integrand.patterns.prior.normal
        unit, log_weights = _product_rule(prior.traits, points, None)
        roots = prior.roots.copy()
        return cls(integrand, (prior.means.copy(), roots, unit, log_weights + _log_volumes(roots)))

    @classmethod
    def adaptive(
        cls, integrand: Integrand, modes: Floats, covariances: Floats, level: int, people: range
    ) -> "FixedRule":
        """Centred and scaled on each posterior: Gauss-Hermite to three traits, then Sobol' points.

        Each of the `people` has the nodes rotated a different way, so that the errors cancel.
        """
        bank, prior = integrand.patterns.bank, integrand.patterns.prior
        unit, log_weights = adaptive_nodes(prior.traits, level)
        if prior.traits not in _POINTS_PER_AXIS and bank.has_asymptotes:
            # Guessing makes a posterior's tail as wide as the prior's. Points must reach it.
            precisions = _TRUST * np.linalg.inv(covariances) + (1 - _TRUST) * prior.precisions
            covariances = np.linalg.inv(precisions).astype(float)
        roots = np.linalg.cholesky(covariances).astype(float)
        rotated = roots @ _rotations(prior.traits).take(people, axis=0, mode="wrap")
        return cls(integrand, (modes, rotated, unit, log_weights + _log_volumes(roots)))

    @property
    def arrays(self) -> tuple[Densities, Placement]:
        """The arguments with which `fixed_quadrature` begins."""
        return self.integrand.densities, self.placement

    def quadrature(self, row: int) -> Quadrature:
        return Quadrature(*fixed_quadrature(*self.arrays, row)[:2], np.nan)

    def moments(self) -> Moments:
        found = Moments.blank(*self.integrand.shape)
        _moments(*self.arrays, *found)
        return found


@kernel
def fixed_quadrature(
    densities: Densities, placement: Placement, row: int
) -> tuple[Floats, Floats, float]:
    """`FixedRule.quadrature` for kernels: nodes, weights, and the log of the unscaled integral."""
    centres, roots, unit, log_weights = placement
    nodes = np.empty(unit.shape)
    place(centres[row % len(centres)], roots[row % len(roots)], unit, nodes, unit.shape[1])
    weights, own = (
        log_density(density_of(densities, row), nodes),
        log_weights[row % len(log_weights)],
    )
    for g in range(len(weights)):
        weights[g] += own[g]
    return nodes, weights, normalise(weights)


@kernel
def _moments(
    densities: Densities, placement: Placement, mean: Floats, covariance: Floats, error: Floats
) -> None:
    for row in range(len(error)):
        nodes, weights, _ = fixed_quadrature(densities, placement, row)
        weighted_moments(nodes, weights, mean[row], covariance[row])
        error[row] = np.nan


def gauss_hermite(points: int) -> tuple[Floats, Floats]:
    """Nodes and weights for the standard normal distribution."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    return nodes, weights / np.sqrt(2 * np.pi)


def trapezoid(points: int, low: float, high: float) -> tuple[Floats, Floats]:
    weights = np.full(points, (high - low) / (points - 1))
    weights[0] = weights[-1] = weights[0] / 2
    return np.linspace(low, high, points), weights


@lru_cache(maxsize=LEVELS)
def _product_rule(
    traits: int, points: int, span: tuple[float, float] | None
) -> tuple[Floats, Floats]:
    """Nodes and log weights for a plain integral: by the trapezoid rule, or else Gauss-Hermite."""
    nodes, weights = trapezoid(points, *span) if span else gauss_hermite(points)
    log_weights = np.log(weights) - (0 if span else _log_normal(nodes[None]))
    index = np.indices((points,) * traits).reshape(traits, -1)
    return np.ascontiguousarray(nodes[index]), log_weights[index].sum(axis=0)


def adaptive_nodes(traits: int, level: int) -> tuple[Floats, Floats]:
    """Nodes for a density near the standard normal, and log weights for a plain integral."""
    if traits in _POINTS_PER_AXIS:
        return _product_rule(traits, _POINTS_PER_AXIS[traits][level], None)
    return _spherical_sobol(traits, _SOBOL_POWERS[level])


def _log_normal(nodes: Floats) -> Floats:
    return -(nodes**2 + np.log(2 * np.pi)).sum(axis=0) / 2  # type: ignore[no-any-return]


def _log_volumes(roots: Floats) -> Floats:
    return np.log(roots.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


@cache
def _rotations(traits: int) -> Floats:
    normals = np.random.default_rng(0).standard_normal((_ROTATIONS, traits, traits))
    rotations, triangles = np.linalg.qr(normals)
    return rotations * np.sign(triangles.diagonal(0, 1, 2))[:, None]  # type: ignore[no-any-return]


@lru_cache(maxsize=LEVELS)
def _spherical_sobol(traits: int, power: int) -> tuple[Floats, Floats]:
    """Opposite pairs of Sobol' points, and their log weights for a plain integral.

    Rotating the points cannot cancel an error in their distances from the centre, so those are set
    to evenly spaced quantiles.
    """
    from scipy.special import fdtri, logsumexp, ndtri
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(traits, rng=0).random_base2(power - 1).T + 2.0**-31)
    lengths = np.linalg.norm(half, axis=0)
    ranks = (lengths.argsort().argsort() + 0.5) / len(lengths)
    half *= np.sqrt(traits * fdtri(traits, _FREEDOM, ranks)) / lengths
    unit = np.ascontiguousarray(np.hstack([half, -half]))
    squares = (unit**2).sum(axis=0)
    log_weights = (_FREEDOM + traits) / 2 * np.log1p(squares / _FREEDOM) - squares / 2
    return unit, log_weights - logsumexp(log_weights) - _log_normal(unit)
