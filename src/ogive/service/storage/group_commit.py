"""Threads that write at about the same time share one transaction, and one wait for the disk."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class _Waiter(Generic[T]):
    """`wake` is released when its write is done, or when it is to lead the next batch."""

    def __init__(self, write: T) -> None:
        self.write, self.wake = write, Lock()
        self.outcome: bool | BaseException | None = None
        self.wake.acquire()


class GroupCommit(Generic[T]):
    """`commit` takes several writes, and says of each whether it was stored.

    Nobody waits for a batch to fill: it is whatever arrived while the last was being committed.
    One of `outages` fails a whole batch. Any other error fails only the write that caused it.
    """

    def __init__(
        self, commit: Callable[[Sequence[T]], Sequence[bool]], outages: tuple[type[Exception], ...]
    ) -> None:
        self._commit, self._outages, self._mutex = commit, outages, Lock()
        self._waiting: list[_Waiter[T]] = []
        self._has_leader = False

    def submit(self, write: T) -> bool:
        """Returns once the write is committed or refused."""
        own = _Waiter(write)
        with self._mutex:
            self._waiting.append(own)
            must_wait, self._has_leader = self._has_leader, True
        if must_wait:
            own.wake.acquire()
        if own.outcome is None:
            self._lead(own)
        if isinstance(own.outcome, BaseException):
            raise own.outcome
        return bool(own.outcome)

    def _lead(self, own: _Waiter[T]) -> None:
        with self._mutex:
            batch, self._waiting = self._waiting, []
        outcomes = self._outcomes([waiter.write for waiter in batch])
        with self._mutex:
            self._has_leader = bool(self._waiting)
            if self._waiting:
                self._waiting[0].wake.release()
        for at, waiter in enumerate(batch):
            waiter.outcome = outcomes[at]
            if waiter is not own:
                waiter.wake.release()

    def _outcomes(self, writes: Sequence[T]) -> Sequence[bool | BaseException]:
        try:
            return self._commit(writes)
        except BaseException as error:
            if len(writes) == 1 or isinstance(error, self._outages):
                return [error] * len(writes)
        return [self._outcomes([write])[0] for write in writes]
