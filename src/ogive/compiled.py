"""The boundary with numba: how hot loops are compiled, cached and announced."""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, is_jitted
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

_CACHE = Path(numba.config.CACHE_DIR or user_cache_path()) / "ogive"


@cache
def _digest(module: str) -> str:
    """A hash of a module's source and of the kernels that it imports.

    Numba notices edits only to a kernel's own file, and would otherwise keep a stale callee.
    """
    names = vars(sys.modules[module])
    callees = {value.__module__ for value in names.values() if is_jitted(value)}
    inherited = "".join(_digest(callee) for callee in sorted((callees | {__name__}) - {module}))
    source = Path(names["__file__"]).read_bytes()
    return hashlib.sha256(source + inherited.encode()).hexdigest()[:12]


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing the whole compiler, and with it scipy.linalg.

    That is a quarter of a short command's time. Numba imports it anyway when it has to compile.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _compiler(**options: Any) -> Callable[[F], F]:
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)

    def decorate(function: F) -> F:
        compiled = jit(function)
        # A cache reads the folder as it is made, so other packages' kernels are not affected.
        theirs = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(_CACHE / _digest(function.__module__))
        try:
            compiled._cache = _QuickCache(function)
        finally:
            numba.config.CACHE_DIR = theirs
        return cast(F, compiled)

    return decorate


# No set of flags lets the compiler assume away NaN or infinity.
kernel = _compiler(fastmath={"contract"})
#: A kernel that makes and returns no array, and so need not count references to those it is given.
#: Counting is atomic, and in an inner loop it costs more than the mathematics.
leaf = _compiler(fastmath={"contract"}, _nrt=False)
#: A small leaf that LLVM folds into the loops that call it.
inlined = _compiler(fastmath={"contract"}, _nrt=False, forceinline=True)
#: A leaf that may add its terms in any order, so that its sums vectorise.
summing = _compiler(fastmath={"contract", "reassoc"}, _nrt=False, forceinline=True)
#: A kernel that takes another as an argument. It is pasted into its caller, which can then cache.
template = _compiler(inline="always")


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow. Loading from the cache raises no event."""

    announced = False

    def on_start(self, compiling: Any) -> None:
        ours = compiling.data["dispatcher"].__module__.startswith("ogive.")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("ogive").warning("Ogive is compiling; later runs will not need to.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2**n, from a float whose lowest bits hold n + 1023."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(numba.int64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), arguments[0].type)

    return numba.float64(numba.float64), generate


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
