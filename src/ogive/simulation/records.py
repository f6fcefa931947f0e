"""The tests of a simulation or replay, as arrays with one row per examinee."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ogive._core.arrays import Floats, Ints, Labels
from ogive._core.lazy import lazy
from ogive.engine.design import Design
from ogive.engine.scores import Scores
from ogive.engine.settings.report import Columns
from ogive.irt import UNANSWERED
from ogive.simulation.trace import add_traces

Reference = Literal["true", "given"]


@dataclass(eq=False, repr=False)
class Records:
    """The data of a `Study`, which describes them. Statistics are computed from these."""

    design: Design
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
        """The number of items that each examinee was given, trial items included."""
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

    def take(self, rows: Ints) -> Self:
        return type(self)(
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
    def join(cls, parts: Sequence[Self]) -> Self:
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
