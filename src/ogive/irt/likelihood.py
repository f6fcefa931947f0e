"""The log-likelihood of one pattern at many abilities at once, in loops that vectorise."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import decay, kernel, leaf
from ogive.irt.models import (
    CUMULATIVE,
    FAMILY,
    FIRST_INTERCEPT,
    INTERCEPT,
    LOGISTIC,
    LOWER,
    SOFTMAX,
    TOP,
    UPPER,
    WEIGHT,
    band_factor,
    floor_of,
)

# The likelihood is held as exp(log)·above/below, so that a node costs one logarithm, not one an
# item. The two products are folded into the log before they can leave this many bits of range.
_BITS = 900


@leaf
def _times_sigmoid(z: Floats, sign: float, intercept: float, log: Floats, below: Floats) -> None:
    for g in range(len(z)):
        x = sign * (z[g] + intercept)
        log[g] += min(x, 0.0)
        below[g] *= 1 + decay(x)


@leaf
def _times_floored(
    z: Floats,
    sign: float,
    intercept: float,
    floor: float,
    span: float,
    above: Floats,
    below: Floats,
) -> None:
    for g in range(len(z)):
        x = sign * (z[g] + intercept)
        small = decay(x)
        above[g] *= floor * (1 + small) + span * (1.0 if x > 0 else small)
        below[g] *= 1 + small


@kernel
def _times_softmax(
    curves: Floats, item: int, category: int, z: Floats, log: Floats, below: Floats
) -> None:
    peak, total = np.zeros(len(z)), np.zeros(len(z))
    for c in range(1, int(curves[item, TOP]) + 1):
        w, intercept = curves[item, 2 * c + WEIGHT], curves[item, 2 * c + INTERCEPT]
        for g in range(len(z)):
            peak[g] = max(peak[g], w * z[g] + intercept)
    for c in range(int(curves[item, TOP]) + 1):
        w, intercept = curves[item, 2 * c + WEIGHT], curves[item, 2 * c + INTERCEPT]
        for g in range(len(z)):
            total[g] += decay(w * z[g] + intercept - peak[g])
    w, intercept = curves[item, 2 * category + WEIGHT], curves[item, 2 * category + INTERCEPT]
    for g in range(len(z)):
        log[g] += w * z[g] + intercept - peak[g]
        below[g] *= total[g]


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
    log, z, above, below = np.zeros(size), np.zeros(size), np.ones(size), np.ones(size)
    constant, bits = 0.0, 0
    for position in range(len(items)):
        item, category = items[position], responses[position]
        if category < 0:
            continue
        started = False
        for trait in range(traits):
            a, axis = slopes[item, trait], nodes[trait]
            if a != 0 or (trait == traits - 1 and not started):
                for g in range(size):
                    z[g] = a * axis[g] + (z[g] if started else 0.0)
                started = True
        family = curves[item, FAMILY]
        floor = floor_of(curves, item, category)
        needed = 7 if family == SOFTMAX else (2 - math.frexp(floor)[1] if floor else 2)
        bits += needed
        if bits > _BITS:
            bits = needed
            for g in range(size):
                log[g] += math.log(above[g] / below[g])
                above[g] = below[g] = 1.0
        if family == LOGISTIC:
            sign, intercept = (1.0 if category else -1.0), curves[item, FIRST_INTERCEPT]
            span = curves[item, UPPER] - curves[item, LOWER]
            if floor > 0:
                _times_floored(z, sign, intercept, floor, span, above, below)
            else:
                _times_sigmoid(z, sign, intercept, log, below)
                constant += math.log(span) if span < 1 else 0.0
        elif family == CUMULATIVE:
            if category > 0:
                _times_sigmoid(z, 1.0, curves[item, 2 * category + INTERCEPT], log, below)
            if category < curves[item, TOP]:
                _times_sigmoid(z, -1.0, curves[item, 2 * category + FIRST_INTERCEPT], log, below)
            constant += math.log(band_factor(curves, item, category))
        elif family == SOFTMAX:
            _times_softmax(curves, item, category, z, log, below)
    for g in range(size):
        log[g] += constant
        above[g] /= below[g]
    return log, above
