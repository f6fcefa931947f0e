"""The share right on the whole bank: the answers that were seen, and a prediction of the rest."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from ogive._core.arrays import Floats, Ints, Labels, Mask
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive._core.settings import Count, Settings
from ogive._core.workers import spans, stop_if_abandoned
from ogive.cohort import Patterns
from ogive.estimation.outcome import critical_value
from ogive.estimation.person_fit import person_fit
from ogive.estimation.posterior import Posterior
from ogive.irt import Bank, tables
from ogive.irt.coding import TASK
from ogive.quadrature.shared_grid.rule import SharedGrid

MAX_SUBTASKS = 200

#: Reasons to trust an accuracy less than its interval says, gravest first.
CAUTIONS = {
    "unusual_answers": "it misses easy items and solves hard ones more often than the bank expects",
    "above_bank": "the bank has no items hard enough for it",
    "below_bank": "the bank has no items easy enough for it",
    "above_pilot": "it is stronger than any that the bank was calibrated on",
    "below_pilot": "it is weaker than any that the bank was calibrated on",
}
_MISFIT = -2.33  # lz*, for 1% on one side
_NO_MASS = 1e-10
_CELLS_AT_ONCE = 2**18


class Benchmark(Settings):
    """The [benchmark] table: what a replay of the pilot showed. `calibrate` writes it."""

    #: After each of `lengths` answers, the errors were `widening` times what the model claimed.
    lengths: tuple[Count, ...] = ()
    widening: tuple[Annotated[float, Field(ge=1)], ...] = ()
    #: For each attribute that names subtasks: the SD, in logits, of ability between them.
    subtask_sd: dict[str, NonNegativeFloat] = {}  # noqa: RUF012
    #: The lowest and the highest ability in the pilot.
    abilities: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.lengths) != len(self.widening) or (np.diff(self.lengths) <= 0).any():
            raise ValueError("lengths must rise, and widening must have an entry for each.")
        return self

    def widening_after(self, answers: Ints) -> Floats:
        if not self.lengths:
            return np.ones(len(answers))
        return np.interp(np.log(np.maximum(answers, 1)), np.log(self.lengths), self.widening)


class Shares(NamedTuple):
    """Each is (n, 1 + subtasks): for the whole bank, and then for each subtask."""

    estimate: Floats
    se: Floats
    #: The share if every unseen answer were wrong, and if every one were right.
    least: Floats
    most: Floats
    #: How far the share moves if the unseen items are one logit easier.
    per_logit: Floats

    def margin(self, level: float) -> Floats:
        return critical_value(level) * self.se

    def interval(self, level: float) -> tuple[Floats, Floats]:
        margin = self.margin(level)
        lower, upper = self.estimate - margin, self.estimate + margin
        return np.maximum(lower, self.least), np.minimum(upper, self.most)


@dataclass(frozen=True, eq=False)
class AccuracyPredictor:
    """Points earned over points possible on the scored items, in all and `by` an attribute."""

    bank: Bank
    benchmark: Benchmark
    by: str | None = None
    #: If any are named, the items of other tasks do not count.
    tasks: tuple[str, ...] = ()

    def check(self) -> None:
        if self.by and len(self.subtasks) > MAX_SUBTASKS:
            count = f"{len(self.subtasks):,} values; the limit is {MAX_SUBTASKS}"
            raise InputError(f"accuracy_by is {self.by!r}, which has {count}.")
        if self.benchmark.lengths and self.subtasks[1:] and self._subtask_sd is None:
            raise InputError(
                f"accuracy_by is {self.by!r}, but [benchmark] subtask_sd has no entry for it. "
                "Calibrate with that column in the table of items, or add the entry."
            )

    @lazy
    def subtasks(self) -> list[str]:
        return sorted(set(self._labels[self._counted].tolist()) - {""})

    def of(self, patterns: Patterns) -> Shares:
        sums = np.empty((len(patterns), 5, 1 + len(self.subtasks)))
        for row in range(len(patterns)):
            stop_if_abandoned()
            sums[row] = self._points(patterns.take(np.array([row])))
        earned, unseen, expected, from_ability, from_chance = sums.swapaxes(0, 1)
        widening = self.benchmark.widening_after(patterns.count_answers())
        variance = (from_ability + from_chance) * widening[:, None] ** 2
        variance[:, 1:] += ((self._subtask_sd or 0.0) * from_chance[:, 1:]) ** 2
        points = earned + expected, np.sqrt(variance), earned, earned + unseen, from_chance
        return Shares(*(each / self._possible for each in points))

    def cautions(self, patterns: Patterns, theta: Floats) -> Labels:
        """For each pattern the first of `CAUTIONS` that applies, or an empty text."""
        bank, (items, responses) = self.bank, patterns.filled
        unscored = (responses < 0) | ~bank.scored[items]
        is_long = patterns.count_answers() >= 10  # A few answers are often all alike.
        above = is_long & (unscored | (responses == bank.categories[items] - 1)).all(axis=1)
        below = is_long & (unscored | (responses == 0)).all(axis=1)
        lowest, highest = self.benchmark.abilities or (-np.inf, np.inf)
        if len(bank.traits) == 1:
            thresholds = bank.thresholds[bank.scored]
            above |= theta[:, 0] > np.nanmax(thresholds, initial=-np.inf)
            below |= theta[:, 0] < np.nanmin(thresholds, initial=np.inf)
        unusual = person_fit(patterns, theta) < _MISFIT
        applies = [unusual, above, below, theta[:, 0] > highest, theta[:, 0] < lowest]
        return np.select(applies, list(CAUTIONS), "")

    @property
    def _subtask_sd(self) -> float | None:
        return self.benchmark.subtask_sd.get((self.by or "").lower())

    @lazy
    def _labels(self) -> Labels:
        values = self.bank.attribute(self.by) if self.by else [None] * len(self.bank)
        return np.array(["" if value is None else str(value) for value in values])

    @lazy
    def _counted(self) -> Mask:
        owners = self.bank.attributes.get(TASK)
        if not (self.tasks and owners):
            return self.bank.scored
        counted: Mask = self.bank.scored & [task in (None, *self.tasks) for task in owners]
        if not counted.any():
            raise InputError(f"the bank has no scored items of {', '.join(self.tasks)}.")
        return counted

    @lazy
    def _members(self) -> Floats:
        """(items, 1 + subtasks): 1 where the item counts."""
        within = [self._labels == name for name in self.subtasks]
        return np.column_stack([np.ones(len(self.bank)), *within]) * self._counted[:, None]

    @lazy
    def _possible(self) -> Floats:
        return (self.bank.categories - 1) @ self._members

    def _points(self, one: Patterns) -> Floats:
        """Those earned, unseen and expected of the unseen; and the two parts of their variance."""
        bank, (items, responses) = self.bank, one.filled
        scored = (responses >= 0) & bank.scored[items]
        seen, points = items[scored], np.zeros((5, len(self._possible)))
        points[0] = responses[scored] @ self._members[seen]
        points[1] = self._possible - (bank.categories[seen] - 1) @ self._members[seen]
        if points[1, 0]:
            rule, (nodes, weights, _) = Posterior(one).rule_for(0)
            kept = weights > _NO_MASS
            if rule == SharedGrid.name:  # Everyone has these nodes, so the bank is summed once.
                key = AccuracyPredictor, self.by, self.tasks, nodes.tobytes()
                whole = bank.derived(key, lambda: self._sums(nodes, np.flatnonzero(bank.scored)))
                sums = np.maximum(whole[:, kept] - self._sums(nodes[:, kept], seen), 0)
            else:
                sums = self._sums(nodes[:, kept], np.setdiff1d(np.flatnonzero(bank.scored), seen))
            weights = weights[kept] / weights[kept].sum()
            points[2], points[4] = weights @ sums
            points[3] = weights @ (sums[0] - points[2]) ** 2
            points[2:] *= points[1] > 0
        return points

    def _sums(self, nodes: Floats, items: Ints) -> Floats:
        """(2, nodes, 1 + subtasks): the mean and the variance of the points on these items."""
        theta, bank = np.ascontiguousarray(nodes.T), self.bank
        scores = np.arange(bank.intercepts.shape[1] + 1.0)
        sums = np.zeros((2, len(theta), len(self._possible)))
        for span in spans(0, len(items), 1 + _CELLS_AT_ONCE // max(len(theta), 1)):
            part = items[span.start : span.stop]
            z = tables.projections(bank.slopes[part], theta)
            chances = tables.probabilities(bank.curves[part], z, len(scores))
            mean = scores @ chances
            sums += np.stack([mean, scores**2 @ chances - mean**2]) @ self._members[part]
        return sums
