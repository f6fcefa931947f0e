"""Running everything that a design can need, so that no request waits for the compiler."""

from collections.abc import Callable, Sequence
from itertools import count, islice, product

import numpy as np

from ogive.cohort import Patterns
from ogive.engine.design import Design
from ogive.engine.session import Answer, Outcome, Session
from ogive.estimation import Posterior
from ogive.irt import Bank
from ogive.rules.selection.bayesian import Averaged
from ogive.service.sessions import scoring as scoring
from ogive.service.sessions import taker_view
from ogive.service.storage.records import Estimate

#: Returns a category, or None to skip, when told the item's highest.
AnswerPolicy = Callable[[int], int | None]

_FEW_STEPS, _MANY_STEPS = 6, 60


def warm(design: Design) -> None:
    taker_view.page_problem(design)
    steps_taken = count()
    _run_test(
        design, lambda top: next(steps_taken) % (top + 1), design.stop.min_items + _MANY_STEPS
    )
    for policy in (lambda top: 0, lambda top: top, lambda top: None):
        _run_test(design, policy, _FEW_STEPS)
    _run_test(design, lambda top: 0, _FEW_STEPS, avoid=design.bank.ids[1:])  # A retake
    scoring.score(design, [])
    _take_rare_paths(design)


def _run_test(design: Design, policy: AnswerPolicy, steps: int, avoid: Sequence[str] = ()) -> None:
    bank = design.bank
    session = Session.start(design, 0, exposure=design.exposure_counts(), avoid=avoid)
    while session.item is not None and len(session.answers) < steps:
        category = policy(int(bank.categories[bank.position(session.item)]) - 1)
        outcome: Outcome = "skipped" if category is None else "answered"
        Estimate.of(session)
        session = session.record(Answer(session.item, category, outcome))
    Estimate.of(Session.from_json(design, session.to_json()).end())


def _take_rare_paths(design: Design) -> None:
    """Estimators have fallbacks that no answers to the design's own items are sure to reach."""
    patterns, estimators = _awkward_patterns(design), (design.estimate, design.final)
    for estimator in estimators:
        estimator.estimate(patterns.copy())
    is_averaged = isinstance(design.criterion, Averaged)
    integrates = is_averaged or any(estimator.method == "eap" for estimator in estimators)
    if integrates or design.report.interval:
        for rule in islice(Posterior(patterns.take(np.array([1]))).rules(), 2):
            rule.quadrature(0)
            if design.report.interval:
                rule.quantiles(np.array([0.5]))


def _awkward_patterns(design: Design) -> Patterns:
    """Guessing gives several peaks, and one trait's items are too steep for any shared grid."""
    traits = design.prior.traits
    slopes = np.repeat(np.eye(traits), 2, axis=0) * (500 if traits == 1 else 1)
    bank = Bank(slopes, slopes.sum(axis=1) * np.tile([0.5, -0.5], traits), lower=0.2)
    responses = np.tile(np.array(list(product((0, 1), repeat=2)), np.int8), traits)
    items = np.tile(np.arange(len(bank), dtype=np.int32), (len(responses), 1))
    return Patterns(bank, design.prior, items, responses, len(bank), len(bank))
