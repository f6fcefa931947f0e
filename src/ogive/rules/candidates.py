"""The items that may come next, as the constraints narrow them.

A constraint states a `Subset`, which is small and can be tested one item at a time. So a pruned
search looks only at the items that it visits, and no (examinees, items) mask is built for it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined
from ogive.cohort import Cohort

NO_ITEM = -1


class Subset(NamedTuple):
    """Some items for each examinee: item i is in examinee e's if `table[rows[e], groups[i]]`."""

    table: Mask
    rows: Ints
    groups: Ints

    @classmethod
    def of(cls, table: Mask, *, rows: Ints | None = None, groups: Ints | None = None) -> "Subset":
        """By default the table has one row per examinee, and one column per item."""
        rows = np.arange(len(table)) if rows is None else rows
        groups = np.arange(table.shape[1]) if groups is None else groups
        # A kernel takes subsets as one tuple, whose members must have the same types.
        return cls(_plain(table, bool), _plain(rows, np.intp), _plain(groups, np.intp))

    def mask(self, examinees: Ints | slice | int = slice(None)) -> Mask:
        """(examinees, items)."""
        return self.table[self.rows[examinees]].take(self.groups, -1)

    def holds(self, items: Ints) -> Mask:
        """Whether each examinee's subset holds that examinee's one item."""
        return self.table[self.rows, self.groups[items]]


def _plain(array: Ints | Mask, kind: type) -> np.ndarray:
    array = np.ascontiguousarray(array, kind)
    return array if array.flags.writeable else array.copy()


Subsets = tuple[Subset, ...] | None


class Eligible(NamedTuple):
    """The items that are `available` and in all of `subsets`, in the form that kernels take."""

    available: Mask
    subsets: Subsets = None


@inlined
def in_subsets(subsets: Subsets, row: int, item: int) -> bool:
    within = True
    if subsets is not None:
        for subset in subsets:
            within &= subset.table[np.uintp(subset.rows[row]), np.uintp(subset.groups[item])]
    return within


class Preference(NamedTuple):
    """Items to keep to while any is eligible.

    `note` is counted for an examinee when none is. A preference is about the next item, or else
    about the `whole_test`, which matters to a constraint that plans ahead.
    """

    subset: Subset
    note: str | None = None
    whole_test: bool = False


class Candidates:
    """One step's eligible items. It starts with all that are available.

    A requirement always holds. Then comes an item that is prescribed, and then the preferences,
    strongest first: those of the constraints, in the order of stating, and last the selector's.
    """

    def __init__(
        self, cohort: Cohort, merit_of: Callable[[Cohort], Floats], selectors_own: list[Preference]
    ) -> None:
        self.cohort, self._merit_of = cohort, merit_of
        self._preferred: list[Preference] = []
        self._weakest = selectors_own
        self._required: list[Subset] = []
        #: The one item that each examinee gets, or NO_ITEM where it is left to merit.
        self.prescribed: Ints | None = None
        #: Every item's merit, once a constraint has asked for that.
        self.known_merit: Floats | None = None

    def require(self, subset: Subset) -> None:
        """Allow only these items."""
        self._required.append(subset)
        if self.prescribed is not None:
            self.prescribed[~subset.holds(self.prescribed)] = NO_ITEM

    def prescribe(self, items: Ints) -> None:
        """Settle the next item, which must be available. An earlier prescription stands."""
        items, earlier = items.astype(np.int32), self.prescribed
        for subset in self._required:
            items[~subset.holds(items)] = NO_ITEM
        self.prescribed = items if earlier is None else np.where(earlier < 0, items, earlier)

    def prefer(self, subset: Subset, note: str | None = None, whole_test: bool = False) -> None:
        """Keep to these items while any of them is eligible."""
        self._preferred.append(Preference(subset, note, whole_test))

    @property
    def preferences(self) -> list[Preference]:
        return self._preferred + self._weakest

    def merit(self) -> Floats:
        """(examinees, items)."""
        if self.known_merit is None:
            self.known_merit = self._merit_of(self.cohort)
        return self.known_merit

    def ideal(self) -> Eligible:
        """The items that meet every preference. Where there is one, nothing has to give way."""
        subsets = self._required.copy()
        for preference in self.preferences:
            subsets.append(preference.subset)
        return Eligible(self.cohort.available, tuple(subsets) or None)

    def note_against(self, items: Ints) -> None:
        """Count each preference that a prescribed item goes against."""
        for subset, note, _ in self.preferences:
            if note and (against := (items >= 0) & ~subset.holds(items)).any():
                self.cohort.note(note, against)

    def mask(self, rows: Ints) -> Mask:
        """(rows, items): the choice by merit, under each preference that leaves an item.

        `rows` must rise. The result may be the cohort's own array.
        """
        available = self.cohort.available
        eligible: Mask = available if len(rows) == len(available) else available.take(rows, 0)
        for subset in self._required:
            eligible = eligible & subset.mask(rows)
        for subset, note, _ in self.preferences:
            narrowed = eligible & subset.mask(rows)
            if len(empty := np.flatnonzero(~narrowed.any(axis=1))):
                narrowed[empty] = eligible[empty]
                if note:
                    self.cohort.note(note, rows[empty])
            eligible = narrowed
        return eligible

    def items(self, row: int) -> Ints:
        """The items that could come next for one examinee."""
        if self.prescribed is not None and self.prescribed[row] >= 0:
            return self.prescribed[row : row + 1]
        return np.flatnonzero(self.mask(np.array([row])))
