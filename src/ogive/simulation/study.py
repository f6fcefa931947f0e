"""What a simulation or replay found, a row an examinee."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ogive._core.arguments import checked
from ogive._core.arrays import Floats, Ints, Labels
from ogive._core.lazy import lazy
from ogive._core.views import Viewable
from ogive.engine.scores import Scores
from ogive.engine.settings.report import Columns
from ogive.irt import UNANSWERED
from ogive.simulation.trace import add_traces

if TYPE_CHECKING:
    from ogive.engine.design import Design

Reference = Literal["true", "given"]


@dataclass(eq=False, repr=False)
class Study(Viewable):
    """`items` and `responses` are (n, longest): bank positions and categories, padded with -1.

    If answers were `replayed`, `true_theta` is whatever was given as `theta`, or else NaN. `bands`
    are the exposure bands that examinees ended in, and `notes` count, for each examinee, how often
    a rule had to give way. `trace` sums everyone's errors after each item, so `take` drops it.
    """

    design: "Design"
    seed: int
    replayed: bool
    numbers: Ints
    true_theta: Floats
    scores: Scores
    items: Ints
    responses: Ints
    reason_codes: Ints
    bands: Ints
    notes: dict[str, Ints]
    trace: Floats | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"<Study of {len(self):,} tests, {self.length.mean():.1f} items on average>"

    @property
    def theta(self) -> Floats:
        return self.scores.theta

    @property
    def se(self) -> Floats:
        return self.scores.se

    @property
    def covariance(self) -> Floats:
        return self.scores.covariance

    @property
    def status(self) -> Labels:
        return self.scores.status

    @lazy
    def length(self) -> Ints:
        """The number of items that each was given, trial items included."""
        return np.count_nonzero(self.items >= 0, axis=1)  # type: ignore[no-any-return]

    @lazy
    def stop_reason(self) -> Labels:
        return np.array(self.design.stop_reasons)[self.reason_codes]

    @property
    def compared_with(self) -> Reference | None:
        """Whether errors are measured from true abilities, from given ones, or not at all."""
        if not self.replayed:
            return "true"
        return None if np.isnan(self.true_theta).all() else "given"

    def reference_columns(self) -> Columns:
        """`true_theta` or `given_theta`, for each trait."""
        if not self.compared_with:
            return {}
        names = self.design.bank.per_trait(f"{self.compared_with}_theta")
        return dict(zip(names, self.true_theta.T, strict=True))

    def columns(self) -> Columns:
        """One value an examinee, as written to a file."""
        return {
            **self.reference_columns(),
            **self.scores.columns(),
            "length": self.length,
            "stop_reason": self.stop_reason,
            **self.notes,
        }

    @checked
    def summary(self, rmse: float | None = None) -> Any:
        """The statistics, as `ogive.summarize` gives them."""
        return import_module("ogive.simulation.statistics.summary").summarize(self, rmse)

    def take(self, rows: Ints) -> "Study":
        return Study(
            self.design,
            self.seed,
            self.replayed,
            self.numbers[rows],
            self.true_theta[rows],
            self.scores.take(rows),
            self.items.take(rows, 0),
            self.responses.take(rows, 0),
            self.reason_codes[rows],
            self.bands[rows],
            {event: counts[rows] for event, counts in self.notes.items()},
        )

    @classmethod
    def join(cls, parts: Sequence["Study"]) -> "Study":
        if len(parts) == 1:
            return parts[0]
        events = sorted({event for part in parts for event in part.notes})
        traces = [part.trace for part in parts if part.trace is not None]
        return cls(
            parts[0].design,
            parts[0].seed,
            parts[0].replayed,
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.true_theta for part in parts]),
            Scores.join([part.scores for part in parts]),
            _stacked([part.items for part in parts]),
            _stacked([part.responses for part in parts]),
            np.concatenate([part.reason_codes for part in parts]),
            np.concatenate([part.bands for part in parts]),
            {
                event: np.concatenate(
                    [p.notes.get(event, np.zeros(len(p), np.int32)) for p in parts]
                )
                for event in events
            },
            add_traces(traces) if len(traces) == len(parts) else None,
        )


def _stacked(parts: Sequence[Ints]) -> Ints:
    shape = sum(map(len, parts)), max(part.shape[1] for part in parts)
    out, first = np.full(shape, UNANSWERED, parts[0].dtype), 0
    for part in parts:
        out[first : first + len(part), : part.shape[1]] = part
        first += len(part)
    return out
