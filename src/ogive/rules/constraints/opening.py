"""Items that every test begins with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive.irt import Bank
from ogive.rules.candidates import NO_ITEM, Candidates
from ogive.rules.constraints.base import Constraint, Outline
from ogive.rules.selection.settings import Select


@dataclass(eq=False)
class Opening(Constraint):
    items: Ints

    table, settings = "select", Select

    @classmethod
    def of(cls, settings: Select, bank: Bank) -> Self | None:
        return cls(bank.positions(settings.opening)) if settings.opening else None

    def prepare(self, outline: Outline) -> None:
        for item in self.items[~outline.pool[self.items]]:
            name = outline.bank.ids[item]
            raise InputError(f"opening: item {name} is not one that may be selected.")

    def narrow(self, candidates: Candidates) -> None:
        if (left := candidates.cohort.available[:, self.items]).any():
            due = self.items[left.argmax(axis=1)]
            candidates.prescribe(np.where(left.any(axis=1), due, NO_ITEM))
