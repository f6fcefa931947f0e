"""What a response family must supply, and the layout in which kernels read an item.

Every model is a function of one number, z = a·θ. An item is a row of `curves`.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from ogive._core.arrays import Floats, Ints
from ogive._core.compiled import decay, inlined, leaf

# Columns of `curves`. Category c has its intercept at 2c + INTERCEPT and its weight at 2c + WEIGHT.
# TOP is the highest category. CURVATURE bounds -(log P)''. The nearest pole of P is at π/STEEPNESS
# from the real line. Together those two say how fine a grid must be to integrate the item.
FAMILY, TOP, LOWER, UPPER, CURVATURE, STEEPNESS, INTERCEPT, WEIGHT = range(8)
FIRST_INTERCEPT = INTERCEPT + 2

#: (shift, factor, d1, d2, d3): P = factor·exp(shift), and the derivatives of log P in z. In two
#: parts P never underflows, and callers that need only derivatives pay for no logarithm.
Terms = tuple[float, float, float, float, float]

#: (log, above, below, scratch): a likelihood at many nodes, held as exp(log)·above/below so that
#: a node costs one logarithm and not one per item. `scratch` has two rows that anyone may use.
Product = tuple[Floats, Floats, Floats, Floats]

#: (first, second, slots): derivatives of log P at many nodes. Row 0 of `first` is in z, and row
#: r > 0 in the parameter `slots[r]`. Row `pair(r, s)` of `second` is in both r and s. Slots count
#: an item's intercepts, then its weights if any item's are estimated, then its two asymptotes.
Derivatives = tuple[Floats, Floats, Ints]


class Model(NamedTuple):
    """A model that calibration can fit, and `stored_as`, the bank's name for the result.

    A slope is "free", "common" to a trait's items, or "unit". With "in_weights" it is 1, and the
    category weights are estimated in its place. With `shared_steps`, items with equally many
    categories differ only in location. `asymptotes` counts those estimated, the lower one first.
    """

    stored_as: str
    slope: Literal["free", "common", "unit", "in_weights"] = "free"
    asymptotes: int = 0
    shared_steps: bool = False


class Family(NamedTuple):
    """A response family. Its kernels all begin with the arguments (curves, item)."""

    #: The bank's names for it, each with its category weights: none, 1, 2, 3…, or the item's own.
    names: Mapping[str, Literal["none", "steps", "own"]]
    #: What calibration can fit, by the name that users give.
    models: Mapping[str, Model]

    #: Kernel of (category, z).
    terms: Callable[[Floats, int, int, float], Terms]
    #: Kernel of (z): the w for which the item's information matrix is w·aaᵀ.
    weight: Callable[[Floats, int, float], float]
    #: Kernel of (category, z, product): multiply the product by P at each z, but for a constant
    #: whose log is returned. It may multiply `below` by at most twice the number of categories.
    multiply: Callable[[Floats, int, int, Floats, Product], float]
    #: Kernel of (category, z, derivatives, number of slots). Returns the last row that it filled.
    differentiate: Callable[[Floats, int, int, Floats, Derivatives, int], int]

    #: From (items, categories) weights: CURVATURE and STEEPNESS.
    smoothness: Callable[[Floats], tuple[Floats | float, Floats | float]]
    #: From intercepts and weights: (items, any number) values of z at which the likeliest category
    #: may change, padded with NaN. The thresholds between adjacent categories come first.
    crossings: Callable[[Floats, Floats], Floats]
    #: Rough intercepts from (items, categories) counts, in a population whose z has the mean 0 and
    #: these (items, 1) variances.
    start: Callable[[Floats, Floats], Floats]

    #: Whether items have exactly two categories; falling intercepts; asymptotes.
    binary: bool = False
    ordered: bool = False
    asymptotes: bool = False
    #: Whether an item with two categories is a logistic one, and is to be stored as such.
    logistic_if_binary: bool = False


@inlined
def sigmoids(x: float) -> tuple[float, float]:
    """σ(x) and σ(-x), each to full relative precision."""
    small = decay(x)
    large = 1 / (1 + small)
    return (large, small * large) if x > 0 else (small * large, large)


@inlined
def floor_of(curves: Floats, item: int, category: int) -> float:
    """The least that this answer's probability can be: the chance of a guess or of a slip."""
    return float(curves[item, LOWER] if category else 1 - curves[item, UPPER])


@inlined
def project(slopes: Floats, item: int, theta: Floats, row: int) -> float:
    """z for one item at one row of `theta`."""
    z = 0.0
    for trait in range(slopes.shape[1]):
        z += slopes[item, trait] * theta[row, trait]
    return z


@inlined
def pair(r: int, s: int) -> int:
    """The row of second derivatives that belongs to rows r and s of the first derivatives."""
    return max(r, s) * (max(r, s) + 1) // 2 + min(r, s)


@inlined
def add_row(factor: float, source: Floats, row: int, target: Floats, to: int, fresh: bool) -> None:
    """Add a multiple of a row to another, or overwrite that if it is `fresh`."""
    for g in range(source.shape[1]):
        target[to, g] = factor * source[row, g] + (0.0 if fresh else target[to, g])


@leaf
def chain_to_z(found: Derivatives, rows: int, intercepts: int, weights: Floats) -> None:
    """Fill in the derivatives in z from those in rows 1 to `intercepts`, of `rows` in all.

    That of row r enters as weights[2r]·z + intercept, or as z + intercept if there are no weights.
    """
    first, second, _ = found
    for s in range(1, intercepts + 1):
        weight = weights[2 * s] if len(weights) else 1.0
        add_row(weight, first, s, first, 0, s == 1)
        for r in range(1, rows + 1):
            add_row(weight, second, pair(r, s), second, pair(r, 0), s == 1)
    for s in range(1, intercepts + 1):
        add_row(weights[2 * s] if len(weights) else 1.0, second, pair(s, 0), second, 0, s == 1)
