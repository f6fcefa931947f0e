"""Reading the `key` column of a bank that carries its items' options."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ogive.errors import InputError
from ogive.files.parameters import Parameters
from ogive.items.coding import TRUTH_VALUES, spelling
from ogive.items.keys import OR
from ogive.items.questions import option_columns
from ogive.stored import is_reopening

Attributes = Mapping[str, Sequence[Any]]
Options = Mapping[int, str]
#: Each keyed row's right options as a bank holds them, or None where the key names none.
Reading = dict[int, str | None]


def with_numbered_keys(table: Parameters, attributes: Attributes) -> Attributes:
    """With each key as its option's number. The whole column gives numbers, texts or letters.

    The header `key_number`, `key_text` or `key_letter` says which, where the keys do not.
    """
    headers = ["key", *(f"key_{kind}" for kind in _KINDS if not is_reopening())]
    header = next((name for name in headers if name in attributes), None)
    if header is None or not option_columns(attributes):
        return attributes
    keys, readings = list(attributes[header]), _readings(attributes[header], attributes)
    if header != "key":
        readings = {kind: found for kind, found in readings.items() if header.endswith(kind)}
    best = min(readings, key=lambda kind: list(readings[kind].values()).count(None))
    if (other := _rival(readings, best)) and not is_reopening():
        raise InputError(
            f"{table.name}: each key could be the right option's {best} or its {other}. "
            f"Rename the column key_{best} or key_{other}."
        )
    for at, numbers in readings[best].items():
        if numbers is None:
            mend = f"Give the right option's {best}."
            table.fault(at, header, f"is {keys[at]!r}, which names no single option. {mend}")
        keys[at] = numbers
    renamed = {"key" if name == header else name: row for name, row in attributes.items()}
    return renamed | {"key": keys}


def key_header(attributes: Attributes) -> str:
    """The header under which a bank's keys read back as they are."""
    is_open = _rival(_readings(attributes["key"], attributes), "number")
    return "key_number" if is_open else "key"


def _readings(keys: Sequence[Any], attributes: Attributes) -> dict[str, Reading]:
    columns = option_columns(attributes)
    offered = ({n: str(r[at]) for n, r in columns.items() if r[at]} for at in range(len(keys)))
    keyed = {at: options for at, options in enumerate(offered) if options and keys[at]}
    return {
        kind: {at: _named(str(keys[at]), options, find) for at, options in keyed.items()}
        for kind, find in _KINDS.items()
    }


def _rival(readings: dict[str, Reading], best: str) -> str | None:
    """Another kind that every key could be, and that would make other options right."""
    whole = (kind for kind, found in readings.items() if None not in found.values())
    return next((kind for kind in whole if readings[kind] != readings[best]), None)


def _named(key: str, options: Options, find: Callable[[str, Options], list[int]]) -> str | None:
    if key.casefold() in TRUTH_VALUES and not is_reopening():
        find = _by_truth
    for parts in ([key], key.split(OR)):
        found = [find(part.strip(), options) for part in parts]
        if all(len(numbers) == 1 for numbers in found):
            return OR.join(str(numbers[0]) for numbers in found)
    return None


def _by_number(key: str, options: Options) -> list[int]:
    return [number for number in options if str(number) == spelling(key)]


def _by_text(key: str, options: Options) -> list[int]:
    return [number for number, text in options.items() if text == key]


def _by_letter(key: str, options: Options) -> list[int]:
    return [n for n in options if key and string.ascii_lowercase[n - 1 : n] == key.lower()]


def _by_truth(key: str, options: Options) -> list[int]:
    """TRUE is an option's text among keys of any kind, in whichever case a spreadsheet gave it."""
    return [number for number, text in options.items() if text.casefold() == key.casefold()]


_KINDS = {"number": _by_number, "text": _by_text, "letter": _by_letter}
