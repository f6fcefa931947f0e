"""The traits of bifactor and exploratory models, and the test that suits a bifactor bank."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from ogive._core.errors import InputError
from ogive.calibration.model.joining import with_slopes
from ogive.calibration.model.specification import Traits
from ogive.irt import Bank
from ogive.irt.bifactor import general_trait
from ogive.irt.checks import MAX_TRAITS

GENERAL = "general"
_SE, _LENGTH = 0.3, 30  # as in the default test of one trait


def structured(
    bank: Bank,
    ids: Sequence[str],
    traits: Traits | None,
    bifactor: Traits | None,
    exploratory: int | None,
) -> tuple[Bank, Traits | None, int | None]:
    """The bank with any new specific traits, the traits of the items to estimate, and which trait
    is general. Those items are `ids`, and the bank's scored items are anchors."""
    anchored, general = bool(bank.scored.any()), general_trait(bank)
    if exploratory is not None:
        if traits or bifactor is not None or anchored:
            raise InputError(
                "exploratory finds its own traits. Give no traits, bifactor or anchors."
            )
        if not 1 <= exploratory <= MAX_TRAITS:
            raise InputError(f"exploratory is {exploratory}, but must be from 1 to {MAX_TRAITS}.")
        return bank, {f"f{factor + 1}": ids for factor in range(exploratory)}, None
    if bifactor is None and general is None:
        return bank, traits, None
    if traits and not anchored:
        raise InputError("give either traits or bifactor, which lists the specific traits.")
    if anchored and general is None and len(bank.traits) > 1:
        raise InputError("bifactor needs anchors that have one trait, or are a bifactor bank.")
    names, general = bank.traits if anchored else (GENERAL,), general or 0
    specific: dict[str, list[str]] = {name: [] for name in names}
    for name, members in (*(traits or {}).items(), *(bifactor or {}).items()):
        specific.setdefault(name, []).extend(members)
    slopes = np.zeros((len(bank), len(specific)))
    slopes[:, : len(names)] = bank.slopes[:, : len(names)]
    specific[names[general]] = []
    known = {names[general], *compress(specific, np.count_nonzero(slopes, axis=0))}
    _check_specific(specific, ids, known, anchored)
    return with_slopes(bank, slopes, list(specific)), specific | {names[general]: ids}, general


def general_test(traits: Sequence[str], general: int) -> dict[str, dict[str, Any]]:
    """The tables of a design that aims at the general trait, and stops on it."""
    aimed = np.arange(len(traits)) == general
    return {
        "estimate": {"method": "eap"},
        "select": {"weights": (1.0 * aimed).tolist()},
        "stop": {"se": np.where(aimed, _SE, np.inf).tolist(), "max_items": _LENGTH},
    }


def _check_specific(specific: Traits, ids: Sequence[str], known: set[str], anchored: bool) -> None:
    """The `known` traits need no new items."""
    if not 1 < len(specific) <= MAX_TRAITS:
        raise InputError(
            f"bifactor names {len(specific) - 1} specific traits, but needs 1 to {MAX_TRAITS - 1}."
        )
    seen: dict[str, str] = {}
    for name, members in specific.items():
        for item in members:
            if seen.setdefault(item, name) != name:
                cause = f"is under both {seen[item]!r} and {name!r}"
                raise InputError(f"item {item} {cause}, but can have only one specific trait.")
        count = len(set(members).intersection(ids))
        if name not in known and count < 2:
            raise InputError(
                f"the specific trait {name!r} needs at least two answered items, but has {count}. "
                "Leave it out: an item with no specific trait measures the general one alone."
            )
        if count == len(ids) and not anchored:
            raise InputError(f"every item measures {name!r}, which makes it the general trait.")
