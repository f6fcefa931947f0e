"""Bifactor banks: two-dimensional integrals, however many traits (Gibbons and Hedeker, 1992).

Where each item measures a general trait and at most one specific trait, and the prior links the
specific traits only through the general one, they are independent given it. Each is then summed
out on a grid of its own against the general trait's, by the trapezoid rule.
"""

import math
from functools import lru_cache

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import decay, kernel
from ogive._core.lazy import lazy
from ogive.irt.bifactor import BifactorStructure
from ogive.irt.families import CURVATURE, STEEPNESS
from ogive.irt.likelihood import WORK_ROWS, likelihood_parts
from ogive.irt.priors import Jeffreys
from ogive.quadrature.algebra import dot, dot3, largest, normalise
from ogive.quadrature.density import Densities, Density, Integrand, add_log_prior, density_of
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.trapezoid import eased, quantile, spacing_needed

# Spacings, as multiples of `spacing_needed`. A rough grid finds the mass of a long pattern.
_ROUGH, _FOR_MOMENTS, _FOR_QUANTILES = 3.5, 1.2, 0.4
_ERROR = 2e-4
_REACH = 6.5  # prior SDs
_EDGE, _NO_MASS = 2e-6, 1e-10
_FEWEST_NODES, _MANY_NODES, _MOST_CELLS = 12, 60, 2**23
_SAMPLE_POWERS = (9, 12, 15)

#: One posterior: each trait's number of nodes; the nodes and their marginal weights, both (traits,
#: most); and (traits, most, general nodes), each specific trait's weights given the general one.
_Grids = tuple[Ints, Floats, Floats, Floats]
_Structure = tuple[int, Ints, Floats]


class Bifactor(CheckedRule):
    name = "bifactor grids"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        bank, prior = integrand.patterns.bank, integrand.patterns.prior
        # Up to four traits, a lattice is as accurate and quicker.
        if prior.traits <= 4 or isinstance(prior, Jeffreys):
            return False
        structure = BifactorStructure.of(bank)
        return structure is not None and structure.separates(prior.precisions)

    def moments(self) -> Moments:
        found = Moments.blank(*self.integrand.shape)
        _moments(self.integrand.densities, *self._setting, *found)
        return found

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        found, errors = super().quantiles(levels)
        for row in range(len(errors)):
            sizes, nodes, weights, _ = self._grids(row, _FOR_QUANTILES)
            for trait, size in enumerate(sizes.tolist()):
                axis, mass = nodes[trait, :size], weights[trait, :size]
                found[row, trait] = [quantile(axis, mass, level) for level in levels]
                errors[row] = _ERROR
        return found, errors

    def quadrature(self, row: int) -> Quadrature:
        """The product of the grids is too large to list, so this is a quasi-random sample of it."""
        grids, general = self._grids(row, _FOR_MOMENTS), self._setting[0][0]
        k = self.integrand.shape[1]
        if not len(grids[0]):
            return Quadrature(np.empty((k, 0)), np.empty(0), np.inf)
        mean, covariance = np.empty(k), np.empty((k, k))
        _summarise(grids, general, mean, covariance)
        for power in _SAMPLE_POWERS:
            nodes = _sample(grids, general, _uniforms(k, power))
            errors = nodes.mean(axis=1) - mean, nodes.std(axis=1) - covariance.diagonal() ** 0.5
            if (error := float(np.abs(errors).max()) + _ERROR) <= self.tolerance:
                break
        return Quadrature(nodes, np.full(2**power, 0.5**power), error)

    @lazy
    def _setting(self) -> tuple[_Structure, Floats, Floats]:
        """The structure, the bounds, and the SDs of each pattern's prior or of one for all."""
        structure = BifactorStructure.of(self.integrand.patterns.bank)
        assert structure is not None
        spreads = np.sqrt(self.integrand.patterns.prior.covariances.diagonal(0, 1, 2))
        return structure[:], self.integrand.bounds, np.ascontiguousarray(spreads)

    def _grids(self, row: int, coarseness: float) -> _Grids:
        structure, bounds, spreads = self._setting
        density = self.integrand.density(row)
        return _fitted_grids(density, structure, bounds, spreads[row % len(spreads)], coarseness)


@lru_cache(maxsize=len(_SAMPLE_POWERS))
def _uniforms(traits: int, power: int) -> Floats:
    from scipy.stats import qmc

    return qmc.Sobol(traits, rng=0).random_base2(power)


@kernel
def _moments(
    densities: Densities,
    structure: _Structure,
    bounds: Floats,
    spreads: Floats,
    mean: Floats,
    covariance: Floats,
    error: Floats,
) -> None:
    for row in range(len(error)):
        density, spread = density_of(densities, row), spreads[row % len(spreads)]
        grids = _fitted_grids(density, structure, bounds, spread, _FOR_MOMENTS)
        if len(grids[0]):
            _summarise(grids, structure[0], mean[row], covariance[row])
            error[row] = _ERROR


@kernel
def _fitted_grids(
    density: Density, structure: _Structure, bounds: Floats, spread: Floats, coarseness: float
) -> _Grids:
    """Grids that are fine enough for the items answered, and widened until they hold the mass.

    They have no traits if that would take too many nodes.
    """
    curves, slopes, items, responses, mean, precision, _ = density
    k = len(mean)
    spacing, window, sizes, rough = np.empty(k), np.empty((2, k)), np.empty(k, np.int64), False
    for t in range(k):
        curvature, steepest = max(precision[t, t], spread[t] ** -2), 0.0
        for position in range(len(items)):
            item = items[position]
            if responses[position] >= 0:
                curvature += curves[item, CURVATURE] * slopes[item, t] ** 2
                steepest = max(steepest, curves[item, STEEPNESS] * abs(slopes[item, t]))
        spacing[t] = spacing_needed(curvature, steepest)
        centre, reach = min(max(mean[t], bounds[0, t]), bounds[1, t]), _REACH * spread[t]
        window[0, t], window[1, t] = centre - reach, centre + reach
        rough |= 2 * reach > _MANY_NODES * coarseness * spacing[t]
    while True:
        most, step = 0, _ROUGH if rough else coarseness
        for t in range(k):
            window[0, t] = max(window[0, t], bounds[0, t])
            window[1, t] = min(window[1, t], bounds[1, t])
            cells = int(min((window[1, t] - window[0, t]) / (step * spacing[t]), _MOST_CELLS)) + 2
            sizes[t] = max(cells, _FEWEST_NODES) * (1 + _is_cut(window, bounds, t))
            most = max(most, sizes[t])
        if k * most * sizes[structure[0]] > _MOST_CELLS:
            return sizes[:0].copy(), window, window, np.empty((0, 0, 0))
        grids = _on_grids(density, structure, window, bounds, sizes, most)
        nodes, weights, widened = grids[1], grids[2], False
        for t in range(k):
            first, last, width = 0, sizes[t] - 1, window[1, t] - window[0, t]
            if rough:
                while weights[t, first] < _NO_MASS and weights[t, first + 1] < _NO_MASS:
                    first += 1
                    window[0, t] = nodes[t, first]
                while weights[t, last] < _NO_MASS and weights[t, last - 1] < _NO_MASS:
                    last -= 1
                    window[1, t] = nodes[t, last]
            # An eased grid has almost no weight at its ends, so there the test is further in.
            inset = _is_cut(window, bounds, t) * (sizes[t] // 8) * (not rough)
            if weights[t, inset] > _EDGE and window[0, t] > bounds[0, t]:
                window[0, t], widened = window[0, t] - width / 4, True
            if weights[t, sizes[t] - 1 - inset] > _EDGE and window[1, t] < bounds[1, t]:
                window[1, t], widened = window[1, t] + width / 4, True
        if not (widened or rough):
            return grids
        rough &= widened


@kernel
def _is_cut(window: Floats, bounds: Floats, trait: int) -> bool:
    return bool(window[0, trait] <= bounds[0, trait] or window[1, trait] >= bounds[1, trait])


@kernel
def _on_grids(
    density: Density, structure: _Structure, window: Floats, bounds: Floats, sizes: Ints, most: int
) -> _Grids:
    curves, _, items, responses, mean, precision, _ = density
    general, specific, slopes = structure
    k, size = len(mean), sizes[general]
    nodes, widths = np.zeros((k, most)), np.ones((k, most))
    for t in range(k):
        for h in range(sizes[t]):
            along = h / (sizes[t] - 1)
            if _is_cut(window, bounds, t):
                along, widths[t, h] = eased((h + 0.5) / sizes[t])
            nodes[t, h] = window[0, t] + (window[1, t] - window[0, t]) * along
    given, weights = np.empty((k, most, size)), np.zeros((k, most))
    logs, total, own = np.zeros(size), np.empty(size), responses.copy()
    pair_mean, pair_precision = np.empty(2), np.empty((2, 2))
    for t in range(k):
        # The general trait's turn is for its prior, and the items that have no specific trait.
        rows = 1 if t == general else sizes[t]
        plane = np.empty((2, rows * size))
        for h in range(rows):
            for g in range(size):
                plane[0, h * size + g], plane[1, h * size + g] = nodes[general, g], nodes[t, h]
        for position in range(len(items)):
            own[position] = responses[position] if specific[items[position]] == t else -1
        work = np.empty((WORK_ROWS, rows * size))
        likelihood_parts(curves, slopes, items, own, plane, rows * size, work)
        log, factor, below = work[0], work[1], work[2]
        pair_mean[0], pair_mean[1] = mean[general], mean[t]
        pair_precision[0, 0] = precision[t, t] * (t == general)
        pair_precision[1, 0] = precision[t, general] * (t != general)
        pair_precision[1, 1] = precision[t, t] * (t != general)
        add_log_prior(pair_mean, pair_precision, plane, log)
        peak = largest(log)
        for at in range(len(log)):
            factor[at] *= decay(log[at] - peak) / below[at]
        total.fill(1e-300)
        for h in range(rows):
            row = factor[h * size : (h + 1) * size]
            for g in range(size):
                given[t, h, g] = row[g] * widths[t, h]
                total[g] += given[t, h, g]
        for g in range(size):
            logs[g] += math.log(total[g] * (widths[t, g] if t == general else 1.0))
            total[g] = 1 / total[g]
        for h in range(rows):
            for g in range(size):
                given[t, h, g] *= total[g]
    normalise(logs)
    for t in range(k):
        for h in range(sizes[t]):
            weights[t, h] = logs[h] if t == general else dot(logs, given[t, h])
    return sizes, nodes, weights, given


@kernel
def _summarise(grids: _Grids, general: int, mean: Floats, covariance: Floats) -> None:
    sizes, nodes, weights, given = grids
    k, size = len(sizes), sizes[general]
    regression = np.zeros((k, size))  # each trait's centred mean, given the general one
    for t in range(k):
        mean[t], variance = dot(weights[t], nodes[t]), 0.0
        for h in range(sizes[t]):
            x = nodes[t, h] - mean[t]
            variance += weights[t, h] * x * x
            if t == general:
                regression[t, h] = x
            else:
                for g in range(size):
                    regression[t, g] += given[t, h, g] * x
        for s in range(t):
            covariance[t, s] = dot3(regression[t], regression[s], weights[general])
            covariance[s, t] = covariance[t, s]
        covariance[t, t] = variance


@kernel
def _sample(grids: _Grids, general: int, uniforms: Floats) -> Floats:
    """(traits, draws): each row of `uniforms` through the inverse distribution functions."""
    sizes, nodes, weights, given = grids
    draws = np.empty((len(sizes), len(uniforms)))
    for draw in range(len(uniforms)):
        g = _inverse(weights[general, : sizes[general]], uniforms[draw, general])
        for t in range(len(sizes)):
            h = g if t == general else _inverse(given[t, : sizes[t], g], uniforms[draw, t])
            draws[t, draw] = nodes[t, h]
    return draws


@kernel
def _inverse(weights: Floats, level: float) -> int:
    at, below = 0, weights[0]
    while below < level and at < len(weights) - 1:
        at += 1
        below += weights[at]
    return at
