"""What makes a bank's parameters valid, and the limits on its size."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError, suggestion
from ogive.irt.families import CODES, WEIGHTED, is_among, names_where

MAX_ITEMS = 200_000
MAX_TRAITS = 50
MAX_CATEGORIES = 100
MAX_SLOPE = 1000.0
MAX_INTERCEPT = 1e6


class ItemFault(NamedTuple):
    """A fault in one item. `column` is in Ogive's layout, and `cause` continues from its name."""

    position: int
    column: str
    cause: str


class BankError(InputError):
    """Every faulty item of a bank, so that a reader can name the file's own rows and columns."""

    def __init__(self, ids: Sequence[str], problems: Sequence[ItemFault]) -> None:
        self.ids, self.problems = ids, problems
        position, column, cause = problems[0]
        super().__init__(f"item {ids[position]}: {column} {cause}")

    def __reduce__(self) -> tuple[type["BankError"], tuple[Sequence[str], Sequence[ItemFault]]]:
        return BankError, (self.ids, self.problems)


def check_size(items: int, traits: int, categories: int) -> None:
    if not items:
        raise InputError("the bank has no items.")
    for name, count, limit in (
        ("items", items, MAX_ITEMS),
        ("traits", traits, MAX_TRAITS),
        ("categories in an item", categories, MAX_CATEGORIES),
    ):
        if count > limit:
            raise InputError(f"the bank has {count:,} {name}, but the limit is {limit:,}.")


def check_items(
    ids: Sequence[str],
    models: NDArray[np.str_],
    slopes: Mapping[str, Floats],
    intercepts: Floats,
    weights: Floats,
    lower: Floats,
    upper: Floats,
) -> None:
    """Raise a `BankError` that lists every fault, in item order. `slopes` are by column name."""
    faults = [
        *_naming_faults(ids, models.tolist()),
        *_slope_faults(slopes),
        *_category_faults(models, intercepts, weights),
        *_asymptote_faults(models, lower, upper),
    ]
    if faults:
        raise BankError(ids, sorted(faults, key=lambda fault: fault.position))


def _each(faulty: Mask, column: str, cause: str, *values: NDArray[Any]) -> Iterator[ItemFault]:
    for position in faulty.nonzero()[0]:
        yield ItemFault(int(position), column, cause.format(*(v[position] for v in values)))


def _naming_faults(ids: Sequence[str], models: Sequence[str]) -> Iterator[ItemFault]:
    seen: set[str] = set()
    for position, (name, model) in enumerate(zip(ids, models, strict=True)):
        if not name:
            yield ItemFault(position, "id", "is blank.")
        elif name in seen:
            yield ItemFault(position, "id", "is used by an earlier item too.")
        seen.add(name)
        if model not in CODES:
            yield ItemFault(position, "model", f"{model!r} is unknown.{suggestion(model, CODES)}")


def _slope_faults(slopes: Mapping[str, Floats]) -> Iterator[ItemFault]:
    for column, a in slopes.items():
        advice = " Write 0 if the item does not measure that trait." * (len(slopes) > 1)
        yield from _each(np.isnan(a), column, f"is blank.{advice}")
        too_steep = f"is {{:g}}, but must be within ±{MAX_SLOPE:g}."
        yield from _each(np.abs(a) > MAX_SLOPE, column, too_steep, a)


def _category_faults(
    models: NDArray[np.str_], intercepts: Floats, weights: Floats
) -> Iterator[ItemFault]:
    binary = is_among(models, names_where(lambda family: family.binary))
    ordered = is_among(models, names_where(lambda family: family.ordered))
    weighted, given = is_among(models, WEIGHTED["own"]), ~np.isnan(intercepts)
    yield from _each(~given[:, 0] & (models != "trial"), "intercept1", "is blank.")
    yield from _each(given.any(axis=1) & (models == "trial"), "model", "trial takes no parameters.")
    for c in range(given.shape[1]):
        column, intercept = f"intercept{c + 1}", intercepts[:, c]
        yield from _each(np.abs(intercept) > MAX_INTERCEPT, column, "is too large to be real.")
        unweighted = weighted & (given[:, c] != (np.abs(weights[:, c]) <= 1000))
        mismatch = "must be a number within ±1000 exactly where the category has an intercept."
        yield from _each(unweighted, f"weight{c + 1}", mismatch)
        if c:
            yield from _each(given[:, c] & ~given[:, c - 1], column, "follows a blank one.")
            extra = "is given, but a {} item has two categories. Give the item's model."
            yield from _each(given[:, c] & binary & (c == 1), column, extra, models)
            unordered = ordered & (intercept >= intercepts[:, c - 1])
            cause = "is out of order: each category of a {} item must be harder than the last."
            yield from _each(unordered, column, cause, models)


def _asymptote_faults(
    models: NDArray[np.str_], lower: Floats, upper: Floats
) -> Iterator[ItemFault]:
    allowed = is_among(models, names_where(lambda family: family.asymptotes))
    hint = " Is this column on the logit scale?"
    bad_lower, bad_upper = ~((lower >= 0) & (lower < 1)), ~((upper > 0) & (upper <= 1))
    yield from _each(bad_lower, "lower", "is {:g}, but must be in [0, 1)." + hint, lower)
    yield from _each(bad_upper, "upper", "is {:g}, but must be in (0, 1]." + hint, upper)
    crossed = (lower >= upper) & ~bad_lower & ~bad_upper
    yield from _each(crossed, "lower", "is {:g}, but must be below upper, {:g}.", lower, upper)
    for column, values, default in (("lower", lower, 0), ("upper", upper, 1)):
        misplaced = ~allowed & (values != default)
        yield from _each(misplaced, column, "is {:g}, but only logistic items have one.", values)
