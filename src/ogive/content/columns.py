"""Which of a bank's attributes describe its questions.

Names such as `kind` and `credit` may also head attributes of the user's own, so the cells decide.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from ogive.content.kinds import KINDS
from ogive.content.row import OR, SWITCHES, numbered_columns, option_numbers
from ogive.content.wording import FORMATS
from ogive.irt.coding import normalized_text

Attributes = Mapping[str, Sequence[Any]]

#: Columns that only kinds other than a single choice read here.
_OF_OTHER_KINDS = (
    *("key", "tolerance", "case_sensitive", "wildcards"),
    *("scoring", "min_credit", "max_credit", "max_choices"),
)
#: Columns for any kind, each with a test of whether an item's cell looks meant for it.
_OF_ANY_KIND: dict[str, Callable[[str, Mapping[str, str]], bool]] = {
    "format": lambda cell, row: _nearest(cell, FORMATS) in FORMATS,
    "credit": lambda cell, row: bool(re.search(r"\d\s*\|", cell)),
    "shuffle": lambda cell, row: normalized_text(cell) in SWITCHES,
    "fixed_options": lambda cell, row: all(
        f"option{number}" in row for number in option_numbers(cell) or [0]
    ),
    "passage_text": lambda cell, row: "passage" in row,
}


def plain_columns(attributes: Attributes) -> dict[str, Sequence[Any]]:
    """The text and the options."""
    names = ["text", *(f"option{n}" for n in numbered_columns(attributes, "option"))]
    return {name: attributes[name] for name in names if name in attributes}


def question_columns(attributes: Attributes, is_pilot: bool = False) -> dict[str, Sequence[Any]]:
    """All that describe the questions. Only a bank with kinds is held to every column's meaning."""
    if not plain_columns(attributes) and "key" not in attributes:
        return {}
    kinds = named_kinds(attributes, is_pilot)
    # Where the bank names its kinds, one fitting cell makes the others mistakes.
    enough = any if kinds else all
    names = [name for name in _OF_ANY_KIND if enough(_fits(attributes, name))]
    if kinds - {"choice"}:
        names += [*_OF_OTHER_KINDS, *(_OF_ANY_KIND.keys() - {"format"})]
        names += [f"match{n}" for n in numbered_columns(attributes, "match")]
    names += ["kind"] * bool(kinds) + ["passage"] * ("passage_text" in names)
    return plain_columns(attributes) | {n: attributes[n] for n in attributes if n in names}


def unused_columns(attributes: Attributes, columns: Attributes) -> list[str]:
    """Those with the name of a question's column, but with cells that are not read as one."""
    names = (name for name in ("kind", *_OF_ANY_KIND) if name not in columns)
    return [name for name in names if any(attributes.get(name, ()))]


def named_kinds(attributes: Attributes, is_pilot: bool = False) -> set[str]:
    """The kinds in the column `kind`, or none if it is the user's own, as with topics."""
    cells = {str(cell) for cell in attributes.get("kind", ()) if cell is not None}
    nearest = {cell: _nearest(cell, list(KINDS)) for cell in cells}
    kinds = set(nearest.values())
    are_known = kinds <= KINDS.keys()
    if are_known and (is_pilot or kinds - {"multiple"} == {"choice"}):
        return kinds
    # Where some words are no kinds, typed questions may as well be items that are asked elsewhere.
    telling = KINDS.keys() if are_known else {"multiple", "order", "match"}
    rows = _rows(attributes, "kind") if kinds & telling else ()
    found = (nearest[row["kind"]] for row in rows if _has_shape(nearest[row["kind"]], row))
    return kinds if any(kind in telling for kind in found) else set()


def _has_shape(kind: str, row: Mapping[str, str]) -> bool:
    """Whether the row is laid out as this kind is, and not as a single choice."""
    key = row.get("key", "")
    if "option1" not in row:
        return bool(key) and (kind == "text" or (kind == "number" and not key.isalpha()))
    if kind == "multiple":
        return OR in key + row.get("credit", "") or bool(row.keys() & {"scoring", "max_choices"})
    return "match1" in row if kind == "match" else kind == "order" and (not key or OR in key)


def _fits(attributes: Attributes, name: str) -> Iterator[bool]:
    return (_OF_ANY_KIND[name](row[name], row) for row in _rows(attributes, name))


def _rows(attributes: Attributes, name: str) -> Iterator[dict[str, str]]:
    """The filled cells of each item that has one in this column."""
    for at, cell in enumerate(attributes.get(name, ())):
        if cell is not None:
            yield {head: str(row[at]) for head, row in attributes.items() if row[at] is not None}


def _nearest(cell: str, known: Sequence[str]) -> str:
    """A misspelling counts as the known word, so that it is refused and not ignored."""
    word = cell.strip().lower()
    return word if word in known else next(iter(get_close_matches(word, known, 1, 0.85)), word)
