"""Answers as calibration holds them: one entry per answer, however many items there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.workers import spans
from ogive.irt import Responses, SparseResponses
from ogive.irt.checks import MAX_CATEGORIES

_SHARES = 8  # fixed, so that sums round alike on any number of cores
_LEAST_SHARE = 2**22  # nanoseconds


@dataclass(frozen=True, kw_only=True, eq=False)
class Answers(SparseResponses):
    """Without gaps, and in the types that the kernels take: int64, int32 and int8.

    `weights` are case weights: how many people each person counts as.
    """

    weights: Floats | None = None

    @classmethod
    def of(cls, responses: Responses) -> "Answers":
        if isinstance(responses, SparseResponses):
            every = cls(
                item_ids=responses.item_ids,
                offsets=np.array(responses.offsets, np.int64),
                items=np.array(responses.items, np.int32),
                values=np.array(responses.values, np.int8),
            )
            return every.where(every.values >= 0)
        offsets, items, values = _without_gaps(responses.matrix(range(len(responses))))
        return cls(item_ids=responses.item_ids, offsets=offsets, items=items, values=values)

    @lazy
    def counts(self) -> Ints:
        """(items, categories): how many gave each answer."""
        counts = _tally(self.items, self.values, len(self.item_ids))
        return counts[:, : max(2, self.values.max(initial=0) + 1)]

    @lazy
    def people(self) -> Ints:
        """Who gave each answer."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    @lazy
    def longest(self) -> int:
        return super().longest

    @lazy
    def case_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @lazy
    def answered(self) -> Mask:
        """The people who gave any answer."""
        return np.diff(self.offsets) > 0

    @lazy
    def size(self) -> float:
        """The total weight of those who answered."""
        return float(self.case_weights[self.answered].sum())

    @lazy
    def respondents(self) -> int:
        return int(np.count_nonzero(self.answered))

    def shares(self, work: int) -> list[range]:
        """The people in a few runs for threads. `work` is roughly the nanoseconds per answer."""
        count = min(_SHARES, 1 + len(self.values) * int(work) // _LEAST_SHARE)
        count = 1 << (count.bit_length() - 1)  # A power of two divides evenly among cores.
        return list(spans(0, len(self), -(-len(self) // count)))

    def on(self, item_ids: Sequence[str]) -> "Answers":
        """The answers to these items, which are renumbered in this order."""
        if tuple(item_ids) == tuple(self.item_ids):
            return self
        positions = {name: position for position, name in enumerate(item_ids)}
        items = np.array([positions.get(name, -1) for name in self.item_ids], np.int32)[self.items]
        return replace(self, item_ids=item_ids, items=items).where(items >= 0)

    def by(self, chosen: Mask) -> "Answers":
        """The answers of just these people."""
        kept = chosen[self.people]
        return Answers(
            item_ids=self.item_ids,
            offsets=np.append(0, np.cumsum(np.diff(self.offsets)[chosen])),
            items=self.items[kept],
            values=self.values[kept],
            weights=self.case_weights[chosen],
        )

    def by_trait(self, trait_of: Ints, traits: int) -> "Answers":
        """With an offset for each trait of each person, given each item's trait."""
        if traits == 1:
            return self
        runs = self.people.astype(np.int64) * traits + trait_of[self.items]
        order = np.argsort(runs, kind="stable")
        return Answers(
            item_ids=self.item_ids,
            offsets=np.append(0, np.bincount(runs, None, len(self) * traits).cumsum()),
            items=self.items[order],
            values=self.values[order],
        )

    def weighted(self, weights: Floats) -> "Answers":
        """With sampling weights, scaled to sum to Kish's effective sample size.

        Standard errors, priors and tests then count the information that the sample really has.
        """
        if weights.shape != (len(self),):
            raise InputError(f"there are {weights.size:,} weights for {len(self):,} people.")
        for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf))):
            found = "blank" if np.isnan(weights[row]) else weights[row]
            raise InputError(f"person {row + 1}: the weight is {found}, but must be 0 or more.")
        kept = self.where(weights[self.people] > 0)
        weights = weights * kept.answered / (weights.max() or 1)
        return replace(kept, weights=weights * weights.sum() / ((weights**2).sum() or 1))

    def recoded(self, categories: Ints) -> "Answers":
        """With each value v of item i replaced by `categories[i, v]`, where there is such a row."""
        count, width = self.counts.shape
        table = np.tile(np.arange(width, dtype=np.int8), (count, 1))
        table[: len(categories)] = categories[:, :width]
        if ((table == np.arange(width)) | (self.counts == 0)).all():
            return self
        return replace(self, values=table[self.items, self.values])

    def where(self, kept: Mask) -> "Answers":
        """Just these answers."""
        if kept.all():
            return self
        return replace(
            self,
            offsets=np.append(0, np.cumsum(kept))[self.offsets],
            items=self.items[kept],
            values=self.values[kept],
        )


@kernel
def _without_gaps(matrix: Ints) -> tuple[Ints, Ints, Ints]:
    people, width = matrix.shape
    offsets = np.zeros(people + 1, np.int64)
    for person in range(people):
        given = 0
        for item in range(width):
            given += matrix[person, item] >= 0
        offsets[person + 1] = offsets[person] + given
    items, values, at = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int8), 0
    for person in range(people):
        for item in range(width):
            if matrix[person, item] >= 0:
                items[at], values[at] = item, matrix[person, item]
                at += 1
    return offsets, items, values


@kernel
def _tally(items: Ints, values: Ints, count: int) -> Ints:
    counts = np.zeros((count, MAX_CATEGORIES), np.int64)
    for at in range(len(items)):
        counts[items[at], values[at]] += 1
    return counts
