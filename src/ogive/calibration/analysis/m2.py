"""Limited-information fit: Maydeu-Olivares and Joe's M2, and Cai and Monroe's C2.

Both compare each category's share, and each pair of items' mean product, with the model's. With two
categories they are the same statistic.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.workers import spans

_PEOPLE_AT_ONCE = 2**13
_MANY_MARGINS = 2000


class Direction(NamedTuple):
    """The derivative (nodes, items, categories) of the curves in one kind of parameter.

    `sharing` is (items, parameters), with 1 where that parameter moves the item in this way.
    """

    change: Floats
    sharing: Floats


@dataclass(frozen=True, eq=False)
class Margins:
    """The model's margins. `curves` is (nodes, items, categories), at nodes that hold `mass`."""

    categories: Ints
    curves: Floats
    mass: Floats

    @lazy
    def scores(self) -> Floats:
        return np.arange(float(self.curves.shape[2]))

    @lazy
    def cells(self) -> tuple[Ints, Ints]:
        """The item and category of each univariate margin. Category 0 follows from the others."""
        items, categories = np.nonzero((self.scores > 0) & (self.scores < self.categories[:, None]))
        return items, categories

    @lazy
    def pairs(self) -> tuple[Ints, Ints]:
        return np.triu_indices(len(self.categories), 1)

    @lazy
    def means(self) -> Floats:
        return self.curves @ self.scores

    @lazy
    def conditional(self) -> Floats:
        """(nodes, margins): each margin at each ability."""
        products = self.means[:, self.pairs[0]] * self.means[:, self.pairs[1]]
        return np.hstack([self.curves[:, *self.cells], products])

    @lazy
    def expected(self) -> Floats:
        return self.mass @ self.conditional

    def observed(self, matrix: Ints, weights: Floats) -> Floats:
        count, width = self.curves.shape[1:]
        shares, products = np.zeros(count * width), np.zeros((count, count))
        for people in spans(0, len(matrix), _PEOPLE_AT_ONCE):
            block, weight = (each[people.start : people.stop] for each in (matrix, weights))
            cells = (block + np.arange(count) * width).ravel()
            shares += np.bincount(cells, weight.repeat(count), len(shares))
            weighted = block * np.sqrt(weight)[:, None]
            products += weighted.T @ weighted
        sums = np.append(shares.reshape(count, width)[self.cells], products[self.pairs])
        return sums / weights.sum()  # type: ignore[no-any-return]

    def covariance(self) -> Floats:
        """Of one person's margins: that between abilities, plus the mean of that at one ability.

        At one ability, two margins covary only if they share an item.
        """
        (items, categories), count, mass = self.cells, len(self.categories), self.mass[:, None]
        centred = (self.conditional - self.expected) * np.sqrt(mass)
        total = centred.T @ centred
        variances = self.curves @ self.scores**2 - self.means**2
        places = np.zeros((count, count), int)
        places[self.pairs] = diagonal = len(items) + np.arange(len(self.pairs[0]))
        places += places.T
        for item in range(count):
            own, others = np.flatnonzero(items == item), np.arange(count) != item
            p, means, pairs = self.conditional[:, own], self.means[:, others], places[item, others]
            mixed = (mass * p * (categories[own] - self.means[:, item, None])).T @ means
            total[own[:, None], own] += np.diag(self.expected[own]) - (mass * p).T @ p
            total[own[:, None], pairs] += mixed
            total[pairs[:, None], own] += mixed.T
            total[pairs[:, None], pairs] += (mass * variances[:, item, None] * means).T @ means
        total[diagonal, diagonal] += ((mass * variances).T @ variances)[self.pairs]
        return total

    def jacobian(self, direction: Direction) -> Floats:
        """(margins, parameters)."""
        (first, second), (change, sharing) = self.pairs, direction
        shares = (self.mass @ change[:, *self.cells])[:, None] * sharing[self.cells[0]]
        cross = (self.mass[:, None] * (change @ self.scores)).T @ self.means
        products = cross[first, second, None] * sharing[first]
        return np.vstack([shares, products + cross[second, first, None] * sharing[second]])

    def correlations(self, margins: Floats) -> Floats:
        """Each pair's Pearson correlation; NaN if an item does not vary."""
        (items, categories), (first, second) = self.cells, self.pairs
        shares, products = np.split(margins, [len(items)])
        means = np.bincount(items, shares * categories)
        variances = np.bincount(items, shares * categories**2) - means**2
        sds = np.sqrt(np.where(variances > 1e-12, variances, np.nan))
        return (products - means[first] * means[second]) / (sds[first] * sds[second])  # type: ignore[no-any-return]


def m2(
    margins: Margins, directions: Iterable[Direction], matrix: Ints, weights: Floats
) -> dict[str, float]:
    """The test and the indices that follow from it. `matrix` is (people, items) with no gaps."""
    from scipy.linalg import cholesky, lstsq, solve_triangular
    from scipy.special import chdtrc

    people, observed = weights.sum(), margins.observed(matrix, weights)
    columns = np.column_stack([observed - margins.expected, *map(margins.jacobian, directions)])
    try:
        root = cholesky(margins.covariance().T, lower=True, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        raise InputError("under this model some responses are all but certain.") from None
    residuals, jacobian = np.hsplit(solve_triangular(root, columns, lower=True), [1])
    jacobian = jacobian / (np.linalg.norm(jacobian, axis=0) + 1e-300)
    explained, _, rank, _ = lstsq(jacobian, residuals, 1e-6, lapack_driver="gelsy")
    statistic = people * np.square(residuals - jacobian @ explained).sum()
    if (df := len(observed) - int(rank)) < 1:
        raise InputError("there are too few items to leave it any degrees of freedom.")
    correlations = margins.correlations(observed)
    # For independent items the same statistic is N times the sum of the squared correlations.
    null, null_df = people * np.nansum(correlations**2), len(correlations)
    excess, null_ratio = max(statistic - df, 0), null / null_df
    lower, upper = (_noncentrality(statistic, df, level) for level in (0.95, 0.05))
    return {
        "m2": float(statistic),
        "df": df,
        "p": float(chdtrc(df, statistic)),
        "rmsea": float(rmsea(statistic, df, people)),
        "rmsea_lower": float(np.sqrt(lower / (df * people))),
        "rmsea_upper": float(np.sqrt(upper / (df * people))),
        "srmsr": float(
            np.nanmean((correlations - margins.correlations(margins.expected)) ** 2) ** 0.5
        ),
        "cfi": float(1 - excess / max(null - null_df, excess, 1e-300)),
        "tli": float((null_ratio - statistic / df) / (null_ratio - 1)),
    }


def blas_threads(margins: int) -> AbstractContextManager[Any]:
    """NumPy and SciPy each have threads for BLAS, which spin between calls. Where calls are short,
    one library's then hold up the other's for many times as long as the work takes."""
    return _thread_pools().limit(limits=1 if margins < _MANY_MARGINS else None, user_api="blas")  # type: ignore[no-any-return]


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  Only the libraries that are loaded are found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def rmsea(statistic: Floats | float, df: Floats | int, people: Floats | float) -> Floats:
    return np.sqrt(np.maximum(statistic - df, 0) / (df * (people - 1)))


def _noncentrality(statistic: float, df: int, level: float) -> float:
    """That under which this share of the distribution lies below the statistic."""
    from scipy.special import chdtr, chndtrinc

    return float(chndtrinc(statistic, df, level)) if chdtr(df, statistic) > level else 0.0
