"""Oblique rotation to the oblimin criterion, by gradient projection (Jennrich, 2002)."""

import numpy as np

from ogive._core.arrays import Floats

_STARTS = 12  # The criterion can have several minima.
_MOST_STEPS = 2000
_LEVEL = 1e-5  # of the gradient, relative to the criterion's usual size


def oblimin(loadings: Floats) -> Floats:
    """The matrix T that gives the rotated loadings as `loadings`·T⁻ᵀ, with correlations TᵀT.

    The factors come largest first, and each has loadings that are positive on the whole.
    """
    k = loadings.shape[1]
    scaled = loadings / np.sqrt((loadings**2).sum() / k)
    turns: Floats = np.linalg.qr(np.random.default_rng(0).standard_normal((_STARTS, k, k)))[0]
    values, gradients = _quartimin(scaled, turns)
    lengths = np.full(_STARTS, len(loadings) / k)
    for _ in range(_MOST_STEPS):
        slopes = (gradients**2).sum(axis=(1, 2))
        if (slopes * (lengths > 1e-12) < (_LEVEL / len(loadings)) ** 2).all():
            break
        lengths = np.minimum(lengths, 0.5 / np.sqrt(slopes + 1e-100))
        tried = turns - lengths[:, None, None] * gradients
        tried /= np.linalg.norm(tried, axis=1, keepdims=True)
        there, onward = _quartimin(scaled, tried)
        better = there < values - lengths * slopes / 4
        # Barzilai and Borwein's length, from the curvature along the last step.
        moved = tried - turns
        curvature = np.abs((moved * (onward - gradients)).sum(axis=(1, 2))) + 1e-100
        lengths = np.where(better, (moved**2).sum(axis=(1, 2)) / curvature, 0.4 * lengths)
        for kept, new in ((turns, tried), (values, there), (gradients, onward)):
            kept[better] = new[better]
    turn = turns[values.argmin()]
    rotated = loadings @ np.linalg.inv(turn).T
    turn = turn * np.where(rotated.sum(axis=0) < 0, -1, 1)
    return turn[:, np.argsort(-(rotated**2).sum(axis=0))]  # type: ignore[no-any-return]


def _quartimin(loadings: Floats, turns: Floats) -> tuple[Floats, Floats]:
    """For each T, the sum of products of an item's squared loadings on different factors; and
    its gradient along the matrices whose columns have unit length."""
    inverses = np.linalg.inv(turns)
    rotated = loadings @ inverses.mT
    squares = rotated**2
    pull = rotated * (squares.sum(axis=2, keepdims=True) - squares)
    gradients = -(rotated.mT @ pull @ inverses).mT
    gradients -= turns * (turns * gradients).sum(axis=1, keepdims=True)
    return (rotated * pull).sum(axis=(1, 2)) / 4, gradients
