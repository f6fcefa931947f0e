"""The recursion, against a sum over every response pattern."""

from itertools import product

import numpy as np
import pytest

from ogive.irt.sum_scores import lord_wingersky, rest_scores

CATEGORIES = np.array([2, 4, 3, 2, 3])
P = np.random.default_rng(1).random((3, 5, 4)) * (np.arange(4) < CATEGORIES[:, None])
P /= P.sum(axis=2, keepdims=True)


def enumerated(items):
    found = np.zeros((len(P), 1 + sum(CATEGORIES[items] - 1)))
    for pattern in product(*map(range, CATEGORIES[items])):
        found[:, sum(pattern)] += P[:, items, pattern].prod(axis=1)
    return found


def test_the_sum_of_mixed_items_at_once_or_in_stages():
    assert lord_wingersky(P, CATEGORIES) == pytest.approx(enumerated([0, 1, 2, 3, 4]))
    first = lord_wingersky(P[:, :2], CATEGORIES[:2])
    assert lord_wingersky(P[:, 2:4], CATEGORIES[2:4], first) == pytest.approx(
        enumerated([0, 1, 2, 3])
    )


def test_the_sum_without_each_item():
    for item, found in zip(range(5), rest_scores(P, CATEGORIES), strict=True):
        assert found == pytest.approx(enumerated([i for i in range(5) if i != item]))
    assert next(rest_scores(P[:, :1], CATEGORIES[:1])).tolist() == [[1.0]] * 3
