"""Reading the `key` column of a bank that carries its items' options."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ogive.files.parameters import Parameters
from ogive.files.problems import caution
from ogive.items.coding import spelling
from ogive.items.questions import OPTION

Options = Mapping[int, str]


def numbered_keys(table: Parameters, attributes: Mapping[str, Sequence[Any]]) -> list[str | None]:
    """Each key as its option's number. The whole column gives numbers, texts or letters."""
    keys = list(attributes["key"])
    columns = {int(m[1]): row for name, row in attributes.items() if (m := OPTION.fullmatch(name))}
    offered = ({n: row[at] for n, row in columns.items() if row[at]} for at in range(len(keys)))
    keyed = {at: options for at, options in enumerate(offered) if options and keys[at]}
    readings = [{at: read(keys[at], keyed[at]) for at in keyed} for read in _READINGS.values()]
    misses = [list(reading.values()).count(None) for reading in readings]
    best = misses.index(min(misses))
    kinds = list(_READINGS)
    for other, reading in enumerate(readings):
        if not misses[other] and reading != readings[best]:
            doubt = f"{kinds[best]}, but could also be its {kinds[other]}"
            caution(f"{table.name}: each key was read as the right option's {doubt}.")
    for at, number in readings[best].items():
        if number is None:
            mend = f"Give the right option's {kinds[best]}."
            table.fault(at, "key", f"is {keys[at]!r}, which names no single option. {mend}")
        keys[at] = str(number)
    return keys


def _by_number(key: str, options: Options) -> int | None:
    return _the_one([number for number in options if str(number) == spelling(key)])


def _by_text(key: str, options: Options) -> int | None:
    return _the_one([number for number, text in options.items() if text == key])


def _by_letter(key: str, options: Options) -> int | None:
    return _the_one([n for n in options if string.ascii_lowercase[n - 1 : n] == key.lower()])


def _the_one(numbers: list[int]) -> int | None:
    return numbers[0] if len(numbers) == 1 else None


_READINGS: dict[str, Callable[[str, Options], int | None]] = {
    "number": _by_number,
    "text": _by_text,
    "letter": _by_letter,
}
