"""How everything is timed: after warm-up, by the wall clock, the best of a few runs."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter

import ogive

WORKLOADS = Path(__file__).parent / "workloads"
# A process inherits its parent's peak memory, so commands start from this small one.
LAUNCH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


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
    # Every count gets the best of a few runs, since a larger one may be the first to need a kernel.
    while (taken := seconds(lambda: run(count), clock=clock)) < span / 2:  # noqa: B023
        count = int(count * min(10, span / taken)) + 1
    return count / taken


def with_peak_memory(command, **options):
    """What a command prints, and the most megabytes that it used."""
    launch = [sys.executable, "-S", "-c", LAUNCH, *command]
    output = subprocess.run(launch, check=True, capture_output=True, text=True, **options).stdout
    *printed, peak = output.splitlines()
    return "\n".join(printed), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
