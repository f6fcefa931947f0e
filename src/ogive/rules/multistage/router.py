"""The routing rules: which of the modules that can come next suits an examinee best."""

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel
from ogive.cohort import Patterns
from ogive.irt import tables
from ogive.quadrature.algebra import inverses
from ogive.rules.multistage.panel import Panel
from ogive.rules.multistage.settings import Multistage


class Router:
    """`aim` weights the traits' error variances, as in [select]."""

    def __init__(self, panel: Panel, settings: Multistage, aim: Floats) -> None:
        self.panel, self.settings, self.aim = panel, settings, aim

    @property
    def uses_estimates(self) -> bool:
        branches = any(len(following) > 1 for following in self.panel.transitions.values())
        return branches and self.settings.method != "number-right"

    def merits(self, patterns: Patterns, theta: Floats, rows: Ints, module: str) -> Floats:
        """(rows, following modules), for examinees who have finished this module."""
        following = self.panel.transitions[module]
        if len(following) == 1:
            return np.zeros((len(rows), 1))
        if self.settings.method == "information":
            return self._by_information(patterns, theta, rows, following)
        score, cuts = theta[rows], np.array(self.panel.cuts[module], float)
        if self.settings.method == "number-right":
            score, cuts = self._sums_and_cuts(patterns, rows, module, cuts)
        return _nearness_to_band(score, np.atleast_2d(cuts), self.settings.ties == "up")

    def _by_information(
        self, patterns: Patterns, theta: Floats, rows: Ints, following: tuple[str, ...]
    ) -> Floats:
        """With several traits, by the least error variance that the module would leave."""
        bank, modules = patterns.bank, [self.panel.positions[name] for name in following]
        items, starts = np.concatenate(modules), np.cumsum([0, *map(len, modules)])
        slopes = bank.slopes[items]
        weights = tables.weights(bank.curves[items], tables.projections(slopes, theta[rows]))
        if len(self.aim) == 1:
            return _module_totals(weights, slopes[:, 0] ** 2, starts)
        outer = slopes[:, :, None] * slopes[:, None, :]
        added = np.add.reduceat(weights[:, :, None, None] * outer, starts[:-1], axis=1)
        so_far = (patterns.information(theta) + patterns.prior.precisions)[rows, None]
        covariances = inverses((so_far + added).reshape(-1, *self.aim.shape)).reshape(added.shape)
        return -(covariances * self.aim).sum(axis=(2, 3))  # type: ignore[no-any-return]

    def _sums_and_cuts(
        self, patterns: Patterns, rows: Ints, module: str, cuts: Floats
    ) -> tuple[Floats, Floats]:
        """Cuts that were not stated are abilities, and become the sums expected there."""
        bank, counted = patterns.bank, patterns.bank.scored.copy()
        if self.settings.score_range == "last":
            counted &= np.isin(np.arange(len(bank)), self.panel.positions[module])
        are_stated = self.settings.cuts is not None or self.settings.cutoff is not None
        chances = bank.probabilities(cuts[:0] if are_stated else cuts)
        expected = chances @ np.arange(chances.shape[-1])
        sums = _sums(*patterns.arrays[2:], rows, counted, expected)
        return sums[:, :1], cuts if are_stated else sums[:, 1:]


@kernel
def _nearness_to_band(scores: Floats, cuts: Floats, ties_go_up: bool) -> Floats:
    """Minus each module's distance from the score's own. `cuts` has one row, or one per score."""
    merits = np.empty((len(scores), cuts.shape[1] + 1))
    for row in range(len(scores)):
        score, own, band = scores[row, 0], min(row, len(cuts) - 1), 0
        for at in range(cuts.shape[1]):
            band += (score > cuts[own, at]) | (ties_go_up & (score == cuts[own, at]))
        for module in range(merits.shape[1]):
            merits[row, module] = -abs(module - band)
    return merits


@kernel
def _module_totals(weights: Floats, factors: Floats, starts: Ints) -> Floats:
    totals = np.empty((len(weights), len(starts) - 1))
    for row, module in np.ndindex(totals.shape):
        total = 0.0
        for item in range(np.uintp(starts[module]), np.uintp(starts[module + 1])):
            total += weights[row, item] * factors[item]
        totals[row, module] = total
    return totals


@kernel
def _sums(
    items: Ints, responses: Ints, length: int, rows: Ints, counted: Mask, expected: Floats
) -> Floats:
    """Over the answers to `counted` items: each row's score, and its sum of each of `expected`."""
    sums = np.empty((len(rows), 1 + len(expected)))
    for n in range(len(rows)):
        for column in range(1 + len(expected)):
            total = 0.0
            for position in range(length):
                item, response = np.uint32(items[rows[n], position]), responses[rows[n], position]
                if response >= 0 and counted[item]:
                    total += expected[column - 1, item] if column else response
            sums[n, column] = total
    return sums
