"""Running sums over a study's blocks, from which every statistic is computed.

Examinees are added one by one and in order, so no sum depends on how they were split into blocks.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import leaf
from ogive.engine.design import Design
from ogive.estimation import STATUSES
from ogive.estimation.outcome import critical_value
from ogive.irt.priors import Prior
from ogive.simulation.records import Records, Reference
from ogive.simulation.statistics.content import ContentTally
from ogive.simulation.trace import add_traces

Block = TypeVar("Block", bound=Records)

#: A 95% interval reaches this many SEs to each side of the estimate.
MARGIN = critical_value(0.95)

# What is summed for each trait and band: over everyone, then over those with a score.
COUNT, ABILITY, LENGTH, CORRECT, SCORED, SE, SE2, THETA, THETA2 = range(9)
TRUE, TRUE2, ERROR, ERROR2, ERROR4, COVERED = range(9, 15)

_BANDS_PER_SIDE = 8


def band_edges(scale: Prior) -> Floats:
    """(traits, edges): bands about half an SD wide and centred on round numbers."""
    half = np.sqrt(scale.covariances[0].diagonal())[:, None] / 2
    rounds = 10 ** np.floor(np.log10(half)) * np.array([1, 2, 5, 10])
    width = np.take_along_axis(rounds, np.abs(np.log(rounds / half)).argmin(1)[:, None], 1)
    steps = np.arange(-_BANDS_PER_SIDE, _BANDS_PER_SIDE) + 0.5
    return ((np.rint(scale.means[0][:, None] / width) + steps) * width).round(12)  # type: ignore[no-any-return]


def classes_of(study: Records) -> tuple[Ints, Ints]:
    """Each examinee's true class and decided class; one past the last class where there is none."""
    stop, classifier = study.design.stop, study.design.classifier
    assert classifier is not None
    none = len(stop.classes)
    decided = np.full(len(study), none)
    for position, label in enumerate(stop.classes):
        decided[study.scores.report["decision"] == label] = position
    ability = study.true_theta[:, classifier.trait]
    true = np.searchsorted(classifier.cuts, ability, "right")
    return np.where(np.isnan(ability), none, true), decided


class Tally:
    """Examinees are banded by true ability, or in a replay by their estimate.

    The last band holds those who have neither.
    """

    def __init__(self, design: Design, scale: Prior | None = None) -> None:
        self.design, self.edges = design, band_edges(scale or design.prior)
        traits, bands = len(self.edges), self.edges.shape[1] + 2
        self.sums = np.zeros((traits, bands, COVERED + 1))
        self.given = np.zeros((traits, bands, len(design.bank)), np.int64)
        self.lengths = np.zeros(len(design.bank) + 1, np.int64)
        self.statuses = np.zeros(len(STATUSES), np.int64)
        self.reasons = np.zeros(len(design.stop_reasons), np.int64)
        self.confusion = np.zeros((len(design.stop.classes) + 1,) * 2, np.int64)
        self.undecided: Counter[str] = Counter()
        self.routes = Counter(dict.fromkeys(design.panel.routes if design.panel else (), 0))
        self.content = ContentTally(design)
        self.noted_examinees: Counter[str] = Counter()
        self.noted_times: Counter[str] = Counter()
        self.squares = 0.0  # of each examinee's mean squared error over the traits
        self.replayed = False
        self.compared_with: Reference | None = None
        self.trace: Floats | None = np.zeros((1, 2, traits))

    def counting(self, blocks: Iterable[Block], advance: Callable[[int], None]) -> Iterator[Block]:
        """The blocks, each counted and its size passed to `advance` as it goes by."""
        for block in blocks:
            self.add(block)
            advance(len(block))
            yield block

    def add(self, study: Records) -> None:
        self.replayed, self.compared_with = study.replayed, study.compared_with
        correct = np.zeros(len(study), bool)
        if self.design.classifier:
            true, decided = classes_of(study)
            np.add.at(self.confusion, (true, decided), 1)
            correct = true == decided
            reasons = study.scores.report["no_decision"]
            self.undecided.update(reasons[reasons != ""].tolist())
        items = np.ascontiguousarray(study.items)
        found = study.true_theta, study.theta, study.se, correct, items
        _add_examinees(*found, self.edges, self.sums, self.given, self.lengths)
        self.squares = _add_squares(study.true_theta, study.theta, self.squares)
        self.statuses += np.bincount(study.scores.status_codes, minlength=len(self.statuses))
        self.reasons += np.bincount(study.reason_codes, minlength=len(self.reasons))
        self.content.add(items)
        if self.design.panel:
            self.routes.update(study.scores.report["route"].tolist())
        for event, times in study.notes.items():
            self.noted_examinees[event] += int(np.count_nonzero(times))
            self.noted_times[event] += int(times.sum())
        if self.trace is None or study.trace is None:
            self.trace = None
        else:
            self.trace = add_traces([self.trace, study.trace])


@leaf
def _add_squares(true_theta: Floats, theta: Floats, total: float) -> float:
    for row in range(len(theta)):
        mean = 0.0
        for trait in range(theta.shape[1]):
            mean += (theta[row, trait] - true_theta[row, trait]) ** 2 / theta.shape[1]
        total += 0.0 if np.isnan(theta[row, 0]) else mean**2
    return total


@leaf
def _add_examinees(
    true_theta: Floats,
    theta: Floats,
    se: Floats,
    correct: Mask,
    items: Ints,
    edges: Floats,
    sums: Floats,
    given: Ints,
    lengths: Ints,
) -> None:
    for trait in range(theta.shape[1]):
        for row in range(len(theta)):
            true, found, spread = true_theta[row, trait], theta[row, trait], se[row, trait]
            ability, band, length = found if np.isnan(true) else true, 0, 0
            for edge in range(edges.shape[1]):
                band += ability >= edges[trait, edge]
            if np.isnan(ability):
                band = edges.shape[1] + 1
            while length < items.shape[1] and items[row, length] >= 0:
                given[trait, band, items[row, length]] += 1
                length += 1
            lengths[length] += trait == 0
            sums[trait, band, COUNT] += 1
            sums[trait, band, ABILITY] += ability
            sums[trait, band, LENGTH] += length
            sums[trait, band, CORRECT] += correct[row]
            if np.isnan(found):
                continue
            error = found - true
            covered = np.nan if np.isnan(true) else 1.0 * (abs(error) <= MARGIN * spread)
            estimates = (1.0, spread, spread**2, found, found**2)
            errors = (true, true**2, error, error**2, error**4, covered)
            for at, value in enumerate(estimates + errors):
                sums[trait, band, SCORED + at] += value
