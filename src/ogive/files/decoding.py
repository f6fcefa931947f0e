"""Applying a `Coding` to many answers at once."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.arrays import Ints
from ogive.files.problems import Problems, caution, listing
from ogive.items import UNANSWERED, Bank
from ogive.items.checks import MAX_CATEGORIES
from ogive.items.coding import Coding, spelling

INVALID = -2
MOST_PROBLEMS = 1000


class Decoder:
    """Looks codes up in one small table for each way in which items are coded.

    It also gathers the file's faults, so that they can be reported together at its end.
    """

    def __init__(self, name: str, items: Sequence[str], bank: Bank | None, coding: Coding) -> None:
        coding.check_items(items)
        self.name, self.items, self.coding = name, items, coding
        self.faults: list[str] = []
        self._counts = bank.categories.tolist() if bank else [MAX_CATEGORIES] * len(items)
        plain = {count: coding.codes("", count) for count in set(self._counts)}
        schemes: dict[tuple[tuple[str, int], ...], int] = {}

        def number(codes: dict[str, int]) -> int:
            return schemes.setdefault(tuple(codes.items()), len(schemes))

        by_count = {count: number(codes) for count, codes in plain.items()}
        #: Each item's row in a `lookup` table.
        self.schemes = np.array(
            [
                number(coding.codes(item, count)) if item in coding.special else by_count[count]
                for item, count in zip(items, self._counts, strict=True)
            ],
            dtype=np.intp,
        )
        self._codes = [dict(s) | dict.fromkeys(coding.unanswered, UNANSWERED) for s in schemes]
        self._refused: set[tuple[int, str]] = set()
        self._has_zero = self._has_answers = False
        self._silent, self._first_silent = 0, None

    def lookup(self, vocabulary: Sequence[str]) -> Ints:
        """(schemes, vocabulary): each code's category, or UNANSWERED, or INVALID."""
        words = list(map(spelling, vocabulary))
        table = [[codes.get(word, INVALID) for word in words] for codes in self._codes]
        return np.array(table, np.int8).reshape(len(self._codes), len(words))

    def observe(self, categories: Ints) -> None:
        """Take note of decoded answers, for the warning about codes that start at 1."""
        if not self._has_zero:
            self._has_zero = bool((categories == 0).any())
            self._has_answers |= bool((categories > 0).any())

    def observe_silent(self, ids: pl.Series) -> None:
        """Take note of people with no answers: such a row may be a footnote."""
        self._silent += len(ids)
        self._first_silent = self._first_silent or next(iter(ids), None)

    def refuse(self, row: int, item: int, code: str) -> None:
        """Note an undeclared code, once for each item."""
        if (item, code) not in self._refused:
            self._refused.add((item, code))
            cause = self.coding.complaint(self.items[item], code, self._counts[item])
            self.fault(f"row {row} (item {self.items[item]}): {cause}")

    def fault(self, message: str) -> None:
        self.faults.append(f"{self.name}, {message}")
        if len(self.faults) >= MOST_PROBLEMS:
            raise Problems(self.faults)

    def finish(self) -> None:
        """Raise the faults found, or warn of what looks undeclared."""
        if self.faults:
            raise Problems(self.faults)
        if self._silent:
            others = f" and {self._silent - 1:,} more" * (self._silent > 1)
            caution(f"{self.name} has no answers for {self._first_silent!r}{others}.")
        coding = self.coding
        declared = "lowest" in coding.model_fields_set or coding.key or coding.recode
        if self._has_answers and not self._has_zero and not declared:
            caution(
                f"{self.name} has no answer of 0, and categories count from 0. "
                "If its codes start at 1, set lowest = 1; if not, lowest = 0 says so."
            )
        unkeyed = [
            item
            for item, count in zip(self.items, self._counts, strict=True)
            if count in (2, MAX_CATEGORIES) and item not in coding.special
        ]
        if coding.key and unkeyed:
            caution(f"the key leaves out {listing(unkeyed)}, so those codes were read as scores.")


def factorise(column: pl.Series) -> tuple[list[str], Ints]:
    """The distinct texts in order of appearance, with "" for null, and each cell's place there."""
    labels = column.fill_null("").cast(pl.Categorical)
    distinct = labels.unique(maintain_order=True)
    codes = distinct.to_physical().to_numpy()
    places = np.zeros(codes.max(initial=0) + 1, np.int32)
    places[codes] = np.arange(len(codes))
    return distinct.to_list(), places[labels.to_physical().to_numpy()]
