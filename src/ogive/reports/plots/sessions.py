"""Plots of what is known about one examinee, or a few."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.text import counted
from ogive.engine.examinees import abilities_from
from ogive.engine.scores import Scores
from ogive.engine.session import Session
from ogive.estimation import Posterior
from ogive.estimation.outcome import check_level
from ogive.irt.wording import wording_of
from ogive.reports.density import likelihood_along, posterior_along
from ogive.reports.path import path_of
from ogive.reports.plots.axes import (
    GREY,
    GUIDE,
    Entries,
    ability_label,
    chosen_traits,
    legend,
    prepared,
    style,
    trait_position,
)

_STAGES, _MOST_NAMED, _MOST_PEOPLE = 4, 14, 200


def likelihood(session: Session, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """The likelihood of the responses so far, along each trait with the others at their estimates.

    Parameters
    ----------
    session : Session
        A test, finished or not.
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
    >>> design = ogive.read_design("demo/design.toml")
    >>> session = ogive.Session.from_answers(design, [("V12", 1), ("N12", 0)])
    >>> plots.likelihood(session).get_ylabel()
    'Relative likelihood'
    """
    return _curves(session, likelihood_along, "Relative likelihood", trait, ax)


def posterior(session: Session, *, trait: str | None = None, ax: Axes | None = None) -> Axes:
    """Each trait's marginal posterior density, given the responses so far.

    Parameters
    ----------
    session : Session
        A test, finished or not.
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
    >>> design = ogive.read_design("demo/design.toml")
    >>> session = ogive.Session.from_answers(design, [("V12", 1), ("N12", 0)])
    >>> len(plots.posterior(session, trait="verbal").lines)
    1
    """
    if Posterior(session.cohort.copy()).moments().status[0]:
        raise InputError("these answers give no posterior under this prior, so none can be drawn.")
    return _curves(session, posterior_along, "Posterior density", trait, ax)


def _curves(
    session: Session,
    curve: Callable[[Session, int, Floats], Floats],
    title: str,
    trait: str | None,
    ax: Axes | None,
) -> Axes:
    traits, cohort = session.design.bank.traits, session.cohort
    chosen = chosen_traits(traits, trait)
    ax = prepared(ax, ability_label(session.design.bank, chosen), title)
    entries: Entries = []
    for along in chosen:
        # Wide enough for the prior, and fine enough around a sharp peak.
        spread = np.sqrt(cohort.prior.covariances[0, along, along])
        wide = cohort.prior.means[0, along] + spread * np.linspace(-4, 4, 121)
        near = cohort.theta[0, along] + min(cohort.se[0, along], spread) * np.linspace(-5, 5, 101)
        x = np.union1d(wide, near)
        y, look = curve(session, along, x), style(along)
        entries.append((ax.plot(x, y, **look)[0], traits[along]))
        ax.fill_between(x, y, color=look["color"], alpha=0.12, linewidth=0)
    ax.set_ylim(0, 1.05 * ax.dataLim.ymax)
    return legend(ax, entries if len(entries) > 1 else [])


def path(
    session: Session,
    true_theta: ArrayLike | None = None,
    *,
    trait: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The estimate after each item, in a band of one SE. A hollow dot is the lowest category.

    Parameters
    ----------
    session : Session
        A test, finished or not.
    true_theta : array, optional
        The true ability, to mark with a line.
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
    >>> design = ogive.read_design("demo/design.toml")
    >>> session = ogive.Session.from_answers(design, [("V12", 1), ("N12", 0)])
    >>> plots.path(session, trait="verbal").get_xlabel()
    'Items given'
    """
    traits, scores = session.design.bank.traits, path_of(session)
    chosen, steps = chosen_traits(traits, trait), np.arange(len(scores))
    ax = prepared(ax, "Items given", ability_label(session.design.bank, chosen, "Estimate ± SE"))
    responses = np.array([None, *(answer.response for answer in session.answers)], float)
    entries: Entries = []
    for along in chosen:
        theta, se, look = scores.theta[:, along], scores.se[:, along], style(along)
        entries.append((ax.plot(steps, theta, **look)[0], traits[along]))
        ax.fill_between(steps, theta - se, theta + se, color=look["color"], alpha=0.15, linewidth=0)
        for rows, fill in ((responses > 0, look["color"]), (responses == 0, "white")):
            ax.plot(steps[rows], theta[rows], "o", color=look["color"], mfc=fill, markersize=4.5)
        if true_theta is not None:
            truth = abilities_from(true_theta, len(traits))[0, along]
            guide = ax.axhline(truth, **GUIDE | {"color": look["color"]})
    entries = entries if len(entries) > 1 else []
    ax.set_xlim(-0.5, len(steps) - 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if true_theta is not None:
        entries.append((guide, f"true {wording_of(session.design.bank).level}"))
    return legend(ax, entries)


def ellipses(
    source: Session | Scores,
    traits: tuple[str, str] | None = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Confidence ellipses on two traits.

    Parameters
    ----------
    source : Session or Scores
        One session, shown at four stages, or the scores of up to 200 people.
    traits : (str, str), optional
        By default the first two.
    level : float, default 0.95
        The confidence level.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from ogive.reports import plots
    >>> design = ogive.read_design("demo/design.toml")
    >>> session = ogive.Session.from_answers(design, [("V12", 1), ("N12", 0)])
    >>> plots.ellipses(session).get_xlabel()
    'verbal'
    """
    scores = path_of(source) if isinstance(source, Session) else source
    pair = [trait_position(scores.traits, name) for name in traits or scores.traits[:2]]
    if len(set(pair)) != 2 or len(pair) != 2:
        raise InputError(f"ellipses need two traits, out of {', '.join(scores.traits)}.")
    check_level(level)
    ax = prepared(ax, *(scores.traits[along] for along in pair))
    if isinstance(source, Session):
        rows = np.unique(np.linspace(0, len(scores) - 1, _STAGES).round().astype(int)).tolist()
        labels = [f"after {counted(row, 'item')}" for row in rows]
        ax.plot(*scores.theta[:, pair].T, color=GREY, linewidth=0.8)
    elif len(scores) > _MOST_PEOPLE:
        raise InputError(f"{len(scores):,} ellipses are too many to see. Choose with scores.take.")
    else:
        rows = list(range(len(scores)))
        labels = [str(row + 1 if scores.ids is None else scores.ids[row]) for row in rows]
    angle = np.linspace(0, 2 * math.pi, 121)
    # The radius is the root of the chi-square quantile with two degrees of freedom.
    circle = math.sqrt(-2 * math.log(1 - level)) * np.array([np.cos(angle), np.sin(angle)])
    entries: Entries = []
    for at, (row, label) in enumerate(zip(rows, labels, strict=True)):
        centre, covariance = scores.theta[row, pair], scores.covariance[row][np.ix_(pair, pair)]
        known = np.isfinite(covariance).all()
        outline = (
            centre[:, None] + (np.linalg.cholesky(covariance) if known else covariance) @ circle
        )
        entries.append(
            (ax.plot(*outline, **style(at))[0], label if known else f"{label}: no score")
        )
        ax.plot(*centre, "o", color=style(at)["color"], markersize=4)
    ax.set_aspect("equal", adjustable="datalim")
    return legend(ax, entries if len(entries) <= _MOST_NAMED else [])
