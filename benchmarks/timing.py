"""How everything is timed: after warm-up, by the wall clock, the best of a few runs."""

from pathlib import Path
from time import perf_counter

import ogive

WORKLOADS = Path(__file__).parent / "workloads"


def workload(name):
    return ogive.read_bank(WORKLOADS / f"{name}.csv")


def seconds(work, repeats=3, clock=perf_counter):
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def rate(run, span=0.7, clock=perf_counter):
    """How many units per second `run(count)` does, with a count that takes about `span` seconds."""
    count = 1
    run(count)
    while (taken := seconds(lambda: run(count), 1, clock)) < span / 2:  # noqa: B023
        count = int(count * min(10, span / taken)) + 1
    return count / seconds(lambda: run(count), clock=clock)
