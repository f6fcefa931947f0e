"""Eight floats that a kernel holds in registers, which fill one cache line.

LLVM vectorises only an innermost loop. These are for a loop whose every turn works on eight.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

LANES = 8

_IN_LLVM = ir.VectorType(ir.DoubleType(), LANES)


class _Vector(numba.types.Type):  # type: ignore[misc]
    pass


_VECTOR = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IN_LLVM))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    if (kind.dtype, kind.layout) != (numba.float64, "C"):
        raise TypeError(f"{kind} is not a contiguous array of floats.")
    data = context.make_array(kind)(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _IN_LLVM.as_pointer()), [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, array: Any, at: Any) -> Any:
    """Vector `at` of a contiguous array of any shape."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return numba.void(array, numba.int64, _VECTOR), generate


@intrinsic  # type: ignore[untyped-decorator]
def plus(typing_context: Any, one: Any, other: Any) -> Any:
    return _VECTOR(_VECTOR, _VECTOR), lambda context, builder, signature, both: builder.fadd(*both)


@intrinsic  # type: ignore[untyped-decorator]
def times(typing_context: Any, one: Any, other: Any) -> Any:
    return _VECTOR(_VECTOR, _VECTOR), lambda context, builder, signature, both: builder.fmul(*both)
