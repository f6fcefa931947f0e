"""Each item's one key, whether it is written in the bank's `key` column or in [responses]."""

import string
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.content.questions import Questions
from ogive.content.row import OR
from ogive.irt.bank import Bank
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.coding import TRUTH_VALUES, Coding, normalized_code, normalized_text

_USUAL_CHOICES = 5
_NUMBERS = [str(number) for number in range(MAX_CATEGORIES)]
_LETTERS = list(string.ascii_lowercase)


class Key(NamedTuple):
    """`choices` maps each way of writing a choice to the choice: an option's number, if it can."""

    choices: Mapping[str, str]
    right: frozenset[str]

    def mark(self, choice: object) -> int:
        """1 for a right choice and 0 for a wrong one."""
        word = normalized_text(choice)
        if word not in self.choices:
            raise InputError(f"{choice!r} is not among the choices: {', '.join(self.choices)}.")
        return int(self.choices[word] in self.right)


class Keys:
    """`stated` holds each keyed item's right choices, as they were written."""

    def __init__(self, bank: Bank | None, coding: Coding, reopened: bool = False) -> None:
        self._coding, self._in_bank = coding, {}
        self.questions = Questions(bank, reopened)
        own_keys: dict[str, tuple[str, ...]] = {}
        if bank and ("key" in bank.attributes or self.questions.self_scoring):
            keys = bank.attributes.get("key") or [None] * len(bank)
            for item, key, count in zip(bank.ids, keys, bank.categories.tolist(), strict=True):
                if item in self.questions.self_scoring:
                    own_keys[item] = () if key is None else (str(key),)
                # Pools often fill this column for their essays too, with a word such as "rubric".
                elif key is not None and (count in (2, MAX_CATEGORIES) or self._texts(item)):
                    self._in_bank[item] = tuple(str(key).split(OR))
        # A master key also lists the items of other forms.
        ids = set(bank.ids if bank and coding.keys else ())
        given = {item: key for item, key in coding.keys.items() if not bank or item in ids}
        self.stated: dict[str, tuple[str, ...]] = self._in_bank | given | own_keys

    def for_answers(self, item: str) -> Key:
        """The key in the terms in which the item's choices are recorded."""
        if item in self.questions.self_scoring:  # Its possible answers cannot be listed.
            return Key({}, frozenset(self.stated[item]))
        given, names = self._coding.keys.get(item), self._option_names(item)
        if names and not given:
            return Key(names, self._right_options(item))
        if given and names.keys() >= set(map(normalized_text, given)):
            return Key(names, frozenset(names[normalized_text(choice)] for choice in given))
        right = self.stated[item]
        is_true_or_false = all(normalized_text(choice) in TRUTH_VALUES for choice in right)
        offered = ["1", "0"] if is_true_or_false and not self._coding.choices else self._choices
        truths = {word: number for word, number in TRUTH_VALUES.items() if number in offered}
        return Key(
            {choice: choice for choice in offered} | truths, frozenset(map(normalized_code, right))
        )

    def for_options(self, item: str) -> Key:
        """The key in terms of the numbers of the item's options."""
        numbers = {number: number for number in _numbers(len(self._texts(item)))}
        if item in self._in_bank:
            return Key(numbers, self._right_options(item))
        self.check(item)
        return Key(numbers, self.for_answers(item).right)

    def check(self, item: str) -> None:
        """Refuse a key under which the page and recorded answers would be marked differently."""
        if item in self.questions.self_scoring or not self._texts(item):
            return
        key, stated = self.for_answers(item), OR.join(self.stated[item])
        if key.choices != self._option_names(item):
            advice = (
                "Give the option's text, or put its number in the bank's key column"
                if self._coding.recorded == "texts"
                else "Give its number or letter, with any choices in the options' order; "
                'or if the answers are the options\' words, set recorded = "texts"'
            )
            raise InputError(
                f"item {item}: the key {stated!r} names none of its options. {advice}."
            )
        if item in self._in_bank and key.right != self._right_options(item):
            raise InputError(
                f"item {item} has two keys: option {OR.join(self._in_bank[item])} in the bank, "
                f"and {stated!r} in [responses]. Keep only the right one."
            )

    def _texts(self, item: str) -> tuple[str, ...]:
        return self.questions[item].options

    def _right_options(self, item: str) -> frozenset[str]:
        key, count = self._in_bank[item], len(self._texts(item))
        right = frozenset(map(normalized_text, key))
        if not right <= set(_numbers(count)):
            advice = f"must be the number of an option, from 1 to {count}"
            raise InputError(f"item {item}: key is {OR.join(key)!r}, but {advice}.")
        return right

    def _option_names(self, item: str) -> dict[str, str]:
        """Each way in which one of the item's options may be recorded, and its number."""
        texts, declared = self._texts(item), list(map(normalized_text, self._coding.choices))
        numbers = _numbers(len(texts))
        if self._coding.recorded == "texts":
            names = dict(zip(map(normalized_text, texts), numbers, strict=True))
            if len(names) < len(texts) or names.keys() & self._coding.unanswered:
                cause = "has options that read alike, or like no answer"
                raise InputError(f'item {item} {cause}. Record their numbers, as "choices".')
            truths = {TRUTH_VALUES[word]: names[word] for word in TRUTH_VALUES.keys() & names}
            return names | {word: n for word, n in truths.items() if word not in names}
        if declared and (len(declared) < len(texts) or set(declared) - {*_NUMBERS, *_LETTERS}):
            return {}
        alphabets = [declared] if declared else [numbers, _LETTERS]
        return {word: n for each in alphabets for word, n in zip(each, numbers, strict=False)}

    @lazy
    def _choices(self) -> list[str]:
        """For items with no options: as declared; else the keys, and at least 1 to 5 or A to E."""
        coding = self._coding
        if coding.choices:
            return list(map(normalized_code, coding.choices))
        rights = (key for i, key in self.stated.items() if coding.recorded or i in coding.keys)
        keys = sorted(
            {normalized_text(choice) for right in rights for choice in right} - {*TRUTH_VALUES}
        )
        from_zero = "0" in keys or ("lowest" in coding.model_fields_set and not coding.lowest)
        usual = [*_covering(_NUMBERS[not from_zero :], keys), *_covering(_LETTERS, keys)]
        return list(dict.fromkeys([*usual, *keys]))


def _numbers(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def _covering(alphabet: list[str], keys: Iterable[str]) -> list[str]:
    used = [alphabet.index(key) + 1 for key in keys if key in alphabet]
    return alphabet[: max(_USUAL_CHOICES, *used)] if used else []
