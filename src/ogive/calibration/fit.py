"""A calibration from start to finish."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress
from typing import Any

import numpy as np
from pydantic import PositiveInt

from ogive._core.errors import InputError, suggestion
from ogive._core.lazy import lazy
from ogive._core.settings import Settings
from ogive.calibration.diagnostics import flags
from ogive.calibration.diagnostics.flags import Flag
from ogive.calibration.diagnostics.model_checks import diagnose
from ogive.calibration.em.maximization import MAX_CYCLES, Ascent
from ogive.calibration.em.standard_errors import standard_errors
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.penalties import Policy
from ogive.calibration.model.specification import Models, NewItems, Traits, unknowns_for
from ogive.calibration.population import answered_part, fit_population
from ogive.calibration.result import (
    as_trials,
    keys_moved,
    overlaid,
    recoded,
    trial_bank,
    with_errors,
)
from ogive.content.marking import Marking
from ogive.engine.design import Design
from ogive.irt import Bank, Responses
from ogive.irt.checks import MAX_CATEGORIES
from ogive.irt.coding import Coding
from ogive.irt.priors import Normal


class Method(Settings):
    """How the parameters are found."""

    priors: Policy = "auto"
    standard_errors: bool = True
    max_cycles: PositiveInt = MAX_CYCLES


@dataclass(frozen=True, eq=False)
class Calibration:
    """A bank and the population that answered it.

    `log_likelihood` is the marginal one, without the priors. `parameters` counts those that were
    estimated, and `cycles` the passes over the answers that it took to find them.
    """

    bank: Bank
    prior: Normal
    coding: Coding = field(repr=False)
    log_likelihood: float
    converged: bool
    cycles: int
    parameters: int
    people: int
    answers: int
    _flags: tuple[Flag, ...] = field(repr=False)
    _diagnose: Callable[[], Iterable[Flag]] = field(repr=False)

    @lazy
    def problems(self) -> tuple[Flag, ...]:
        """What to look at before using the bank, gravest first. The checks run on first use."""
        found = [*self._flags, *self._diagnose()]
        return tuple(sorted(found, key=lambda flag: flags.KINDS.index(flag.kind)))

    @lazy
    def design(self) -> Design:
        """The default adaptive test on this bank, under the fitted prior and coding."""
        return Design(self.bank, prior=self.prior, responses=self.coding.given() or None)

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(np.log(self.people)) * self.parameters - 2 * self.log_likelihood


def calibrate(
    responses: Responses,
    model: Models,
    traits: Traits | None = None,
    known: Bank | None = None,
    groups: Sequence[Any] | None = None,
    coding: Coding | None = None,
    method: Method | None = None,
) -> Calibration:
    """Estimate every answered item that `known` has no parameters for; the others are anchors.

    `coding` is the one by which the responses were read. `groups` has a label a person.
    """
    coding, method, recorded = coding or Coding(), method or Method(), Answers.of(responses)
    if recorded.respondents < 2:
        raise InputError("calibration needs the answers of at least two people.")
    if groups is not None and len(groups) != len(recorded):
        raise InputError(f"there are {len(groups):,} groups for {len(recorded):,} people.")
    bank = trial_bank(responses.item_ids, known.traits if known else None)
    bank = overlaid(known, bank) if known else bank
    _check_names(model, traits, bank.ids)
    anchors = answered_part(bank, recorded) if bank.scored.any() else None
    answered = recorded.on(bank.ids).counts.any(axis=1)
    ids = list(compress(bank.ids, answered & ~bank.scored))
    recorded = recorded.on([*ids, *(anchors.ids if anchors else ())])
    marking = Marking(bank, coding)
    declared = {item: _declared_categories(marking, item) for item in ids}
    new = NewItems.of(ids, recorded.counts[: len(ids)], model, traits, declared, anchors)
    answers = recorded.recoded(new.categories)

    ascent, errors = _search(new, anchors, answers, method), None
    if ids:
        fitted = ascent.bank
        if method.standard_errors and ascent.converged:
            errors = standard_errors(ascent.coarser, ascent.point.x)
            fitted = with_errors(fitted, errors)
        bank = overlaid(bank if anchors else as_trials(bank, new.traits), fitted.select(ids))
    bank, kept = keys_moved(bank, recoded(coding, new))
    return Calibration(
        bank=bank,
        prior=ascent.prior,
        coding=kept,
        log_likelihood=ascent.point.log_likelihood,
        converged=ascent.converged and ascent.integrated,
        cycles=ascent.cycles,
        parameters=ascent.objective.unknowns.count,
        people=answers.respondents,
        answers=len(answers.values),
        _flags=(
            *flags.search_flags(ascent, answers.respondents),
            *flags.estimate_flags(ascent, new, errors),
            *flags.count_flags(new, recorded.counts[: len(ids)], coding),
            *flags.trial_flags(bank),
            *flags.prior_flags(ascent),
        ),
        _diagnose=partial(diagnose, ascent.bank, ascent.prior, answers, len(ids), groups),
    )


def _check_names(model: Models, traits: Traits | None, ids: Sequence[str]) -> None:
    named = {"model": () if isinstance(model, str) else model}
    named["traits"] = dict.fromkeys(chain.from_iterable((traits or {}).values()), "")
    for setting, items in named.items():
        for item in sorted(set(items).difference(ids)):
            raise InputError(f"{setting} names the unknown item {item!r}.{suggestion(item, ids)}")


def _declared_categories(marking: Marking, item: str) -> int:
    """How many categories the item's options or its coding give it; 0 if they leave that open."""
    offered = [option.category for option in marking.options(item)]
    categories = offered or marking.codes(item).values()
    return (max(categories) + 1) % MAX_CATEGORIES


def _search(new: NewItems, anchors: Bank | None, answers: Answers, method: Method) -> Ascent:
    start = Normal.standard(len(new.traits))
    if anchors:
        population = fit_population(anchors, answers.on(anchors.ids), rough=bool(new.ids))
        if not new.ids:
            return population
        start = population.prior
    unknowns = unknowns_for(new, anchors, answers, start)
    return Ascent.run(unknowns, answers, method.priors, method.max_cycles)
