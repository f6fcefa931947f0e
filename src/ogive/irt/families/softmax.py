"""The softmax family, partial credit and nominal: P(c) ∝ exp(weight c·z + intercept c)."""

import numpy as np

from ogive._core.arrays import Floats
from ogive._core.compiled import decay, inlined, leaf
from ogive.irt.families.base import (
    FIRST_INTERCEPT,
    INTERCEPT,
    TOP,
    WEIGHT,
    Derivatives,
    Family,
    Model,
    Product,
    Terms,
    chain_to_z,
    pair,
)


@inlined
def _line(curves: Floats, item: int, category: int) -> tuple[float, float]:
    """The category's weight and intercept, both 0 for category 0."""
    return curves[item, 2 * category + WEIGHT], curves[item, 2 * category + INTERCEPT]


@leaf
def _terms(curves: Floats, item: int, category: int, z: float) -> Terms:
    categories = int(curves[item, TOP]) + 1
    peak, centre = 0.0, 0.0
    for c in range(1, categories):
        w, intercept = _line(curves, item, c)
        if w * z + intercept > peak:
            peak, centre = w * z + intercept, w
    # Moments about the likeliest category's weight do not cancel in the tails.
    total = m1 = m2 = m3 = 0.0
    for c in range(categories):
        w, intercept = _line(curves, item, c)
        p = decay(w * z + intercept - peak)
        w -= centre
        total, m1, m2, m3 = total + p, m1 + p * w, m2 + p * w * w, m3 + p * w * w * w
    m1, m2, m3 = m1 / total, m2 / total, m3 / total
    own, intercept = _line(curves, item, category)
    shift = own * z + intercept - peak
    return shift, 1 / total, own - centre - m1, m1 * m1 - m2, m1 * (3 * m2 - 2 * m1 * m1) - m3


@leaf
def _weight(curves: Floats, item: int, z: float) -> float:
    return -_terms(curves, item, np.int64(0), z)[3]  # type: ignore[arg-type]


@leaf
def _largest_logit(curves: Floats, item: int, z: Floats, peak: Floats) -> None:
    peak.fill(0.0)
    for c in range(1, int(curves[item, TOP]) + 1):
        w, intercept = _line(curves, item, c)
        for g in range(len(z)):
            peak[g] = max(peak[g], w * z[g] + intercept)


@leaf
def _multiply(curves: Floats, item: int, category: int, z: Floats, product: Product) -> float:
    log, _, below, scratch = product
    peak, total = scratch[0], scratch[1]
    _largest_logit(curves, item, z, peak)
    total.fill(0.0)
    for c in range(int(curves[item, TOP]) + 1):
        w, intercept = _line(curves, item, c)
        for g in range(len(z)):
            total[g] += decay(w * z[g] + intercept - peak[g])
    w, intercept = _line(curves, item, category)
    for g in range(len(z)):
        log[g] += w * z[g] + intercept - peak[g]
        below[g] *= total[g]
    return 0.0


@leaf
def _differentiate(
    curves: Floats, item: int, category: int, z: Floats, found: Derivatives, count: int
) -> int:
    first, second, slots = found
    top, peak, total = int(curves[item, TOP]), first[0], second[0]
    _largest_logit(curves, item, z, peak)
    for g in range(len(z)):
        total[g] = decay(peak[g])
    for r in range(1, top + 1):
        slots[r] = r - 1
        w, intercept = _line(curves, item, r)
        for g in range(len(z)):
            first[r, g] = decay(w * z[g] + intercept - peak[g])
            total[g] += first[r, g]
    for r in range(1, top + 1):
        for g in range(len(z)):
            first[r, g] /= total[g]
        for s in range(1, r + 1):
            for g in range(len(z)):
                second[pair(r, s), g] = first[r, g] * (first[s, g] - (r == s))
    for r in range(1, top + 1):
        for g in range(len(z)):
            first[r, g] = (r == category) - first[r, g]
    chain_to_z(found, top, top, curves[item, WEIGHT:])
    intercepts = (curves.shape[1] - FIRST_INTERCEPT) // 2
    if count == intercepts + 2:
        return top
    # A weight acts as z times its category's intercept.
    for r in range(1, top + 1):
        slots[top + r] = intercepts + r - 1
        for g in range(len(z)):
            first[top + r, g] = z[g] * first[r, g]
            second[pair(top + r, 0), g] = z[g] * second[pair(r, 0), g] + first[r, g]
        for s in range(1, top + r + 1):
            for g in range(len(z)):
                second[pair(top + r, s), g] = z[g] * second[pair(r, s), g]
    return 2 * top


def _smoothness(weights: Floats) -> tuple[Floats, Floats]:
    spread = np.ptp(weights, axis=1)
    return spread**2 / 4, spread


def _crossings(intercepts: Floats, weights: Floats) -> Floats:
    d, w = (np.pad(part, ((0, 0), (1, 0))) for part in (intercepts, weights))
    found = []
    for apart in range(1, w.shape[1]):
        gaps = w[:, apart:] - w[:, :-apart]
        crossings = (d[:, :-apart] - d[:, apart:]) / np.where(gaps, gaps, np.nan)
        extremes = np.fmin.reduce(crossings, axis=1), np.fmax.reduce(crossings, axis=1)
        found.append(crossings if apart == 1 else np.column_stack(extremes))
    return np.hstack(found)


FAMILY = Family(
    names={"partial_credit": "steps", "nominal": "own"},
    models={
        "rasch": Model("partial_credit", slope="unit"),
        "1pl": Model("partial_credit", slope="common"),
        "partial_credit": Model("partial_credit"),
        "rating_scale": Model("partial_credit", slope="unit", shared_steps=True),
        "nominal": Model("nominal", slope="in_weights"),
    },
    terms=_terms,
    weight=_weight,
    multiply=_multiply,
    differentiate=_differentiate,
    smoothness=_smoothness,
    crossings=_crossings,
    logistic_if_binary=True,
    start=lambda counts, variances: np.log(counts[:, 1:] / counts[:, :1]),
)
