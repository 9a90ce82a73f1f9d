"""Sixteen floats as one value, for compiled loops over short rows.

A plain loop over a row of 32 numbers spends most of its time on the compiler's tests for overlap
and on its remainder. Written over `range(0, width, LANES)` it is a few vector instructions, which
LLVM picks for the processor. Lanes take + − * / with each other and with numbers.

Numba's cache does not see this file: after changing it, delete the `__pycache__` folders.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

LANES = 16
ALIGNMENT = 64
FLAGS = ("contract", "arcp", "nsz")
INT = ir.IntType(32)

# Callers leave out an intrinsic's first argument, which Numba's own annotations do not say.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def aligned_zeros(like: np.ndarray) -> np.ndarray:
    """Zeros that start on a cache line. They take no memory until they are written to."""
    spare = np.zeros(like.size + LANES, like.dtype)
    start = -spare.ctypes.data % ALIGNMENT // spare.itemsize
    return spare[start : start + like.size].reshape(like.shape)


class _Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


@intrinsic
def load(_: Any, matrix: Any, row: Any, start: Any) -> Any:
    """`matrix[row, start : start + LANES]`, with zeros past the row's end. `row` is not checked."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, is_whole, mask = _place(context, builder, signature, values)
        vector = pointer.type.pointee
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=1), result)
            with part:
                zeros = vector(None)
                read = _call(builder, "masked.load", vector, vector, pointer, INT(1), mask, zeros)
                builder.store(read, result)
        return builder.load(result)

    return (_Lanes(matrix.dtype)(matrix, types.intp, types.intp), build) if _fits(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, start: Any, lanes: Any) -> Any:
    """The reverse of `load`. Lanes past the row's end are dropped."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, is_whole, mask = _place(context, builder, signature, values)
        value = values[3]
        with builder.if_else(is_whole, likely=True) as (whole, part):
            with whole:
                builder.store(value, pointer, align=1)
            with part:
                _call(
                    builder, "masked.store", value.type, ir.VoidType(), value, pointer, INT(1), mask
                )

    signature = types.void(matrix, types.intp, types.intp, _Lanes(matrix.dtype))
    return (signature, build) if _fits(matrix) else None


@register_jitable(inline="always")
def add_to(matrix: np.ndarray, row: int, start: int, lanes: Any) -> None:
    store(matrix, row, start, load(matrix, row, start) + lanes)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", values[0].type, values[0].type, *values)

    return lanes(lanes), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, number = values[0].type, values[0].type.element
        name, flags = "vector.reduce.fadd", ("reassoc", *FLAGS)
        return _call(builder, name, vector, number, number(0), *values, flags=flags)

    return lanes.dtype(lanes), build


@intrinsic
def larger(_: Any, new: Any, old: Any) -> Any:
    """The larger in each lane; `old` where `new` is NaN."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return new(new, new), build


@intrinsic
def above(_: Any, lanes: Any, floor: Any) -> Any:
    """An integer whose nth bit says whether lane n is above `floor`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.fcmp_ordered(">", values[0], _spread(builder, values[1]))
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(lanes, lanes.dtype), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(*values)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = (_spread(builder, value) for value in values)
            return getattr(builder, instruction)(*vectors, flags=FLAGS)

        kind = left if isinstance(left, _Lanes) else right
        return kind(*(side if side == kind else kind.dtype for side in (left, right))), build

    def on_lanes(left: Any, right: Any) -> Any:
        return apply(left, right)

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        return on_lanes if isinstance(left, _Lanes) or isinstance(right, _Lanes) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _fits(matrix: Any) -> bool:
    return matrix.ndim == 2 and matrix.layout == "C"


def _place(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """Where the lanes start, whether the row holds them all, and which of them it holds."""
    kind, (matrix, row, start) = signature.args[0], values[:3]
    array = context.make_array(kind)(context, builder, matrix)
    width = builder.extract_value(array.shape, 1)
    first = builder.gep(array.data, [builder.add(builder.mul(row, width), start)])
    vector = context.get_value_type(_Lanes(kind.dtype))
    left = builder.sub(width, start)
    numbers = ir.VectorType(INT, LANES)(list(range(LANES)))
    return (
        builder.bitcast(first, vector.as_pointer()),
        builder.icmp_signed(">=", left, left.type(LANES)),
        builder.icmp_signed("<", numbers, _spread(builder, builder.trunc(left, INT))),
    )


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(INT, LANES)(None))


def _call(builder: Any, name: str, vector: Any, result: Any, *values: Any, flags: Any = ()) -> Any:
    """One of LLVM's own functions, in its version for this `vector` type."""
    pointer = ".p0" if "masked" in name else ""
    name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}{pointer}"
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, fastmath=flags)
