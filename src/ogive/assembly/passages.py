"""Passages: which items belong to which, and what is known about each."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive._core.stored import is_reopening
from ogive.assembly.attributes import Attributes, Column
from ogive.irt import Bank

#: The item attributes that are taken to name a passage, unless the design names another.
USUAL_NAMES = ("passage", "stid")
#: The passage attributes that bound how many of its items are given.
BOUNDS = ("min_items", "max_items")

PassageTable = Mapping[str, Mapping[str, Any]]


def no_passages(bank: Bank) -> tuple[Ints, Attributes]:
    return np.full(len(bank), -1), Attributes("passage", (), dict.fromkeys(BOUNDS, ()))


def item_attributes(bank: Bank, passage_attribute: str | None, as_in_r: bool) -> Attributes:
    """The bank's attributes, in which an item that stands alone has a missing passage."""
    names = {*USUAL_NAMES, (passage_attribute or "").lower()} & bank.attributes.keys()
    passages = {name: passage_column(bank, name).text.tolist() for name in names}
    return Attributes("item", bank.ids, {**bank.attributes, **passages}, as_in_r)


def passage_column(bank: Bank, name: str) -> Column:
    """The attribute that names each item's passage. It is missing for one that stands alone."""
    none = (None, "") if is_reopening() else (None, "", "N/A")
    return Column(name, ["NA" if value in none else value for value in bank.attribute(name)])


def passage_names(bank: Bank, attribute: str | None) -> dict[str, str]:
    """The passage that each item names, whether or not the design says anything of it."""
    name = attribute or next((usual for usual in USUAL_NAMES if usual in bank.attributes), None)
    if name is None:
        return {}
    column = passage_column(bank, name)
    return dict(compress(zip(bank.ids, column.text.tolist(), strict=True), column.known))


def passages_in(
    bank: Bank, name: str | None, table: PassageTable, as_in_r: bool = False
) -> tuple[Ints, Attributes]:
    """Each scored item's passage, or -1; and the passages' attributes, in order of first use."""
    if not name:
        found = [usual for usual in USUAL_NAMES if usual in bank.attributes]
        if len(found) != 1:
            raise InputError("set passage_attribute to the attribute that names an item's passage.")
        name = found[0]
    column = passage_column(bank, name)
    for item in np.flatnonzero(column.known & ~bank.scored):
        raise InputError(
            f"trial item {bank.ids[item]} has a {name}, but trial items come between passages. "
            f"Take it out of the bank or, if it makes sense alone, leave its {name} blank."
        )
    ids = list(dict.fromkeys(column.text[column.known].tolist()))
    if not ids:
        raise InputError(f"no item has a {name}, so there are no passages.")
    for passage in ids if table else ():
        if passage not in table:
            raise InputError(
                f"passages has no entry for {passage!r}, which items name. Add it or, if they "
                f"stand alone, leave their {name} blank."
            )
    rows = [{key.lower(): value for key, value in table.get(i, {}).items()} for i in ids]
    values = {key: [row.get(key) for row in rows] for key in sorted(set(BOUNDS).union(*rows))}
    places = {passage: place for place, passage in enumerate(ids)}
    of_item = np.array([places.get(text, -1) for text in column.text.tolist()])
    listed = {passage: number for number, passage in enumerate(table or ids, 1)}
    positions = [listed[passage] for passage in ids]
    return of_item, Attributes("passage", ids, values | {name: ids}, as_in_r, positions)
