"""Randomness as a pure function of (seed, examinee, purpose, item or step).

Nothing is consumed, so results do not depend on threads, blocks or the order of work.
"""

import hashlib
from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats
from ogive._core.compiled import inlined, kernel
from ogive._core.errors import InputError

Keys = NDArray[np.uint64]


class Purpose(IntEnum):
    """Saved sessions depend on these numbers: add to them, never change them."""

    ABILITY = 1
    ANSWER = 2
    MERIT = 3
    RANDOMESQUE = 4
    EXPOSURE = 5
    TRIAL_SLOT = 6
    TRIAL_ITEM = 7
    CONTENT = 8
    PANEL = 9


def check_seed(seed: int) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}, but must be a whole number from 0 to 2**63 - 1.")
    return int(seed)


def name_keys(names: Iterable[str]) -> Keys:
    """A key for each item id, so that its draws do not depend on its place in the bank."""
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), dtype="<u8").astype(np.uint64)


@inlined
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """The SplitMix64 generator's output number `value` from `state`."""
    x = state + (value + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def examinee_keys(seed: int, first: int, count: int) -> Keys:
    root = _mix(np.uint64(0), np.uint64(seed))
    keys = np.empty(count, np.uint64)
    for row in range(count):
        keys[row] = _mix(root, np.uint64(first + row))
    return keys


@inlined
def uniform(examinee: np.uint64, purpose: int, index: np.uint64) -> float:
    """One draw, strictly between 0 and 1."""
    bits = _mix(_mix(examinee, np.uint64(purpose)), index)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def _uniforms(examinees: Keys, purpose: int, first: int, count: int) -> Floats:
    out = np.empty((len(examinees), count))
    for row in range(len(examinees)):
        for column in range(count):
            out[row, column] = uniform(examinees[row], purpose, np.uint64(first + column))
    return out


def uniforms(examinees: Keys, purpose: Purpose, count: int, step: int = 0) -> Floats:
    """(examinees, count) draws, new at each step."""
    return _uniforms(examinees, int(purpose), step * count, count)


def normals(examinees: Keys, purpose: Purpose, count: int) -> Floats:
    """(examinees, count) standard normal draws, by the Box-Muller transform."""
    u = uniforms(examinees, purpose, 2 * count)
    return np.sqrt(-2 * np.log(u[:, ::2])) * np.cos(2 * np.pi * u[:, 1::2])  # type: ignore[no-any-return]
