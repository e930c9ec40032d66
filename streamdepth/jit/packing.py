"""Packs a dict's numbers as doubles through Python's C API, in half the time that Python takes."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from streamdepth.jit.compiler import kernel


class _ObjectType(types.Opaque):
    """A Python object that a kernel only passes on. One that it returns is a new reference."""


register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, value, unboxer: NativeValue(value))
box(_ObjectType)(lambda kind, value, boxer: value)
_OBJECT = _ObjectType("PyObject")


@intrinsic
def _count_if_dict(typing: Any, x: Any) -> Any:
    """The length of a plain dict, or -1. A subclass may look its keys up in its own way."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api, (x,) = context.get_python_api(builder), arguments
        count = cgutils.alloca_once_value(builder, api.py_ssize_t(-1))
        is_dict = builder.icmp_unsigned("==", api.get_type(x), api.get_c_object("PyDict_Type"))
        with builder.if_then(is_dict):
            size = api._get_function(ir.FunctionType(api.py_ssize_t, [api.pyobj]), "PyDict_Size")
            builder.store(builder.call(size, [x]), count)
        return builder.load(count)

    return types.intp(x), generate


@intrinsic
def _read_number(typing: Any, x: Any, names: Any, index: Any) -> Any:
    """Whether `x[names[index]]` is a number, and its value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api, (x, names, index) = context.get_python_api(builder), arguments
        number = cgutils.alloca_once_value(builder, api.double(0))
        found = cgutils.alloca_once_value(builder, cgutils.false_bit)
        name_at = api._get_function(
            ir.FunctionType(api.pyobj, [api.pyobj, api.py_ssize_t]), "PyTuple_GetItem"
        )
        item = api.dict_getitem(x, builder.call(name_at, [names, index]))
        with builder.if_then(cgutils.is_not_null(builder, item)):
            api.incref(item)  # Its `__float__` may run any code.
            value = api.float_as_double(item)
            api.decref(item)
            builder.store(value, number)
            builder.store(cgutils.true_bit, found)
            with builder.if_then(builder.fcmp_ordered("==", value, api.double(-1))):
                builder.store(cgutils.is_null(builder, api.err_occurred()), found)
                api.err_clear()
        results = builder.load(found), builder.load(number)
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple([types.boolean, types.float64])(x, names, types.intp), generate


@intrinsic
def _new_doubles(typing: Any, count: Any) -> Any:
    """An unfilled `bytes` with room for `count` doubles, and a pointer to them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api, size = context.get_python_api(builder), builder.mul(arguments[0], arguments[0].type(8))
        packed = api.bytes_from_string_and_size(api.cstring(None), size)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, packed)):
            context.call_conv.return_user_exc(builder, MemoryError)
        doubles = builder.bitcast(api.bytes_as_string(packed), api.double.as_pointer())
        return context.make_tuple(builder, signature.return_type, (packed, doubles))

    return types.Tuple([_OBJECT, types.CPointer(types.float64)])(types.intp), generate


@intrinsic
def _release(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        context.get_python_api(builder).decref(arguments[0])

    return types.void(value), generate


@kernel(_nrt=False, nogil=False)
def _pack(names: Any, count: int, finite: bool, x: Any) -> Any:
    if _count_if_dict(x) != count:
        return _new_doubles(0)[0]
    packed, doubles = _new_doubles(count)
    for index in range(count):
        found, value = _read_number(x, names, index)
        if not found or (finite and value - value != 0) or (index == 0 and value != value):
            _release(packed)
            return _new_doubles(0)[0]
        doubles[index] = value
    return packed


@cache
def _compiled() -> Callable[..., bytes]:
    return _pack.compile((_OBJECT, types.intp, types.boolean, _OBJECT))  # type: ignore[attr-defined]


def packer(names: tuple[Hashable, ...], *, finite: bool) -> Callable[[Any], bytes]:
    """A function from a dict of exactly these keys to its values as doubles, in this order.

    It gives no bytes for anything else: another type or other keys, a value that is no number, or a
    first value that is NaN. With `finite`, no value may be NaN or infinite.
    """
    return partial(_compiled(), tuple(names), len(names), finite)
