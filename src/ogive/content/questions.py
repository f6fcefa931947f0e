"""The wording of an item, as the bank's attributes hold it."""

import re
from collections.abc import Mapping
from typing import Any

from ogive._core.errors import InputError
from ogive.irt.bank import Bank

OPTION = re.compile(r"option([1-9]\d{0,2})")


def option_columns(attributes: Mapping[str, Any]) -> dict[int, Any]:
    """The attributes `option1`, `option2`, …, in order, by their numbers."""
    found = {int(m[1]): row for name, row in attributes.items() if (m := OPTION.fullmatch(name))}
    return dict(sorted(found.items()))


def option_texts(bank: Bank | None, item: str) -> list[str]:
    if bank is None:
        return []
    columns = bank.derived("options", lambda: option_columns(bank.attributes))
    at = bank.position(item)
    given = {number: str(row[at]) for number, row in columns.items() if row[at] is not None}
    for number in range(1, len(given) + 1):
        if number not in given:
            raise InputError(f"item {item}: option{number} is blank, but a later option is given.")
    return list(given.values())


def question_text(bank: Bank, item: str) -> str | None:
    text = bank.attributes["text"][bank.position(item)] if "text" in bank.attributes else None
    return None if text is None else str(text)


def check_options_differ(bank: Bank, item: str) -> None:
    # A page shows any run of spaces as one.
    shown = [" ".join(text.split()) for text in option_texts(bank, item)]
    for number, text in enumerate(shown, 1):
        if (first := shown.index(text) + 1) < number:
            raise InputError(f"item {item}: option{first} and option{number} are both {text!r}.")
