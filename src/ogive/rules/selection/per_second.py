"""Information per expected second (Fan, Wang, Chang and Douglas, 2012)."""

from dataclasses import dataclass

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import inlined, kernel
from ogive.cohort import Cohort
from ogive.irt import Bank
from ogive.irt.families import weight
from ogive.rules.base import Criterion
from ogive.rules.candidates import Eligible, Subsets
from ogive.rules.selection.bands import Bands, bands_for, search
from ogive.rules.selection.optimal import AOptimal


@dataclass(frozen=True, eq=False)
class PerSecond(Criterion):
    """The merit of `gain`, which in one trait is the information, over each item's `seconds`."""

    gain: AOptimal
    seconds: Floats

    def merit(self, cohort: Cohort) -> Floats:
        return self.gain.merit(cohort) / self.seconds

    def searches(self, bank: Bank) -> bool:
        return len(bank.traits) == 1

    def best(self, cohort: Cohort, eligible: Eligible, count: int, draws: Floats) -> Ints | None:
        bank, key = cohort.bank, (PerSecond, self.seconds.tobytes())
        bands = bands_for(cohort, key, lambda theta: bank.information(theta) / self.seconds)
        where = self.seconds, bank.curves, bank.slopes, cohort.theta
        return bands and _quickest(*where, *eligible, count, draws, bands)


@inlined
def _rate(curves: Floats, slopes: Floats, item: int, theta: float, seconds: Floats) -> float:
    a = slopes[item, 0]
    return float(weight(curves, item, a * theta) * (a * a) / seconds[item])


@kernel
def _quickest(
    seconds: Floats,
    curves: Floats,
    slopes: Floats,
    theta: Floats,
    available: Mask,
    subsets: Subsets,
    count: int,
    draws: Floats,
    bands: Bands,
) -> Ints:
    return search(_rate, seconds, curves, slopes, theta, available, subsets, count, draws, bands)
