"""A calibration from start to finish."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from pydantic import PositiveInt

from ogive.calibration import flags
from ogive.calibration.answers import Answers
from ogive.calibration.ascent import MAX_CYCLES, Ascent
from ogive.calibration.assembly import as_trials, overlaid, recoded, trial_bank, with_errors
from ogive.calibration.diagnostics import diagnose
from ogive.calibration.flags import Flag
from ogive.calibration.penalties import Policy
from ogive.calibration.population import answered_part, fit_population
from ogive.calibration.specification import Models, NewItems, Traits, unknowns_for
from ogive.calibration.standard_errors import standard_errors
from ogive.engine.design import Design
from ogive.errors import InputError, suggestion
from ogive.items import Bank, Responses
from ogive.items.checks import MAX_CATEGORIES
from ogive.items.coding import Coding
from ogive.items.questions import options
from ogive.lazy import lazy
from ogive.priors import Normal
from ogive.settings import Settings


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
    _checks: Callable[[], Iterable[Flag]] = field(repr=False)

    @lazy
    def problems(self) -> tuple[Flag, ...]:
        """Everything to look at before using the bank. The model is checked on first use."""
        return tuple(self._checks())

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
    _check_names(model, traits, [*recorded.item_ids, *(known.ids if known else ())])
    anchors = answered_part(known, recorded) if known and known.scored.any() else None
    fixed = {item for item in known.ids if known.scored[known.position(item)]} if known else set()
    answered = dict(zip(recorded.item_ids, recorded.counts.sum(axis=1), strict=True))
    ids = [item for item in recorded.item_ids if answered[item] and item not in fixed]
    recorded = recorded.on([*ids, *(anchors.ids if anchors else ())])
    counts = recorded.counts[: len(ids)]
    declared = {item: _declared_categories(item, coding, known) for item in ids}
    new = NewItems.of(ids, counts, model, traits, declared, anchors)
    categories = np.tile(np.arange(recorded.counts.shape[1]), (len(recorded.item_ids), 1))
    categories[: len(ids)] = new.categories[:, : categories.shape[1]]
    answers = recorded.recoded(categories)

    ascent = _search(new, anchors, answers, method)
    bank, errors = trial_bank(responses.item_ids, new.traits), None
    if known:
        bank = overlaid(known if anchors else as_trials(known, new.traits), bank)
    if ids:
        fitted = ascent.bank
        if method.standard_errors and ascent.converged:
            errors = standard_errors(ascent.coarser, ascent.point.x)
            fitted = with_errors(fitted, errors)
        bank = overlaid(bank, fitted.select(ids))

    def checks() -> Iterable[Flag]:
        anchored = np.arange(len(answers.item_ids)) >= len(ids)
        unanswered = "Nobody answered it, so it stays in the bank as a trial item."
        return chain(
            flags.search_flags(ascent, answers.respondents),
            flags.estimate_flags(ascent, new, errors),
            diagnose(ascent.bank, ascent.prior, answers, anchored, groups),
            flags.count_flags(new, counts, coding),
            (Flag(bank.ids[at], "no_answers", unanswered) for at in np.flatnonzero(~bank.scored)),
            flags.prior_flags(ascent),
        )

    return Calibration(
        bank=bank,
        prior=ascent.prior,
        coding=recoded(coding, new),
        log_likelihood=ascent.point.log_likelihood,
        converged=bool(ascent.converged and ascent.integrated),
        cycles=ascent.cycles,
        parameters=ascent.objective.unknowns.count,
        people=answers.respondents,
        answers=len(answers.values),
        _checks=checks,
    )


def _check_names(model: Models, traits: Traits | None, ids: Sequence[str]) -> None:
    named = {"model": () if isinstance(model, str) else model}
    named["traits"] = dict.fromkeys(chain.from_iterable((traits or {}).values()), "")
    for setting, items in named.items():
        for item in sorted(set(items).difference(ids)):
            raise InputError(f"{setting} names the unknown item {item!r}.{suggestion(item, ids)}")


def _declared_categories(item: str, coding: Coding, known: Bank | None) -> int:
    """How many categories the item's options or its coding give it; 0 if they leave that open."""
    offered = options(known, item, coding) if known and item in known.ids else ()
    categories = [option.category for option in offered] or coding.codes(item).values()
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
