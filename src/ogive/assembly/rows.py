"""From constraints to the rows of a program, with a column for each item and then each passage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.assembly.attributes import Attributes
from ogive.assembly.conditions import matches
from ogive.assembly.constraint import ContentConstraint
from ogive.assembly.passages import BOUNDS
from ogive.assembly.solver.program import Row


def counting(columns: Ints, low: float, high: float) -> Row:
    return Row(columns, np.ones(len(columns)), low, high)


@dataclass(eq=False)
class Columns:
    """What a test is made of. `passage_of` is -1 for an item that stands alone."""

    items: Attributes
    scored: Mask
    passage_of: Ints
    passages: Attributes

    def __len__(self) -> int:
        return len(self.items) + len(self.passages)

    @lazy
    def members(self) -> dict[int, Ints]:
        """The items of each passage, by the passage's own column."""
        places = range(len(self.passages))
        return {len(self.items) + at: np.flatnonzero(self.passage_of == at) for at in places}

    def links(self) -> Iterator[Row]:
        """A passage is given if and only if one of its items is."""
        for passage, items in self.members.items():
            yield from _if_given(passage, counting(items, 1, np.inf))
            # A row for each item relaxes far more tightly than one for their sum.
            for item in items:
                yield Row(np.array([item, passage]), np.array([1.0, -1.0]), -np.inf, 0)

    def own_bounds(self) -> Iterator[tuple[str, list[Row]]]:
        """The bounds that single passages set on their items, each with a label."""
        least, most = (self.passages[name].numbers for name in BOUNDS)
        for at, (passage, items) in enumerate(self.members.items()):
            low, high = np.fmax(least[at], 0), np.fmin(most[at], len(items))
            label = f"passage {self.passages.ids[at]} ({low:g} to {high:g} items)"
            if least[at] > most[at]:
                raise InputError(f"{label}: min_items is above max_items.")
            if low > 1 or high < len(items):
                yield label, list(_if_given(passage, counting(items, low, high)))

    def rows(self, constraint: ContentConstraint) -> Iterator[Row]:
        """The rows that make any constraint but an order hold."""
        about_items = constraint.what == "items"
        table, first = (self.items, 0) if about_items else (self.passages, len(self.items))
        chosen = self.scored if about_items else np.ones(len(table), bool)
        if constraint.where:
            chosen = chosen & matches(constraint.where, table)
        if not chosen.any():
            trials = " that is scored" if about_items and not self.scored.all() else ""
            advice = "Correct the condition, or remove the whole constraint."
            raise InputError(f"no {table.noun}{trials} matches. {advice}")
        values = np.ones(len(self))
        if constraint.attribute:
            values[first : first + len(table)] = table.filled(constraint.attribute, chosen).numbers
        if constraint.within_passages:
            for passage, items in self.members.items():
                for row in _rows_for(constraint, items[chosen[items]], values):
                    yield from _if_given(passage, row)
            return
        groups: list[Ints] = [np.flatnonzero(chosen)]
        if constraint.per:
            groups = _levels(table, constraint.per, chosen)
        for group in groups:
            yield from _rows_for(constraint, first + group, values)


def _levels(table: Attributes, name: str, chosen: Mask) -> list[Ints]:
    """The chosen rows at each level that they have of an attribute."""
    rows = np.flatnonzero(chosen & table[name].known)
    if not len(rows):
        raise InputError(f"no {table.noun} that matches has a {name}.")
    levels = np.unique(table[name].sortable[rows], return_inverse=True)[1]
    return np.split(rows[np.argsort(levels, kind="stable")], np.bincount(levels).cumsum()[:-1])


def _rows_for(constraint: ContentConstraint, group: Ints, values: Floats) -> Iterator[Row]:
    low, high = constraint.bounds
    match constraint.type:
        case "count":
            yield counting(group, low, high)
        case "sum":
            yield _scaled(group, values[group], low, high)
        case "mean":  # mean ≥ low just where Σ (value − low) ≥ 0, whatever the number chosen
            if low > -np.inf:
                yield _scaled(group, values[group] - low, 0, np.inf)
            if high < np.inf:
                yield _scaled(group, values[group] - high, -np.inf, 0)
        case "include":
            yield counting(group, len(group), np.inf)
        case "exclude":
            yield counting(group, -np.inf, 0)
        case "enemies":
            yield counting(group, -np.inf, 1)
        case "all_or_none":
            for other in group[1:]:
                yield Row(np.array([group[0], other]), np.array([1.0, -1.0]), 0, 0)


def _scaled(columns: Ints, values: Floats, low: float, high: float) -> Row:
    """With values near 1, so that tolerances mean the same in any unit."""
    unit = 2.0 ** np.frexp(np.abs(values).max(initial=0))[1]
    return Row(columns, values / unit, low / unit, high / unit)


def _if_given(passage: int, row: Row) -> Iterator[Row]:
    """A row on a passage's items, binding only when the passage is given."""
    columns = np.append(row.columns, passage)
    if row.low > -np.inf:
        yield Row(columns, np.append(row.values, -row.low), 0, np.inf)
    if row.high < np.inf:
        yield Row(columns, np.append(row.values, -row.high), -np.inf, 0)
