"""Keeping someone who takes a test again from the items that they have met."""

from typing import Self

import numpy as np

from ogive._core.arrays import Ints
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.candidates import Candidates, Subset
from ogive.rules.constraints.base import Constraint
from ogive.rules.constraints.exposure import ExposureSettings

#: In `cohort.memory`: (examinees, items), False where an item is to be avoided.
UNSEEN = "unseen"


class Retakes(Constraint):
    """Exposure to one person. Unlike `seen`, it never makes a test shorter or infeasible."""

    table, settings = "exposure", ExposureSettings

    @classmethod
    def of(cls, settings: ExposureSettings, bank: Bank) -> Self:
        return cls()

    @staticmethod
    def avoid(cohort: Cohort, items: Ints) -> None:
        cohort.memory[UNSEEN] = np.ones((len(cohort), len(cohort.bank)), bool)
        cohort.memory[UNSEEN][:, items] = False

    def narrow(self, candidates: Candidates) -> None:
        if (unseen := candidates.cohort.memory.get(UNSEEN)) is not None:
            candidates.prefer(Subset.of(unseen), "seen_item_repeated", whole_test=True)
