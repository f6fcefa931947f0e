"""Plots of a study, its summary, or a comparison, which gives each design a line."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ogive._core.errors import InputError, suggestion
from ogive.reports.plots.axes import (
    GUIDE,
    Entries,
    ability_label,
    chosen_traits,
    legend,
    prepared,
    style,
)
from ogive.simulation.comparison import Comparison
from ogive.simulation.statistics.measures import over_traits
from ogive.simulation.statistics.summary import Summary
from ogive.simulation.study import Study, summarize

Findings = Study | Summary | Comparison

_STATISTICS = {
    "rmse": "RMSE",
    "bias": "Bias",
    "mean_se": "Mean SE",
    "coverage": "Coverage of 95% intervals",
    "length": "Items",
    "top_rate": "Maximum exposure rate",
    "classification_accuracy": "Correctly classified",
}
_NEED_TRUTH = ("rmse", "bias", "coverage", "classification_accuracy")
_SHARES = ("coverage", "top_rate", "classification_accuracy")
_FEWEST_IN_BAND = 10


def conditional_error(
    found: Findings,
    statistic: str | None = None,
    *,
    trait: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A statistic conditional on ability, shaded by two Monte Carlo standard errors.

    Bands of under ten examinees are left out of large studies.

    Parameters
    ----------
    found : Study, Summary or Comparison
        A comparison gives each design a line.
    statistic : str, optional
        rmse, bias, mean_se, coverage, length, top_rate or classification_accuracy. By default
        rmse, or in a replay mean_se.
    trait : str, optional
        The one trait to show; by default all.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
    >>> plots.conditional_error(study, "bias").get_ylabel()
    'Bias'
    """
    summaries = _summaries(found)
    first = next(iter(summaries.values()))
    statistic = statistic or ("rmse" if first.compared_with else "mean_se")
    if statistic not in _STATISTICS:
        raise InputError(f"statistic {statistic!r} is unknown.{suggestion(statistic, _STATISTICS)}")
    if not first.compared_with and statistic in _NEED_TRUTH:
        raise InputError(f"{statistic} needs true abilities, and a replay has none.")
    traits = list(first.traits)
    chosen = chosen_traits(traits, trait)
    x_label = ability_label(first.design.bank, chosen, first.banded_by)
    ax = prepared(ax, x_label, _STATISTICS[statistic])
    entries: Entries = []
    for label, summary, along, look in _series(summaries, chosen):
        fewest = min(_FEWEST_IN_BAND, summary.examinees / 20)
        bands = [b for b in summary.traits[traits[along]].by_ability if b.examinees >= fewest]
        x, y, error = (
            np.array([getattr(band, name, 0.0) for band in bands])
            for name in ("ability", statistic, f"{statistic}_mcse")
        )
        if np.isnan(y).all():
            continue
        entries.append((ax.plot(x, y, marker="o", markersize=3.5, **look)[0], label))
        ax.fill_between(x, y - 2 * error, y + 2 * error, color=look["color"], alpha=0.13, lw=0)
    if statistic in ("bias", "coverage"):
        ax.axhline(0 if statistic == "bias" else 0.95, **GUIDE)
    else:
        ax.set_ylim(bottom=0)
    if statistic in _SHARES:
        ax.set_ylim(max(ax.get_ylim()[0], 0), min(ax.get_ylim()[1], 1.01))
        ax.yaxis.set_major_formatter(_percent)
    return legend(ax, entries if len(summaries) * len(chosen) > 1 else [])


def error_by_length(found: Findings, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """The RMSE if tests were cut short, against their mean length; in a replay, the SE.

    A dot marks the whole test.

    Parameters
    ----------
    found : Study, Summary or Comparison
        A comparison gives each design a line.
    trait : str, optional
        The one trait to show. By default designs are compared over all traits.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
    >>> plots.error_by_length(study).get_ylabel()
    'RMSE'
    """
    summaries = _summaries(found)
    first = next(iter(summaries.values()))
    chosen = chosen_traits(list(first.traits), trait)
    pooled = len(summaries) > 1 and len(chosen) > 1
    error = "RMSE" if first.compared_with else "Root mean square SE"
    ax = prepared(ax, "Mean number of items", error + " over all traits" * pooled)
    entries: Entries = []
    for label, summary, along, look in _series(summaries, chosen[:1] if pooled else chosen):
        if (curve := summary.by_length) is None:
            raise InputError("error by length is known for a whole study, not for rows of one.")
        errors = curve.rmse if summary.compared_with else curve.se
        y = over_traits(errors) if pooled else errors[:, along]
        (line,) = ax.plot(curve.items, y, marker="o", markevery=[-1], **look)
        entries.append((line, label))
    entries = entries if len(entries) > 1 else []
    if first.target_rmse:
        entries.append((ax.axhline(first.target_rmse, **GUIDE), f"target {first.target_rmse:g}"))
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return legend(ax, entries)


def exposure(found: Findings, *, ax: Axes | None = None) -> Axes:
    """Item exposure rates, from the most used item to the least.

    Parameters
    ----------
    found : Study, Summary or Comparison
        A comparison gives each design a line.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
    >>> plots.exposure(study).get_ylabel()
    'Share of tests'
    """
    summaries = _summaries(found)
    ax = prepared(ax, "Items, most used first", "Share of tests")
    entries: Entries = []
    for label, summary, _, look in _series(summaries, [0]):
        rates = np.sort(list(summary.exposure.rates.values()))[::-1]
        (line,) = ax.plot(np.append(rates, rates[-1]), drawstyle="steps-post", **look)
        entries += [(line, label)] if len(summaries) > 1 else []
    for cap in {summary.exposure.cap for summary in summaries.values()}:
        entries += [(ax.axhline(cap, **GUIDE), f"cap {cap:.0%}")] if cap else []
    ax.set_xlim(0, ax.dataLim.xmax)
    ax.set_ylim(-0.01 * ax.dataLim.ymax, None)
    ax.yaxis.set_major_formatter(_percent)
    return legend(ax, entries)


def lengths(found: Findings, *, ax: Axes | None = None) -> Axes:
    """The distribution of test lengths.

    Parameters
    ----------
    found : Study, Summary or Comparison
        A comparison gives each design a line.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> study = ogive.simulate(ogive.read_design("demo/design.toml"), 50)
    >>> plots.lengths(study).get_xlabel()
    'Items in the test'
    """
    summaries = _summaries(found)
    ax = prepared(ax, "Items in the test", "Share of tests")
    entries: Entries = []
    for label, summary, _, look in _series(summaries, [0]):
        length = summary.length
        if not length.sd and len(summaries) > 1:
            # A bar of 100% would flatten the others.
            entries.append((ax.axvline(length.mean, **look), f"{label} (every test)"))
            continue
        edges = np.arange(length.shortest, length.longest + 2)
        shares = [length.counts.get(items, 0) / summary.examinees for items in edges[:-1]]
        ax.stairs(shares, edges - 0.5, fill=True, color=look["color"], alpha=0.2, linewidth=0)
        entries.append((ax.stairs(shares, edges - 0.5, linewidth=1.5, **look), label))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(_percent)
    return legend(ax, entries if len(entries) > 1 else [])


def _percent(share: float, _: float) -> str:
    return f"{100 * share:z.4g}%"


def _summaries(found: Findings) -> dict[str, Summary]:
    if isinstance(found, Comparison):
        return found.summaries
    return {"": summarize(found) if isinstance(found, Study) else found}


def _series(
    summaries: dict[str, Summary], chosen: list[int]
) -> Iterator[tuple[str, Summary, int, dict[str, Any]]]:
    """A line for each design and chosen trait: its label, summary, trait and style."""
    pairs = ((name, along) for name in summaries for along in chosen)
    for at, (name, along) in enumerate(pairs):
        trait = list(summaries[name].traits)[along] if len(chosen) > 1 else ""
        yield ": ".join(filter(None, (name, trait))), summaries[name], along, style(at)
