"""From a criterion's merits, of any sign and size, to an objective that a solver can work with."""

import numpy as np

from ogive._core.arrays import Floats, Mask

#: How far short of the best a test's objective may fall, for each item that is still to be chosen.
GAP = 1e-4
#: The gap that still finds the exact best when each item is worth 1.
ONE_ITEM = 0.9

_FLOOR = -100.0
_GRAIN = 2.0**-26


def objective_of(merit: Floats, free: Mask) -> Floats:
    """The free items' merits, scaled so that the best is 1 and the median 0.

    Tests of one length rank the same either way. Outliers are held at a floor, and rounding to a
    grain keeps noise in the last digits from choosing between tests that tie.
    """
    objective = np.zeros(len(merit))
    merits = np.clip(np.fmax(merit[free], -np.inf), -1e300, 1e300)
    ranked = np.sort(merits)
    top = ranked[-1]
    if len(lesser := ranked[: ranked.searchsorted(top)]):
        unit = top - lesser[min(len(ranked) // 2, len(lesser) - 1)]
        with np.errstate(over="ignore"):
            scaled = np.maximum(1 + (merits - top) / unit, _FLOOR)
        objective[free] = np.rint(scaled / _GRAIN) * _GRAIN
    return objective


def favouring(objective: Floats, wanted: Mask, swaps: int) -> Floats:
    """An objective in which one more wanted item outweighs what so many swaps could gain."""
    return objective - ~wanted * (swaps * np.ptp(objective) + 1)
