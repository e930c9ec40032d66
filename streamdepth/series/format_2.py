"""Opens a series model of snapshot format 2, which had running statistics in place of a window.

Its statistics become a first reference, which judges rows until the new window has enough
stretches to replace it. Its remembered rows fill the window, for the search for similar rows alone.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from streamdepth.incidents.events import BlamedFeature, IncidentEvent
from streamdepth.jit.bfloat import PACKED_NAN, pack_array
from streamdepth.monitor.features import as_name
from streamdepth.monitor.stage import State
from streamdepth.series import deviations, format_2_fields, tuning
from streamdepth.series.events import stored_event
from streamdepth.series.kernels import sensors, turns, views, window
from streamdepth.series.kernels.edges import ABOVE, BELOW, CENTRE
from streamdepth.series.model import SeriesModel
from streamdepth.series.options import SeriesOptions

_CHANGE, _NEIGHBOURS_MEAN, _DRIFT, _VALUE = 0, 3, 4, 5  # the old directions
_NEW_EDGE = 0.65, 1.6  # in old ones: for steady noise, and for a sensor that wanders
_LEVEL_ROWS = 64  # the span of the old level
# The remembered rows are filed as the first stretch, which a window this old no longer weighs.
_FIRST_SERIAL = 100


def upgrade(options: SeriesOptions, old: State) -> State:
    """The sections of a series monitor."""
    shared, features = old["model"]["shared"][0], old["model"]["features"]
    format_2_fields.check(shared.dtype, features.dtype)
    model = SeriesModel(options)
    model.rearrange(as_name(old["features"]["names"]))
    _take_shared(model.shared[0], shared)
    for index, feature in enumerate(features):
        new, memory = model.features[index], model.memories[index]
        _take_sensor(new["sensor"], feature, int(shared["rows"]))
        _take_cycles(new, memory, feature, shared)
        _take_levels(new, feature)
        _take_reference(new, feature)
        memory["history"] = feature["history"]
    if model.features["forecast"]["stretches"].any():
        _take_remembered(model, features["remembered"][:, : shared["neighbours"]["count"]])
    events = list(map(stored_event, old["incidents"]["events"]))
    open_deviations = [event for event in events if event.kind == "deviation"]
    deviations.resume(model, [_with_members(e, model, features) for e in open_deviations])
    return old | {
        "model": model.state(),
        "incidents": old["incidents"] | {"waiting": []},
        "feedback": {"annotations": []},
    }


def _copy(new: Any, old: Any, names: tuple[str, ...]) -> None:
    for name in names:
        new[name] = old[name]


def _take_shared(new: Any, old: Any) -> None:
    _copy(new, old, format_2_fields.KEPT["shared"])
    _copy(new["clock"], old["clock"], format_2_fields.KEPT["clock"])
    new["clock"]["long_step"] = old["clock"]["step"]
    _copy(new, old["phase"], ("binned", "bin_rows"))
    new["phase"]["offset"] = old["phase"]["offset"]
    new["incidents"]["episodes"] = old["incidents"]["episodes"]


def _take_sensor(new: Any, feature: Any, rows: int) -> None:
    old = feature["sensor"]
    _copy(new, old, format_2_fields.KEPT["sensor"])
    new["climb"]["possible"] = False  # Nobody knows whether it has ever fallen.
    new["flat_share"], new["odd_time"] = old["repeat_share"], old["odd_since"]
    new["odd_row"] = rows - max(old["blanks"], old["repeats"])
    new["heading"] = old["origin"] + feature["levels"]["raw_level"]
    too_blank = old["blanks"] >= max(tuning.MISSING_ROWS, tuning.RUN_MARGIN * old["longest_blank"])
    too_flat = old["repeats"] >= max(tuning.STUCK_ROWS, tuning.RUN_MARGIN * old["longest_repeat"])
    if not old["fault"] and (too_blank or too_flat):
        new["fault"] = sensors.GIVEN_UP


def _take_cycles(new: Any, memory: Any, feature: Any, shared: Any) -> None:
    """A profile stands for the turns that it was learned from."""
    time = shared["clock"]["local"] + shared["phase"]["offset"]
    for cycle, table, old in zip(new["cycles"], memory["cycles"], feature["cycles"], strict=True):
        _copy(cycle, old, format_2_fields.KEPT["cycles"])
        if not old["slots"]:
            continue
        swings = old["profile"] - old["total"] / max(old["visited"], 1)
        table[:] = PACKED_NAN
        table[turns.PROFILE] = pack_array(np.where(old["visits"] > 0, swings, np.nan))
        for turn in range(1, turns.TURNS):
            known = np.where(old["visits"] >= turn, swings, np.nan)
            table[turns.PRESENT_TURN + turn] = pack_array(known)
        cycle["turn"], cycle["level"] = time // old["period"], feature["levels"]["level"]
        cycle["turns_compared"] = old["rows"] * shared["clock"]["pace"] / old["period"]
        if old["error_without"]:
            explained = max(1 - old["error_with"] / old["error_without"], 0.0)
            cycle["correlation"] = explained**0.5


def _take_levels(new: Any, feature: Any) -> None:
    """The forecast is the old one: the level of the last 64 rows, plus the cycles."""
    levels, forecast, running = feature["levels"], new["forecast"], new["running"]
    slope = forecast["slope"] = levels["lag"] / _LEVEL_ROWS
    latest = (levels["before"] if feature["incident"] else levels["level"]) + levels["lag"] - slope
    forecast["weights"][views.LONG - 1], forecast["intercept"] = 1.0, levels["lag"]
    forecast["swing_centre"] = slope * (tuning.SPANS[views.LONGEST] - 1)
    running["averages"][: len(tuning.SPANS)] = latest - slope * (np.array(tuning.SPANS) - 1)
    running["averages"][[views.CYCLE_LATEST, views.CYCLE_MEDIUM]] = np.nan_to_num(levels["swing"])
    running["averages"][views.MEAN_JUMP] = feature["sensor"]["jitter"]
    running["averages"][views.MEAN_ROOT] = feature["sensor"]["jitter"] ** 0.5
    running["values"], new["excursion"]["held"] = feature["sensor"]["values"], latest


def _take_reference(new: Any, feature: Any) -> None:
    old, sensor, forecast = feature["directions"], feature["sensor"], new["forecast"]
    if not old[_CHANGE]["sides"]["inverse_edge"].all():
        return
    (above, below), (highest, lowest) = old[[_CHANGE, _VALUE]]["sides"]["edge"]
    rise, fall = old[_DRIFT]["sides"]["edge"]
    level, centre = old[_DRIFT]["centre"], old[_VALUE]["centre"]
    forecast["low"], forecast["high"] = centre - lowest, centre + highest
    forecast["plain_low"], forecast["plain_high"] = level - fall - below, level + rise + above
    forecast["spread"], forecast["floor"] = sensor["spread"], min(above, below) / 20
    # The old `steady` will not do here: it is false of any young model.
    drift = old[_DRIFT]["variance"] / (old[_CHANGE]["variance"] or np.inf)
    forecast["wandering"] = 1.0 if feature["levels"]["lag"] else 1 - (1 + drift) ** -0.5
    forecast["stretches"], new["depth"]["guides"] = tuning.STRETCHES, True
    edges = new["depth"]["edges"]
    unit = float(np.interp(forecast["wandering"], (0.1, 0.5), _NEW_EDGE))
    for view in (views.CHANGE, views.PLAIN_CHANGE, views.SWING):
        _take_edges(edges, view, old[_CHANGE], 0.0, unit * (1.5 if view == views.SWING else 1.0))
    if not (feature["levels"]["lag"] or sensor["angle"]):
        # The new search leaves the sensor's own value out, so its misses are larger.
        _take_edges(edges, views.SIMILAR, old[_NEIGHBOURS_MEAN], 0.0, 3 * unit)
    if feature["levels"]["steady"] and not (sensor["angle"] or feature["cycles"]["used"].any()):
        _take_edges(edges, views.LEVEL, old[_CHANGE], level, 0.4 * unit)


def _take_edges(edges: Any, view: int, old: Any, centre: float, factor: float) -> None:
    """An old edge was passed far more seldom than a new one, so less lies beyond it."""
    edges[:, CENTRE, view] = centre, 0.0
    for side, own in zip((ABOVE, BELOW), old["sides"], strict=True):
        if own["inverse_edge"] and own["inverse_scale"]:
            edges[:, side, view] = factor / own["inverse_edge"]
            edges[:, side + 2, view] = factor / own["inverse_scale"] / 2


def _take_remembered(model: SeriesModel, remembered: Any) -> None:
    shared, windows = model.shared[0], model.memories["window"]
    shared["cursor"]["serial"] = _FIRST_SERIAL
    shared["schedule"]["not_before"] = _FIRST_SERIAL + tuning.STRETCHES // 2
    stretches = min(remembered.shape[1] // window.SEARCHED_ROWS, tuning.STRETCHES - 1)
    rows = remembered[:, : stretches * window.SEARCHED_ROWS]
    rows = rows.reshape(len(rows), window.SEARCHED_ROWS, stretches)
    windows["values"][:, :, 1 : 1 + stretches] = rows.repeat(window.SEARCH_STEP, axis=1)
    windows["searchable"][:, :, 1 : 1 + stretches] = rows
    model.archive["window"]["serial"][0, 1 : 1 + stretches] = 1
    for end in ("start", "end"):  # Their times were not kept.
        model.archive["window"][end][0, 1 : 1 + stretches] = shared["clock"]["local"]


def _with_members(event: IncidentEvent, model: SeriesModel, features: Any) -> IncidentEvent:
    """The event, naming also the sensors that joined its incident after it opened."""
    named = {feature.name for feature in event.features}
    joined = [
        BlamedFeature(name, float(reading), float(reading), 0.0)
        for name, reading, episode in zip(
            model.names, features["sensor"]["reading"], features["incident"], strict=True
        )
        if episode == event.episode and name not in named
    ]
    return replace(event, features=(*event.features, *joined))
