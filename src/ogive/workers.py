"""Running blocks of work on an executor, in order and with bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
        with ThreadPoolExecutor(cores()) as threads:
            yield from in_order(work, chain(opening, tasks), threads, ahead)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(work, task))
            if len(pending) >= (ahead or 4 * cores()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
