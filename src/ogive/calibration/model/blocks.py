"""Block-diagonal matrices: a block for each item, and one for the parameters that items share."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ogive._core.arrays import Floats, Mask


class Blocks(NamedTuple):
    items: Floats
    rest: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        own = vector[: -len(self.rest)].reshape(len(self.items), -1)
        return np.append(times(self.items, own), self.rest @ vector[-len(self.rest) :])

    @property
    def T(self) -> "Blocks":
        return Blocks(self.items.mT, self.rest.T)

    def variances(self) -> Floats:
        """The diagonal of RᵀR."""
        return np.append((self.items**2).sum(axis=1), (self.rest**2).sum(axis=0))


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each item's matrix times its vector."""
    return np.einsum("ipq,iq->ip", matrices, vectors)  # type: ignore[no-any-return]


def inner(u: Floats, v: Floats) -> float:
    """u·v, without waking the threads of BLAS, which would then compete with ours."""
    return float(np.einsum("i,i", u, v))


def symmetric(triangles: Floats) -> Floats:
    """The matrices whose lower triangles these are."""
    return triangles + triangles.mT * _above_diagonal(triangles.shape[-1])


@cache
def _above_diagonal(size: int) -> Floats:
    return np.tri(size, k=-1).T


def inverse_root(information: Floats, free: Mask) -> Floats:
    """R with RᵀR the inverse of each block's free part, made positive definite where it is not."""
    both = free[..., :, None] & free[..., None, :]
    matrix = np.where(both, information, np.eye(free.shape[-1]))
    scale = 1 / np.sqrt(np.abs(matrix.diagonal(0, -1, -2)) + 1e-100)
    values, vectors = np.linalg.eigh(matrix * scale[..., :, None] * scale[..., None, :])
    root = vectors / np.sqrt(np.abs(values[..., None, :]) + 1e-10) @ vectors.mT
    return root * scale[..., None, :] * both  # type: ignore[no-any-return]
