"""Pieces that the layouts share, to turn a bank's arrays into columns."""

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive._core.errors import InputError
from ogive._core.text import listing
from ogive.io.banks.layouts.layout import Columns
from ogive.irt import Bank


def difficulties(bank: Bank) -> Floats:
    """Each item's b: its difficulty, thresholds or steps."""
    if len(bank.traits) > 1:
        raise InputError(f"difficulties need one trait, but the bank has {len(bank.traits)}.")
    refuse_items(
        bank, of_model(bank, "nominal"), "this layout gives difficulties, which nominal items lack"
    )
    flat = bank.scored & (bank.slopes[:, 0] == 0)
    refuse_items(bank, flat, "this layout gives difficulties, which items of slope 0 lack")
    steps = np.diff(bank.intercepts, axis=1, prepend=0)
    intercepts = np.where(of_model(bank, "partial_credit")[:, None], steps, bank.intercepts)
    exact = -intercepts / np.where(bank.scored[:, None], bank.slopes, np.nan)
    # Rounding off the last bits gives back the figures that were read, such as 0.3.
    return np.array([float(f"{b:.14g}") for b in exact.ravel()]).reshape(exact.shape)


def require_one_trait(bank: Bank, whose: str) -> None:
    if len(bank.traits) > 1:
        raise InputError(
            f"{whose} layout holds one trait, but the bank has {len(bank.traits)}. "
            "Write Ogive's or mirt's."
        )
    refuse_items(bank, ~bank.scored, f"{whose} layout cannot hold trial items")


def refuse_items(bank: Bank, items: Mask, cause: str) -> None:
    if items.any():
        names = listing([bank.ids[at] for at in np.flatnonzero(items)])
        raise InputError(f"{cause}: {names}. The ogive layout holds every bank.")


def of_model(bank: Bank, *models: str) -> Mask:
    return np.isin(bank.models, models)


def only(items: Mask, values: Floats) -> Floats:
    return np.where(items, values.T, np.nan).T


def numbered(prefix: str, values: Floats) -> Columns:
    return {f"{prefix}{k}": column for k, column in enumerate(values.T, 1)}
