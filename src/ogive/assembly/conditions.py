"""Conditions on attributes, such as `level >= 3 & type %in% c("a", "b")`.

They are parsed here by recursive descent, and never reach Python's own evaluator.
"""

import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Mask
from ogive._core.errors import InputError
from ogive.assembly.attributes import LOGICAL, Attributes, Column
from ogive.irt.checks import MAX_ITEMS

LONGEST = 100_000  # characters: room for a list of thousands of ids
MOST_COMPARISONS = 200
MOST_VALUES = MAX_ITEMS  # in the ranges of one condition
DEEPEST = 20

_TOKEN = re.compile(
    r"""(?P<number>(?>[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?![\w.]))
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<name>[^\W\d][\w.]*|`[^`]+`)
      | (?P<symbol>(?i:%in%)|[<>=!]=|=[<>]|<>|&&?|\|\|?|[<>!(),:\[\]])
      | (?P<stray>[\w.]+|\S)""",
    re.VERBOSE,
)
_SYNONYMS = {"and": "&", "&&": "&", "or": "|", "||": "|", "not": "!", "%in%": "in", "in": "in"}
_CLOSERS = {"(": ")", "[": "]"}
_COMPARISONS: dict[str, Callable[[Any, Any], Mask]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EQUALITIES = (operator.eq, operator.ne)
_ADVICE = {
    "=": " Compare with ==.",
    "=>": " Write >=.",
    "=<": " Write <=.",
    "<>": " Write !=.",
    '"': " Close the quotes.",
    "'": " Close the quotes.",
    "NA": " Test for a missing value with is.na(...).",
    **dict.fromkeys(("c", ":"), " Test against several values with %in%, negated if need be."),
}


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


class _Truth(NamedTuple):
    """Where a condition holds, and where it fails. With a missing value it does neither."""

    holds: Mask
    fails: Mask

    def negated(self) -> "_Truth":
        return _Truth(self.fails, self.holds)


def matches(condition: str, attributes: Attributes) -> Mask:
    """The rows for which the condition holds."""
    if len(condition) > LONGEST:
        raise InputError(f"the condition has {len(condition):,} characters; at most {LONGEST:,}.")
    parser = _Parser(condition, attributes)
    truth = parser.either(0)
    if parser.next.kind != "end":
        raise parser.unexpected("&, | or the end")
    return truth.holds


def _tokens(condition: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(condition):
        kind, text = str(found.lastgroup), found.group()
        if text.lower() in _SYNONYMS:
            kind, text = "symbol", _SYNONYMS[text.lower()]
        yield _Token(kind, text, found.start())
    yield _Token("end", "", len(condition))


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, condition: str, attributes: Attributes) -> None:
        self.tokens, self.attributes = _tokens(condition), attributes
        self.comparisons = self.listed = 0
        self.next = next(self.tokens)

    def either(self, depth: int) -> _Truth:
        truth = self.both(depth)
        while self.accept("|"):
            other = self.both(depth)
            truth = _Truth(truth.holds | other.holds, truth.fails & other.fails)
        return truth

    def both(self, depth: int) -> _Truth:
        truth = self.single(depth)
        while self.accept("&"):
            other = self.single(depth)
            truth = _Truth(truth.holds & other.holds, truth.fails | other.fails)
        return truth

    def single(self, depth: int) -> _Truth:
        if depth > DEEPEST:
            raise InputError(f"the condition is nested more than {DEEPEST} deep. Simplify it.")
        if self.accept("!"):
            return self.single(depth + 1).negated()
        if self.accept("("):
            truth = self.either(depth + 1)
            self.expect(")")
            return truth
        self.comparisons += 1
        if self.comparisons > MOST_COMPARISONS:
            raise InputError(
                f"the condition has over {MOST_COMPARISONS} comparisons. List values with %in%."
            )
        if self.accept("is.na"):
            self.expect("(")
            known = self.column().known
            self.expect(")")
            return _Truth(~known, known)
        return self.comparison()

    def comparison(self) -> _Truth:
        left = self.operand()
        if isinstance(left, Column) and self.next.text in ("!", "in"):
            negated = self.accept("!")
            self.expect("in")
            found = left.among(self.values()) & left.known
            # To R, a missing value is simply not in the list.
            truth = _Truth(found, ~found) if left.as_in_r else _where_known(found, left.known)
            return truth.negated() if negated else truth
        if self.next.text not in _COMPARISONS:
            if isinstance(left, Column) and left.is_logical:
                return _where_known(left.numbers == 1, left.known)
            raise self.unexpected("a comparison such as == or %in%")
        compare, right = _COMPARISONS[self.take().text], self.operand()
        if isinstance(left, Column) and isinstance(right, Column):
            holds = compare(*left.beside(right))
            return _where_known(holds, left.known & right.known)
        if isinstance(left, Column) and not isinstance(right, Column):
            right = left.as_value(right) if compare in _EQUALITIES else right
            return _where_known(compare(*left.against(right)), left.known)
        if isinstance(right, Column) and not isinstance(left, Column):
            left = right.as_value(left) if compare in _EQUALITIES else left
            return _where_known(compare(*right.against(left)[::-1]), right.known)
        raise InputError(f"{left!r} is compared with {right!r}. Leave an attribute unquoted.")

    def operand(self) -> Column | str | float:
        kind, text, _ = self.next
        is_attribute = len(text) == 1 and text in self.attributes  # T and F can be either.
        is_value = kind in ("number", "text") or (text.lower() in LOGICAL and not is_attribute)
        return self.value() if is_value else self.column()

    def column(self) -> Column:
        kind, text, _ = self.next
        if kind != "name" or (text in _ADVICE and text not in self.attributes):
            raise self.unexpected("an attribute")
        return self.attributes[self.take().text.strip("`")]

    def value(self) -> str | float:
        if self.next.text.lower() in LOGICAL:
            return bool(LOGICAL[self.take().text.lower()])
        if self.next.kind not in ("number", "text"):
            raise self.unexpected("a number or quoted text")
        token = self.take()
        return float(token.text) if token.kind == "number" else token.text[1:-1]

    def values(self) -> list[str | float]:
        if not self.accept("c") and self.next.text not in _CLOSERS:
            return self.value_or_range()
        if self.next.text not in _CLOSERS:
            raise self.unexpected("(")
        closer, values = _CLOSERS[self.take().text], self.value_or_range()
        while self.accept(","):
            values += self.value_or_range()
        self.expect(closer)
        return values

    def value_or_range(self) -> list[str | float]:
        first = self.value()
        if not self.accept(":"):
            return [first]
        last = self.value()
        if isinstance(first, str) or isinstance(last, str) or first % 1 or last % 1:
            raise InputError(f"the range {first!r}:{last!r} must be of whole numbers.")
        low, high = sorted((int(first), int(last)))
        self.listed += high - low + 1
        if self.listed > MOST_VALUES:
            raise InputError(f"the condition's ranges hold over {MOST_VALUES:,} numbers.")
        return list(range(low, high + 1))

    def take(self) -> _Token:
        token, self.next = self.next, next(self.tokens)
        return token

    def accept(self, text: str) -> bool:
        return self.next.text.lower() == text and bool(self.take())

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(text)

    def unexpected(self, wanted: str) -> InputError:
        _, text, at = self.next
        found = f"has {text[:30]!r} at character {at + 1}" if text else "ends"
        return InputError(f"the condition {found}, where it needs {wanted}.{_ADVICE.get(text, '')}")


def _where_known(holds: Mask, known: Mask) -> _Truth:
    return _Truth(np.logical_and(holds, known), np.logical_and(~holds, known))
