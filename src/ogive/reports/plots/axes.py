"""What all plots share: their look, and labels that are never taken for markup."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ogive._core.errors import InputError, suggestion
from ogive.irt.bank import UNNAMED_TRAIT, Bank
from ogive.irt.wording import wording_of

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
GREY = "#666666"
#: For a line that marks a level or a place.
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.2}
_MOST_STYLES = len(_COLOURS) * len(_DASHES)
_MOST_INSIDE, _LABEL_WIDTH = 6, 72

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
    """A long legend goes below the plot. Lines past the last distinct style turn grey."""
    if others := entries[_MOST_STYLES:]:
        for artist, _ in others:
            artist.set(color="#bbbbbb", linestyle="-", linewidth=0.7, zorder=1)
        entries = [*entries[:_MOST_STYLES], (others[0][0], f"{len(others):,} more")]
    if not entries:
        return ax
    labels = [
        "\n".join(map(literal, wrap(label, _LABEL_WIDTH, max_lines=4, placeholder="…")))
        for _, label in entries
    ]
    place: dict[str, Any] = {}
    if len(entries) > _MOST_INSIDE:
        columns = min(4, max(1, _LABEL_WIDTH // (max(map(len, labels)) + 6)))
        place = {"loc": "upper center", "bbox_to_anchor": (0.47, -0.17), "ncols": columns}
        place["handlelength"] = 3.5  # long enough to tell the dashes apart
    box = ax.legend(
        [artist for artist, _ in entries], [""] * len(entries), fontsize="small", **place
    )
    box.get_frame().set_linewidth(0)
    # Set afterwards, as some versions leave out a label that begins with an underscore.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    return ax


def has_legend_below(ax: Axes) -> bool:
    box = ax.get_legend()
    return box is not None and len(box.get_texts()) > _MOST_INSIDE


def trait_position(traits: Sequence[str], trait: str) -> int:
    if trait not in traits:
        raise InputError(f"trait {trait!r} is not in the bank.{suggestion(str(trait), traits)}")
    return traits.index(trait)


def chosen_traits(traits: Sequence[str], trait: str | None) -> list[int]:
    return list(range(len(traits))) if trait is None else [trait_position(traits, trait)]


def ability_label(bank: Bank, chosen: Sequence[int], noun: str = "") -> str:
    traits, noun = bank.traits, noun or wording_of(bank).level.capitalize()
    unnamed = len(chosen) > 1 or traits[chosen[0]] == UNNAMED_TRAIT
    return noun if unnamed else f"{noun}: {traits[chosen[0]]}"


def score_label(items: Bank, whole: Bank) -> str:
    binary = items.categories.max() == 2
    return f"Probability of {wording_of(whole).top_response}" if binary else "Expected score"
