"""The compiled packer against `struct`."""

import math
import struct
import sys
import tracemalloc
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pytest

from streamdepth.jit.packing import packer

NAMES = ("a", 7, ("b", 1))


def row(value):
    return {("b", 1): 2.5, 7: value, "a": -1.0}


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("value", [-1, -1.0, True, 1e308, np.float32(0.1), Decimal("1.5")])
def test_numbers_are_packed_in_the_order_of_the_names(finite, value):
    assert packer(NAMES, finite=finite)(row(value)) == struct.pack("3d", -1, value, 2.5)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_only_a_finite_packer_refuses_nan_and_infinity(value):
    assert packer(NAMES, finite=False)(row(value)) == struct.pack("3d", -1, value, 2.5)
    assert not packer(NAMES, finite=True)(row(value))


@pytest.mark.parametrize(
    "x",
    [
        *map(row, [None, "1.5", 10**400, [1.0], 1j]),
        row(1) | {"a": math.nan},
        row(1) | {"extra": 1},
        {"a": 1, 7: 1, "other": 1},
        defaultdict(float, row(1)),
        [1.0, 2.0, 3.0],
        None,
    ],
)
def test_anything_else_gives_no_bytes(x):
    assert packer(NAMES, finite=False)(x) == b""


def test_nothing_leaks():
    value, pack = np.float64(3), packer(NAMES, finite=True)
    rows = [row(value), row("text"), row(math.nan)]
    references = sys.getrefcount(value)
    tracemalloc.start()
    for x in rows * 2000:
        pack(x)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 10_000
    assert sys.getrefcount(value) == references
