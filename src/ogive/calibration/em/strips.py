"""A table with a column for each node, held as (strips, rows, `LANES`).

A block of people goes through one strip of nodes at a time. A strip stays in the processor's cache
where the whole table of a large bank would not. A run is one person's rows for one trait.
"""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints, aligned
from ogive._core.compilation.vectors import LANES, load, plus, store, times
from ogive._core.compiled import leaf, summing


def blank_strips(rows: int, size: int) -> Floats:
    strips = aligned(rows, size).reshape(-1, rows, LANES)
    strips.fill(0.0)
    return strips


def in_strips(table: Floats) -> Floats:
    """From a (rows, nodes) table."""
    strips = blank_strips(*table.shape)
    strips[:] = table.reshape(len(table), -1, LANES).swapaxes(0, 1)
    return strips


def in_rows(strips: Floats) -> Floats:
    return strips.swapaxes(0, 1).reshape(strips.shape[1], -1)


@summing
def rescale(mass: Floats) -> float:
    """Make `mass` sum to one, and give the log of what it summed to."""
    total = 0.0
    for g in range(len(mass)):
        total += mass[g]
    factor = 1 / total
    for g in range(len(mass)):
        mass[g] *= factor
    return math.log(total)


@leaf
def multiply_runs(
    table: Floats, offsets: Ints, rows: Ints, most: int, start: Floats, masses: Floats,
    logs: Floats, waiting: Ints,
) -> None:  # fmt: skip
    """Give each run the product of `start` and its rows, rescaled after every `most` of them and at
    the end, and the log of the factor that was taken out. `waiting` is room for a list of runs."""
    strips, count, done = len(table), len(offsets) - 1, 0
    for run in range(count):
        waiting[run], logs[run] = run, 0.0
    while count:
        for strip in range(strips):
            own = table[strip]
            for run in waiting[:count]:
                product = load(masses, run * strips + strip) if done else load(start, strip)
                first = offsets[run] + done
                for at in range(np.uint64(first), np.uint64(min(first + most, offsets[run + 1]))):
                    product = times(product, load(own, rows[at]))
                store(masses, run * strips + strip, product)
        unfinished, count, done = waiting[:count], 0, done + most
        for run in unfinished:
            logs[run] += rescale(masses[run])
            waiting[count] = run
            count += offsets[run] + done < offsets[run + 1]


@leaf
def add_runs(counts: Floats, offsets: Ints, rows: Ints, masses: Floats, spans: Ints) -> None:
    """Add each run's masses, within its span of whole strips, to each of its rows."""
    for strip in range(len(counts)):
        own = counts[strip]
        for run in range(len(offsets) - 1):
            if spans[run, 0] <= strip * LANES < spans[run, 1]:
                mass = load(masses, run * len(counts) + strip)
                for at in range(np.uint64(offsets[run]), np.uint64(offsets[run + 1])):
                    store(own, rows[at], plus(load(own, rows[at]), mass))
