"""The one step that sessions, replays and simulations all take."""

from collections.abc import Callable, Iterator

import numpy as np

from ogive._core.arrays import Ints, Mask, greatest, least
from ogive._core.draws import Keys
from ogive._core.workers import stop_if_abandoned
from ogive.cohort import Cohort
from ogive.engine.base import BaseDesign
from ogive.estimation import Estimates, Estimator
from ogive.estimation.modes import posterior_mode
from ogive.estimation.outcome import AT_BOUND, OK, UNIDENTIFIED
from ogive.irt import UNANSWERED
from ogive.irt.priors import Prior
from ogive.rules.candidates import Candidates
from ogive.rules.stopping.reasons import CONTINUES

#: Gives each examinee's response to their item.
Responder = Callable[[Cohort, Ints], Ints]

_USUAL_LENGTH = 60  # what grids are sized for when a test has no limit


def step(design: BaseDesign, cohort: Cohort, respond: Responder) -> Ints:
    """Give each examinee one more item, and say whose test is over.

    A live session takes the same three parts, and waits for the response after the first.
    """
    items = next_items(design, cohort)
    record_responses(design, cohort, items, respond(cohort, items))
    return stop_reasons(design, cohort)


def candidates(design: BaseDesign, cohort: Cohort) -> Candidates:
    return design.constraints.narrow(design.selector.candidates(cohort))


def next_items(design: BaseDesign, cohort: Cohort) -> Ints:
    items = design.selector.pick(candidates(design, cohort))
    return design.constraints.substitute(cohort, items)


def record_responses(design: BaseDesign, cohort: Cohort, items: Ints, responses: Ints) -> None:
    """Record one response each, and update the estimates of those whose response is scored."""
    unscored = cohort.record(items, responses)
    if len(unscored) < len(cohort):
        _update_estimates(design, cohort, unscored)


def stop_reasons(design: BaseDesign, cohort: Cohort) -> Ints:
    """For each examinee CONTINUES, or the position of the reason in `design.stop_reasons`."""
    reasons = design.stopping.reasons(cohort, design.estimate)
    return design.constraints.review_stop(cohort, reasons).codes()


def run_tests(
    design: BaseDesign,
    cohort: Cohort,
    respond: Responder,
    observe: Callable[[Cohort], None] = lambda _: None,
) -> Iterator[tuple[Cohort, Ints]]:
    """Step until all have stopped. Yields those who stop at each step, with their reasons."""
    reasons = stop_reasons(design, cohort)
    while True:
        stop_if_abandoned()
        observe(cohort)
        stopped = (reasons != CONTINUES).nonzero()[0]
        if len(stopped) == len(cohort):
            yield cohort, reasons
            return
        if len(stopped):
            yield cohort.take(stopped), reasons[stopped]
            cohort = cohort.take(np.flatnonzero(reasons == CONTINUES))
        reasons = step(design, cohort, respond)


def begin(design: BaseDesign, keys: Keys, prior: Prior, allowed: Mask | None) -> Cohort:
    """Examinees before their first item. `allowed` (n, items) leaves out what they must not get."""
    bank, people, traits = design.bank, len(keys), prior.traits
    horizon = design.longest if design.stop.max_items else min(design.longest, _USUAL_LENGTH)
    room = min(horizon, 256) + design.trial_count
    available = np.empty((people, len(bank)), bool)
    available[:] = design.pool if allowed is None else design.pool & allowed
    theta, covariance = np.empty((people, traits)), np.empty((people, traits, traits))
    theta[:], covariance[:] = design.select.start or prior.means, prior.covariances
    has_score = prior.is_normal and design.estimate.method_for(traits) in ("eap", "map")
    cohort = Cohort(
        bank,
        prior,
        np.full((people, room), UNANSWERED, np.int32),
        np.full((people, room), UNANSWERED, np.int8),
        0,
        horizon,
        keys=keys,
        rows=np.arange(people),
        available=available,
        items_available=available.sum(axis=1)
        if allowed is not None
        else np.full(people, design.pool.sum()),
        theta=theta,
        covariance=covariance,
        status=np.full(people, OK if has_score else UNIDENTIFIED, np.int8),
        previous_theta=np.full_like(theta, np.nan),
        previous_covariance=np.full_like(covariance, np.nan),
        given=np.zeros(people, np.int32),
        answered=np.zeros(people, np.int32),
        seconds=np.zeros(people),
    )
    design.constraints.begin(cohort, allowed)
    return cohort


def _update_estimates(design: BaseDesign, cohort: Cohort, unchanged: Ints) -> None:
    found = design.estimate.update(cohort)
    if greatest(found.status) > AT_BOUND:
        # Until its own estimate exists, a test is steered by the MAP.
        missing = np.flatnonzero(found.status > AT_BOUND)
        found.theta[missing], found.covariance[missing], _ = posterior_mode(cohort.take(missing))
    before = cohort.theta, cohort.covariance
    if len(unchanged):
        found.put(unchanged, Estimates(*before, cohort.status).take(unchanged))
        before[0][unchanged] = cohort.previous_theta[unchanged]
        before[1][unchanged] = cohort.previous_covariance[unchanged]
    if least(cohort.answered) < 2:
        # The prior is no earlier estimate to measure a change from.
        before[0][cohort.answered < 2] = before[1][cohort.answered < 2] = np.nan
    cohort.previous_theta, cohort.previous_covariance = before
    cohort.theta, cohort.covariance, cohort.status = found


def reported_estimates(design: BaseDesign, cohort: Cohort, estimator: Estimator) -> Estimates:
    """By the design's running estimator or its final one."""
    found = Estimates(cohort.theta, cohort.covariance, cohort.status)
    if estimator is not design.estimate or estimator.keeps_posterior(cohort.prior.traits):
        found = estimator.estimate(cohort)
    return found.reported(cohort.answered > 0)
