"""Running blocks of work on an executor, in order and with bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_own = threading.local()


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads(ThreadPoolExecutor):
    """One for each core. A block that ends in an error, or in Ctrl-C, does not wait for them."""

    def __init__(self) -> None:
        self._abandoned = threading.Event()
        super().__init__(
            cores(), initializer=setattr, initargs=(_own, "abandoned", self._abandoned)
        )

    def __exit__(self, error: Any, *_: Any) -> None:
        if error:
            self._abandoned.set()
        self.shutdown(wait=not error, cancel_futures=bool(error))


def is_abandoned() -> bool:
    """Whether this is one of `Threads` whose results are no longer awaited."""
    return hasattr(_own, "abandoned") and _own.abandoned.is_set()


def stop_if_abandoned() -> None:
    """Long tasks call this often, so that they do not run on after Ctrl-C."""
    if is_abandoned():
        raise CancelledError


def interruptibly(work: Callable[[], Result]) -> Result:
    """Make a long call into compiled code, in such a way that Ctrl-C need not wait for it."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    with Threads() as threads:
        return _result(threads.submit(work))


def spans(start: int, stop: int, size: int) -> Iterator[range]:
    """Consecutive ranges of at most `size` that cover start to stop."""
    return (range(first, min(first + size, stop)) for first in range(start, stop, size))


def in_order(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    executor: Executor | None = None,
    ahead: int = 0,
) -> Iterator[Result]:
    """`map`, on threads unless given an executor, with at most `ahead` tasks in flight."""
    tasks = iter(tasks)
    if executor is None:
        opening = list(islice(tasks, 2))
        if len(opening) < 2:
            yield from map(work, opening)
            return
        with Threads() as threads:
            yield from in_order(work, chain(opening, tasks), threads, ahead)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(work, task))
            if len(pending) >= (ahead or 4 * cores()):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def _result(future: Future[Result]) -> Result:
    # Ctrl-C does not end a wait that has no timeout: on Windows, or once polars is loaded.
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()
