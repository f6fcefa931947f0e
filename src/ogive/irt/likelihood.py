"""The log-likelihood of one pattern at many abilities at once, in loops that vectorise."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel
from ogive.irt.families import TOP, floor_of, multiply, widened

# The two products of a `Product` are folded into its log before they can leave this much range.
_BITS = 900


@kernel
def log_likelihood_at(
    curves: Floats, slopes: Floats, items: Ints, responses: Ints, nodes: Floats
) -> Floats:
    """The log-likelihood at each column of `nodes` (traits, nodes). Negative responses are gaps."""
    log, factor = likelihood_parts(curves, slopes, items, responses, nodes)
    for g in range(len(log)):
        log[g] += math.log(factor[g])
    return log


@kernel
def likelihood_parts(
    curves: Floats, slopes: Floats, items: Ints, responses: Ints, nodes: Floats
) -> tuple[Floats, Floats]:
    """(log, factor): the likelihood is factor·exp(log), with factor from 1e-271 to 1."""
    traits, size = nodes.shape
    log, above, below, rows = np.zeros(size), np.ones(size), np.ones(size), np.empty((3, size))
    z, product = rows[0], (log, above, below, rows[1:])
    constant, bits = 0.0, 0
    for position in range(len(items)):
        item, category = widened(items[position]), widened(responses[position])
        if category < 0:
            continue
        started = False
        for trait in range(traits):
            a, axis = slopes[item, trait], nodes[trait]
            if a != 0 or (trait == traits - 1 and not started):
                for g in range(size):
                    z[g] = a * axis[g] + (z[g] if started else 0.0)
                started = True
        floor = floor_of(curves, item, category)
        needed = 2 - math.frexp(floor)[1] if floor else 2 if curves[item, TOP] == 1 else 8
        bits += needed
        if bits > _BITS:
            bits = needed
            for g in range(size):
                log[g] += math.log(above[g] / below[g])
                above[g] = below[g] = 1.0
        constant += multiply(curves, item, category, z, product)
    for g in range(size):
        log[g] += constant
        above[g] /= below[g]
    return log, above
