"""One trait: a grid fitted to one pattern, however long, steep or far from the prior."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive.irt.families import CURVATURE, STEEPNESS, floor_of
from ogive.quadrature.algebra import largest, normalise, weighted_moments
from ogive.quadrature.density import Densities, Density, Integrand, density_of, log_density
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.trapezoid import JEFFREYS_STEEPENING, eased, quantile, spacing_needed

_NEGLIGIBLE = 25.0  # in log-density, below the peak
_ERROR = 1e-7  # at `spacing_needed`
_QUANTILE_REFINEMENT = 6.0
_MOST_CELLS = 2**20


class AdaptiveGrid(CheckedRule):
    name = "fitted grid"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return integrand.patterns.prior.traits == 1

    def quadrature(self, row: int) -> Quadrature:
        nodes, weights = _quadrature(self.integrand.density(row), self.integrand.bounds, 1.0)
        return Quadrature(nodes, weights, _ERROR if len(weights) else np.inf)

    def moments(self) -> Moments:
        found = Moments.blank(*self.integrand.shape)
        _moments(self.integrand.densities, self.integrand.bounds, *found)
        return found

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        found = super().quantiles(levels)
        _quantiles(self.integrand.densities, self.integrand.bounds, levels, *found)
        return found


@kernel
def zoom(
    density: Density, low: float, high: float, drop: float, refine: float
) -> tuple[Floats, Floats, float]:
    """Nodes and log-densities over all that lies within `drop` of the peak; the spacing needed.

    Between two nodes h apart the log-density rises at most curvature·h²/8, so nothing is missed.
    Without guessing it is concave, and cannot rise at all away from its one peak.
    """
    curves, slopes, items, responses, mean, precision, jeffreys = density
    curvature, steepest, multimodal = precision[0, 0], 0.0, False
    for position in range(len(items)):
        if responses[position] >= 0:
            item, a = items[position], abs(slopes[items[position], 0])
            curvature += curves[item, CURVATURE] * a * a
            steepest = max(steepest, curves[item, STEEPNESS] * a)
            multimodal |= floor_of(curves, item, responses[position]) > 0
    if jeffreys is not None:
        steepest, curvature, multimodal = JEFFREYS_STEEPENING * steepest, 2 * curvature, True
    needed, cells = spacing_needed(curvature, steepest) / refine, 31
    if precision[0, 0] > 0:
        # No likelihood exceeds 1, so the prior alone rules out whatever is far enough away.
        near = np.full((1, 1), min(max(mean[0], low), high))
        value = log_density(density, near)[0]
        reach = math.sqrt(2 * (drop - value) / precision[0, 0])
        low, high = max(low, mean[0] - reach), min(high, mean[0] + reach)
    while True:
        step, nodes = (high - low) / cells, np.empty((1, cells + 1))
        for g in range(cells + 1):
            nodes[0, g] = low + g * step if g < cells else high
        values = log_density(density, nodes)
        least = largest(values) - drop - multimodal * curvature * step * step / 8
        first, last = 0, cells
        while values[first + 1] < least and values[first] < least:
            first += 1
        while values[last - 1] < least and values[last] < least:
            last -= 1
        if step <= needed or cells >= _MOST_CELLS:
            return nodes[0, first : last + 1], values[first : last + 1], needed
        low, high = nodes[0, first], nodes[0, last]
        if 2 * (last - first) > cells:
            cells = min(4 * cells, int((high - low) / needed) + 2)


@kernel
def _quadrature(density: Density, bounds: Floats, refine: float) -> tuple[Floats, Floats]:
    """Nodes (1, size) and posterior weights; none if it would take too many."""
    low, high = bounds[0, 0], bounds[1, 0]
    span, values, needed = zoom(density, low, high, _NEGLIGIBLE, refine)
    width = span[-1] - span[0]
    uncut = low < span[0] and span[-1] < high
    if uncut and width <= needed * (len(span) - 1):
        normalise(values)
        return span.copy().reshape(1, -1), values.copy()
    size = max(100, int(2 * width / needed) + 1)
    if size > 4 * _MOST_CELLS:
        size = 0
    nodes, widths = np.empty((1, size)), np.empty(size)
    for g in range(size):
        along, widths[g] = eased((g + 0.5) / size)
        nodes[0, g] = span[0] + width * along
    weights = log_density(density, nodes)
    for g in range(size):
        weights[g] += math.log(widths[g])
    normalise(weights)
    return nodes, weights


@kernel
def _moments(
    densities: Densities, bounds: Floats, mean: Floats, covariance: Floats, error: Floats
) -> None:
    for row in range(len(error)):
        nodes, weights = _quadrature(density_of(densities, row), bounds, 1.0)
        if len(weights):
            weighted_moments(nodes, weights, mean[row], covariance[row])
            error[row] = _ERROR


@kernel
def _quantiles(
    densities: Densities, bounds: Floats, levels: Floats, found: Floats, error: Floats
) -> None:
    for row in range(len(error)):
        nodes, weights = _quadrature(density_of(densities, row), bounds, _QUANTILE_REFINEMENT)
        if len(weights):
            for at in range(len(levels)):
                found[row, 0, at] = quantile(nodes[0], weights, levels[at])
            error[row] = _ERROR
