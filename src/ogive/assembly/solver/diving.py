"""A good solution without a search: round the relaxation one column at a time."""

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.errors import InputError
from ogive.assembly.solver.highs import Highs, OutOfTime
from ogive.assembly.solver.program import WHOLE


def dive(relaxation: Highs, sizes: Floats, deadline: float) -> Floats | None:
    """A point whose first `len(sizes)` columns are whole, or None at a dead end.

    Large columns go first, which leaves the small ones to even out what rounding has upset.
    """
    try:
        x = relaxation.solve(deadline)
        while x is not None:
            own = x[: len(sizes)]
            if not len(split := np.flatnonzero(np.abs(own - own.round()) >= WHOLE)):
                return x
            column = int(split[(own * sizes)[split].argmax()])
            for value in (1, 0):
                relaxation.fix(column, value)
                if (x := relaxation.solve(deadline)) is not None:
                    break
    except (InputError, OutOfTime):
        pass  # HiGHS has lost its precision, or the time is up. A search may still succeed.
    return None
