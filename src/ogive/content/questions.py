"""A question: an item's wording, parsed once from the bank's attributes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ogive._core.errors import InputError
from ogive.irt.bank import Bank

OPTION = re.compile(r"option([1-9]\d{0,2})")


@dataclass(frozen=True)
class Question:
    """An item that is put to people elsewhere has no `text` and no `options`."""

    item: str
    text: str | None = None
    options: tuple[str, ...] = ()

    def check_options_differ(self) -> None:
        shown = [" ".join(text.split()) for text in self.options]
        for number, text in enumerate(shown, 1):
            if (first := shown.index(text) + 1) < number:
                twins = f"option{first} and option{number}"
                raise InputError(f"item {self.item}: {twins} are both {text!r}.")


class Questions:
    """A bank's questions by item id. Each is parsed when it is first needed."""

    def __init__(self, bank: Bank | None) -> None:
        self._bank, self._attributes = bank, bank.attributes if bank else {}
        self._option_columns = option_columns(self._attributes)
        self._parsed: dict[str, Question] = {}

    def __getitem__(self, item: str) -> Question:
        if item not in self._parsed:
            self._parsed[item] = self._parse(item)
        return self._parsed[item]

    def _parse(self, item: str) -> Question:
        if self._bank is None:
            return Question(item)
        at = self._bank.position(item)
        text = self._attributes["text"][at] if "text" in self._attributes else None
        given = {n: str(row[at]) for n, row in self._option_columns.items() if row[at] is not None}
        for number in range(1, len(given) + 1):
            if number not in given:
                cause = f"option{number} is blank, but a later option is given"
                raise InputError(f"item {item}: {cause}.")
        return Question(item, None if text is None else str(text), tuple(given.values()))


def option_columns(attributes: Mapping[str, Any]) -> dict[int, Any]:
    """The attributes `option1`, `option2`, …, in order, by their numbers."""
    found = {int(m[1]): row for name, row in attributes.items() if (m := OPTION.fullmatch(name))}
    return dict(sorted(found.items()))
