"""Plots of a multistage design."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ogive._core.arrays import Ints
from ogive._core.errors import InputError
from ogive.engine.design import Design
from ogive.reports.plots.axes import (
    GREY,
    Entries,
    ability_label,
    legend,
    literal,
    prepared,
    style,
    trait_position,
)
from ogive.rules.multistage.panel import Panel


def panel(design: Design, *, ax: Axes | None = None) -> Axes:
    """The panel as a diagram: stages from left to right, with harder modules higher.

    Parameters
    ----------
    design : Design
        A multistage design.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> len(plots.panel(ogive.Design(bank, multistage={})).lines)
    2
    """
    found = _panel_of(design)
    ax, tallest = prepared(ax, "Stage", ""), max(map(len, found.stages))
    places = {
        name: (number, (place + 0.5) / len(stage))
        for number, stage in enumerate(found.stages, 1)
        for place, name in enumerate(stage)
    }
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": style(0)["color"]}
    for name, place in places.items():
        for target in found.transitions[name]:
            ax.plot(*zip(place, places[target], strict=True), color=GREY, linewidth=1.2)
        count = len(found.modules[name])
        size = ("\n" if tallest < 7 else ": ") + f"{count} item{'s' * (count != 1)}"
        ax.text(*place, literal(name) + size, ha="center", va="center", fontsize="small", bbox=box)
    ax.set(xlim=(0.5, len(found.stages) + 0.5), ylim=(0, 1), yticks=[])
    ax.set_xticks(range(1, len(found.stages) + 1))
    ax.spines["left"].set_visible(False)
    ax.grid(False)
    return ax


def module_information(design: Design, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """Each module's information.

    Parameters
    ----------
    design : Design
        A multistage design.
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
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> len(plots.module_information(ogive.Design(bank, multistage={})).lines)
    3
    """
    return _information(design, _panel_of(design).positions, trait, ax)


def route_information(design: Design, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """Each route's information: the sum of its modules'.

    Parameters
    ----------
    design : Design
        A multistage design.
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
    >>> bank = ogive.read_bank({"b": [0, -1, 1], "module": ["1", "2E", "2H"]})
    >>> len(plots.route_information(ogive.Design(bank, multistage={})).lines)
    2
    """
    found = _panel_of(design)
    return _information(design, {route: found.items_on(route) for route in found.routes}, trait, ax)


def _information(
    design: Design, sets: Mapping[str, Ints], trait: str | None, ax: Axes | None
) -> Axes:
    bank, prior = design.bank, design.prior
    along = trait_position(bank.traits, trait or bank.traits[0])
    theta = np.tile(prior.mean, (201, 1))
    theta[:, along] += np.linspace(-4, 4, 201) * prior.sd[along]
    each = bank.information_weights(theta) * bank.slopes[:, along] ** 2
    ax = prepared(ax, ability_label(bank, [along]), "Information")
    entries: Entries = [
        (ax.plot(theta[:, along], each[:, items].sum(axis=1), **style(number))[0], name)
        for number, (name, items) in enumerate(sets.items())
    ]
    ax.set_ylim(bottom=0)
    return legend(ax, entries)


def _panel_of(design: Design) -> Panel:
    if not design.panel:
        raise InputError("the design has no [multistage] table, so there is no panel to plot.")
    return design.panel
