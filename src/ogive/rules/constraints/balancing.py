"""Content balancing (Kingsbury and Zara, 1989): the next item is from the area furthest behind."""

from typing import Self

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive._core.errors import InputError, suggestion
from ogive.irt import Bank
from ogive.rules.candidates import Candidates, Subset
from ogive.rules.constraints.base import Constraint
from ogive.rules.constraints.content import Content

_TIE = 1e-9


class ContentBalancing(Constraint):
    """`area` numbers each item's area as in `shares`. Items of no area have the next number."""

    table, settings = "content", Content

    def __init__(self, area: Ints, shares: Floats) -> None:
        self.area, self.shares, self.pool = area, shares, area < len(shares)
        self._by_area = np.argsort(area, kind="stable")
        self._starts = np.searchsorted(area[self._by_area], np.arange(len(shares) + 1))

    @classmethod
    def of(cls, settings: Content, bank: Bank) -> Self | None:
        if not (settings.attribute and settings.proportions):
            return None
        labels = np.array([str(value) for value in bank.attribute(settings.attribute)])
        known = sorted(set(labels[bank.scored].tolist()))
        for name in settings.proportions:
            if name not in known:
                hint = suggestion(name, known)
                raise InputError(f"no item has {settings.attribute} {name!r}.{hint}")
        shares = {name: share for name, share in settings.proportions.items() if share}
        area = np.full(len(bank), len(shares))
        for number, name in enumerate(shares):
            area[(labels == name) & bank.scored] = number
        return cls(area, np.array(list(shares.values())) / sum(shares.values()))

    def narrow(self, candidates: Candidates) -> None:
        cohort = candidates.cohort
        due, exhausted = self._due(cohort.items, cohort.length, cohort.available)
        if exhausted.any():
            cohort.note("content_area_exhausted", exhausted)
        candidates.prefer(Subset.of(due, groups=self.area))

    def form(self, ranking: Ints, length: int) -> Ints:
        """A fixed form: at each place, the first in `ranking` of the areas furthest behind."""
        left, form = np.isin(np.arange(len(self.area)), ranking), np.zeros(length, np.int32)
        for place in range(length):
            due, _ = self._due(form[None], place, left[None])
            form[place] = ranking[(due[0, self.area] & left)[ranking].argmax()]
            left[form[place]] = False
        return form

    def _due(self, items: Ints, length: int, available: Mask) -> tuple[Mask, Mask]:
        layout = self.area, self._by_area, self._starts
        return _areas_due(self.shares, *layout, items, length, available)


@kernel
def _areas_due(
    shares: Floats,
    area: Ints,
    by_area: Ints,
    starts: Ints,
    items: Ints,
    length: int,
    available: Mask,
) -> tuple[Mask, Mask]:
    """Each examinee's areas to go to next, and who is owed more from one that has run out."""
    areas = len(shares)
    due, exhausted = np.zeros((len(items), areas + 1), np.bool_), np.zeros(len(items), np.bool_)
    given, owed = np.empty(areas + 1, np.int64), np.empty(areas)
    for row in range(len(items)):
        for a in range(areas + 1):
            given[a] = 0
        for position in range(length):
            given[area[items[row, position]]] += 1
        most = most_possible = -np.inf
        for a in range(areas):
            owed[a] = shares[a] * (length - given[areas] + 1) - given[a]
            most = max(most, owed[a])
            at = starts[a]
            while at < starts[a + 1] and not available[row, by_area[at]]:
                at += 1
            if at == starts[a + 1]:
                owed[a] = -np.inf
            most_possible = max(most_possible, owed[a])
        for a in range(areas):
            due[row, a] = owed[a] >= most_possible - _TIE
        exhausted[row] = most > most_possible + _TIE
    return due, exhausted
