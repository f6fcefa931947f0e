"""Items in bundles, so that one row of a table stands for the answers to several of them."""

from collections.abc import Sequence

import numpy as np

from ogive._core.arrays import Ints


def bundle_items(radices: Sequence[int], most_rows: int) -> tuple[Ints, Ints, list[int]]:
    """Each item's bundle and its stride there, and each bundle's number of rows.

    An answer is a digit below its item's radix, and a pattern's row is the sum of digits times
    strides. A bundle takes consecutive items while it stays within `most_rows`, and at least one.
    """
    bundles, strides = np.empty((2, len(radices)), np.int64)
    sizes = [1]
    for item, radix in enumerate(radices):
        if item and sizes[-1] * radix > most_rows:
            sizes.append(1)
        bundles[item], strides[item] = len(sizes) - 1, sizes[-1]
        sizes[-1] *= radix
    return bundles, strides, sizes
