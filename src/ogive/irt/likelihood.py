"""The log-likelihood of one pattern at many abilities at once, in loops that vectorise."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import exponential, inlined, kernel, leaf
from ogive.irt.families import TOP, floor_of, multiply, widened

# The two products of a `Product` are folded into its log before they can leave this much range.
_BITS = 900
#: The rows that `likelihood_parts` works in.
WORK_ROWS = 6


@kernel
def log_likelihood_at(
    curves: Floats, slopes: Floats, items: Ints, responses: Ints, nodes: Floats
) -> Floats:
    """The log-likelihood at each column of `nodes` (traits, nodes). Negative responses are gaps."""
    size = nodes.shape[1]
    work, logs = np.empty((WORK_ROWS, size)), np.empty(size)
    constant = likelihood_parts(curves, slopes, items, responses, nodes, size, work)
    for g in range(size):
        logs[g] = constant + work[0, g] + math.log(work[1, g] / work[2, g])
    return logs


@inlined
def project_nodes(slopes: Floats, item: int, nodes: Floats, z: Floats) -> None:
    """Fill `z` with the item's a·θ at the first columns of `nodes`."""
    traits, started = slopes.shape[1], False
    for trait in range(traits):
        a, axis = slopes[item, trait], nodes[trait]
        if a != 0 or (trait == traits - 1 and not started):
            for g in range(len(z)):
                z[g] = a * axis[g] + (z[g] if started else 0.0)
            started = True


@kernel
def chances_at(curves: Floats, item: int, category: int, z: Floats) -> Floats:
    """One answer's probability at each z."""
    log, above, below = np.zeros(len(z)), np.ones(len(z)), np.ones(len(z))
    constant = multiply(curves, item, category, z, (log, above, below, np.empty((2, len(z)))))
    for g in range(len(z)):
        above[g] *= exponential(constant + log[g]) / below[g]
    return above


@leaf
def likelihood_parts(
    curves: Floats,
    slopes: Floats,
    items: Ints,
    responses: Ints,
    nodes: Floats,
    size: int,
    work: Floats,
) -> float:
    """The likelihood at the first `size` nodes, as exp(returned + work[0])·work[1]/work[2].

    That ratio is from 1e-271 to 1.
    """
    log, above, below, z = work[0, :size], work[1, :size], work[2, :size], work[3, :size]
    product = log, above, below, work[4:WORK_ROWS]
    for g in range(size):
        log[g], above[g], below[g] = 0.0, 1.0, 1.0
    constant, bits = 0.0, 0
    for position in range(len(items)):
        item, category = widened(items[position]), widened(responses[position])
        if category < 0:
            continue
        project_nodes(slopes, item, nodes, z)
        floor = floor_of(curves, item, category)
        needed = 2 - math.frexp(floor)[1] if floor else 2 if curves[item, TOP] == 1 else 8
        bits += needed
        if bits > _BITS:
            bits = needed
            for g in range(size):
                log[g] += math.log(above[g] / below[g])
                above[g] = below[g] = 1.0
        constant += multiply(curves, item, category, z, product)
    return constant
