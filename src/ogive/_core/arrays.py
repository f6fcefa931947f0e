"""The kinds of array that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Labels = NDArray[np.str_]


def aligned(rows: int, columns: int) -> Floats:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(rows * columns + 8)
    first = -room.ctypes.data % 64 // 8
    return room[first : first + rows * columns].reshape(rows, columns)


def least(values: Ints) -> int:
    """`values.min()`, in a fifth of the time where they are few, as in a live test."""
    return int(values.item(values.argmin()))


def greatest(values: Ints) -> int:
    """`values.max()`, likewise."""
    return int(values.item(values.argmax()))
