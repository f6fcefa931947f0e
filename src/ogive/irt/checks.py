"""What makes a bank's parameters valid, and the limits on its size."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError, suggestion
from ogive.irt.families import CODES

if TYPE_CHECKING:
    from ogive.irt.bank import Bank

MAX_ITEMS = 200_000
MAX_TRAITS = 50
MAX_CATEGORIES = 100
MAX_SLOPE = 1000.0
MAX_INTERCEPT = 1e6


class Problem(NamedTuple):
    """A fault in one item. `column` is in Ogive's layout, and `cause` continues from its name."""

    position: int
    column: str
    cause: str


class BankError(InputError):
    """Every faulty item of a bank, so that a reader can name the file's own rows and columns."""

    def __init__(self, ids: Sequence[str], problems: Sequence[Problem]) -> None:
        self.ids, self.problems = ids, problems
        position, column, cause = problems[0]
        super().__init__(f"item {ids[position]}: {column} {cause}")

    def __reduce__(self) -> tuple[type["BankError"], tuple[Sequence[str], Sequence[Problem]]]:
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


def item_problems(bank: "Bank") -> list[Problem]:
    """Every fault, in item order."""
    found = [*_naming_problems(bank), *_slope_problems(bank), *_shape_problems(bank)]
    return sorted(found, key=lambda problem: problem.position)


def _each(faulty: Mask, column: str, cause: str, *values: Floats) -> Iterator[Problem]:
    for position in np.flatnonzero(faulty):
        yield Problem(int(position), column, cause.format(*(v[position] for v in values)))


def _naming_problems(bank: "Bank") -> Iterator[Problem]:
    seen: set[str] = set()
    for position, (name, model) in enumerate(zip(bank.ids, bank.models, strict=True)):
        if not name:
            yield Problem(position, "id", "is blank.")
        elif name in seen:
            yield Problem(position, "id", "is used by an earlier item too.")
        seen.add(name)
        if model not in CODES:
            yield Problem(position, "model", f"{model!r} is unknown.{suggestion(model, CODES)}")


def _slope_problems(bank: "Bank") -> Iterator[Problem]:
    for column, a in zip(bank.per_trait("a"), bank.slopes.T, strict=True):
        mend = " Write 0 if the item does not measure that trait." * (len(bank.traits) > 1)
        yield from _each(np.isnan(a), column, f"is blank.{mend}")
        too_steep = f"is {{:g}}, but must be within ±{MAX_SLOPE:g}."
        yield from _each(np.abs(a) > MAX_SLOPE, column, too_steep, a)


def _shape_problems(bank: "Bank") -> Iterator[Problem]:
    models, lower, upper = np.array(bank.models), bank.lower, bank.upper
    logistic, given = models == "logistic", ~np.isnan(bank.intercepts)
    yield from _each(~given[:, 0] & (models != "trial"), "intercept1", "is blank.")
    yield from _each(given.any(axis=1) & (models == "trial"), "model", "trial takes no parameters.")
    for c in range(given.shape[1]):
        column, intercept = f"intercept{c + 1}", bank.intercepts[:, c]
        yield from _each(np.abs(intercept) > MAX_INTERCEPT, column, "is too large to be real.")
        unweighted = (models == "nominal") & (given[:, c] != (np.abs(bank.weights[:, c]) <= 1000))
        mismatch = "must be a number within ±1000 exactly where the category has an intercept."
        yield from _each(unweighted, f"weight{c + 1}", mismatch)
        if c:
            yield from _each(given[:, c] & ~given[:, c - 1], column, "follows a blank one.")
            extra = "is given, but a logistic item has two categories. Give the item's model."
            yield from _each(given[:, c] & logistic & (c == 1), column, extra)
            unordered = (models == "graded") & (intercept >= bank.intercepts[:, c - 1])
            cause = "is out of order: each category of a graded item must be harder than the last."
            yield from _each(unordered, column, cause)
    hint = " Is this column on the logit scale?"
    bad_lower, bad_upper = ~((lower >= 0) & (lower < 1)), ~((upper > 0) & (upper <= 1))
    yield from _each(bad_lower, "lower", "is {:g}, but must be in [0, 1)." + hint, lower)
    yield from _each(bad_upper, "upper", "is {:g}, but must be in (0, 1]." + hint, upper)
    crossed = (lower >= upper) & ~bad_lower & ~bad_upper
    yield from _each(crossed, "lower", "is {:g}, but must be below upper, {:g}.", lower, upper)
    for column, values, default in (("lower", lower, 0), ("upper", upper, 1)):
        misplaced = ~logistic & (values != default)
        yield from _each(misplaced, column, "is {:g}, but only logistic items have one.", values)
