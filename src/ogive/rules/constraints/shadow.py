"""Shadow tests (van der Linden and Reese, 1998).

Before each item, the best whole test is assembled that meets the blueprint and holds the items
given so far. The next item comes from it, so some way to finish always remains.
"""

from collections.abc import Iterator
from time import monotonic
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.assembly.blueprint import Model, Progress
from ogive.assembly.conflicts import Demand
from ogive.assembly.objective import GAP, ONE_ITEM, favouring, worth_of
from ogive.assembly.solver.highs import OutOfTime
from ogive.cohort import Cohort
from ogive.rules.stopping.settings import Stop


class Wishes(NamedTuple):
    """What other rules want of each examinee's shadow test, as far as the blueprint lets them.

    `allowed` and `preferred` are (examinees, items): those within the exposure cap, and those that
    selection would like next, strongest wish first.
    """

    lengths: Floats
    allowed: Mask | None
    preferred: list[Mask]


class Blueprint:
    """Constraints on the whole test, which no other rule may break.

    Each examinee's last feasible test is kept in memory. It shows that the test can go on, and
    stands in when a solve runs out of time, but has no other say in which item comes next.
    """

    def __init__(self, model: Model, pool: Mask, opening: Ints, stop: Stop) -> None:
        self.model, self.opening = model, opening
        scored, further = model.columns.scored, list[Demand]()
        if (stop.max_items or model.longest) < model.longest:
            label = f"[stop] max_items = {stop.max_items}"
            further.append(model.count_of(label, scored, 0, stop.max_items or 0))
        if stop.min_items > model.shortest:
            label = f"[stop] min_items = {stop.min_items}"
            further.append(model.count_of(label, scored, stop.min_items, np.inf))
        if (scored & ~pool).any():
            further.append(model.confined_to(pool))
        if len(opening):
            further.append(self._opening_demand())
        unchanged = model.shortest, model.longest
        self.shortest, self.longest = model.lengths(further) if further else unchanged

    def _opening_demand(self) -> Demand:
        model, label, size = self.model, "[select] opening", len(self.opening)
        if (after := model.progress(self.opening, model.columns.scored)) is None:
            raise InputError(f"{label} splits a passage or breaks an order. Rearrange it.")
        given = model.count_of(label, after.must, size, size)
        return Demand(label, given.rows + model.count_of(label, ~after.may, 0, 0).rows)

    def items_left(self, cohort: Cohort) -> Ints:
        """How many more items each has in some feasible test: 0 only at a dead end, -1 if none."""
        states = self._examinees(cohort)
        return np.array([self._keep_feasible(at, last) if at else -1 for _, _, at, last in states])

    def satisfied(self, cohort: Cohort, asked: Mask) -> Mask:
        """Of the examinees asked about, those whose test may end here."""
        met = np.zeros(len(cohort), bool)
        for row, _, progress, _ in self._examinees(
            cohort, asked & (cohort.given >= self.model.shortest)
        ):
            met[row] = progress and self.model.meets(progress.must)
        return met

    def narrow(self, cohort: Cohort, merit: Floats, wishes: Wishes) -> Mask:
        """The items of each examinee's shadow test that may come next."""
        # A merit of NaN stays in sight, for the pick to refuse.
        offered = np.isnan(merit) & cohort.available
        for row, history, progress, last in self._examinees(cohort):
            if not progress or self._keep_feasible(progress, last) <= 0:
                continue
            if len(due := self.opening[cohort.available[row, self.opening]]):
                opened = self.model.progress(np.append(history, due), cohort.available[row])
                if opened and self._keep_feasible(opened, last) >= 0:
                    offered[row, due[0]] = True
                    continue
                cohort.note("opening_gave_way", np.array([row]))
            try:
                _store(self._shadow(progress, merit[row], wishes, row), last)
            except OutOfTime:
                cohort.note("blueprint_timed_out", np.array([row]))
            planned = np.flatnonzero(last > progress.must)
            offered[row, self.model.sequence.may_follow(history, planned)] = True
        return offered

    def pause(self, cohort: Cohort, coming: Ints) -> Ints:
        """For trial items: how many places after the coming item may lie inside its passage.

        It is -1 where a trial item would split a passage now, or needlessly open the test.
        """
        passage_of, widest = self.model.sequence.passage_of, self.model.widest
        ahead = passage_of[coming]
        if cohort.length:
            barred = ahead == passage_of[cohort.items[:, cohort.length - 1]]
        else:
            barred = widest < self.shortest
        return np.where(ahead < 0, 0, np.where(barred, -1, widest - 1))

    def _examinees(
        self, cohort: Cohort, among: Mask | None = None
    ) -> Iterator[tuple[int, Ints, Progress | None, Mask]]:
        """Each one's row, items so far, progress, and a view of the last feasible test."""
        if "shadow" not in cohort.memory:
            cohort.memory["shadow"] = np.zeros_like(cohort.available)
        for row in range(len(cohort)) if among is None else np.flatnonzero(among).tolist():
            history = cohort.items[row, : cohort.length]
            progress = self.model.progress(history, cohort.available[row])
            yield row, history, progress, cohort.memory["shadow"][row]

    def _keep_feasible(self, progress: Progress, last: Mask) -> int:
        """Make `last` a test that fits, and goes on if any does. Returns its items left, or -1."""
        fits = not ((progress.must > last).any() or (last > progress.may).any())
        size, given = int(np.count_nonzero(last)), int(np.count_nonzero(progress.must))
        if fits and (size > given or size == self.longest):
            return size - given
        with self.model.patiently() as deadline:
            test = self._furthest(progress, 1, given, deadline)
        _store(test, last)
        return len(test) - given if len(test) else -1

    def _furthest(self, progress: Progress, sign: int, least: int, deadline: float) -> Ints:
        """The longest test or the shortest, by `sign`, with at least so many items."""
        lengths = range(max(least, self.model.shortest), self.longest + 1)
        return self.model.best(
            progress, np.where(progress.may, sign, 0.0), ONE_ITEM, lengths, deadline
        )

    def _shadow(self, progress: Progress, merit: Floats, wishes: Wishes, row: int) -> Ints:
        """The best test of the length wanted, or else of the next longer, or else the longest."""
        deadline, given = monotonic() + self.model.time_limit, int(np.count_nonzero(progress.must))
        worth = worth_of(merit, progress.may > progress.must)
        for preferred in reversed(wishes.preferred):
            worth = favouring(worth, preferred[row], 1)
        if wishes.allowed is not None:
            worth = favouring(worth, wishes.allowed[row], self.longest - given)

        def best_of(length: int) -> Ints:
            gap = GAP * (length - given)
            return self.model.best(progress, worth, gap, range(length, length + 1), deadline)

        wanted = int(min(max(wishes.lengths[row], self.model.shortest), self.longest))
        if len(test := best_of(wanted)):
            return test
        longer = self._furthest(progress, -1, wanted + 1, deadline)
        return best_of(len(longer) or len(self._furthest(progress, 1, given, deadline)))


def _store(test: Ints, last: Mask) -> None:
    if len(test):
        last[:] = False
        last[test] = True
