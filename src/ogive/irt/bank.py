"""A bank of calibrated items, and the functions of ability that it defines."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError, suggestion
from ogive._core.frozen import Frozen
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.irt import families as family
from ogive.irt import tables
from ogive.irt.checks import MAX_CATEGORIES, BankError, check_size, item_problems
from ogive.irt.likelihood import log_likelihood_at
from ogive.irt.responses import DenseResponses

T = TypeVar("T")

UNNAMED_TRAIT = "theta"
_KEPT_TABLES = 16


class Bank(Frozen, Viewable):
    """Items in slope-intercept form, with D folded in. It is frozen.

    `slopes` is (items, traits). `intercepts` and `weights` are (items, highest category), padded
    with NaN. `attributes` maps a lower-case name to one value an item, None where blank; it also
    holds `text`, `option1`…, `key` and `se_…`. `D` records the constant that was folded in.
    `population` is the [prior] of a design that has none, where the bank's file gave one.

    Functions of ability take one point or an array of them, and put its leading axes first. With
    one trait, the trait axis may be left out.
    """

    @checked
    def __init__(
        self,
        slopes: ArrayLike,
        intercepts: ArrayLike,
        *,
        ids: str | Iterable[str] | None = None,
        traits: str | Sequence[str] | None = None,
        models: str | Sequence[str] = "logistic",
        weights: ArrayLike | None = None,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = 1.0,
        attributes: Mapping[str, str | Sequence[Any]] | None = None,
        D: float = 1.0,
        population: Mapping[str, Any] | None = None,
    ) -> None:
        self.slopes, self.intercepts = _columns(slopes), _columns(intercepts)
        count, k = self.slopes.shape
        check_size(count, k, self.intercepts.shape[1] + 1)
        self.ids = tuple(map(str, range(1, count + 1) if ids is None else ids))
        numbered = [f"t{trait + 1}" for trait in range(k)]
        stated = () if traits is None else tuple(map(str, traits))
        self.traits = stated or tuple([UNNAMED_TRAIT] if k == 1 else numbered)
        self.models = (models,) * count if isinstance(models, str) else tuple(map(str, models))
        self.attributes = {
            str(name).lower(): tuple(row) for name, row in (attributes or {}).items()
        }
        self.D, self.population = float(D), population
        per_item = (self.intercepts, self.ids, self.models, *self.attributes.values())
        if any(len(values) != count for values in per_item) or len(set(self.traits)) != k:
            raise InputError(f"every column must hold {count} items, and {k} traits need names.")
        if any(np.shape(limit) not in ((), (1,), (count,)) for limit in (lower, upper)):
            raise InputError(f"lower and upper must each be a number, or {count} of them.")
        if weights is not None and _columns(weights).shape != self.intercepts.shape:
            raise InputError(f"weights must have the shape of intercepts, {self.intercepts.shape}.")
        self.lower = np.broadcast_to(np.asarray(lower, float), count).copy()
        self.upper = np.broadcast_to(np.asarray(upper, float), count).copy()
        named = np.array(self.models)
        self.scored: Mask = named != "trial"
        self.slopes[~self.scored] = 0
        self.weights = np.full_like(self.intercepts, np.nan)
        if weights is not None:
            self.weights[named == "nominal"] = _columns(weights)[named == "nominal"]
        steps = np.where(np.isnan(self.intercepts), np.nan, np.arange(self.weights.shape[1]) + 1)
        self.weights[named == "partial_credit"] = steps[named == "partial_credit"]
        if problems := item_problems(self):
            raise BankError(self.ids, problems)
        families = np.array([family.CODES[model] for model in self.models])
        self.curves = family.pack(families, self.intercepts, self.weights, self.lower, self.upper)
        self._derived: dict[Hashable, Any] = {}
        self._freeze()

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        models = ", ".join(sorted(set(self.models)))
        return f"<Bank of {len(self):,} items ({models}) measuring {', '.join(self.traits)}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_derived": {}}

    @lazy
    def categories(self) -> Ints:
        """How many answers each item can get. A trial item's number is open until calibration."""
        return np.where(self.scored, self.curves[:, family.TOP] + 1, MAX_CATEGORIES).astype(int)

    @lazy
    def has_asymptotes(self) -> bool:
        return bool(self.lower.any() or (self.upper < 1).any())

    @lazy
    def fingerprint(self) -> str:
        """A hash of everything in the bank."""
        words = json.dumps([self.ids, self.traits, self.models, self.attributes], default=str)
        numbers = np.hstack([self.slopes, self.intercepts, self.weights])
        numbers = np.column_stack([np.nan_to_num(numbers, nan=np.inf), self.lower, self.upper])
        return hashlib.sha256(words.encode() + (numbers + 0.0).astype("<f8").tobytes()).hexdigest()

    @lazy
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    def position(self, item: str) -> int:
        if not isinstance(item, str) or item not in self._positions:
            raise InputError(f"item {item!r} is not in the bank.{suggestion(str(item), self.ids)}")
        return self._positions[item]

    def positions(self, items: Iterable[str]) -> Ints:
        return np.array([self.position(item) for item in listed_ids(items)], dtype=np.int32)

    @checked
    def attribute(self, name: str) -> tuple[Any, ...]:
        if name.lower() not in self.attributes:
            hint = suggestion(name.lower(), self.attributes)
            raise InputError(f"the bank has no attribute {name!r}.{hint}")
        return self.attributes[name.lower()]

    def numbers(self, name: str, low: float, high: float) -> Floats:
        """An attribute that must be a number from `low` to `high` for every item."""
        values = self.attribute(name)
        for item, value in zip(self.ids, values, strict=True):
            with suppress(TypeError, ValueError):
                if low <= float(value) <= high:
                    continue
            raise InputError(f"item {item}: {name} is {value!r}, but must be from {low} to {high}.")
        return np.array(values, dtype=float)

    def per_trait(self, prefix: str) -> list[str]:
        return trait_columns(prefix, self.traits)

    @checked
    def select(self, items: str | Iterable[str]) -> "Bank":
        """The bank of just these items, in this order."""
        return self._taken(self.positions(items), self.attributes)

    @checked
    def with_attributes(self, attributes: Mapping[str, Sequence[Any]]) -> "Bank":
        """This bank with further attributes, each of which has a value for every item."""
        if any(len(values) != len(self) for values in attributes.values()):
            raise InputError(f"every attribute must hold {len(self)} items.")
        return self._taken(np.arange(len(self)), {**self.attributes, **attributes})

    def _taken(self, at: Ints, attributes: Mapping[str, Sequence[Any]]) -> "Bank":
        return Bank(
            self.slopes[at],
            self.intercepts[at],
            ids=[self.ids[i] for i in at],
            traits=self.traits,
            models=[self.models[i] for i in at],
            weights=self.weights[at],
            lower=self.lower[at],
            upper=self.upper[at],
            attributes={name: [row[i] for i in at] for name, row in attributes.items()},
            D=self.D,
            population=self.population,
        )

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """A table that follows from the bank, built once. Only the latest few are kept."""
        table: T | None = self._derived.get(key)
        if table is None:
            table = build()
            self._derived = dict([*self._derived.items(), (key, table)][-_KEPT_TABLES:])
        return table

    @checked
    def probabilities(self, theta: ArrayLike, derivative: int = 0) -> Floats:
        """(…, items, categories): P, or its first to third derivative in θ.

        With several traits, derivatives are taken along each item's own direction.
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
        """(…, items, categories): log P, exact even where P underflows."""
        z, shape = self._project(theta)
        logs = tables.log_terms(self.curves, z, self._width, 0)
        logs[:, np.arange(self._width) > self.curves[:, family.TOP, None]] = -np.inf
        # The log of a probability near 1 is more exactly that of 1 less the others.
        likely = logs > -0.5
        others = np.exp(np.where(likely, -np.inf, logs)).sum(axis=2, keepdims=True)
        return np.log1p(-others, out=logs, where=likely).reshape(*shape, self._width)  # type: ignore[no-any-return]

    def information_weights(self, theta: ArrayLike) -> Floats:
        """(…, items): the w for which an item's information matrix is w·aaᵀ."""
        z, shape = self._project(theta)
        return tables.weights(self.curves, z).reshape(shape)

    @checked
    def information(self, theta: ArrayLike, derivative: int = 0) -> Floats:
        """(…, items): information along each item's direction, or its first two derivatives."""
        if not derivative:
            return self.information_weights(theta) * self.discrimination**2
        z, shape = self._project(theta)
        change = tables.weight_terms(self.curves, z, _order(derivative, 2))
        return change.reshape(shape) * self.discrimination ** (2 + derivative)

    @checked
    def information_matrices(self, theta: ArrayLike) -> Floats:
        """(…, items, traits, traits)."""
        outer = self.slopes[:, :, None] * self.slopes[:, None, :]
        return self.information_weights(theta)[..., None, None] * outer

    @checked
    def test_information(self, theta: ArrayLike) -> Floats:
        """(…, traits, traits): the sum over the bank. Use `select` for a part of it."""
        return (self.information_weights(theta)[..., None, :] * self.slopes.T) @ self.slopes

    @checked
    def expected_score(self, theta: ArrayLike) -> Floats:
        """(…): the expected sum of the categories over the bank."""
        return (self.probabilities(theta) @ np.arange(self._width)).sum(axis=-1)  # type: ignore[no-any-return]

    @checked
    def log_likelihood(self, theta: ArrayLike, responses: ArrayLike) -> Floats:
        """(…): for one pattern in bank order, with NaN or None for unanswered."""
        points, shape = self._points(theta)
        pattern = np.asarray(responses, dtype=float)[None]
        items, values = DenseResponses.from_array(pattern, self).block(range(1))
        nodes = np.ascontiguousarray(points.T)
        found = log_likelihood_at(self.curves, self.slopes, items[0], values[0], nodes)
        return found.reshape(shape)

    def likelihood(self, theta: ArrayLike, responses: ArrayLike) -> Floats:
        return np.exp(self.log_likelihood(theta, responses))

    def information_peaks(self) -> tuple[Floats, Floats]:
        """Where along its own direction each item tells most, and how much it tells there."""
        peaks = tables.weight_peaks(self.curves, self.active_range + np.array([-4.0, 4.0]))
        heights = tables.weights(self.curves, peaks[None])[0] * self.discrimination**2
        return peaks / np.where(self.discrimination, self.discrimination, np.nan), heights

    @lazy
    def discrimination(self) -> Floats:
        """The slope along each item's direction: the slope itself with one trait, else |a|."""
        one_trait = len(self.traits) == 1
        return self.slopes[:, 0] if one_trait else np.linalg.norm(self.slopes, axis=1)

    @lazy
    def sharpness(self) -> Floats:
        """(items, 2): each item's CURVATURE and STEEPNESS on the scale of ability."""
        size = np.abs(self.discrimination)
        bend, steepness = self.curves[:, family.CURVATURE], self.curves[:, family.STEEPNESS]
        return np.column_stack([bend * size**2, steepness * size])

    @lazy
    def active_range(self) -> Floats:
        """(items, 2): the span of z over which an item's likeliest category changes."""
        first = -self.curves[:, family.FIRST_INTERCEPT]
        low = np.fmin(np.fmin.reduce(-self.intercepts, axis=1), first)
        high = np.fmax(np.fmax.reduce(-self.intercepts, axis=1), first)
        softmax = np.flatnonzero(self.curves[:, family.FAMILY] == family.SOFTMAX)
        intercepts = np.pad(self.intercepts[softmax], ((0, 0), (1, 0)))
        weights = np.pad(self.weights[softmax], ((0, 0), (1, 0)))
        low[softmax] = high[softmax] = np.nan
        for c in range(1, weights.shape[1]):
            gaps = weights[:, c, None] - weights[:, :c]
            crossings = (intercepts[:, :c] - intercepts[:, c, None]) / np.where(gaps, gaps, np.nan)
            low[softmax] = np.fmin(low[softmax], np.fmin.reduce(crossings, axis=1))
            high[softmax] = np.fmax(high[softmax], np.fmax.reduce(crossings, axis=1))
        return np.nan_to_num(np.column_stack([low, high]))  # type: ignore[no-any-return]

    @lazy
    def _width(self) -> int:
        return max(int(self.curves[:, family.TOP].max()) + 1, 2)

    def _points(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        points, k = np.asarray(theta, dtype=float), len(self.traits)
        if k == 1 and (points.ndim < 2 or points.shape[-1] != 1):
            points = points[..., None]
        if points.shape[-1:] != (k,):
            raise InputError(f"theta has shape {points.shape}, but the bank has {k} traits.")
        return np.array(points.reshape(-1, k), order="C"), points.shape[:-1]

    def _project(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        points, shape = self._points(theta)
        return tables.projections(self.slopes, points), (*shape, len(self))


def listed_ids(items: Iterable[str]) -> tuple[str, ...]:
    """A lone id stands for itself, and not for its characters."""
    return (items,) if isinstance(items, str) else tuple(items)


def trait_columns(prefix: str, traits: Sequence[str]) -> list[str]:
    """Column names such as `se_verbal`, or plain `se` with one unnamed trait."""
    return [prefix] if tuple(traits) == (UNNAMED_TRAIT,) else [f"{prefix}_{t}" for t in traits]


def _columns(values: ArrayLike) -> Floats:
    array = np.array(values, dtype=float, order="C", ndmin=1)
    if array.ndim > 2:
        raise InputError(f"parameters have shape {array.shape}, but need one row for each item.")
    return array.reshape(-1, 1) if array.ndim == 1 else array


def _order(derivative: int, highest: int) -> int:
    if derivative not in range(highest + 1):
        raise InputError(f"derivative is {derivative!r}, but must be from 0 to {highest}.")
    return derivative
