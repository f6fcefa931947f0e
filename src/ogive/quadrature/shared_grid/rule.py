"""One trait: the trapezoid rule on a grid that everyone shares, so an answer costs one product.

The grid is laid out for the bank and prior, and its error is then bounded for each examinee: it
must be fine enough for the items answered, and its two outer columns carry an upper bound on all
that lies beyond it.
"""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel, summing, unrolled
from ogive._core.lazy import lazy
from ogive.irt.priors import Jeffreys
from ogive.quadrature.algebra import total
from ogive.quadrature.density import Integrand
from ogive.quadrature.features import Feature
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.shared_grid.likelihood import (
    UNDERFLOW,
    GridLikelihood,
    likelihood_on_grid,
    times_root_information,
)
from ogive.quadrature.shared_grid.means import weighted_rows
from ogive.quadrature.trapezoid import JEFFREYS_STEEPENING, quantile, spacing_needed

_FOR_QUANTILES = 4  # times as many nodes
_TAIL_SAFETY = 10.0
_NO_MASS = 1e-10


class SharedGrid(CheckedRule):
    name = "shared grid"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return integrand.patterns.prior.traits == 1

    def quadrature(self, row: int) -> Quadrature:
        (grid, likelihood, _), weights, found = self._on_grid
        mass = (likelihood[row] * weights[row % len(weights)])[1:-1]
        return Quadrature(grid.nodes[None, 1:-1], mass / (mass.sum() + 1e-300), found.error[row])

    def moments(self) -> Moments:
        return self._integrated(1)[2]

    def expectations(self, feature: Feature, tilted: bool) -> tuple[Floats, Floats]:
        (grid, likelihood, _), weights, found = self._on_grid
        table = grid.tabulated(self.integrand.patterns.bank, feature)
        mass = likelihood * weights
        mass /= mass.sum(axis=1, keepdims=True) + 1e-300
        mass *= mass > _NO_MASS
        sets = np.stack([mass, mass * (grid.nodes - found.mean)], 1) if tilted else mass[:, None]
        order = found.mean.repeat(sets.shape[1]).argsort()
        means = weighted_rows(sets.reshape(-1, len(table)), table.reshape(len(table), -1), order)
        return means.reshape(*sets.shape[:2], *table.shape[1:]), found.error

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        (grid, likelihood, _), weights, found = self._integrated(_FOR_QUANTILES)
        # What lies beyond the grid matters more, the less there is beyond a quantile.
        errors = found.error * max(1, 0.01 / min(levels.min(), 1 - levels.max()))
        return _quantiles(likelihood, weights, grid.nodes, levels), errors

    @lazy
    def _on_grid(self) -> tuple[GridLikelihood, Floats, Moments]:
        return self._integrated(1)

    def _integrated(self, refine: int) -> tuple[GridLikelihood, Floats, Moments]:
        """The likelihoods, the prior's weights and the moments."""
        patterns, edges = self.integrand.patterns, self.integrand.edges
        jeffreys = isinstance(prior := patterns.prior, Jeffreys)
        fineness = refine, JEFFREYS_STEEPENING if jeffreys else 1
        grid, likelihood, sharpness = on_grid = likelihood_on_grid(patterns, edges, fineness)
        weights = grid.weights(prior)
        if jeffreys:
            weights = times_root_information(patterns, edges, fineness, weights)
        spacing = grid.spacing * refine, fineness[1]
        found = _moments(likelihood, sharpness, weights, prior.precisions, grid.nodes, *spacing)
        return on_grid, weights, Moments(*found)


@summing
def _sums(
    likelihood: Floats, person: int, weights: Floats, row: int, nodes: Floats, centre: float
) -> tuple[float, float, float]:
    mass = first = second = 0.0
    for g in range(len(nodes)):
        w, x = likelihood[person, g] * weights[row, g], nodes[g] - centre
        mass, first, second = mass + w, first + w * x, second + w * x * x
    return mass, first, second


@unrolled
def _moments(
    likelihood: Floats,
    sharpness: Floats,
    weights: Floats,
    precisions: Floats,
    nodes: Floats,
    spacing: float,
    steepening: int,
) -> tuple[Floats, Floats, Floats]:
    people, last = len(likelihood), len(nodes) - 1
    theta, variance = np.empty((people, 1)), np.empty((people, 1, 1))
    error = np.empty(people)
    centre = (nodes[0] + nodes[last]) / 2
    for person in range(people):
        row = min(person, len(weights) - 1)
        mass, first, second = _sums(likelihood, person, weights, row, nodes, centre)
        shift = first / mass
        mean, spread = centre + shift, second / mass - shift * shift
        theta[person, 0], variance[person, 0, 0] = mean, spread
        beyond = likelihood[person, 0] * weights[row, 0] * (mean - nodes[0] + spacing) ** 2
        beyond += (
            likelihood[person, last] * weights[row, last] * (nodes[last] - mean + spacing) ** 2
        )
        curvature = sharpness[person, 0] + precisions[min(person, len(precisions) - 1), 0, 0]
        fine = spacing <= spacing_needed(curvature, steepening * sharpness[person, 1])
        tails = _TAIL_SAFETY * beyond / (mass * math.sqrt(spread))
        error[person] = tails if fine and mass > UNDERFLOW else np.inf
    return theta, variance, error


@kernel
def _quantiles(likelihood: Floats, weights: Floats, nodes: Floats, levels: Floats) -> Floats:
    found, mass = np.empty((len(likelihood), 1, len(levels))), np.empty(len(nodes) - 2)
    for person in range(len(likelihood)):
        row = min(person, len(weights) - 1)
        for g in range(len(mass)):
            mass[g] = likelihood[person, g + 1] * weights[row, g + 1]
        factor = 1 / total(mass)
        for g in range(len(mass)):
            mass[g] *= factor
        for at in range(len(levels)):
            found[person, 0, at] = quantile(nodes[1:-1], mass, levels[at])
    return found
