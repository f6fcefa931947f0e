"""All that a taker's browser is told. It has no ids, keys or parameters."""

from functools import lru_cache
from typing import Any

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.engine.questions import presentation, question_faults
from ogive.engine.session import Module
from ogive.engine.settings.delivery import WORDING
from ogive.service.errors import NotFound
from ogive.service.sessions import taker_result
from ogive.service.sessions.clocks import (
    allowed,
    item_seconds_left,
    module_seconds_left,
    seconds_left,
)
from ogive.service.storage.records import SessionRecord


@lru_cache(maxsize=256)
def page_problem(design: Design) -> str | None:
    """Why this design cannot be taken on the taker's page, if it cannot."""
    if "text" not in design.bank.attributes:
        return "the bank has no text column."
    for fault in question_faults(design):
        return fault
    try:
        for item in design.items_in_use:
            presentation(design).check_complete(item)
    except InputError as error:
        return str(error)
    return None


def require_page(design: Design) -> None:
    if page_problem(design):
        raise NotFound("This test is not taken on this page.")


def view(design: Design, record: SessionRecord, now: float) -> dict[str, Any]:
    delivery, running = design.delivery, record.state == "running"
    has_result = delivery.show_result and record.stop_reason and not design.pilot
    result = record.estimate if has_result else None
    module = record.module(design) if running else None
    return {
        "state": record.state,
        "test": {
            "title": delivery.title,
            "instructions": presentation(design).instructions.for_page,
            "format": delivery.format,
            "language": delivery.language,
            "direction": delivery.direction,
            "wording": WORDING | delivery.wording,
            "allow_skip": delivery.allow_skip,
            "questions": design.longest + design.trial_count,
            "length_varies": bool(record.seen) or design.length_varies,
            "parts": len(design.panel.stages)
            if design.panel and design.multistage.review
            else None,
            "parts_are_timed": bool(design.multistage.seconds),
            "seconds": allowed(design.stop.seconds, record),
            "item_seconds": allowed(delivery.item_seconds, record),
        },
        "question": _question(design, record, str(record.item)) if running and not module else None,
        "module": module and _module(design, record, module),
        "module_seconds_left": module and module_seconds_left(design, record, now),
        "seconds_left": seconds_left(design, record, now),
        "item_seconds_left": item_seconds_left(design, record, now) if running else None,
        "keeps_drafts": bool(record.deadline or delivery.item_seconds),
        "time_up": record.stop_reason == "time_limit",
        "ending": _ending(record),
        "last_outcome": record.log[-1].outcome if record.log else None,
        "result": result and taker_result.result(design, result),
        "meaning": result and taker_result.meaning(design, result),
    }


def media_type(design: Design, record: SessionRecord, digest: str) -> str:
    """A file that this taker has not been given is refused just as one that does not exist."""
    require_page(design)
    shown = presentation(design)
    module = record.module(design)
    items = (
        [*record.shown, *(module.items if module else ())] if record.started_at is not None else []
    )
    for part in (shown.instructions, *(part for item in items for part in shown[item].parts)):
        if digest in part.media:
            return part.media[digest]
    raise NotFound("this test has given you no such file.")


def _question(design: Design, record: SessionRecord, item: str) -> dict[str, Any]:
    shown = presentation(design)
    return {"number": len(record.log) + 1, **shown[item].for_page(shown.order(item, record.seed))}


def _module(design: Design, record: SessionRecord, module: Module) -> dict[str, Any]:
    """Its name is left out, as that would tell how well the taker is doing."""
    assert design.panel is not None
    drafts = record.session(design).drafts
    entered = {item: draft.entered["action"] for item, draft in drafts.items() if draft.entered}
    questions = [
        _question(design, record, item)
        | {
            "number": number,
            "answer": entered.get(item),
            "answered": item in module.responses,
            "marked": item in module.marked,
        }
        for number, item in enumerate(module.items, len(record.log) + 1)
    ]
    return {"stage": module.stage, "stages": len(design.panel.stages), "questions": questions}


def _ending(record: SessionRecord) -> str | None:
    """How the test ended, as the name of a phrase of the page."""
    if not record.stop_reason:
        return None
    if record.started_at is None:
        return "not_taken"
    return {"time_limit": "time_up", "ended": "ended"}.get(record.stop_reason, "finished")
