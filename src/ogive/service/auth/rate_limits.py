"""Limits on how often one address may do something. Each worker keeps its own."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock

from ogive.service.errors import TooManyRequests

_MAX_TRACKED = 10_000


class RateLimit:
    """`burst` at once, and then one every `seconds`."""

    def __init__(
        self, burst: int, seconds: float, message: str, clock: Callable[[], float]
    ) -> None:
        self._burst, self._seconds, self._message, self._clock = burst, seconds, message, clock
        # When each caller's whole allowance will be back.
        self._restored_at: OrderedDict[Hashable, float] = OrderedDict()
        self._mutex = Lock()

    def check(self, who: Hashable) -> None:
        """Refuse a caller who has nothing left, and spend nothing."""
        used = self._restored_at.get(who, 0) - self._clock()
        if (wait := used - (self._burst - 1) * self._seconds) > 0:
            raise TooManyRequests(self._message, wait)

    def spend(self, who: Hashable) -> None:
        with self._mutex:
            self.check(who)
            restored_at = max(self._restored_at.get(who, 0), self._clock())
            self._restored_at[who] = restored_at + self._seconds
            self._restored_at.move_to_end(who)
            if len(self._restored_at) > _MAX_TRACKED:
                self._restored_at.popitem(last=False)
