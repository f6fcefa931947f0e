"""Shadow tests (van der Linden and Reese, 1998).

Before each item, the best whole test is assembled that meets the blueprint and holds the items
given so far. The next item comes from it, so some way to finish always remains.
"""

from collections.abc import Iterator
from time import monotonic
from typing import Self

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive.assembly.blueprint import Blueprint, Progress
from ogive.assembly.conflicts import Requirement
from ogive.assembly.objective import GAP, ONE_ITEM, favouring, objective_of
from ogive.assembly.solver.highs import OutOfTime
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.candidates import Candidates, Preference, Subset
from ogive.rules.constraints.base import Constraint, Outline
from ogive.rules.constraints.content import Content
from ogive.rules.constraints.opening import Opening
from ogive.rules.constraints.shadow_length import wanted_lengths
from ogive.rules.stopping.reasons import CONTINUES, StopReasons
from ogive.rules.stopping.settings import Stop


class ShadowTest(Constraint):
    """Holds every test to a blueprint, which no other rule may break.

    Each examinee's last feasible test is kept in memory. It shows that the test can go on, and
    stands in when a solve runs out of time, but has no other say in which item comes next.
    """

    table, settings = "content", Content
    stop_reasons = ("blueprint_infeasible",)

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint, self.max_items = blueprint, blueprint.max_items

    @classmethod
    def of(cls, settings: Content, bank: Bank) -> Self | None:
        blueprint = settings.blueprint(bank)
        return cls(blueprint) if blueprint else None

    def default_stop(self, usual: Stop) -> Stop:
        """The usual rules, at the blueprint's length."""
        shortest, longest = self.blueprint.shortest, self.blueprint.longest
        if shortest == longest:
            return Stop(max_items=longest)
        return Stop(se=usual.se, max_items=self.max_items or max(usual.max_items or 0, shortest))

    def prepare(self, outline: Outline) -> None:
        opening, self._stopping = outline.constraints.find(Opening), outline.stopping
        self._opening = opening.items if opening else np.empty(0, np.int32)
        blueprint, stop = self.blueprint, outline.stopping.settings
        scored, further = blueprint.columns.scored, list[Requirement]()
        if (stop.max_items or blueprint.longest) < blueprint.longest:
            label = f"[stop] max_items = {stop.max_items}"
            further.append(blueprint.count_of(label, scored, 0, stop.max_items or 0))
        if stop.min_items > blueprint.shortest:
            label = f"[stop] min_items = {stop.min_items}"
            further.append(blueprint.count_of(label, scored, stop.min_items, np.inf))
        if (scored & ~outline.pool).any():
            further.append(blueprint.confined_to(outline.pool))
        if opening:
            further.append(self._opening_requirement())
        unchanged = blueprint.shortest, blueprint.longest
        self.shortest, self.longest = blueprint.lengths(further) if further else unchanged
        outline.fewest, outline.longest, outline.blueprint = self.shortest, self.longest, blueprint

    def narrow(self, candidates: Candidates) -> None:
        """Require the items of each examinee's shadow test that may come next."""
        cohort, merit, preferences = candidates.cohort, candidates.merit(), candidates.preferences
        closing = self._stopping.rules_met(cohort) != CONTINUES
        lengths = wanted_lengths(cohort, self._stopping.settings, closing)
        # A merit of NaN stays in sight, for the pick to refuse.
        offered = np.isnan(merit) & cohort.available
        for row, history, progress, last in self._examinees(cohort):
            if not progress or self._keep_feasible(progress, last) <= 0:
                continue
            if len(due := self._opening[cohort.available[row, self._opening]]):
                opened = self.blueprint.progress(np.append(history, due), cohort.available[row])
                if opened and self._keep_feasible(opened, last) >= 0:
                    offered[row, due[0]] = True
                    continue
                cohort.note("opening_gave_way", np.array([row]))
            try:
                objective = self._objective(progress, merit[row], preferences, row)
                _store(self._shadow_test(progress, objective, lengths[row]), last)
            except OutOfTime:
                cohort.note("blueprint_timed_out", np.array([row]))
            planned = np.flatnonzero(last > progress.must)
            offered[row, self.blueprint.ordering.may_follow(history, planned)] = True
        candidates.require(Subset.of(offered))

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> None:
        left, met = self._items_left(cohort), self._satisfied(cohort, reasons.codes() != CONTINUES)
        reasons.end(left == 0, "bank_exhausted")
        reasons.end(cohort.given >= self.longest, "max_items")
        reasons.end(left < 0, "blueprint_infeasible")
        reasons.postpone(~met)
        # The clock is the one rule that does not wait for the blueprint.
        if (cut_short := reasons.reached("time_limit") & ~met).any():
            cohort.note("blueprint_unmet", cut_short)

    def _opening_requirement(self) -> Requirement:
        blueprint, label, size = self.blueprint, "[select] opening", len(self._opening)
        if (after := blueprint.progress(self._opening, blueprint.columns.scored)) is None:
            raise InputError(f"{label} splits a passage or breaks an order. Rearrange it.")
        given = blueprint.count_of(label, after.must, size, size)
        return Requirement(label, given.rows + blueprint.count_of(label, ~after.may, 0, 0).rows)

    def _items_left(self, cohort: Cohort) -> Ints:
        """How many more items each has in some feasible test: 0 only at a dead end, -1 if none."""
        states = self._examinees(cohort)
        return np.array([self._keep_feasible(at, last) if at else -1 for _, _, at, last in states])

    def _satisfied(self, cohort: Cohort, asked: Mask) -> Mask:
        """Of the examinees asked about, those whose test may end here."""
        met = np.zeros(len(cohort), bool)
        for row, _, progress, _ in self._examinees(
            cohort, asked & (cohort.given >= self.blueprint.shortest)
        ):
            met[row] = progress and self.blueprint.meets(progress.must)
        return met

    def _examinees(
        self, cohort: Cohort, among: Mask | None = None
    ) -> Iterator[tuple[int, Ints, Progress | None, Mask]]:
        """Each one's row, items so far, progress, and a view of the last feasible test."""
        if "shadow" not in cohort.memory:
            cohort.memory["shadow"] = np.zeros_like(cohort.available)
        for row in range(len(cohort)) if among is None else np.flatnonzero(among).tolist():
            history = cohort.items[row, : cohort.length]
            progress = self.blueprint.progress(history, cohort.available[row])
            yield row, history, progress, cohort.memory["shadow"][row]

    def _keep_feasible(self, progress: Progress, last: Mask) -> int:
        """Make `last` a test that fits, and goes on if any does. Returns its items left, or -1."""
        fits = not ((progress.must > last).any() or (last > progress.may).any())
        size, given = int(np.count_nonzero(last)), int(np.count_nonzero(progress.must))
        if fits and (size > given or size == self.longest):
            return size - given
        with self.blueprint.setup_deadline() as deadline:
            test = self._furthest(progress, 1, given, deadline)
        _store(test, last)
        return len(test) - given if len(test) else -1

    def _furthest(self, progress: Progress, sign: int, least: int, deadline: float) -> Ints:
        """The longest test or the shortest, by `sign`, with at least so many items."""
        lengths = range(max(least, self.blueprint.shortest), self.longest + 1)
        return self.blueprint.best(
            progress, np.where(progress.may, sign, 0.0), ONE_ITEM, lengths, deadline
        )

    def _objective(
        self, progress: Progress, merit: Floats, preferences: list[Preference], row: int
    ) -> Floats:
        """The merits, outweighed by each preference as far as the blueprint allows."""
        objective = objective_of(merit, progress.may > progress.must)
        to_come = self.longest - int(np.count_nonzero(progress.must))
        for subset, _, whole_test in reversed(preferences):
            objective = favouring(objective, subset.mask(row), to_come if whole_test else 1)
        return objective

    def _shadow_test(self, progress: Progress, objective: Floats, length: float) -> Ints:
        """The best test of the length wanted, or else of the next longer, or else the longest."""
        deadline, given = (
            monotonic() + self.blueprint.time_limit,
            int(np.count_nonzero(progress.must)),
        )

        def best_of(length: int) -> Ints:
            gap = GAP * (length - given)
            return self.blueprint.best(
                progress, objective, gap, range(length, length + 1), deadline
            )

        wanted = int(min(max(length, self.blueprint.shortest), self.longest))
        if len(test := best_of(wanted)):
            return test
        longer = self._furthest(progress, -1, wanted + 1, deadline)
        return best_of(len(longer) or len(self._furthest(progress, 1, given, deadline)))


def _store(test: Ints, last: Mask) -> None:
    if len(test):
        last[:] = False
        last[test] = True
