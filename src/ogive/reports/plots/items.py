"""Plots of items against ability.

With several traits, one varies and the others stay at 0. By default that is, for each item, the
trait on which its slope is steepest.
"""
# ruff: noqa: PT028 (test_information is no test)

from collections.abc import Callable, Iterable

import numpy as np
from matplotlib.axes import Axes

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive.irt import Bank
from ogive.reports.plots.axes import (
    Entries,
    ability_label,
    chosen_traits,
    legend,
    prepared,
    score_label,
    style,
    trait_position,
)

Items = str | Iterable[str] | None
Span = tuple[float, float]

_SPAN = (-4.0, 4.0)
_MOST_DISTINCT = 14


def item_curves(
    bank: Bank,
    items: Items = None,
    *,
    trait: str | None = None,
    span: Span = _SPAN,
    ax: Axes | None = None,
) -> Axes:
    """Item characteristic curves: the probability of a correct response, or the expected score.

    Parameters
    ----------
    bank : Bank
        The items.
    items : str or list of str, optional
        The ids to plot; by default all scored items.
    trait : str, optional
        The trait that varies while the others stay at 0; by default each item's steepest.
    span : (float, float), default (-4, 4)
        The range of ability.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> bank = ogive.read_bank("demo/bank.csv")
    >>> len(plots.item_curves(bank, ["V01", "V02"]).lines)
    2
    """

    def expected(part: Bank, theta: Floats, _: int) -> Floats:
        probabilities = part.probabilities(theta)
        return probabilities @ np.arange(probabilities.shape[-1])

    part = _part(bank, items)
    return _each_item(part, expected, score_label(part, bank), trait, span, ax)


def item_information(
    bank: Bank,
    items: Items = None,
    *,
    trait: str | None = None,
    span: Span = _SPAN,
    ax: Axes | None = None,
) -> Axes:
    """Each item's Fisher information about the trait.

    Parameters
    ----------
    bank : Bank
        The items.
    items : str or list of str, optional
        The ids to plot; by default all scored items.
    trait : str, optional
        The trait that varies while the others stay at 0; by default each item's steepest.
    span : (float, float), default (-4, 4)
        The range of ability.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> bank = ogive.read_bank("demo/bank.csv")
    >>> plots.item_information(bank, "V01").get_ylabel()
    'Information'
    """

    def information(part: Bank, theta: Floats, along: int) -> Floats:
        return part.information_weights(theta) * part.slopes[:, along] ** 2

    return _each_item(_part(bank, items), information, "Information", trait, span, ax)


def category_curves(
    bank: Bank, item: str, *, trait: str | None = None, span: Span = _SPAN, ax: Axes | None = None
) -> Axes:
    """The probability of each of one item's response categories.

    Parameters
    ----------
    bank : Bank
        The items.
    item : str
        The id of the item to plot.
    trait : str, optional
        The trait that varies while the others stay at 0; by default each item's steepest.
    span : (float, float), default (-4, 4)
        The range of ability.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> bank = ogive.read_bank("demo/bank.csv")
    >>> len(plots.category_curves(bank, "V01").lines)
    2
    """
    part = _part(bank, item)
    along = _directions(part, trait)[0]
    x, theta = _line(part, along, span)
    ax = prepared(ax, ability_label(bank, [along]), f"Probability of each response to {item}")
    probabilities = part.probabilities(theta)[:, 0, : part.categories[0]].T
    entries: Entries = [(ax.plot(x, y, **style(c))[0], str(c)) for c, y in enumerate(probabilities)]
    ax.set(xlim=span, ylim=(0, 1.02))
    return legend(ax, entries)


def test_information(
    bank: Bank,
    items: Items = None,
    *,
    trait: str | None = None,
    span: Span = _SPAN,
    ax: Axes | None = None,
) -> Axes:
    """The items' total information about each trait, with the other traits at 0.

    Parameters
    ----------
    bank : Bank
        The items.
    items : str or list of str, optional
        The ids to plot; by default all scored items.
    trait : str, optional
        The one trait to show; by default all.
    span : (float, float), default (-4, 4)
        The range of ability.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> bank = ogive.read_bank("demo/bank.csv")
    >>> len(plots.test_information(bank).lines)
    3
    """
    part, chosen = _part(bank, items), chosen_traits(bank.traits, trait)
    ax = prepared(ax, ability_label(bank, chosen), "Test information")
    entries: Entries = []
    for along in chosen:
        x, theta = _line(part, along, span)
        (line,) = ax.plot(x, part.test_information(theta)[:, along, along], **style(len(ax.lines)))
        entries.append((line, bank.traits[along]))
    _from_zero(ax, span)
    return legend(ax, entries if len(entries) > 1 else [])


def _each_item(
    part: Bank,
    curve: Callable[[Bank, Floats, int], Floats],
    title: str,
    trait: str | None,
    span: Span,
    ax: Axes | None,
) -> Axes:
    directions = _directions(part, trait)
    used = sorted(set(directions))
    ax = prepared(ax, ability_label(part, used), title)
    lines = {along: _line(part, along, span) for along in used}
    curves = {along: curve(part, theta, along) for along, (_, theta) in lines.items()}
    entries: Entries = []
    for at, (item, along) in enumerate(zip(part.ids, directions, strict=True)):
        crowd = {**style(along), "linewidth": 0.7, "alpha": 0.4}
        look = crowd if len(part) > _MOST_DISTINCT else style(at)
        (line,) = ax.plot(lines[along][0], curves[along][:, at], **look)
        entries.append((line, f"{item} ({part.traits[along]})" if len(used) > 1 else item))
    if len(part) > _MOST_DISTINCT:
        entries = [(entries[directions.index(along)][0], part.traits[along]) for along in used]
        entries = entries if len(entries) > 1 else []
    _from_zero(ax, span)
    return legend(ax, entries)


def _from_zero(ax: Axes, span: Span) -> None:
    ax.set(xlim=span, ylim=(0, 1.05 * ax.dataLim.ymax or 1))


def _part(bank: Bank, items: Items) -> Bank:
    if items is None:
        return bank.select(np.array(bank.ids)[bank.scored].tolist())
    part = bank.select(items)
    if not part.scored.all():
        trial = part.ids[part.scored.argmin()]
        raise InputError(f"item {trial} is a trial item, and has no parameters to plot.")
    return part


def _directions(part: Bank, trait: str | None) -> list[int]:
    if trait is not None:
        return [trait_position(part.traits, trait)] * len(part)
    return np.abs(part.slopes).argmax(axis=1).tolist()  # type: ignore[no-any-return]


def _line(part: Bank, along: int, span: Span) -> tuple[Floats, Floats]:
    """Points along one trait, and the abilities that they are."""
    x = np.linspace(*span, 161)
    return x, np.outer(x, np.eye(len(part.traits))[along])
