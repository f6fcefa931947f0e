"""Many people's answers, held densely or sparsely and read a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive._core.arrays import Ints
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive._core.workers import in_order, spans

#: In place of a category: no answer; and no answer to an item that is known to have been given.
UNANSWERED, SKIPPED, TIMED_OUT = -1, -2, -3


class HasCategories(Protocol):
    """What answers are checked against: a bank."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def categories(self) -> Ints: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Responses(ABC):
    """People's responses as `read_responses` gives them: checked, and coded as categories from 0.

    Attributes
    ----------
    item_ids : sequence of str
        The items: a bank's, where there is one.
    ids : sequence of str, or None
        Each person's id.
    extras : dict
        The source's other columns, with one value per person.
    labels : dict
        For each column whose codes an SPSS or Stata file labels, the label of each code.

    Examples
    --------
    >>> responses = ogive.read_responses({"id": ["p1", "p2"], "Q1": [1, 0], "Q2": [None, 1]})
    >>> responses.matrix(range(2)).tolist()  # A negative value is no answer.
    [[1, -1], [0, 1]]
    """

    item_ids: Sequence[str]
    ids: Sequence[str] | None = None
    extras: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The other reading of a file that does not say whether its blanks were skipped or not given.
    if_skipped: "Responses | None" = None

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def longest(self) -> int:
        """No person has more answers than this."""

    @abstractmethod
    def block(self, people: range) -> tuple[Ints, Ints]:
        """Item positions (int32) and answers (int8, padded with UNANSWERED) for each person."""

    def labelled(self, column: str) -> Sequence[Any]:
        """One of `extras`, with labels in place of the codes that have them."""
        values, labels = self.extras[column], self.labels.get(column)
        return [labels.get(value, value) for value in values] if labels else values

    def part(self, people: range) -> "Responses":
        """These people's answers alone, without their ids or extras."""
        return replace(
            self._part(people), if_skipped=self.if_skipped and self.if_skipped.part(people)
        )

    def _part(self, people: range) -> "Responses":
        items, values = self.block(people)
        filled = values != UNANSWERED
        offsets = np.append(0, filled.sum(axis=1).cumsum())
        return SparseResponses(
            item_ids=self.item_ids, offsets=offsets, items=items[filled], values=values[filled]
        )

    def matrix(self, people: range) -> Ints:
        """These people's answers, one column per item."""
        items, values = self.block(people)
        matrix = np.full((len(people), len(self.item_ids)), UNANSWERED, np.int8)
        rows, columns = np.nonzero(values != UNANSWERED)
        matrix[rows, items[rows, columns]] = values[rows, columns]
        return matrix


@dataclass(frozen=True, kw_only=True, eq=False)
class DenseResponses(Responses):
    """`values` is (people, items) int8, with UNANSWERED for gaps."""

    values: Ints

    @classmethod
    def from_array(cls, array: ArrayLike, bank: HasCategories) -> "DenseResponses":
        """Check an array in bank order: integers, or floats with NaN for unanswered."""
        given = numbers_in(array)
        if given.ndim != 2 or given.shape[1] != len(bank.ids):
            shape = f"(people, {len(bank.ids)})"
            raise InputError(f"responses have shape {given.shape}, but the bank needs {shape}.")
        values = np.empty(given.shape, np.int8)

        def narrow(people: range) -> None:
            rows = slice(people.start, people.stop)
            block = np.ascontiguousarray(given[rows], np.result_type(given.dtype, np.int64))
            if (fault := _narrow(block, bank.categories, values[rows])) >= 0:
                wrong = (values[rows][fault] != block[fault]) & ~np.isnan(block[fault])
                item = int(np.argmax(wrong | (block[fault] < 0)))
                raise InputError(
                    f"responses, row {people[fault] + 1} (item {bank.ids[item]}): "
                    f"{block[fault, item]:g} is not a category; they run from 0 to "
                    f"{bank.categories[item] - 1}, and NaN is unanswered."
                )

        list(in_order(narrow, spans(0, len(given), 1 + 2**20 // len(bank.ids))))
        return cls(item_ids=bank.ids, values=values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def longest(self) -> int:
        return len(self.item_ids)

    def block(self, people: range) -> tuple[Ints, Ints]:
        items = np.tile(np.arange(self.longest, dtype=np.int32), (len(people), 1))
        return items, self.matrix(people)

    def _part(self, people: range) -> Responses:
        return DenseResponses(item_ids=self.item_ids, values=self.matrix(people))

    def matrix(self, people: range) -> Ints:
        return np.require(self.values[people.start : people.stop], np.int8, ["C", "W"])


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseResponses(Responses):
    """Person i gave `values[offsets[i]:offsets[i + 1]]` to the same slice of `items`."""

    offsets: Ints
    items: Ints
    values: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max(initial=0))

    def block(self, people: range) -> tuple[Ints, Ints]:
        offsets = self.offsets[people.start : people.stop + 1]
        counts = np.diff(offsets)
        if len(counts) and counts.min() == counts.max():
            at, shape = slice(offsets[0], offsets[-1]), (len(counts), counts[0])
            return self.items[at].astype(np.int32).reshape(shape), self.values[at].astype(
                np.int8
            ).reshape(shape)
        filled = np.arange(counts.max(initial=0)) < counts[:, None]
        items = np.zeros(filled.shape, np.int32)
        values = np.full(filled.shape, UNANSWERED, np.int8)
        items[filled] = self.items[offsets[0] : offsets[-1]]
        values[filled] = self.values[offsets[0] : offsets[-1]]
        return items, values


def numbers_in(array: ArrayLike) -> NDArray[Any]:
    try:
        if np.ma.isMaskedArray(array):
            return np.ma.filled(np.ma.asarray(array, dtype=float), np.nan)
        given = np.asarray(array)
        return np.atleast_2d(given if given.dtype.kind in "biuf" else given.astype(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"responses must be a rectangular array of numbers: {error}.") from None


@kernel
def _narrow(given: NDArray[Any], categories: Ints, values: Ints) -> int:
    """Copy valid answers to `values`. Returns the first row with an invalid one, or -1."""
    for row in range(given.shape[0]):
        faults = 0
        for item in range(given.shape[1]):
            value = given[row, item]
            valid = (value >= 0) & (value < categories[item]) & (value == int(value))
            values[row, item] = int(value) if valid else UNANSWERED
            faults += (not valid) & (value == value)
        if faults:
            return row
    return -1
