"""Writes that arrive together are worked out in one thread, and share one transaction.

With a thread for each, they would hand each other the GIL at every kernel and every call to the
database, which costs more than the work itself.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Lock
from typing import Any, Generic, TypeVar

Write = TypeVar("Write")
Result = TypeVar("Result")

#: It yields a write, and is sent whether that was stored. If not, it may yield another.
#: What it does once a write is stored must be quick, as the next commit waits for that.
Job = Generator[Write, bool, Result]

#: One thread has so many seconds for so many jobs. After that, each of the rest gets its own.
_PATIENCE, _JOBS_PER_ROUND = 0.02, 32
_THREADS = 40


class _Task(Generic[Write]):
    """A job under way: the write that it last yielded, and what became of that."""

    write: Write

    def __init__(self, job: Job[Write, Any]) -> None:
        self.job = job
        self.future: Future[Any] = Future()
        self.outcome: Any = None
        self.future.set_running_or_notify_cancel()  # A caller who leaves does not undo it.

    def advance(self) -> bool:
        """Whether it has a write to commit. If not, it is over."""
        try:
            self.write = self.job.send(self.outcome)
            return True
        except StopIteration as end:
            self.future.set_result(end.value)
        except BaseException as error:
            self.future.set_exception(error)
        return False


class GroupCommit(Generic[Write]):
    """`commit` takes several writes, and says of each whether it was stored.

    Nobody waits for a batch to fill: it is whatever arrived while the last was being committed.
    One of `outages` fails a whole batch, and every job that waited for it, as each later batch
    could take as long again. Any other error fails only the job that caused it.
    """

    def __init__(
        self,
        commit: Callable[[Sequence[Write]], Sequence[bool]],
        outages: tuple[type[Exception], ...],
    ) -> None:
        self._commit, self._outages, self._mutex = commit, outages, Lock()
        self._committer, self._workers = ThreadPoolExecutor(1), ThreadPoolExecutor(_THREADS)
        self._jobs: deque[_Task[Write]] = deque()
        self._writes: deque[_Task[Write]] = deque()
        self._is_running = False

    def submit(self, job: Job[Write, Result]) -> Future[Result]:
        """For the event loop, which must not wait for the job."""
        self._add(self._jobs, task := _Task(job))
        return task.future

    def run(self, job: Job[Write, Result]) -> Result:
        """For a caller with a thread of its own, in which the job begins."""
        self._advance(task := _Task(job))
        return task.future.result()  # type: ignore[no-any-return]

    def _advance(self, task: _Task[Write]) -> None:
        if task.advance():
            self._add(self._writes, task)

    def _add(self, queue: deque[_Task[Write]], task: _Task[Write]) -> None:
        with self._mutex:
            queue.append(task)
            if not self._is_running:
                self._committer.submit(self._run_round)
                self._is_running = True

    def _run_round(self) -> None:
        try:
            if self._jobs:
                self._work_out_jobs()
            if self._writes:
                self._commit_writes()
        finally:
            with self._mutex:
                self._is_running = bool(self._jobs or self._writes)
                if self._is_running:
                    self._committer.submit(self._run_round)

    def _work_out_jobs(self) -> None:
        """A job that is slow holds up the others for a moment only, and joins a later commit."""
        if wait([self._workers.submit(self._advance_in_turn)], _PATIENCE).not_done:
            for task in _taken(self._jobs):
                self._workers.submit(self._advance, task)

    def _advance_in_turn(self) -> None:
        for task in _taken(self._jobs, _JOBS_PER_ROUND):
            self._advance(task)

    def _commit_writes(self) -> None:
        batch = list(_taken(self._writes))
        try:
            outcomes = self._outcomes([task.write for task in batch])
        except self._outages as error:
            batch += [*_taken(self._writes), *_taken(self._jobs)]
            outcomes = [error] * len(batch)
        for task, outcome in zip(batch, outcomes, strict=True):
            task.outcome = outcome
            if isinstance(outcome, BaseException):
                task.future.set_exception(outcome)
            elif outcome:
                self._advance(task)
            else:
                self._jobs.appendleft(task)  # First, so that it does not lose again.

    def _outcomes(self, writes: Sequence[Write]) -> Sequence[bool | BaseException]:
        try:
            return self._commit(writes)
        except self._outages:
            raise
        except BaseException as error:
            if len(writes) == 1:
                return [error]
        return [self._outcomes([write])[0] for write in writes]


def _taken(queue: deque[_Task[Write]], most: int | None = None) -> Iterator[_Task[Write]]:
    """By default as many as it has now. Other threads may add to it, or take from it, meanwhile."""
    with suppress(IndexError):
        for _ in range(most or len(queue)):
            yield queue.popleft()
