"""Any number of traits, any prior: importance sampling on scrambled Sobol' points.

A sample grows, each round shaping the next one's proposal, until its independent replicates agree.
During a test it is kept, and reweighted by each answer for as long as they still do.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import kernel
from ogive._core.workers import stop_if_abandoned
from ogive.irt.likelihood import WORK_ROWS
from ogive.quadrature.algebra import add_power_sums, align, total
from ogive.quadrature.bounds import start_inside
from ogive.quadrature.density import Density, Integrand, weigh
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature
from ogive.quadrature.sobol.proposal import Anchor, draw, quantiles_along

_REPLICATES = 16
_FIRST_POWER, _LAST_POWER = 7, 16
_MOST_KEPT = 2**20  # coordinates. A larger sample is drawn again for the next answer.
_BLOCK = 512  # nodes that are worked on together
_SAFETY, _SAFETY_KEPT = 5.0, 4.0  # standard errors that must fit inside the tolerance


class Draws(NamedTuple):
    """`nodes` (blocks, traits, size) are the `points` once confined to the bounds, if any."""

    points: Floats
    nodes: Floats
    weights: Floats
    mean: Floats
    covariance: Floats
    standard_error: float


class _Search(NamedTuple):
    """What shapes the next proposal: a guess at the points' moments, and the last sample."""

    anchor: Anchor
    centre: Floats
    spread: Floats
    sample: Draws | None = None


class Sobol(CheckedRule):
    name = "importance sample"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return True

    def quadrature(self, row: int) -> Quadrature:
        sample, error = self._sample(row)
        if not len(sample.nodes):  # It was too large to keep.
            return Sobol(replace(self.integrand, keeps=False), self.tolerance).quadrature(row)
        return Quadrature(np.hstack(list(sample.nodes)), sample.weights.ravel(), error)

    def moments(self) -> Moments:
        found = Moments.blank(*self.integrand.shape)
        for row in range(len(found.error)):
            sample, found.error[row] = self._sample(row)
            found.mean[row], found.covariance[row] = sample.mean, sample.covariance
        return found

    def quantiles(self, levels: Floats) -> tuple[Floats, Floats]:
        found, errors = super().quantiles(levels)
        finer = Sobol(self.integrand, self.tolerance / 4)
        for row in range(len(errors)):
            nodes, weights, errors[row] = finer.quadrature(row)
            for trait, values in enumerate(nodes):
                order = np.argsort(values)
                below = np.cumsum(weights[order]) - weights[order] / 2
                found[row, trait] = np.interp(levels, below, values[order])
        return found, errors

    def _sample(self, row: int) -> tuple[Draws, float]:
        """And its error."""
        integrand, density = self.integrand, self.integrand.density(row)
        if integrand.keeps and density[-1] is None:  # Jeffreys' prior changes with every answer.
            sample = self._kept(row, density)
            return sample, _SAFETY_KEPT * sample.standard_error
        modes, roots, farthest = integrand.peaks
        search = self._start(modes[row], roots[row] * math.hypot(1, farthest[row] / 3))
        sample = self._grown(density, search)[1]
        return sample, _SAFETY * sample.standard_error

    def _kept(self, row: int, density: Density) -> Draws:
        """The row's sample, taken through each answer in turn so that restoring it is exact."""
        kept = self.integrand.kept((Sobol, self.tolerance), self._blank)
        curves, slopes, items, responses, *prior = density
        sample: Draws | None
        search, sample = kept["searches"][row] or (self._start_at_prior(row), None)
        for count in range(kept["lengths"][row] + 1, len(items) + 1):
            if sample and (responses[count - 1] < 0 or not slopes[items[count - 1]].any()):
                continue
            so_far: Any = curves, slopes, items[:count], responses[:count], *prior
            if sample and len(sample.nodes):
                weights = sample.weights.copy()
                _weigh(so_far, True, sample.nodes, weights)
                sample = Draws(
                    sample.points, sample.nodes, weights, *_summary(sample.nodes, weights)
                )
                if _SAFETY_KEPT * sample.standard_error <= self.tolerance:
                    continue
                search = _adapted(search, sample)
            search, sample = self._grown(so_far, search)
            search = search._replace(sample=None)
            if sample.nodes.size > _MOST_KEPT:
                none = np.empty((0, 0, 0))
                sample = sample._replace(points=none, nodes=none, weights=none)
        assert sample is not None
        kept["searches"][row], kept["lengths"][row] = (search, sample), len(items)
        return sample

    def _blank(self) -> dict[str, Any]:
        people = self.integrand.shape[0]
        return {"searches": np.full(people, None), "lengths": np.full(people, -1)}

    def _start_at_prior(self, row: int) -> _Search:
        prior = self.integrand.patterns.prior.normal
        return self._start(prior.means[row % len(prior.means)], prior.roots[row % len(prior.roots)])

    def _start(self, centre: Floats, root: Floats) -> _Search:
        centre, root = centre.copy(), root.copy()
        start_inside(self.integrand.box, centre, root)
        return _Search((self.integrand.box, centre, root), centre, root @ root.T)

    def _grown(self, density: Density, search: _Search) -> tuple[_Search, Draws]:
        """A new sample, large enough if any is. With none to go by, the first is a pilot."""
        scale, power = self.integrand.patterns.prior.widest, _FIRST_POWER + bool(search.sample)
        while True:
            stop_if_abandoned()
            anchor, centre, spread, last = search
            root = np.linalg.cholesky(spread).astype(float)
            align(root)
            seen = (last.points, last.weights) if last else (np.empty((0, 0, 0)), np.empty((0, 0)))
            knots = quantiles_along(
                density, anchor, centre, root, np.linalg.inv(root), scale, *seen
            )
            points, nodes, weights = draw(_sobol(len(centre), power), knots, anchor, centre, root)
            _weigh(density, False, nodes, weights)
            sample = Draws(points, nodes, weights, *_summary(nodes, weights))
            excess = _SAFETY * sample.standard_error / self.tolerance
            # No further round can repair an excess of NaN.
            if (last and excess <= 1) or power == _LAST_POWER or math.isnan(excess):
                return search, sample
            power = min(_LAST_POWER, power + (1 if excess < 2 or not last else 2))
            search = _adapted(search, sample)


def _adapted(search: _Search, sample: Draws) -> _Search:
    if math.isnan(sample.standard_error):
        return search._replace(sample=None)
    mean, covariance = sample.mean, sample.covariance
    if search.anchor[0] is not None:
        mean, covariance, _ = _summary(sample.points, sample.weights)
    # A sample that a few nodes dominate says little about the shape.
    trust = 1 / (1 + 5 * len(mean) * np.vdot(sample.weights, sample.weights))
    centre = trust * mean + (1 - trust) * search.centre
    return _Search(search.anchor, centre, trust * covariance + (1 - trust) * search.spread, sample)


@lru_cache(maxsize=12)
def _sobol(traits: int, power: int) -> Floats:
    """(blocks, traits, size) points in the unit cube, one replicate after another."""
    from scipy.stats import qmc

    replicates = [qmc.Sobol(traits, rng=seed).random_base2(power) for seed in range(_REPLICATES)]
    return np.ascontiguousarray(np.reshape(replicates, (-1, min(2**power, _BLOCK), traits)).mT)


@kernel
def _weigh(density: Density, last: bool, nodes: Floats, weights: Floats) -> None:
    """`weigh` each block, and make the weights sum to one."""
    work, scale, mass = np.empty((WORK_ROWS, weights.shape[1])), 0.0 if last else np.nan, 0.0
    for block in range(len(weights)):
        scale = weigh(density, last, nodes[block], weights[block], work, scale)
        mass += total(weights[block])
    for block in range(len(weights)):
        for g in range(weights.shape[1]):
            weights[block, g] *= 1 / mass


@kernel
def _summary(nodes: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """The mean, the covariance, and the largest standard error of any trait's mean or SD."""
    blocks, k, _ = nodes.shape
    mean, covariance = np.zeros(k), np.zeros((k, k))
    sums = np.zeros((_REPLICATES, k + 1, k + 1))
    for block in range(blocks):
        own = sums[block * _REPLICATES // blocks]
        own[k, k] += total(weights[block])
        add_power_sums(weights[block], nodes[block], 0, k, own)
    worst = 0.0
    for p in range(k):
        for own in sums:
            mean[p] += own[k, p]
            for q in range(p + 1):
                covariance[p, q] += own[p, q]
        for q in range(p + 1):
            covariance[p, q] = covariance[q, p] = covariance[p, q] - mean[p] * mean[q]
        of_mean = of_sd = 0.0
        for own in sums:
            centre, square = own[k, p] / (own[k, k] + 1e-300), own[p, p] / (own[k, k] + 1e-300)
            of_mean += (centre - mean[p]) ** 2
            of_sd += (math.sqrt(abs(square - centre**2)) - math.sqrt(abs(covariance[p, p]))) ** 2
        worst = max(worst, of_mean, of_sd)
    error = math.sqrt(worst / (_REPLICATES * (_REPLICATES - 1)))
    return mean, covariance, np.nan if math.isnan(mean[0]) else error
