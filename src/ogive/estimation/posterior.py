"""Each pattern's posterior, integrated by the cheapest method that can vouch for its accuracy."""

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.workers import stop_if_abandoned
from ogive.cohort import Patterns
from ogive.estimation import lattice, sampling
from ogive.estimation.algebra import log_posterior_at, place
from ogive.estimation.fitted_grid import fitted_moments, fitted_rule
from ogive.estimation.grid import (
    Feature,
    Grid,
    information_on_grid,
    likelihood_on_grid,
    moments_on_grid,
)
from ogive.estimation.modes import ModeSearch, spans_all_traits, under
from ogive.estimation.outcome import NOT_CONVERGED, OK, UNIDENTIFIED, Estimates
from ogive.irt import tables
from ogive.irt.priors import Jeffreys, finite_pair

_NO_MASS = 1e-10
_MINOR_PEAK = 14.0  # in log-density, below the highest
_CHOOSING = 0.05  # accuracy enough to choose an item by


class Posterior:
    """The posteriors of some patterns under their prior, cut off at `bounds` if given."""

    def __init__(self, patterns: Patterns, bounds: Floats | None = None) -> None:
        self.patterns, self.prior = patterns, patterns.prior
        self.bounds = self.prior.bounds if bounds is None else bounds
        self._edges = finite_pair(self.bounds)
        self._jeffreys = isinstance(self.prior, Jeffreys)
        self._traits = self.prior.traits
        self._on_lattice = 1 < self._traits <= lattice.MOST_TRAITS and not self._edges

    @property
    def tolerance(self) -> float:
        """The largest error in a posterior mean or SD."""
        return 1e-5 if self._traits == 1 else 1e-3 if self._traits <= 4 else 1e-2

    def moments(self) -> Estimates:
        """Posterior means and covariances."""
        patterns, prior = self.patterns, self.prior
        if self._traits == 1:
            found = self._shared[3]
            if not found.status.any():
                return found
            found = found.take(np.arange(len(patterns)))
        else:
            found = Estimates.blank(len(patterns), self._traits)
        if self._jeffreys:
            found.status[~spans_all_traits(*patterns.arrays[1:])] = UNIDENTIFIED
        elif self._traits == 1:
            fitted_moments(*patterns.arrays, prior.means, prior.precisions, self.bounds, *found)
        elif self._on_lattice:
            self._fill_from_lattice(slice(None), found)
        for row in np.flatnonzero(found.status == NOT_CONVERGED).tolist():
            nodes, weights, converged = self._sample(row, self.tolerance)
            if converged:
                found.theta[row], found.covariance[row] = sampling.moments(nodes, weights)
                found.status[row] = OK
        return found

    def rule(self, row: int, tolerance: float | None = None) -> tuple[str, Floats, Floats]:
        """One pattern's quadrature: its name, nodes (traits, size) and weights that sum to one."""
        if self._traits == 1 and self._shared[3].status[row] == OK:
            grid, likelihood, weights, _ = self._shared
            mass = (likelihood[row] * weights[row % len(weights)])[1:-1]
            return "shared grid", grid.nodes[None, 1:-1], mass / mass.sum()
        if self._traits == 1 and not self._jeffreys:
            return "fitted grid", *fitted_rule(*self._one(row), self.bounds, 0)
        if self._on_lattice:
            unit, mass = self._fill_from_lattice(
                slice(row, row + 1), Estimates.blank(1, self._traits)
            )
            if len(mass):
                modes, roots, _ = self._around_modes
                return "fitted lattice", place(modes[row], roots[row], unit), mass / mass.sum()
        return "importance sample", *self._sample(row, tolerance or self.tolerance)[:2]

    def expect(self, feature: Feature, tilted: bool = False) -> Floats:
        """(n, 1, …): the posterior mean of a function of ability.

        If `tilted`, (n, 1 + traits, …): followed by its covariance with each trait.
        """
        bank, people = self.patterns.bank, len(self.patterns)
        rest: Ints = np.arange(people)
        if self._traits == 1:
            grid, likelihood, weights, found = self._shared
            table = grid.tabulated(bank, feature)
            mass = _tilt(likelihood * weights, grid.nodes[None], tilted)
            out = _weighted_rows(mass, table.reshape(len(table), -1))
            rest, shape = np.flatnonzero(found.status), table.shape[1:]
        else:
            shape = feature(bank, self.prior.means[:1]).shape[1:]
            out = np.zeros((people, 1 + tilted * self._traits, int(np.prod(shape))))
        for row in rest:
            _, nodes, weights = self.rule(row, _CHOOSING)
            kept = np.flatnonzero(weights > (_NO_MASS if self._traits == 1 else 1e-7))
            mass, out[row] = _tilt(weights[None, kept], nodes[:, kept], tilted), 0
            chunk = 1 + 2**18 // out.shape[2]
            for first in range(0, len(kept), chunk):
                stop_if_abandoned()
                values = feature(bank, nodes[:, kept[first : first + chunk]].T)
                part = np.ascontiguousarray(mass[:, :, first : first + chunk])
                out[row] += _weighted_rows(part, values.reshape(len(values), -1))[0]
        return out.reshape(people, -1, *shape)

    @checked
    def spread(self, point: ArrayLike) -> Floats:
        """(n, traits): the root mean squared distance of each trait from `point`."""
        theta, covariance, _ = self.moments().reported()
        if np.shape(point) not in ((), (1,), theta.shape[1:], theta.shape):
            raise InputError(
                "point must be a number, one for each trait, or a row for each person."
            )
        return np.sqrt(covariance.diagonal(0, 1, 2) + (theta - np.asarray(point, float)) ** 2)  # type: ignore[no-any-return]

    @checked
    def interval(self, level: float = 0.95) -> Floats:
        """(n, traits, 2): each trait's equal-tailed credible interval."""
        if not 0 < level < 1:
            raise InputError(f"level is {level}, but must be between 0 and 1.")
        out = np.full((len(self.patterns), self._traits, 2), np.nan)
        for row in np.flatnonzero(self.moments().status == OK).tolist():
            if self._traits == 1 and not self._jeffreys:
                nodes, weights = fitted_rule(*self._one(row), self.bounds, 4000)
            else:
                nodes, weights, _ = self._sample(row, self.tolerance / 4)
            for trait, values in enumerate(nodes):
                order = np.argsort(values)
                below = np.cumsum(weights[order]) - weights[order] / 2
                out[row, trait] = np.interp(
                    [(1 - level) / 2, (1 + level) / 2], below, values[order]
                )
        return out

    @lazy
    def _shared(self) -> tuple[Grid, Floats, Floats, Estimates]:
        # The square root in Jeffreys' prior has branch points nearer than any item's poles.
        refine = 3 if self._jeffreys else 1
        grid, likelihood, sharpness = likelihood_on_grid(self.patterns, self._edges, refine)
        weights = grid.weights(self.prior)
        if self._jeffreys:
            weights = weights * np.sqrt(information_on_grid(self.patterns, grid))
        rule = weights, self.prior.precisions, grid.nodes, grid.spacing * refine
        return grid, likelihood, weights, Estimates(*moments_on_grid(likelihood, sharpness, *rule))

    @lazy
    def _around_modes(self) -> tuple[Floats, Floats, Floats]:
        """Each highest peak, a root of its covariance, and how many SDs away other peaks lie."""
        normal = self.prior.normal
        search = ModeSearch(under(self.patterns, normal), normal.bounds)
        modes, covariance, _ = search.best()
        roots, farthest = np.linalg.cholesky(covariance).astype(float), np.zeros(len(modes))
        rows, summits, heights = search.summits
        if len(rows) > len(modes):
            highest = np.full(len(modes), -np.inf)
            np.maximum.at(highest, rows, heights)
            offsets = np.linalg.solve(roots[rows], (summits.theta - modes[rows])[..., None])
            distances = np.linalg.norm(offsets[..., 0], axis=1)
            np.maximum.at(farthest, rows, distances * (heights > highest[rows] - _MINOR_PEAK))
        return modes, roots, farthest

    def _fill_from_lattice(self, rows: slice, found: Estimates) -> tuple[Floats, Floats]:
        """Returns the last row's nodes, before centring and scaling, and their weights."""
        curves, slopes, items, responses, length = self.patterns.arrays
        prior, around = self.prior.take(rows), [part[rows] for part in self._around_modes]
        for size in lattice.SIZES:
            points, radii = lattice.unit_lattice(self._traits, size)
            spacing, weights = lattice.lattice_moments(
                *(curves, slopes, items[rows], responses[rows], length),
                *(prior.means, prior.precisions, around[0], around[1], around[2]),
                *(points, radii, found.theta, found.covariance, found.status),
            )
            if not found.status.any():
                break
        return points[:-1, : len(weights)] * spacing, weights

    def _one(self, row: int) -> tuple[Floats, Floats, Ints, Ints, Floats, Floats]:
        means, precisions = self.prior.means, self.prior.precisions
        return (
            *self.patterns.pattern(row),
            means[row % len(means)],
            precisions[row % len(precisions)],
        )

    def log_density(self, row: int) -> sampling.LogDensity:
        """One pattern's unscaled log-posterior at each column of its argument, bounds aside."""
        pattern = self._one(row)
        curves, slopes, items, responses = pattern[:4]
        answered = items[responses >= 0]
        # Jeffreys' prior needs every trait measured. Until then a flat one chooses items.
        spans = self._jeffreys and np.linalg.matrix_rank(slopes[answered]) == self._traits

        def density(nodes: Floats) -> Floats:
            values = log_posterior_at(*pattern, nodes)
            if spans:
                a = slopes[answered]
                w = tables.weights(curves[answered], tables.projections(a, nodes.T.copy()))
                outer = (a[:, :, None] * a[:, None, :]).reshape(len(a), -1)
                values += np.linalg.slogdet((w @ outer).reshape(-1, len(nodes), len(nodes)))[1] / 2
            return values

        return density

    def _sample(self, row: int, tolerance: float) -> sampling.Sample:
        density = self.log_density(row)
        modes, roots, farthest = self._around_modes
        spread = roots[row] @ roots[row].T * (1 + (farthest[row] / 3) ** 2)
        return sampling.sample(
            density, modes[row], spread, self.prior.widest, self.bounds, tolerance
        )


def _tilt(mass: Floats, nodes: Floats, tilted: bool) -> Floats:
    """(n, 1 or 1 + traits, nodes): normalised weights, then the same times each centred trait."""
    weights = (mass / (mass.sum(axis=1, keepdims=True) + 1e-300))[:, None]
    if not tilted:
        return weights  # type: ignore[no-any-return]
    centred = nodes - (weights * nodes).sum(axis=2, keepdims=True)
    return np.concatenate([weights, weights * centred], axis=1)


@kernel
def _weighted_rows(weights: Floats, table: Floats) -> Floats:
    """weights @ table, skipping nodes with no mass. Its rounding is the same for every column."""
    people, sets, size = weights.shape
    out, live = np.zeros((people, sets, table.shape[1])), np.empty(size, np.int64)
    for person in range(people):
        count = 0
        for g in range(size):
            live[count] = g
            count += weights[person, 0, g] > _NO_MASS
        for s in range(sets):
            w, total = weights[person, s], out[person, s]
            for at in range(0, count - 3, 4):
                p, q, r, t = live[at], live[at + 1], live[at + 2], live[at + 3]
                wp, wq, wr, wt = w[p], w[q], w[r], w[t]
                for c in range(len(total)):
                    total[c] += (
                        wp * table[p, c] + wq * table[q, c] + wr * table[r, c] + wt * table[t, c]
                    )
            for at in range(count - count % 4, count):
                p, wp = live[at], w[live[at]]
                for c in range(len(total)):
                    total[c] += wp * table[p, c]
    return out
