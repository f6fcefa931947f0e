"""A finished test's result as the taker is shown it, with what gives its numbers a meaning."""

from typing import Any

from ogive.engine.design import Design
from ogive.estimation.outcome import critical_value
from ogive.irt.bank import UNNAMED_TRAIT
from ogive.service.storage.records import Estimate


def result(design: Design, estimate: Estimate) -> dict[str, Any]:
    """On the design's reporting scale, if it has one. `lacking` names a phrase of the page."""
    traits = design.bank.traits
    columns = {
        "trait": [None if trait == UNNAMED_TRAIT else trait for trait in traits],
        "score": _reported(design, estimate, "score", estimate.theta),
        "error": _reported(design, estimate, "score_se", estimate.se),
        "percentile": _reported(design, estimate, "percentile", [None] * len(traits)),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    found = {"traits": rows, "decision": estimate.report.get("decision") or None}
    if estimate.theta[0] is None:
        lacking = "no_answers" if estimate.status == "no_answers" else "no_score"
        return found | {"traits": [], "lacking": lacking}
    return found | {"lacking": "no_decision"} if estimate.report.get("no_decision") else found


def meaning(design: Design, estimate: Estimate) -> dict[str, Any]:
    """Each trait's likely range and its population's mean and SD; and the cuts, if any."""
    z = critical_value(design.report.level)
    unstated: list[float | None] = [None] * len(design.bank.traits)
    lower, upper = (_reported(design, estimate, end, unstated) for end in ("lower", "upper"))
    traits = []
    for trait, (theta, se) in enumerate(zip(estimate.theta, estimate.se, strict=True)):
        ends = [lower[trait], upper[trait]]
        if None in ends and theta is not None and se is not None:
            ends = [theta - z * se, theta + z * se]
        known = [_scaled(design, trait, end) for end in ends if end is not None]
        traits.append({"range": known if len(known) == 2 else None, **_population(design, trait)})
    return {"traits": traits, "cuts": _cuts(design, estimate)}


def _population(design: Design, trait: int) -> dict[str, float | None]:
    if not design.prior.is_normal:
        return {"mean": None, "sd": None}
    mean, sd = float(design.prior.mean[trait]), float(design.prior.sd[trait])
    centre = _scaled(design, trait, mean)
    return {"mean": centre, "sd": _scaled(design, trait, mean + sd) - centre}


def _cuts(design: Design, estimate: Estimate) -> dict[str, Any] | None:
    """`reached` counts the cuts that the decision puts the taker at or above."""
    if not (classifier := design.classifier):
        return None
    classes, decision = design.stop.classes, estimate.report.get("decision")
    return {
        "trait": classifier.trait,
        "scores": [_scaled(design, classifier.trait, cut) for cut in classifier.cuts.tolist()],
        "reached": classes.index(decision) if classes.count(decision) == 1 else None,
        "labelled": design.stop.labels is not None,
        "is_pass_mark": len(classes) == 2 and bool(design.marking.keyed.any()),
    }


def _scaled(design: Design, trait: int, theta: float) -> float:
    mean, sd = design.report.line(trait) or (0.0, 1.0)
    return mean + sd * theta


def _reported(
    design: Design, estimate: Estimate, prefix: str, otherwise: list[float | None]
) -> list[float | None]:
    return list(map(estimate.report.get, design.bank.per_trait(prefix), otherwise))
