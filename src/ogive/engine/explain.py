"""Why each item was chosen, how each estimate was reached, and why the test went on or stopped."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.engine import step
from ogive.engine.design import Design
from ogive.engine.session import Session
from ogive.estimation import Estimator, Posterior


@dataclass(frozen=True)
class Candidate:
    """`merit` decides, larger being better; `value` is the criterion's textbook figure."""

    item: str
    merit: float
    value: float


@dataclass(frozen=True)
class Iteration:
    """The information includes the prior's, for MAP. The last iteration takes no step."""

    theta: list[float]
    gradient: list[float]
    information: list[list[float]]
    step: list[float] | None


@dataclass(frozen=True)
class Quadrature:
    rule: str
    nodes: int


@dataclass(frozen=True)
class Estimation:
    method: str
    theta: list[float]
    se: list[float]
    status: str
    iterations: list[Iteration] | None
    quadrature: Quadrature | None


@dataclass(frozen=True)
class Step:
    """`chosen` is the engine's pick, and `item` the one that was given, if any was."""

    number: int
    eligible: int
    candidates: list[Candidate]
    chosen: str | None
    item: str | None = None
    response: int | None = None
    estimation: Estimation | None = None
    stop_reason: str | None = None
    why: str = "Waiting for an answer."


@dataclass(frozen=True)
class Explanation:
    """`final` is set where a test has ended and its final estimator is not the running one."""

    traits: tuple[str, ...]
    criterion: str
    steps: list[Step]
    final: Estimation | None

    def to_json(self) -> str:
        """Numbers that do not exist, or are infinite, are null."""
        plain = json.loads(json.dumps(asdict(self)), parse_constant=lambda _: None)
        return json.dumps(plain, indent=2, ensure_ascii=False)


def explain(
    design: Design,
    answers: Iterable[Any] = (),
    *,
    seed: int = 0,
    top: int = 5,
    start: ArrayLike | None = None,
    **who: Any,
) -> Explanation:
    """Follow a test through `answers`, showing the `top` candidates at each step.

    Each answer is an (item, response) pair, or a bare response to whichever item is chosen.
    Fisher scoring is shown from `start`, by default from where the engine itself starts it.
    """
    first = None if start is None else np.array(start, dtype=float, ndmin=1)
    if first is not None and first.shape != (len(design.bank.traits),):
        raise InputError(f"start needs one value for each of {len(design.bank.traits)} traits.")
    if who.get("exposure") is None:  # The first test under a cap.
        who["exposure"] = design.exposure_counts()
    session, steps = Session.blank(design, seed, **who), list[Step]()
    for given in answers:
        offer = _offer(session, top)
        if not isinstance(given, tuple | list) and offer.chosen is None:
            raise InputError(f"answer {offer.number} has no item: none is left.")
        answer = session.as_answer(
            given if isinstance(given, tuple | list) else (offer.chosen, given)
        )
        session = session.with_answers([answer])
        found = _estimation(session, design.estimate, first)
        reason, why = _verdict(design, session.cohort)
        offer = replace(offer, item=answer.item, response=answer.response)
        steps.append(replace(offer, estimation=found, stop_reason=reason, why=why))
    final = None
    if not (reason := _verdict(design, session.cohort)[0]):
        steps.append(_offer(session, top))
    elif design.final is not design.estimate:
        final = _estimation(session.end(reason), design.final, first)
    name = design.select.model_dump()["criterion"]
    return Explanation(design.bank.traits, name, steps, final)


def _offer(session: Session, top: int) -> Step:
    design, cohort, ids = session.design, session.cohort, session.design.bank.ids
    number = cohort.length + 1
    if not (cohort.available.any() and (merits := session.merits())):
        return Step(number, 0, [], None)
    values = step.criterion_now(design, cohort).value(cohort)[0]
    best = [
        Candidate(item, merit, float(values[design.bank.position(item)]))
        for item, merit in list(merits.items())[:top]
    ]
    return Step(number, len(merits), best, ids[step.choose(design, cohort)[0]])


def _estimation(session: Session, estimator: Estimator, start: Floats | None) -> Estimation:
    cohort = session.cohort.copy()
    method, iterations, quadrature = estimator.method_for(cohort.prior.traits), None, None
    if method != "eap":
        iterations = [
            Iteration(theta, gradient, information, None if np.isnan(move[0]) else move)
            for theta, gradient, move, *information in estimator.mode_search(cohort)
            .path(start)
            .tolist()
        ]
    elif estimator.quadrature == "adaptive":
        rule, (_, weights, _) = Posterior(cohort, estimator.limits(cohort.prior)).quadrature(0)
        quadrature = Quadrature(rule, len(weights))
    else:
        quadrature = Quadrature(estimator.quadrature, estimator.grid_points**cohort.prior.traits)
    theta, se = session.theta.tolist(), session.se.tolist()
    return Estimation(method, theta, se, session.status, iterations, quadrature)


def _verdict(design: Design, cohort: Cohort) -> tuple[str | None, str]:
    """The stop reason if there is one, and a sentence on it."""
    stop, verdict = design.stop, step.verdicts(design, cohort)[0]
    count = f"{cohort.given[0]} of at most {design.longest} items"
    if verdict != step.GOES_ON:
        reason = design.stop_reasons[verdict]
        return reason, f"Stops after {count}: {reason}."
    holds = []
    for rule in design.stopping_rules:
        if not rule.met(cohort)[0]:
            holds.append(rule.shortfall(cohort))
        elif cohort.answered[0] < stop.min_items:
            holds.append(f"{rule.reason} is met, but min_items is {stop.min_items}")
        else:
            holds.append(f"{rule.reason} is met, but the blueprint is not")
    return None, f"Goes on after {'; '.join([count, *holds])}."
