"""The functions of ability that items define: probabilities, information and likelihood."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive._core.frozen import Frozen
from ogive._core.lazy import lazy
from ogive.irt import tables
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.families import (
    CURVATURE,
    FAMILY,
    FIRST_INTERCEPT,
    LOGISTIC,
    LOWER,
    STEEPNESS,
    TOP,
    UPPER,
    by_family,
)
from ogive.irt.likelihood import log_likelihood_at
from ogive.irt.responses import DenseResponses


class ItemFunctions(Frozen):
    """The mathematical half of a `Bank`, which sets the attributes below.

    Functions of ability take one point or an array of them, and put its leading axes first. With
    one trait, the trait axis may be left out.
    """

    ids: tuple[str, ...]
    scored: Mask
    slopes: Floats
    intercepts: Floats
    weights: Floats
    lower: Floats
    upper: Floats
    curves: Floats

    def __len__(self) -> int:
        return len(self.ids)

    @lazy
    def categories(self) -> Ints:
        """How many answers each item can get. A trial item's number is open until calibration."""
        return np.where(self.scored, self.curves[:, TOP] + 1, MAX_CATEGORIES).astype(int)

    @lazy
    def slopes_by_trait(self) -> Floats:
        return self.slopes.T.copy()

    @lazy
    def item_columns(self) -> tuple[Floats, tables.Columns, Floats]:
        """The arguments with which kernels that go over every item begin."""
        intercept, lower, upper = self.curves.T[[FIRST_INTERCEPT, LOWER, UPPER]].copy()
        others = np.flatnonzero(self.curves[:, FAMILY] != LOGISTIC)
        return self.curves, (intercept, lower, upper, others), self.slopes_by_trait

    @lazy
    def unit_factors(self) -> Floats:
        return np.ones(len(self))

    def weights_at(self, points: Floats, factors: Floats | None = None) -> Floats:
        """(points, items): each item's w, times its read-only factor."""
        factors = self.unit_factors if factors is None else factors
        return tables.weights_at(*self.item_columns, points, factors)

    @lazy
    def has_asymptotes(self) -> bool:
        return bool(self.lower.any() or (self.upper < 1).any())

    @checked
    def probabilities(self, theta: ArrayLike, derivative: int = 0) -> Floats:
        """Each category's probability, or a derivative of it.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.
        derivative : int
            From 0 to 3. With several traits it is taken along each item's own direction.

        Returns
        -------
        ndarray
            (…, items, categories), with 0 for a category that an item lacks.

        Examples
        --------
        >>> ogive.Bank([2.0], [0.0], lower=0.2).probabilities(0.0)
        array([[0.4, 0.6]])
        """
        z, shape = self._project(theta)
        p = tables.probabilities(self.curves, z, self._width).swapaxes(1, 2)
        if derivative:
            orders = range(1, _order(derivative, 3) + 1)
            d = [tables.log_terms(self.curves, z, self._width, order) for order in orders]
            if derivative == 1:
                p *= d[0]
            else:
                p *= d[1] + d[0] ** 2 if derivative == 2 else d[2] + 3 * d[0] * d[1] + d[0] ** 3
            p *= self.discrimination[:, None] ** derivative
        return p.reshape(*shape, self._width)

    @checked
    def log_probabilities(self, theta: ArrayLike) -> Floats:
        """The log of each category's probability, exact even where that underflows.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.

        Returns
        -------
        ndarray
            (…, items, categories).

        Examples
        --------
        >>> ogive.Bank([1.0], [0.0]).log_probabilities(-800.0)[0, 1].item()
        -800.0
        """
        z, shape = self._project(theta)
        logs = tables.log_terms(self.curves, z, self._width, 0)
        logs[:, np.arange(self._width) > self.curves[:, TOP, None]] = -np.inf
        # The log of a probability near 1 is more exactly that of 1 less the others.
        likely = logs > -0.5
        others = np.exp(np.where(likely, -np.inf, logs)).sum(axis=2, keepdims=True)
        return np.log1p(-others, out=logs, where=likely).reshape(*shape, self._width)  # type: ignore[no-any-return]

    def information_weights(self, theta: ArrayLike) -> Floats:
        """(…, items): the w for which an item's information matrix is w·aaᵀ."""
        points, shape = self._points(theta)
        return self.weights_at(points).reshape(*shape, len(self))

    @checked
    def information(self, theta: ArrayLike, derivative: int = 0) -> Floats:
        """Each item's Fisher information along its own direction, or a derivative of it.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.
        derivative : int
            From 0 to 2.

        Returns
        -------
        ndarray
            (…, items).

        Examples
        --------
        >>> ogive.Bank([1.0, 2.0], [0.0, 0.0]).information(0.0)
        array([0.25, 1.  ])
        """
        if not derivative:
            return self.information_weights(theta) * self.discrimination**2
        z, shape = self._project(theta)
        change = tables.weight_terms(self.curves, z, _order(derivative, 2))
        return change.reshape(shape) * self.discrimination ** (2 + derivative)

    @checked
    def information_matrices(self, theta: ArrayLike) -> Floats:
        """Each item's Fisher information matrix.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.

        Returns
        -------
        ndarray
            (…, items, traits, traits).

        Examples
        --------
        >>> ogive.Bank([[2.0, 0.0]], [0.0]).information_matrices([0.0, 0.0])[0].tolist()
        [[1.0, 0.0], [0.0, 0.0]]
        """
        outer = self.slopes[:, :, None] * self.slopes[:, None, :]
        return self.information_weights(theta)[..., None, None] * outer

    @checked
    def test_information(self, theta: ArrayLike) -> Floats:
        """The information summed over the bank. Use `select` for a part of it.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.

        Returns
        -------
        ndarray
            (…, traits, traits).

        Examples
        --------
        >>> ogive.Bank([1.0, 2.0], [0.0, 0.0]).test_information(0.0)
        array([[1.25]])
        """
        return (self.information_weights(theta)[..., None, :] * self.slopes.T) @ self.slopes

    @checked
    def expected_score(self, theta: ArrayLike) -> Floats:
        """The expected sum score: the test characteristic curve.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.

        Returns
        -------
        ndarray
            One value per ability.

        Examples
        --------
        >>> ogive.Bank([1.0, 2.0], [0.0, 0.0]).expected_score([0.0])
        array([1.])
        """
        return (self.probabilities(theta) @ np.arange(self._width)).sum(axis=-1)  # type: ignore[no-any-return]

    @checked
    def log_likelihood(self, theta: ArrayLike, responses: ArrayLike) -> Floats:
        """The log-likelihood of one response pattern.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.
        responses : array_like
            One category per item, in bank order, with NaN or None for unanswered.

        Returns
        -------
        ndarray
            One value per ability.

        Examples
        --------
        >>> ogive.Bank([1.0, 2.0], [0.0, 0.0]).log_likelihood([0.0], [1, None]).round(3)
        array([-0.693])
        """
        points, shape = self._points(theta)
        pattern = np.asarray(responses, dtype=float)[None]
        items, values = DenseResponses.from_array(pattern, self).block(range(1))
        nodes = np.ascontiguousarray(points.T)
        found = log_likelihood_at(self.curves, self.slopes, items[0], values[0], nodes)
        return found.reshape(shape)

    def likelihood(self, theta: ArrayLike, responses: ArrayLike) -> Floats:
        """The probability of one response pattern.

        Parameters
        ----------
        theta : array_like
            One ability or an array of them, with the traits last.
        responses : array_like
            One category per item, in bank order, with NaN or None for unanswered.

        Returns
        -------
        ndarray
            One value per ability.

        Examples
        --------
        >>> ogive.Bank([1.0, 2.0], [0.0, 0.0]).likelihood([0.0], [1, 0])
        array([0.25])
        """
        return np.exp(self.log_likelihood(theta, responses))

    def information_peaks(self) -> tuple[Floats, Floats]:
        """Where along its own direction each item is most informative.

        Returns
        -------
        abilities, heights : ndarray
            One value per item in each.

        Examples
        --------
        >>> [part.round(3).tolist() for part in ogive.Bank([2.0], [-2.0]).information_peaks()]
        [[1.0], [1.0]]
        """
        peaks = tables.weight_peaks(self.curves, self.active_range + np.array([-4.0, 4.0]))
        heights = tables.weights(self.curves, peaks[None])[0] * self.discrimination**2
        return peaks / np.where(self.discrimination, self.discrimination, np.nan), heights

    @lazy
    def discrimination(self) -> Floats:
        """The slope along each item's direction: the slope itself with one trait, else |a|."""
        one_trait = self.slopes.shape[1] == 1
        return self.slopes[:, 0] if one_trait else np.linalg.norm(self.slopes, axis=1)

    @lazy
    def sharpness(self) -> Floats:
        """(items, 2): each item's CURVATURE and STEEPNESS on the scale of ability."""
        size = np.abs(self.discrimination)
        curvature, steepness = self.curves[:, CURVATURE], self.curves[:, STEEPNESS]
        return np.column_stack([curvature * size**2, steepness * size])

    @lazy
    def active_range(self) -> Floats:
        """(items, 2): the span of z over which an item's likeliest category changes."""
        span = np.full((len(self), 2), np.nan)
        for members, crossings in self._crossings():
            span[members, 0] = np.fmin.reduce(crossings, axis=1)
            span[members, 1] = np.fmax.reduce(crossings, axis=1)
        return np.nan_to_num(span)  # type: ignore[no-any-return]

    @lazy
    def thresholds(self) -> Floats:
        """(items, highest category): the b parameters, along each item's direction.

        They are a graded item's thresholds and a partial credit item's steps. For a nominal item
        they are where adjacent categories are equally likely. NaN pads them.
        """
        logits = np.full_like(self.intercepts, np.nan)
        for members, crossings in self._crossings():
            logits[members] = crossings[:, : logits.shape[1]]
        return logits / np.where(self.discrimination, self.discrimination, np.nan)[:, None] + 0.0

    @lazy
    def difficulty(self) -> Floats:
        """(items,): b, or the mean of the thresholds. NaN for a trial item or a slope of 0."""
        counts = np.isfinite(self.thresholds).sum(axis=1)
        return np.nansum(self.thresholds, axis=1) / np.where(counts, counts, np.nan)  # type: ignore[no-any-return]

    def _crossings(self) -> Iterator[tuple[Mask, Floats]]:
        for family, members in by_family(self.curves[:, FAMILY]):
            yield members, family.crossings(self.intercepts[members], self.weights[members])

    @lazy
    def _width(self) -> int:
        return max(int(self.curves[:, TOP].max()) + 1, 2)

    def _points(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        points, k = np.asarray(theta, dtype=float), self.slopes.shape[1]
        if k == 1 and (points.ndim < 2 or points.shape[-1] != 1):
            points = points[..., None]
        if points.shape[-1:] != (k,):
            raise InputError(f"theta has shape {points.shape}, but the bank has {k} traits.")
        return np.array(points.reshape(-1, k), order="C"), points.shape[:-1]

    def _project(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        points, shape = self._points(theta)
        return tables.projections(self.slopes, points), (*shape, len(self))


def _order(derivative: int, highest: int) -> int:
    if derivative not in range(highest + 1):
        raise InputError(f"derivative is {derivative!r}, but must be from 0 to {highest}.")
    return derivative
