"""Review within a module, from a platform or from the taker's page. Every change is stored."""

from contextlib import suppress
from typing import Any

from ogive._core.errors import InputError
from ogive.content.kinds.base import Action
from ogive.engine.design import Design
from ogive.engine.questions import presentation
from ogive.engine.session import Module
from ogive.irt.coding import Code
from ogive.service.errors import Conflict
from ogive.service.sessions import clocks, taker_view
from ogive.service.sessions.manager import SessionManager
from ogive.service.sessions.transitions import Transition
from ogive.service.storage.records import SessionRecord

_CLOSED = "{} is not open to change. Read the session to see what is."


def module_view(design: Design, record: SessionRecord, now: float) -> dict[str, Any] | None:
    """What a platform is told of the open module."""
    if not (module := record.module(design)):
        return None
    left = clocks.module_seconds_left(design, record, now)
    limit = clocks.allowed(module.seconds, record)
    return module._asdict() | {"seconds": limit, "seconds_left": left}


def take_change(
    manager: SessionManager, session_id: str, item: str, changes: dict[str, Code | bool | None]
) -> SessionRecord:
    """`changes` may have a `response` in the design's codes, and whether the item is `marked`."""
    kept = False

    def act(transition: Transition) -> None:
        nonlocal kept
        module = _started_module(transition)
        kept = module is not None and item in module.items
        if not kept:
            return
        draft = transition.session.open_draft(item)
        if "response" in changes:
            category = transition.session.as_answer((item, changes["response"])).response
            draft = draft._replace(response=changes["response"], category=category, entered=None)
        transition.keep_module_draft(
            draft._replace(marked=bool(changes.get("marked", draft.marked)))
        )

    record = manager.change(("id", session_id), act)
    if not kept:
        raise Conflict(_CLOSED.format(f"item {item!r}"))
    return record


def submit_stage(manager: SessionManager, session_id: str, stage: int) -> SessionRecord:
    """Submit the module of this stage. One that was submitted already stays as it is."""

    def act(transition: Transition) -> None:
        if (module := _started_module(transition)) and module.stage == stage:
            transition.submit_module("skipped")

    record = manager.change(("id", session_id), act)
    module = record.module(manager.catalog[record.version])
    if module and module.stage < stage:
        raise Conflict(f"stage {stage} has not been reached; stage {module.stage} is open.")
    return record


def _started_module(transition: Transition) -> Module | None:
    design = transition.design
    if not (design.panel and design.multistage.review):
        raise InputError("only a [multistage] design with review has modules to change.")
    transition.start(transition.record.shown_at)
    transition.apply_time_limits()
    return transition.record.module(design)


def take_page_change(
    manager: SessionManager, token_hash: str, number: int, action: Action | None, marked: bool
) -> bool:
    """Whether question `number` now has an answer. What cannot be read is kept, but is none."""
    answered: bool | None = None

    def act(transition: Transition) -> None:
        nonlocal answered
        answered, design, items = None, transition.design, _open_items(transition)
        if (item := items.get(number)) is None:
            return
        answer = category = code = None
        with suppress(InputError):
            if action is not None:
                answer = presentation(design).answer_for(item, transition.record.seed, action)
                category, code = design.marking.mark(item, answer)
        entered = {
            "action": action if isinstance(action, str) or answer else None,
            "answer": answer,
        }
        draft = transition.session.open_draft(item)
        transition.keep_module_draft(
            draft._replace(response=code, category=category, marked=marked, entered=entered)
        )
        answered = category is not None

    manager.change(("token_hash", token_hash), act)
    if answered is None:
        raise Conflict(_CLOSED.format(f"question {number}"))
    return answered


def submit_page(manager: SessionManager, token_hash: str, number: int) -> SessionRecord:
    """Submit the module that holds question `number`, unless that has been done."""

    def act(transition: Transition) -> None:
        if number not in _open_items(transition):
            return
        module = transition.record.module(transition.design)
        assert module is not None
        if len(module.responses) < len(module.items) and not transition.design.delivery.allow_skip:
            raise InputError("questions in this test cannot be skipped.")
        transition.submit_module("skipped")

    record = manager.change(("token_hash", token_hash), act)
    if number > len(record.log):
        raise Conflict(_CLOSED.format(f"question {number}"))
    return record


def _open_items(transition: Transition) -> dict[int, str]:
    """By their questions' numbers. None is open in the request that finds time has run out."""
    taker_view.require_page(transition.design)
    module = transition.apply_time_limits() and transition.record.module(transition.design)
    return dict(enumerate(module.items, len(transition.record.log) + 1)) if module else {}
