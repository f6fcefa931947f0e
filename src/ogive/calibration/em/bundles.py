"""Answers as rows of a table of probabilities, several items to a row where that saves work."""

from typing import Any, NamedTuple

import numpy as np

from ogive._core.arrays import Ints, Mask
from ogive._core.compiled import kernel
from ogive.calibration.model.answers import Answers
from ogive.quadrature.shared_grid.bundling import bundle_items

_BUNDLE_ROWS = 64


class Bundles(NamedTuple):
    """Answers as rows of a table. Where most people answer most items, a row stands for a pattern
    on several items at once; `members` says which (item, category) pairs each row multiplies."""

    offsets: Ints
    rows: Ints
    members: Any  # a sparse matrix

    @classmethod
    def of(cls, answers: Answers, uses: int = 32) -> "Bundles":
        """A row must serve about `uses` people, so that the table costs less than its use."""
        from scipy.sparse import csr_array

        counts, people = answers.counts, len(answers)
        count, width = counts.shape
        most = min(_BUNDLE_ROWS, people // uses)
        dense = most >= 4 and 2 * len(answers.values) > people * count
        # An item that some left out has a digit for that, before those of its categories.
        gaps = dense & (counts.sum(axis=1) < people)
        radices = (width - np.argmax(counts[:, ::-1] > 0, axis=1) + gaps).tolist()
        bundles, strides, sizes = bundle_items(radices, most if dense else 0)
        firsts, spread = np.cumsum([0, *sizes]), np.array(sizes)[bundles]
        item_of = np.repeat(np.arange(count), spread)
        code = np.arange(spread.sum()) - (np.cumsum(spread) - spread)[item_of]
        category = code // strides[item_of] % np.array(radices)[item_of] - gaps[item_of]
        cells = np.array([firsts[bundles[item_of]] + code, item_of * width + category])
        cells = cells[:, category >= 0]
        members = csr_array((np.ones(cells.shape[1]), cells), shape=(firsts[-1], count * width))
        if not dense:
            rows = firsts.astype(np.int32)[answers.items] + answers.values
            return cls(answers.offsets, rows, members)
        table = np.tile(firsts[:-1].astype(np.int32), (people, 1))
        _encode(answers.offsets, answers.items, answers.values, bundles, strides, gaps, table)
        return cls(np.arange(people + 1) * len(sizes), table.ravel(), members)


@kernel
def _encode(
    offsets: Ints, items: Ints, values: Ints, bundles: Ints, strides: Ints, gaps: Mask, rows: Ints
) -> None:
    for person in range(len(rows)):
        for at in range(offsets[person], offsets[person + 1]):
            item = np.uint32(items[at])
            rows[person, np.uint64(bundles[item])] += (values[at] + gaps[item]) * strides[item]
