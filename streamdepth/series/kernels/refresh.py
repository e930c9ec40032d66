"""When the reference is derived from the window anew. Each row does one job of it, at most."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import views
from streamdepth.series.kernels.directions import fit_view
from streamdepth.series.kernels.edges import FEWEST_STRETCHES
from streamdepth.series.kernels.fitting import fit_sensor
from streamdepth.series.kernels.sensors import forget_wild_ends
from streamdepth.series.kernels.threshold import youth_margin
from streamdepth.series.kernels.views import VIEWS
from streamdepth.series.tuning import REFRESH_STRETCHES, STEADY_DOUBT, STRETCH_ROWS, STRETCHES

_SENSOR_JOBS = 3  # each fits a third of the sensors
JOBS = _SENSOR_JOBS + VIEWS

SCHEDULE = np.dtype(
    [
        ("jobs_left", "i8"),
        ("due", "i8"),  # the serial of a stretch
        ("not_before", "i8"),  # likewise, while an older format's reference is the better one
    ]
)


@kernel(_nrt=False)
def start(schedule: Any, serial: int) -> None:
    """The more the window has seen, the less one more stretch changes it."""
    schedule.jobs_left = JOBS if serial >= schedule.not_before else 0
    schedule.due = serial + min(max(serial // 4, 1), REFRESH_STRETCHES)


@kernel(_nrt=False, forceinline=True)
def is_due(schedule: Any, serial: int) -> bool:
    return serial >= max(schedule.due, FEWEST_STRETCHES)


@kernel(_nrt=False)
def do_job(shared: Any, index: Any, features: Array, memories: Array, directions: Array) -> None:
    job, sensors = JOBS - shared.schedule.jobs_left, len(features)
    shared.schedule.jobs_left -= 1
    if job >= _SENSOR_JOBS:
        fit_view(job - _SENSOR_JOBS, shared, index, features, memories, directions)
        return
    watched = 0  # New combinations of the context are excused anyway.
    for j in range(sensors):
        watched += not features[j].sensor.context
    for j in range(job, sensors, _SENSOR_JOBS):
        feature = features[j]
        fit_sensor(feature.forecast, memories[j].window, index, shared, feature.sensor.origin)
        forget_wild_ends(feature.sensor, feature.forecast.low, feature.forecast.high)
        _set_caution(feature, shared.learned, _rows_offered(shared), max(watched, 1))


@kernel(_nrt=False, forceinline=True)
def _rows_offered(shared: Any) -> int:
    """To the window, which is younger than a model that was stored without one."""
    since_upgrade = shared.cursor.serial - shared.schedule.not_before + STRETCHES // 2
    return min(shared.learned, since_upgrade * STRETCH_ROWS)


@kernel(_nrt=False, forceinline=True)
def _set_caution(feature: Any, learned: int, offered: int, sensors: int) -> None:
    """Steady noise is soon known. A sensor that came late is younger than the model."""
    forecast = feature.forecast
    rows = max(min(2 * STRETCH_ROWS * forecast.stretches, offered), 1)
    unsteady = max(views.unsteadiness(forecast), STEADY_DOUBT) if forecast.spread else 1.0
    feature.depth.caution = youth_margin(rows, sensors, unsteady) / youth_margin(learned, 1, 0.0)
    feature.depth.guides = rows >= min(offered, STRETCH_ROWS * STRETCHES) and not forecast.slope
