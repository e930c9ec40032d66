"""Sixteen floats as one value inside a kernel, so that a loop runs across directions.

Left to itself, LLVM vectorises neither a float maximum nor a compare-and-swap. These operations
emit vector instructions outright, and LLVM splits them to fit whichever CPU it compiles for.
A *table* is a C-contiguous array of shape (rows, LANES). No operation is meant to see a NaN.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from streamdepth.jit.compiler import kernel

LANES = 16


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table, row = signature.args[:2]
    data = context.make_array(table)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, context.get_value_type(_LanesType(table.dtype)).as_pointer())
    return builder.gep(rows, [context.cast(builder, arguments[1], row, types.intp)])


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), order)
    return builder.shuffle_vector(vector, vector, mask)


def _call(builder: Any, name: str, arguments: Any) -> Any:
    vector = arguments[0].type
    kind = ir.FunctionType(vector, [vector] * len(arguments))
    full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), arguments)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def load(typing: Any, table: Any, row: Any) -> Any:
    """One row of a table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=4)

    return _LanesType(table.dtype)(table, row), generate


@intrinsic
def store(typing: Any, table: Any, row: Any, value: Any) -> Any:
    """Overwrite one row of a table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(table, row, _LanesType(table.dtype)), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A number, as float32, in every lane."""
    lanes = _LanesType(types.float32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_lanes(context, builder, types.float32, arguments[0])

    return lanes(types.float32), generate


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""
    return a(a, a, a), lambda context, builder, signature, values: _call(builder, "fmuladd", values)


def _reduction(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for distance in (8, 4, 2, 1):
            partners = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
            vector = emit(builder, vector, partners)
        return builder.extract_element(vector, ir.IntType(32)(0))

    @intrinsic
    def operation(typing: Any, a: Any) -> Any:
        return a.dtype(a), generate

    return operation


largest = _reduction(_larger)
total = _reduction(ir.IRBuilder.fadd)


def as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """An operand as lanes. A plain number goes into every one, as float32."""
    if isinstance(kind, _LanesType):
        return value
    empty = ir.Constant(context.get_value_type(_LanesType(types.float32)), ir.Undefined)
    number = context.cast(builder, value, kind, types.float32)
    return _shuffle(builder, builder.insert_element(empty, number, ir.IntType(32)(0)), [0] * LANES)


def _define_operator(symbol: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Either side may be a plain number. An `overload` would be compiled anew at each use."""

    @type_callable(symbol)
    def _type(context: Any) -> Any:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, _LanesType)), None)

    @lower_builtin(symbol, _LanesType, _LanesType)
    @lower_builtin(symbol, _LanesType, types.Any)
    @lower_builtin(symbol, types.Any, _LanesType)
    def _generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return emit(builder, *(as_lanes(context, builder, *operand) for operand in operands))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@kernel
def new_table(rows: int, dtype: Any) -> Any:
    """An unfilled table whose rows start on cache lines, where loads and stores are fastest."""
    block = np.empty((rows + 1) * LANES, dtype)
    skip = (-np.int64(block.ctypes.data) % 64) // block.itemsize
    return block[skip : skip + rows * LANES].reshape(rows, LANES)


def aligned_zeros(shape: Any, dtype: Any) -> Any:
    """`np.zeros` that starts on a cache line, for Python."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    block = np.zeros(size + 64, np.uint8)
    skip = -block.ctypes.data % 64
    return block[skip : skip + size].view(dtype).reshape(shape)
