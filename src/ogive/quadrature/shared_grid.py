"""One trait: the trapezoid rule on a grid that everyone shares, so an answer costs one product.

The grid is laid out for the bank and prior, and its error is then bounded for each examinee: it
must be fine enough for the items answered, and its two outer columns carry an upper bound on all
that lies beyond it.
"""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel, summing
from ogive._core.lazy import lazy
from ogive.irt.priors import Jeffreys
from ogive.quadrature.density import Integrand
from ogive.quadrature.grid_table import (
    UNDERFLOW,
    GridTable,
    information_on_grid,
    likelihood_on_grid,
)
from ogive.quadrature.rule import CheckedRule, Feature, Moments, Quadrature, tilt, weighted_rows
from ogive.quadrature.trapezoid import JEFFREYS_REFINEMENT, spacing_needed

_TAIL_SAFETY = 10.0


class SharedGrid(CheckedRule):
    name = "shared grid"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return integrand.patterns.prior.traits == 1

    def quadrature(self, row: int) -> Quadrature:
        grid, likelihood, weights, _, _ = self._on_grid
        mass = (likelihood[row] * weights[row % len(weights)])[1:-1]
        nodes = grid.nodes[None, 1:-1]
        return Quadrature(nodes, mass / (mass.sum() + 1e-300), self.moments().error[row])

    def moments(self) -> Moments:
        grid, likelihood, weights, sharpness, spacing = self._on_grid
        precisions = self.integrand.patterns.prior.precisions
        return Moments(*_moments(likelihood, sharpness, weights, precisions, grid.nodes, spacing))

    def expectations(self, feature: Feature, tilted: bool) -> tuple[Floats, Floats]:
        grid, likelihood, weights, _, _ = self._on_grid
        table = grid.tabulated(self.integrand.patterns.bank, feature)
        mass = tilt(likelihood * weights, grid.nodes[None], tilted)
        means = weighted_rows(mass, table.reshape(len(table), -1))
        return means.reshape(*means.shape[:2], *table.shape[1:]), self.moments().error

    @lazy
    def _on_grid(self) -> tuple[GridTable, Floats, Floats, Floats, float]:
        """The grid, the likelihoods and the prior's weights on it, and what bounds its error."""
        patterns = self.integrand.patterns
        jeffreys = isinstance(patterns.prior, Jeffreys)
        refine = JEFFREYS_REFINEMENT if jeffreys else 1
        grid, likelihood, sharpness = likelihood_on_grid(patterns, self.integrand.edges, refine)
        weights = grid.weights(patterns.prior)
        if jeffreys:
            weights = weights * np.sqrt(information_on_grid(patterns, grid))
        return grid, likelihood, weights, sharpness, grid.spacing * refine


@summing
def _sums(
    likelihood: Floats, person: int, weights: Floats, row: int, nodes: Floats, centre: float
) -> tuple[float, float, float]:
    total = first = second = 0.0
    for g in range(len(nodes)):
        mass, x = likelihood[person, g] * weights[row, g], nodes[g] - centre
        total, first, second = total + mass, first + mass * x, second + mass * x * x
    return total, first, second


@kernel
def _moments(
    likelihood: Floats,
    sharpness: Floats,
    weights: Floats,
    precisions: Floats,
    nodes: Floats,
    spacing: float,
) -> tuple[Floats, Floats, Floats]:
    people, last = len(likelihood), len(nodes) - 1
    theta, variance = np.empty((people, 1)), np.empty((people, 1, 1))
    error = np.empty(people)
    centre = (nodes[0] + nodes[last]) / 2
    for person in range(people):
        row = min(person, len(weights) - 1)
        total, first, second = _sums(likelihood, person, weights, row, nodes, centre)
        shift = first / total
        mean, spread = centre + shift, second / total - shift * shift
        theta[person, 0], variance[person, 0, 0] = mean, spread
        beyond = likelihood[person, 0] * weights[row, 0] * (mean - nodes[0] + spacing) ** 2
        beyond += (
            likelihood[person, last] * weights[row, last] * (nodes[last] - mean + spacing) ** 2
        )
        curvature = sharpness[person, 0] + precisions[min(person, len(precisions) - 1), 0, 0]
        fine = spacing <= spacing_needed(curvature, sharpness[person, 1])
        tails = _TAIL_SAFETY * beyond / (total * math.sqrt(spread))
        error[person] = tails if fine and total > UNDERFLOW else np.inf
    return theta, variance, error
