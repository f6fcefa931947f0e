"""A design's questions as people are shown them, and the faults that would prevent that."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ogive._core.errors import InputError, prefixed
from ogive._core.lazy import lazy
from ogive.assembly.passages import passage_names
from ogive.content.kinds import KINDS, Question
from ogive.content.kinds.base import Action, ShownOrder
from ogive.content.wording import FORMATS, Rendered, SourceText
from ogive.engine.base import BaseDesign


class ShownQuestion(NamedTuple):
    """`options` and `matches` are in the bank's order."""

    question: Question
    passage: Rendered | None
    text: Rendered
    options: tuple[Rendered, ...]
    matches: tuple[Rendered, ...]

    @property
    def parts(self) -> list[Rendered]:
        return [*filter(None, [self.passage]), self.text, *self.options, *self.matches]

    def for_page(self, order: ShownOrder) -> dict[str, Any]:
        """All that a browser is told of it. There are no ids, keys or parameters."""
        passage, question = self.passage, self.question
        return {
            "kind": question.kind,
            "format": question.format,
            "passage": passage and passage.for_page,
            "passage_format": passage and FORMATS[passage.html is not None],
            "text": self.text.for_page,
            "options": [self.options[number - 1].for_page for number in order.options],
            "matches": [self.matches[number - 1].for_page for number in order.matches],
            "max_choices": question.max_choices,
        }


class Presentation:
    """Each question is rendered once, when it is first needed. Get one from `presentation`."""

    def __init__(self, design: BaseDesign) -> None:
        self._design, self._questions = design, design.marking.questions
        self._shown: dict[str, ShownQuestion] = {}

    def __getitem__(self, item: str) -> ShownQuestion:
        if item not in self._shown:
            self._shown[item] = self._show(self._questions[item])
        return self._shown[item]

    @lazy
    def instructions(self) -> Rendered:
        delivery = self._design.delivery
        return self._render(
            "[delivery] instructions", SourceText(delivery.instructions, delivery.format)
        )

    def order(self, item: str, seed: int) -> ShownOrder:
        """A rating scale keeps its order, unless the bank itself says to shuffle it."""
        shuffle = self._design.delivery.shuffle and self._design.marking.has_key(item)
        return self._questions[item].shown_order(seed, shuffle)

    def answer_for(self, item: str, seed: int, action: Action) -> str:
        """The answer, in the bank's terms, of the taker who has this seed."""
        return self._questions[item].answer_for(action, self.order(item, seed))

    def check(self, item: str) -> None:
        """Refuse a question that would be shown or marked wrongly."""
        design = self._design
        design.marking.options(item)
        if design.reopened:
            return
        shown = self[item]
        check_options_differ(shown.question)
        for column, parts in (("option", shown.options), ("match", shown.matches)):
            for number, part in enumerate(parts, 1):
                if part.html is not None and not part.html:
                    cause = r"shows nothing. For a < that begins no tag, write \<"
                    raise InputError(f"item {item}: {column}{number} {cause}.")
        if item in self._passage_names and shown.question.text and not shown.passage:
            raise InputError(
                f"the passage {self._passage_names[item]!r} has no text. Give it one in the "
                "column passage_text, or in [content] passages."
            )

    def check_complete(self, item: str) -> None:
        """Refuse an item that has too little wording for the page."""
        question = self._questions[item]
        if question.text is None:
            raise InputError(f"item {item} has no text.")
        if question.kind == "choice" and len(question.options) < 2:
            others = f", or one of the kinds {', '.join(list(KINDS)[1:])}" * (not question.options)
            raise InputError(f"item {item} needs option1 and option2 at least{others}.")

    def _show(self, question: Question) -> ShownQuestion:
        def rendered(column: str, source: str) -> Rendered:
            return self._render(
                f"item {question.item}, {column}", SourceText(source, question.format)
            )

        passage = self._passage(question)
        return ShownQuestion(
            question,
            passage and self._render(f"item {question.item}, passage", passage),
            rendered("text", question.text or ""),
            tuple(rendered(f"option{n}", text) for n, text in enumerate(question.options, 1)),
            tuple(rendered(f"match{n}", text) for n, text in enumerate(question.matches, 1)),
        )

    def _passage(self, question: Question) -> SourceText | None:
        """One from the design has its question's format, unless it states its own."""
        if not (text := self._design.passage_texts.get(question.item)):
            return self._questions.passage(question.item)
        row = self._design.content.passages.get(self._passage_names.get(question.item, ""), {})
        stated = {name.lower(): str(cell).lower() for name, cell in row.items()}.get("format", "")
        is_stated = stated in FORMATS and not self._design.reopened
        return SourceText(text, stated if is_stated else question.format)

    def _render(self, place: str, wording: SourceText) -> Rendered:
        if wording.format == "plain":
            return Rendered(wording.source)
        from ogive.content.markup import render

        with prefixed(f"{place}:"):
            return render(wording.source, self._design.bank.media)

    @lazy
    def _passage_names(self) -> dict[str, str]:
        return passage_names(self._design.bank, self._design.content.passage_attribute)


@lru_cache(maxsize=256)
def presentation(design: BaseDesign) -> Presentation:
    return Presentation(design)


def question_faults(design: BaseDesign) -> Iterator[str]:
    """The faults of the instructions and of the items that a test could show, one for each."""
    shown = presentation(design)
    try:
        shown.instructions  # noqa: B018
    except InputError as error:
        yield str(error)
    for item in design.items_in_use if {"text", "option1"} & design.bank.attributes.keys() else ():
        try:
            shown.check(item)
        except InputError as error:
            yield str(error)


def check_options_differ(question: Question) -> None:
    for column, texts in (("option", question.options), ("match", question.matches)):
        shown = [" ".join(text.split()) for text in texts]
        for number, text in enumerate(shown, 1):
            if (first := shown.index(text) + 1) < number:
                twins = f"{column}{first} and {column}{number}"
                raise InputError(f"item {question.item}: {twins} are both {text!r}.")
