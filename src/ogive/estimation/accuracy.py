"""The share right on the whole bank: the answers that were seen, and a prediction of the rest."""

import math
import warnings
from collections.abc import Sequence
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
from ogive.estimation.factor_model import STAMP, FactorModel, Mixture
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
    "subtasks_left_out": "it was not tested on some subtasks, and they count towards its accuracy",
    "above_bank": "the bank has no items hard enough for it",
    "below_bank": "the bank has no items easy enough for it",
    "above_pilot": "it is stronger than any that the bank was calibrated on",
    "below_pilot": "it is weaker than any that the bank was calibrated on",
}
_MISFIT = -2.33  # lz*, for 1% on one side
_MOSTLY, _MANY, _COVERED = 0.9, 10, 0.75
_NO_MASS = 1e-10
_CELLS_AT_ONCE = 2**18


class Benchmark(Settings):
    """The [benchmark] table: what a replay of the pilot showed. `calibrate` writes it."""

    #: After each of `lengths` answers, the errors were `widening` times what the model claimed.
    lengths: tuple[Count, ...] = ()
    widening: tuple[Annotated[float, Field(ge=1)], ...] = ()
    #: The further error in the unseen items' share when the pilot's strongest were predicted from
    #: the rest. New models get it as far as their first factor may be above `strong`.
    strong_sd: tuple[NonNegativeFloat, ...] = ()
    strong: float = 0.0
    #: For each attribute that names subtasks: the SD, in logits, of ability between them.
    subtask_sd: dict[str, NonNegativeFloat] = {}  # noqa: RUF012
    #: The lowest and the highest ability in the pilot.
    abilities: tuple[float, float] | None = None
    #: For a factor model in the bank's columns: the chance of a right guess, and the size and the
    #: mean of each cluster of the pilot's people.
    floor: Annotated[float, Field(ge=0, lt=1)] = 0.0
    clusters: tuple[Annotated[tuple[float, ...], Field(min_length=2)], ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.lengths) != len(self.widening) or (np.diff(self.lengths) <= 0).any():
            raise ValueError("lengths must rise, and widening must have an entry for each.")
        if len(self.strong_sd) not in (0, len(self.lengths)):
            raise ValueError("strong_sd must have an entry for each of lengths.")
        if len(set(map(len, self.clusters))) > 1:
            raise ValueError("clusters must all be of one length.")
        if self.clusters:
            Mixture.of(np.array(self.clusters))
        return self

    def after(self, answers: Ints) -> tuple[Floats, Floats]:
        """The `widening` and the `strong_sd` for these numbers of answers."""
        at, lengths = np.log(np.maximum(answers, 1)), np.log(self.lengths or [1])
        return (
            np.interp(at, lengths, self.widening or [1]),
            np.interp(at, lengths, self.strong_sd or 0 * lengths),
        )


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


class _Grouping(NamedTuple):
    """Subtasks: the SD of ability between them, each item's, and how many items count in each."""

    sd: float
    codes: Ints
    counted: Mask
    sizes: Ints

    @classmethod
    def of(cls, sd: float, labels: Sequence[object], counted: Mask) -> "_Grouping":
        names, codes = np.unique(list(map(str, labels)), return_inverse=True)
        return cls(sd, codes, counted, np.bincount(codes[counted], minlength=len(names)))

    def lopsidedness(self, seen: Ints) -> float:
        """The variance, in logits, from taking the seen subtasks' ability for the unseen ones'.

        That of a random sample is taken off, as it is in the widening already.
        """
        codes, count, answers = self.codes[seen], len(self.sizes), max(len(seen), 1)
        left = self.sizes - np.bincount(codes[self.counted[seen]], minlength=count)
        gaps = left / max(left.sum(), 1) - np.bincount(codes, minlength=count) / answers
        return self.sd**2 * (float(gaps @ gaps) - 1 / answers)

    def leaves_out(self, seen: Ints) -> bool:
        """Whether much of the bank is in subtasks with no answer, though the others have many."""
        given = np.unique(self.codes[seen])
        covered = self.sizes[given].sum() / self.sizes.sum()
        return bool(0 < _MANY * len(given) <= len(seen) and covered < _COVERED)


@dataclass(frozen=True, eq=False)
class AccuracyPredictor:
    """Points earned over points possible on the scored items, in all and `by` an attribute."""

    bank: Bank
    benchmark: Benchmark
    by: str | None = None
    #: If any are named, the items of other tasks do not count.
    tasks: tuple[str, ...] = ()

    def check(self) -> None:
        _ = self.factors
        if self.by and len(self.subtasks) > MAX_SUBTASKS:
            count = f"{len(self.subtasks):,} values; the limit is {MAX_SUBTASKS}"
            raise InputError(f"accuracy_by is {self.by!r}, which has {count}.")
        if self.benchmark.lengths and self.subtasks[1:] and self._subtask_sd is None:
            raise InputError(
                f"accuracy_by is {self.by!r}, but [benchmark] subtask_sd has no entry for it. "
                "Calibrate with that column in the table of items, or add the entry."
            )

    def warn_if_unmeasured(self) -> None:
        """For real answers. In a simulation the bank's own interval is right."""
        if not self.benchmark.lengths:
            warnings.warn(
                "The design has no [benchmark] table, so the accuracy has the bank's own interval, "
                "which is too narrow on real benchmarks. `ogive calibrate` writes the table, given "
                "five models or more with 50 answers each.",
                stacklevel=3,
            )

    @lazy
    def factors(self) -> FactorModel | None:
        """What predicts the unseen answers, if not the bank's own curves."""
        bank, fitted = self.bank, (self.benchmark.floor, self.benchmark.clusters)
        if self.benchmark.clusters:
            return bank.derived((FactorModel, fitted), lambda: FactorModel.of(bank, *fitted))
        if STAMP in bank.attributes:
            raise InputError(
                "accuracy on this bank needs the [benchmark] table that was calibrated with it. "
                "Use the design.toml beside it (`fit.design`), or copy that table in."
            )
        return None

    @lazy
    def subtasks(self) -> list[str]:
        return sorted(set(self._labels[self._counted].tolist()) - {""})

    def of(self, patterns: Patterns) -> Shares:
        sums = np.zeros((len(patterns), 5, 1 + len(self.subtasks)))
        is_strong, lopsided = np.zeros((2, len(patterns)))
        for row in range(len(patterns)):
            stop_if_abandoned()
            items, responses = patterns.pattern(row)[2:]
            scored = (responses >= 0) & self.bank.scored[items]
            seen, members = items[scored], self._members[items[scored]]
            sums[row, 0] = responses[scored] @ members
            sums[row, 1] = self._possible - (self.bank.categories[seen] - 1) @ members
            lopsided[row] = max([0, *(each.lopsidedness(seen) for each in self._groupings)])
            if sums[row, 1, 0] and self.factors:
                sums[row, 2:], is_strong[row] = self._by_factors(self.factors, patterns, row)
            elif sums[row, 1, 0]:
                sums[row, 2:] = self._by_curves(patterns.take(np.array([row])), seen)
        sums[:, 2:] *= sums[:, 1:2] > 0
        earned, unseen, expected, from_ability, from_chance = sums.swapaxes(0, 1)
        widening, strong_sd = self.benchmark.after(patterns.count_answers())
        variance = (from_ability + from_chance) * widening[:, None] ** 2
        variance += (is_strong * strong_sd**2)[:, None] * unseen**2
        variance[:, 0] += lopsided * from_chance[:, 0] ** 2
        is_part = self._possible < self._possible[0]
        variance += is_part * ((self._subtask_sd or 0.0) * from_chance) ** 2
        points = earned + expected, np.sqrt(variance), earned, earned + unseen, from_chance
        return Shares(*(each / self._possible for each in points))

    def cautions(self, patterns: Patterns, theta: Floats) -> Labels:
        """For each pattern the first of `CAUTIONS` that applies, or an empty text."""
        bank, (items, responses) = self.bank, patterns.filled
        scored, count = (responses >= 0) & bank.scored[items], patterns.count_answers()
        right = (scored & (responses == bank.categories[items] - 1)).sum(axis=1)
        wrong = (scored & (responses == 0)).sum(axis=1)
        is_long = count >= _MANY  # A few answers are often all alike.
        above, below = is_long & (right == count), is_long & (wrong == count)
        lowest, highest = self.benchmark.abilities or (-np.inf, np.inf)
        if len(bank.traits) == 1:
            thresholds = bank.thresholds[bank.scored]
            hardest, easiest = (
                np.nanmax(thresholds, initial=-np.inf),
                np.nanmin(thresholds, initial=np.inf),
            )
            # A small pilot shrinks the difficulties together, so the answers must bear them out.
            above |= (theta[:, 0] > hardest) & (right > _MOSTLY * count)
            below |= (theta[:, 0] < easiest) & (wrong > _MOSTLY * count)
        unusual = person_fit(patterns, theta) < _MISFIT
        seen = (given[mask] for given, mask in zip(items, scored, strict=True))
        left_out = [any(each.leaves_out(one) for each in self._groupings) for one in seen]
        applies = [
            unusual,
            np.array(left_out, bool),
            above,
            below,
            theta[:, 0] > highest,
            theta[:, 0] < lowest,
        ]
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

    @lazy
    def _groupings(self) -> list[_Grouping]:
        attributes = self.bank.attributes
        return [
            _Grouping.of(sd, attributes[name], self._counted)
            for name, sd in self.benchmark.subtask_sd.items()
            if name in attributes
        ]

    def _by_factors(self, model: FactorModel, patterns: Patterns, row: int) -> tuple[Floats, float]:
        """What `_by_curves` gives, and the chance that the first factor is above `strong`."""
        mean, covariance, chances, rates = model.predict(patterns, row)
        gradients = model.slopes @ (rates[:, None] * self._members)
        from_ability = (covariance @ gradients * gradients).sum(axis=0)
        from_chance = (chances * (1 - chances)) @ self._members
        shortfall = (self.benchmark.strong - mean[0]) / math.sqrt(2 * covariance[0, 0])
        points = np.array([chances @ self._members, from_ability, from_chance])
        return points, math.erfc(shortfall) / 2

    def _by_curves(self, one: Patterns, seen: Ints) -> Floats:
        """The points expected of unseen items, and their variance from ability and by chance."""
        bank, (rule, (nodes, weights, _)) = self.bank, Posterior(one).rule_for(0)
        kept = weights > _NO_MASS
        if rule == SharedGrid.name:  # Everyone has these nodes, so the bank is summed once.
            key = AccuracyPredictor, self.by, self.tasks, nodes.tobytes()
            whole = bank.derived(key, lambda: self._sums(nodes, np.flatnonzero(bank.scored)))
            sums = np.maximum(whole[:, kept] - self._sums(nodes[:, kept], seen), 0)
        else:
            sums = self._sums(nodes[:, kept], np.setdiff1d(np.flatnonzero(bank.scored), seen))
        weights = weights[kept] / weights[kept].sum()
        expected, from_chance = weights @ sums
        return np.array([expected, weights @ (sums[0] - expected) ** 2, from_chance])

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
