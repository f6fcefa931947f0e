"""How long a shadow test should be, when the real one may stop early."""

import numpy as np

from ogive._core.arrays import Floats, Mask
from ogive.cohort import Cohort, standard_errors
from ogive.rules.stopping.settings import Stop

#: The best items go first, so the rest are expected to add only this share as much.
_SLOWING = 0.5


def wanted_lengths(cohort: Cohort, stop: Stop, closing: Mask) -> Floats:
    """One more item for those `closing`; else what the target SE seems to need; else infinity.

    A plan that is too long commits to items that turn out not to be needed, and one that is too
    short may leave a passage, or a place in the order, before the test has had enough from it.
    """
    more = np.full(len(cohort), np.inf)
    if stop.se:
        with np.errstate(all="ignore"):
            precision = cohort.se**-2
            gained = precision - standard_errors(cohort.prior.covariances) ** -2
            lacking = stop.targets(cohort.prior.traits) ** -2 - precision
            pace = _SLOWING * gained / cohort.answered[:, None]
            more = np.select([lacking <= 0, pace > 0], [0, lacking / pace], np.inf).max(axis=1)
    more = np.maximum(np.ceil(more), np.maximum(stop.min_items - cohort.answered, 1))
    return np.where(closing, 1.0, more) + cohort.given.astype(float)  # type: ignore[no-any-return]
