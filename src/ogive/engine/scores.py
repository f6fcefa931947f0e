"""Scores of one or many people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Labels
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.cohort import standard_errors
from ogive.engine.settings.report import Columns
from ogive.estimation import STATUSES, Estimates
from ogive.irt.bank import trait_columns


@dataclass(eq=False, repr=False)
class Scores(Viewable):
    """`theta` (n, traits) and `covariance` are NaN wherever `status` says there is no score.

    `report` holds the columns that the design asks for, such as `decision` or `score`.
    """

    traits: tuple[str, ...]
    theta: Floats
    covariance: Floats
    status_codes: Ints
    report: Columns = field(default_factory=dict)
    ids: Sequence[str] | None = None
    extras: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.theta)

    def __repr__(self) -> str:
        return f"<Scores of {len(self):,} on {', '.join(self.traits)}>"

    @lazy
    def se(self) -> Floats:
        return standard_errors(self.covariance)

    @lazy
    def status(self) -> Labels:
        return np.array(STATUSES)[self.status_codes]

    @checked
    def interval(self, level: float = 0.95) -> Floats:
        """(n, traits, 2): the estimate, less and plus its multiple of the SE."""
        return Estimates(self.theta, self.covariance, self.status_codes).interval(level)

    def columns(self) -> Columns:
        """The estimates, SEs, status and report, as they are written to a file."""
        return {
            **dict(zip(trait_columns("theta", self.traits), self.theta.T, strict=True)),
            **dict(zip(trait_columns("se", self.traits), self.se.T, strict=True)),
            "status": self.status,
            **self.report,
        }

    def take(self, rows: Ints) -> "Scores":
        report = {name: column[rows] for name, column in self.report.items()}
        numbers = self.theta[rows], self.covariance[rows], self.status_codes[rows]
        return Scores(self.traits, *numbers, report)

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        first = parts[0]
        return cls(
            first.traits,
            np.concatenate([part.theta for part in parts]),
            np.concatenate([part.covariance for part in parts]),
            np.concatenate([part.status_codes for part in parts]),
            {name: np.concatenate([part.report[name] for part in parts]) for name in first.report},
        )
