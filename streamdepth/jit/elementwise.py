"""Operations that take a number or sixteen lanes alike, so that one formula serves both."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamdepth.jit.lanes import _call, _LanesType, as_lanes


def _typed(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The operands all become lanes if any is, or else doubles."""
    wide = next((kind for kind in kinds if isinstance(kind, _LanesType)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (
            as_lanes(context, builder, kind, value)
            if wide
            else context.cast(builder, value, kind, types.float64)
            for kind, value in zip(signature.args, values, strict=True)
        )
        return emit(builder, *operands)

    return (wide or types.float64)(*kinds), generate


def _function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        if isinstance(a.type, ir.VectorType):
            return _call(builder, name, [a])
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", [a.type]), [a])

    return emit


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@intrinsic
def magnitude(typing: Any, a: Any) -> Any:
    return _typed(_function("fabs"), a)


@intrinsic
def square_root(typing: Any, a: Any) -> Any:
    return _typed(_function("sqrt"), a)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """A NaN is not less than anything, nor anything less than it."""
    return _typed(_if_less, a, b, then, otherwise)


@intrinsic
def at_most(typing: Any, a: Any, limit: Any) -> Any:
    """The limit, for a NaN."""
    return _typed(lambda builder, a, b: _if_less(builder, a, b, a, b), a, limit)


@intrinsic
def at_least(typing: Any, a: Any, limit: Any) -> Any:
    """The limit, for a NaN."""
    return _typed(lambda builder, a, b: _if_less(builder, b, a, a, b), a, limit)


@intrinsic
def known_or(typing: Any, a: Any, otherwise: Any) -> Any:
    """The second, where the first is NaN."""
    return _typed(
        lambda builder, a, b: builder.select(builder.fcmp_ordered("==", a, a), a, b), a, otherwise
    )
