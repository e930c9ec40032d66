"""Thinning, against a loop over the bins."""

import numpy as np
import pytest

from streamdepth.report.envelope import Envelope


@pytest.mark.parametrize("seed", range(20))
def test_each_bin_keeps_its_extremes_and_mean_wherever_batches_end(seed):
    random = np.random.default_rng(seed)
    rows = np.cumsum(random.geometric(random.uniform(0.05, 1), random.integers(5, 3000)))
    values = random.standard_cauchy(len(rows))
    values[random.random(len(rows)) < 0.2] = np.nan
    envelope = Envelope(16)
    for batch in np.split(np.arange(len(rows)), np.sort(random.integers(0, len(rows), 9))):
        envelope.mark(rows[batch], None)
        envelope.add(rows[batch], ["x"], values[batch, None])

    bins = {}
    for row, value in zip(rows, values, strict=True):
        bins.setdefault((row - rows[0]) // envelope.width, []).extend([value] * int(value == value))
    assert len(bins) <= 16
    series = envelope["x"]
    for found, summary in ((series.low, min), (series.high, max), (series.mean, np.mean)):
        np.testing.assert_allclose(found, [summary(own or [np.nan]) for own in bins.values()])
