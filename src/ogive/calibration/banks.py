"""Putting the bank together: trial items, anchors and estimates, with their SEs and keys."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive.calibration.model.derivatives import Slots
from ogive.calibration.model.joining import joined
from ogive.calibration.model.specification import NewItems
from ogive.content.columns import named_kinds
from ogive.content.keys import Keys
from ogive.content.row import OR
from ogive.estimation.factor_model import STAMP
from ogive.irt import Bank
from ogive.irt.coding import Coding


def trial_bank(
    ids: Sequence[str],
    traits: Sequence[str] | None = None,
    attributes: Mapping[str, Sequence[Any]] | None = None,
) -> Bank:
    """Items with no parameters yet."""
    slopes, blank = np.zeros((len(ids), len(traits or [""]))), np.full(len(ids), np.nan)
    return Bank(slopes, blank, ids=ids, traits=traits, models="trial", attributes=attributes)


def as_trials(bank: Bank, traits: Sequence[str] | None) -> Bank:
    return trial_bank(bank.ids, traits, bank.attributes).with_media(bank.media)


def released(bank: Bank, items: Sequence[str]) -> Bank:
    """The bank with these items' parameters taken away."""
    trials = as_trials(bank.select(dict.fromkeys(items)), bank.traits)
    if STAMP in bank.attributes:  # A benchmark's factor model no longer holds for them either.
        trials = trials.with_attributes({STAMP: [None] * len(trials)})
    kept = [item for item in bank.ids if item not in trials]
    return (overlaid(bank.select(kept), trials) if kept else trials).select(bank.ids)


def overlaid(under: Bank, over: Bank) -> Bank:
    """`under` and then the rest of `over`, whose parameters and filled attributes prevail."""
    ids = list(dict.fromkeys([*under.ids, *over.ids]))
    scored = {item for item, has in zip(over.ids, over.scored, strict=True) if has}
    kept = [item for item in under.ids if item not in scored]
    added = sorted(set(over.ids).difference(kept))
    columns: dict[str, dict[str, Any]] = {}
    for bank in (under, over):
        for name, values in bank.attributes.items():
            stale = scored if bank is under and name.startswith("se_") else ()
            pairs = zip(bank.ids, values, strict=True)
            filled = {item: v for item, v in pairs if v is not None and item not in stale}
            columns.setdefault(name, {}).update(filled)
    parts = [bank.select(items) for bank, items in ((under, kept), (over, added)) if items]
    order = kept + added
    attributes = {name: [column.get(item) for item in order] for name, column in columns.items()}
    return (
        joined(*parts, attributes=attributes).select(ids).with_media({**under.media, **over.media})
    )


def with_errors(bank: Bank, errors: Floats) -> Bank:
    """`errors` (items, slots) as `se_…` attributes, blank where a parameter has none."""
    steps = range(1, bank.intercepts.shape[1] + 1)
    intercepts = [f"intercept{step}" for step in steps] if len(steps) > 1 else ["intercept"]
    weights = [f"weight{step}" for step in steps][
        : Slots.of(bank).count - 2 - len(bank.traits) - len(steps)
    ]
    names = [*bank.per_trait("a"), *intercepts, *weights, "lower", "upper"]
    attributes = {
        f"se_{name}": [error if np.isfinite(error) else None for error in column.tolist()]
        for name, column in zip(names, errors.T, strict=True)
        if np.isfinite(column).any()
    }
    return joined(bank, attributes=attributes)


def with_kinds_kept(pilot: Bank) -> Bank:
    """With parameters, `multiple` questions of one key each could pass for single choices."""
    before, after = (named_kinds(pilot.attributes, is_pilot) for is_pilot in (True, False))
    if "multiple" not in before - after:
        return pilot
    scoring = [kind and "all" for kind in pilot.attributes["kind"]]
    return joined(pilot, attributes=pilot.attributes | {"scoring": scoring})


def keys_moved(bank: Bank, coding: Coding) -> tuple[Bank, Coding]:
    """With the coding's keys in the bank's `key` column, so that they go wherever the items go."""
    if not coding.keys:
        return bank, coding
    keys, moved, left = Keys(bank, coding), {}, {}
    for item in filter(coding.keys.__contains__, keys.stated):
        right = sorted(keys.for_options(item).right) if keys.questions[item].options else None
        if right or not any(OR in choice for choice in keys.stated[item]):
            moved[item] = OR.join(right or keys.stated[item])
        else:
            left[item] = keys.stated[item]
    before = bank.attributes.get("key", [None] * len(bank))
    column = list(map(moved.get, bank.ids, before))
    settings = {"recorded": "choices"} | coding.given() | {"key": left or None}
    bank = joined(bank, attributes=bank.attributes | {"key": column})
    return bank, Coding.of(settings, "responses")


def without_keys(bank: Bank, items: Collection[str]) -> Bank:
    if not items or "key" not in bank.attributes:
        return bank
    pairs = zip(bank.ids, bank.attributes["key"], strict=True)
    column = [None if item in items else key for item, key in pairs]
    return joined(bank, attributes=bank.attributes | {"key": column})


def check_anchor_keys(anchors: Bank, bank: Bank, coding: Coding) -> None:
    """An anchor's parameters hold only under the key with which they were estimated."""
    old = Keys(anchors, Coding.of(coding.given() | {"key": None}, "responses"))
    new = Keys(bank, coding)
    for item in compress(anchors.ids, anchors.scored):
        was, now = old.stated.get(item), new.stated.get(item)
        if was and now and old.for_answers(item).right != new.for_answers(item).right:
            raise InputError(
                f"anchor {item} has the key {OR.join(was)}, but is now given {OR.join(now)}. "
                "If its key was wrong, name it in refit. If its options are in another order, "
                "change its key in the anchors' bank."
            )


def recoded(coding: Coding, new: NewItems, scored: Collection[str]) -> Coding:
    """The coding, followed by the merging of the `scored` items' empty categories."""
    recode = dict(coding.recode)
    for item, merged in zip(new.ids, new.categories.tolist(), strict=True):
        size = len(merged) - merged.count(-1)
        if max(merged) + 1 < size and item in scored:
            recode[item] = {code: merged[at] for code, at in coding.codes(item, size).items()}
    return Coding.of(coding.given() | {"recode": recode}, "responses") if recode else coding
