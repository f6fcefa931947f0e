"""Criteria on the information matrix M that a test would have with one more item.

An item adds w·aaᵀ, so with V = M⁻¹ no candidate needs a determinant or an inverse of its own.
Each merit is the gain from the item, which keeps its precision when it is small; `value` gives the
classical figure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel, leaf, unrolled
from ogive._core.frozen import frozen
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import weight
from ogive.quadrature.algebra import inverses
from ogive.rules.base import Criterion
from ogive.rules.candidates import Eligible, Subsets
from ogive.rules.selection.bands import Bands, bands_for, search
from ogive.rules.selection.envelopes import CELLS, envelopes_of, gain, greatest_gains
from ogive.rules.selection.picking import NO_DRAWS, count_use

#: The matrices A and B, (n, traits, traits), of a merit w·aᵀAa / (1 + w·aᵀBa).
Ratio = tuple[Floats, Floats]

#: As many merits as a scan works out while the search in several traits loads. So a small study
#: neither loads nor compiles it.
_LOADING = 2**21
_NEGLIGIBLE = 1e-10  # relative to the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Information(Criterion):
    """The most Fisher information; with several traits, its trace under the weights `aim`."""

    aim: Floats

    def searches(self, bank: Bank) -> bool:
        return True

    def merit(self, cohort: Cohort) -> Floats:
        return cohort.bank.weights_at(cohort.theta, aimed_slopes(cohort, self.aim))

    def ratio(self, cohort: Cohort) -> Ratio:
        above = np.tile(self.aim, (len(cohort), 1, 1))
        return above, np.zeros_like(above)

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        return _search(cohort, self.ratio, eligible, count, draws)


def _search(
    cohort: Cohort, ratio: Callable[[Cohort], Ratio], eligible: Eligible, count: int, draws: Floats
) -> Ints | None:
    """With one trait every ratio rises with the information, whose bands then serve."""
    bank = cohort.bank
    where = bank.curves, bank.slopes, cohort.theta
    if len(bank.traits) == 1:
        bands = bands_for(cohort, Information, bank.information)
        return bands and _most_informative(*where, *eligible, count, draws, bands)
    if count_use(cohort, envelopes_of) < max(CELLS, _LOADING // len(bank)):
        return None
    envelopes = bank.derived(envelopes_of, lambda: envelopes_of(bank))
    return greatest_gains(*where, *ratio(cohort), *eligible, count, draws, envelopes)


def greatest_available(cohort: Cohort, ratio: Ratio) -> Floats:
    """(n,): the greatest merit of any available item, or 0."""
    bank, items = (
        cohort.bank,
        _search(cohort, lambda _: ratio, Eligible(cohort.available), 1, NO_DRAWS),
    )
    if items is None:
        return (_merits(cohort, ratio) * cohort.available).max(axis=1)  # type: ignore[no-any-return]
    most = _gains(bank.curves, bank.slopes, items, cohort.theta, *ratio)
    if len(rest := np.flatnonzero(items < 0)):
        others = cohort.take(rest)
        most[rest] = (_merits(others, (ratio[0][rest], ratio[1][rest])) * others.available).max(1)
    return most


def aimed_slopes(cohort: Cohort, aim: Floats) -> Floats:
    """aᵀ·aim·a for each item."""
    slopes, key = cohort.bank.slopes, (aimed_slopes, aim.tobytes())
    return cohort.bank.derived(key, lambda: frozen(((slopes @ aim) * slopes).sum(1)))  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class MatrixCriterion(Information):
    """With one trait, each of these ranks items as their information does."""

    use_prior: bool = True

    def merit(self, cohort: Cohort) -> Floats:
        if len(self.aim) == 1:
            return super().merit(cohort)
        precision = cohort.precision(self.use_prior)
        covariance = inverses(precision)
        merit = self.gain(cohort, precision, covariance)
        for row in np.flatnonzero(np.isnan(covariance[:, 0, 0])).tolist():
            merit[row] = self.vanishing_ridge(cohort, row, precision[row])
        return merit

    def value(self, cohort: Cohort) -> Floats:
        matrices = cohort.bank.information_matrices(cohort.theta)
        return self.measure(cohort.precision(self.use_prior)[:, None] + matrices)

    def ratio(self, cohort: Cohort) -> Ratio:
        precision = cohort.precision(self.use_prior)
        return self.ratio_at(precision, inverses(precision))

    def gain(self, cohort: Cohort, precision: Floats, covariance: Floats) -> Floats:
        return _merits(cohort, self.ratio_at(precision, covariance))

    def ratio_at(self, precision: Floats, covariance: Floats) -> Ratio:
        raise NotImplementedError

    def measure(self, matrices: Floats) -> Floats:
        raise NotImplementedError

    def vanishing_ridge(self, cohort: Cohort, row: int, precision: Floats) -> Floats:
        """The ranks that A-optimality gives under M + εI as ε → 0."""
        w, new, old, n, m = _split(cohort, row, precision)
        opens = n > 0
        aimed = np.einsum("jp,pq,jq->j", new, self.aim, new) / np.where(opens, n, 1)
        crossed, within = (np.einsum("jp,pq,jq->j", v, self.aim, old) for v in (new, old))
        with np.errstate(all="ignore"):
            rest = np.where(
                opens, (2 * crossed - aimed * (1 / w + m)) / n, w * within / (1 + w * m)
            )
        return _ranks(np.round(aimed / self.aim.max(), 9), rest)


class TOptimal(MatrixCriterion):
    """Raise the weighted trace of M. With aim = wwᵀ that is wᵀMw, W-optimality."""

    def merit(self, cohort: Cohort) -> Floats:
        return Information.merit(self, cohort)

    def ratio(self, cohort: Cohort) -> Ratio:
        return Information.ratio(self, cohort)

    def measure(self, matrices: Floats) -> Floats:
        return (matrices * self.aim).sum(axis=(-2, -1))  # type: ignore[no-any-return]


class AOptimal(MatrixCriterion):
    """Shrink the weighted sum of the error variances (van der Linden, 1999)."""

    def ratio_at(self, precision: Floats, covariance: Floats) -> Ratio:
        return variance_reduction(covariance, self.aim)

    def measure(self, matrices: Floats) -> Floats:
        covariances = inverses(matrices.reshape(-1, *self.aim.shape)).reshape(matrices.shape)
        return np.nan_to_num((covariances * self.aim).sum(axis=(-2, -1)), nan=np.inf)  # type: ignore[no-any-return]


def variance_reduction(covariance: Floats, aim: Floats) -> Ratio:
    """How far an item would lower the trace of aim·covariance."""
    above = np.zeros(covariance.shape)
    _add_sandwiches(covariance, aim, above)
    return above, covariance


class DOptimal(MatrixCriterion):
    """Shrink the volume of the confidence ellipsoid (Segall, 1996) of the traits aimed at."""

    def ratio_at(self, precision: Floats, covariance: Floats) -> Ratio:
        # det(M + w aa') = det(M) (1 + w a'Va); the nuisance block's determinant divides it.
        nuisance = np.zeros_like(covariance)
        if len(at := self._nuisance):
            nuisance[:, at[:, None], at] = inverses(precision[:, at[:, None], at].copy())
        return covariance - nuisance, nuisance

    def measure(self, matrices: Floats) -> Floats:
        at = self._nuisance
        with np.errstate(all="ignore"):
            return np.linalg.det(matrices) / np.linalg.det(matrices[..., at[:, None], at])  # type: ignore[no-any-return]

    def vanishing_ridge(self, cohort: Cohort, row: int, precision: Floats) -> Floats:
        if len(self._nuisance):
            return super().vanishing_ridge(cohort, row, precision)
        w, _, _, n, m = _split(cohort, row, precision)
        return _ranks(w * n, w * m)

    @property
    def _nuisance(self) -> Ints:
        return np.flatnonzero(self.aim.diagonal() == 0)


class EOptimal(MatrixCriterion):
    """Raise M's least eigenvalue. While it is repeated no item can, and A-optimality decides."""

    def searches(self, bank: Bank) -> bool:
        return len(bank.traits) == 1

    def gain(self, cohort: Cohort, precision: Floats, covariance: Floats) -> Floats:
        values, vectors = np.linalg.eigh(precision)
        gaps = values - values[:, :1]
        lift = _lift(cohort.bank.slopes, cohort.item_weights(), gaps, np.ascontiguousarray(vectors))
        if (repeated := gaps[:, 1] <= _NEGLIGIBLE * values[:, -1]).any():
            lift[repeated] = _merits(cohort, variance_reduction(covariance, self.aim))[repeated]
        return lift

    def measure(self, matrices: Floats) -> Floats:
        return np.linalg.eigvalsh(matrices)[..., 0].astype(float)


def _split(cohort: Cohort, row: int, precision: Floats) -> tuple[Floats, ...]:
    """For a singular M with null projector N: w, Na, M⁺a, aᵀNa and aᵀM⁺a of every item."""
    slopes = cohort.bank.slopes
    values, vectors = np.linalg.eigh(precision)
    null = values <= _NEGLIGIBLE * values[-1]
    w = cohort.bank.information_weights(cohort.theta[row])
    new = slopes @ vectors[:, null] @ vectors[:, null].T
    new[((new**2).sum(axis=1) <= _NEGLIGIBLE * (slopes**2).sum(axis=1)) | (w == 0)] = 0
    old = slopes @ (vectors[:, ~null] / values[~null]) @ vectors[:, ~null].T
    return w, new, old, (new**2).sum(axis=1), (old * slopes).sum(axis=1)


def _ranks(first: Floats, second: Floats) -> Floats:
    """Ranks by `first` and then `second`, equal where both are equal."""
    return np.unique(first + 1j * np.nan_to_num(second), return_inverse=True)[1].astype(float)


def _merits(cohort: Cohort, ratio: Ratio) -> Floats:
    return _ratio(cohort.bank.slopes_by_trait, cohort.item_weights(), *ratio)


@kernel
def _ratio(slopes: Floats, weights: Floats, above: Floats, below: Floats) -> Floats:
    """w·aᵀAa / (1 + w·aᵀBa), written over `weights`. `slopes` has one row per trait."""
    k, items = slopes.shape
    top, bottom = np.empty(items), np.empty(items)
    for row in range(len(weights)):
        top.fill(0.0)
        bottom.fill(0.0)
        for p in range(k):
            for q in range(p + 1):
                twice, first, second = (1.0 if p == q else 2.0), slopes[p], slopes[q]
                up, down = twice * above[row, p, q], twice * below[row, p, q]
                for item in range(items):
                    product = first[item] * second[item]
                    top[item] += up * product
                    bottom[item] += down * product
        w = weights[row]
        for item in range(items):
            w[item] = w[item] * top[item] / (1 + w[item] * bottom[item])
    return weights


@leaf
def _add_sandwiches(outer: Floats, inner: Floats, out: Floats) -> None:
    """outer @ inner @ outer, at which NumPy is slow for many small matrices."""
    k = len(inner)
    for r in range(k):
        for s in range(k):
            middle = inner[r, s]
            for row in range(len(outer) if middle else 0):
                for p in range(k):
                    left = outer[row, p, r] * middle
                    for q in range(k):
                        out[row, p, q] += left * outer[row, s, q]


@kernel
def _gains(
    curves: Floats, slopes: Floats, items: Ints, theta: Floats, above: Floats, below: Floats
) -> Floats:
    gains = np.empty(len(items))
    for row in range(len(items)):
        gains[row] = gain(curves, slopes, items[row], theta, above, below, row)
    return gains


@kernel
def _lift(slopes: Floats, weights: Floats, gaps: Floats, vectors: Floats) -> Floats:
    """The rise t of the least eigenvalue: the root of t·(1 + Σ cᵢ/(gapᵢ - t)) = c₀ below gap₁."""
    k = slopes.shape[1]
    c = np.empty(k)
    for row in range(len(weights)):
        for item in range(len(slopes)):
            for i in range(k):
                along = 0.0
                for p in range(k):
                    along += slopes[item, p] * vectors[row, p, i]
                c[i] = weights[row, item] * along * along
            low, high = 0.0, min(c[0], gaps[row, 1])
            t = high / 2
            for _ in range(100):
                pull, change = 1.0, 0.0
                for i in range(1, k):
                    share = c[i] / (gaps[row, i] - t)
                    pull, change = pull + share, change + share / (gaps[row, i] - t)
                low, high = (low, t) if t * pull > c[0] else (t, high)
                last, t = t, t - (t * pull - c[0]) / (pull + t * change)
                t = t if low <= t <= high and t < gaps[row, 1] else (low + high) / 2
                if not abs(t - last) > 1e-14 * t:
                    break
            weights[row, item] = t
    return weights


@inlined
def _information(curves: Floats, slopes: Floats, item: int, theta: float, _: float) -> float:
    a = slopes[item, 0]
    return float(weight(curves, item, a * theta) * (a * a))


@unrolled
def _most_informative(
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    bands: Bands,
) -> Ints:
    return search(_information, 0.0, curves, slopes, theta, available, subsets, count, draws, bands)
