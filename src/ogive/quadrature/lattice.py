"""Two to four traits: the trapezoid rule on a lattice centred and scaled on each posterior.

The lattice is two interleaved cubic ones. Their disagreement measures the error of either, which
is far above the error of both together; the spacing shrinks until they agree. Nodes are visited
in shells outwards until what is left is negligible, so skewed posteriors get the room they need.
A Gauss-Hermite product does as well on gentle items, but converges much more slowly on steep ones.
"""

import math
from functools import cache

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import exponential, kernel, leaf
from ogive.irt.families import STEEPNESS, floor_of
from ogive.irt.likelihood import likelihood_parts
from ogive.quadrature.algebra import dot3, place, quadratic
from ogive.quadrature.density import Integrand, add_log_prior
from ogive.quadrature.rule import CheckedRule, Moments, Quadrature

MOST_TRAITS = 4
#: Nodes on offer. Most posteriors need a few hundred, so the larger lattice is rarely built.
SIZES = (40_000, 2_000_000)

# All in posterior SDs.
_WIDEST = 1.4
_STEEP = 3.0  # the most logits that any item may climb between two nodes of one cube
_CORE = 4.2
_SHELL = 0.7

# In units of ability, and set so that errors stay under half of 1e-3.
_DISAGREEMENT = 6e-3
_TAIL = 4e-4


class Lattice(CheckedRule):
    name = "fitted lattice"

    @staticmethod
    def suits(integrand: Integrand) -> bool:
        return 1 < integrand.patterns.prior.traits <= MOST_TRAITS and not integrand.edges

    def quadrature(self, row: int) -> Quadrature:
        found, unit, mass = self._integrated(slice(row, row + 1))
        modes, roots, _ = self.integrand.peaks
        return Quadrature(place(modes[row], roots[row], unit), mass / mass.sum(), found.error[0])

    def moments(self) -> Moments:
        return self._integrated(slice(None))[0]

    def _integrated(self, rows: slice) -> tuple[Moments, Floats, Floats]:
        """Also the last row's nodes, before centring and scaling, and their weights."""
        patterns = self.integrand.patterns
        curves, slopes, items, responses, length = patterns.arrays
        prior, peaks = patterns.prior.take(rows), [part[rows] for part in self.integrand.peaks]
        found = Moments.blank(*peaks[0].shape)
        for size in SIZES:
            points, radii = unit_lattice(prior.traits, size)
            spacing, weights = lattice_moments(
                *(curves, slopes, items[rows], responses[rows], length),
                *(prior.means, prior.precisions, peaks[0], peaks[1], peaks[2]),
                *(points, radii, found.mean, found.covariance, found.error),
            )
            if np.isfinite(found.error).all():
                break
        return found, points[:-1, : len(weights)] * spacing, weights


@cache
def unit_lattice(traits: int, size: int) -> tuple[Floats, Floats]:
    """About `size` points by distance from 0: rows of coordinates, then ±1 by cube; and radii."""
    ball = math.pi ** (traits / 2) / math.gamma(traits / 2 + 1)
    radius = (size / (2 * ball)) ** (1 / traits)
    axis = np.arange(-math.ceil(radius), math.ceil(radius) + 1, dtype=np.float32)
    cube = np.stack(np.meshgrid(*[axis] * traits, 1.0, copy=False)).reshape(traits + 1, -1)
    points = np.hstack([cube, cube + np.append(np.full(traits, 0.5), -2.0)[:, None]])
    radii = np.linalg.norm(points[:traits], axis=0)
    inside = np.flatnonzero(radii <= radius)
    order = inside[np.argsort(radii[inside], kind="stable")]
    return np.ascontiguousarray(points[:, order]), radii[order]


@kernel
def _add_shell(unit: Floats, weights: Floats, sums: Floats) -> float:
    """Add Σ w·xxᵀ, with x extended by 1: in all, and as the cubes' difference. Returns Σ w."""
    k, size = len(unit) - 1, len(weights)
    signed, ones = np.empty(size), np.ones(size)
    for g in range(size):
        signed[g] = weights[g] * unit[k, g]
    for p in range(k + 1):
        first = unit[p] if p < k else ones
        for q in range(p + 1):
            second = unit[q] if q < k else ones
            sums[0, p, q] += dot3(weights, first, second)
            sums[1, p, q] += dot3(signed, first, second)
    return dot3(weights, ones, ones)


@kernel
def _integrate(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    mean: Floats,
    precision: Floats,
    mode: Floats,
    root: Floats,
    spacing: float,
    at_least: float,
    tail: float,
    lattice: Floats,
    radii: Floats,
    weights: Floats,
    sums: Floats,
) -> int:
    """Fill `weights` and `sums` at one spacing. How many nodes that took, or 0 if too many."""
    k, used, radius = len(mode), 0, _CORE
    peak = previous = 0.0
    sums.fill(0.0)
    while radius <= radii[-1] * spacing:
        end = used
        while end < len(radii) and radii[end] * spacing <= radius:
            end += 1
        unit = np.empty((k + 1, end - used))
        for p in range(k + 1):
            axis, scale = lattice[p, used:end], (spacing if p < k else 1.0)
            for g in range(len(axis)):
                unit[p, g] = axis[g] * scale
        nodes = place(mode, root, unit[:k])
        shell, factor = likelihood_parts(curves, slopes, items, responses, nodes)
        add_log_prior(mean, precision, nodes, shell)
        # The first node is the mode itself.
        peak, kept = (peak if used else shell[0] + math.log(factor[0])), weights[used:end]
        for g in range(len(shell)):
            kept[g] = factor[g] * exponential(shell[g] - peak)
        share = _add_shell(unit, kept, sums) * radius * radius / sums[0, k, k]
        # If shells go on shrinking at this rate, share·ratio/(1 - ratio) is still to come.
        spent = share * share <= tail * (previous - share) or share < 1e-3 * tail
        if radius > at_least and len(shell) and share < 10 * tail and spent:
            return end
        previous = share if len(shell) else previous
        used, radius = end, radius + _SHELL
    return 0


@kernel
def lattice_moments(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    precisions: Floats,
    modes: Floats,
    roots: Floats,
    at_least: Floats,
    lattice: Floats,
    radii: Floats,
    theta: Floats,
    covariance: Floats,
    error: Floats,
) -> tuple[float, Floats]:
    """Fill in the moments of every row with an infinite error, where the lattice is large enough.

    `roots` are Cholesky factors of the covariance at `modes`, and `at_least` is the distance to
    any other peak. Returns the spacing and the weights of the last row.
    """
    k = slopes.shape[1]
    weights, sums, spread = np.empty(len(radii)), np.empty((2, k + 1, k + 1)), np.empty((k, k))
    spacing, used = 0.0, 0
    for row in range(len(items)):
        if error[row] < np.inf:
            continue
        mean, precision = means[row % len(means)], precisions[row % len(precisions)]
        given, answers, root = items[row, :length], responses[row, :length], roots[row]
        spacing, widest = _WIDEST, 0.25
        for p in range(k):
            for q in range(k):
                spread[p, q] = 0.0
                for r in range(k):
                    spread[p, q] += root[p, r] * root[q, r]
            widest = max(widest, math.sqrt(spread[p, p]))
        # Only a log-concave tail is sure to keep shrinking. With two traits, care is cheap.
        careful = k == 2
        for position in range(length):
            if answers[position] >= 0:
                item = given[position]
                logits = curves[item, STEEPNESS] * math.sqrt(quadratic(spread, slopes, item))
                careful |= floor_of(curves, item, answers[position]) > 0
                spacing = min(spacing, _STEEP / (logits + 1e-300))
        tail = _TAIL / widest / (8 if careful else 1)
        while True:
            used = _integrate(
                curves, slopes, given, answers, mean, precision, modes[row], root,
                spacing, max(at_least[row], _CORE), tail, lattice, radii, weights, sums,
            )  # fmt: skip
            disagreement = 0.0
            for p in range(k + 1):
                for q in range(p + 1):
                    disagreement = max(disagreement, abs(sums[1, p, q]))
            if not used or disagreement * widest <= _DISAGREEMENT * sums[0, k, k]:
                break
            spacing *= 0.75
        if used:
            _unwhiten(sums[0], modes[row], root, theta[row], covariance[row])
            error[row] = _TAIL
    return spacing, weights[:used]


@leaf
def _unwhiten(sums: Floats, mode: Floats, root: Floats, theta: Floats, covariance: Floats) -> None:
    k = len(mode)
    total = sums[k, k]
    covariance.fill(0.0)
    for p in range(k):
        theta[p] = mode[p]
        for r in range(k):
            theta[p] += root[p, r] * sums[k, r] / total
            for s in range(k):
                central = (sums[max(r, s), min(r, s)] - sums[k, r] * sums[k, s] / total) / total
                for q in range(k):
                    covariance[p, q] += root[p, r] * central * root[q, s]
