"""The scoreboard with one part of the series model left out at a time.

python benchmarks/ablation.py FOLDER
"""

import sys
from functools import partial
from multiprocessing import Pool
from unittest.mock import patch

import numpy as np
import scoreboard
from common import table

from streamdepth import SeriesMonitor
from streamdepth.series import tuning
from streamdepth.series.kernels import depth, views

# What has no weight, as indices into the weights by kind of direction and by view.
LEFT_OUT = {
    "Nothing": np.s_[:0],
    "Cycles": np.s_[:0],
    "The forecast": np.s_[:, [views.CHANGE, views.PLAIN_CHANGE, views.RUN]],
    "The long-term level": np.s_[:, [views.SWING, views.LONG_SWING]],
    "The usual range": np.s_[:, [views.LEVEL, views.VALUE]],
    "Similar rows": np.s_[:, views.SIMILAR],
    "The usual variation": np.s_[:, [views.JITTER, views.ROUGHNESS]],
    "Each sensor given the others": np.s_[depth.GIVEN],
    "All sensors together": np.s_[depth.JOINT],
}
COLUMNS = {
    "mean F1": ".2f",
    "NAB": ".0f",
    "healthy: false in 10,000": ".1f",
    "planted: caught": ".0%",
    "cases that hold, of 20": ".0f",
}


def graded(folder, name):
    weights = np.array(tuning.DIRECTION_WEIGHTS)
    weights[LEFT_OUT[name]] = 0
    make = partial(SeriesMonitor, cycles=None if name == "Cycles" else "auto")
    with patch.object(tuning, "DIRECTION_WEIGHTS", weights):
        figures = scoreboard.grade(make, scoreboard.load(folder), ["events", "planted", "cases"])
    return [name, *(format(figures[column], shape) for column, shape in COLUMNS.items())]


if __name__ == "__main__":
    SeriesMonitor().warm_up_kernels()
    with Pool() as pool:
        table(["Left out", *COLUMNS], pool.imap(partial(graded, sys.argv[1]), LEFT_OUT))
