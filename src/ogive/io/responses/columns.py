"""Telling what each column of a responses table holds."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from ogive._core.errors import InputError, suggestion
from ogive.io.tables.table import Table
from ogive.irt.coding import Coding

#: Usual headers, best first, without the spaces or marks between their words.
_WHO = "person examinee subject respondent student participant candidate taker user"
PERSON_HEADERS = ("id", *(who + end for who in _WHO.split() for end in ("id", "")))
ITEM_HEADERS = ("item", "itemid", "question", "questionid")
ANSWER_HEADERS = ("response", "resp", "answer", "score", "correct", "value")
#: Columns that are taken to describe the person, unless the bank has such an item.
CARRIED_HEADERS = ("group", "name")

_MAX_COMPARISONS = 200_000


class ItemNames:
    """A bank's ids, found from a header in any letter case."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        self._exact = {name: position for position, name in enumerate(ids)}
        counts = Counter(name.casefold() for name in ids)
        self._folded = {n.casefold(): at for at, n in enumerate(ids) if counts[n.casefold()] == 1}

    def find(self, name: str) -> int | None:
        return self._exact.get(name, self._folded.get(name.casefold()))

    def lacking(self, names: Iterable[str]) -> list[str]:
        """Those of the names that are no item's."""
        return [name for name in names if self.find(name) is None]

    def lookalikes(self, columns: Sequence[str], present: Iterable[int]) -> dict[str, str]:
        """Those columns that look like an item, each with a sentence on which it may be.

        Such a column is spelt nearly as an item that the file lacks, or is numbered like one.
        """
        absent = {self.ids[at].casefold(): self.ids[at] for at in self._absent(present)}
        shapes = {_shape(name) for name in self.ids if any(map(str.isdigit, name))}
        by_normalised = {normalised(name): name for name in absent.values()}
        affordable = list(absent)[: _MAX_COMPARISONS // max(len(columns), 1)]
        found = {}
        for column in columns:
            close = [absent[n] for n in get_close_matches(column.casefold(), affordable, 1, 0.65)]
            # R puts an X before a name that starts with a digit.
            nearest = by_normalised.get(normalised(column)) or absent.get(
                column.lower().lstrip("x")
            )
            if nearest := nearest or next(iter(close), None):
                found[column] = f" Did you mean {nearest!r}?"
            elif _shape(column) in shapes:
                found[column] = ""
        return found

    def _absent(self, present: Iterable[int]) -> list[int]:
        return sorted(set(range(len(self.ids))).difference(present))


def normalised(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def columns_called(headers: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The columns with one of these usual headers, best first."""
    found = [column for column in columns if normalised(column) in headers]
    return sorted(found, key=lambda column: headers.index(normalised(column)))


def person_columns(
    table: Table, columns: Sequence[str], coding: Coding, known: Sequence[str] = ()
) -> list[str]:
    """The columns that could name each person, best first. Its program is `known` to use some."""
    if coding.id is None:
        row_names = [name for name in table.row_names() if name in columns]
        return [
            *columns_called(PERSON_HEADERS, columns),
            *(n for n in known if n in columns),
            *row_names,
        ]
    if declared := [column for column in columns if column.casefold() == coding.id.casefold()]:
        return declared
    raise InputError(f"{table.name} has no column {coding.id!r}.{suggestion(coding.id, columns)}")


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", normalised(name))
