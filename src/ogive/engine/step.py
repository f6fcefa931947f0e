"""The one step that sessions, replays and simulations all take.

choose:  each item's merit -> the blueprint narrows them -> which are eligible -> pick
absorb:  record the answer -> update the estimate
verdict: stop, unless the blueprint objects
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.draws import Keys, Purpose, uniforms
from ogive._core.errors import InputError
from ogive.cohort import Cohort
from ogive.estimation import Estimates, Estimator
from ogive.estimation.modes import posterior_mode
from ogive.estimation.outcome import AT_BOUND, OK, UNIDENTIFIED
from ogive.irt import UNANSWERED
from ogive.irt.priors import Prior
from ogive.rules.base import Criterion
from ogive.rules.constraints.shadow import Wishes
from ogive.rules.constraints.shadow_length import wanted_lengths
from ogive.rules.selection.bayesian import Averaged
from ogive.rules.selection.optimal import Information
from ogive.rules.selection.picking import pick
from ogive.rules.selection.settings import next_in_opening, on_imprecise_traits

if TYPE_CHECKING:
    from ogive.engine.design import Design

GOES_ON = -1
#: The design's own stop reasons that leave a test unfinished.
CUT_SHORT = ("time_limit", "blueprint_infeasible")
_NO_DRAWS = np.zeros(1)
_USUAL_LENGTH = 60  # what grids are sized for when a test has no limit


def begin(
    design: "Design", keys: Keys, prior: Prior, allowed: Mask | None, chances: Floats | None
) -> Cohort:
    """Examinees before their first item. `allowed` (n, items) leaves out what they must not get."""
    bank, people, traits = design.bank, len(keys), prior.traits
    horizon = design.longest if design.stop.max_items else min(design.longest, _USUAL_LENGTH)
    room = min(horizon, 256) + (design.trials.count if design.trials else 0)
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
        stock=available.sum(axis=1) if allowed is not None else np.full(people, design.pool.sum()),
        theta=theta,
        covariance=covariance,
        status=np.full(people, OK if has_score else UNIDENTIFIED, np.int8),
        previous_theta=np.full_like(theta, np.nan),
        previous_covariance=np.full_like(covariance, np.nan),
        given=np.zeros(people, np.int32),
        answered=np.zeros(people, np.int32),
        seconds=np.zeros(people),
    )
    if chances is not None:
        design.exposure.draw(cohort, chances)
    if design.trials:
        design.trials.begin(cohort, np.ones_like(available) if allowed is None else allowed)
    return cohort


def _preferences(design: "Design", cohort: Cohort) -> Iterator[tuple[Mask | None, str]]:
    """What rules would like to keep to, strongest first, and what to note if it cannot be."""
    if len(design.opening):
        yield next_in_opening(cohort, design.opening), ""
    if design.balance:
        yield design.balance.behind(cohort), ""
    yield design.exposure.allowed(cohort), "exposure_cap_gave_way"
    yield from ((wanted, "") for wanted in _leanings(design, cohort))


def _leanings(design: "Design", cohort: Cohort) -> Iterator[Mask]:
    """What selection itself would like to keep to."""
    if (preferred := design.criterion.preferred(cohort)) is not None:
        yield preferred
    if design.select.skip_precise_traits:
        yield on_imprecise_traits(cohort, design.stop.targets(cohort.prior.traits))


def eligible_items(design: "Design", cohort: Cohort, offered: Mask | None = None) -> Mask:
    """The available or `offered` items, narrowed by each preference that leaves at least one."""
    eligible = cohort.available if offered is None else offered
    for wanted, note in _preferences(design, cohort):
        if wanted is not None:
            narrowed = eligible & wanted
            if len(empty := np.flatnonzero(~narrowed.any(axis=1))):
                narrowed[empty] = eligible[empty]
                if note:
                    cohort.note(note, empty)
            eligible = narrowed
    return eligible


def criterion_now(design: "Design", cohort: Cohort) -> Criterion:
    # A starting ability is a point, which a criterion that averages over ability cannot use.
    if design.select.start and not cohort.length and isinstance(design.criterion, Averaged):
        return Information(design.criterion.aim)
    return design.criterion


def candidates(design: "Design", cohort: Cohort) -> tuple[Floats, Mask]:
    """Every item's merit, and those among which the pick is made."""
    merit, offered = _merit(criterion_now(design, cohort), cohort), None
    if design.blueprint:
        lengths = wanted_lengths(cohort, design.stop, _rule_verdicts(design, cohort) != GOES_ON)
        wishes = Wishes(lengths, design.exposure.allowed(cohort), list(_leanings(design, cohort)))
        offered = design.blueprint.narrow(cohort, merit, wishes)
    return merit, eligible_items(design, cohort, offered)


def choose(design: "Design", cohort: Cohort) -> Ints:
    """Each examinee's next item."""
    count = min(design.select.randomesque, len(design.bank))
    draws = _NO_DRAWS
    if count > 1:
        draws = uniforms(cohort.keys, Purpose.RANDOMESQUE, 1, cohort.length).ravel()
    if design.blueprint:
        items = pick(*candidates(design, cohort), count, draws)
    else:
        items = _best(
            criterion_now(design, cohort), cohort, eligible_items(design, cohort), count, draws
        )
    if items.min() < 0:
        raise InputError(f"{type(design.criterion).__name__} gave an item a merit of NaN.")
    if design.trials:
        pause = design.blueprint.pause(cohort, items) if design.blueprint else 0
        trials = design.trials.due(cohort, pause)
        items = np.where(trials < 0, items, trials)
    return items


def _best(criterion: Criterion, cohort: Cohort, eligible: Mask, count: int, draws: Floats) -> Ints:
    items = criterion.best(cohort, eligible, count, draws)
    if items is None:
        return pick(_merit(criterion, cohort), eligible, count, draws)
    if len(rest := np.flatnonzero(items < 0)):
        merit = _merit(criterion, cohort.take(rest))
        items[rest] = pick(merit, eligible[rest], count, draws[rest % len(draws)])
    return items


def _merit(criterion: Criterion, cohort: Cohort) -> Floats:
    merit = np.ascontiguousarray(criterion.merit(cohort), dtype=float)
    if merit.shape != cohort.available.shape:
        shapes = f"{merit.shape}, but must be (examinees, items) = {cohort.available.shape}"
        raise InputError(f"the merit of {type(criterion).__name__} has shape {shapes}.")
    return merit


def absorb(design: "Design", cohort: Cohort, items: Ints, responses: Ints) -> None:
    """Record one answer each, and update the estimates of those whose answer is scored."""
    unscored = cohort.record(items, responses)
    if len(unscored) < len(cohort):
        update(design, cohort, unscored)


def update(design: "Design", cohort: Cohort, unchanged: Ints) -> None:
    found = design.estimate.estimate(cohort)
    if found.status.max() > AT_BOUND:
        # Until its own estimate exists, a test is steered by the MAP.
        missing = np.flatnonzero(found.status > AT_BOUND)
        found.theta[missing], found.covariance[missing], _ = posterior_mode(cohort.take(missing))
    before = cohort.theta, cohort.covariance
    if len(unchanged):
        found.put(unchanged, Estimates(*before, cohort.status).take(unchanged))
        before[0][unchanged] = cohort.previous_theta[unchanged]
        before[1][unchanged] = cohort.previous_covariance[unchanged]
    if cohort.answered.min() < 2:
        # The prior is no earlier estimate to measure a change from.
        before[0][cohort.answered < 2] = before[1][cohort.answered < 2] = np.nan
    cohort.previous_theta, cohort.previous_covariance = before
    cohort.theta, cohort.covariance, cohort.status = found


def verdicts(design: "Design", cohort: Cohort) -> Ints:
    """For each examinee GOES_ON, or the position of the reason in `design.stop_reasons`."""
    stop, rules = design.stop, len(design.stopping_rules)
    longest, exhausted, out_of_time, infeasible = range(rules, rules + 4)
    reasons = np.full(len(cohort), GOES_ON, np.int8)
    if stop.seconds:
        reasons[cohort.seconds >= stop.seconds] = out_of_time
    reasons[cohort.given >= cohort.stock] = exhausted
    if stop.max_items and cohort.length >= stop.max_items:
        reasons[cohort.given >= stop.max_items] = longest
    if not design.blueprint:
        return _rule_verdicts(design, cohort, reasons)
    left, by_rule = design.blueprint.items_left(cohort), _rule_verdicts(design, cohort)
    met = design.blueprint.satisfied(cohort, (by_rule != GOES_ON) | (reasons != GOES_ON))
    reasons[left == 0] = exhausted
    reasons[cohort.given >= design.longest] = longest
    reasons[left < 0] = infeasible
    # The clock is the one rule that does not wait for the blueprint.
    if (cut_short := (reasons == out_of_time) & ~met).any():
        cohort.note("blueprint_unmet", cut_short)
    return np.where(met & (by_rule != GOES_ON), by_rule, reasons)


def _rule_verdicts(design: "Design", cohort: Cohort, otherwise: Ints | None = None) -> Ints:
    """The first stopping rule that each examinee meets, written over the verdicts `otherwise`."""
    reasons = np.full(len(cohort), GOES_ON, np.int8) if otherwise is None else otherwise
    rules, least = design.stopping_rules, max(design.stop.min_items, 1)
    if rules and cohort.length >= least:
        may_stop = cohort.answered >= least
        for position in reversed(range(len(rules))):
            reasons[may_stop & rules[position].met(cohort)] = position
    return reasons


def estimates(design: "Design", cohort: Cohort, estimator: Estimator) -> Estimates:
    """As they are reported, by the design's running estimator or its final one."""
    found = Estimates(cohort.theta, cohort.covariance, cohort.status)
    if estimator is not design.estimate:
        found = estimator.estimate(cohort)
    return found.reported(cohort.answered > 0)
