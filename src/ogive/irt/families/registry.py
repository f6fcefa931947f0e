"""The list of families, and the functions that pass each item to its own."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive._core.arrays import Floats, Ints, Mask
from ogive._core.compiled import decay, inlined, kernel, leaf
from ogive.irt.families import graded, logistic, softmax
from ogive.irt.families.base import (
    CURVATURE,
    FAMILY,
    FIRST_INTERCEPT,
    INTERCEPT,
    LOWER,
    STEEPNESS,
    TOP,
    UPPER,
    WEIGHT,
    Family,
    Terms,
    sigmoids,
)
from ogive.irt.families.logistic import binary_probabilities

FAMILIES = (
    logistic.FAMILY,
    graded.FAMILY,
    softmax.FAMILY,
)

#: The FAMILY column for each model that a bank can name. A trial item has no parameters yet.
CODES = {name: code for code, family in enumerate(FAMILIES) for name in family.names}
CODES["trial"] = len(FAMILIES)
LOGISTIC, GRADED, SOFTMAX = CODES["logistic"], CODES["graded"], CODES["nominal"]
#: The bank's names for the models whose category weights are of each kind.
WEIGHTED = {
    kind: [name for family in FAMILIES for name, its in family.names.items() if its == kind]
    for kind in ("own", "steps")
}
#: What calibration can fit.
MODELS = {name: model for family in FAMILIES for name, model in family.models.items()}


def by_family(codes: Ints | Floats) -> Iterator[tuple[Family, Mask]]:
    """Each family that occurs, with its items."""
    for code, family in enumerate(FAMILIES):
        if (members := codes == code).any():
            yield family, members


def names_where(test: Callable[[Family], bool]) -> list[str]:
    """The bank's names for the models of the families that pass a test."""
    return [name for family in FAMILIES if test(family) for name in family.names]


def is_among(models: NDArray[np.str_], names: list[str]) -> Mask:
    """As `np.isin`, whose fixed cost tells in calibration, which makes a bank at every cycle."""
    return (models == np.array(names)[:, None]).any(axis=0)  # type: ignore[no-any-return]


def category_weights(models: NDArray[np.str_], intercepts: Floats, own: Floats | float) -> Floats:
    """Each item's weights, in the shape of `intercepts`: `own` where its model has its own."""
    steps = np.where(np.isnan(intercepts), np.nan, np.arange(intercepts.shape[1]) + 1.0)
    has_own, has_steps = (is_among(models, WEIGHTED[kind])[:, None] for kind in ("own", "steps"))
    return np.where(has_own, own, np.where(has_steps, steps, np.nan))


def pack(codes: Ints, intercepts: Floats, weights: Floats, lower: Floats, upper: Floats) -> Floats:
    """One row of `curves` for each item. `intercepts` and `weights` are padded with NaN."""
    curves = np.zeros((len(codes), FIRST_INTERCEPT + 2 * intercepts.shape[1]))
    curves[:, FAMILY], curves[:, LOWER], curves[:, UPPER] = codes, lower, upper
    curves[:, TOP] = np.isfinite(intercepts).sum(axis=1)
    curves[:, FIRST_INTERCEPT::2] = np.where(np.isnan(intercepts), 0, intercepts)
    curves[:, FIRST_INTERCEPT + 1 :: 2] = np.where(np.isnan(weights), 0, weights)
    for family, members in by_family(codes):
        bounds = family.smoothness(curves[members, WEIGHT::2])
        curves[members, CURVATURE], curves[members, STEEPNESS] = bounds
    return curves


def _dispatcher(method: str, unscored: Any) -> Callable[..., Any]:
    """A kernel that calls the item's family, or gives `unscored` for a trial item.

    It is a chain of inlined tests, so it compiles to the `if` statements that one would write.
    """

    def link(code: int, own: Callable[..., Any], others: Callable[..., Any]) -> Callable[..., Any]:
        def call(curves: Floats, item: int, *rest: Any) -> Any:
            if curves[item, FAMILY] == code:
                return own(curves, item, *rest)
            return others(curves, item, *rest)

        return compiled(call, code)

    def compiled(function: Callable[..., Any], code: int) -> Callable[..., Any]:
        function.__qualname__ = f"{method}_{code}"  # Compiled code is linked by name.
        return inlined(function)

    chain = compiled(lambda curves, item, *rest: unscored, len(FAMILIES))
    for code in reversed(range(len(FAMILIES))):
        chain = link(code, getattr(FAMILIES[code], method), chain)
    return chain


_terms = _dispatcher("terms", (0.0, 1.0, 0.0, 0.0, 0.0))
_weight = _dispatcher("weight", 0.0)
multiply = _dispatcher("multiply", 0.0)
differentiate = _dispatcher("differentiate", 0)


@inlined
def widened(index: int) -> int:
    """As int64, so that the kernels it is passed to are compiled for one type only."""
    return np.int64(index)  # type: ignore[return-value]


@inlined
def terms(curves: Floats, item: int, category: int, z: float) -> Terms:
    return _terms(curves, widened(item), widened(category), z)  # type: ignore[no-any-return]


@inlined
def weight(curves: Floats, item: int, z: float) -> float:
    """w(z): the item's information matrix is w·aaᵀ."""
    return _weight(curves, widened(item), z)  # type: ignore[no-any-return]


@inlined
def probability(curves: Floats, item: int, category: int, z: float) -> float:
    if curves[item, FAMILY] == LOGISTIC:
        x = z + curves[item, FIRST_INTERCEPT]
        wrong, right = binary_probabilities(x, curves[item, LOWER], curves[item, UPPER])
        return right if category else wrong
    return _probability_from_terms(curves, widened(item), widened(category), z)


@leaf
def _probability_from_terms(curves: Floats, item: int, category: int, z: float) -> float:
    shift, factor, _, _, _ = terms(curves, item, category, z)
    return factor * decay(shift)


@kernel
def score_moments(curves: Floats, items: Ints, z: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the category of each of these items, at its own z."""
    means, squares, above = np.zeros(len(z)), np.zeros(len(z)), np.empty(len(z))
    # Summing by parts needs only the chance of each category or above. For logistic and graded
    # items that comes from a sigmoid, and a loop over those alone vectorises.
    for category in range(1, (curves.shape[1] - INTERCEPT) // 2):
        column = np.uint64(2 * category + INTERCEPT)
        for at in range(len(z)):
            above[at] = z[at] + curves[np.uint32(items[at]), column]
        for at in range(len(z)):
            above[at] = sigmoids(above[at])[0]
        for at in range(len(z)):
            item = widened(items[at])
            if category > curves[item, TOP]:
                continue
            if curves[item, FAMILY] == LOGISTIC or curves[item, FAMILY] == GRADED:
                lower = curves[item, LOWER]
                share = lower + (curves[item, UPPER] - lower) * above[at]
                means[at] += share
                squares[at] += (2 * category - 1) * share
            else:
                share = category * _probability_from_terms(curves, item, category, z[at])
                means[at] += share
                squares[at] += category * share
    for at in range(len(z)):
        squares[at] -= means[at] ** 2
    return means, squares


@inlined
def log_probability(curves: Floats, item: int, category: int, z: float) -> float:
    shift, factor, _, _, _ = terms(curves, item, category, z)
    return shift + math.log(factor)


@leaf
def weight_derivatives(curves: Floats, item: int, z: float) -> tuple[float, float, float]:
    """w', w'' and Warm's term J = Σ P'P''/P, in z."""
    first = second = warm = 0.0
    for category in range(int(curves[item, TOP]) + 1):
        shift, factor, d1, d2, d3 = terms(curves, item, category, z)
        p = factor * decay(shift)
        first += p * d1 * (d1 * d1 + 2 * d2)
        second += p * (d1 * d1 * (d1 * d1 + 5 * d2) + 2 * d2 * d2 + 2 * d1 * d3)
        warm += p * d1 * (d1 * d1 + d2)
    return first, second, warm
