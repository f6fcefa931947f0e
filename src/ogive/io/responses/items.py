"""Which of a wide table's columns are items, where no bank says so."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ogive._core.errors import InputError, suggestion
from ogive._core.text import listing
from ogive.io.responses.columns import CARRIED_HEADERS, ItemNames, person_columns
from ogive.io.responses.exports import Export
from ogive.io.tables.table import Table
from ogive.irt.coding import Coding, normalized_code

#: A column with more kinds of invalid code than this holds no mistakes, but ages, ids or totals.
_MOST_STRAY_CODES = 10


def possible_items(table: Table, coding: Coding, export: Export) -> list[str]:
    """Every column but those that are declared or named as something else."""
    aside = {*person_columns(table, table.columns, coding, export.person), *export.person, ""}
    aside |= export.metadata.difference(coding.keys, coding.recode)
    kept = (n for n in table.columns if n not in aside and n.lower() not in CARRIED_HEADERS)
    return [name for name in kept if not coding.is_extra(name)]


def new_items(table: Table, coding: Coding, export: Export, known: Sequence[str] = ()) -> list[str]:
    """The `possible_items` that are not `known`. One that plainly holds no answers is refused."""
    items = ItemNames(known).lacking(possible_items(table, coding, export))
    valid, strays = coding.accepted(coding.codes("")).keys(), {}
    for name in (name for name in items if name not in coding.keys and name not in coding.recode):
        codes = set(map(normalized_code, set(table.sample(name)))) - coding.unanswered
        if len(codes) > 1 and not any(code[0].isdigit() or code in valid for code in codes):
            strays[name] = "holds no numbers"
        elif len(codes - valid) > _MOST_STRAY_CODES:
            strays[name] = f"holds many values that are no codes, such as {min(codes - valid)}"
    for name, cause in strays.items():
        rest = f" Nor do {listing(list(strays)[1:], 10)} look like items." * (len(strays) > 1)
        raise InputError(
            f"{table.name}: column {name!r} {cause}.{rest} Name the items in keep, as in "
            "--keep Q1:Q20, or list the other columns in extras. If these are items, give choices "
            "a key, and export ratings as numbers or give them a recode."
        )
    return items


def chosen_items(wanted: Iterable[str], items: Sequence[str]) -> set[str]:
    """Each of `wanted` is an item, a range `first:last`, or a pattern with `*`."""
    names, chosen = ItemNames(items), set[str]()

    def position(name: str) -> int:
        if (at := names.find(name)) is None:
            raise InputError(f"keep names the unknown item {name!r}.{suggestion(name, items)}")
        return at

    for text in wanted:
        if names.find(text) is None and ":" in text:
            first, last = sorted(position(end.strip()) for end in text.split(":", 1))
            chosen.update(items[first : last + 1])
        else:
            alike = (item for item in items if fnmatchcase(item.casefold(), text.casefold()))
            matches = list(alike) if names.find(text) is None else []
            chosen.update(matches or [items[position(text)]])
    return chosen
