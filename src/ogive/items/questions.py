"""What a taker is offered for an item, and what each option scores."""

import re
from typing import NamedTuple

from ogive.errors import InputError
from ogive.items.bank import Bank
from ogive.items.checks import MAX_CATEGORIES
from ogive.items.coding import Coding, spelling

OPTION = re.compile(r"option([1-9]\d{0,2})")


class Option(NamedTuple):
    text: str
    category: int


def options(bank: Bank, item: str, coding: Coding | None = None) -> tuple[Option, ...]:
    """An item's options in the order shown, or none if the bank gives it none.

    With a `key`, the number of the right option counted from 1, that option scores 1 and the
    others 0. Without one they are a scale from the lowest code up, which `coding` may reverse
    or recode. The categories are final: they need no further coding.
    """
    position = bank.position(item)
    texts = _texts(bank, position)
    if not texts:
        return ()
    categories = int(bank.categories[position])
    key = bank.attributes["key"][position] if "key" in bank.attributes else None
    if key is None:
        scores = _scale(item, len(texts), categories, coding or Coding())
    else:
        scores = [int(spelling(key) == str(number + 1)) for number in range(len(texts))]
        if not any(scores):
            mend = f"must be the number of an option, from 1 to {len(texts)}"
            raise InputError(f"item {item}: key is {key!r}, but {mend}.")
        if categories not in (2, MAX_CATEGORIES):
            cause = f"key scores right or wrong, but the item has {categories} categories"
            raise InputError(f"item {item}: {cause}.")
    return tuple(map(Option, texts, scores))


def _texts(bank: Bank, position: int) -> list[str]:
    given = {
        int(match[1]): str(values[position])
        for name, values in bank.attributes.items()
        if (match := OPTION.fullmatch(name)) and values[position] is not None
    }
    for number in range(1, len(given) + 1):
        if number not in given:
            cause = f"option{number} is blank, but a later option is given"
            raise InputError(f"item {bank.ids[position]}: {cause}.")
    return [given[number] for number in sorted(given)]


def _scale(item: str, count: int, categories: int, coding: Coding) -> list[int]:
    if coding.is_keyed(item):
        raise InputError(f"item {item} has options, so give its key in the bank's key column.")
    codes = coding.codes(item, count if categories == MAX_CATEGORIES else categories)
    offered = [str(coding.lowest + step) for step in range(count)]
    if set(codes) != set(offered):
        raise InputError(
            f"item {item} has {count} options for {len(codes)} categories. "
            "Give it a key, or one option a category."
        )
    return [codes[code] for code in offered]
