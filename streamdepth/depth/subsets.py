"""Means over all the subsets of one size, or over random ones."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from streamdepth.depth.inputs import Floats, Request, binomial
from streamdepth.depth.kernels.basics import Ints
from streamdepth.depth.kernels.subsets import draw_subsets, next_subsets
from streamdepth.errors import InputError

RANDOM_SUBSETS = 20_000
# Blocks are summed in order, so a total depends neither on the threads nor on the other points.
_BLOCK = 1024
_BATCH = 32 * _BLOCK


def all_subsets(n: int, size: int) -> Iterator[Ints]:
    current, total = np.arange(size, dtype=np.int64), math.comb(n, size)
    for start in range(0, total, _BATCH):
        batch = np.empty((min(_BATCH, total - start), size), dtype=np.int64)
        next_subsets(current, n, batch)
        yield batch


def _random_subsets(random: np.random.Generator, n: int, size: int, total: int) -> Iterator[Ints]:
    for start in range(0, total, _BATCH):
        batch = np.empty((min(_BATCH, total - start), size), dtype=np.int64)
        draw_subsets(random.random(batch.shape), n, batch)
        yield batch


def subset_mean(
    request: Request,
    add: Callable[[Ints, Floats], int],
    m: int,
    size: int,
    n_subsets: int | None,
    seconds: tuple[float, float],
) -> Floats:
    """The mean, for `m` points, of what `add` adds. `seconds`: for a subset, and for each point."""
    n, totals, counted = len(request.data), np.zeros(m), 0
    method = request.choose(binomial(n, size) * seconds[0], binomial(n, size) * seconds[1])
    if m == 0:
        return totals
    if method == "exact":
        batches = all_subsets(n, size)
    else:
        batches = _random_subsets(request.random(1), n, size, n_subsets or RANDOM_SUBSETS)
    for batch in batches:
        sums, count = _block_sums(request, add, m, batch, _BLOCK * (seconds[0] + m * seconds[1]))
        counted += count
        for row in sums:
            totals += row
    if not counted:
        raise InputError(
            f"{request.place}: found every subset drawn to be flat, expected some to span a "
            "hyperplane; raise n_subsets, or drop repeated rows"
        )
    return totals / counted


def _block_sums(
    request: Request, add: Callable[[Ints, Floats], int], m: int, batch: Ints, seconds: float
) -> tuple[Floats, int]:
    blocks = -(-len(batch) // _BLOCK)
    sums, counts = np.zeros((blocks, m)), [0] * blocks

    def task(part: slice) -> None:
        for block in range(part.start, part.stop):
            counts[block] = add(batch[block * _BLOCK : (block + 1) * _BLOCK], sums[block])

    request.share_out(task, blocks, seconds)
    return sums, sum(counts)
