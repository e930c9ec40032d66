"""A bound kernel sees the very arrays and numbers that it was given."""

import gc
from typing import NamedTuple

import numpy as np
from numpy.testing import assert_array_equal

from streamdepth.jit.binding import bind, unpin
from streamdepth.jit.compiler import kernel

RECORD = np.dtype([("flag", "?"), ("total", "f8")])


class Settings(NamedTuple):
    factor: float
    offset: int
    negate: bool


@kernel
def accumulate(pinned, row):
    (factor, offset, negate), table, records = unpin(pinned)
    value = table[row].sum() * factor + offset
    records[1].total += -value if negate else value
    return table.shape


def test_arrays_are_shared_and_numbers_keep_their_values():
    table, records = np.arange(12, dtype=np.float32).reshape(4, 3), np.zeros(2, RECORD)
    forwards = bind(accumulate, (Settings(-0.5, -(2**40), False), table, records), 0)
    assert forwards(1) == (4, 3)
    assert_array_equal(records["total"], [0, -6 - 2**40])
    table[1] = 2
    bind(accumulate, (Settings(1.0, -(2**40), True), table, records), 0)(1)
    assert_array_equal(records["total"], [0, -12])


def test_a_bound_kernel_keeps_its_arrays_alive():
    records = np.zeros(2, RECORD)
    bound = bind(accumulate, (Settings(1.0, 0, False), np.ones((4, 3), np.float32), records), 0)
    gc.collect()
    others = [np.zeros((4, 3), np.float32) for _ in range(100)]
    assert bound(3) == others[0].shape
    assert records["total"][1] == 3
