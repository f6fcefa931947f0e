"""A pilot: a bank with no parameters, given in overlapping blocks so that it can be calibrated."""

from hashlib import blake2b
from math import gcd
from typing import Self

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive.assembly.passages import passage_names
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.rules.constraints.base import Constraint, Outline
from ogive.rules.constraints.trials import Trial
from ogive.rules.stopping.reasons import StopReasons
from ogive.rules.stopping.settings import Stop

#: Forms are numbered modulo this, so a seed's low bits can count takers while the rest are random.
FORMS = 2**20


class Pilot(Constraint):
    """The items lie in a ring, in random order. Each form starts halfway through the one before.

    So consecutive forms share a block, which links them; each item comes early as often as late;
    and after any number of forms, no item has been given more than three times more than another.
    The ring is shuffled again whenever all its items have been given equally often.
    """

    table, settings = "trial", Trial

    def __init__(self, count: int | None) -> None:
        self.max_items = count

    @classmethod
    def of(cls, settings: Trial, bank: Bank) -> Self | None:
        can_be_asked = "text" in bank.attributes or settings.count
        return cls(settings.count) if can_be_asked and not bank.scored.any() else None

    def default_stop(self, usual: Stop) -> Stop:
        return Stop(max_items=self.max_items or usual.max_items)

    def prepare(self, outline: Outline) -> None:
        self._length = outline.fewest = outline.longest
        names = passage_names(outline.bank, outline.tables["content"].passage_attribute)
        #: What stays together in the ring: a passage's items, or else a single one.
        self._units = [
            f"passage {names[item]}" if item in names else f"item {item}"
            for item in outline.bank.ids
        ]

    def form(self, number: int) -> Ints:
        size = len(self._units)
        cycle, turn = divmod(number % FORMS, 2 * size // gcd(2 * size, self._length))
        keys = [
            blake2b(f"{cycle}/{unit}".encode(), digest_size=8).hexdigest() for unit in self._units
        ]
        ring = np.argsort(keys, kind="stable").astype(np.int32)
        return np.roll(ring, -(turn * self._length // 2))[: self._length]

    def assign(self, cohort: Cohort, number: int, allowed: Mask | None) -> None:
        """Give a cohort of one its form."""
        form = self.form(number)
        cohort.memory["form"] = (form if allowed is None else form[allowed[0, form]])[None]

    def substitute(self, cohort: Cohort, items: Ints) -> Ints:
        return self._remaining(cohort)[:1]

    def review_stop(self, cohort: Cohort, reasons: StopReasons) -> None:
        reasons.end(np.array([not len(self._remaining(cohort))]), "max_items")

    def _remaining(self, cohort: Cohort) -> Ints:
        form = cohort.memory["form"][0]
        remaining: Ints = form[~np.isin(form, cohort.items[0, : cohort.length])]
        return remaining
