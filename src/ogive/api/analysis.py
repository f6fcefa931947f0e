"""Comparing fits, sum-score tables, and links between scales."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.engine.design import Design
from ogive.estimation.sum_scores import sum_score_moments
from ogive.io.designs import read_design_or_bank
from ogive.io.problems import warn
from ogive.irt import Bank
from ogive.irt.bank import listed_ids
from ogive.irt.priors import Normal, Prior, Uniform

if TYPE_CHECKING:
    from ogive.calibration.linking.link import Link

DesignSource = Design | Bank | str | os.PathLike[str]


def compare_fits(fits: Mapping[str, Any] | Sequence[Any]) -> pl.DataFrame:
    """Compare models fitted to the same responses, by likelihood ratio, AIC and BIC.

    Parameters
    ----------
    fits : dict or list of Calibration or path
        Results of `calibrate`, or folders that hold them. A dict gives them names.

    Returns
    -------
    polars.DataFrame
        One row per `fit`, from the fewest `parameters` to the most, with `log_likelihood`, `aic`
        and `bic`. `x2`, `df` and `p` test it `against` the nearest smaller fit that may be a
        special case of it, and are blank if there is none.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> answers = rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1))
    >>> fits = {name: ogive.calibrate(answers, name, priors="never") for name in ("2pl", "rasch")}
    >>> ogive.compare_fits(fits)["fit", "df"].rows()
    [('rasch', None), ('2pl', 9)]
    """
    from ogive.calibration.analysis.likelihood_ratio import compare_likelihoods
    from ogive.io.calibrations import likelihood_of

    named = fits.items() if isinstance(fits, Mapping) else enumerate(fits, 1)
    return compare_likelihoods({str(name): likelihood_of(fit) for name, fit in named})


def sum_scores(
    design: DesignSource, items: str | Iterable[str] | None = None, *, prior: Prior | None = None
) -> pl.DataFrame:
    """The table that converts a sum score to an EAP estimate, for a whole bank or a short form.

    Parameters
    ----------
    design : Design, Bank or path
        A design also gives the prior, the lowest response code and the reporting scale.
    items : list of str, optional
        The ids of the form's items; by default every item that the design can give.
    prior : Normal, Uniform or Jeffreys, optional
        A prior in place of the design's.

    Returns
    -------
    polars.DataFrame
        One row per `sum` of the response codes, with `theta`, `se`, any `score`, `score_se` and
        `percentile` that `[report]` asks for, and the sum's `probability` in the population.

    Examples
    --------
    >>> bank = ogive.Bank([1.0, 1.0], [0.0, 0.0])
    >>> table = ogive.sum_scores(ogive.Design(bank, report={"scale": "t"}))
    >>> table["sum"].to_list(), table["score"].round().to_list()
    ([0, 1, 2], [43.0, 50.0, 57.0])
    """
    design = _design_of(design)
    form = _form(design, items)
    population = prior.for_traits(len(form.traits)) if prior else design.prior
    if population.people is not None:
        raise InputError("a sum-score table takes one prior, not one for each person.")
    measured = np.flatnonzero(form.slopes.any(axis=0))
    if not len(measured):
        raise InputError("every one of these items has a slope of 0, so their sum tells nothing.")
    bounds = design.final.limits(population) if design.final.method == "eap" else population.bounds
    part, marginal = _on_traits(form, population, measured)
    traits, probability, mean, sd = sum_score_moments(part, marginal, bounds[:, measured])
    measured = measured[traits]
    theta, se = np.full((2, len(probability), len(form.traits)), np.nan)
    theta[:, measured], se[:, measured] = mean, sd
    columns: dict[str, Any] = {"sum": _lowest_sum(design, form) + np.arange(len(probability))}
    tables = {"theta": theta, "se": se, **design.report.converted(theta, se, design.prior)}
    for prefix, values in tables.items():
        columns |= {form.per_trait(prefix)[trait]: values[:, trait] for trait in measured}
    columns["probability"] = probability
    return pl.DataFrame([pl.Series(*column, nan_to_null=True) for column in columns.items()])


def link(
    bank: DesignSource,
    reference: DesignSource,
    method: str | None = None,
    *,
    exclude: str | Iterable[str] = (),
    keep_drifting: bool = False,
) -> "Link":
    """Put a separately calibrated bank on the scale of another, through the items that they share.

    Parameters
    ----------
    bank : Bank, Design or path
        The items to move. They must measure one trait.
    reference : Bank, Design or path
        The scale to move them to. Curves are matched over its prior.
    method : {"stocking-lord", "haebara", "mean-mean", "mean-sigma"}, optional
        By default Stocking-Lord; or mean-mean for two Rasch banks, which keeps their slopes equal.
    exclude : list of str, optional
        Ids that are in both banks, but are not to count as common items.
    keep_drifting : bool, default False
        Whether common items that drift take part in the link.

    Returns
    -------
    Link
        The two constants, the linked `bank`, and a table of the common `items`.

    Examples
    --------
    >>> reference = ogive.Bank([1.0, 2.0], [0.0, -2.0], ids=["x", "y"])
    >>> later = ogive.Bank([2.0, 4.0], [1.0, 0.0], ids=["x", "y"])
    >>> ogive.link(later, reference, "haebara")
    <Link by haebara on 2 common items: 2.0000·θ +1.0000>
    """
    from ogive.calibration.linking.link import link_banks

    target = _design_of(reference)
    own = bank if isinstance(bank, Bank) else _design_of(bank).bank
    left_out = list(map(str, listed_ids(exclude)))
    return link_banks(own, target.bank, target.prior, method, left_out, bool(keep_drifting))


def _design_of(source: DesignSource) -> Design:
    if isinstance(source, Design | Bank):
        return source if isinstance(source, Design) else Design(source)
    return read_design_or_bank(Path(source), {})


def _form(design: Design, items: str | Iterable[str] | None) -> Bank:
    ids = tuple(compress(design.bank.ids, design.pool)) if items is None else listed_ids(items)
    if not ids:
        raise InputError("items is empty, but a form needs at least one item.")
    if repeated := [str(item) for item, count in Counter(ids).items() if count > 1]:
        raise InputError(f"items names {listing(repeated)} more than once.")
    form = design.bank if ids == design.bank.ids else design.bank.select(map(str, ids))
    if trials := list(compress(form.ids, ~form.scored)):
        raise InputError(f"trial items have no parameters to score by: {listing(trials)}.")
    steps = form.weights.copy()
    steps[:, 1:] -= form.weights[:, :-1]
    turns = (steps < 0).sum(axis=1) * (steps > 0).sum(axis=1)
    if unordered := list(compress(form.ids, turns)):
        warn(
            f"The categories of {listing(unordered)} are not in order, so a higher sum need not "
            "mean a higher level. Score the responses themselves with `ogive score`."
        )
    return form


def _on_traits(form: Bank, prior: Prior, traits: Ints) -> tuple[Bank, Prior]:
    """The items and the prior without the traits that no item measures."""
    if len(traits) == prior.traits:
        return form, prior
    shape: dict[str, Any] = {"weights": form.weights, "lower": form.lower, "upper": form.upper}
    part = Bank(form.slopes[:, traits], form.intercepts, models=form.models, **shape)
    if isinstance(prior, Uniform):
        return part, type(prior)(*prior.bounds[:, traits])
    return part, Normal(prior.mean[traits], prior.covariance[np.ix_(traits, traits)])


def _lowest_sum(design: Design, form: Bank) -> int:
    """Each item counts from the lowest code; one that is marked against a key counts from 0."""
    coding = design.responses
    if recoded := [item for item in form.ids if item in coding.recode]:
        warn(
            f"[responses] recode applies to {listing(recoded)}. Before summing, replace each of "
            f"those responses by its category there, counted from {coding.lowest}."
        )
    return coding.lowest and coding.lowest * sum(
        not design.marking.takes_choices(item) for item in form.ids
    )
