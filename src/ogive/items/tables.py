"""The models evaluated for whole arrays: z has one row an ability and one column an item."""

import math

import numpy as np

from ogive.arrays import Floats
from ogive.compiled import kernel
from ogive.items.models import TOP, probability, project, terms, weight, weight_derivatives


@kernel
def projections(slopes: Floats, theta: Floats) -> Floats:
    """z = a·θ. Unlike a matrix product, its rounding does not depend on the number of rows."""
    z = np.empty((len(theta), len(slopes)))
    for row in range(len(theta)):
        for item in range(len(slopes)):
            z[row, item] = project(slopes, item, theta, row)
    return z


@kernel
def probabilities(curves: Floats, z: Floats, categories: int) -> Floats:
    """(abilities, items, categories), 0 for categories that an item lacks."""
    out = np.zeros((z.shape[0], z.shape[1], categories))
    for row in range(z.shape[0]):
        for item in range(z.shape[1]):
            for category in range(int(curves[item, TOP]) + 1):
                out[row, item, category] = probability(curves, item, category, z[row, item])
    return out


@kernel
def log_terms(curves: Floats, z: Floats, categories: int, order: int) -> Floats:
    """A derivative of log P, (abilities, items, categories); 0 for categories an item lacks."""
    out = np.zeros((z.shape[0], z.shape[1], categories))
    for row in range(z.shape[0]):
        for item in range(z.shape[1]):
            for category in range(int(curves[item, TOP]) + 1):
                found = terms(curves, item, category, z[row, item])
                value = found[order + 1] if order else found[0] + math.log(found[1])
                out[row, item, category] = value
    return out


@kernel
def weights(curves: Floats, z: Floats) -> Floats:
    out = np.empty(z.shape)
    for row in range(z.shape[0]):
        for item in range(z.shape[1]):
            out[row, item] = weight(curves, item, z[row, item])
    return out


@kernel
def weight_terms(curves: Floats, z: Floats, order: int) -> Floats:
    """The first or second derivative of w."""
    out = np.empty(z.shape)
    for row in range(z.shape[0]):
        for item in range(z.shape[1]):
            out[row, item] = weight_derivatives(curves, item, z[row, item])[order - 1]
    return out


@kernel
def weight_peaks(curves: Floats, reach: Floats) -> Floats:
    """The z at which each item's w is highest, given an interval (items, 2) that holds it."""
    peaks = np.zeros(len(curves))
    for item in range(len(curves)):
        low, high = reach[item, 0], reach[item, 1]
        cells = min(int((high - low) * 4 * curves[item, TOP]) + 1, 100_000)
        step, highest = (high - low) / cells, -1.0
        rising = False
        for cell in range(cells + 1):
            right = low + cell * step
            was_rising, rising = rising, weight_derivatives(curves, item, right)[0] > 0
            if was_rising and not rising:
                left = right - step
                for _ in range(48):
                    middle = (left + right) / 2
                    if weight_derivatives(curves, item, middle)[0] > 0:
                        left = middle
                    else:
                        right = middle
                if weight(curves, item, right) > highest:
                    highest, peaks[item] = weight(curves, item, right), right
    return peaks
