"""What every route through a panel must cover."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive.assembly.blueprint import Blueprint, Progress
from ogive.assembly.conflicts import Requirement
from ogive.assembly.objective import ONE_ITEM
from ogive.assembly.rows import counting
from ogive.assembly.solver.program import SLACK, Row


class RouteContent(NamedTuple):
    """A blueprint, or each item's area with the areas' shares, or neither."""

    blueprint: Blueprint | None = None
    proportions: tuple[Ints, Floats] | None = None

    def requirements(self, length: int) -> list[Requirement]:
        """On a route of this length. A share is met by either whole number next to it."""
        if self.proportions is None:
            return list(self.blueprint.requirements) if self.blueprint else []
        area, shares = self.proportions
        rows = [
            counting(np.flatnonzero(area == number), math.floor(due + 1e-6), math.ceil(due - 1e-6))
            for number, due in enumerate([*shares * length, 0])
        ]
        return [Requirement("[content] proportions", rows)]

    def by_stage(self, lengths: Sequence[int], usable: Mask, deadline: float) -> Mask:
        """(stages, items): the usable items, less those that the order keeps out of each stage."""
        allowed, ends = np.tile(usable, (len(lengths), 1)), np.cumsum(lengths)
        if not (blueprint := self.blueprint):
            return allowed
        scored, total = blueprint.columns.scored, int(ends[-1])
        anything, whole = Progress(np.zeros_like(scored), scored), range(total, total + 1)

        def fewest_before(ranks: Floats, rank: float) -> int:
            before = ranks < rank
            test = blueprint.best(anything, -before.astype(float), ONE_ITEM, whole, deadline)
            return int(before[test].sum())

        # The second pass counts from the end of the test.
        for sign, places in ((1, ends), (-1, total - ends + lengths)):
            ranks = sign * blueprint.ordering.rank
            levels = np.unique(ranks[~np.isnan(ranks)])
            for stage, room in enumerate(places):
                first_out = bisect_left(levels, room, key=partial(fewest_before, ranks))
                allowed[stage] &= ~np.isin(ranks, levels[first_out:])
        return allowed

    def fault(self, modules: Sequence[Ints]) -> str | None:
        """What is wrong with the route through these modules, if anything."""
        columns = items = np.concatenate(modules)
        if self.blueprint:
            passage_of, table = self.blueprint.ordering.passage_of, self.blueprint.columns
            passages = np.concatenate([np.unique(passage_of[module]) for module in modules])
            passages, counts = np.unique(passages[passages >= 0], return_counts=True)
            for passage in passages[counts > 1]:
                return f"splits the passage {table.passages.ids[passage]} between modules"
            if self.blueprint.progress(items, table.scored) is None:
                return "splits a passage or breaks the blueprint's order"
            columns = np.concatenate([items, len(passage_of) + passages])
        for label, rows in self.requirements(len(items)):
            if not all(_holds(row, columns) for row in rows):
                return f"does not meet {label}"
        return None


def _holds(row: Row, chosen: Ints) -> bool:
    return bool(row.low - SLACK <= row.values @ np.isin(row.columns, chosen) <= row.high + SLACK)
