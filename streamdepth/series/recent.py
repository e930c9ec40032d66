"""The last rows that a model has seen, for a chart of them."""

from typing import NamedTuple

import numpy as np

from streamdepth.jit.bfloat import unpack_array
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import Names
from streamdepth.series.kernels.state import RECENT_ROWS
from streamdepth.series.model import SeriesModel


class Recent(NamedTuple):
    """Copies, the oldest row first."""

    names: Names
    clock: Array  # seconds on the local clock, or NaN
    utc_offset: float
    values: Array  # rows x features
    bands: Array  # rows x features x (low, expected, high)
    episode: Array  # 0 outside incidents


def recent_of(model: SeriesModel) -> Recent:
    order = np.arange(max(model.rows - RECENT_ROWS, 0), model.rows) % RECENT_ROWS
    archive, sensors = model.archive[0], model.features["sensor"]
    values = model.memories["recent_readings"][:, order].T.astype(np.float64)
    # Rows are kept in single precision, but the latest reading is known exactly.
    with np.errstate(over="ignore"):
        latest = values[-1:] == sensors["reading"].astype(np.float32)
    values[-1:] = np.where(latest, sensors["reading"], values[-1:])
    expected = model.memories["recent_expected"][:, order].T.astype(np.float64)
    below, above = unpack_array(model.memories["recent_bands"][:, order]).T
    with np.errstate(invalid="ignore"):
        bands = np.stack([expected + below, expected, expected + above], axis=-1)
    return Recent(
        model.names,
        archive["recent_times"][order],
        float(model.shared["clock"]["utc_offset"][0]),
        values,
        bands,
        archive["recent_episodes"][order],
    )
