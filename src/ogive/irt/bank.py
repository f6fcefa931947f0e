"""A bank of calibrated items: their parameters, ids and attributes."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints
from ogive._core.errors import InputError, suggestion
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.irt.checks import check_items, check_size
from ogive.irt.families import CODES, category_weights, pack
from ogive.irt.item_functions import ItemFunctions
from ogive.irt.media import MediaFile

T = TypeVar("T")

UNNAMED_TRAIT = "theta"
_KEPT_TABLES = 16


@dataclass(frozen=True)
class Item:
    """One item of a bank, as `bank[id]` gives it.

    Attributes
    ----------
    id, model : str
    slopes : tuple of float
        One per trait.
    intercepts, thresholds, weights : tuple of float
        One per category above 0. Only partial credit and nominal items have weights.
    discrimination, difficulty, lower, upper : float
    attributes : dict
        Those that are not blank.

    Examples
    --------
    >>> item = ogive.Bank([2.0], [-1.0], ids=["V01"], attributes={"area": ["verbs"]})["V01"]
    >>> item.difficulty, item.attributes
    (0.5, {'area': 'verbs'})
    """

    id: str
    model: str
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]
    thresholds: tuple[float, ...]
    weights: tuple[float, ...]
    discrimination: float
    difficulty: float
    lower: float
    upper: float
    attributes: dict[str, Any]


class Bank(ItemFunctions, Viewable):
    """Calibrated items in slope-intercept form. A bank cannot be changed once made.

    `bank[id]` is an `Item`, and a loop over the bank gives each in turn. Functions of ability take
    one point or an array of them, and put its leading axes first.

    Parameters
    ----------
    slopes : array_like
        (items, traits), or (items,) for one trait, with the constant D already multiplied in.
    intercepts : array_like
        (items, highest category), padded with NaN, or (items,). A logistic item's is -a·b.
    ids : list of str, optional
        By default "1", "2", ….
    traits : list of str, optional
        By default "theta", or "t1", "t2", ….
    models : str or list of str
        "logistic", "graded", "partial_credit", "nominal", or "trial" for an item that has no
        parameters yet.
    weights : array_like, optional
        Nominal items' category weights, in the shape of `intercepts`.
    lower, upper : float or array_like
        Logistic items' asymptotes.
    attributes : dict, optional
        For each name, one value per item, with None for blank. Names are made lower case. `text`,
        `option1`…, `key` and `se_…` are attributes too.
    D : float
        A record of the constant that was multiplied in.
    population : dict, optional
        The [prior] for a design that has none.
    media : dict, optional
        Another bank's `media`: the pictures and sounds that `read_bank` found beside its file.

    Attributes
    ----------
    discrimination, difficulty : ndarray
        (items,): a and b. With several traits they are taken along each item's direction.
    thresholds : ndarray
        (items, highest category): every b of a polytomous item.
    categories : ndarray
        (items,): how many categories each item has.

    Examples
    --------
    >>> bank = ogive.Bank([1.0, 2.0], [0.5, -2.0], ids=["V01", "V02"])
    >>> bank.difficulty
    array([-0.5,  1. ])
    >>> bank["V02"].slopes
    (2.0,)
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
        media: Mapping[str, Any] | None = None,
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
        self.media: Mapping[str, MediaFile] = dict(sorted((media or {}).items()))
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
        self.scored = named != "trial"
        self.slopes[~self.scored] = 0
        self.weights = category_weights(
            named, self.intercepts, np.nan if weights is None else _columns(weights)
        )
        shapes = self.intercepts, self.weights, self.lower, self.upper
        check_items(
            self.ids, named, dict(zip(self.per_trait("a"), self.slopes.T, strict=True)), *shapes
        )
        self.curves = pack(np.array([CODES[model] for model in self.models]), *shapes)
        self._derived: dict[Hashable, Any] = {}
        self._files: tuple[Path, ...] = ()
        self._freeze()

    def __repr__(self) -> str:
        models = ", ".join(sorted(set(self.models)))
        return f"<Bank of {len(self):,} items ({models}) measuring {', '.join(self.traits)}>"

    def __getitem__(self, item: str) -> Item:
        at = self.position(item)
        steps = int(np.isfinite(self.intercepts[at]).sum())
        return Item(
            id=self.ids[at],
            model=self.models[at],
            slopes=tuple(self.slopes[at].tolist()),
            intercepts=tuple(self.intercepts[at, :steps].tolist()),
            thresholds=tuple(self.thresholds[at, :steps].tolist()),
            weights=tuple(self.weights[at, np.isfinite(self.weights[at])].tolist()),
            discrimination=float(self.discrimination[at]),
            difficulty=float(self.difficulty[at]),
            lower=float(self.lower[at]),
            upper=float(self.upper[at]),
            attributes={
                name: row[at] for name, row in self.attributes.items() if row[at] is not None
            },
        )

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, self.ids)

    def __contains__(self, item: object) -> bool:
        return isinstance(item, str) and item in self._positions

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_derived": {}}

    @lazy
    def fingerprint(self) -> str:
        """A hash of everything in the bank."""
        words = json.dumps([self.ids, self.traits, self.models, self.attributes], default=str)
        words += "".join(f"{name}={file.digest}" for name, file in self.media.items())
        numbers = np.hstack([self.slopes, self.intercepts, self.weights])
        numbers = np.column_stack([np.nan_to_num(numbers, nan=np.inf), self.lower, self.upper])
        return hashlib.sha256(words.encode() + (numbers + 0.0).astype("<f8").tobytes()).hexdigest()

    @lazy
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    def position(self, item: str) -> int:
        if isinstance(item, str) and (position := self._positions.get(item)) is not None:
            return position
        raise InputError(f"item {item!r} is not in the bank.{suggestion(str(item), self.ids)}")

    def positions(self, items: Iterable[str]) -> Ints:
        return np.array([self.position(item) for item in listed_ids(items)], dtype=np.int32)

    @checked
    def attribute(self, name: str) -> tuple[Any, ...]:
        """One attribute of every item.

        Parameters
        ----------
        name : str
            In any case.

        Returns
        -------
        tuple
            One value per item, with None for blank.

        Examples
        --------
        >>> ogive.Bank([1, 1], [0, 0], attributes={"area": ["sums", None]}).attribute("Area")
        ('sums', None)
        """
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
        """A part of the bank.

        Parameters
        ----------
        items : str or list of str
            The ids, in the order wanted.

        Returns
        -------
        Bank

        Examples
        --------
        >>> ogive.Bank([1, 2, 3], [0, 0, 0]).select(["3", "1"]).discrimination
        array([3., 1.])
        """
        ids = listed_ids(items)
        return self if ids == self.ids else self._taken(self.positions(ids), self.attributes)

    @checked
    def with_attributes(self, attributes: Mapping[str, Sequence[Any]]) -> "Bank":
        """A copy of the bank with attributes added or replaced.

        Parameters
        ----------
        attributes : dict
            For each name, one value per item.

        Returns
        -------
        Bank

        Examples
        --------
        >>> ogive.Bank([1], [0]).with_attributes({"area": ["sums"]}).attribute("area")
        ('sums',)
        """
        if any(len(values) != len(self) for values in attributes.values()):
            raise InputError(f"every attribute must hold {len(self)} items.")
        return self._taken(np.arange(len(self)), {**self.attributes, **attributes})

    def with_media(self, media: Mapping[str, MediaFile]) -> "Bank":
        """This bank with further pictures and sounds, by their paths from its folder."""
        return self._taken(np.arange(len(self)), self.attributes, media) if media else self

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that it was read from, which a calibration anchored to it must not replace."""
        return self._files

    def came_from(self, files: Iterable[Path]) -> "Bank":
        self._files = tuple(files)
        return self

    def _taken(
        self,
        at: Ints,
        attributes: Mapping[str, Sequence[Any]],
        media: Mapping[str, MediaFile] | None = None,
    ) -> "Bank":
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
            media={**self.media, **(media or {})},
        ).came_from(self._files)

    def derived(self, key: Hashable, build: Callable[[], T]) -> T:
        """A table that follows from the bank, built once. Only the latest few are kept."""
        table: T | None = self._derived.get(key)
        if table is None:
            table = build()
            self._derived = dict([*self._derived.items(), (key, table)][-_KEPT_TABLES:])
        return table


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
