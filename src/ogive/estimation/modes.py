"""MLE, MAP, WLE and robust estimates: where Fisher scoring starts, and which solution counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.frozen import frozen
from ogive._core.lazy import lazy
from ogive.cohort import Patterns
from ogive.estimation import equations, fisher_scoring
from ogive.estimation.outcome import AT_BOUND, OK, UNIDENTIFIED, Estimates
from ogive.estimation.peaks import peaks_on_adaptive_grid, peaks_on_shared_grid
from ogive.irt.families import floor_of
from ogive.irt.priors import Prior, finite_pair
from ogive.quadrature import Peaks
from ogive.quadrature.density import Densities, density_of, log_density, spans_all_traits
from ogive.quadrature.shared_grid.likelihood import likelihood_on_grid, times_root_information

_PEAKS = 3
_SPREAD = 1.5  # prior SDs from the mean, for further starts
_DIVERGING = 1e12  # times the prior's variance
_MINOR_PEAK = 14.0  # in log-density, below the highest
_NO_PATH = np.empty((0, 0, 0))
_VERY_LONG = 2000  # answers


class Solutions(NamedTuple):
    """Each distinct solution, with its pattern, the start that led to it, and its log height."""

    rows: Ints
    slots: Ints
    estimates: Estimates
    heights: Floats


@dataclass(frozen=True, eq=False)
class ModeSearch:
    """The search for each pattern's highest peak within `bounds`.

    Without `with_prior` the likelihood stands alone, and the prior only suggests where to look.
    """

    patterns: Patterns
    bounds: Floats
    with_prior: bool = True
    equation: int = equations.PLAIN
    tuning: float = 0.0

    def best(self) -> Estimates:
        solutions = self.solutions
        people, traits = len(self.patterns), self.patterns.prior.traits
        if len(solutions.rows) == people and not self._starts[2].any():
            return solutions.estimates
        found = Estimates.blank(people, traits)
        found.status[:] = self._starts[2]
        # A search that diverged wins only if it got clearly higher than every true peak.
        heights = solutions.heights - 1e-9 * (solutions.estimates.status > AT_BOUND)
        order = np.lexsort((-heights, solutions.rows))
        winners = order[np.diff(solutions.rows[order], prepend=-1) > 0]
        found.put(solutions.rows[winners], solutions.estimates.take(winners))
        return found

    @lazy
    def solutions(self) -> Solutions:
        starts, reach, _ = self._starts
        rows, slots = np.nonzero(starts[:, :, 0] == starts[:, :, 0])
        rows, theta = np.ascontiguousarray(rows), starts[rows, slots]
        found = Estimates(theta, *self._solve(reach, rows, theta, _NO_PATH))
        if starts.shape[1] == 1 or not (rows[1:] == rows[:-1]).any():
            return Solutions(rows, slots, found, np.zeros(len(rows)))
        distinct = np.flatnonzero(found.status != fisher_scoring.REPEATED)
        rows, slots, found = rows[distinct], slots[distinct], found.take(distinct)
        heights = _heights((*self.patterns.arrays, *self._prior, None), rows, found.theta)
        if self.equation in (equations.WARM, equations.JEFFREYS):
            heights -= np.linalg.slogdet(np.nan_to_num(found.covariance))[1] / 2
        return Solutions(rows, slots, found, heights)

    def path(self, start: Floats | None = None) -> Floats:
        """The first pattern's iterations from `start`, by default the start that wins.

        Each holds rows θ, gradient, step (NaN at the last) and then the information matrix.
        """
        starts, reach, _ = self._starts
        if start is not None:
            reach = self._wide_reach()
        elif len(self.solutions.rows):
            rows, slots, _, heights = self.solutions
            start = starts[0, slots[np.argmax(heights[rows == rows[0]])]]
        else:
            start, reach = self.patterns.prior.means[0], self._wide_reach()
        k = len(start)
        path = np.full((fisher_scoring.MOST_ITERATIONS + 1, 3 + k, k), np.nan)
        self._solve(reach, np.zeros(1, np.int64), np.array([start], dtype=float), path)
        return path[~np.isnan(path[:, 0, 0])]  # type: ignore[no-any-return]

    def _solve(self, reach: Floats, rows: Ints, theta: Floats, path: Floats) -> tuple[Floats, Ints]:
        prior = self.patterns.prior
        # In one trait the grid has settled whether the likelihood has a maximum.
        unbounded = self._flat and prior.traits > 1 and not finite_pair(self.bounds)
        robust = self.equation >= equations.HUBER
        may_diverge = robust or (unbounded and self.equation == equations.PLAIN)
        ceiling = _DIVERGING * prior.widest**2 if may_diverge else np.inf
        setting = *self.patterns.arrays, *self._prior, self.bounds, self.equation, self.tuning
        return fisher_scoring.solve(*setting, ceiling, reach, rows, theta, path)

    @property
    def _is_long_and_concave(self) -> bool:
        """Such a posterior has one peak, and a grid fine enough for it costs 50 times the climb."""
        is_concave = not (self._flat or self.patterns.bank.has_asymptotes)
        return self.patterns.length > _VERY_LONG and is_concave and self.equation == equations.PLAIN

    @lazy
    def _flat(self) -> bool:
        return not (self.with_prior and self.patterns.prior.is_normal)

    @lazy
    def _prior(self) -> tuple[Floats, Floats]:
        prior = self.patterns.prior
        # Read-only either way, or kernels would compile twice.
        return prior.means, frozen(0 * prior.precisions) if self._flat else prior.precisions

    def _wide_reach(self) -> Floats:
        return np.full(len(self.patterns), 3 * self.patterns.prior.widest)

    @lazy
    def _starts(self) -> tuple[Floats, Floats, Ints]:
        """Starts (n, few, traits) padded with NaN; the longest step; why a row has no start."""
        patterns = self.patterns
        status = np.full(len(patterns), OK, np.int8)
        if self._flat:
            status[~spans_all_traits(*patterns.arrays[1:])] = UNIDENTIFIED
        if self.equation >= equations.HUBER:
            starts, reach = posterior_mode(patterns).theta[:, None], self._wide_reach() / 6
        elif patterns.prior.traits == 1 and not self._is_long_and_concave:
            starts, reach = self._from_peaks(status)
        else:
            starts, reach = self._from_all_sides(), self._wide_reach()
        starts[status != OK] = np.nan
        return starts, reach, status

    def _from_all_sides(self) -> Floats:
        """One start and, where guessing allows several peaks, points all around it."""
        patterns, prior = self.patterns, self.patterns.prior.normal
        k, bank = prior.traits, patterns.bank
        # Without a prior, a start far from the items would have no information to go by.
        centres = np.empty((len(patterns), 1, k))
        centres[:, 0] = posterior_mode(patterns).theta if self._flat else prior.means
        if not bank.has_asymptotes:
            return centres
        multimodal = _has_floors(bank.curves, *patterns.arrays[2:])
        ways = _SPREAD * np.vstack([np.zeros(k), np.eye(k), -np.eye(k), np.ones(k), -np.ones(k)])
        starts = centres + ways * prior.sd[..., None, :]
        starts[~multimodal, 1:] = np.nan
        return starts

    def _from_peaks(self, status: Ints) -> tuple[Floats, Floats]:
        patterns = self.patterns
        means, precisions = self._prior
        grid, likelihood, sharpness = likelihood_on_grid(
            patterns, edges := finite_pair(self.bounds)
        )
        density = grid.density(means, precisions)
        if self.equation != equations.PLAIN:
            density = times_root_information(patterns, edges, (1, 1), density)
            density[:, [0, -1]] = 0
        starts = np.full((len(patterns), _PEAKS, 1), np.nan)
        reach = np.full(len(patterns), grid.spacing)
        on_grid = likelihood, sharpness, density, precisions, grid.nodes, grid.spacing
        rest = np.flatnonzero(~peaks_on_shared_grid(*on_grid, starts) & (status == OK))
        if len(rest):
            if self.equation != equations.PLAIN:
                precisions = patterns.prior.normal.precisions
            search = self.bounds, patterns.bank.active_range, rest, starts, reach, status
            peaks_on_adaptive_grid((*patterns.arrays, means, precisions, None), *search)
        return starts, reach


def posterior_mode(patterns: Patterns) -> Estimates:
    """The MAP under the prior, or under a normal one like it. This always exists."""
    return ModeSearch(under(patterns, patterns.prior.normal), patterns.prior.normal.bounds).best()


def posterior_peaks(patterns: Patterns) -> Peaks:
    """Where each posterior's mass lies, under the prior or a normal one like it."""
    normal = patterns.prior.normal
    search = ModeSearch(under(patterns, normal), normal.bounds)
    modes, covariance, _ = search.best()
    roots, farthest = np.linalg.cholesky(covariance).astype(float), np.zeros(len(modes))
    rows, _, found, heights = search.solutions
    if len(rows) > len(modes):
        highest = np.full(len(modes), -np.inf)
        np.maximum.at(highest, rows, heights)
        offsets = np.linalg.solve(roots[rows], (found.theta - modes[rows])[..., None])
        distances = np.linalg.norm(offsets[..., 0], axis=1)
        np.maximum.at(farthest, rows, distances * (heights > highest[rows] - _MINOR_PEAK))
    return Peaks(modes, roots, farthest)


def under(patterns: Patterns, prior: Prior) -> Patterns:
    """The same answers under another prior."""
    if prior is patterns.prior:
        return patterns
    answers = patterns.items, patterns.responses, patterns.length, patterns.horizon
    return Patterns(patterns.bank, prior, *answers, cache=patterns.cache)


@kernel
def _has_floors(curves: Floats, items: Ints, responses: Ints, length: int) -> Mask:
    found = np.zeros(len(items), np.bool_)
    for row in range(len(items)):
        for position in range(length):
            category = responses[row, position]
            found[row] |= category >= 0 and floor_of(curves, items[row, position], category) > 0
    return found


@kernel
def _heights(densities: Densities, rows: Ints, theta: Floats) -> Floats:
    """The log-density at each solution that has a rival."""
    heights, node = np.zeros(len(rows)), np.empty((theta.shape[1], 1))
    for at in range(len(rows)):
        if (at and rows[at - 1] == rows[at]) or (at + 1 < len(rows) and rows[at + 1] == rows[at]):
            for p in range(len(node)):
                node[p, 0] = theta[at, p]
            heights[at] = log_density(density_of(densities, rows[at]), node)[0]
    return heights
