"""The models evaluated for whole arrays: z has one row per ability and one column per item."""

import math

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel, leaf
from ogive.irt.families import (
    FAMILY,
    FIRST_INTERCEPT,
    LOGISTIC,
    LOWER,
    TOP,
    UPPER,
    binary_probabilities,
    binary_scores,
    probability,
    terms,
    weight,
    weight_derivatives,
)

#: What `logistic_columns` returns.
Columns = tuple[Floats, Floats, Floats, Ints]


@kernel
def projections(slopes: Floats, theta: Floats) -> Floats:
    """z = a·θ. Unlike a matrix product, its rounding does not depend on the number of rows."""
    z = np.zeros((len(theta), len(slopes)))
    by_trait = np.empty((slopes.shape[1], len(slopes)))
    for item in range(len(slopes)):
        for trait in range(len(by_trait)):
            by_trait[trait, item] = slopes[item, trait]
    for row in range(len(theta)):
        for trait in range(len(by_trait)):
            ability = theta[row, trait]
            for item in range(len(slopes)):
                z[row, item] += by_trait[trait, item] * ability
    return z


@leaf
def fill_projections(by_trait: Floats, ability: Floats, z: Floats) -> None:
    """At one ability, from slopes with one row per trait."""
    for trait in range(len(by_trait)):
        slopes, along = by_trait[trait], ability[trait]
        for item in range(len(z)):
            z[item] = slopes[item] * along + (z[item] if trait else 0.0)


@kernel
def logistic_columns(curves: Floats) -> Columns:
    """Intercepts and asymptotes side by side, so that a loop over items vectorises.

    Such a loop treats every item as logistic, and is then corrected for the others, listed last.
    """
    columns, others, count = np.empty((3, len(curves))), np.empty(len(curves), np.int64), 0
    for item in range(len(curves)):
        columns[0, item] = curves[item, FIRST_INTERCEPT]
        columns[1, item], columns[2, item] = curves[item, LOWER], curves[item, UPPER]
        others[count] = item
        count += curves[item, FAMILY] != LOGISTIC
    return columns[0], columns[1], columns[2], others[:count]


@kernel
def probabilities(curves: Floats, z: Floats, categories: int) -> Floats:
    """(abilities, categories, items), 0 for categories that an item lacks."""
    out, columns = np.zeros((len(z), categories, len(curves))), logistic_columns(curves)
    for row in range(len(z)):
        fill_probabilities(curves, columns, z[row], out[row])
    return out


@leaf
def fill_probabilities(curves: Floats, columns: Columns, z: Floats, out: Floats) -> None:
    """At one ability. Past the second, the categories that an item lacks are left alone."""
    (intercept, lower, upper, others), wrong, right = columns, out[0], out[1]
    for item in range(len(curves)):
        x = z[item] + intercept[item]
        wrong[item], right[item] = binary_probabilities(x, lower[item], upper[item])
    for item in others:
        right[item] = 0.0
        for category in range(int(curves[item, TOP]) + 1):
            out[category, item] = probability(curves, item, category, z[item])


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
    out, columns = np.empty(z.shape), logistic_columns(curves)
    for row in range(len(z)):
        fill_weights(curves, columns, z[row], out[row:])
    return out


@kernel
def weights_at(
    curves: Floats, columns: Columns, by_trait: Floats, theta: Floats, factors: Floats
) -> Floats:
    """(abilities, items): each item's w times its factor."""
    out, z = np.empty((len(theta), len(curves))), np.empty(len(curves))
    for row in range(len(theta)):
        fill_projections(by_trait, theta[row], z)
        fill_weights(curves, columns, z, out[row:])
        for item in range(len(curves)):
            out[row, item] *= factors[item]
    return out


@leaf
def fill_weights(curves: Floats, columns: Columns, z: Floats, out: Floats) -> None:
    """At one ability, into the first row."""
    (intercept, lower, upper, others), w = columns, out[0]
    for item in range(len(curves)):
        right, wrong, _ = binary_scores(z[item] + intercept[item], lower[item], upper[item])
        w[item] = right * wrong
    for item in others:
        w[item] = weight(curves, item, z[item])


@kernel
def weight_terms(curves: Floats, z: Floats, order: int) -> Floats:
    """The first or second derivative of w."""
    out = np.empty(z.shape)
    for row in range(z.shape[0]):
        for item in range(z.shape[1]):
            out[row, item] = weight_derivatives(curves, item, z[row, item])[order - 1]
    return out


@kernel
def weight_peaks(curves: Floats, interval: Floats) -> Floats:
    """The z at which each item's w is highest, given an interval (items, 2) that holds it."""
    peaks = np.zeros(len(curves))
    for item in range(len(curves)):
        low, high = interval[item, 0], interval[item, 1]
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
