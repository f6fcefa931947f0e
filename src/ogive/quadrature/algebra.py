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


@leaf
def cholesky(size: int, matrix: Floats, root: Floats) -> bool:
    """Factor a lower triangle of this size. False unless it is positive definite."""
    for p in range(size):
        for q in range(p + 1):
            rest = matrix[p, q]
            for r in range(q):
                rest -= root[p, r] * root[q, r]
            if p == q and not rest > 0:
                return False
            root[p, q] = math.sqrt(rest) if p == q else rest / root[q, q]
    return True


@leaf
def align(root: Floats) -> None:
    """Rotate a root of a covariance, so that its columns lie close to the traits' own axes."""
    for p in range(len(root)):
        for q in range(p):
            sd_p, sd_q = length(root, p), length(root, q)
            cosine = root[p, p] / sd_p + root[q, q] / sd_q
            sine = root[p, q] / sd_p - root[q, p] / sd_q
            size = math.sqrt(cosine * cosine + sine * sine)
            for r in range(len(root) if size else 0):
                one, other = root[r, p] / size, root[r, q] / size
                root[r, p], root[r, q] = cosine * one + sine * other, cosine * other - sine * one


@leaf
def length(matrix: Floats, row: int) -> float:
    square = 0.0
    for column in range(matrix.shape[1]):
        square += matrix[row, column] ** 2
    return math.sqrt(square)


@leaf
def place(centre: Floats, root: Floats, unit: Floats, nodes: Floats, size: int) -> None:
    """Fill `nodes` with centre + root·x for the first `size` columns x of `unit`."""
    last = len(centre) - 1
    for p in range(last + 1):
        out, middle = nodes[p], centre[p]
        for q in range(0, last + 1, 3):  # Three at a time saves loads and stores.
            r, s = min(q + 1, last), min(q + 2, last)
            x, y, z = unit[q], unit[r], unit[s]
            a, b, c = root[p, q], root[p, r] * (r > q), root[p, s] * (s > r)
            for g in range(size):
                out[g] = (out[g] if q else middle) + a * x[g] + b * y[g] + c * z[g]


@summing
def add_power_sums(weights: Floats, nodes: Floats, first: int, k: int, sums: Floats) -> None:
    """Add Σ w·x to row k of `sums` and Σ w·xxᵀ below its diagonal, for the nodes from `first`."""
    for p in range(k):
        for q in range(0, p + 1, 3):
            r, s = min(q + 1, p), min(q + 2, p)
            own, x, y, z = nodes[p, first:], nodes[q, first:], nodes[r, first:], nodes[s, first:]
            alone = a = b = c = 0.0
            for g in range(len(weights)):
                w = weights[g] * own[g]
                alone, a, b, c = alone + w, a + w * x[g], b + w * y[g], c + w * z[g]
            sums[k, p] += alone * (q == 0)
            sums[p, q] += a
            sums[p, r] += b * (r > q)
            sums[p, s] += c * (s > r)


@inlined
def add_multiple(to: Floats, times: float, values: Floats) -> None:
    for at in range(len(values)):
        to[at] += times * values[at]


@summing
def total(values: Floats) -> float:
    found = 0.0
    for g in range(len(values)):
        found += values[g]
    return found


@summing
def dot(u: Floats, v: Floats) -> float:
    found = 0.0
    for g in range(len(u)):
        found += u[g] * v[g]
    return found


@summing
def dot3(u: Floats, v: Floats, w: Floats) -> float:
    found = 0.0
    for g in range(len(u)):
        found += u[g] * v[g] * w[g]
    return found


@inlined
def largest(values: Floats) -> float:
    best = -np.inf
    for g in range(len(values)):
        best = max(best, values[g])
    return best


@leaf
def normalise(logs: Floats) -> float:
    """Turn log weights into weights that sum to one. Returns the log of their former sum."""
    peak = largest(logs)
    for g in range(len(logs)):
        logs[g] = decay(logs[g] - peak)
    mass = total(logs)
    for g in range(len(logs)):
        logs[g] /= mass
    return peak + math.log(mass)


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
