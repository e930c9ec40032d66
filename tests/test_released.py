"""The released models still give the released results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.released_fixture import CASES, PATH


@pytest.mark.parametrize("case", CASES)
def test_results_are_those_of_the_first_release(case):
    with np.load(PATH) as released:
        expected = released[case].T
    found = CASES[case]()
    # Another type of CPU rounds float32 sums differently, which can tip a score into the next bin.
    assert np.isclose(found, expected, rtol=1e-4, atol=1e-5, equal_nan=True).mean() >= 0.995
    assert_allclose(found, expected, rtol=1e-3, atol=0.02)
