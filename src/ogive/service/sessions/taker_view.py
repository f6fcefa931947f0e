"""All that a taker's browser is told. It has no ids, keys or parameters."""

from functools import lru_cache
from typing import Any

from ogive.engine.design import Design
from ogive.engine.questions import question_faults
from ogive.engine.settings.delivery import WORDING
from ogive.irt.bank import UNNAMED_TRAIT
from ogive.service.errors import NotFound
from ogive.service.sessions.clocks import allowed, item_seconds_left, seconds_left
from ogive.service.storage.records import Estimate, SessionRecord


@lru_cache(maxsize=256)
def page_problem(design: Design) -> str | None:
    """Why this design cannot be taken on the taker's page, if it cannot."""
    if "text" not in design.bank.attributes:
        return "the bank has no text column."
    for fault in question_faults(design):
        return fault
    for item in design.items_in_use:
        question = design.marking.questions[item]
        if question.text is None:
            return f"item {item} has no text."
        if len(question.options) < 2:
            return f"item {item} needs option1 and option2 at least."
    return None


def require_page(design: Design) -> None:
    if page_problem(design):
        raise NotFound("This test is not taken on this page.")


def view(design: Design, record: SessionRecord, now: float) -> dict[str, Any]:
    delivery, running = design.delivery, record.state == "running"
    result = record.estimate if delivery.show_result and record.stop_reason else None
    return {
        "state": record.state,
        "test": {
            "title": delivery.title,
            "instructions": delivery.instructions,
            "language": delivery.language,
            "direction": delivery.direction,
            "wording": WORDING | delivery.wording,
            "allow_skip": delivery.allow_skip,
            "questions": design.longest + design.trial_count,
            "length_varies": bool(design.stopping_rules or record.seen),
            "seconds": allowed(design.stop.seconds, record),
            "item_seconds": allowed(delivery.item_seconds, record),
        },
        "question": _question(design, record) if running else None,
        "seconds_left": seconds_left(design, record, now),
        "item_seconds_left": item_seconds_left(design, record, now) if running else None,
        "time_up": record.stop_reason == "time_limit",
        "result": result and _result(design, result),
    }


def _question(design: Design, record: SessionRecord) -> dict[str, Any]:
    question = design.marking.questions[str(record.item)]
    return {
        "number": len(record.log) + 1,
        "passage": design.passage_texts.get(question.item),
        "text": question.text,
        "options": question.options,
    }


def _result(design: Design, estimate: Estimate) -> dict[str, Any]:
    """On the design's reporting scale, if it has one. `lacking` names a phrase of the page."""
    bank, report = design.bank, estimate.report

    def reported(prefix: str, otherwise: list[float | None]) -> list[float | None]:
        return list(map(report.get, bank.per_trait(prefix), otherwise))

    columns = {
        "trait": [None if trait == UNNAMED_TRAIT else trait for trait in bank.traits],
        "score": reported("score", estimate.theta),
        "error": reported("score_se", estimate.se),
        "percentile": reported("percentile", [None] * len(bank.traits)),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    result = {"traits": rows, "decision": report.get("decision") or None}
    if estimate.theta[0] is None:
        lacking = "no_answers" if estimate.status == "no_answers" else "no_score"
        return result | {"traits": [], "lacking": lacking}
    return result | {"lacking": "no_decision"} if report.get("no_decision") else result
