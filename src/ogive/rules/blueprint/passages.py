"""Passages: which items belong to which, and what is known about each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.arrays import Ints
from ogive.errors import InputError
from ogive.items import Bank
from ogive.rules.blueprint.attributes import Attributes, Column

#: The item attributes that are taken to name a passage, unless the design names another.
USUAL_NAMES = ("passage", "stid")
#: The passage attributes that bound how many of its items are given.
BOUNDS = ("min_items", "max_items")

PassageTable = Mapping[str, Mapping[str, Any]]


def no_passages(bank: Bank) -> tuple[Ints, Attributes]:
    return np.full(len(bank), -1), Attributes("passage", (), dict.fromkeys(BOUNDS, ()))


def passages_in(bank: Bank, name: str | None, table: PassageTable) -> tuple[Ints, Attributes]:
    """Each scored item's passage, or -1; and the passages' attributes, in order of first use."""
    if not name:
        found = [usual for usual in USUAL_NAMES if usual in bank.attributes]
        if len(found) != 1:
            raise InputError("set passage_attribute to the attribute that names an item's passage.")
        name = found[0]
    column = Column(name, bank.attribute(name))
    for item in np.flatnonzero(column.known & ~bank.scored):
        raise InputError(
            f"trial item {bank.ids[item]} has a {name}, but trial items come between passages. "
            f"Leave its {name} blank."
        )
    ids = list(dict.fromkeys(column.text[column.known].tolist()))
    if not ids:
        raise InputError(f"no item has a {name}, so there are no passages.")
    for passage in ids if table else ():
        if passage not in table:
            raise InputError(f"passages has no entry for {passage!r}, which items name. Add it.")
    rows = [{key.lower(): value for key, value in table.get(i, {}).items()} for i in ids]
    values = {key: [row.get(key) for row in rows] for key in sorted(set(BOUNDS).union(*rows))}
    places = {passage: place for place, passage in enumerate(ids)}
    of_item = np.array([places.get(text, -1) for text in column.text.tolist()])
    return of_item, Attributes("passage", ids, values | {name: ids})
