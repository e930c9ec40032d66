"""The threshold, from the stored peaks and the budget."""

import numpy as np

from streamdepth.series import tuning
from streamdepth.series.kernels.threshold import USUAL_PACE

BUDGETS_REMEMBERED, MANY_SENSORS = 10, 8


def youth_margin(rows, sensors=1, unsteadiness=0.0):
    by_sensors = tuning.YOUTH_MARGIN_BY_SENSORS * np.log(min(sensors, MANY_SENSORS))
    youth = max(np.log(tuning.YOUNG_ROWS / rows), 0)
    return 1 + (tuning.YOUTH_MARGIN + by_sensors * unsteadiness) * youth


def thresholds(model, budget_rows=None):
    """The height that opens an incident, and the one for a gross value."""
    shared, stored = model.shared[0], model.archive["peaks"][0]
    pace, judged = shared["clock"]["pace"], shared["threshold"]["rows"]
    default = max(tuning.BUDGET_ROWS, tuning.BUDGET_SECONDS / pace)
    allowed = budget_rows or default
    scale = (allowed / default) ** ((1 if allowed > default else 0.5) / tuning.TAIL_POWER)
    least = scale * (
        tuning.LEAST_HEIGHT
        + tuning.LEAST_HEIGHT_BY_SENSORS * np.log(min(len(model.names), MANY_SENSORS))
        + tuning.LEAST_HEIGHT_BY_PACE * np.log(USUAL_PACE / np.clip(pace, 60, 3600))
    )

    longest = BUDGETS_REMEMBERED * allowed
    memory = min(longest, judged * (1 - 1 / tuning.FADING) + tuning.BUDGET_ROWS / 2)
    ages = judged - stored["rows"]
    peaks, ages = stored["heights"][ages < memory], ages[ages < memory]
    ends = tuning.SPARE_PEAKS, tuning.SPENT_SHARE * BUDGETS_REMEMBERED
    affordable = np.interp(min(judged, memory), (0, longest), ends)

    def too_many_pass(height):
        return np.sum(0.1 + 0.9 * height / peaks[peaks > height]) > affordable

    height = least
    for step in 2 ** (1 / np.array([1, 2, 4, 8, 16])):
        while too_many_pass(height) and too_many_pass(height * step):
            height *= step
    height = min(height, 2 * peaks[ages < 1.25 * allowed].max(initial=least / 2))
    margin = youth_margin(shared["learned"])
    return height * margin, tuning.GROSS_HEIGHT * max(scale, 1) ** 1.5 * margin
