"""The decorators that compile hot loops, and an exponential and a logarithm for them to use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from ogive._core.compilation.compiler import (
    NO_C_WRAPPER,
    NO_REFERENCE_COUNTS,
    REFERENCE_COUNTS,
    Kernel,
)

F = TypeVar("F", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[F], F]:
    options |= {"nogil": True, "error_model": "numpy", **NO_C_WRAPPER}

    def decorate(function: F) -> F:
        return cast(F, Kernel(function, **options))

    return decorate


# No set of flags lets the compiler assume away NaN or infinity.
kernel = _compiler(fastmath={"contract"}, **REFERENCE_COUNTS)
#: A kernel whose loops LLVM unrolls. That pays only for long loops that do little at each turn.
unrolled = _compiler(fastmath={"contract"}, unroll=True, **REFERENCE_COUNTS)
#: A kernel that makes and returns no array, and so need not count references to those it is given.
#: Counting is atomic, and in an inner loop it costs more than the mathematics.
leaf = _compiler(fastmath={"contract"}, **NO_REFERENCE_COUNTS)
#: A small leaf that LLVM folds into the loops that call it.
inlined = _compiler(fastmath={"contract"}, forceinline=True, **NO_REFERENCE_COUNTS)
#: A leaf that may add its terms in any order, so that its sums vectorise.
summing = _compiler(fastmath={"contract", "reassoc"}, forceinline=True, **NO_REFERENCE_COUNTS)
#: A kernel that takes another as an argument. It is pasted into its caller, which can then cache.
template = _compiler(inline="always")


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2**n, from a float whose lowest bits hold n + 1023."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(numba.int64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), arguments[0].type)

    return numba.float64(numba.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), generate


_ROUNDER = 1.5 * 2.0**52 + 1023


@inlined
def exponential(x: float) -> float:
    """exp(x), within two units in the last place from -700 to 700, and 0 below.

    Unlike a call to the C library's exp, a loop over this vectorises.
    """
    y = -700.0 if x < -700.0 else x
    rounded = y * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = y - n * 0.6931471803691238 - n * 1.9082149292705877e-10  # log 2, in two parts
    s = r * r
    low = (1 / 2 + r * (1 / 6)) + s * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + s * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + s * (1 / 479001600 + r * (1 / 6227020800))
    value = (1 + (r + s * (low + s * s * (middle + s * s * high)))) * _power_of_two(rounded)
    return 0.0 if x < -700.0 else value


@inlined
def decay(x: float) -> float:
    return exponential(-abs(x))


@inlined
def log_one_plus(x: float) -> float:
    """For x from 0 to 1, by the series of 2·artanh. Unlike `log1p`, a loop over it vectorises."""
    y = x / (2 + x)
    v = y * y
    v2 = v * v
    even = 1 / 17 + v2 * (1 / 21 + v2 * (1 / 25 + v2 * (1 / 29 + v2 * (1 / 33))))
    odd = 1 / 19 + v2 * (1 / 23 + v2 * (1 / 27 + v2 * (1 / 31)))
    even = 1 + v2 * (1 / 5 + v2 * (1 / 9 + v2 * (1 / 13 + v2 * even)))
    odd = 1 / 3 + v2 * (1 / 7 + v2 * (1 / 11 + v2 * (1 / 15 + v2 * odd)))
    return 2 * y * (even + v * odd)


@inlined
def logarithm(x: float) -> float:
    """log(x) for x from 1e-307 up, within 3e-16 or its last place. A loop over it vectorises."""
    bits = np.float64(x).view(np.int64)
    mantissa = np.int64(bits & (2**52 - 1) | 1023 << 52).view(np.float64)
    return float((bits >> 52) - 1023) * 0.6931471805599453 + log_one_plus(float(mantissa) - 1)
