"""The NASA Shuttle data (UCI Statlog, as prepared by ODDS) that river bundles."""

import numpy as np
from river import datasets

from streamdepth.jit.compiler import Array


def load() -> tuple[list[str], Array, Array]:
    """The feature names, the values, and the labels (1 is an anomaly)."""
    rows, labels = zip(*datasets.Shuttle(), strict=True)
    return list(rows[0]), np.array([list(row.values()) for row in rows], float), np.array(labels)
