"""A name for a kernel's compiled code, which changes with anything that the code depends on."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher


def digest(kernel: Any) -> str:
    """Covers its code and options, the constants that it reads, and all that it calls."""
    text = repr([sys.version, np.__version__, *_facts(kernel, set())])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _facts(value: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(value, Dispatcher):
        if id(value) not in seen:
            seen.add(id(value))
            function = value.py_func
            yield from _facts((value.targetoptions, function.__defaults__), seen)
            yield from _code_facts(function.__code__, function.__globals__, seen)
    elif isinstance(value, dict):
        yield from _facts(sorted(value.items()), seen)
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _facts(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, type | ModuleType):
        yield value.__name__, getattr(value, "_fields", None)
    elif inspect.isfunction(source := inspect.unwrap(value)):
        # An intrinsic writes code as it likes, so all of its file counts.
        yield source.__qualname__, Path(inspect.getfile(source)).read_bytes()
    else:
        yield value


def _code_facts(code: CodeType, scope: dict[str, Any], seen: set[int]) -> Iterator[Any]:
    yield code.co_code, code.co_names, code.co_argcount
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_facts(constant, scope, seen)
        else:
            yield from _facts(constant, seen)
    for value in (scope[name] for name in code.co_names if name in scope):
        yield from _facts(value, seen)
        # Installed libraries count by their version. Of our own modules, the names used count.
        if isinstance(value, ModuleType) and value.__name__.startswith("streamdepth."):
            members = vars(value)
            yield from _facts([members[name] for name in code.co_names if name in members], seen)
