"""Whether a design's questions can be put to a person as they stand."""

from collections.abc import Iterator
from itertools import compress

from ogive._core.errors import InputError
from ogive.assembly.passages import USUAL_NAMES, passage_column
from ogive.content.kinds import Question
from ogive.engine.base import BaseDesign


def question_faults(design: BaseDesign) -> Iterator[str]:
    """The faults of the items that a test could show, one for each."""
    bank, passages = design.bank, _passages(design)
    for item in design.items_in_use if {"text", "option1"} & bank.attributes.keys() else ():
        try:
            question = design.marking.questions[item]
            design.marking.options(item)
            if design.reopened:
                continue
            _check_options_differ(question)
        except InputError as error:
            yield str(error)
            continue
        if item in passages and question.text and not design.passage_texts.get(item):
            yield (
                f"item {item} belongs to the passage {passages[item]!r}, which has no text. "
                "Give it one in [content] passages."
            )


def _check_options_differ(question: Question) -> None:
    for column, texts in (("option", question.options), ("match", question.matches)):
        shown = [" ".join(text.split()) for text in texts]
        for number, text in enumerate(shown, 1):
            if (first := shown.index(text) + 1) < number:
                twins = f"{column}{first} and {column}{number}"
                raise InputError(f"item {question.item}: {twins} are both {text!r}.")


def _passages(design: BaseDesign) -> dict[str, str]:
    """The passage that each item names, whether or not the design says anything of it."""
    bank, stated = design.bank, design.content.passage_attribute
    for name in [stated] if stated else bank.attributes.keys() & USUAL_NAMES:
        column = passage_column(bank, name)
        return dict(compress(zip(bank.ids, column.text.tolist(), strict=True), column.known))
    return {}
