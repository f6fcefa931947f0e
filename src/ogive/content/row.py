"""One item's cells in the bank, read as lists, numbers and switches."""

import re
import string
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NoReturn, TypeVar

from ogive._core.errors import InputError
from ogive.content.numbers import readings
from ogive.irt.coding import normalized_text

T = TypeVar("T")

#: Stands between the entries of a list in one cell.
OR = "|"

_ENTRY = re.compile(r"((?:\\.?|[^\\|])*)\|", re.DOTALL)
_SEPARATOR = re.compile(r"\s*[|,;]\s*|\s+")
SWITCHES = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_LETTERS = {letter: number for number, letter in enumerate(string.ascii_lowercase, 1)}
_LONGEST_NUMBER = 200


class QuestionRow:
    """`cells` leaves out blank ones. `polytomous` is whether the item's parameters make it so."""

    def __init__(self, item: str, cells: Mapping[str, str], polytomous: bool = False) -> None:
        self.item, self.cells, self.polytomous = item, cells, polytomous

    def refuse(self, column: str, advice: str) -> NoReturn:
        found = repr(self.cells[column][:60]) if column in self.cells else "blank"
        raise InputError(f"item {self.item}: {column} is {found}, but {advice}.")

    def series(self, prefix: str) -> tuple[str, ...]:
        """The cells `option1`, `option2`, …, or those of another prefix."""
        given = numbered_columns(self.cells, prefix)
        for number in range(1, len(given) + 1):
            if number not in given:
                self.refuse(f"{prefix}{number}", f"a later {prefix} is given")
        return tuple(given.values())

    def entries(self, column: str) -> list[str]:
        """The cell split at each bar that no backslash escapes. Escapes are left in."""
        cell = self.cells.get(column)
        return [] if cell is None else [entry.strip() for entry in _ENTRY.findall(f"{cell} {OR}")]

    def word(self, column: str, known: Sequence[str], default: str) -> str:
        word = self.cells.get(column, default).strip().lower()
        if word not in known:
            self.refuse(column, f"must be one of {', '.join(known)}")
        return word

    def switch(self, column: str, entry: str | None = None) -> bool:
        word = normalized_text(self.cells.get(column, "no") if entry is None else entry)
        if word not in SWITCHES:
            self.refuse(column, "must be yes or no")
        return SWITCHES[word]

    def number(self, column: str, entry: str | None = None) -> Fraction:
        text = self.cells[column] if entry is None else entry
        found = readings(text) if len(text) < _LONGEST_NUMBER else []
        if len(found) > 1:
            meanings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            self.refuse(column, f"{text} could mean {meanings}. Write one of those")
        if not found:
            self.refuse(column, f"{text[:60]!r} is not a number")
        return found[0]

    def limit(self, column: str) -> int | None:
        """A count, where blank and 0 mean no limit."""
        count = self.number(column) if column in self.cells else 0
        if count < 0 or count % 1:
            self.refuse(column, "must be a whole number")
        return int(count) or None

    def option_numbers(self, column: str, count: int) -> tuple[int, ...]:
        numbers = option_numbers(self.cells.get(column, ""))
        if numbers is None or not all(1 <= number <= count for number in numbers):
            self.refuse(column, f"must list numbers from 1 to {count}, with {OR} between them")
        return numbers

    def one_each(self, column: str, count: int, default: str) -> list[str]:
        """An entry for each of the key's answers. A single one serves them all."""
        entries = self.entries(column) or [default]
        if len(entries) not in (1, count):
            self.refuse(column, f"must have one entry, or one for each of the key's {count}")
        return entries * (count // len(entries))


def option_numbers(text: str) -> tuple[int, ...] | None:
    """The options that `1|3`, `1 3` or `A, C` names, or None if it is no such list."""
    words = (
        [normalized_text(word) for word in _SEPARATOR.split(text.strip())] if text.strip() else []
    )
    numbers = [str(_LETTERS.get(word, word)) for word in words]
    return tuple(map(int, numbers)) if all(n.isdecimal() and len(n) < 9 for n in numbers) else None


def numbered(answer: str, texts: Sequence[str]) -> str:
    """A list of options' texts as a list of their numbers. A 0 that is no option's text stays."""
    numbers = {"0": 0} | {normalized_text(text): number for number, text in enumerate(texts, 1)}
    if len(set(map(normalized_text, texts))) < len(texts):
        raise InputError('some options read alike. Record their numbers, as "choices".')
    parts = [answer] if normalized_text(answer) in numbers else answer.split(OR)
    for part in parts:
        if normalized_text(part) not in numbers:
            raise InputError(f"{part[:60]!r} is not the text of an option.")
    return OR.join(str(numbers[normalized_text(part)]) for part in parts)


def numbered_columns(columns: Mapping[str, T], prefix: str) -> dict[int, T]:
    """Those named `prefix` and a number, in order, by their numbers."""
    pattern = re.compile(rf"{prefix}([1-9]\d{{0,2}})")
    found = {int(m[1]): value for name, value in columns.items() if (m := pattern.fullmatch(name))}
    return dict(sorted(found.items()))
