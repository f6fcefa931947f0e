"""Marking: from what a person did to the item's category."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Mask
from ogive._core.errors import InputError, prefixed
from ogive._core.lazy import lazy
from ogive.content.keys import Keys
from ogive.content.kinds import TextEntry
from ogive.content.row import OR, numbered
from ogive.irt.bank import Bank
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.coding import (
    OUTCOMES,
    TRUTH_VALUES,
    Code,
    Coding,
    as_code,
    is_number,
    normalized_text,
)

_MOST_HINTS = 20


class Option(NamedTuple):
    """What the taker sees, what it scores, and the code by which it is recorded."""

    text: str
    category: int
    code: Code


class Mark(NamedTuple):
    """What an answer scores, and the code by which it is recorded."""

    category: int
    code: Code


class Marking:
    """The page, the terminal, platforms, files, calibration and rescoring all mark through this.

    With no bank, no item's number of categories is known, as for a trial item. A design that is
    `reopened` is marked as it was stored, and its `problems` are not looked for.
    """

    def __init__(self, bank: Bank | None, coding: Coding, reopened: bool = False) -> None:
        self._reopened = reopened
        self.bank, self.coding, self.keys = bank, coding, Keys(bank, coding, reopened)
        self.questions = self.keys.questions
        self._accepted: dict[str, dict[str, int]] = {}
        self._options: dict[str, tuple[Option, ...]] = {}

    def mark(self, item: str, answer: str) -> Mark:
        """The mark of what a person did, written as `Question` describes."""
        if item not in self.questions.self_scoring:
            return Mark(*self.option(item, self.questions[item].read(answer))[1:])
        mark = self._mark_of(item, answer)
        category = self.codes(item)[mark]
        if not self.takes_choices(item):
            return Mark(category, as_code(mark))
        question = self.questions[item]
        if self.coding.recorded == "texts" and (texts := question.matches or question.options):
            answer = OR.join(texts[n - 1] if n else "0" for n in map(int, answer.split(OR)))
        # Quotes tell someone who typed NA from someone who gave no answer.
        return Mark(
            category, f'"{answer}"' if normalized_text(answer) in self.accepted(item) else answer
        )

    def answer_in(self, item: str, code: object) -> str:
        """The answer that a code records, where the item `takes_entries`."""
        question, answer = self.questions[item], str(code).strip()
        if answer[:1] == answer[-1:] == '"' and normalized_text(answer[1:-1]) in self.accepted(
            item
        ):
            answer = answer[1:-1]
        texts = question.matches or question.options
        return numbered(answer, texts) if texts and self.coding.recorded == "texts" else answer

    def has_key(self, item: str) -> bool:
        return item in self.keys.stated

    @lazy
    def keyed(self) -> Mask:
        """Which of the bank's items have a key."""
        return np.array(list(map(self.has_key, self.bank.ids if self.bank else ())), bool)

    @lazy
    def scales(self) -> Mask:
        """Which are clearly rating scales: no key, and an option for each of several categories."""
        bank = self.bank
        assert bank is not None
        counts = [0 if self.has_key(i) else len(self.questions[i].options) for i in bank.ids]
        return ~self.keyed & (bank.categories == counts) & (bank.categories > 2)  # type: ignore[no-any-return]

    def takes_choices(self, item: str) -> bool:
        """Whether the item's recorded answers are choices for its key to mark, and not marks."""
        coding = self.coding
        if item in self.questions.self_scoring:
            return coding.recorded in ("choices", "texts")
        if not self.has_key(item) or item in coding.recode:
            return False
        return coding.recorded != "marks" if coding.recorded else item in coding.keys

    def takes_entries(self, item: str) -> bool:
        """Whether its recorded answers are too many to list, so that `category` must mark each."""
        return item in self.questions.self_scoring and self.takes_choices(item)

    def categories(self, item: str) -> int:
        """How many categories the item has, or MAX_CATEGORIES if that is not known yet."""
        count = int(self.bank.categories[self.bank.position(item)]) if self.bank else MAX_CATEGORIES
        if count == MAX_CATEGORIES and item in self.questions.self_scoring:
            return len(self.questions[item].scores)
        is_marked = self.takes_choices(item) if self._reopened else self.has_key(item)
        return 2 if count == MAX_CATEGORIES and is_marked else count

    def codes(self, item: str) -> dict[str, int]:
        """The category of each code that may be recorded for the item.

        For a question with scores of its own they are marks, which number those from the lowest.
        """
        if item in self.questions.self_scoring:
            return self._mark_codes(item)
        if not self.takes_choices(item):
            return self.coding.codes(item, self.categories(item))
        self._require_two_categories(item)
        key = self.keys.for_answers(item)
        return {word: key.mark(word) for word in key.choices}

    def accepted(self, item: str) -> dict[str, int]:
        """`codes`, their other spellings and the codes for no answer, all normalized."""
        if item not in self._accepted:
            coding, codes = self.coding, {} if self.takes_entries(item) else self.codes(item)
            if self.takes_choices(item) or self._offers_truth(item):
                self._accepted[item] = OUTCOMES | codes | coding.absences
            else:
                self._accepted[item] = coding.accepted(codes)
        return self._accepted[item]

    def category(self, item: str, code: object) -> int:
        """The category that one recorded code stands for, which is negative for no answer."""
        category = self.accepted(item).get(normalized_text(code))
        if self.takes_entries(item) and (category is None or self._is_key(item, code)):
            with prefixed(f"item {item}:"):
                return self._entry_category(item, code)
        if category is None:
            raise InputError(f"item {item}: {self.why_invalid(item, code)}")
        return category

    def code(self, item: str, category: int) -> Code:
        """The first code that stands for a category: the inverse of `category`."""
        for word, found in self.codes(item).items():
            if found == category and word not in self.coding.unanswered:
                return as_code(word)
        raise InputError(f"item {item} has no code for category {category}.")

    def options(self, item: str) -> tuple[Option, ...]:
        """The item's options, or none if it has none or has scores of its own.

        Without a key they are a scale from the lowest code up, which may be reversed or recoded.
        """
        if item not in self._options:
            texts = () if item in self.questions.self_scoring else self.questions[item].options
            score = self._keyed_options if self.has_key(item) else self._scale
            self._options[item] = score(item, texts) if texts else ()
        return self._options[item]

    def option(self, item: str, number: int) -> Option:
        """One of `options`, counted from 1."""
        offered = self.options(item)
        if not 1 <= number <= len(offered):
            raise InputError(f"option is {number}, but must be from 1 to {len(offered)}.")
        return offered[number - 1]

    def why_invalid(self, item: str, code: object) -> str:
        """Why a code is refused, and the settings that would admit it."""
        if self.takes_entries(item):
            try:
                self._entry_category(item, code)
            except InputError as error:
                return f"{str(code)[:60]!r}: {error} Declare it as missing if it means no answer."
        codes, word = list(self.codes(item)), normalized_text(code)
        texts = (
            set(map(normalized_text, self.questions[item].options)) if self.has_key(item) else set()
        )
        valid = ", ".join(each for each in codes if each not in TRUTH_VALUES or each in texts)
        if item in self.coding.recode:
            advice = "add it to recode"
        elif word in texts or self.coding.recorded == "texts":
            advice = 'set recorded to what the answers are: "marks", "choices" (1 or A) or "texts"'
        elif self.takes_choices(item):
            advice = "list every choice in choices, in order"
            advice += ', or set recorded = "marks" if the answers are marked already' * (
                word == "0"
            )
        elif self.has_key(item):
            valid = f"{codes[0]} for wrong and {codes[1]} for right" if len(codes) == 2 else valid
            advice = 'set recorded = "choices" if the answers are what people chose'
        else:
            valid, advice = f"from {codes[0]} to {codes[-1]}", "give a key or recode"
            if self.coding.lowest == 0 and word == str(len(codes)):
                advice = "give a key if the codes are choices, or else " * (len(codes) == 2)
                advice += "set lowest = 1 if codes start at 1"
        shown = word if is_number(word) else repr(str(code)[:60])
        return (
            f"{shown} is not a category; the codes are {valid}. "
            "Declare it as skipped if it means that the item was given and not answered, or as "
            f"missing if it was not given; or else {advice}."
        )

    def problems(self, items: Iterable[str]) -> Iterator[str]:
        """What could make these items' marks wrong, though every code is accepted."""
        coding, items, hints = self.coding, list(items), _MOST_HINTS
        holds_choices = bool(coding.keys) or coding.recorded in ("choices", "texts")
        if self._reopened or not (self.keys.stated or holds_choices):
            return
        unknown = set(coding.keys).difference(self.bank.ids if self.bank else items)
        recoded = coding.recode.keys() - self.questions.self_scoring
        for item in (item for item in items if item not in recoded):
            if self.has_key(item):
                try:
                    self._check_keyed(item)
                except InputError as error:
                    yield str(error)
            elif (holds_choices or self.questions[item].options) and self._could_need_key(item):
                near = get_close_matches(item, unknown, 1, 0.8) if (hints := hints - 1) > 0 else []
                yield (
                    f"item {item} has no key{', though others have' * bool(self.keys.stated)}"
                    + "".join(f" (the key lists {name!r})" for name in near)
                    + ". Give it one, or list it in unkeyed if it is a rating scale or is marked "
                    "already."
                )

    def _check_keyed(self, item: str) -> None:
        coding = self.coding
        if item not in self.questions.self_scoring:
            self._require_two_categories(item)
        elif self.codes(item) and item in coding.keys:
            raise InputError(
                f"item {item} takes its key from the bank alone, not from [responses]."
            )
        if item in coding.reversed:
            raise InputError(f"item {item} has a key, so it cannot be reversed too.")
        if self.takes_choices(item) or item in coding.keys:
            self.keys.check(item)
        elif not coding.recorded and (coding.keys or coding.choices):
            raise InputError(
                f"item {item} has its key only in the bank, so its answers could be marks or "
                'choices. Set recorded to "marks" or "choices".'
            )

    def _mark_of(self, item: str, answer: str) -> str:
        question = self.questions[item]
        points = question.points(question.read(answer))
        return str(self.coding.lowest + question.scores.index(points))

    def _mark_codes(self, item: str) -> dict[str, int]:
        scores, categories = len(self.questions[item].scores), self.categories(item)
        codes, lowest = self.coding.codes(item, categories), self.coding.lowest
        if codes.keys() != {str(lowest + step) for step in range(scores)}:
            raise InputError(
                f"item {item} has {categories} categories, but its answers can earn {scores} "
                "different scores. Change its scoring or credit, or give the category of each of "
                f"the marks {lowest} to {lowest + scores - 1} in [responses] recode."
            )
        return codes

    def _entry_category(self, item: str, code: object) -> int:
        return self.codes(item)[self._mark_of(item, self.answer_in(item, code))]

    def _is_key(self, item: str, code: object) -> bool:
        """Na is sodium where the key says so, though it otherwise means no answer."""
        question = self.questions[item]
        return isinstance(question, TextEntry) and code in question.accepted

    def _could_need_key(self, item: str) -> bool:
        is_declared = item in self.coding.reversed or any(
            item == pattern or fnmatchcase(item, pattern) for pattern in self.coding.unkeyed
        )
        return not is_declared and self.categories(item) in (2, MAX_CATEGORIES)

    def _offers_truth(self, item: str) -> bool:
        """Beside an option called TRUE, that word could be the choice or the mark."""
        if self._reopened or self.coding.recorded or item in self.coding.recode:
            return False
        texts = self.questions[item].options if self.has_key(item) else ()
        return any(text.casefold() in TRUTH_VALUES for text in texts)

    def _require_two_categories(self, item: str) -> None:
        if (count := self.categories(item)) not in (2, MAX_CATEGORIES):
            raise InputError(f"item {item} has {count} categories, but a key gives only two.")

    def _keyed_options(self, item: str, texts: tuple[str, ...]) -> tuple[Option, ...]:
        self._require_two_categories(item)
        key, offered = self.keys.for_options(item), []
        names = self.keys.for_answers(item).choices if self.takes_choices(item) else {}
        for number, text in enumerate(texts, 1):
            category = key.mark(number)
            own = (word for word, choice in names.items() if choice == str(number))
            name = next((word for word in own if self.accepted(item)[word] == category), None)
            code = self.code(item, category) if name is None else as_code(name)
            offered.append(Option(text, category, code))
        return tuple(offered)

    def _scale(self, item: str, texts: tuple[str, ...]) -> tuple[Option, ...]:
        coding, categories = self.coding, self.categories(item)
        codes = coding.codes(item, len(texts) if categories == MAX_CATEGORIES else categories)
        offered = range(coding.lowest, coding.lowest + len(texts))
        if set(codes) != set(map(str, offered)):
            advice = "a key" if len(codes) == 2 else "one option for each"
            cause = f"has {len(texts)} options for {len(codes)} categories"
            raise InputError(f"item {item} {cause}. Give it {advice}.")
        return tuple(Option(t, codes[str(c)], c) for t, c in zip(texts, offered, strict=True))
