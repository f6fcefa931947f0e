"""Questions that are answered by typing a number or a short text."""

import glob
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import Any, NamedTuple

from ogive._core.errors import InputError
from ogive.content.kinds.base import Action, Points, Question, ShownOrder, in_words
from ogive.content.numbers import readings
from ogive.content.row import QuestionRow

MAX_TYPED = 200  # characters

_RANGE = re.compile(r"(.*?)(<?)\s*\.\.\s*(<?)(.*)")
_ESCAPE_OR_STAR = re.compile(r"\\([\\|*])|(\*)|(.)", re.DOTALL)
#: Phones curl quotes as they are typed, and pasted text brings invisible marks.
_PLAIN = str.maketrans("‘’“”", "''\"\"", "\u200b\u200e\u200f\ufeff")


class TypedEntry(Question):
    """The key lists accepted answers. The first that fits earns its credit, even if that is 0."""

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        self.accepted = row.entries("key")
        if not self.accepted or not all(self.accepted):
            row.refuse("key", "must give the accepted answers, with | between them")
        if self.options:
            row.refuse("option1", f"a question of kind {self.kind} has no options")
        credit = row.one_each("credit", len(self.accepted), "1")
        self._credit = [row.number("credit", entry) for entry in credit]
        self.scores = tuple(sorted({0, *self._credit}))

    def answer_for(self, action: Action, order: ShownOrder) -> str:
        if not isinstance(action, str):
            raise InputError("this question has no options. Send the typed text as answer.")
        return action.strip()

    def carried_over(self, answer: str, earlier: Question) -> str:
        if earlier.options:
            raise self._changed_kind(earlier)
        return answer

    def _typed(self, answer: str) -> str:
        text = _tidied(answer)
        if not 0 < len(text) <= MAX_TYPED or any(unicodedata.category(c) == "Cc" for c in text):
            raise InputError(f"an answer is a line of 1 to {MAX_TYPED} characters.")
        return text

    def _credit_of_first(self, accepted: list[Any], response: Any) -> Points:
        pairs = zip(accepted, self._credit, strict=True)
        return next((credit for answer, credit in pairs if answer.admits(response)), 0)

    def _describe(self, accepted: list[Any]) -> list[str]:
        pairs = zip(accepted, self._credit, strict=True)
        return [f"{answer}: {in_words(credit)}" for answer, credit in pairs]


class NumberRange(NamedTuple):
    """None is no bound. An open end is itself left out."""

    low: Fraction | None
    high: Fraction | None
    low_is_open: bool = False
    high_is_open: bool = False

    def admits(self, number: Fraction) -> bool:
        low, high = self.low, self.high
        above = low is None or number > low or (number == low and not self.low_is_open)
        below = high is None or number < high or (number == high and not self.high_is_open)
        return above and below

    def __str__(self) -> str:
        low, high = (end if end is None else f"{float(end):.15g}" for end in self[:2])
        if low and self.low == self.high:
            return f"Exactly {low}"
        ends = [
            low and f"{'above' if self.low_is_open else 'at least'} {low}",
            high and f"{'below' if self.high_is_open else 'at most'} {high}",
        ]
        return " and ".join(filter(None, ends)).capitalize() or "Any number"


class NumberEntry(TypedEntry):
    kind = "number"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        tolerances = row.one_each("tolerance", len(self.accepted), "0")
        self._ranges = [_range(row, *pair) for pair in zip(self.accepted, tolerances, strict=True)]

    def read(self, answer: str) -> list[Fraction]:
        if not (found := readings(self._typed(answer))):
            raise InputError("this is not a number. Type one such as 12, -0.5, 2,5 or 3/4.")
        return found

    def points(self, response: list[Fraction]) -> Points:
        """An entry such as 1,500 earns the better of its two meanings."""
        return max(self._credit_of_first(self._ranges, number) for number in response)

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        return self._describe(self._ranges)


class TextPattern(NamedTuple):
    """`pattern` is for `fnmatchcase`, which no entry can make backtrack."""

    source: str
    pattern: str
    case_sensitive: bool

    def admits(self, text: str) -> bool:
        if self.case_sensitive:
            return fnmatchcase(text, self.pattern)
        return fnmatchcase(text.casefold(), self.pattern.casefold())

    def __str__(self) -> str:
        return f"“{self.source}”" + (", in exactly this case" if self.case_sensitive else "")


class TextEntry(TypedEntry):
    kind = "text"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        cases, wild = (
            row.one_each("case_sensitive", len(self.accepted), "no"),
            row.switch("wildcards"),
        )
        self._patterns = [
            TextPattern(answer, _pattern(answer, wild), row.switch("case_sensitive", case))
            for answer, case in zip(self.accepted, cases, strict=True)
        ]

    def read(self, answer: str) -> str:
        return self._typed(answer)

    def points(self, response: str) -> Points:
        return self._credit_of_first(self._patterns, response)

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        return self._describe(self._patterns)


def _range(row: QuestionRow, answer: str, tolerance: str) -> NumberRange:
    if ends := _RANGE.fullmatch(answer):
        low, high = (row.number("key", end) if end.strip() else None for end in (ends[1], ends[4]))
        if low is not None and high is not None and low > high:
            row.refuse("key", "a range must start at its lower end")
        return NumberRange(low, high, bool(ends[2]), bool(ends[3]))
    value, margin = row.number("key", answer), row.number("tolerance", tolerance.removesuffix("%"))
    if margin < 0:
        row.refuse("tolerance", "must be 0 or more")
    margin *= abs(value) / 100 if tolerance.endswith("%") else 1
    return NumberRange(value - margin, value + margin)


def _pattern(answer: str, wildcards: bool) -> str:
    def translated(found: re.Match[str]) -> str:
        return "*" if found[2] and wildcards else glob.escape(found[1] or found[0])

    return _ESCAPE_OR_STAR.sub(translated, _tidied(answer))


def _tidied(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN).split())
