"""Shadow tests (van der Linden and Reese, 1998).

Before each item, the best whole test is assembled that meets the blueprint and holds the items
given so far. The next item comes from it, so some way to finish always remains.
"""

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
        cohort, merit = candidates.cohort, candidates.merit()
        closing = self._stopping.rules_met(cohort) != CONTINUES
        lengths = wanted_lengths(cohort, self._stopping.settings, closing)
        progress, left = self._standing(cohort)
        objective = self._objective(progress, merit, candidates.preferences)
        histories, last = cohort.items[:, : cohort.length], cohort.memory["shadow"]
        given = progress.must.sum(axis=1).tolist()
        # A merit of NaN stays in sight, for the pick to refuse.
        offered = np.isnan(merit) & cohort.available
        for row in np.flatnonzero(left > 0).tolist():
            history, at = histories[row], progress.of(row)
            if len(due := self._opening[cohort.available[row, self._opening]]):
                opened = self.blueprint.progress(np.append(history, due), cohort.available[row])
                if opened and self._keep_feasible(opened, last[row]) >= 0:
                    offered[row, due[0]] = True
                    continue
                cohort.note("opening_gave_way", np.array([row]))
            try:
                test = self._shadow_test(at, objective[row], lengths[row], given[row])
            except OutOfTime:
                cohort.note("blueprint_timed_out", np.array([row]))
                test = history[:0]
            test = _store(test, last[row])
            offered[row, self.blueprint.ordering.may_follow(history, test[~at.must[test]])] = True
        candidates.require(Subset.of(offered))

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> None:
        progress, left = self._standing(cohort)
        met = (reasons.codes() != CONTINUES) & (cohort.given >= self.blueprint.shortest)
        for row in np.flatnonzero(met).tolist():
            met[row] = self.blueprint.meets(progress.must[row]) and left[row] >= 0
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

    def _standing(self, cohort: Cohort) -> tuple[Progress, Ints]:
        """Each one's progress, and how many more items each has in some feasible test.

        That is 0 only at a dead end, and -1 if no test is feasible.
        """
        if "shadow" not in cohort.memory:
            cohort.memory["shadow"] = np.zeros_like(cohort.available)
        histories, last = cohort.items[:, : cohort.length], cohort.memory["shadow"]
        progress, in_order = self.blueprint.progress_of_each(histories, cohort.available)
        fits, left = self._fit(progress, last)
        for row in np.flatnonzero(in_order > fits).tolist():
            left[row] = self._keep_feasible(progress.of(row), last[row])
        return progress, np.where(in_order, left, -1)

    def _fit(self, progress: Progress, last: Mask) -> tuple[Mask, Ints]:
        """Whether `last` can still be given and goes as far as need be, and its items left."""
        size, given = last.sum(axis=-1), progress.must.sum(axis=-1)
        clashes = ((progress.must > last) | (last > progress.may)).any(axis=-1)
        return ~clashes & ((size > given) | (size == self.longest)), size - given

    def _keep_feasible(self, progress: Progress, last: Mask) -> int:
        """Make `last` a test that fits, and goes on if any does. Returns its items left, or -1."""
        fits, left = self._fit(progress, last)
        if fits:
            return int(left)
        given = int(np.count_nonzero(progress.must))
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
        self, progress: Progress, merit: Floats, preferences: list[Preference]
    ) -> Floats:
        """The merits, outweighed by each preference as far as the blueprint allows."""
        objective = objective_of(merit, progress.may > progress.must)
        to_come = self.longest - progress.must.sum(axis=1)
        for subset, _, whole_test in reversed(preferences):
            objective = favouring(objective, subset.mask(), to_come if whole_test else 1)
        return objective

    def _shadow_test(
        self, progress: Progress, objective: Floats, length: float, given: int
    ) -> Ints:
        """The best test of the length wanted, or else of the next longer, or else the longest."""
        deadline = monotonic() + self.blueprint.time_limit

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


def _store(test: Ints, last: Mask) -> Ints:
    """Make `last` this test, unless it is empty. Returns the items that `last` then holds."""
    if not len(test):
        return np.flatnonzero(last)
    last[:] = False
    last[test] = True
    return test
