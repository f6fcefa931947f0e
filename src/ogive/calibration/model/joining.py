"""New banks from old: several as one, or one with other slopes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive._core.arrays import Floats
from ogive.irt import Bank


def joined(*banks: Bank, attributes: Mapping[str, Sequence[Any]] | None = None) -> Bank:
    """The items of several banks on the same traits, one after another."""
    width = max(bank.intercepts.shape[1] for bank in banks)

    def padded(table: Floats) -> Floats:
        return np.pad(table, ((0, 0), (0, width - table.shape[1])), constant_values=np.nan)

    return Bank(
        np.vstack([bank.slopes for bank in banks]),
        np.vstack([padded(bank.intercepts) for bank in banks]),
        ids=[item for bank in banks for item in bank.ids],
        traits=banks[0].traits,
        models=[model for bank in banks for model in bank.models],
        weights=np.vstack([padded(bank.weights) for bank in banks]),
        lower=np.concatenate([bank.lower for bank in banks]),
        upper=np.concatenate([bank.upper for bank in banks]),
        attributes=attributes,
        media={name: file for bank in banks for name, file in bank.media.items()},
    )


def with_slopes(bank: Bank, slopes: Floats, traits: Sequence[str] | None = None) -> Bank:
    """The same items with other slopes, perhaps on other traits."""
    return Bank(
        slopes,
        bank.intercepts,
        ids=bank.ids,
        traits=traits or bank.traits,
        models=bank.models,
        weights=bank.weights,
        lower=bank.lower,
        upper=bank.upper,
        attributes=bank.attributes,
        media=bank.media,
    )
