"""A calibration from start to finish."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from ogive._core.arrays import Floats
from ogive._core.errors import InputError, suggestion
from ogive._core.settings import Settings
from ogive.calibration.analysis.classical import Choices
from ogive.calibration.analysis.items import ItemAnalysis
from ogive.calibration.banks import (
    as_trials,
    keys_moved,
    overlaid,
    recoded,
    trial_bank,
    with_errors,
    with_kinds_kept,
)
from ogive.calibration.bayes.empirical_bayes import shrunken
from ogive.calibration.diagnostics import flags, forms
from ogive.calibration.diagnostics.model_checks import diagnose, dif_flags
from ogive.calibration.em.algorithm import CLOSE, EM, EXACT, MAX_CYCLES
from ogive.calibration.em.standard_errors import covariance
from ogive.calibration.factors.exploratory import rotated_parameters
from ogive.calibration.factors.structure import structured
from ogive.calibration.fitted_model import FittedModel
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.constraints import parameters_for
from ogive.calibration.model.fixing import check_fixed_anchors
from ogive.calibration.model.groups import Groups
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.penalties import Policy
from ogive.calibration.model.specification import Declared, Fixed, Models, NewItems, Traits
from ogive.calibration.population import answered_part, fit_population, population_parameters
from ogive.calibration.result import Calibration
from ogive.content.marking import Marking
from ogive.irt import Bank, Responses
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.coding import Coding
from ogive.irt.priors import Normal
from ogive.irt.wording import wording_of


class Method(Settings):
    """How the parameters are found."""

    priors: Literal["auto", "needed", "always", "never"] = "auto"
    standard_errors: bool = True
    max_cycles: PositiveInt = MAX_CYCLES


@dataclass(frozen=True, eq=False)
class Plan:
    """What to estimate: every answered item for which `known` has no parameters.

    Its scored items are anchors. Beside those, new items are `admitted` whatever their estimates
    only if named. `coding` is the one by which the responses were read, `groups` has one label per
    person, as `weights` has one weight, and `tables` are those of the anchors' design. `bifactor`
    lists the items of each specific trait, and `exploratory` is a number of factors.
    """

    model: Models
    traits: Traits | None = None
    fixed: Fixed = field(default_factory=dict)
    known: Bank | None = None
    admitted: Collection[str] = ()
    groups: Sequence[Any] | None = None
    coding: Coding = field(default_factory=Coding)
    tables: Mapping[str, Any] = field(default_factory=dict)
    bifactor: Traits | None = None
    exploratory: int | None = None
    weights: Floats | None = None
    #: Reads the responses again, unmarked, if distractors are asked for.
    read_choices: Callable[[], Choices] | None = None
    inputs: tuple[Path, ...] = ()


def calibrate(responses: Responses, plan: Plan, method: Method) -> Calibration:
    recorded, known = Answers.of(responses), plan.known
    if plan.weights is not None:
        recorded = recorded.weighted(plan.weights)
    if recorded.respondents < 2:
        raise InputError("calibration needs the answers of at least two people.")
    bank = trial_bank(responses.item_ids, known.traits if known else None)
    bank = overlaid(known, bank) if known else bank
    _check_names(plan, bank)
    answered = recorded.on(bank.ids).counts.any(axis=1)
    ids = list(compress(bank.ids, answered & ~bank.scored))
    bank, traits, general = structured(bank, ids, plan.traits, plan.bifactor, plan.exploratory)
    bank = bank if bank.scored.any() else with_kinds_kept(bank)
    anchors = answered_part(bank, recorded) if bank.scored.any() else None
    recorded = recorded.on([*ids, *(anchors.ids if anchors else ())])
    marking, counts = Marking(bank, plan.coding), recorded.counts[: len(ids)]
    declared = {item: _declared(marking, item) for item in ids}
    new = NewItems.of(ids, counts, plan.model, traits, declared, anchors, plan.fixed)
    new = replace(new, independent=general is not None, general=general)
    answers = recorded.recoded(new.categories)
    groups = Groups.of(plan.groups, answers)

    parameters, cycles = _parameters(new, anchors, answers, groups, plan, method)
    if plan.exploratory:
        # SEs and learned priors would depend on the slopes that hold the rotation.
        priors = "needed" if method.priors == "auto" else method.priors
        method = method.model_copy(update={"standard_errors": False, "priors": priors})
    unlinked = forms.unlinked(parameters, answers, groups)
    em, mode, estimates = _estimate(parameters, answers, groups, method)

    fitted_ids = estimates.bank.ids
    candidates = parameters.estimated & ~np.isin(fitted_ids, list(plan.admitted)) & bool(anchors)
    held_back = list(flags.admission_flags(mode, candidates, unlinked))
    joining = dict.fromkeys(ids).keys() - {flag.item for flag in held_back}
    if joining:
        fitted = with_errors(estimates.bank, estimates.errors).select(sorted(joining))
        bank = overlaid(bank if anchors else as_trials(bank, new.traits), fitted)
    bank, coding = keys_moved(bank, recoded(plan.coding, new, joining))
    offered = np.append((new.categories >= 0).sum(axis=1), estimates.bank.categories[len(ids) :])
    analysis = ItemAnalysis(estimates, recorded.values, offered)
    return Calibration(
        bank=bank,
        prior=estimates.prior,
        coding=coding,
        log_likelihood=estimates.log_likelihood,
        max_log_likelihood=em.point.log_likelihood,
        converged=em.converged and em.integrated,
        cycles=cycles + em.cycles,
        parameters=parameters.count,
        people=answers.respondents,
        answers=len(answers.values),
        estimates=estimates,
        analysis=analysis,
        inputs=plan.inputs,
        _read_choices=plan.read_choices,
        _tables=plan.tables,
        _flags=(
            *flags.convergence_flags(em, answers.respondents, wording_of(bank)),
            *flags.item_flags(fitted_ids, unlinked, "unlinked", _UNLINKED),
            *flags.estimate_flags(estimates, ids, wording_of(bank)),
            *held_back,
            *flags.count_flags(new, counts, plan.coding),
            *flags.item_flags(bank.ids, ~answered & ~bank.scored, "no_answers", _UNANSWERED),
            *flags.prior_flags(em, learned=method.priors == "auto"),
            *flags.group_flags(estimates),
        ),
        _checks=(
            partial(diagnose, estimates),
            *[partial(dif_flags, analysis)] * (plan.groups is not None),
            *[partial(forms.unequal_forms, estimates)] * (not unlinked.any()),
        ),
    )


_UNLINKED = (
    "No shared person or item links it to the rest of the scale, so its parameters hold only if "
    "its takers are like the others. Give the forms some items in common."
)
_UNANSWERED = "Nobody answered it, so it stays in the bank as a trial."


def _check_names(plan: Plan, bank: Bank) -> None:
    named = {
        "model": () if isinstance(plan.model, str) else plan.model,
        "traits": chain.from_iterable((plan.traits or {}).values()),
        "bifactor": chain.from_iterable((plan.bifactor or {}).values()),
        "admit": plan.admitted,
    }
    for setting, items in named.items():
        for item in sorted(set(items).difference(bank.ids)):
            hint = suggestion(item, bank.ids)
            raise InputError(f"{setting} names the unknown item {item!r}.{hint}")
    check_fixed_anchors(bank, plan.fixed)


def _declared(marking: Marking, item: str) -> Declared:
    offered = [option.category for option in marking.options(item)]
    categories = offered or marking.codes(item).values()
    count, points = (max(categories) + 1) % MAX_CATEGORIES, item in marking.questions.self_scoring
    return Declared(count, points, marking.has_key(item))


def _parameters(
    new: NewItems,
    anchors: Bank | None,
    answers: Answers,
    groups: Groups,
    plan: Plan,
    method: Method,
) -> tuple[Parameters, int]:
    """What to estimate, and the cycles that it took to find where to start."""
    sizes = tuple(part.size for part in groups.split(answers))
    if plan.exploratory:
        policy: Policy = "never" if method.priors == "never" else "needed"
        return rotated_parameters(new, answers, sizes, policy, method.max_cycles)
    if anchors and not new.ids:
        parameters = population_parameters(anchors)
        return replace(parameters, populations=replace(parameters.populations, sizes=sizes)), 0
    start = Normal.standard(len(new.traits))
    if anchors:
        start = fit_population(anchors, answers.on(anchors.ids), rough=True).prior
    return parameters_for(new, anchors, answers, start, sizes), 0


def _estimate(
    parameters: Parameters, answers: Answers, groups: Groups, method: Method
) -> tuple[EM, FittedModel, FittedModel]:
    """The search, the maximum that it found, and the final estimates."""
    learns = method.priors == "auto" and parameters.free.any()
    policy = method.priors if method.priors != "auto" else "always" if learns else "needed"
    tolerance = CLOSE if learns else EXACT
    em = EM.run(parameters, groups.split(answers), policy, method.max_cycles, tolerance)
    mode = FittedModel(parameters, em.point.x, em.point.log_likelihood, None, answers, groups)
    if not (em.converged and parameters.estimated.any()):
        return em, mode, mode
    observed = cache(lambda objective: objective.at(mode.x, observed=True))
    if method.standard_errors:
        mode = replace(mode, uncertainty=covariance(coarser := em.coarser, observed(coarser)))
    return em, mode, shrunken(mode, em.objective, observed(em.objective)) if learns else mode
