"""Stochastic curtailment (Finkelman, 2008): stop when the rest would hardly change the class."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive.cohort import Cohort, Patterns
from ogive.estimation import Estimates
from ogive.rules.base import StoppingRule
from ogive.rules.stopping.classification import Classifier


@dataclass(frozen=True, eq=False)
class Curtailment(StoppingRule):
    """Met when the class would stand at `max_items` with the predictive probability `level`.

    The rest of the test is taken to be the items that tell most at the cut, which are the ones
    that could move the decision furthest.
    """

    classifier: Classifier
    level: float
    max_items: int
    reason = "curtailed"

    def met(self, cohort: Cohort) -> Mask:
        found = Estimates(cohort.theta, cohort.covariance, cohort.status)
        return self.holds(cohort, found, cohort.given)

    def holds(self, patterns: Patterns, found: Estimates, given: Ints) -> Mask:
        from scipy.special import ndtr

        bank, cuts = patterns.bank, self.classifier.cuts

        def ranked() -> tuple[Floats, Ints]:
            information = bank.information(cuts[:, None])
            return information, np.argsort(-information, axis=1, kind="stable")

        left = (self.max_items - given).astype(np.int64)
        information, order = bank.derived((Curtailment, cuts.tobytes()), ranked)
        to_come = _information_to_come(information, order, *patterns.arrays[2:], left)
        with np.errstate(divide="ignore", invalid="ignore"):
            change = ndtr(-self.classifier.margins(patterns, found, to_come)).sum(axis=1)
        return (change <= 1 - self.level) & (left > 0) & found.exists  # type: ignore[no-any-return]


@kernel
def _information_to_come(
    information: Floats, order: Ints, items: Ints, responses: Ints, length: int, left: Ints
) -> Floats:
    """(examinees, cuts): that of the best `left` items that each has not answered."""
    total, answered_by = np.zeros((len(items), len(order))), np.full(order.shape[1], -1)
    for row in range(len(items)):
        for position in range(length):
            if responses[row, position] >= 0:
                answered_by[items[row, position]] = row
        for cut in range(len(order)):
            taken = rank = 0
            while taken < left[row] and rank < order.shape[1]:
                is_new = answered_by[order[cut, rank]] != row
                total[row, cut] += is_new * information[cut, order[cut, rank]]
                taken, rank = taken + is_new, rank + 1
    return total
