"""Unscored trial items, slipped in at random places."""

from typing import Self

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.draws import Purpose, uniforms
from ogive._core.errors import InputError
from ogive._core.settings import Settings, Whole
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.constraints.base import Constraint, Outline
from ogive.rules.constraints.retakes import UNSEEN


class Trial(Settings):
    """How many of the bank's trial items each test carries; by default one for five scored."""

    count: Whole | None = None


class TrialItems(Constraint):
    """Places `count` of the trial `items` among the first `span` scored items."""

    table, settings = "trial", Trial

    def __init__(self, items: Ints, count: int | None) -> None:
        self.items, self._stated_count = items, count

    @classmethod
    def of(cls, settings: Trial, bank: Bank) -> Self | None:
        items, count = np.flatnonzero(~bank.scored).astype(np.int32), settings.count
        if (count or 0) > len(items):
            raise InputError(f"count is {count}, but the bank has {len(items)} trial items.")
        return cls(items, count) if len(items) and count != 0 else None

    def prepare(self, outline: Outline) -> None:
        self.span = max(outline.shortest, (outline.longest + 1) // 2)
        self.count = self._stated_count or min(len(self.items), -(-self.span // 5))
        self._blueprint, self._fewest = outline.blueprint, outline.fewest

    def begin(self, cohort: Cohort, allowed: Mask | None) -> None:
        every = np.ones((len(cohort), len(self.items)), bool)
        cohort.memory["trials"] = every if allowed is None else allowed[:, self.items].copy()

    def substitute(self, cohort: Cohort, items: Ints) -> Ints:
        left = cohort.memory["trials"].copy()
        if cohort.length:
            rows, columns = np.nonzero(~cohort.bank.scored[cohort.items[:, : cohort.length]])
            left[rows, np.searchsorted(self.items, cohort.items[rows, columns])] = False
        # Each comes after 1 to span - 1 scored items: never first, and never after the end.
        slots = np.ceil(uniforms(cohort.keys, Purpose.TRIAL_SLOT, self.count) * (self.span - 1))
        reached = self._places_reached(cohort, items)
        owed = (slots <= reached[:, None]).sum(axis=1) > cohort.length - cohort.given
        order = uniforms(cohort.keys, Purpose.TRIAL_ITEM, len(self.items)) * left
        if (unseen := cohort.memory.get(UNSEEN)) is not None:
            order += unseen[:, self.items] & left
        return np.where(owed & left.any(axis=1), self.items[order.argmax(axis=1)], items)

    def _places_reached(self, cohort: Cohort, coming: Ints) -> Ints:
        """The last place whose trial item is due. Those that would split a passage come before it.

        It is -1 where a trial item would split a passage now, or needlessly open the test.
        """
        if not (blueprint := self._blueprint):
            return cohort.given
        passage_of, widest = blueprint.ordering.passage_of, blueprint.widest
        ahead = passage_of[coming]
        if cohort.length:
            barred = ahead == passage_of[cohort.items[:, cohort.length - 1]]
        else:
            barred = widest < self._fewest
        return np.where(ahead < 0, cohort.given, np.where(barred, -1, cohort.given + widest - 1))
