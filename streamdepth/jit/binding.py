"""Hands a model's arrays to a kernel once, so that a call for one row need not unpack them all.

numba takes about 0.1 µs to unpack each array of each call, which is as long as scoring a row
takes. `bind` writes their addresses and shapes into one block, and a call passes only that block's
address. The kernel gets its arrays back with `unpin`.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

Pinned = Any  # a kernel's first argument, as `bind` passes it

_entry_points: dict[Any, Callable[..., Any]] = {}


class _PinnedType(types.Type):
    def __init__(self, content: Any) -> None:
        self.content = content
        super().__init__(name=f"Pinned({content})")

    @property
    def key(self) -> Any:
        return self.content


register_model(_PinnedType)(models.OpaqueModel)


@unbox(_PinnedType)
def _unbox(pinned: Any, address: Any, unboxer: Any) -> Any:
    return NativeValue(unboxer.pyapi.long_as_voidptr(address))


def bind(function: Any, fixed: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """A kernel whose first argument is always `fixed`: nested tuples of arrays and numbers.

    Its other arguments must have exactly the types of the `examples`, since nothing checks them.
    The result is tied to these very arrays, so keep it out of copies and pickles.
    """
    key = function, compute_fingerprint((fixed, *examples))  # far quicker than `typeof`
    if key not in _entry_points:
        signature = _PinnedType(numba.typeof(fixed)), *map(numba.typeof, examples)
        _entry_points[key] = function.compile(signature)
    block = np.array(list(_words(fixed)), np.int64)
    bound = partial(_entry_points[key], block.ctypes.data)
    vars(bound)["kept_alive"] = fixed, block
    return bound


def _words(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for member in value:
            yield from _words(member)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif isinstance(value, float):
        yield np.float64(value).view(np.int64)
    else:
        yield int(value)


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The inverse of `_words`, as instructions."""
    if isinstance(kind, types.BaseTuple):
        members = [_rebuild(context, builder, member, words) for member in kind]
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=builder.inttoptr(next(words), array.data.type),
            shape=list(itertools.islice(words, kind.ndim)),
            strides=list(itertools.islice(words, kind.ndim)),
            itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
            meminfo=None,  # Python owns the memory.
        )
        return array._getvalue()
    if kind == types.float64:
        return builder.bitcast(next(words), context.get_value_type(kind))
    return context.cast(builder, next(words), types.int64, kind)


@intrinsic
def unpin(typing: Any, pinned: Any) -> Any:
    """Inside a kernel, the tuple that was given to `bind`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.get_value_type(types.int64)
        block = builder.bitcast(arguments[0], word.as_pointer())
        words = (builder.load(builder.gep(block, [word(index)])) for index in itertools.count())
        return _rebuild(context, builder, pinned.content, words)

    return pinned.content(pinned), generate
