"""Review within a module: answers stay drafts, which can change, until the module is submitted."""

from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ogive.engine import step
from ogive.engine.session.answers import Answer, DraftAnswer, Outcome
from ogive.engine.session.state import SessionData
from ogive.irt import UNANSWERED
from ogive.rules.multistage.routing import ROUTE


class Module(NamedTuple):
    """The module that a multistage session is in. It is `session.module`.

    Attributes
    ----------
    name : str
    stage : int
        Counted from 1.
    items : tuple of str
        The ids of the items that are open, in order, with any trial items among them.
    responses : dict
        The response so far to each of them that has one.
    marked : tuple of str
        Those that are marked for review.
    seconds, seconds_left : float or None
        The module's time limit, and what the time spent on it leaves of that.

    Examples
    --------
    >>> bank = ogive.read_bank({"b": [0, 0, -1, 1], "module": ["1", "1", "2E", "2H"]})
    >>> module = ogive.Design(bank, multistage={}).start().draft("2", 1).module
    >>> module.name, module.items, module.responses
    ('1', ('1', '2'), {'2': 1})
    """

    name: str
    stage: int
    items: tuple[str, ...]
    responses: dict[str, Any]
    marked: tuple[str, ...]
    seconds: float | None
    seconds_left: float | None

    @property
    def is_full(self) -> bool:
        """Whether every item has a response."""
        return len(self.responses) == len(self.items)


def module_of(session: SessionData) -> Module | None:
    if not (routing := session.design.routing) or session.item is None:
        return None
    path = routing.tree.paths[session.cohort.memory[ROUTE][0]]
    items, limit = _open_items(session, path[-1]), routing.seconds.get(path[-1])
    drafts = [session.drafts[item] for item in items if item in session.drafts]
    spent = seconds_on_final_answers(session, path[-1]) + sum(draft.seconds for draft in drafts)
    return Module(
        path[-1],
        len(path),
        items,
        {draft.item: draft.response for draft in drafts if draft.category is not None},
        tuple(draft.item for draft in drafts if draft.marked),
        limit,
        limit and max(limit - spent, 0.0),
    )


def _open_items(session: SessionData, name: str) -> tuple[str, ...]:
    """Nothing within a module depends on its answers, so the step can be run ahead without them."""
    design, cohort, items = session.design, session.cohort.copy(), []
    assert design.panel is not None
    while cohort.available[0, design.panel.positions[name]].any():
        items.append(step.next_items(design, cohort))
        cohort.record(items[-1], np.array([UNANSWERED], np.int8))
    return tuple(design.bank.ids[item[0]] for item in items)


def seconds_on_final_answers(session: SessionData, name: str) -> float:
    """The time taken by any of this module's items that were answered one at a time."""
    bank, panel = session.design.bank, session.design.panel
    assert panel is not None

    def is_own(answer: Answer) -> bool:
        return answer.item in panel.modules[name] or not bank.scored[bank.position(answer.item)]

    return sum(answer.seconds for answer in takewhile(is_own, reversed(session.answers)))


def final_answers(session: SessionData, module: Module, blank: Outcome) -> list[Answer]:
    """The drafts as they stand, with the outcome `blank` for each item that has no response."""
    drafts = (session.drafts.get(item, DraftAnswer(item)) for item in module.items)
    return [
        Answer(d.item, d.category, blank if d.category is None else "answered", d.seconds)
        for d in drafts
    ]
