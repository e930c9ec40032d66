"""The one way in which this project compiles a function."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import caching, registry
from numpy.typing import NDArray

from streamdepth.errors import ConfigError
from streamdepth.jit.digest import digest
from streamdepth.jit.pipelines import PartCompiler, WholeCompiler
from streamdepth.jit.shortcuts import shortcuts

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_entry_points: dict[Any, Callable[..., Any]] = {}

if numba.config.DISABLE_JIT:
    raise ConfigError(
        "NUMBA_DISABLE_JIT: found it set, but streamdepth's kernels use vector instructions that "
        "exist only in compiled code; unset it"
    )


class _Cache(caching.FunctionCache):
    """numba's own cache watches the defining file: not the options, nor what a kernel calls."""

    def __init__(self, function: Any, stamp: str) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__qualname__}-{stamp}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, stamp)


class _Part(registry.CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile once for all integers, where numba would compile for each constant passed."""
        constants = numba.types.IntegerLiteral, numba.types.BooleanLiteral
        general = [kind.literal_type if isinstance(kind, constants) else kind for kind in arguments]
        return super().get_call_template(general, keywords)


class _Kernel(registry.CPUDispatcher):
    """Python calls this, and it is cached. Other kernels call a part, which compiles faster."""

    @functools.cached_property
    def _part(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Part(self.py_func, {}, options, PartCompiler)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_

    def compile(self, signature: Any) -> Any:
        # Only now are all the names that the kernel uses defined.
        if isinstance(self._cache, caching.NullCache):  # type: ignore[has-type]
            with contextlib.suppress(RuntimeError):  # No folder is writable: compile each time.
                self._cache = _Cache(self.py_func, digest(self))
        with shortcuts():
            return super().compile(signature)


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, release the GIL, and cache on disk. Options are `numba.njit`'s."""
    if function is None:
        return functools.partial(kernel, **options)
    return _Kernel(function, {}, _OPTIONS | options, WholeCompiler)


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel's code for arguments of exactly these types, without the cost of checking them."""
    key = function, compute_fingerprint(arguments)  # far quicker than `typeof`, for many keys
    if key not in _entry_points:
        _entry_points[key] = function.compile(tuple(map(numba.typeof, arguments)))
    return _entry_points[key]
