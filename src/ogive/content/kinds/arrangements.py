"""Questions that are answered by putting options in order, or by matching each to another."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, count, pairwise
from operator import eq

from ogive._core.errors import InputError
from ogive.content.kinds.base import Action, Question, ShownOrder, joined, scoring_of
from ogive.content.row import QuestionRow

_POINT_FOR = {
    "all": "All or nothing",
    "partial": "A point for each that is right",
    "adjacent": "A point for each option that is followed by the right one",
    "pairs": "A point for each pair of options that is in the right order",
}


class OrderQuestion(Question):
    """An answer lists every option, first to last."""

    kind = "order"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        self._require_options(row)
        size = len(self.options)
        listed = tuple(range(1, size + 1))
        self._key = row.option_numbers("key", size) or listed
        if tuple(sorted(self._key)) != listed:
            row.refuse("key", "must list each option once, in the right order")
        self._scoring = scoring_of(row, "adjacent", "pairs")
        top = self.points(self._key)
        # Exactly one option can never be out of place.
        self.scores = tuple(n for n in range(top + 1) if self._scoring != "partial" or n != top - 1)

    def read(self, answer: str) -> tuple[int, ...]:
        order = self._distinct_options(answer)
        if len(order) < len(self.options):
            raise InputError(f"all {len(self.options)} options must be put in order.")
        return order

    def points(self, response: Sequence[int]) -> int:
        if self._scoring == "partial":
            return sum(map(eq, response, self._key))
        if self._scoring == "adjacent":
            return len(set(pairwise(response)) & set(pairwise(self._key)))
        if self._scoring == "pairs":
            return len(set(combinations(response, 2)) & set(combinations(self._key, 2)))
        return int(tuple(response) == self._key)

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        order = ", ".join(options[number - 1] for number in self._key)
        return [f"In this order: {order}", _POINT_FOR[self._scoring]]

    def shown_order(self, seed: int, shuffle: bool = False) -> ShownOrder:
        """Never the right order, unless avoiding it would give it away."""
        size = len(self.options)
        orders = (self._shuffled(size, f"{seed}.{draw}", self._fixed) for draw in count())
        few = size - len(set(self._fixed)) < 3
        return ShownOrder(next(order for order in orders if few or order != self._key))


class MatchQuestion(Question):
    """An answer gives each option's match, or 0 for none."""

    kind = "match"

    def __init__(self, row: QuestionRow) -> None:
        super().__init__(row)
        self.matches, self.max_choices = row.series("match"), row.limit("max_choices")
        size = len(self.options)
        if not size or len(self.matches) < 2:
            row.refuse("match2" if size else "option1", "there must be options and two matches")
        self._key = row.option_numbers("key", len(self.matches)) or tuple(range(1, size + 1))
        if len(self._key) != size or max(self._key) > len(self.matches):
            row.refuse("key", f"must give the number of a match for each of the {size} options")
        if self._is_overused(self._key):
            row.refuse("max_choices", "the key uses a match more often than that")
        self._scoring = scoring_of(row)
        self.scores = tuple(range(self.points(self._key) + 1))

    def read(self, answer: str) -> tuple[int, ...]:
        chosen = self._one_each(answer)
        if self._is_overused(chosen):
            raise InputError(f"a match may be used for at most {self.max_choices} of the options.")
        return chosen

    def points(self, response: Sequence[int]) -> int:
        right: int = sum(map(eq, response, self._key))
        return right if self._scoring == "partial" else int(right == len(self._key))

    def describe_key(self, options: Sequence[str], matches: Sequence[str]) -> list[str]:
        pairs = [f"{options[at]} goes with {matches[n - 1]}" for at, n in enumerate(self._key)]
        return [*pairs, _POINT_FOR[self._scoring]]

    def shown_order(self, seed: int, shuffle: bool = False) -> ShownOrder:
        matches = self._shuffled(len(self.matches), f"{seed}.matches")
        return super().shown_order(seed, shuffle)._replace(matches=matches)

    def answer_for(self, action: Action, order: ShownOrder) -> str:
        chosen = (position and order.matches[position - 1] for position in self._one_each(action))
        return joined(match for _, match in sorted(zip(order.options, chosen, strict=True)))

    def carried_over(self, answer: str, earlier: Question) -> str:
        if not earlier.matches:
            raise self._changed_kind(earlier)
        chosen = [0] * len(self.options)
        for option, match in enumerate(self._numbers(answer), 1):
            at = self._moved(option, earlier.options, self.options) - 1
            chosen[at] = match and self._moved(match, earlier.matches, self.matches)
        return joined(chosen)

    def _one_each(self, action: Action) -> tuple[int, ...]:
        chosen, size, top = self._numbers(action), len(self.options), len(self.matches)
        if len(chosen) != size or min(chosen) < 0 or not 0 < max(chosen) <= top:
            raise InputError(f"each of the {size} options needs one of the {top} matches.")
        return chosen

    def _is_overused(self, chosen: Sequence[int]) -> bool:
        uses = max(Counter(filter(None, chosen)).values())
        return self.max_choices is not None and uses > self.max_choices
