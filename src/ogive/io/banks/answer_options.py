"""Reading the `key` column of a bank that carries its items' options."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any

from ogive._core.stored import is_reopening, refuse_new
from ogive.content.columns import Attributes, named_kinds
from ogive.content.row import OR, numbered_columns
from ogive.io.banks.parameters import ParameterTable
from ogive.irt.coding import TRUTH_VALUES, normalized_code

Options = Mapping[int, str]
KeyedRow = tuple[int, str, Options]
#: Each keyed row's right options as a bank holds them, or None where the key names none.
Reading = dict[int, str | None]


def with_numbered_keys(table: ParameterTable, attributes: Attributes) -> Attributes:
    """With each key as its option's number. The whole column gives numbers, texts or letters.

    The header `key_number`, `key_text` or `key_letter` says which, where the keys do not.
    """
    headers = ["key", *(f"key_{kind}" for kind in _KINDS if not is_reopening())]
    header = next((name for name in headers if name in attributes), None)
    if header is None or not numbered_columns(attributes, "option"):
        return attributes
    keys = list(attributes[header])
    kinds = [kind for kind in _KINDS if header in ("key", f"key_{kind}")]
    keyed = _keyed_rows(keys, attributes)
    whole = _whole_readings(keyed, kinds)
    readings = whole or {kind: dict(_read(keyed, kind)) for kind in kinds}
    best = min(readings, key=lambda kind: list(readings[kind].values()).count(None))
    for other in (kind for kind in whole if whole[kind] != whole[best]):
        refuse_new(
            f"{table.name}: each key could be the right option's {best} or its {other}. "
            f"Rename the column key_{best} or key_{other}."
        )
    for at, numbers in readings[best].items():
        if numbers is None:
            advice = f"Give the right option's {best} in every row, with {OR} between several."
            table.fault(at, header, f"is {keys[at]!r}, which names no single option. {advice}")
        keys[at] = numbers
    renamed = {"key" if name == header else name: row for name, row in attributes.items()}
    return renamed | {"key": keys}


def key_header(attributes: Attributes) -> str:
    """The header under which a bank's keys read back as they are."""
    whole = _whole_readings(_keyed_rows(attributes["key"], attributes), _KINDS)
    is_ambiguous = any(reading != whole.get("number", reading) for reading in whole.values())
    return "key_number" if is_ambiguous else "key"


def _keyed_rows(keys: Sequence[Any], attributes: Attributes) -> list[KeyedRow]:
    options, matches = (numbered_columns(attributes, prefix) for prefix in ("option", "match"))
    has_kinds = named_kinds(attributes) and not is_reopening()
    kinds = attributes["kind"] if has_kinds else [None] * len(keys)
    # The key of a matching question names matches, not options.
    named = (matches if str(kind).lower() == "match" else options for kind in kinds)
    offered = ({n: str(r[at]) for n, r in each.items() if r[at]} for at, each in enumerate(named))
    return [(at, str(keys[at]), each) for at, each in enumerate(offered) if each and keys[at]]


def _read(rows: list[KeyedRow], kind: str) -> Iterator[tuple[int, str | None]]:
    return ((at, _named(key, options, _KINDS[kind])) for at, key, options in rows)


def _whole_readings(rows: list[KeyedRow], kinds: Iterable[str]) -> dict[str, Reading]:
    """The readings by those kinds that every key could be."""
    found = {kind: dict(takewhile(itemgetter(1), _read(rows, kind))) for kind in kinds}
    return {kind: reading for kind, reading in found.items() if len(reading) == len(rows)}


def _named(key: str, options: Options, find: Callable[[str, Options], list[int]]) -> str | None:
    if key.casefold() in TRUTH_VALUES and not is_reopening():
        find = _by_truth
    for parts in ([key], key.split(OR)):
        found = [find(part.strip(), options) for part in parts]
        if all(len(numbers) == 1 for numbers in found):
            return OR.join(str(numbers[0]) for numbers in found)
    return None


def _by_number(key: str, options: Options) -> list[int]:
    word = normalized_code(key)
    return [number for number in options if str(number) == word]


def _by_text(key: str, options: Options) -> list[int]:
    return [number for number, text in options.items() if text == key]


def _by_letter(key: str, options: Options) -> list[int]:
    return [n for n in options if key and string.ascii_lowercase[n - 1 : n] == key.lower()]


def _by_truth(key: str, options: Options) -> list[int]:
    """TRUE is an option's text among keys of any kind, in whichever case a spreadsheet gave it."""
    return [number for number, text in options.items() if text.casefold() == key.casefold()]


_KINDS = {"number": _by_number, "text": _by_text, "letter": _by_letter}
