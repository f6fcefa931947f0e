"""The [unanswered] table: what becomes of an item that got no answer."""

from typing import Literal

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.settings import Settings
from ogive.content.marking import Marking
from ogive.irt import SKIPPED, TIMED_OUT, UNANSWERED

Policy = Literal["ignore", "wrong"]


class Unanswered(Settings):
    """By default an item with a key counts as wrong, and any other is left out of the score.

    Nothing shows that it was not a question that a platform marks, unless it is a rating scale.
    So by default it is also *in doubt*, as are the items that a test cut short did not reach: a
    decision must stand however badly they would have gone.
    """

    skipped: Policy | None = None
    timed_out: Policy | None = None
    not_reached: Literal["ignore"] | None = None

    def scored(self, marking: Marking, items: Ints, responses: Ints) -> tuple[Ints, Mask | None]:
        """The responses with SKIPPED and TIMED_OUT as they are scored, and any left in doubt."""
        if responses.min(initial=0) >= UNANSWERED:
            return responses, None
        assert marking.bank is not None
        scored, doubtful = np.maximum(responses, UNANSWERED), np.zeros(responses.shape, bool)
        keyed, counts = marking.keyed[items], marking.bank.scored[items]
        for code, policy in ((SKIPPED, self.skipped), (TIMED_OUT, self.timed_out)):
            missed = (responses == code) & counts
            if policy is None:
                scored[missed & keyed] = 0
                doubtful |= missed & ~keyed & ~marking.scales[items]
            elif policy == "wrong":
                scored[missed] = 0
        return scored, doubtful
