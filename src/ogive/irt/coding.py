"""How the codes that people record for answers become categories."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, field_validator, model_validator

from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Count, Settings
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.responses import SKIPPED, TIMED_OUT, UNANSWERED

Code = int | str

#: What R, pandas, SPSS, SAS and databases write where there is no value.
BLANKS = frozenset({"", ".", "na", "n/a", "nan", "null"})

#: What the service's exports hold where a blank or a code would be misread.
OUTCOMES = {"skipped": SKIPPED, "timed_out": TIMED_OUT}

TRUTH_VALUES = {"true": "1", "false": "0"}

_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d*)?(e[+-]\d\d?)?")

#: The bank's attribute that says which of a harness's `tasks` each item is of.
TASK = "task"
#: The bank's attribute that holds a hash of each item's content, as a harness logged it.
DIGEST = "digest"


def normalized_text(code: object) -> str:
    """One way to write each code, so that `1` and `1.0` agree, as do `b` and `B`."""
    if isinstance(code, (int, np.bool_)) and -(2**53) < code < 2**53:
        return str(int(code))
    text = "" if code is None else str(code).strip().casefold()
    return str(float(text.replace(",", ".")) + 0.0).removesuffix(".0") if is_number(text) else text


def normalized_code(code: object) -> str:
    """`normalized_text` with TRUE and FALSE as 1 and 0, which they are except among options."""
    word = normalized_text(code)
    return TRUTH_VALUES.get(word, word)


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def as_code(word: str) -> Code:
    return int(word) if word.removeprefix("-").isdecimal() else word


class Coding(Settings):
    """The [responses] table. Nothing here is ever inferred from a sample of answers.

    A `Marking` applies it to a bank's items.
    """

    layout: Literal["wide", "long", "headerless", "jsonl"] | None = None
    #: The column that names each person, where its header is not a usual one.
    id: str | None = None
    #: Columns that are not items. `*` stands for any characters.
    extras: tuple[str, ...] = ()
    #: Codes for no answer, beyond `BLANKS`.
    missing: tuple[Code, ...] = ()
    #: Codes for an item that was given and not answered. Any of `BLANKS` stands for them all.
    skipped: tuple[Code, ...] = ()
    lowest: int = 0
    #: The top code of items whose categories no bank gives.
    highest: int | None = None
    reversed: tuple[str, ...] = ()
    #: Each item's right choice or choices, or a file of them for `ogive.io.responses.keys` to load.
    key: str | dict[str, Code | tuple[Code, ...]] | None = None
    #: Every choice that a keyed item offers.
    choices: tuple[Code, ...] = ()
    #: What keyed items' answers are. By default: choices for the items in `key`, else marks.
    recorded: Literal["marks", "choices", "texts"] | None = None
    #: Items that are meant to have no key though others have. `*` stands for any characters.
    unkeyed: tuple[str, ...] = ()
    #: For some items, the category of each code.
    recode: dict[str, dict[str, NonNegativeInt]] = {}  # noqa: RUF012
    #: What to read from a harness's logs. Of several names, each task takes the first that it has.
    tasks: tuple[str, ...] = ()
    metric: tuple[str, ...] = ()
    filter: tuple[str, ...] = ()
    scorer: tuple[str, ...] = ()
    epoch: Count | None = None
    #: The least score in such logs that counts as right.
    pass_mark: float | None = None

    @field_validator(
        "extras",
        "missing",
        "skipped",
        "reversed",
        "unkeyed",
        "tasks",
        "metric",
        "filter",
        "scorer",
        mode="before",
    )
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

    @field_validator("key", mode="before")
    @classmethod
    def _truths_as_words(cls, given: Any) -> Any:
        """Or else `true` would become 1, which names the first option."""
        if not isinstance(given, dict):
            return given
        return {item: str(key) if isinstance(key, bool) else key for item, key in given.items()}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.highest is not None and not 0 < self.highest - self.lowest < MAX_CATEGORIES:
            span = f"from {self.lowest + 1} to {self.lowest + MAX_CATEGORIES - 1}"
            raise ValueError(f"highest is {self.highest}, but must be {span}.")
        for item, stated in self.keys.items():
            right = set(map(normalized_code, stated))
            if item in self.reversed:
                raise ValueError(f"item {item} has a key, so it cannot be reversed too.")
            if not right or right & self.unanswered:
                raise ValueError(f"the key of item {item} is blank or a missing code.")
            if self.choices and not right <= set(map(normalized_code, self.choices)):
                raise ValueError(f"the key of item {item} is not among the choices.")
        return self

    @cached_property
    def unanswered(self) -> frozenset[str]:
        """The spellings that mean no answer."""
        return frozenset(self.absences)

    def no_answers(self, values: Iterable[Any]) -> set[Any]:
        """Those of a column's values that mean no answer."""
        return {value for value in set(values) if normalized_code(value) in self.unanswered}

    @cached_property
    def absences(self) -> dict[str, int]:
        """Each of those with its kind: UNANSWERED or SKIPPED."""
        skipped = set(map(normalized_code, self.skipped))
        skipped |= BLANKS if skipped & BLANKS else set()
        absent = dict.fromkeys([*BLANKS, *map(normalized_code, self.missing)], UNANSWERED)
        return absent | dict.fromkeys(skipped, SKIPPED)

    @cached_property
    def keys(self) -> dict[str, tuple[str, ...]]:
        """The right choices of the items in `key`, unless `recode` scores them."""
        keys = self.key if isinstance(self.key, dict) else {}
        return {
            item: tuple(map(str, right if isinstance(right, tuple) else [right]))
            for item, right in keys.items()
            if item not in self.recode
        }

    @cached_property
    def _extras(self) -> tuple[set[str], list[str]]:
        """All of them, in one letter case; and those that are patterns."""
        names = set(map(str.casefold, self.extras))
        return names, [name for name in names if any(mark in name for mark in "*?[")]

    def is_extra(self, column: str) -> bool:
        (names, patterns), name = self._extras, column.casefold()
        return name in names or any(fnmatchcase(name, pattern) for pattern in patterns)

    def with_extras(self, columns: Iterable[str]) -> "Coding":
        extras = tuple(dict.fromkeys([*self.extras, *columns]))
        return Coding.of(self.given() | {"extras": extras}, "responses") if extras else self

    def check_items(self, item_ids: Sequence[str]) -> None:
        """Refuse a setting that names an item which does not exist. Only a key may list more."""
        if isinstance(self.key, str):
            raise InputError(f"only a design file can name the key file {self.key}. Give the keys.")
        unknown = {*self.reversed, *self.recode}.difference(item_ids)
        for setting, items in (("reversed", self.reversed), ("recode", self.recode)):
            for item in filter(unknown.__contains__, items):
                hint = suggestion(item, item_ids)
                raise InputError(f"[responses] {setting} names the unknown item {item!r}.{hint}")

    def codes(self, item: str, categories: int = MAX_CATEGORIES) -> dict[str, int]:
        """The category of each code, by `recode` or else by counting from `lowest`.

        Leave `categories` out where their number is not known yet.
        """
        if item in self.recode:
            recoded = {
                normalized_code(code): category for code, category in self.recode[item].items()
            }
            if max(recoded.values(), default=categories) >= categories:
                advice = f"must give categories from 0 to {categories - 1}"
                raise InputError(f"[responses] recode for item {item} {advice}.")
            return recoded
        declared = None if self.highest is None else self.highest - self.lowest + 1
        count = declared if declared and categories == MAX_CATEGORIES else categories
        backwards = item in self.reversed
        if backwards and count == MAX_CATEGORIES != declared:
            raise InputError(f"[responses] reversing item {item} needs highest, its top code.")
        if backwards and declared not in (None, count):
            cause = f"has {count} categories, but lowest and highest span {declared} codes"
            raise InputError(f"[responses] the reversed item {item} {cause}.")
        return dict(_counted(self.lowest, count, backwards))

    def accepted(self, codes: dict[str, int]) -> dict[str, int]:
        """These `codes` and those for no answer, in all their normalized spellings."""
        table = OUTCOMES | codes | self.absences
        return table | {word: table[n] for word, n in TRUTH_VALUES.items() if n in table}


@lru_cache(maxsize=256)
def _counted(lowest: int, count: int, backwards: bool) -> dict[str, int]:
    return {str(lowest + step): count - 1 - step if backwards else step for step in range(count)}
