"""What is integrated: each pattern's likelihood times its prior."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import exponential, inlined, kernel, leaf, logarithm
from ogive._core.lazy import lazy
from ogive.cohort import Patterns
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    LOGISTIC,
    LOWER,
    UPPER,
    binary_scores,
    weight,
)
from ogive.irt.likelihood import likelihood_parts, log_likelihood_at, project_nodes
from ogive.irt.priors import Jeffreys, finite_pair
from ogive.quadrature.algebra import invert, largest, total

_CEILING = 1e100  # on a weight, so that sums cannot overflow

#: One pattern, as kernels take it: curves, slopes, items, responses, the mean and precision of a
#: normal prior, and whether Jeffreys' prior applies. None there leaves its code uncompiled.
Density = tuple[Floats, Floats, Ints, Ints, Floats, Floats, bool | None]
#: The same with a row for each pattern, and the number of answers after the responses.
Densities = tuple[Floats, Floats, Ints, Ints, int, Floats, Floats, Mask | None]


class Peaks(NamedTuple):
    """Each posterior's mode, a Cholesky factor of its covariance there, and how many SDs away the
    farthest other peak lies."""

    modes: Floats
    roots: Floats
    farthest: Floats


@dataclass(eq=False)
class Integrand:
    """The posteriors of some patterns, cut off at `bounds` (2, traits).

    A rule that must be told where the mass lies asks for `peaks`, which calls `find_peaks`. If it
    `keeps`, a rule may carry its nodes from one answer to the next. That is quicker in a test, but
    the result then depends, within the tolerance, on the order of the answers.
    """

    patterns: Patterns
    bounds: Floats
    find_peaks: Callable[[Patterns], Peaks]
    keeps: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of patterns and of traits."""
        return len(self.patterns), self.patterns.prior.traits

    @property
    def edges(self) -> tuple[float, float] | None:
        return finite_pair(self.bounds)

    @property
    def box(self) -> Floats | None:
        """The bounds, if there are any. None leaves the code for them uncompiled."""
        return self.bounds if self.edges else None

    def kept(self, rule: Hashable, begin: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """What a rule has kept for these patterns; or what it `begin`s with."""
        if not self.keeps:
            return begin()
        cache, prior = self.patterns.cache, type(self.patterns.prior).__name__
        key = rule, prior, self.bounds.tobytes()
        if key not in cache:
            cache[key] = begin()
        return cache[key]  # type: ignore[no-any-return]

    @lazy
    def peaks(self) -> Peaks:
        return self.find_peaks(self.patterns)

    @lazy
    def densities(self) -> Densities:
        return densities_of(self.patterns)

    def density(self, row: int) -> Density:
        return density_of(self.densities, row)

    def take(self, rows: Ints) -> "Integrand":
        """Some of the patterns, without what was cached for them."""
        old = self.patterns
        answers = old.items[rows], old.responses[rows], old.length, old.horizon
        patterns = Patterns(old.bank, old.prior.take(rows), *answers)
        return Integrand(patterns, self.bounds, self.find_peaks)


def densities_of(patterns: Patterns) -> Densities:
    prior = patterns.prior
    # Jeffreys' prior needs every trait measured. Until then a flat one chooses items.
    jeffreys = spans_all_traits(*patterns.arrays[1:]) if isinstance(prior, Jeffreys) else None
    return *patterns.arrays, prior.means, prior.precisions, jeffreys


@kernel
def density_of(densities: Densities, row: int) -> Density:
    curves, slopes, items, responses, answered, means, precisions, jeffreys = densities
    given, answers = items[row, :answered], responses[row, :answered]
    mean, precision = means[row % len(means)], precisions[row % len(precisions)]
    return curves, slopes, given, answers, mean, precision, entry(jeffreys, row)


@inlined
def entry(flags: Mask | None, row: int) -> bool | None:
    if flags is None:
        return None
    return flags[row]  # type: ignore[no-any-return]


@kernel
def log_density(density: Density, nodes: Floats) -> Floats:
    """The unscaled log-posterior at each column of `nodes`, bounds aside."""
    curves, slopes, items, responses, mean, precision, jeffreys = density
    values = log_likelihood_at(curves, slopes, items, responses, nodes)
    add_log_prior(mean, precision, nodes, values)
    add_log_jeffreys(jeffreys, density, nodes, values)
    return values


@leaf
def weigh(
    density: Density, last: bool, nodes: Floats, weights: Floats, work: Floats, scale: float
) -> float:
    """Multiply `weights` by the density, or only by the `last` answer's part, over exp(scale).

    A `scale` of NaN is chosen so that they sum to one, and returned. `work` has WORK_ROWS.
    """
    curves, slopes, items, responses, mean, precision, jeffreys = density
    first, size = len(items) - 1 if last else 0, len(weights)
    constant = likelihood_parts(curves, slopes, items[first:], responses[first:], nodes, size, work)
    logs, above, below = work[0, :size], work[1], work[2]
    if not last:
        add_log_prior(mean, precision, nodes, logs)
        add_log_jeffreys(jeffreys, density, nodes, logs)
    shift = largest(logs) if math.isnan(scale) else scale - constant
    for g in range(size):
        factor = above[g] / below[g] * exponential(min(logs[g] - shift, 700.0))
        weights[g] *= min(factor, _CEILING)
    if not math.isnan(scale):
        return scale
    mass = total(weights)
    for g in range(size):
        weights[g] *= 1 / mass
    return constant + shift + math.log(mass)


@leaf
def add_log_prior(mean: Floats, precision: Floats, nodes: Floats, values: Floats) -> None:
    for p in range(len(mean)):
        for q in range(p + 1):
            factor = precision[p, q] * (0.5 if p == q else 1.0)
            first, second, centre_p, centre_q = nodes[p], nodes[q], mean[p], mean[q]
            if factor != 0:
                for g in range(len(values)):
                    values[g] -= factor * (first[g] - centre_p) * (second[g] - centre_q)


@kernel
def add_log_jeffreys(applies: bool | None, density: Density, nodes: Floats, values: Floats) -> None:
    """Add ½ log det I."""
    if applies is None:
        return
    if not applies:
        return
    curves, slopes, items, responses, mean, _, _ = density
    k, size = len(mean), len(values)
    information, w = np.zeros((k, k, size)), np.empty(size)
    for position in range(len(items)):
        if responses[position] >= 0:
            item = items[position]
            project_nodes(slopes, item, nodes, w)
            _to_weights(curves, item, w)
            for p in range(k):
                for q in range(p + 1):
                    product, entries = slopes[item, p] * slopes[item, q], information[p, q]
                    for g in range(size if product else 0):
                        entries[g] += product * w[g]
    # Gaussian elimination at all nodes at once. The determinant is the product of the pivots.
    for s in range(k):
        for g in range(size):
            w[g] = max(information[s, s, g], 1e-300)
            values[g] += logarithm(w[g]) / 2
        for p in range(s + 1, k):
            for q in range(s + 1, p + 1):
                for g in range(size):
                    information[p, q, g] -= information[p, s, g] * information[q, s, g] / w[g]


@leaf
def _to_weights(curves: Floats, item: int, z: Floats) -> None:
    """Write the item's w over each z. The loop for a logistic item vectorises."""
    if curves[item, FAMILY] == LOGISTIC:
        intercept = curves[item, FIRST_INTERCEPT]
        lower, upper = curves[item, LOWER], curves[item, UPPER]
        for g in range(len(z)):
            right, wrong, _ = binary_scores(z[g] + intercept, lower, upper)
            z[g] = right * wrong
    else:
        for g in range(len(z)):
            z[g] = weight(curves, item, z[g])


@kernel
def spans_all_traits(slopes: Floats, items: Ints, responses: Ints, answered: int) -> Mask:
    """Whether each row's answered items measure every direction of ability."""
    k = slopes.shape[1]
    spans, gram, inverse = np.empty(len(items), np.bool_), np.empty((k, k)), np.empty((k, k))
    for row in range(len(items)):
        gram.fill(0.0)
        for position in range(answered):
            if responses[row, position] >= 0:
                item = items[row, position]
                for p in range(k):
                    for q in range(k):
                        gram[p, q] += slopes[item, p] * slopes[item, q]
        spans[row] = invert(gram, inverse)
    return spans
