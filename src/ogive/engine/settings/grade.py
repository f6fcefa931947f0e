"""The [grade] table: how a result becomes the percentage that a learning platform is sent."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from ogive._core.arrays import Mask
from ogive._core.errors import InputError
from ogive._core.settings import Settings
from ogive.engine.settings.report import Report
from ogive.irt import Bank
from ogive.irt.priors import Prior
from ogive.rules.stopping.settings import Stop

_OF_ONE_TRAIT = ("linear", "percentile")


class Grade(Settings):
    """By default a test with keys gives the expected score, and any other only completion.

    So a questionnaire's score does not reach a gradebook unless the design says that it should.
    `low` and `high` are the reported scores that earn 0 and 100.
    """

    method: Literal["expected_score", "linear", "percentile", "decision", "completion"] | None = (
        None
    )
    low: float | None = None
    high: float | None = None
    trait: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if {self.low is not None, self.high is not None} != {self.method == "linear"}:
            raise ValueError('method = "linear", low and high go together. Give all three.')
        if self.low is not None and self.low == self.high:
            raise ValueError("low and high must differ.")
        if self.trait and self.method not in _OF_ONE_TRAIT:
            raise ValueError('trait is only for the methods "linear" and "percentile".')
        return self

    def check(self, bank: Bank, population: Prior, stop: Stop) -> None:
        needs_trait = self.trait or (self.method in _OF_ONE_TRAIT and len(bank.traits) > 1)
        if needs_trait and self.trait not in bank.traits:
            raise InputError(f"trait must say which to grade: {', '.join(bank.traits)}.")
        if self.method == "percentile" and not population.is_normal:
            raise InputError("percentile needs a normal prior to rank against.")
        if self.method == "decision" and not stop.cuts:
            raise InputError('method = "decision" needs [stop] cuts.')

    def of_ability(
        self, theta: Sequence[float], bank: Bank, items: Mask, population: Prior, report: Report
    ) -> float:
        """The percentage, by any method that reads an ability. `items` give the expected score."""
        trait = bank.traits.index(self.trait) if self.trait else 0
        if self.method == "percentile":
            return 100 * NormalDist(population.mean[trait], population.sd[trait]).cdf(theta[trait])
        if self.low is not None and self.high is not None:
            mean, sd = report.line(trait) or (0.0, 1.0)
            share = (mean + sd * theta[trait] - self.low) / (self.high - self.low)
            return 100 * min(max(share, 0.0), 1.0)
        chances = bank.probabilities([theta])[0][items]
        points = chances @ np.arange(chances.shape[1])
        return float(100 * points.sum() / (bank.categories[items] - 1).sum())
