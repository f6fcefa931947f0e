"""Marking a stored answer again, under another version of its design."""

from functools import lru_cache

import numpy as np

from ogive._core.errors import prefixed
from ogive.content.marking import Mark
from ogive.engine.design import Design
from ogive.engine.session import Answer
from ogive.irt.coding import OUTCOMES, Code
from ogive.service.storage.records import LogEntry


def remarked(original: Design, design: Design, entry: LogEntry) -> tuple[Answer, Code | None]:
    """The answer as `design` marks it, and the code that an export should hold for it."""
    if entry.outcome != "answered":
        answer = Answer(entry.item, None, entry.outcome)
        return answer, code_for_unanswered(design, answer)
    if entry.answer is None:
        category, code = _platform_response(original, design, entry)
    else:
        category, code = _page_response(original, design, entry.item, entry.answer)
    if category < 0:  # The design now calls this code missing.
        return remarked(original, design, entry._replace(outcome="skipped"))
    return Answer(entry.item, category), code


def _platform_response(
    original: Design, design: Design, entry: LogEntry
) -> tuple[int, Code | None]:
    """A choice is marked again, so that a corrected key takes effect. A mark stays a mark."""
    item, code, before, after = entry.item, entry.response, original.marking, design.marking
    if before.takes_choices(item) != after.takes_choices(item):
        if before.takes_entries(item):
            category = after.mark(item, before.answer_in(item, code)).category
            return category, after.code(item, category)
        if before.takes_choices(item) and after.has_key(item):
            category = after.keys.for_answers(item).mark(code)
            return category, after.code(item, category)
        if before.categories(item) == 2:  # Or else it had no key yet, and its code was the choice.
            category = before.category(item, code)
            return category, after.code(item, category)
    return after.category(item, code), code


@lru_cache(2**15)
def _page_response(original: Design, design: Design, item: str, answer: str) -> Mark:
    """Many people give the same answer."""
    then, now = (each.marking.questions[item] for each in (original, design))
    answer = now.carried_over(answer, then)
    with prefixed(f"item {item}:"):
        return design.marking.mark(item, answer)


def code_for_unanswered(design: Design, answer: Answer) -> Code | None:
    """What scores, in a file, as this unanswered item did."""
    marking, entry = design.marking, [OUTCOMES[answer.outcome]]
    items = design.bank.positions(answer.item)
    [category], doubtful = design.unanswered.scored(marking, items, np.array(entry))
    if category >= 0:
        # A wrong choice that was never made might be right under a corrected key.
        return (
            answer.outcome if marking.takes_choices(answer.item) else marking.code(answer.item, 0)
        )
    return answer.outcome if design.classifier and doubtful is not None and doubtful[0] else None
