"""Bifactor structure: one general trait, and at most one specific trait for each item."""

from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive.irt.bank import Bank


class BifactorStructure(NamedTuple):
    """The `general` trait, and each item's `specific` one, or the general one if it has none.

    `slopes` (items, 2) are on those two.
    """

    general: int
    specific: Ints
    slopes: Floats

    @classmethod
    def of(cls, bank: Bank) -> "BifactorStructure | None":
        """None unless there is one trait besides which no item measures two."""

        def build() -> "tuple[BifactorStructure | None]":
            measures = bank.slopes != 0
            shared = measures[measures.sum(axis=1) > 1].sum(axis=0) * len(bank)
            general = int((shared + measures.sum(axis=0)).argmax())
            measures[:, general] = False
            if measures.sum(axis=1).max() > 1:
                return (None,)
            specific = np.where(measures.any(axis=1), measures.argmax(axis=1), general)
            slopes = np.column_stack(
                [bank.slopes[:, general], (bank.slopes * measures).sum(axis=1)]
            )
            return (cls(general, specific, slopes),)

        return bank.derived("bifactor", build)[0]

    def separates(self, precisions: Floats) -> bool:
        """Whether the specific traits are independent given the general one, under these priors."""
        linked = (np.abs(precisions) > 1e-12 * precisions.max()).any(axis=0)
        linked[self.general] = linked[:, self.general] = False
        return not np.triu(linked, 1).any()


def general_trait(bank: Bank) -> int | None:
    """In a bifactor bank, the one trait that every item measures."""
    (common,) = np.nonzero(bank.slopes[bank.scored].all(axis=0))
    is_bifactor = len(bank.traits) > 1 and len(common) == 1
    return int(common[0]) if is_bifactor and np.count_nonzero(bank.slopes, 1).max() <= 2 else None
