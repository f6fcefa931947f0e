"""Calibrating items and estimating populations. The machinery loads on first use."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.engine.scores import Scores
from ogive.engine.settings.tables import Table
from ogive.io.banks.reading import read_bank
from ogive.io.harnesses.logs import holds_logs
from ogive.io.responses.columns import ItemNames
from ogive.io.responses.keys import load_key
from ogive.io.responses.reading import read_responses
from ogive.io.tables.containers import rereadable
from ogive.irt import Bank
from ogive.irt.bank import listed_ids
from ogive.irt.coding import Coding
from ogive.irt.priors import Normal

if TYPE_CHECKING:
    from ogive.calibration.result import Calibration


def calibrate(
    responses: Any,
    model: str | Mapping[str, str] = "auto",
    *,
    traits: Mapping[str, Sequence[str]] | None = None,
    bifactor: str | Mapping[str, Iterable[Any]] | None = None,
    exploratory: int | None = None,
    items: Any = None,
    anchors: Any = None,
    refit: str | Iterable[str] = (),
    admit: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    drop: str | Iterable[str] = (),
    group: str | Sequence[Any] | None = None,
    weights: Any = None,
    coding: Table = None,
    priors: str = "auto",
    standard_errors: bool = True,
    max_cycles: int = 2000,
) -> "Calibration":
    """Estimate item parameters from people's answers.

    Parameters
    ----------
    responses : path, table or array
        In any layout that `read_responses` reads, or (people, items) with NaN for gaps.
    model : str or dict
        "rasch", "1pl", "2pl", "3pl", "4pl", "graded", "partial_credit", "rating_scale" or
        "nominal": one for all the items, or one for each id.
        "auto" is the anchors' model, or else "2pl".
    traits : dict, optional
        For each trait, the ids of the items that measure it.
    bifactor : dict or str, optional
        For each specific trait or testlet, the ids of its items; or the column of `items` that
        names each item's. Every item also measures the trait "general".
    exploratory : int, optional
        A number of factors that every item may measure. The result is rotated by oblimin.
    items : path or table, optional
        One row per item: `id`, and any of `model`, `trait`, parameters to fix, and attributes.
    anchors : path, Bank or Design, optional
        Its scored items keep their parameters, and fix the scale. A design keeps its tables.
    refit : str or list of str
        Anchors to estimate again.
    admit : str or list of str
        New items that are to join the anchors whatever their estimates, or "all".
    keep : str or list of str
        The items, where the responses hold others too: ids, ranges of columns such as "R1:R29",
        or patterns such as "anx_*". Anchors are always kept.
    drop : str or list of str
        Items to leave out of the calibration and of the bank.
    group : str or sequence, optional
        A column of the responses, or one label per person. Each group gets its own distribution
        of ability, and the items are checked for DIF.
    weights : str or array_like, optional
        Sampling weights: a column of the responses, or one number per person.
    coding : dict, optional
        How the answers are coded: the settings of [responses].
    priors : {"auto", "needed", "always", "never"}
        "auto" learns a prior from the bank, and allows for the error in each item's parameters.
        "never" is plain maximum likelihood. The others add weak priors to that: where the answers
        give no stable estimate, or to every item.
    standard_errors : bool
        Whether to work them out.
    max_cycles : int
        The most passes over the answers.

    Returns
    -------
    Calibration
        The bank, a design that runs on it, the problems found, and the statistics of fit.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> ability, difficulty = rng.normal(size=(2000, 1)), np.linspace(-1, 1, 5)
    >>> answers = rng.logistic(size=(2000, 5)) < ability - difficulty
    >>> fit = ogive.calibrate(answers, "rasch")
    >>> fit.converged, bool(np.abs(fit.bank.difficulty - difficulty).max() < 0.15)
    (True, True)
    """
    from ogive.calibration import banks, fit
    from ogive.calibration.dropping import without_items
    from ogive.calibration.model.specification import AUTO, common_slope, models_of
    from ogive.io.calibrations import input_files
    from ogive.io.pilots.items import read_item_list, specific_traits
    from ogive.io.pilots.people import groups_in, weights_in
    from ogive.io.pilots.responses import (
        choice_reader,
        items_not_kept,
        read_logged_pilot,
        read_pilot,
    )

    method = fit.Method(priors=priors, standard_errors=standard_errors, max_cycles=max_cycles)  # type: ignore[arg-type]
    refit, admit, keep, drop = (
        list(map(str, listed_ids(ids))) for ids in (refit, admit, keep, drop)
    )
    if keep:  # What the anchors' own calibration left out may be wanted now.
        coding = {"extras": ()} | Coding.of(coding, "responses").given()
    known, declared, tables = _bank_and_tables(anchors, coding)
    inputs = input_files(responses, items, Coding.of(coding, "responses").key, anchors)
    measured = {name: list(map(str, members)) for name, members in (traits or {}).items()}
    models = {} if isinstance(model, str) else {str(item): name for item, name in model.items()}
    if refit:
        if known is None:
            raise InputError("refit names anchors to estimate again, but there are no anchors.")
        for name, slopes in zip(known.traits, known.select(refit).slopes.T, strict=True):
            if len(known.traits) > 1:
                measured.setdefault(name, []).extend(compress(refit, slopes))
        # A bank does not tell these from 2PL, but for the slope that its items share.
        if model not in ("rasch", "1pl") and not (model == AUTO and common_slope(known, 0)):
            models = models_of(known.select(refit)) | models
        known = banks.released(known, refit)
    anchored, fixed = known, {}
    if items is not None:
        listed = read_item_list(items, declared)
        models, fixed = models | listed.models, listed.fixed
        for name, members in listed.traits.items():
            measured.setdefault(name, []).extend(members)
        described = banks.as_trials(listed.bank, known.traits if known else None)
        known = banks.overlaid(known, described) if known else described
    if anchored and known:
        known = banks.without_keys(known, declared.keys.keys() & set(refit))
        banks.check_anchor_keys(anchored, known, declared)
    if isinstance(bifactor, str) and bifactor.lower() == "trait" and measured:
        bifactor, measured = measured, {}
    columns = [name for name in (group, weights) if isinstance(name, str)]
    if holds_logs(responses):
        responses, known = read_logged_pilot(responses, known, declared)
    source = responses = rereadable(responses)
    if keep:
        source, others = items_not_kept(responses, keep, declared)
        declared = declared.with_extras(ItemNames(known.ids if known else ()).lacking(others))
    answers = read_pilot(source, known, declared, columns)
    if keep:
        unwanted = set(map(str.casefold, others))
        fixing = {*refit, *compress(known.ids, known.scored)} if known else ()
        drop += [i for i in answers.item_ids if i.casefold() in unwanted and i not in fixing]
    plan = fit.Plan(
        model=dict.fromkeys(answers.item_ids, model) | models if isinstance(model, str) else models,
        traits=measured,
        fixed=fixed,
        known=known,
        admitted=answers.item_ids if admit == ["all"] else refit + admit,
        groups=groups_in(answers, group, declared) if isinstance(group, str) else group,
        coding=declared,
        tables=tables,
        bifactor=None if bifactor is None else specific_traits(bifactor, known),
        exploratory=exploratory,
        weights=None if weights is None else weights_in(answers, weights),
        read_choices=choice_reader(responses, answers, known, declared, columns),
        inputs=inputs,
    )
    return fit.calibrate(*without_items(answers, plan, drop), method)


def write_calibration(
    fit: "Calibration", folder: str | os.PathLike[str], *, analysis: bool = True
) -> None:
    """Write bank.csv, design.toml, problems.csv and summary.json: all of them, or none.

    Parameters
    ----------
    fit : Calibration
        What `calibrate` returned.
    folder : path
        A new folder, or an earlier calibration's. A bank or design of your own is never replaced,
        nor is a file that `fit` was made from, such as its anchors.
    analysis : bool, default True
        Whether to compute the item and model statistics, and write items.csv and the rest too.

    Returns
    -------
    None

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> fit = ogive.calibrate(rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1)))
    >>> ogive.write_calibration(fit, "fit")
    >>> len(ogive.read_design("fit/design.toml").bank)
    10
    """
    from ogive.io import calibrations

    calibrations.write_calibration(fit, folder, analysis)


def estimate_prior(
    bank: Any = None, responses: Any = None, *, estimates: Any = None, coding: Table = None
) -> Normal:
    """Estimate a population's mean and covariance.

    Give either `bank` and `responses`, for marginal maximum likelihood, or past `estimates`, for
    their moments. Prefer the first: the variance of MLEs overstates the population's, and that of
    EAPs understates it.

    Parameters
    ----------
    bank : path, Bank or Design, optional
        The items, whose parameters are taken as known.
    responses : path, table or array, optional
        The population's answers to them.
    estimates : Scores, path, table or array, optional
        A table has the columns `theta` or `theta_<trait>`, and an array is (people, traits).
    coding : dict, optional
        How the answers are coded: the settings of [responses].

    Returns
    -------
    Normal
        The population, on the scale of the bank or of the estimates.

    Examples
    --------
    >>> ogive.estimate_prior(estimates=[-1.0, 1.0, 3.0])
    Normal(mean=[1.0], covariance=[[4.0]])
    """
    from ogive.calibration import population
    from ogive.io.pilots.people import read_estimates

    if estimates is not None and bank is None and responses is None:
        given = estimates.theta if isinstance(estimates, Scores) else estimates
        is_array = isinstance(given, np.ndarray | list | tuple)
        return population.from_estimates(given if is_array else read_estimates(given))
    known, declared, _ = _bank_and_tables(bank, coding)
    if known is None or responses is None or estimates is not None:
        raise InputError("estimate_prior takes either a bank and responses, or estimates.")
    return population.from_responses(known, read_responses(responses, known, declared))


def _bank_and_tables(source: Any, coding: Table) -> tuple[Bank | None, Coding, dict[str, Any]]:
    """The bank of a file, table or design; its coding with `coding` over it; and its tables."""
    from ogive.calibration.banks import keys_moved
    from ogive.io.designs import read_design_or_bank

    if isinstance(source, str | os.PathLike):
        source = read_design_or_bank(Path(source), {})
    tables = source.settings() if isinstance(source, Design) else {}
    given, inherited = load_key(Coding.of(coding, "responses")), Coding()
    if isinstance(source, Design):
        source, inherited = keys_moved(source.bank, source.responses)
    settings = inherited.given() | given.given()
    if given.keys:
        # A key says that this file holds choices, whatever the anchors' files held.
        recorded = given.recorded or ("texts" if inherited.recorded == "texts" else "choices")
        settings |= {"key": inherited.keys | given.keys, "recorded": recorded}
    bank = source if isinstance(source, Bank | None) else read_bank(source)
    return bank, Coding.of(settings, "responses"), tables
