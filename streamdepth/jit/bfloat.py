"""bfloat16: the upper half of a float32, with all of its range and about three digits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import LANES, _LanesType, _row_pointer

PACKED_NAN = 0x7FC0


@kernel(_nrt=False, forceinline=True)
def pack(value: float) -> Any:
    rounded = (np.float32(value).view(np.uint32) + 0x8000) >> 16
    return np.uint16(rounded if value == value else PACKED_NAN)


@kernel(_nrt=False, forceinline=True)
def unpack(packed: Any) -> float:
    return np.float64(np.uint32(np.uint32(packed) << 16).view(np.float32))


@intrinsic
def load_packed(typing: Any, table: Any, row: Any) -> Any:
    """As `lanes.load`, from a table of packed numbers."""
    floats = _LanesType(types.float32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed = builder.load(_row_pointer(context, builder, signature, arguments), align=2)
        words = ir.VectorType(ir.IntType(32), LANES)
        bits = builder.shl(builder.zext(packed, words), words([16] * LANES))
        return builder.bitcast(bits, context.get_value_type(floats))

    return floats(table, row), generate


def pack_array(values: Array) -> Array:
    bits = np.array(values, np.float32).view(np.uint32)
    return np.where(np.isnan(values), PACKED_NAN, (bits + 0x8000) >> 16).astype(np.uint16)


def unpack_array(packed: Array) -> Array:
    return (packed.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
