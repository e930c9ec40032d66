"""What files and Kafka both do before the first row."""

import numpy as np

from streamdepth.batch import Batch
from streamdepth.detector.monitor import DepthMonitor, build_monitor
from streamdepth.fleet.keyed import Monitor


def compile_kernels(monitor: Monitor) -> None:
    """Load or compile what a twin of this monitor needs, and no more, by running a small one."""
    values = np.random.RandomState(0).standard_normal((400, 1))
    values[-40:] += 1000
    if isinstance(monitor, DepthMonitor):
        small = {"window_size": 100, "warm_up": 32, "refresh_every": None, "recency": None}
        detector = monitor.settings["detector"].model_copy(update=small)
        twin: Monitor = build_monitor(detector, monitor.settings["monitor"])
    else:
        twin = monitor.fresh()
    twin.judge(Batch(["x"], values, clock=1.7e9 + 300.0 * np.arange(len(values))))
