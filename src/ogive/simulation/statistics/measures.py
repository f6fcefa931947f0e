"""The parts of a summary. A statistic that cannot be known, such as a replay's bias, is NaN.

A name that ends in `_mcse` is a Monte Carlo standard error.
"""

import math
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from ogive._core.arrays import Floats


@dataclass(frozen=True)
class Accuracy:
    """Over the `scored` among the `examinees`. `coverage` is that of the estimate ± 1.96 SE."""

    examinees: int
    scored: int
    bias: float
    bias_mcse: float
    rmse: float
    rmse_mcse: float
    mean_se: float
    coverage: float
    coverage_mcse: float


@dataclass(frozen=True)
class Band(Accuracy):
    """Those with ability from `low` up to `high`, whose mean ability is `ability`."""

    low: float
    high: float
    ability: float
    length: float
    top_rate: float
    classification_accuracy: float


@dataclass(frozen=True)
class Trait(Accuracy):
    """`reliability` is the squared correlation with the truth; the empirical one uses the SEs."""

    reliability: float
    empirical_reliability: float
    by_ability: list[Band]


@dataclass(frozen=True)
class Length:
    """`counts` says how many tests had each length. Trial items count."""

    mean: float
    mean_mcse: float
    sd: float
    shortest: int
    median: int
    longest: int
    counts: dict[int, int]


@dataclass(frozen=True)
class ExposureStatistics:
    """Over the bank's scored `items`.

    `overlap` is the mean number that two tests share, divided by the mean test length.
    """

    items: int
    unused: int
    top_item: str
    top_rate: float
    cap: float | None
    overlap: float
    rates: dict[str, float]


@dataclass(frozen=True)
class Classification:
    """`confusion[true][decided]` counts examinees. The `undecided` count against `accuracy`.

    `no_decision` counts them by reason.
    """

    accuracy: float
    accuracy_mcse: float
    undecided: int
    no_decision: dict[str, int]
    decisions: dict[str, int]
    confusion: dict[str, dict[str, int]] | None


@dataclass(frozen=True)
class Note:
    """For how many examinees a constraint was relaxed, and at how many steps in all."""

    examinees: int
    times: int


@dataclass(frozen=True, eq=False)
class ByLength:
    """Row n describes the interim estimates with every test cut off at n items.

    `items` is the mean length then. `rmse` and `se` (a root mean square) have a column per trait.
    """

    items: Floats
    rmse: Floats
    se: Floats

    def items_needed(self, rmse: float) -> float:
        """The mean length at which the RMSE over all traits first falls to this; NaN if never."""
        curve = over_traits(self.rmse)
        if not (reached := curve <= rmse).any():
            return math.nan
        steps = [first := int(reached.argmax()), max(first - 1, 0)]
        return float(np.interp(rmse, curve[steps], self.items[steps]))


def over_traits(errors: Floats) -> Floats:
    """The root mean square along the last axis."""
    return np.sqrt(np.square(errors).mean(axis=-1))  # type: ignore[no-any-return]


def plain_data(value: Any) -> Any:
    """As strict JSON can hold it, with None for NaN and infinity."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain_data(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
