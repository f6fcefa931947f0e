"""A bank's questions, each parsed once from its attributes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.content.columns import plain_columns, question_columns, unused_columns
from ogive.content.kinds import KINDS, Question
from ogive.content.row import QuestionRow
from ogive.content.wording import FORMATS, SourceText
from ogive.irt.bank import Bank
from ogive.irt.checks import MAX_CATEGORIES

_SHOWN = re.compile(r"text|passage_text|(option|match)\d+")


class Questions:
    """By item id. A design that is `reopened` knows only plain single choices."""

    def __init__(self, bank: Bank | None, reopened: bool = False) -> None:
        self._bank, attributes = bank, bank.attributes if bank else {}
        is_pilot = bank is not None and not bank.scored.any()
        self._columns = (
            plain_columns(attributes) if reopened else question_columns(attributes, is_pilot)
        )
        self._parsed: dict[str, Question] = {}

    def __getitem__(self, item: str) -> Question:
        if item not in self._parsed:
            self._parsed[item] = parse_question(self._row(item))
        return self._parsed[item]

    @lazy
    def self_scoring(self) -> frozenset[str]:
        """The items that have `scores` of their own. None of them is parsed to find that out."""
        if not self._bank or not self._columns.keys() & {"kind", "credit"}:
            return frozenset()
        rows = map(self._row, self._bank.ids)
        return frozenset(row.item for row in rows if _is_self_scoring(row.cells))

    @property
    def unused_columns(self) -> list[str]:
        """Attributes that an author may have meant for the questions."""
        return unused_columns(self._bank.attributes, self._columns) if self._bank else []

    def markdown_sources(self) -> Iterator[str]:
        """Every cell that is shown as Markdown."""
        shown = [row for name, row in self._columns.items() if _SHOWN.fullmatch(name)]
        for at, format in enumerate(self._columns.get("format", ())):
            if _word(format) == "markdown":
                yield from (str(row[at]) for row in shown if row[at] is not None)

    def passage(self, item: str) -> SourceText | None:
        """The `passage_text` of this item, or of another that names the same `passage`."""
        return self._passages.get(item)

    @lazy
    def _passages(self) -> dict[str, SourceText]:
        if not self._bank or "passage_text" not in self._columns:
            return {}
        rows = list(map(self._row, self._bank.ids))
        names = {row.item: row.cells.get("passage", (row.item,)) for row in rows}
        texts: dict[object, SourceText] = {}
        for row in (row for row in rows if "passage_text" in row.cells):
            text = SourceText(row.cells["passage_text"], row.word("format", FORMATS, "plain"))
            if texts.setdefault(names[row.item], text).source != text.source:
                cause = f"another item gives the passage {names[row.item]!r} a different text"
                raise InputError(f"item {row.item}: {cause}. Give it on one item only.")
        return {item: texts[name] for item, name in names.items() if name in texts}

    def _row(self, item: str) -> QuestionRow:
        if self._bank is None:
            return QuestionRow(item, {})
        at = self._bank.position(item)
        cells = {name: str(row[at]) for name, row in self._columns.items() if row[at] is not None}
        return QuestionRow(item, cells, 2 < self._bank.categories[at] < MAX_CATEGORIES)


def parse_question(row: QuestionRow) -> Question:
    question = KINDS[row.word("kind", list(KINDS), "choice")](row)
    if question.scores and not 2 <= len(question.scores) < MAX_CATEGORIES:
        cause = f"must allow from 2 to {MAX_CATEGORIES - 1} different scores"
        row.refuse("credit" if "credit" in row.cells else "scoring", cause)
    return question


def _is_self_scoring(cells: Mapping[str, str]) -> bool:
    if _word(cells.get("kind")) in ("", "choice"):
        return cells.keys() >= {"credit", "option1"}
    return True


def _word(cell: Any) -> str:
    return "" if cell is None else str(cell).strip().lower()
