"""Marking many answers at once."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError
from ogive.content.marking import Marking
from ogive.io.problems import Problems, warn
from ogive.irt import UNANSWERED
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.coding import normalized_text

INVALID = -128
MAX_PROBLEMS = 1000

#: So many answers with no 0 are refused: on rating scales, and on items that are right or wrong.
_MANY_RATINGS, _MANY_MARKS = 30, 500


class Decoder:
    """Looks codes up in one small table for each way in which items are coded.

    It also gathers the file's faults, so that they can be reported together at its end.
    """

    def __init__(
        self, name: str, items: Sequence[str], present: Iterable[int], marking: Marking
    ) -> None:
        """`present` are the positions in `items` of those that the file holds."""
        bank, coding = marking.bank, marking.coding
        coding.check_items(items)
        self.name, self.items, self.marking = name, items, marking
        held = {items[at]: at for at in present}
        self.faults = [f"{name}: {problem}" for problem in self._problems(held)]
        if self.faults:
            raise Problems(self.faults[:MAX_PROBLEMS])
        counts = bank.categories if bank else np.full(len(items), MAX_CATEGORIES)
        schemes: dict[tuple[tuple[str, int], ...], int] = {}

        def number(codes: dict[str, int]) -> int:
            return schemes.setdefault(tuple(codes.items()), len(schemes))

        sizes, size_of_item = np.unique(counts, return_inverse=True)
        plain = [number(coding.accepted(coding.codes("", size))) for size in sizes.tolist()]
        #: Each item's row in a `lookup` table.
        self.schemes = np.array(plain, np.intp)[size_of_item]
        special = {*coding.reversed, *coding.recode, *marking.keys.stated}
        for item in filter(special.__contains__, held):
            self.schemes[held[item]] = number(marking.accepted(item))
        #: Which items' answers no `lookup` table can hold.
        self._entered = np.zeros(len(items), bool)
        self._entered[[held[i] for i in special & held.keys() if marking.takes_entries(i)]] = True
        self._codes = list(map(dict, schemes))
        self._refused: set[tuple[int, str]] = set()
        self._silent, self._first_silent = 0, None
        zeros = np.array([codes.get("0", INVALID) for codes in self._codes])[self.schemes]
        counted = np.full(len(items), "lowest" not in coding.model_fields_set)
        counted[[held[i] for i in held if i in coding.recode or marking.takes_choices(i)]] = False
        # One file may hold marks that start at 0 and ratings that start at 1.
        self._ratings = _ZeroSearch(counted & (counts > 2), zeros)
        self._marks = _ZeroSearch(counted & (counts == 2), zeros)

    def _problems(self, items: Iterable[str]) -> Iterable[str]:
        marking = self.marking
        yield from marking.problems(items)
        if marking.coding.lowest and not marking.coding.recorded and not marking.coding.keys:
            for item in filter(marking.has_key, items):
                yield (
                    f"item {item} has a key, so with lowest = {marking.coding.lowest} its answers "
                    'could be marks or choices. Set recorded to "marks" or "choices".'
                )
                return

    def lookup(self, vocabulary: Sequence[str]) -> Ints:
        """(schemes, vocabulary): each code's category, a code for no answer, or INVALID."""
        words = list(map(normalized_text, vocabulary))
        table = [[codes.get(word, INVALID) for word in words] for codes in self._codes]
        return np.array(table, np.int8).reshape(len(self._codes), len(words))

    def mark_entries(self, items: Ints, codes: Ints, vocabulary: Sequence[str], out: Ints) -> None:
        """Fill in the categories of typed and composed answers, marking each distinct one once.

        `codes` and `out` have a row for each of `items`.
        """
        if not self._entered.any():
            return
        rows = self._entered[items] & (items >= 0)
        pairs = (codes[rows].T + items[rows].astype(int) * len(vocabulary)).T
        distinct, places = np.unique(pairs, return_inverse=True)
        categories = np.full(len(distinct), INVALID, np.int8)
        for at, pair in enumerate(distinct.tolist()):
            item, code = divmod(pair, len(vocabulary))
            with suppress(InputError):
                categories[at] = self.marking.category(self.items[item], vocabulary[code])
        out[rows] = categories[places].reshape(pairs.shape)

    def observe(self, items: Ints, categories: Ints) -> None:
        """Take note of whether the code 0 is used. `categories` has a row for each of `items`."""
        self._ratings.observe(items, categories)
        self._marks.observe(items, categories)

    def observe_silent(self, ids: pl.Series) -> None:
        """Take note of people with no answers: such a row may be a footnote."""
        self._silent += len(ids)
        self._first_silent = self._first_silent or next(iter(ids), None)

    def refuse(self, row: int, item: int, code: str) -> None:
        """Note an undeclared code, once for each item."""
        if (item, code) not in self._refused:
            self._refused.add((item, code))
            cause = self.marking.why_invalid(self.items[item], code)
            self.fault(f"row {row} (item {self.items[item]}): {cause}")

    def fault(self, message: str) -> None:
        self.faults.append(f"{self.name}, {message}")
        if len(self.faults) >= MAX_PROBLEMS:
            raise Problems(self.faults)

    def finish(self) -> None:
        """Raise the faults found, or warn of what looks undeclared."""
        if self.faults:
            raise Problems(self.faults)
        if self._silent:
            others = f" and {self._silent - 1:,} more" * (self._silent > 1)
            warn(f"{self.name} has no answers for {self._first_silent!r}{others}.")
        ratings, marks = self._ratings.answers, self._marks.answers
        message = (
            f"{self.name} has no 0 among {ratings or marks:,} answers, and categories count from "
            "0. If its codes start at 1, set lowest = 1; if not, lowest = 0 says so."
        )
        if ratings >= _MANY_RATINGS or marks >= _MANY_MARKS:
            raise InputError(message)
        if ratings and not self._marks.found:
            warn(message)


class _ZeroSearch:
    """Counts the `answers` to some items, unless one is 0. `zeros` has that code's categories."""

    def __init__(self, watched: Mask, zeros: Ints) -> None:
        self._watched, self._zeros, self.answers, self.found = watched, zeros, 0, False

    def observe(self, items: Ints, categories: Ints) -> None:
        rows = self._watched[items]
        # Nearly every file shows a 0 among its first few people.
        for people in (100, None):
            seen = categories[rows, :people]
            if (seen == self._zeros[items[rows], None]).any():
                self._watched[:], self.answers, self.found = False, 0, True
                return
        self.answers += int(np.count_nonzero(seen > UNANSWERED))
