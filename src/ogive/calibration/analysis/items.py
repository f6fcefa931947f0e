"""The statistics of each item, as columns in the order of the items that were fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive._core.lazy import lazy
from ogive.calibration.analysis.dif import NOTABLE, Dif, find_dif
from ogive.calibration.analysis.m2 import rmsea
from ogive.calibration.analysis.s_x2 import s_x2
from ogive.calibration.analysis.sample import Sample
from ogive.calibration.analysis.shifts import Posteriors, lagrange_multiplier
from ogive.irt.families import FAMILY, by_family

_MOST_WORK = 2 * 10**9
_FEWEST_ANSWERS = 50  # for the Lagrange multiplier test to be chi-square
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class ItemAnalysis(Sample):
    @lazy
    def dif(self) -> Dif:
        return find_dif(self.estimates)

    @lazy
    def posteriors(self) -> Posteriors:
        estimates, every = self.estimates, np.ones(len(self.bank), bool)
        return Posteriors(self.bank, self.answers, estimates.person_priors, estimates.prior, every)

    @lazy
    def observed_curves(self) -> Floats:
        return self.posteriors.observed_curves()

    @lazy
    def threshold_errors(self) -> Floats:
        """(items, steps), by the delta method. NaN for an item that measures several traits."""
        estimates, bank, slots = self.estimates, self.bank, self.estimates.parameters.slots
        steps = bank.intercepts.shape[1]
        rates = np.zeros((len(bank), steps, slots.count))
        per_slope = 1 / np.where(bank.slopes, bank.slopes, np.inf)
        rates[:, :, slots.slopes] = -bank.thresholds[..., None] * per_slope[:, None]
        table = np.hstack([bank.intercepts, bank.weights])
        for family, members in by_family(bank.curves[:, FAMILY]):
            # Row 0 is as fitted, and each later one has an intercept or a weight nudged.
            nudged = table[members] + _NUDGE * np.eye(2 * steps + 1, 2 * steps, -1)[:, None]
            logits = np.array([family.crossings(*np.hsplit(each, 2))[:, :steps] for each in nudged])
            unit = np.where(bank.discrimination, bank.discrimination, np.nan)[members, None]
            changes = np.moveaxis((logits[1:] - logits[0]) / _NUDGE / unit, 0, 2)
            own = slice(slots.intercepts.start, slots.weights.stop)
            rates[members, :, own] = changes[:, :, : own.stop - own.start]
        variances = np.einsum("isp,ipq,isq->is", rates, estimates.covariance, rates)
        known = (np.count_nonzero(bank.slopes, axis=1) == 1) & ~np.isinf(estimates.errors).any(1)
        return np.sqrt(np.where(known[:, None] & (variances > 1e-12), variances, np.nan))

    def mean_squares(self) -> dict[str, Floats]:
        residuals, variances = self.residuals
        sums = self.sums(residuals**2 / variances, variances)
        return {"infit": sums.xy / sums.y, "outfit": sums.x / sums.n}

    @lazy
    def goodness_of_fit(self) -> dict[str, Floats]:
        """S-X²; or where gaps or the test's length rule it out, the Lagrange multiplier test."""
        try:
            return self._s_x2()
        except InputError:
            absent = _test("s_x2", *np.full((3, len(self.bank)), np.nan))
            return absent | self._lagrange_multiplier()

    def dif_columns(self) -> dict[str, Any]:
        dif, columns = self.dif, dict[str, Any]()
        for test, statistic, p, terms in zip(
            ("", "uniform_", "nonuniform_"), dif.statistics, dif.p, (2, 1, 1), strict=True
        ):
            columns |= {f"{test}x2": statistic, f"{test}df": terms * dif.df, f"{test}p": p}
        signed, unsigned = map(dif.of_focal, dif.score_differences[:, :, :-1])
        return columns | {
            "logits": dif.of_focal(dif.gaps[1]),
            "signed": signed,
            "unsigned": unsigned,
            "anchor": dif.anchors,
            "flagged": dif.beyond(NOTABLE),
        }

    def _s_x2(self) -> dict[str, Floats]:
        if not self.mostly_complete:
            raise InputError("it would leave out most of the people.")
        bank, (matrix, weights) = self.bank, self.complete(self.answers.values)
        nodes, mass = self.nodes()
        if len(nodes) * float(bank.categories.sum()) ** 2 * np.log2(len(bank)) > 4 * _MOST_WORK:
            raise InputError("the test is too long.")
        statistic, cells = s_x2(matrix, weights, bank.categories, bank.probabilities(nodes), mass)
        df = cells - self.estimates.parameters.free.sum(axis=1)
        return _test("s_x2", statistic, df, weights.sum())

    def _lagrange_multiplier(self) -> dict[str, Floats]:
        parameters, tested = (
            self.estimates.parameters,
            self.answers.counts.sum(1) >= _FEWEST_ANSWERS,
        )
        slots, free = parameters.slots, parameters.free
        has_slope = free[:, slots.slopes].any(axis=1) | free[:, slots.weights].any(axis=1)
        estimated = np.where(has_slope, 2, free.any(axis=1))
        found = self.posteriors.shift_terms(np.zeros((len(free), 4)), tested)
        df = (4.0 - estimated) * tested
        return _test("lm", lagrange_multiplier(found, estimated), df, self.totals.n)


def _test(name: str, statistic: Floats, df: Floats, people: Floats) -> dict[str, Floats]:
    from scipy.special import chdtrc

    statistic, df = np.where(df > 0, [statistic, df], np.nan)
    return {
        name: statistic,
        f"{name}_df": df,
        f"{name}_p": chdtrc(df, statistic),
        f"{name}_rmsea": rmsea(statistic, df, people),
    }
