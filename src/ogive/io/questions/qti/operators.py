"""QTI's operators, in exact arithmetic."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from ogive._core.errors import InputError
from ogive.io.questions.trees import Element, is_true, number

#: None for QTI's NULL, a truth value, a `Fraction`, a text, a `Multiple`, or a tuple if ordered.
Value = Any

_MAX_BITS, _MAX_VALUES, _MAX_FIGURES = 2000, 1000, 60


class Entered(Fraction):
    """The number that was typed. Rules may compare it, which shows where its score can change."""


class Multiple(tuple[Value, ...]):
    """A container whose order does not count."""

    def __new__(cls, values: Iterable[Value]) -> "Multiple":
        return super().__new__(cls, sorted(values))


def apply(expression: Element, values: list[Value], bounds: set[Fraction]) -> Value:
    """An operator's result. `bounds` gains the `Entered` numbers at which that may change."""
    tag = expression.tag
    if tag in _TAKING_NULL:
        result = _TAKING_NULL[tag](*values)
    elif any(value is None for value in values):
        return None
    elif tag in _WITH_SETTINGS:
        result = _WITH_SETTINGS[tag](expression, *values)
    else:
        result = _PLAIN[tag](*values)
    if any(isinstance(value, Entered) for value in values) and tag != "isNull":
        if not isinstance(result, bool):
            raise InputError(f"its response processing calculates with the answer ({tag}).")
        for other in _flat(value for value in values if not isinstance(value, Entered)):
            bounds.update(_bounds(expression, other))
    is_long = isinstance(result, tuple) and len(result) > _MAX_VALUES
    if is_long or (isinstance(result, Fraction) and _bits(result) > _MAX_BITS):
        raise InputError("its response processing makes values that are too large to follow.")
    return None if result == () else result


def _bits(value: Fraction) -> int:
    return (value.numerator * value.denominator).bit_length()


def _bounds(expression: Element, other: Fraction) -> Iterator[Fraction]:
    """Some may be needless: the answer could be either operand."""
    yield other
    if expression.tag == "equal":
        for margin in (sign * size for size in _tolerances(expression) for sign in (1, -1)):
            if expression.get("toleranceMode") == "absolute":
                yield other + margin
            elif margin != -100:
                yield from (other * (1 + margin / 100), other / (1 + margin / 100))
    elif expression.tag == "equalRounded":
        rounded = _rounded(expression, other)
        # Just below a power of ten, significant figures are ten times as fine.
        for half in (_unit(expression, rounded) / 2, _unit(expression, rounded) / 20):
            yield from (rounded - half, rounded + half)


def _tolerances(expression: Element) -> tuple[Fraction, Fraction]:
    is_exact = expression.get("toleranceMode", "exact") == "exact"
    given = ["0"] if is_exact else expression.get("tolerance", "").split() or [""]
    return number(given[0]), number(given[-1])


def _equal(expression: Element, first: Fraction, second: Fraction) -> bool:
    """The tolerance lies around the first operand, and a relative one is a percentage of it."""
    mode, (below, above) = expression.get("toleranceMode", "exact"), _tolerances(expression)
    if mode == "exact":
        return first == second
    scale = abs(first) / 100 if mode == "relative" else 1
    low, high = first - below * scale, first + above * scale
    with_low, with_high = (
        is_true(expression.get(f"include{e}Bound", "1")) for e in ("Lower", "Upper")
    )
    return low < second < high or (second == low and with_low) or (second == high and with_high)


def _unit(expression: Element, value: Fraction) -> Fraction:
    """The size of the last digit that rounding keeps."""
    figures = min(abs(int(number(expression.get("figures")))), _MAX_FIGURES)
    if expression.get("roundingMode") == "decimalPlaces" or not value:
        return Fraction(10) ** -figures
    power = len(str(abs(value.numerator))) - len(str(value.denominator))
    power -= abs(value) < Fraction(10) ** power
    return Fraction(10) ** (power + 1 - figures)


def _rounded(expression: Element, value: Fraction) -> Fraction:
    unit = _unit(expression, value)
    return math.floor(abs(value) / unit + Fraction(1, 2)) * unit * (-1 if value < 0 else 1)


def _string_match(expression: Element, first: str, second: str) -> bool:
    if is_true(expression.get("substring")):
        raise InputError("its response processing looks for a substring, which cannot be followed.")
    is_cased = is_true(expression.get("caseSensitive"))
    return first == second if is_cased else first.lower() == second.lower()


def _contains(whole: tuple[Value, ...], part: tuple[Value, ...]) -> bool:
    if isinstance(whole, Multiple):
        return Counter(part) <= Counter(whole)
    return any(whole[at : at + len(part)] == part for at in range(len(whole)))


def _member(first: Value, second: Value) -> bool:
    """Some programs put the container first."""
    value, container = (second, first) if isinstance(first, tuple) else (first, second)
    return value in (container if isinstance(container, tuple) else [container])


def _index(expression: Element, values: tuple[Value, ...]) -> Value:
    at = int(number(expression.get("n")))
    return values[at - 1] if 0 < at <= len(values) else None


def _flat(values: Iterable[Value]) -> list[Value]:
    nested = (value if isinstance(value, tuple) else [value] for value in values)
    return [value for inner in nested for value in inner if value is not None]


def _decided_by(decisive: bool) -> Callable[..., bool | None]:
    """`or` or `and`, where NULL stands for a truth value that is not known."""
    return lambda *values: (
        decisive if decisive in values else None if None in values else not decisive
    )


_TAKING_NULL: dict[str, Callable[..., Value]] = {
    "null": lambda: None,
    "isNull": lambda value: value is None or value == "",
    "and": _decided_by(False),
    "or": _decided_by(True),
    "multiple": lambda *values: Multiple(_flat(values)),
    "ordered": lambda *values: tuple(_flat(values)),
    "containerSize": lambda values: Fraction(len(values or ())),
}
_PLAIN: dict[str, Callable[..., Value]] = {
    "not": operator.not_,
    "match": operator.eq,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "member": _member,
    "contains": _contains,
    "delete": lambda value, values: type(values)(each for each in values if each != value),
    "sum": lambda *values: sum(_flat(values)),
    "product": lambda *values: math.prod(map(Fraction, _flat(values))),
    "subtract": operator.sub,
    "divide": lambda above, below: above / below if below else None,
    "min": lambda *values: min(_flat(values)),
    "max": lambda *values: max(_flat(values)),
    "integerToFloat": Fraction,
    "round": lambda value: Fraction(math.floor(value + Fraction(1, 2))),
    "truncate": lambda value: Fraction(math.trunc(value)),
}
_WITH_SETTINGS: dict[str, Callable[..., Value]] = {
    "equal": _equal,
    "equalRounded": lambda e, first, second: _rounded(e, first) == _rounded(e, second),
    "roundTo": _rounded,
    "stringMatch": _string_match,
    "index": _index,
}
NAMES = {*_TAKING_NULL, *_PLAIN, *_WITH_SETTINGS}
