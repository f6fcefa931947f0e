"""How the codes that people record for answers become categories."""

import re
import string
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, field_validator, model_validator

from ogive.errors import InputError, suggestion
from ogive.items.checks import MAX_CATEGORIES
from ogive.items.responses import UNANSWERED
from ogive.settings import Settings

Code = int | str

#: What R, pandas, SPSS, SAS and databases write where there is no value.
BLANKS = frozenset({"", ".", "na", "n/a", "nan", "null"})

_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d*)?(e[+-]\d\d?)?")
_USUAL_CHOICES = 5


def spelling(code: object) -> str:
    """One spelling for each code, so that `1`, `1.0` and `TRUE` agree, as do `b` and `B`."""
    text = "" if code is None else str(code).strip().casefold()
    if _NUMBER.fullmatch(text):
        return str(float(text.replace(",", ".")) + 0.0).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)


class Coding(Settings):
    """The [responses] table. Nothing here is ever inferred from a sample of answers.

    An item is scored by its entry in `recode`, else by `key`, else by counting from `lowest`.
    Methods take the item's number of categories; leave it out where that is not known yet.
    """

    layout: Literal["wide", "long", "headerless", "jsonl"] | None = None
    #: The column that names each person, where its header is not a usual one.
    id: str | None = None
    #: Columns that are not items. `*` stands for any characters.
    extras: tuple[str, ...] = ()
    #: Codes for no answer, beyond `BLANKS`.
    missing: tuple[Code, ...] = ()
    lowest: int = 0
    #: The top code of items whose categories no bank gives.
    highest: int | None = None
    reversed: tuple[str, ...] = ()
    #: Each item's right choice or choices, or a file of them for `ogive.files.keys` to load.
    key: str | dict[str, Code | tuple[Code, ...]] | None = None
    #: Every choice that a keyed item offers.
    choices: tuple[Code, ...] = ()
    #: For some items, the category of each code.
    recode: dict[str, dict[str, NonNegativeInt]] = {}  # noqa: RUF012

    @field_validator("extras", "missing", "reversed", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return (given,) if isinstance(given, int | str) else given

    @field_validator("key", "recode", "reversed", mode="before")
    @classmethod
    def _names_as_text(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {
                str(name): cls._names_as_text(value) if isinstance(value, dict) else value
                for name, value in given.items()
            }
        if isinstance(given, list | tuple):
            return tuple(map(str, given))
        return str(given) if isinstance(given, Path) else given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.highest is not None and not 0 < self.highest - self.lowest < MAX_CATEGORIES:
            span = f"from {self.lowest + 1} to {self.lowest + MAX_CATEGORIES - 1}"
            raise ValueError(f"highest is {self.highest}, but must be {span}.")
        for item, right in self._keys.items():
            if item in self.reversed:
                raise ValueError(f"item {item} has a key, so it cannot be reversed too.")
            if not right or right & self.unanswered:
                raise ValueError(f"the key of item {item} is blank or a missing code.")
            if self.choices and not right <= set(self._choices):
                raise ValueError(f"the key of item {item} is not among the choices.")
        return self

    @cached_property
    def unanswered(self) -> frozenset[str]:
        """The spellings that mean no answer."""
        return BLANKS | set(map(spelling, self.missing))

    @cached_property
    def special(self) -> frozenset[str]:
        """The items that are not simply counted from `lowest`."""
        return frozenset({*self.reversed, *self._keys, *self.recode})

    def check_items(self, item_ids: Sequence[str]) -> None:
        """Refuse a setting that names an item which does not exist."""
        unknown = self.special.difference(item_ids)
        named = {"reversed": self.reversed, "key": self._keys, "recode": self.recode}
        for setting, items in named.items():
            for item in filter(unknown.__contains__, items):
                hint = suggestion(item, item_ids)
                raise InputError(f"[responses] {setting} names the unknown item {item!r}.{hint}")

    def is_keyed(self, item: str) -> bool:
        return item in self._keys and item not in self.recode

    def codes(self, item: str, categories: int = MAX_CATEGORIES) -> dict[str, int]:
        """The category of each of the item's codes, by its `spelling`."""
        if isinstance(self.key, str):
            raise InputError(f"the key file {self.key} must first be loaded with load_key.")
        if item in self.recode:
            recoded = {spelling(code): category for code, category in self.recode[item].items()}
            if max(recoded.values(), default=categories) >= categories:
                mend = f"must give categories from 0 to {categories - 1}"
                raise InputError(f"[responses] recode for item {item} {mend}.")
            return recoded
        if item in self._keys:
            if categories not in (2, MAX_CATEGORIES):
                cause = f"scores right or wrong, but item {item} has {categories} categories"
                raise InputError(f"[responses] key {cause}.")
            return {choice: int(choice in self._keys[item]) for choice in self._choices}
        declared = None if self.highest is None else self.highest - self.lowest + 1
        count = declared if declared and categories == MAX_CATEGORIES else categories
        backwards = item in self.reversed
        if backwards and count == MAX_CATEGORIES != declared:
            raise InputError(f"[responses] reversing item {item} needs highest, its top code.")
        if backwards and declared not in (None, count):
            cause = f"has {count} categories, but lowest and highest span {declared} codes"
            raise InputError(f"[responses] the reversed item {item} {cause}.")
        return dict(_counted(self.lowest, count, backwards))

    def category(self, item: str, code: object, categories: int = MAX_CATEGORIES) -> int:
        """The category that one recorded code stands for, or UNANSWERED for a missing code."""
        word = spelling(code)
        if word in self.unanswered:
            return UNANSWERED
        codes = self.codes(item, categories)
        if word not in codes:
            raise InputError(f"item {item}: {self.complaint(item, code, categories)}")
        return codes[word]

    def code(self, item: str, category: int, categories: int = MAX_CATEGORIES) -> Code:
        """The first code that stands for a category: the way back from `category`."""
        for word, found in self.codes(item, categories).items():
            if found == category and word not in self.unanswered:
                return int(word) if word.removeprefix("-").isdecimal() else word
        raise InputError(f"item {item} has no code for category {category}.")

    def complaint(self, item: str, code: object, categories: int = MAX_CATEGORIES) -> str:
        """Why a code is refused, and the settings that would admit it."""
        codes, word = list(self.codes(item, categories)), spelling(code)
        if item in self.recode or item in self._keys:
            valid = ", ".join(codes)
            mend = "recode" if item in self.recode else "choices"
        else:
            valid = f"from {codes[0]} to {codes[-1]}"
            one_up = self.lowest == 0 and word == str(len(codes))
            mend = "lowest = 1 if codes start at 1" if one_up else "a key or recode"
        shown = word if _NUMBER.fullmatch(word) else repr(str(code)[:60])
        return (
            f"{shown} is not a category; the codes are {valid}. "
            f"Declare it as missing if it means no answer, or declare {mend}."
        )

    @cached_property
    def _keys(self) -> dict[str, frozenset[str]]:
        keys = self.key if isinstance(self.key, dict) else {}
        return {
            item: frozenset(map(spelling, right if isinstance(right, tuple) else [right]))
            for item, right in keys.items()
        }

    @cached_property
    def _choices(self) -> list[str]:
        """Those declared; else the keys, and for numbers or letters the first five or more."""
        if self.choices:
            return list(map(spelling, self.choices))
        keys = sorted(set().union(*self._keys.values()))
        first = 0 if "0" in keys or ("lowest" in self.model_fields_set and not self.lowest) else 1
        numbers = [str(number) for number in range(first, MAX_CATEGORIES)]
        usual = [*_covering(numbers, keys), *_covering(list(string.ascii_lowercase), keys)]
        return list(dict.fromkeys([*usual, *keys]))


def _covering(alphabet: list[str], keys: Iterable[str]) -> list[str]:
    used = [alphabet.index(key) + 1 for key in keys if key in alphabet]
    return alphabet[: max(_USUAL_CHOICES, *used)] if used else []


@lru_cache(maxsize=256)
def _counted(lowest: int, count: int, backwards: bool) -> dict[str, int]:
    return {str(lowest + step): count - 1 - step if backwards else step for step in range(count)}
