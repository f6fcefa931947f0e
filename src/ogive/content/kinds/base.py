"""What every kind of question has: its wording, and a way to read and score an answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple

from ogive._core.errors import InputError
from ogive.content.row import OR, QuestionRow, option_numbers
from ogive.content.wording import FORMATS

Points = Fraction | int
#: What a taker does: types a text, or names options by the positions in which they are shown.
Action = str | Sequence[int]


class ShownOrder(NamedTuple):
    """The bank's numbers of the options and the matches, as one taker sees them."""

    options: tuple[int, ...] = ()
    matches: tuple[int, ...] = ()


class Question(ABC):
    """An item's wording and key. One that is asked elsewhere may have no `text` or `options`.

    An *answer* is text that says what a person did, with options by their numbers in the bank:
    `2`, `1|3`, `3.14`, `Paris`. It is what is stored, and what a file of responses holds.

    `scores` are the points that answers can earn, lowest first. A plain single choice has none:
    its key may be in the design, or it may be a rating scale, so `Keys` and the coding mark it.
    """

    kind: ClassVar[str]
    scores: tuple[Points, ...] = ()
    matches: tuple[str, ...] = ()
    max_choices: int | None = None

    def __init__(self, row: QuestionRow) -> None:
        self.item, self.text = row.item, row.cells.get("text")
        self.format = row.word("format", FORMATS, "plain")
        self.options = row.series("option")
        self._shuffle = row.switch("shuffle") if "shuffle" in row.cells else None
        self._fixed = row.option_numbers("fixed_options", len(self.options))

    @abstractmethod
    def read(self, answer: str) -> Any:
        """What `points` takes. Raises `InputError`, in words for the taker, if it is no answer."""

    @abstractmethod
    def points(self, response: Any) -> Points: ...

    @abstractmethod
    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        """The key in words, for the author to check, with options and matches by these names."""

    def shown_order(self, seed: int, shuffle: bool = False) -> ShownOrder:
        """The same for the same seed. `shuffle` applies where the bank does not say."""
        if shuffle if self._shuffle is None else self._shuffle:
            return ShownOrder(self._shuffled(len(self.options), f"{seed}", self._fixed))
        return ShownOrder(tuple(range(1, len(self.options) + 1)))

    def answer_for(self, action: Action, order: ShownOrder) -> str:
        """The answer that a taker gave, who saw the options in this order."""
        return joined(self._unshuffled(self._numbers(action), order.options))

    def carried_over(self, answer: str, earlier: "Question") -> str:
        """An answer to an earlier version of this question, whose options may since have moved."""
        if not earlier.options or earlier.matches:
            raise self._changed_kind(earlier)
        return joined(self._moved(n, earlier.options, self.options) for n in self._numbers(answer))

    def _numbers(self, action: Action) -> tuple[int, ...]:
        numbers = option_numbers(action) if isinstance(action, str) else tuple(action)
        if not numbers:
            raise InputError(f"an answer names options by number, from 1 to {len(self.options)}.")
        return numbers

    def _distinct_options(self, answer: str) -> tuple[int, ...]:
        numbers = self._unshuffled(self._numbers(answer), range(1, len(self.options) + 1))
        if len(set(numbers)) < len(numbers):
            raise InputError("an option is named twice.")
        return numbers

    @staticmethod
    def _unshuffled(positions: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
        for position in positions:
            if not 1 <= position <= len(order):
                raise InputError(f"option is {position}, but must be from 1 to {len(order)}.")
        return tuple(order[position - 1] for position in positions)

    def _shuffled(self, count: int, draw: str, fixed: Sequence[int] = ()) -> tuple[int, ...]:
        """Sessions in progress depend on this order: never change how it is drawn."""
        numbers = range(1, count + 1)
        movable = [number for number in numbers if number not in fixed]
        movable.sort(key=lambda number: blake2b(f"{draw}/{number}/{self.item}".encode()).digest())
        return tuple(number if number in fixed else movable.pop() for number in numbers)

    def _moved(self, number: int, then: Sequence[str], now: Sequence[str]) -> int:
        chosen = then[number - 1]
        if now.count(chosen) == 1:
            return now.index(chosen) + 1
        # A reworded option is known by its place, as long as no other has taken that place.
        if len(now) == len(then) and now[number - 1] not in set(then) - {chosen}:
            return number
        cause = f"no longer has the chosen option {chosen!r}"
        raise InputError(f"item {self.item} {cause}. Put it back.")

    def _changed_kind(self, earlier: "Question") -> InputError:
        cause = f"was answered as kind {earlier.kind}, but is now {self.kind}"
        return InputError(f"item {self.item} {cause}. Change it back, or give it a new id.")

    def _require_options(self, row: QuestionRow) -> None:
        if len(self.options) < 2:
            row.refuse("option2", f"a question of kind {self.kind} needs two options at least")


def joined(numbers: Iterable[int]) -> str:
    return OR.join(map(str, numbers))


def scoring_of(row: QuestionRow, *further: str) -> str:
    """All or nothing by default, unless the item's parameters have categories for part of it."""
    return row.word("scoring", ("all", "partial", *further), "partial" if row.polytomous else "all")


def in_words(points: Points) -> str:
    return f"{float(points):g} point{'s' * (points != 1)}"
