"""The order of a test: ranks never fall, and a passage that has been left is over."""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.errors import InputError
from ogive.assembly.attributes import Attributes
from ogive.assembly.constraint import ContentConstraint
from ogive.assembly.rows import Columns


class Ordering(NamedTuple):
    """For each item: its passage or -1, its rank in the test, and its rank in its passage.

    An item whose rank is NaN may come at any point.
    """

    passage_of: Ints
    rank: Floats
    inner_rank: Floats

    @classmethod
    def free(cls, columns: Columns) -> "Ordering":
        unranked = np.full(len(columns.items), np.nan)
        return cls(columns.passage_of, unranked, unranked)

    def ordered(self, order: ContentConstraint, columns: Columns) -> "Ordering":
        """This ordering, keeping also to an order."""
        name, in_passage = str(order.attribute), self.passage_of >= 0
        if not np.isnan(self.inner_rank if order.within_passages else self.rank).all():
            raise InputError("another order already applies. Combine them in one attribute.")
        if order.within_passages:
            return self._replace(inner_rank=_ranks(columns.items, name, in_passage))
        if order.what == "passages":
            ranks = _ranks(columns.passages, name, np.ones(len(columns.passages), bool))
            return self._replace(rank=np.where(in_passage, ranks[self.passage_of], np.nan))
        rank = _ranks(columns.items, name, columns.scored)
        for passage, items in zip(columns.passages.ids, columns.members.values(), strict=True):
            if np.ptp(rank[items]):
                raise InputError(
                    f"the items of passage {passage} come together, but differ in {name}. "
                    "Order passages instead, or add per = 'passage'."
                )
        return self._replace(rank=rank)

    def may_follow(self, history: Ints, planned: Ints) -> Ints:
        """Those of the planned items that can come next without shutting out any other."""
        current = self.passage_of[history[-1]] if len(history) else -1
        passages = self.passage_of[planned]
        if current >= 0 and current in passages:
            planned = planned[passages == current]
        ranks = self.rank[planned]
        planned = planned[~(ranks > np.fmin.reduce(ranks, initial=np.inf))]
        passages, ranks = self.passage_of[planned], self.inner_rank[planned]
        if not np.isnan(ranks).all():
            waits = (passages[:, None] == passages) & (ranks[:, None] > ranks)
            planned = planned[~waits.any(axis=1)]
        return planned  # type: ignore[no-any-return]

    def arranged(self, items: Ints) -> Ints:
        """The items in an order in which they can be given, otherwise as they come."""
        history = items[:0]
        while len(items):
            item = self.may_follow(history, items)[0]
            history, items = np.append(history, item), items[items != item]
        return history


def _ranks(table: Attributes, name: str, rows: Mask) -> Floats:
    ranks = np.full(len(table), np.nan)
    ranks[rows] = np.unique(table.filled(name, rows).sortable[rows], return_inverse=True)[1]
    return ranks


@kernel
def exclude_passed(ordering: Ordering, histories: Ints, may: Mask) -> Mask:
    """Clear in `may` each item that can no longer follow. Returns which histories are in order."""
    in_order = np.empty(len(may), np.bool_)
    for row in range(len(may)):
        in_order[row] = _exclude_passed(ordering, histories[row], may[row])
    return in_order


@kernel
def _exclude_passed(ordering: Ordering, history: Ints, may: Mask) -> bool:
    passage_of, rank, inner_rank = ordering
    over = np.zeros(len(passage_of) + 1, np.bool_)  # by passage, counted from 1
    current, floor, inner_floor = -1, -np.inf, -np.inf
    for item in history:
        if passage_of[item] != current:
            over[current + 1] = current >= 0
            current, inner_floor = passage_of[item], -np.inf
        if over[current + 1] or rank[item] < floor or inner_rank[item] < inner_floor:
            return False
        floor = rank[item] if rank[item] > floor else floor
        inner_floor = inner_rank[item] if inner_rank[item] > inner_floor else inner_floor
    for item in range(len(passage_of)):
        passed = passage_of[item] == current and inner_rank[item] < inner_floor
        if over[passage_of[item] + 1] or rank[item] < floor or passed:
            may[item] = False
    return True
