"""Plots of a calibration against its responses."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ogive._core.arrays import Floats
from ogive._core.errors import InputError, prefixed
from ogive.calibration.analysis.classical import scales_of
from ogive.calibration.analysis.dif import Dif
from ogive.calibration.result import Calibration
from ogive.irt import Bank, tables
from ogive.reports.plots.axes import (
    GUIDE,
    Entries,
    ability_label,
    legend,
    prepared,
    score_label,
    style,
    trait_position,
)

_UNITS = np.linspace(-3.5, 3.5, 141)  # SDs of the population
_FEWEST_IN_BAND, _MOST_EIGENVALUES = 5, 15


def item_fit(fit: Calibration, item: str, *, ax: Axes | None = None) -> Axes:
    """An item's observed mean score in bands of ability, against its fitted curve.

    Each person is spread over the bands by their posterior. Bars are two standard errors.

    Parameters
    ----------
    fit : Calibration
        The result of `calibrate`.
    item : str
        The id of the item to plot.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> rng = np.random.default_rng(0)
    >>> fit = ogive.calibrate(rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1)))
    >>> plots.item_fit(fit, "3").get_ylabel()
    'Probability of a correct response'
    """
    bank, at = fit.analysis.bank, _position(fit, item)
    slopes, scores = bank.slopes[at], np.arange(bank.categories[at])
    bands = fit.analysis.observed_curves[at]
    people, z, observed = bands[bands[:, 0] >= _FEWEST_IN_BAND].T

    def probabilities(logits: Floats) -> Floats:
        curves = bank.curves[at : at + 1]
        return tables.probabilities(curves, logits[:, None].copy(), len(scores))[:, :, 0]

    ax = _item_axes(fit, ax, item, np.flatnonzero(slopes).tolist())
    spread = np.sqrt(slopes @ fit.prior.covariance @ slopes)
    logits, unit = slopes @ fit.prior.mean + spread * _UNITS, _unit(slopes)
    (line,) = ax.plot(logits / unit, probabilities(logits) @ scores, **style(0))
    variances = probabilities(z) @ scores**2 - (probabilities(z) @ scores) ** 2
    errors = 2 * np.sqrt(np.abs(variances) / people)
    dots = ax.errorbar(z / unit, observed, errors, fmt="o", ms=4, lw=1, color=style(1)["color"])
    return legend(ax, [(line, "fitted"), (dots.lines[0], "observed")])


def dif_curves(fit: Calibration, item: str, *, ax: Axes | None = None) -> Axes:
    """An item's curve in each group. Curves that cross show non-uniform DIF.

    Parameters
    ----------
    fit : Calibration
        The result of `calibrate` with `group`.
    item : str
        The id of the item to plot.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> rng = np.random.default_rng(0)
    >>> answers = rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1))
    >>> fit = ogive.calibrate(answers, group=["a", "b"] * 250)
    >>> len(plots.dif_curves(fit, "3").lines)
    2
    """
    dif, at = _dif_of(fit), _position(fit, item)
    if not dif.compared[:, at].any():
        raise InputError(f"too few people in the groups answered item {item} to compare them.")
    trait = int(scales_of(dif.bank)[at])
    ax = _item_axes(fit, ax, item, [trait])
    return _group_curves(ax, dif, trait, dif.compared[:, at].tolist(), lambda scores: scores[:, at])


def dtf_curves(fit: Calibration, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """Each group's expected total score, in which all the items' DIF adds up or cancels.

    Parameters
    ----------
    fit : Calibration
        The result of `calibrate` with `group`.
    trait : str, optional
        The trait that varies while the others stay at their means; by default the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> rng = np.random.default_rng(0)
    >>> answers = rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1))
    >>> plots.dtf_curves(ogive.calibrate(answers, group=["a", "b"] * 250)).get_ylabel()
    'Expected sum of categories'
    """
    dif, along = _dif_of(fit), 0 if trait is None else trait_position(fit.bank.traits, trait)
    ax = prepared(ax, ability_label(fit.bank, [along]), "Expected sum of categories")
    return _group_curves(ax, dif, along, [True] * len(dif.names), lambda scores: scores.sum(axis=1))


def scree(fit: Calibration, *, ax: Axes | None = None) -> Axes:
    """The largest eigenvalues of the items' polychoric correlations, with parallel analysis.

    Parameters
    ----------
    fit : Calibration
        The result of `calibrate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> rng = np.random.default_rng(0)
    >>> fit = ogive.calibrate(rng.logistic(size=(500, 10)) < rng.normal(size=(500, 1)))
    >>> plots.scree(fit).get_ylabel()
    'Eigenvalue'
    """
    if reason := fit.model_fit.why_not("eigenvalues"):
        raise InputError(reason)
    found, chance = (
        fit.model_fit[key][:_MOST_EIGENVALUES] for key in ("eigenvalues", "parallel_eigenvalues")
    )
    ax, ranks = prepared(ax, "Component", "Eigenvalue"), np.arange(len(found)) + 1
    entries: Entries = [
        (ax.plot(ranks, found, marker="o", markersize=4, **style(0))[0], "observed"),
        (ax.plot(ranks, chance, **GUIDE)[0], "95th percentile by chance"),
    ]
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return legend(ax, entries)


def _position(fit: Calibration, item: str) -> int:
    fit.bank.position(item)
    if item not in fit.analysis.bank:
        raise InputError(f"nobody answered item {item}, so there is nothing to plot.")
    return fit.analysis.bank.position(item)


def _dif_of(fit: Calibration) -> Dif:
    with prefixed("DIF cannot be computed:"):
        return fit.analysis.dif


def _unit(slopes: Floats) -> float:
    """The logits in one unit of the item's trait, or of its own direction if it has several."""
    return float(slopes.sum() if np.count_nonzero(slopes) == 1 else np.linalg.norm(slopes)) or 1.0


def _item_axes(fit: Calibration, ax: Axes | None, item: str, traits: list[int]) -> Axes:
    fitted: Bank = fit.analysis.bank.select([item])
    ax = prepared(ax, ability_label(fit.bank, traits or [0]), score_label(fitted, fit.bank))
    top = int(fitted.categories[0]) - 1
    ax.set_ylim(-0.03 * top, 1.03 * top)
    return ax


def _group_curves(
    ax: Axes, dif: Dif, trait: int, shown: list[bool], curve: Callable[[Floats], Floats]
) -> Axes:
    theta = np.tile(dif.scale.mean, (len(_UNITS), 1))
    theta[:, trait] += dif.scale.sd[trait] * _UNITS
    entries: Entries = []
    for group in np.flatnonzero(shown).tolist():
        scores = curve(dif.expected_scores(dif.shifts[group], theta))
        entries.append((ax.plot(theta[:, trait], scores, **style(group))[0], dif.names[group]))
    return legend(ax, entries)
