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
from ogive.irt.priors import Prior
from ogive.rules.constraints.exposure import ExposureCounts
from ogive.rules.stopping.reasons import CONTINUES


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
class QuadratureUsed:
    rule: str
    nodes: int


@dataclass(frozen=True)
class Estimation:
    method: str
    theta: list[float]
    se: list[float]
    status: str
    iterations: list[Iteration] | None
    quadrature: QuadratureUsed | None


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
    """What `explain` found.

    Attributes
    ----------
    traits : tuple of str
    criterion : str
    steps : list
        One for each answer, and one for any pending item. Each has its `candidates`, the item
        `chosen`, the `estimation` after the answer, and `why` the test went on or stopped.
    final
        The final estimation, where the test has ended and that is not the running one.

    Examples
    --------
    >>> design = ogive.Design(ogive.Bank([1.0, 1.5], [1.0, 0.0]), stop={"max_items": 1})
    >>> ogive.explain(design, [1]).steps[0].why
    'Stops after 1 of at most 1 items: max_items.'
    """

    traits: tuple[str, ...]
    criterion: str
    steps: list[Step]
    final: Estimation | None

    def to_json(self) -> str:
        """The same as JSON. Numbers that do not exist, or are infinite, are null.

        Returns
        -------
        str

        Examples
        --------
        >>> '"chosen": "2"' in ogive.explain(ogive.Design(ogive.Bank([1, 2], [0, 0]))).to_json()
        True
        """
        plain = json.loads(json.dumps(asdict(self)), parse_constant=lambda _: None)
        return json.dumps(plain, indent=2, ensure_ascii=False)


def explain(
    design: Design,
    answers: Iterable[Any] = (),
    *,
    seed: int = 0,
    top: int = 5,
    start: ArrayLike | None = None,
    examinee: int = 0,
    prior: Prior | None = None,
    group: str | float | None = None,
    seen: str | Iterable[str] = (),
    exposure: ExposureCounts | None = None,
) -> Explanation:
    """Follow a test step by step: the best candidates, the estimation, and why it goes on or stops.

    Parameters
    ----------
    design : Design
    answers : list
        Each an (item, response) pair, or a bare response to whichever item is chosen.
    seed : int
        The session's seed.
    top : int
        How many candidates to show at each step.
    start : array, optional
        Where Fisher scoring is shown from; by default, where the engine itself starts it.
    examinee, prior, group, seen, exposure
        As for `Design.start`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> design = ogive.Design(ogive.Bank([1.0, 1.5, 2.0], [1.0, 0.0, -1.0]))
    >>> [step.chosen for step in ogive.explain(design, [0]).steps]
    ['3', '2']
    """
    first = None if start is None else np.array(start, dtype=float, ndmin=1)
    if first is not None and first.shape != (len(design.bank.traits),):
        raise InputError(f"start needs one value for each of {len(design.bank.traits)} traits.")
    exposure = exposure or design.exposure_counts()  # as for the first test under a cap
    session = Session.blank(
        design, seed, examinee=examinee, prior=prior, group=group, seen=seen, exposure=exposure
    )
    steps = list[Step]()
    for given in answers:
        selection = _selection(session, top)
        if not isinstance(given, tuple | list) and selection.chosen is None:
            raise InputError(f"answer {selection.number} has no item: none is left.")
        answer = session.as_answer(
            given if isinstance(given, tuple | list) else (selection.chosen, given)
        )
        session = session.with_answers([answer])
        found = _estimation(session, design.estimate, first)
        reason, why = _stop_reason(design, session.cohort)
        selection = replace(selection, item=answer.item, response=answer.response)
        steps.append(replace(selection, estimation=found, stop_reason=reason, why=why))
    final = None
    if not (reason := _stop_reason(design, session.cohort)[0]):
        steps.append(_selection(session, top))
    elif design.final is not design.estimate:
        final = _estimation(session.end(reason), design.final, first)
    name = design.select.model_dump()["criterion"]
    name = f"routing by {design.multistage.method}" if design.panel else name
    return Explanation(design.bank.traits, name, steps, final)


def _selection(session: Session, top: int) -> Step:
    design, cohort, ids = session.design, session.cohort, session.design.bank.ids
    number = cohort.length + 1
    if not (cohort.available.any() and (merits := session.merits())):
        return Step(number, 0, [], None)
    values = design.selector.criterion_for(cohort).value(cohort)[0]
    best = [
        Candidate(item, merit, float(values[design.bank.position(item)]))
        for item, merit in list(merits.items())[:top]
    ]
    return Step(number, len(merits), best, ids[step.next_items(design, cohort)[0]])


def _estimation(session: Session, estimator: Estimator, start: Floats | None) -> Estimation:
    cohort = session.cohort.copy()
    method, iterations, quadrature = estimator.method_for(cohort.prior.traits), None, None
    if method not in ("eap", "tcc"):
        iterations = [
            Iteration(theta, gradient, information, None if np.isnan(move[0]) else move)
            for theta, gradient, move, *information in estimator.mode_search(cohort)
            .path(start)
            .tolist()
        ]
    elif method == "eap" and estimator.quadrature == "adaptive":
        rule, (_, weights, _) = Posterior(cohort, estimator.limits(cohort.prior)).rule_for(0)
        quadrature = QuadratureUsed(rule, len(weights))
    elif method == "eap":
        quadrature = QuadratureUsed(
            estimator.quadrature, estimator.grid_points**cohort.prior.traits
        )
    theta, se = session.theta.tolist(), session.se.tolist()
    return Estimation(method, theta, se, session.status, iterations, quadrature)


def _stop_reason(design: Design, cohort: Cohort) -> tuple[str | None, str]:
    """The stop reason if there is one, and a sentence on it."""
    stop, code = design.stop, step.stop_reasons(design, cohort)[0]
    count = f"{cohort.given[0]} of at most {design.longest} items"
    if code != CONTINUES:
        reason = design.stop_reasons[code]
        return reason, f"Stops after {count}: {reason}."
    holds = []
    for rule in design.stopping_rules:
        if not rule.met(cohort)[0]:
            holds.append(rule.shortfall(cohort))
        elif cohort.answered[0] < stop.min_items:
            holds.append(f"{rule.reason} is met, but min_items is {stop.min_items}")
        else:
            waits = "the module or route is not over" if design.panel else "the blueprint is not"
            holds.append(f"{rule.reason} is met, but {waits}")
    holds += filter(None, (constraint.remark(cohort) for constraint in design.constraints))
    return None, f"Goes on after {'; '.join([count, *holds])}."
