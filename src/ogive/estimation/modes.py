"""MLE, MAP, WLE and robust estimates: where to start climbing, and which summit counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.frozen import frozen
from ogive._core.lazy import lazy
from ogive.cohort import Patterns
from ogive.estimation import equations, fisher_scoring
from ogive.estimation.algebra import invert, log_posterior_at
from ogive.estimation.fitted_grid import fitted_peaks
from ogive.estimation.grid import information_on_grid, likelihood_on_grid, peaks_on_grid
from ogive.estimation.outcome import AT_BOUND, OK, UNIDENTIFIED, Estimates
from ogive.irt.families import floor_of
from ogive.irt.priors import Prior, finite_pair

_PEAKS = 3
_SPREAD = 1.5  # prior SDs from the mean, for further starts
_RUNNING_OFF = 1e12  # times the prior's variance
_NO_PATH = np.empty((0, 0, 0))


class Summits(NamedTuple):
    """Where each climb ended, which pattern it belongs to, and its log height."""

    rows: Ints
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
        summits = self.summits
        people, traits = len(self.patterns), self.patterns.prior.traits
        if len(summits.rows) == people and not self._starts[2].any():
            return summits.estimates
        found = Estimates.blank(people, traits)
        found.status[:] = self._starts[2]
        # A climb that ran off wins only if it got clearly higher than every true peak.
        heights = summits.heights - 1e-9 * (summits.estimates.status > AT_BOUND)
        order = np.lexsort((-heights, summits.rows))
        winners = order[np.diff(summits.rows[order], prepend=-1) > 0]
        found.put(summits.rows[winners], summits.estimates.take(winners))
        return found

    @lazy
    def summits(self) -> Summits:
        starts, reach, _ = self._starts
        rows, slots = np.nonzero(starts[:, :, 0] == starts[:, :, 0])
        rows, theta = np.ascontiguousarray(rows), starts[rows, slots]
        found = Estimates(theta, *self._climb(reach, rows, theta, _NO_PATH))
        if starts.shape[1] == 1 or not (rows[1:] == rows[:-1]).any():
            return Summits(rows, found, np.zeros(len(rows)))
        heights = _heights(*self.patterns.arrays, *self._prior, rows, theta)
        if self.equation in (equations.WARM, equations.JEFFREYS):
            heights -= np.linalg.slogdet(np.nan_to_num(found.covariance))[1] / 2
        return Summits(rows, found, heights)

    def path(self, start: Floats | None = None) -> Floats:
        """The first pattern's iterations from `start`, by default the start that wins.

        Each holds rows θ, gradient, step (NaN at the last) and then the information matrix.
        """
        starts, reach, _ = self._starts
        if start is not None:
            reach = self._wide_reach()
        elif len(self.summits.rows):
            own = starts[0][~np.isnan(starts[0, :, 0])]
            start = own[np.argmax(self.summits.heights[: len(own)])]
        else:
            start, reach = self.patterns.prior.means[0], self._wide_reach()
        k = len(start)
        path = np.full((fisher_scoring.MOST_ITERATIONS + 1, 3 + k, k), np.nan)
        self._climb(reach, np.zeros(1, np.int64), np.array([start], dtype=float), path)
        return path[~np.isnan(path[:, 0, 0])]  # type: ignore[no-any-return]

    def _climb(self, reach: Floats, rows: Ints, theta: Floats, path: Floats) -> tuple[Floats, Ints]:
        prior = self.patterns.prior
        # In one trait the survey has settled whether the likelihood has a maximum.
        endless = self._flat and prior.traits > 1 and not finite_pair(self.bounds)
        robust = self.equation >= equations.HUBER
        may_run_off = robust or (endless and self.equation == equations.PLAIN)
        ceiling = _RUNNING_OFF * prior.widest**2 if may_run_off else np.inf
        setting = *self.patterns.arrays, *self._prior, self.bounds, self.equation, self.tuning
        return fisher_scoring.climb(*setting, ceiling, reach, rows, theta, path)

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
        elif patterns.prior.traits == 1:
            starts, reach = self._from_peaks(status)
        else:
            starts, reach = self._from_all_sides(), self._wide_reach()
        starts[status != OK] = np.nan
        return starts, reach, status

    def _from_all_sides(self) -> Floats:
        """One start and, where guessing allows several peaks, points all around it."""
        patterns, prior = self.patterns, self.patterns.prior.normal
        k, bank = prior.traits, patterns.bank
        # Without a prior to lean on, a start far from the items would have no information to go by.
        centres = np.empty((len(patterns), 1, k))
        centres[:, 0] = posterior_mode(patterns).theta if self._flat else prior.means
        if not bank.has_asymptotes:
            return centres
        rugged = _has_floors(bank.curves, *patterns.arrays[2:])
        ways = _SPREAD * np.vstack([np.zeros(k), np.eye(k), -np.eye(k), np.ones(k), -np.ones(k)])
        starts = centres + ways * np.sqrt(prior.covariances.diagonal(0, 1, 2))[:, None]
        starts[~rugged, 1:] = np.nan
        return starts

    def _from_peaks(self, status: Ints) -> tuple[Floats, Floats]:
        patterns = self.patterns
        means, precisions = self._prior
        grid, likelihood, sharpness = likelihood_on_grid(patterns, finite_pair(self.bounds))
        density = grid.density(means, precisions)
        if self.equation != equations.PLAIN:
            density = density * np.sqrt(information_on_grid(patterns, grid))
            density[:, [0, -1]] = 0
        starts = np.full((len(patterns), _PEAKS, 1), np.nan)
        reach = np.full(len(patterns), grid.spacing)
        on_grid = likelihood, sharpness, density, precisions, grid.nodes, grid.spacing
        rest = np.flatnonzero(~peaks_on_grid(*on_grid, starts) & (status == OK))
        if len(rest):
            if self.equation != equations.PLAIN:
                precisions = patterns.prior.normal.precisions
            search = means, precisions, self.bounds, patterns.bank.active_range
            fitted_peaks(*patterns.arrays, *search, rest, starts, reach, status)
        return starts, reach


def posterior_mode(patterns: Patterns) -> Estimates:
    """The MAP under the prior, or under a normal one like it. This always exists."""
    return ModeSearch(under(patterns, patterns.prior.normal), patterns.prior.normal.bounds).best()


def under(patterns: Patterns, prior: Prior) -> Patterns:
    """The same answers under another prior."""
    if prior is patterns.prior:
        return patterns
    answers = patterns.items, patterns.responses, patterns.length, patterns.horizon
    return Patterns(patterns.bank, prior, *answers, cache=patterns.cache)


@kernel
def spans_all_traits(slopes: Floats, items: Ints, responses: Ints, length: int) -> Mask:
    """Whether each row's answered items measure every direction of ability."""
    k = slopes.shape[1]
    spans, gram, inverse = np.empty(len(items), np.bool_), np.empty((k, k)), np.empty((k, k))
    for row in range(len(items)):
        gram.fill(0.0)
        for position in range(length):
            if responses[row, position] >= 0:
                item = items[row, position]
                for p in range(k):
                    for q in range(k):
                        gram[p, q] += slopes[item, p] * slopes[item, q]
        spans[row] = invert(gram, inverse)
    return spans


@kernel
def _has_floors(curves: Floats, items: Ints, responses: Ints, length: int) -> Mask:
    found = np.zeros(len(items), np.bool_)
    for row in range(len(items)):
        for position in range(length):
            category = responses[row, position]
            found[row] |= category >= 0 and floor_of(curves, items[row, position], category) > 0
    return found


@kernel
def _heights(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    length: int,
    means: Floats,
    precisions: Floats,
    rows: Ints,
    theta: Floats,
) -> Floats:
    heights, first = np.zeros(len(rows)), 0
    while first < len(rows):
        row, count = rows[first], 1
        while first + count < len(rows) and rows[first + count] == row:
            count += 1
        if count > 1:
            nodes = np.empty((theta.shape[1], count))
            for g in range(count):
                for p in range(len(nodes)):
                    nodes[p, g] = theta[first + g, p]
            mean, precision = means[row % len(means)], precisions[row % len(precisions)]
            given, answers = items[row, :length], responses[row, :length]
            values = log_posterior_at(curves, slopes, given, answers, mean, precision, nodes)
            for g in range(count):
                heights[first + g] = values[g]
        first += count
    return heights
