"""Subsets of row numbers: all of them in turn, or drawn at random."""

from streamdepth.depth.kernels.basics import Floats, Ints
from streamdepth.jit.compiler import kernel


@kernel
def next_subsets(current: Ints, n: int, out: Ints) -> None:
    """Fill `out` from `current` onwards, in lexical order, and leave `current` at the next."""
    size = len(current)
    for row in range(len(out)):
        for k in range(size):
            out[row, k] = current[k]
        k = size - 1
        while k > 0 and current[k] == n - size + k:
            k -= 1
        current[k] += 1
        for later in range(k + 1, size):
            current[later] = current[later - 1] + 1


@kernel
def draw_subsets(uniforms: Floats, n: int, out: Ints) -> None:
    """Floyd's method: each row of `out` becomes a uniform draw without replacement."""
    size = out.shape[1]
    for row in range(len(out)):
        for k in range(size):
            top = n - size + k
            pick = min(int(uniforms[row, k] * (top + 1)), top)
            for earlier in range(k):
                if out[row, earlier] == pick:
                    pick = top
            out[row, k] = pick
