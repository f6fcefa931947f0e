"""Small matrices and weighted sums inside kernels, where a LAPACK call costs more than the sum."""

import math

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import decay, inlined, kernel, leaf, summing

_SINGULAR = 1e-12


@leaf
def invert(matrix: Floats, inverse: Floats) -> bool:
    """Invert a symmetric matrix by sweeping. False unless it is clearly positive definite."""
    k = len(matrix)
    for p in range(k):
        for q in range(k):
            inverse[p, q] = matrix[p, q]
    for s in range(k):
        pivot = inverse[s, s]
        if not pivot > max(_SINGULAR * matrix[s, s], 1e-300):
            return False
        inverse[s, s] = 1.0
        for q in range(k):
            inverse[s, q] /= pivot
        for p in range(k):
            if p != s:
                factor, inverse[p, s] = inverse[p, s], 0.0
                for q in range(k):
                    inverse[p, q] -= factor * inverse[s, q]
    return True


@kernel
def inverses(matrices: Floats) -> Floats:
    """Each matrix's inverse, or NaN where it is not clearly positive definite."""
    out = np.empty_like(matrices)
    for row in range(len(matrices)):
        if not invert(matrices[row], out[row]):
            out[row].fill(np.nan)
    return out


@inlined
def quadratic(matrix: Floats, vectors: Floats, row: int) -> float:
    """vᵀMv for one row of `vectors`."""
    total = 0.0
    for p in range(len(matrix)):
        for q in range(len(matrix)):
            total += vectors[row, p] * matrix[p, q] * vectors[row, q]
    return total


@kernel
def place(centre: Floats, root: Floats, unit: Floats) -> Floats:
    """centre + root·x for each column x of `unit`."""
    nodes = np.empty(unit.shape)
    for p in range(len(centre)):
        out = nodes[p]
        out.fill(centre[p])
        for q in range(len(centre)):
            factor, axis = root[p, q], unit[q]
            if factor != 0:
                for g in range(len(out)):
                    out[g] += factor * axis[g]
    return nodes


@summing
def dot(u: Floats, v: Floats) -> float:
    total = 0.0
    for g in range(len(u)):
        total += u[g] * v[g]
    return total


@summing
def dot3(u: Floats, v: Floats, w: Floats) -> float:
    total = 0.0
    for g in range(len(u)):
        total += u[g] * v[g] * w[g]
    return total


@inlined
def largest(values: Floats) -> float:
    best = -np.inf
    for g in range(len(values)):
        best = max(best, values[g])
    return best


@leaf
def normalise(logs: Floats) -> float:
    """Turn log weights into weights that sum to one. Returns the log of their former sum."""
    peak, total = largest(logs), 0.0
    for g in range(len(logs)):
        logs[g] = decay(logs[g] - peak)
    for g in range(len(logs)):
        total += logs[g]
    for g in range(len(logs)):
        logs[g] /= total
    return peak + math.log(total)


@kernel
def weighted_moments(nodes: Floats, weights: Floats, mean: Floats, covariance: Floats) -> None:
    """The mean and covariance of the columns of `nodes`, under weights that sum to one."""
    centred = np.empty(nodes.shape)
    for p in range(len(nodes)):
        centre = mean[p] = dot(weights, nodes[p])
        for g in range(len(weights)):
            centred[p, g] = nodes[p, g] - centre
        for q in range(p + 1):
            covariance[p, q] = covariance[q, p] = dot3(weights, centred[p], centred[q])
