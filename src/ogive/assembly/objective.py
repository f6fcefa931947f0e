"""From a criterion's merits, of any sign and size, to an objective that a solver can work with."""

import numpy as np

from ogive._core.arrays import Floats, Ints, Mask

#: How far short of the best a test's objective may fall, for each item that is still to be chosen.
GAP = 1e-4
#: The gap that still finds the exact best when each item is worth 1.
ONE_ITEM = 0.9

_FLOOR = -100.0
_GRAIN = 2.0**-26


def objective_of(merit: Floats, free: Mask) -> Floats:
    """In each row, the free items' merits, scaled so that the best is 1 and the median 0.

    Tests of one length rank the same either way. Outliers are held at a floor, and rounding to a
    grain keeps noise in the last digits from choosing between tests that tie.
    """
    merits = np.where(free, np.clip(np.fmax(merit, -np.inf), -1e300, 1e300), np.inf)
    ranked, rows, count = np.sort(merits), np.arange(len(merit)), free.sum(axis=1)
    top = ranked[rows, count - 1, None]
    lesser = (ranked < top).sum(axis=1)
    with np.errstate(all="ignore"):
        unit = top - ranked[rows, np.minimum(count // 2, lesser - 1), None]
        scaled = np.maximum(1 + (merits - top) / unit, _FLOOR)
    return np.where(free & (lesser > 0)[:, None], np.rint(scaled / _GRAIN) * _GRAIN, 0)


def favouring(objective: Floats, wanted: Mask, swaps: Ints | int) -> Floats:
    """Rows in which one more wanted item outweighs what so many swaps could gain."""
    penalty: Floats = swaps * np.ptp(objective, axis=1) + 1
    return objective - ~wanted * penalty[:, None]
