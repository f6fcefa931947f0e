"""Criteria that go by location, by chance or by a list, giving up precision for other ends."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.draws import Purpose, uniforms
from ogive.cohort import Cohort
from ogive.irt import Bank, tables
from ogive.rules.base import Criterion
from ogive.rules.candidates import Subset
from ogive.rules.selection.optimal import Information

_FAR = 1e9  # how far away an item without a slope is


@dataclass(frozen=True, eq=False)
class Nearest(Criterion):
    """The item whose location, a value of its z, lies nearest the estimate."""

    locations: Floats

    @classmethod
    def difficulty(cls, bank: Bank) -> "Nearest":
        """b, or the mean of the thresholds or steps; the middle of a nominal item's range."""
        tops = np.maximum(np.isfinite(bank.intercepts).sum(axis=1), 1)
        last = np.take_along_axis(bank.intercepts, tops[:, None] - 1, axis=1)[:, 0]
        models = np.array(bank.models)
        return cls(
            np.select(
                [models == "partial_credit", models == "nominal"],
                [-last / tops, bank.active_range.mean(axis=1)],
                -np.nansum(bank.intercepts, axis=1) / tops,
            )
        )

    @classmethod
    def peak(cls, bank: Bank) -> "Nearest":
        return cls(np.nan_to_num(bank.information_peaks()[0] * bank.discrimination))

    def merit(self, cohort: Cohort) -> Floats:
        return -self.value(cohort)

    def value(self, cohort: Cohort) -> Floats:
        size = np.abs(cohort.bank.discrimination)
        distance = np.abs(tables.projections(cohort.bank.slopes, cohort.theta) - self.locations)
        distance /= np.where(size, size, 1)
        distance[:, size == 0] = _FAR
        return distance


@dataclass(frozen=True, eq=False)
class Stratified(Nearest):
    """Nearest difficulty within strata of rising slope (Chang and Ying, 1999)."""

    strata: Mask
    length: int

    @classmethod
    def of(cls, bank: Bank, count: int, length: int) -> "Stratified":
        scored = np.flatnonzero(bank.scored)
        by_slope = scored[np.argsort(np.abs(bank.discrimination[scored]), kind="stable")]
        strata = np.zeros((count, len(bank)), bool)
        for stratum, items in zip(strata, np.array_split(by_slope, count), strict=True):
            stratum[items] = True
        return cls(Nearest.difficulty(bank).locations, strata, length)

    def preferred(self, cohort: Cohort) -> Subset:
        stratum = cohort.given * len(self.strata) // self.length
        return Subset.of(self.strata, rows=np.minimum(stratum, len(self.strata) - 1))


class Random(Criterion):
    def merit(self, cohort: Cohort) -> Floats:
        return uniforms(cohort.keys, Purpose.MERIT, len(cohort.bank), cohort.length)


@dataclass(frozen=True)
class Progressive(Criterion):
    """From chance to information as the test goes on (Revuelta and Ponsoda, 1998)."""

    information: Information
    length: int

    def merit(self, cohort: Cohort) -> Floats:
        information = self.information.merit(cohort)
        most = (information * cohort.available).max(axis=1, keepdims=True)
        progress = cohort.given[:, None] / self.length
        return (1 - progress) * most * Random().merit(cohort) + progress * information  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class FixedOrder(Criterion):
    """These bank positions, in this order."""

    order: Ints

    def pool(self, bank: Bank) -> Mask:
        return np.isin(np.arange(len(bank)), self.order) & bank.scored

    def merit(self, cohort: Cohort) -> Floats:
        merit = np.zeros(len(cohort.bank))
        merit[self.order] = np.arange(len(self.order), 0, -1)
        return np.tile(merit, (len(cohort), 1))
