"""Unscored trial items, slipped in at random places."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.draws import Purpose, uniforms
from ogive._core.errors import InputError
from ogive._core.settings import Settings, Whole
from ogive.cohort import Cohort
from ogive.irt import Bank


class Trial(Settings):
    """How many of the bank's trial items each test carries; by default one for five scored."""

    count: Whole | None = None

    def build(self, bank: Bank, span: int) -> "TrialPlan | None":
        """The plan for placing them among the first `span` scored items."""
        items = np.flatnonzero(~bank.scored).astype(np.int32)
        count = min(len(items), -(-span // 5)) if self.count is None else self.count
        if count > len(items):
            raise InputError(f"count is {count}, but the bank has {len(items)} trial items.")
        return TrialPlan(items, count, span) if count else None


@dataclass(frozen=True, eq=False)
class TrialPlan:
    items: Ints
    count: int
    span: int

    def begin(self, cohort: Cohort, allowed: Mask) -> None:
        cohort.memory["trials"] = allowed[:, self.items].copy()

    def due(self, cohort: Cohort, pause: Ints | int = 0) -> Ints:
        """The trial item that each examinee gets now, or -1.

        Those due in the next `pause` places come early. Where `pause` is negative, none comes.
        """
        left = cohort.memory["trials"].copy()
        if cohort.length:
            rows, columns = np.nonzero(~cohort.bank.scored[cohort.items[:, : cohort.length]])
            left[rows, np.searchsorted(self.items, cohort.items[rows, columns])] = False
        # Each comes after 1 to span - 1 scored items: never first, and never after the end.
        slots = np.ceil(uniforms(cohort.keys, Purpose.TRIAL_SLOT, self.count) * (self.span - 1))
        reached = np.where(pause < 0, -1, cohort.given + pause)
        owed = (slots <= reached[:, None]).sum(axis=1) > cohort.length - cohort.given
        order = uniforms(cohort.keys, Purpose.TRIAL_ITEM, len(self.items)) * left
        return np.where(owed & left.any(axis=1), self.items[order.argmax(axis=1)], np.int32(-1))
