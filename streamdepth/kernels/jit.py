"""The one way in which this project compiles a function."""

import contextlib
import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])


@functools.cache
def _folder_digest(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, release the GIL, and cache on disk. Options go to `numba.njit`."""
    if function is None:
        return functools.partial(kernel, **options)
    # numba names a cache file after the function and watches only the defining file. With the
    # digest in the name, a kernel is also rebuilt when one that it calls from next door changes.
    function.__qualname__ += f"_{_folder_digest(Path(inspect.getfile(function)).parent):08x}"
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled.enable_caching()
    return compiled


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel's code for arguments of exactly these types, without the cost of checking them."""
    return function.compile(tuple(map(numba.typeof, arguments)))
