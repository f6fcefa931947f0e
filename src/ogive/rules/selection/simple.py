"""Criteria that go by location, by chance or by a list, giving up precision for other ends."""

from dataclasses import dataclass

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import kernel, leaf
from ogive._core.draws import Keys, Purpose, uniform, uniforms
from ogive.cohort import Cohort
from ogive.irt import Bank, tables
from ogive.rules.base import Criterion
from ogive.rules.candidates import Eligible, Subset, Subsets, in_subsets
from ogive.rules.selection.optimal import Information

_FAR = 1e9  # how far away an item without a slope is
_MERIT = int(Purpose.MERIT)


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
        bank = cohort.bank
        return _nearness(bank.slopes_by_trait, bank.discrimination, self.locations, cohort.theta)

    def value(self, cohort: Cohort) -> Floats:
        return -self.merit(cohort)


@kernel
def _nearness(by_trait: Floats, sizes: Floats, locations: Floats, theta: Floats) -> Floats:
    out = np.empty((len(theta), len(sizes)))
    for row in range(len(theta)):
        z = out[row]
        tables.fill_projections(by_trait, theta[row], z)
        for item in range(len(z)):
            z[item] = -abs((z[item] - locations[item]) / sizes[item]) if sizes[item] else -_FAR
    return out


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
        merit, progress = self.information.merit(cohort), cohort.given / self.length
        _blend_with_chance(merit, cohort.available, progress, cohort.keys, cohort.length)
        return merit


@leaf
def _blend_with_chance(
    merit: Floats, available: Mask, progress: Floats, keys: Keys, step: int
) -> None:
    """The draws are those of `Random`, scaled to the most information of any available item."""
    items = merit.shape[1]
    for row in range(len(merit)):
        # Numbers of one sign are in the order of their bits, whose maximum vectorises.
        own, key, share, most = merit[row], keys[row], progress[row], 0
        for item in range(items):
            most = max(most, np.float64(own[item]).view(np.int64) * available[row, item])
        scale = (1 - share) * np.int64(most).view(np.float64)
        for item in range(items):
            draw = uniform(key, _MERIT, np.uint64(step * items + item))
            own[item] = scale * draw + share * own[item]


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

    def searches(self, bank: Bank) -> bool:
        return True

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        return _first_eligible(self.order, *eligible) if count == 1 else None


@kernel
def _first_eligible(order: Ints, available: Mask, subsets: Subsets) -> Ints:
    chosen = np.full(len(available), -1, np.int32)
    for row in range(len(available)):
        for item in order:
            if available[row, item] and in_subsets(subsets, row, item):
                chosen[row] = item
                break
    return chosen
