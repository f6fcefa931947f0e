"""A population's mean and covariance, from answers to known items or from past estimates."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from ogive._core.errors import InputError
from ogive.calibration.em.algorithm import EM, EXACT, ROUGH
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.parameters import Parameters
from ogive.calibration.model.penalties import POPULATION_PRIOR, item_scale
from ogive.calibration.model.populations import Populations
from ogive.irt import Bank, Responses
from ogive.irt.bifactor import general_trait
from ogive.irt.priors import Normal


def from_responses(bank: Bank, responses: Responses) -> Normal:
    """The normal population under which these answers are likeliest."""
    answers = Answers.of(responses)
    bank = answered_part(bank, answers)
    answers = answers.on(bank.ids)
    if np.linalg.matrix_rank(bank.slopes) < len(bank.traits):
        raise InputError("the answered items do not measure every trait, so no prior follows.")
    em = fit_population(bank, answers)
    if not (em.converged and em.integrated):
        raise InputError("the population's estimate did not converge. It needs more answers.")
    if em.objective.penalties.groups.any():
        warnings.warn(
            "these answers do not pin the population down, so its estimate rests in part on "
            f"{POPULATION_PRIOR}. Use more people, or items that suit them better.",
            stacklevel=3,
        )
    return em.prior


def from_estimates(estimates: ArrayLike) -> Normal:
    """The mean and covariance, with divisor n - 1, of (people, traits); rows with NaN are left."""
    try:
        table = np.array(estimates, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError("estimates must be numbers, with one row per person.") from None
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or np.isinf(table).any():
        raise InputError("estimates must be finite, with a row per person and a column per trait.")
    table = table[~np.isnan(table).any(axis=1)]
    people, traits = table.shape
    if people <= traits or np.linalg.matrix_rank(table - table.mean(axis=0)) < traits:
        raise InputError(
            f"these {people:,} estimates do not vary in each of {traits} traits separately, so "
            f"they give no covariance. That takes at least {traits + 1} people."
        )
    return Normal(table.mean(axis=0), np.cov(table, rowvar=False))


def answered_part(bank: Bank, answers: Answers) -> Bank:
    """The bank's scored items that have answers, which must be among their categories."""
    counts = answers.on(bank.ids).counts
    stray = (counts > 0) & (np.arange(counts.shape[1]) >= bank.categories[:, None])
    for item, category in np.argwhere(stray):
        raise InputError(
            f"item {bank.ids[item]} has answers in category {category}, but the bank gives it "
            f"only {bank.categories[item]} categories. Check the responses' coding."
        )
    used = np.flatnonzero(bank.scored & counts.any(axis=1))
    if not len(used):
        raise InputError("nobody answered any of the bank's scored items. Do the ids match?")
    return bank.select(bank.ids[item] for item in used)


def population_parameters(bank: Bank, start: Normal | None = None) -> Parameters:
    """With the items fixed. A trait that none of them measures keeps mean 0 and variance 1."""
    measured, general = (bank.slopes != 0).any(axis=0), general_trait(bank)
    if start is None:
        centre, units = item_scale(bank, bank.scored)
        located = measured if general is None else np.arange(len(measured)) == general
        start = Normal(centre * located, sd=np.where(measured, 1.5 * units, 1))
    elif np.triu(start.covariance, 1).any():
        general = None
    populations = Populations(start, measured, measured, (1.0,), general is None, general)
    return Parameters.all_fixed(bank, populations)


def fit_population(
    bank: Bank, answers: Answers, start: Normal | None = None, rough: bool = False
) -> EM:
    parameters = population_parameters(bank, start)
    return EM.run(parameters, [answers], tolerance=ROUGH if rough else EXACT)
