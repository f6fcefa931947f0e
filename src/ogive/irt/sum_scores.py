"""The distribution of the sum score at given abilities, by Lord and Wingersky's recursion."""

from collections.abc import Iterator

import numpy as np

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import kernel

_LANES = 32  # points at once: enough to vectorise, and few enough to stay in the cache


def lord_wingersky(probabilities: Floats, categories: Ints, start: Floats | None = None) -> Floats:
    """(points, sums): the probability of each sum of categories, counted from 0.

    `probabilities` is (points, items, categories), as `Bank.probabilities` gives it, and
    `categories` has each item's number of them. `start` is the result for earlier items.
    """
    start = np.ones((len(probabilities), 1)) if start is None else np.ascontiguousarray(start)
    by_category = np.ascontiguousarray(probabilities.mT)  # which is how a bank lays them out
    return _add_items(start, by_category, categories.astype(np.int64))


def rest_scores(
    probabilities: Floats, categories: Ints, start: Floats | None = None
) -> Iterator[Floats]:
    """For each item in turn, the distribution of the sum of all the others."""
    if len(categories) == 1:
        yield np.ones((len(probabilities), 1)) if start is None else start
        return
    # Halving shares the work: n log n items are added in all, instead of n squared.
    halves = slice(len(categories) // 2), slice(len(categories) // 2, None)
    for own, other in (halves, halves[::-1]):
        others = lord_wingersky(probabilities[:, other], categories[other], start)
        yield from rest_scores(probabilities[:, own], categories[own], others)


@kernel
def _add_items(start: Floats, probabilities: Floats, categories: Ints) -> Floats:
    out = np.empty((len(start), start.shape[1] + categories.sum() - len(categories)))
    old, new = np.zeros((out.shape[1], _LANES)), np.zeros((out.shape[1], _LANES))
    chances = np.zeros(_LANES)
    for first in range(0, len(start), _LANES):
        size, lanes = start.shape[1], min(_LANES, len(start) - first)
        for lane in range(lanes):
            for total in range(size):
                old[total, lane] = start[first + lane, total]
        for item in range(len(categories)):
            new[: size + categories[item] - 1].fill(0.0)
            for category in range(categories[item]):
                for lane in range(lanes):
                    chances[lane] = probabilities[first + lane, category, item]
                shifted = new[category:]
                for total in range(size):
                    for lane in range(len(chances)):
                        shifted[total, lane] += chances[lane] * old[total, lane]
            old, new, size = new, old, size + categories[item] - 1
        for lane in range(lanes):
            for total in range(size):
                out[first + lane, total] = old[total, lane]
    return out
