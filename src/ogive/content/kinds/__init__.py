"""The kinds of question. A new one is a subclass of `Question`, listed in `KINDS`."""

from ogive.content.kinds.arrangements import MatchQuestion, OrderQuestion
from ogive.content.kinds.base import Question
from ogive.content.kinds.choices import MultipleChoice, SingleChoice
from ogive.content.kinds.entries import NumberEntry, TextEntry

__all__ = ["KINDS", "Question", "TextEntry"]

KINDS: dict[str, type[Question]] = {
    each.kind: each
    for each in (SingleChoice, MultipleChoice, NumberEntry, TextEntry, OrderQuestion, MatchQuestion)
}
