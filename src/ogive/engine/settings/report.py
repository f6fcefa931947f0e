"""The [report] table: what is reported beside the estimate."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.settings import PerTrait, Settings, listed
from ogive.cohort import Patterns
from ogive.estimation import Estimates, Estimator
from ogive.estimation.accuracy import AccuracyPredictor
from ogive.estimation.person_fit import person_fit
from ogive.irt import Bank
from ogive.irt.priors import Prior

Columns = dict[str, NDArray[Any]]

_T_MEAN, _T_SD = 50.0, 10.0


class Report(Settings):
    """A linear scale is mean + sd·θ; `scale = "t"` is 50 + 10·θ."""

    scale: Literal["t"] | None = None
    mean: PerTrait | None = None
    sd: Annotated[tuple[PositiveFloat, ...], BeforeValidator(listed)] | None = None
    percentile: bool = False
    expected_score: bool = False
    person_fit: bool = False
    accuracy: bool = False
    #: The attribute that names each item's subtask.
    accuracy_by: str | None = None
    interval: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.mean) != bool(self.sd) or (self.scale and self.mean):
            raise ValueError("give scale, or both mean and sd.")
        if self.accuracy_by and not self.accuracy:
            raise ValueError("accuracy_by needs accuracy = true.")
        return self

    def check(self, bank: Bank, population: Prior) -> None:
        if any(len(v) not in (1, len(bank.traits)) for v in (self.mean, self.sd) if v):
            raise InputError(
                "mean and sd must each be a number, or a list with one for each trait."
            )
        if self.percentile and not population.is_normal:
            raise InputError("percentile needs a normal prior to rank against.")

    def kept_under(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A scale that is stated one way replaces one that was stated the other way."""
        kept = super().kept_under(changes)
        if "scale" in changes:
            return {key: value for key, value in kept.items() if key not in ("mean", "sd")}
        if changes.keys() & {"mean", "sd"} and kept.pop("scale", None):
            kept |= {"mean": _T_MEAN, "sd": _T_SD}
        return kept

    @property
    def level(self) -> float:
        """The coverage of an interval, where one is needed whether or not it is reported."""
        return self.interval or 0.95

    def line(self, trait: int) -> tuple[float, float] | None:
        """The mean and the SD of one trait's scale, if there is a scale."""
        if not (self.mean and self.sd):
            return (_T_MEAN, _T_SD) if self.scale else None
        return self.mean[trait % len(self.mean)], self.sd[trait % len(self.sd)]

    def converted(self, theta: Floats, se: Floats, population: Prior) -> dict[str, Floats]:
        """The scale score, its SE and the percentile, as asked for. Each is (n, traits)."""
        tables: dict[str, Floats] = {}
        if self.scale or self.mean:
            tables |= {"score": self._scaled(theta), "score_se": np.array(self.sd or _T_SD) * se}
        if self.percentile:
            from scipy.special import ndtr

            z = (theta - population.mean) / population.sd
            tables["percentile"] = 100 * ndtr(z)
        return tables

    def _scaled(self, theta: Floats) -> Floats:
        return np.array(self.mean or _T_MEAN) + np.array(self.sd or _T_SD) * theta  # type: ignore[no-any-return]

    def columns(
        self, patterns: Patterns, estimator: Estimator, found: Estimates, population: Prior
    ) -> Columns:
        bank, theta = patterns.bank, found.theta
        columns: Columns = {}

        def add(prefix: str, values: Floats) -> None:
            columns.update(zip(bank.per_trait(prefix), values.T, strict=True))

        for prefix, values in self.converted(theta, found.se, population).items():
            add(prefix, values)
        if self.interval:
            ends = estimator.interval(patterns, found, self.interval)
            add("lower", ends[:, :, 0])
            add("upper", ends[:, :, 1])
            if self.scale or self.mean:
                add("score_lower", self._scaled(ends[:, :, 0]))
                add("score_upper", self._scaled(ends[:, :, 1]))
        if self.expected_score:
            parts = np.array_split(theta, 1 + len(theta) * len(bank) // 2**20)
            columns["expected_score"] = np.concatenate([bank.expected_score(p) for p in parts])
        if self.person_fit:
            columns["person_fit"] = person_fit(patterns, theta)
        return columns

    def accuracy_columns(
        self, accuracy: AccuracyPredictor, patterns: Patterns, theta: Floats
    ) -> Columns:
        """For the whole bank, and then for each subtask. They need at least one answer."""
        shares = accuracy.of(patterns)
        tables = {"accuracy": shares.estimate, "accuracy_se": shares.se}
        if self.interval:
            tables["accuracy_lower"], tables["accuracy_upper"] = shares.interval(self.interval)
        # An MLE may have no maximum, but the posterior behind these figures always exists.
        answered = patterns.count_answers(1) > 0
        suffixes = ["", *(f"_{name}" for name in accuracy.subtasks)]
        columns = {
            prefix + suffix: np.where(answered, table[:, at], np.nan)
            for at, suffix in enumerate(suffixes)
            for prefix, table in tables.items()
        }
        return columns | {"accuracy_caution": accuracy.cautions(patterns, theta)}
