"""Whose test is over, and why."""

from collections.abc import Iterable, Sequence

import numpy as np

from ogive._core.arrays import Ints, Mask, least
from ogive.cohort import Cohort
from ogive.estimation import Estimator
from ogive.rules.base import StoppingRule
from ogive.rules.stopping.settings import Stop

CONTINUES = -1
_LIMITS = ("max_items", "bank_exhausted", "time_limit")


class StopReasons:
    """One step's reasons to stop, which the constraints may amend.

    A stopping rule can be made to wait. A limit, such as `max_items` or the clock, cannot.
    """

    def __init__(self, examinees: int, by_rule: Ints | None, limit_codes: dict[str, int]) -> None:
        self._by_rule, self._limit_codes = by_rule, limit_codes
        self._by_limit = _continuing(examinees)

    def postpone(self, examinees: Mask) -> None:
        """Have these go on, whichever stopping rules they meet."""
        if self._by_rule is not None:
            self._by_rule[examinees] = CONTINUES

    def end(self, examinees: Mask, limit: str) -> None:
        """End these tests. This limit replaces any that they had reached."""
        self._by_limit[examinees] = self._limit_codes[limit]

    def reached(self, limit: str) -> Mask:
        return self._by_limit == self._limit_codes[limit]  # type: ignore[no-any-return]

    def codes(self) -> Ints:
        """For each examinee CONTINUES, or the reason's position in `Stopping.names`."""
        if self._by_rule is None:
            return self._by_limit
        return np.where(self._by_rule == CONTINUES, self._by_limit, self._by_rule)


class Stopping:
    """The stopping rules and the limits of [stop]. Constraints may name `further_limits`."""

    def __init__(
        self, stop: Stop, rules: Sequence[StoppingRule], further_limits: Iterable[str]
    ) -> None:
        self.settings, self.rules, limits = stop, tuple(rules), (*_LIMITS, *further_limits)
        self.names = (*(rule.reason for rule in rules), *limits)
        self._limit_codes = {limit: code for code, limit in enumerate(limits, len(rules))}
        #: The reasons that leave a test unfinished.
        self.cut_short = limits[limits.index("time_limit") :]

    def reasons(self, cohort: Cohort, estimator: Estimator) -> StopReasons:
        stop, by_rule = self.settings, self._confirmed(cohort, estimator) if self.rules else None
        reasons = StopReasons(len(cohort), by_rule, self._limit_codes)
        if stop.seconds:
            reasons.end(cohort.seconds >= stop.seconds, "time_limit")
        if cohort.length >= least(cohort.items_available):
            reasons.end(cohort.given >= cohort.items_available, "bank_exhausted")
        if stop.max_items and cohort.length >= stop.max_items:
            reasons.end(cohort.given >= stop.max_items, "max_items")
        return reasons

    def rules_met(self, cohort: Cohort) -> Ints:
        """The first rule that each examinee meets, or CONTINUES."""
        met, fewest = _continuing(len(cohort)), max(self.settings.min_items, 1)
        if self.rules and cohort.length >= fewest:
            may_stop = cohort.answered >= fewest
            for position in reversed(range(len(self.rules))):
                met[may_stop & self.rules[position].met(cohort)] = position
        return met

    def _confirmed(self, cohort: Cohort, estimator: Estimator) -> Ints:
        """A rule must hold for the score that is reported, not just for the working estimate."""
        met = self.rules_met(cohort)
        if estimator.keeps_posterior(cohort.prior.traits) and met.max() != CONTINUES:
            ending = cohort.take(rows := np.flatnonzero(met != CONTINUES))
            ending.theta, ending.covariance, ending.status = estimator.estimate(ending)
            met[rows] = self.rules_met(ending)
        return met


def _continuing(examinees: int) -> Ints:
    codes = np.empty(examinees, np.int8)
    codes.fill(CONTINUES)  # Several times faster than `np.full`, which shows in a small cohort.
    return codes
