"""The question paper: all that a taker's browser is told. It has no ids, keys or parameters."""

from functools import lru_cache
from typing import Any

import numpy as np

from ogive.engine.delivery import WORDING
from ogive.engine.design import Design
from ogive.errors import InputError
from ogive.items.bank import UNNAMED_TRAIT
from ogive.items.coding import Code
from ogive.items.questions import options
from ogive.service.refusals import NotFound
from ogive.service.sitting import Estimate, Sitting
from ogive.service.turn import item_seconds_left


@lru_cache(maxsize=256)
def obstacle(design: Design) -> str | None:
    """Why this design cannot be sat on the taker's page, if it cannot."""
    if "text" not in design.bank.attributes:
        return "the bank has no text column."
    in_use = design.pool | ~design.bank.scored if design.trials else design.pool
    try:
        for position in np.flatnonzero(in_use):
            _check_question(design, design.bank.ids[position])
    except InputError as error:
        return str(error)
    return None


def require_page(design: Design) -> None:
    if obstacle(design):
        raise NotFound("This test is not taken on this page.")


def _check_question(design: Design, item: str) -> None:
    if _cell(design, item, "text") is None:
        raise InputError(f"item {item} has no text.")
    if len(options(design.bank, item, design.responses)) < 2:
        raise InputError(f"item {item} needs option1 and option2 at least.")
    marking(design, item, 1)


def marking(design: Design, item: str, option: int) -> tuple[int, Code]:
    """The category that an option scores, and the design's code for it."""
    bank, coding = design.bank, design.responses
    offered = options(bank, item, coding)
    if option > len(offered):
        raise InputError(f"option is {option}, but must be from 1 to {len(offered)}.")
    category = offered[option - 1].category
    if _cell(design, item, "key") is None:
        return category, coding.lowest + option - 1
    return category, coding.code(item, category, 2)


def view(design: Design, sitting: Sitting, now: float) -> dict[str, Any]:
    delivery, running = design.delivery, sitting.state == "running"
    result = sitting.estimate if delivery.show_result and sitting.stop_reason else None
    return {
        "state": sitting.state,
        "test": {
            "title": delivery.title,
            "instructions": delivery.instructions,
            "language": delivery.language,
            "direction": delivery.direction,
            "wording": WORDING | delivery.wording,
            "allow_skip": delivery.allow_skip,
            "questions": design.longest + (design.trials.count if design.trials else 0),
            "length_varies": bool(design.stopping_rules or sitting.seen),
            "seconds": design.stop.seconds,
            "item_seconds": delivery.item_seconds,
        },
        "question": _question(design, sitting) if running else None,
        "seconds_left": sitting.deadline and max(sitting.deadline - now, 0.0),
        "item_seconds_left": item_seconds_left(design, sitting, now) if running else None,
        "time_up": sitting.stop_reason == "time_limit",
        "result": result and _result(design, result),
    }


def _question(design: Design, sitting: Sitting) -> dict[str, Any]:
    item = str(sitting.item)
    return {
        "number": len(sitting.log) + 1,
        "passage": design.passage_texts.get(item),
        "text": _cell(design, item, "text"),
        "options": [option.text for option in options(design.bank, item, design.responses)],
    }


def _result(design: Design, estimate: Estimate) -> dict[str, Any]:
    """On the design's reporting scale, if it has one."""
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
    return {"traits": rows, "decision": report.get("decision") or None}


def _cell(design: Design, item: str, column: str) -> str | None:
    values = design.bank.attributes.get(column)
    value = values[design.bank.position(item)] if values else None
    return None if value is None else str(value)
