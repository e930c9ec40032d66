"""Work that numba repeats for every line of a kernel, done once or not at all.

The shortcuts replace numba's own methods, so they hold only while one of our kernels compiles.
"""

import contextlib
import functools
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import base, compiler_lock, cpu, postproc, targetconfig, transforms, types

_get_call_type = types.BaseFunction.get_call_type
_post_process = postproc.PostProcessor.run
_load_registries = cpu.CPUContext.load_additional_registries


def _remembered_call_type(known: dict[Any, Any]) -> Any:
    def get_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
        """numba tries every template of `+` or `[]` again, at each use and in each round."""
        if keywords:
            return _get_call_type(function, context, arguments, keywords)
        flags = targetconfig.ConfigStack.top_or_none()
        key = id(function), tuple(arguments), flags and (flags.nrt, flags.fastmath.encode())
        if key not in known:
            signature = _get_call_type(function, context, arguments, keywords)
            # The function is kept, so that no other can get its id.
            known[key] = function, signature, function.get_impl_key(signature)
        _, signature, implementation = known[key]
        function._impl_keys[signature.args] = implementation
        return signature

    return get_call_type


def _post_process_lazily(processor: Any, emit_dels: bool = False, **options: Any) -> None:
    """Which variables are live matters only where they are deleted, or a generator yields."""
    code = processor.func_ir
    if emit_dels or code.is_generator:
        _post_process(processor, emit_dels, **options)
    else:
        code.blocks = transforms.canonicalize_cfg(code.blocks)
        code.variable_lifetime, code.generator_info = postproc.VariableLifetime(code.blocks), None


@contextlib.contextmanager
def shortcuts() -> Iterator[None]:
    """Holds the compiler's lock, so that no other thread compiles with them."""
    replacements = [
        (types.BaseFunction, "get_call_type", _remembered_call_type({})),
        (postproc.PostProcessor, "run", _post_process_lazily),
        (types.Record, "__repr__", types.Record.__str__),  # for messages that nobody reads
        (base.BaseContext, "get_abi_sizeof", functools.cache(base.BaseContext.get_abi_sizeof)),
        (base, "_has_loc", functools.cache(base._has_loc)),
        (cpu.CPUContext, "load_additional_registries", functools.cache(_load_registries)),
    ]
    with compiler_lock.global_compiler_lock, contextlib.ExitStack() as stack:
        for owner, name, replacement in replacements:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        # The compiler makes millions of objects, and collecting them would take 7% of its time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000, 5, 1000)
        yield
