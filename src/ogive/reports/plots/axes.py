"""What all plots share: their look, and labels that are never taken for markup."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ogive._core.errors import InputError, suggestion
from ogive.irt.bank import UNNAMED_TRAIT

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
GREY = "#666666"
#: For a line that marks a level or a place.
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.2}
_MOST_IN_LEGEND, _LONGEST_LABEL = 14, 60

Entries = list[tuple[Artist, str]]


def literal(text: str) -> str:
    """Text that matplotlib shows as it is, even with dollar signs in it."""
    return "".join(mark if mark.isprintable() else "�" for mark in text).replace("$", r"\$")


def prepared(ax: Axes | None, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(literal(x))
    ax.set_ylabel(literal(y))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6")
    ax.set_axisbelow(True)
    return ax


def style(series: int) -> dict[str, Any]:
    cycle, colour = divmod(series, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[cycle % len(_DASHES)]}


def legend(ax: Axes, entries: Entries) -> Axes:
    """Add to the legend, unless it would hide the plot."""
    if 0 < len(entries) <= _MOST_IN_LEGEND:
        box = ax.legend([artist for artist, _ in entries], [""] * len(entries), fontsize="small")
        box.get_frame().set_linewidth(0)
        # Set afterwards, as some versions leave out a label that begins with an underscore.
        for text, (_, label) in zip(box.get_texts(), entries, strict=True):
            half = _LONGEST_LABEL // 2
            short = label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[-half:]}"
            text.set_text(literal(short))
    return ax


def trait_position(traits: Sequence[str], trait: str) -> int:
    if trait not in traits:
        raise InputError(f"trait {trait!r} is not in the bank.{suggestion(str(trait), traits)}")
    return traits.index(trait)


def chosen_traits(traits: Sequence[str], trait: str | None) -> list[int]:
    return list(range(len(traits))) if trait is None else [trait_position(traits, trait)]


def ability_label(traits: Sequence[str], chosen: Sequence[int], noun: str = "Ability") -> str:
    unnamed = len(chosen) > 1 or traits[chosen[0]] == UNNAMED_TRAIT
    return noun if unnamed else f"{noun}: {traits[chosen[0]]}"
