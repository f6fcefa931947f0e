"""Replaying the pilot as adaptive tests, to measure how far off a predicted accuracy is.

Real benchmarks do not fit one trait, so the model's own interval is too narrow. Each person's
accuracy after some of their answers is compared with that after all of them.
"""

import math
from collections.abc import Iterator

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.draws import examinee_keys
from ogive.calibration.model.answers import Answers
from ogive.cohort import Patterns
from ogive.engine import step
from ogive.engine.design import Design
from ogive.estimation.accuracy import MAX_SUBTASKS, AccuracyPredictor, Benchmark, Shares
from ogive.estimation.modes import posterior_mode
from ogive.estimation.outcome import critical_value
from ogive.irt import UNANSWERED, Bank
from ogive.irt.priors import Normal

_FEWEST_ANSWERS, _FEWEST_PEOPLE, _MOST_PEOPLE = 50, 5, 200
_LENGTHS = (10, 20, 40, 80, 160, 320, 640)
_USUAL_LENGTH = 40
_LEVEL = 0.95
_Z = critical_value(_LEVEL)
_TINY = 1e-12


def replay(bank: Bank, prior: Normal, answers: Answers) -> Benchmark | None:
    """None unless the pilot could be a benchmark: many right-or-wrong items in one trait."""
    counts = np.diff(answers.offsets)
    people = np.flatnonzero(counts >= _FEWEST_ANSWERS)
    is_binary = bank.scored.any() and bank.categories[bank.scored].max() == 2
    if len(bank.traits) > 1 or not is_binary or len(people) < _FEWEST_PEOPLE:
        return None
    people = people[np.linspace(0, len(people) - 1, min(len(people), _MOST_PEOPLE)).astype(int)]
    recorded = np.full((len(people), len(bank)), UNANSWERED, np.int8)
    recorded[:, bank.positions(answers.item_ids)] = np.vstack(
        [answers.matrix(range(person, person + 1)) for person in people]
    )
    recorded[:, ~bank.scored] = UNANSWERED
    counts = (recorded >= 0).sum(axis=1)
    lengths = [length for length in _LENGTHS if length <= 0.8 * np.median(counts)]
    if not lengths:
        return None
    recorded = recorded[counts > lengths[-1]]
    partial = dict(_adaptive_tests(bank, prior, recorded, lengths))
    every_item = np.tile(np.arange(len(bank), dtype=np.int32), (len(recorded), 1))
    complete = Patterns(bank, prior, every_item, recorded, len(bank), len(bank))

    plain = AccuracyPredictor(bank, Benchmark())
    truth, widening = plain.of(complete), []
    for patterns in partial.values():
        errors, claimed = _errors(plain.of(patterns), truth)
        ratios = errors / claimed
        # The quantile answers to heavy tails, and the mean square steadies it in a small pilot.
        widening.append(round(max(_upper(ratios) / _Z**2, ratios.mean(), 1) ** 0.5, 2))
    measured = Benchmark(lengths=tuple(lengths), widening=tuple(widening))
    usual = partial[min(lengths[-1], _USUAL_LENGTH)]
    subtasks = {
        name: _subtask_sd(AccuracyPredictor(bank, measured, name), usual, complete)
        for name in _subtask_attributes(bank)
    }
    theta = posterior_mode(complete).theta
    abilities = np.round([np.nanmin(theta), np.nanmax(theta)], 2).tolist()
    further = {"subtask_sd": subtasks} if subtasks else {}
    return Benchmark.of(measured.given() | {"abilities": abilities} | further, "benchmark")


def _adaptive_tests(
    bank: Bank, prior: Normal, recorded: Ints, lengths: list[int]
) -> Iterator[tuple[int, Patterns]]:
    design = Design(bank, prior=prior, stop={"max_items": lengths[-1]})
    cohort = step.begin(design, examinee_keys(0, 0, len(recorded)), design.prior, recorded >= 0)
    for length in lengths:
        while cohort.length < length:
            step.step(design, cohort, lambda each, items: recorded[each.rows, items])
        yield length, cohort.of(*(array.copy() for array in cohort.filled))


def _errors(found: Shares, truth: Shares) -> tuple[Floats, Floats]:
    """Squared errors, and the variance claimed for them. Gaps leave the truth uncertain too."""
    return (found.estimate - truth.estimate) ** 2, np.maximum(found.se**2 - truth.se**2, _TINY)


def _upper(values: Floats) -> float:
    """The quantile at `_LEVEL`, raised by its SE so that it holds for most pilots, not for half."""
    level = _LEVEL + math.sqrt(_LEVEL * (1 - _LEVEL) / len(values))
    return float(np.quantile(values, min(level, 1), method="weibull"))


def _subtask_sd(accuracy: AccuracyPredictor, partial: Patterns, complete: Patterns) -> float:
    """The least with which the subtasks' intervals hold."""
    found, truth = accuracy.of(partial), accuracy.of(complete)
    errors, claimed = _errors(found, truth)
    needed = (errors / _Z**2 - claimed) / np.maximum(found.per_logit**2 - truth.per_logit**2, _TINY)
    return round(math.sqrt(max(_upper(needed[:, 1:]), 0)), 2)


def _subtask_attributes(bank: Bank) -> Iterator[str]:
    """Those that put the items into a few groups."""
    for name, values in bank.attributes.items():
        is_other = name == "key" or name.startswith(("se_", "option"))
        if not is_other and 1 < len(set(values) - {None}) <= min(MAX_SUBTASKS, len(bank) // 4):
            yield name
