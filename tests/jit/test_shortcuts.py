"""The compiler's shortcuts change no result, and nobody else's code meets them."""

import gc

import numba
import numpy as np
import pytest
from numba.core import postproc, types
from numba.core.runtime import _nrt_python, rtsys

from streamdepth.jit.compiler import kernel


def numba_as_it_is():
    owners = types.BaseFunction, types.Record, postproc.PostProcessor
    return [dict(vars(owner)) for owner in owners], gc.get_threshold()


def test_numba_is_left_as_it_was_after_a_kernel_that_does_not_compile():
    @kernel
    def wrong(a):
        return a + "text"

    before = numba_as_it_is()
    with pytest.raises(numba.TypingError):
        wrong(1.0)
    assert numba_as_it_is() == before


@kernel(_nrt=False)
def doubled(value):
    return value + value


@kernel(_nrt=False)
def summed(values):
    total = 0.0
    for value in values:
        total += doubled(value)
    return total


@kernel(_nrt=True)
def mixed(values):
    halves = values / 2
    return summed(halves[1:]) + doubled(len(values)) // 4, halves + halves


@pytest.mark.parametrize("caller", [mixed, numba.njit(lambda values: mixed(values))])
def test_one_operator_serves_many_types_and_every_array_is_freed(caller):
    _nrt_python.memsys_enable_stats()
    try:
        total, values = caller(np.arange(5.0))
        assert (total, values.tolist()) == (12.0, [0, 1, 2, 3, 4])
        before = rtsys.get_allocation_stats()
        caller(np.arange(5.0))
        after = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert after.alloc - before.alloc == after.free - before.free > 0
