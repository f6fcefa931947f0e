"""Questions that are answered by choosing one option, or several."""

from collections.abc import Collection, Sequence

from ogive._core.errors import InputError
from ogive.content.kinds.base import (
    Action,
    Points,
    Question,
    ShownOrder,
    in_words,
    joined,
    scoring_of,
)
from ogive.content.row import QuestionRow

_MOST_SUMS = 10_000


class SingleChoice(Question):
    kind = "choice"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        self._credit = _credit(row, len(self.options)) if self.options else []
        self.scores = tuple(sorted(set(self._credit)))

    def read(self, answer: str) -> int:
        chosen, *others = self._distinct_options(answer)
        if others:
            raise InputError("only one option may be chosen.")
        return chosen

    def points(self, response: int) -> Points:
        return self._credit[response - 1]

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        return _describe_credit(options, self._credit)


class MultipleChoice(Question):
    """Either exactly the key's options are right, or each chosen option adds its credit."""

    kind = "multiple"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        self._require_options(row)
        count, self.max_choices = len(self.options), row.limit("max_choices")
        self._key, self._credit = set(row.option_numbers("key", count)), _credit(row, count)
        if not self._key and not self._credit:
            row.refuse("key", "must list the right options, as in 1|3")
        if not self._credit and len(self._key) > (self.max_choices or count):
            row.refuse("max_choices", f"the key has {len(self._key)} options")
        if not self._credit and scoring_of(row) == "partial":
            self._credit = [1 if number in self._key else -1 for number in range(1, count + 1)]
        self._least = row.number("min_credit") if "min_credit" in row.cells else 0
        self._most = row.number("max_credit") if "max_credit" in row.cells else None
        sums = map(self._bounded, self._sums(row)) if self._credit else (0, 1)
        self.scores = tuple(sorted(set(sums)))

    def read(self, answer: str) -> frozenset[int]:
        chosen = frozenset(self._distinct_options(answer))
        if self.max_choices and len(chosen) > self.max_choices:
            raise InputError(f"at most {self.max_choices} options may be chosen.")
        return chosen

    def points(self, response: Collection[int]) -> Points:
        if not self._credit:
            return int(set(response) == self._key)
        return self._bounded(sum(self._credit[number - 1] for number in response))

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        if not self._credit:
            return [
                f"Exactly these: {', '.join(options[number - 1] for number in sorted(self._key))}"
            ]
        span = f"The sum counts, from {float(self.scores[0]):g} to {in_words(self.scores[-1])}"
        return [*_describe_credit(options, self._credit), span]

    def answer_for(self, action: Action, order: ShownOrder) -> str:
        return joined(sorted(self._unshuffled(self._numbers(action), order.options)))

    def _bounded(self, points: Points) -> Points:
        return max(self._least, points if self._most is None else min(points, self._most))

    def _sums(self, row: QuestionRow) -> Collection[Points]:
        fewest: dict[Points, int] = {0: 0}  # the fewest choices that reach each sum
        for credit in self._credit:
            for total, choices in list(fewest.items()):
                if choices < (self.max_choices or len(self._credit)):
                    fewest[total + credit] = min(choices + 1, fewest.get(total + credit, 10**9))
            if len(fewest) > _MOST_SUMS:
                row.refuse("credit", "gives too many different sums. Use rounder numbers")
        return fewest


def _credit(row: QuestionRow, options: int) -> list[Points]:
    entries = row.entries("credit")
    if len(entries) not in (0, options):
        row.refuse("credit", f"must give the points of each of the {options} options, as in 2|1|0")
    return [row.number("credit", entry) for entry in entries]


def _describe_credit(options: Sequence[str], credit: list[Points]) -> list[str]:
    return [f"{name}: {in_words(points)}" for name, points in zip(options, credit, strict=True)]
