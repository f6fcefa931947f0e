"""A session's answers: reading them, checking them, and turning them into what is scored."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ogive._core.arguments import shown
from ogive._core.arrays import Ints, Mask
from ogive._core.errors import InputError
from ogive.engine.base import BaseDesign
from ogive.irt import TIMED_OUT, Bank
from ogive.irt.coding import OUTCOMES

Outcome = Literal["answered", "skipped", "timed_out"]

_NUMBER = (float, int, np.floating, np.integer)


class Answer(NamedTuple):
    """One entry in a session's log.

    Attributes
    ----------
    item : str
        The item's id.
    response : int or None
        The category, counted from 0, or None if the item was not answered.
    outcome : {"answered", "skipped", "timed_out"}
    seconds : float

    Examples
    --------
    >>> session = ogive.Design(ogive.Bank([1.0, 2.0], [0.0, 0.0])).start()
    >>> session.skip("2", seconds=4).answers
    (Answer(item='2', response=None, outcome='skipped', seconds=4),)
    """

    item: str
    response: int | None
    outcome: Outcome = "answered"
    seconds: float = 0.0


class DraftAnswer(NamedTuple):
    """An item of a module under review. It is saved by position: add fields at the end.

    `response` is in the design's codes, and `category` is its mark. `entered` is whatever a page
    needs to show it again.
    """

    item: str
    response: Any = None
    category: int | None = None
    seconds: float = 0.0
    marked: bool = False
    entered: Any = None


def marked(design: BaseDesign, given: Any, seconds: float = 0.0) -> Answer:
    """An `Answer` from an (item, response) pair in the design's codes."""
    if isinstance(given, Answer):
        return given
    try:
        item, code = [given] if isinstance(given, str) else given
    except (TypeError, ValueError):
        expected = "must be an (item, response) pair"
        raise InputError(f"an answer is {shown(given)}, but {expected}.") from None
    design.bank.position(item)
    category = design.marking.category(item, code)
    if category < 0:
        return Answer(item, None, "timed_out" if category == TIMED_OUT else "skipped", seconds)
    return Answer(item, category, "answered", seconds)


def timed(design: BaseDesign, answer: Answer) -> Answer:
    """The answer, or a time-out if it took longer than `[delivery] item_seconds`."""
    if (limit := design.delivery.item_seconds) is None:
        return answer
    encoded(design.bank, answer)  # Bad input is refused, however late.
    is_late = answer.seconds > limit
    return answer._replace(response=None, outcome="timed_out") if is_late else answer


def as_scored(design: BaseDesign, answers: Sequence[Answer]) -> tuple[Ints, Ints, Mask | None]:
    """Bank positions, the categories to score under the design's policy, and any in doubt."""
    entries = np.array([encoded(design.bank, answer) for answer in answers], np.int32)
    items, responses = entries.reshape(-1, 2).T
    items, responses = items.copy(), responses.astype(np.int8)
    return items, *design.unanswered.scored(design.marking, items, responses)


def encoded(bank: Bank, answer: Answer) -> tuple[int, int]:
    """The item's bank position, and the category or the code of the outcome."""
    item, response, outcome, seconds = answer
    position = bank.position(item)
    if not (isinstance(seconds, _NUMBER) and 0 <= seconds < math.inf):
        raise InputError(f"item {item}: seconds is {seconds!r}, but must be 0 or more.")
    if response is None and outcome in tuple(OUTCOMES):
        return position, OUTCOMES[outcome]
    if outcome != "answered" or response not in range(bank.categories.item(position)):
        top = bank.categories[position] - 1
        raise InputError(f"item {item}: {response!r} is not a category from 0 to {top}.")
    return position, int(response or 0)
