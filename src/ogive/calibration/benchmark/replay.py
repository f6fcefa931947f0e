"""Replaying the pilot as adaptive tests, to measure how far off a predicted accuracy is.

No model fits a real benchmark, so its own interval is too narrow. Each person's accuracy after some
of their answers is compared with that after all of them, under a factor model fitted without them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.draws import examinee_keys
from ogive._core.workers import stop_if_abandoned
from ogive.calibration.benchmark.factorization import Factorization
from ogive.calibration.model.answers import Answers
from ogive.calibration.model.joining import joined
from ogive.cohort import Patterns
from ogive.engine import step
from ogive.engine.design import Design
from ogive.estimation.accuracy import MAX_SUBTASKS, AccuracyPredictor, Benchmark, Shares
from ogive.estimation.factor_model import COLUMN_PREFIX, STAMP, FactorModel, stamp
from ogive.estimation.modes import posterior_mode
from ogive.estimation.outcome import critical_value
from ogive.irt import UNANSWERED, Bank
from ogive.irt.priors import Normal

_FEWEST_ANSWERS, _FEWEST_PEOPLE, _MOST_PEOPLE = 50, 5, 200
_FEWEST_ANSWERS_TO_FACTOR, _FEWEST_PEOPLE_TO_FACTOR, _MOST_PEOPLE_TO_FACTOR = 100, 20, 600
_FOLDS = 5
_LENGTHS = (10, 20, 40, 80, 160, 320, 640)
_USUAL_LENGTH = 40
_BATCH = 0.1  # of the items so far
_LEVEL = 0.95
_Z = critical_value(_LEVEL)
_TINY = 1e-12


class _Fold(NamedTuple):
    """Some people's `complete` answers, and by length their tests under each criterion."""

    accuracy: AccuracyPredictor
    complete: Patterns
    tests: dict[int, list[Patterns]]


def replay(bank: Bank, prior: Normal, answers: Answers) -> tuple[Bank, Benchmark] | None:
    """The bank with any factor model's columns, and the table that goes with it.

    None unless the pilot could be a benchmark: many right-or-wrong items in one trait.
    """
    people = np.flatnonzero(np.diff(answers.offsets) >= _FEWEST_ANSWERS)
    is_binary = bank.scored.any() and bank.categories[bank.scored].max() == 2
    if len(bank.traits) > 1 or not is_binary or len(people) < _FEWEST_PEOPLE:
        return None
    recorded = _matrix(bank, answers, people[_spread(len(people), _MOST_PEOPLE_TO_FACTOR)])
    counts = (recorded >= 0).sum(axis=1)
    lengths = [length for length in _LENGTHS if length <= 0.8 * np.median(counts)]
    if not lengths:
        return None
    recorded = recorded[counts > lengths[-1]]
    own = {name: row for name, row in bank.attributes.items() if not name.startswith(COLUMN_PREFIX)}
    bank = joined(bank, attributes=own)  # Anchors may bring an earlier model's columns.
    design = Design(bank, prior=prior, stop={"max_items": lengths[-1]})
    tested, table = _spread(len(recorded), _MOST_PEOPLE), dict[str, Any](lengths=lengths)
    if _can_be_factored(marks := recorded[:, bank.scored]):
        fit = Factorization.of(marks)

        def held_out(rows: Mask) -> _Fold:
            accuracy = _predictor(bank, fit.without(rows))
            return _fold(design, accuracy, recorded[rows & tested], lengths)

        ranks = ((marks == 1).sum(axis=1) / (marks >= 0).sum(axis=1)).argsort().argsort()
        folds = [held_out(ranks % _FOLDS == fold) for fold in range(_FOLDS)]
        strongest = held_out(ranks * _FOLDS // len(ranks) == _FOLDS - 1)
        widening, bank = _widening(folds), _predictor(bank, fit).bank
        table |= {"strong_sd": _strong_sd(strongest, widening).round(3).tolist()} | fit.settings()
    else:
        folds = [_fold(design, AccuracyPredictor(bank, Benchmark()), recorded[tested], lengths)]
        widening = _widening(folds)
    table["widening"] = widening.round(2).tolist()
    if subtasks := {name: _subtask_sd(name, folds, table) for name in _subtask_attributes(bank)}:
        table["subtask_sd"] = subtasks
    theta = posterior_mode(_patterns(design, recorded)).theta
    table["abilities"] = np.round([np.nanmin(theta), np.nanmax(theta)], 2).tolist()
    return bank, Benchmark.of(table, "benchmark")


def _spread(count: int, most: int) -> Mask:
    return np.isin(np.arange(count), np.linspace(0, count - 1, min(count, most)).round())


def _matrix(bank: Bank, answers: Answers, people: Ints) -> Ints:
    recorded = np.full((len(people), len(bank)), UNANSWERED, np.int8)
    recorded[:, bank.positions(answers.item_ids)] = np.vstack(
        [answers.matrix(range(person, person + 1)) for person in people]
    )
    recorded[:, ~bank.scored] = UNANSWERED
    return recorded


def _patterns(design: Design, recorded: Ints) -> Patterns:
    count = len(design.bank)
    every_item = np.tile(np.arange(count, dtype=np.int32), (len(recorded), 1))
    return Patterns(design.bank, design.prior, every_item, recorded, count, count)


def _can_be_factored(marks: Ints) -> bool:
    """The factor model knows nothing of the bank's parameters, so the pilot must cover the bank."""
    given = marks >= 0
    is_long = np.median(given.sum(axis=1)) >= max(_FEWEST_ANSWERS_TO_FACTOR, marks.shape[1] / 2)
    return bool(is_long and len(marks) >= _FEWEST_PEOPLE_TO_FACTOR and given.any(axis=0).all())


def _predictor(bank: Bank, fit: Factorization) -> AccuracyPredictor:
    benchmark, keys = Benchmark(**fit.settings()), bank.attributes.get("key", [None] * len(bank))
    stamps = {key: stamp(benchmark.floor, benchmark.clusters, key) for key in set(keys)}
    # As text, which is how a file gives them back: the bank keeps its fingerprint when written.
    texts = {name: list(map(str, row.tolist())) for name, row in fit.columns().items()}
    texts[STAMP] = [stamps[key] for key in compress(keys, bank.scored)]
    cells = np.full((len(texts), len(bank)), None)
    cells[:, bank.scored] = list(texts.values())
    columns = dict(zip(texts, cells.tolist(), strict=True))
    return AccuracyPredictor(bank.with_attributes(columns), benchmark)


def _fold(design: Design, accuracy: AccuracyPredictor, recorded: Ints, lengths: list[int]) -> _Fold:
    cohort = step.begin(design, examinee_keys(0, 0, len(recorded)), design.prior, recorded >= 0)
    while cohort.length < lengths[-1]:
        step.step(design, cohort, lambda each, items: recorded[each.rows, items])
    complete, whole = _patterns(design, recorded), [cohort.of(*cohort.filled)]
    if accuracy.factors:
        whole.append(_tests_of_accuracy(accuracy.factors, complete, lengths[-1]))
    tests = {n: [replace(each, length=n, cache={}) for each in whole] for n in lengths}
    return _Fold(accuracy, complete, tests)


def _tests_of_accuracy(factors: FactorModel, complete: Patterns, length: int) -> Patterns:
    """As by the criterion `accuracy`, but in growing batches, which cost far less."""
    tests = complete.of(*np.zeros((2, len(complete), length)))
    for row, recorded in enumerate(complete.responses):
        stop_if_abandoned()
        available, tests.length = recorded >= 0, 0
        while tests.length < length:
            count = min(1 + int(_BATCH * tests.length), length - tests.length)
            ranking = np.where(available, -factors.merits(tests, row), np.inf)
            items = np.argpartition(ranking, range(count))[:count]
            batch = np.s_[row, tests.length : tests.length + count]
            tests.items[batch], tests.responses[batch] = items, recorded[items]
            available[items] = False
            tests.length += count
    return tests


def _replayed(folds: list[_Fold]) -> Floats:
    """(3, lengths, criteria, people): `_errors` on the whole bank, and the share unseen."""
    parts = []
    for accuracy, complete, tests in folds:
        truth = accuracy.of(complete)
        found = [[accuracy.of(each) for each in criteria] for criteria in tests.values()]
        parts.append([[(*_errors(s, truth), s.most - s.least) for s in row] for row in found])
    return np.moveaxis(np.concatenate(parts, axis=3)[..., 0], 2, 0)


def _widening(folds: list[_Fold]) -> Floats:
    """For each length, the most that either criterion needs."""
    errors, claimed, _ = _replayed(folds)
    # Being held out errs on the safe side already, as the model had fewer people to learn from.
    level = _LEVEL if folds[0].accuracy.factors else _safe_level(errors.shape[2])
    # The quantile answers to heavy tails, and the mean square steadies it in a small pilot.
    in_tails = np.quantile(errors / claimed, level, axis=2, method="weibull") / _Z**2
    needed = np.maximum(in_tails, errors.sum(axis=2) / claimed.sum(axis=2))
    return np.sqrt(needed.max(axis=1, initial=1))  # type: ignore[no-any-return]


def _strong_sd(strongest: _Fold, widening: Floats) -> Floats:
    """For each length, the error on the unseen items that the widened interval leaves out."""
    # The default criterion is left out: it chooses by the bank, which has seen these people.
    errors, claimed, unseen = _replayed([strongest])[:, :, -1]
    excess = (errors - claimed * widening[:, None] ** 2) / (unseen**2).mean(axis=1, keepdims=True)
    # They are few, so their mean is raised by its SE.
    safe = excess.mean(axis=1) + excess.std(axis=1) / math.sqrt(excess.shape[1])
    return np.sqrt(np.maximum(safe, 0))  # type: ignore[no-any-return]


def _errors(found: Shares, truth: Shares) -> tuple[Floats, Floats]:
    """Squared errors, and the variance claimed for them. Gaps leave the truth uncertain too."""
    return (found.estimate - truth.estimate) ** 2, np.maximum(found.se**2 - truth.se**2, _TINY)


def _safe_level(people: int) -> float:
    """`_LEVEL`, raised by its SE so that the quantile holds for most pilots, and not for half."""
    return min(_LEVEL + math.sqrt(_LEVEL * (1 - _LEVEL) / people), 1)


def _subtask_sd(name: str, folds: list[_Fold], table: dict[str, Any]) -> float:
    """The least with which the subtasks' intervals hold."""
    needed, measured = [], {key: table[key] for key in ("lengths", "widening")}
    for overall, complete, tests in folds:
        benchmark = Benchmark(**overall.benchmark.changed(measured))
        accuracy = replace(overall, benchmark=benchmark, by=name)
        found, truth = accuracy.of(tests[min(max(tests), _USUAL_LENGTH)][0]), accuracy.of(complete)
        errors, claimed = _errors(found, truth)
        per_logit = np.maximum(found.per_logit**2 - truth.per_logit**2, _TINY)
        needed.append(((errors / _Z**2 - claimed) / per_logit)[:, 1:])
    level = _safe_level(sum(map(len, needed)))
    return round(math.sqrt(max(np.quantile(np.vstack(needed), level, method="weibull"), 0)), 2)


def _subtask_attributes(bank: Bank) -> Iterator[str]:
    """Those that put the items into a few groups."""
    for name, values in bank.attributes.items():
        is_other = name == "key" or name.startswith(("se_", "option", COLUMN_PREFIX))
        if not is_other and 1 < len(set(values) - {None}) <= min(MAX_SUBTASKS, len(bank) // 4):
            yield name
