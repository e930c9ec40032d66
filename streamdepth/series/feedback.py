"""What annotations do to a model: to the rows that it remembers, and to those still to come."""

import math
from typing import Any

import numpy as np

from streamdepth.incidents.annotations import Annotation
from streamdepth.jit.bfloat import PACKED_NAN
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import is_named
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.times import read_time
from streamdepth.series.events import OpenIncidents
from streamdepth.series.kernels import precedents
from streamdepth.series.kernels.clock import EARLIEST, LATEST
from streamdepth.series.kernels.excuses import FAULT, MAINTENANCE, NORMAL, UNMARKED
from streamdepth.series.kernels.turns import PRESENT_TURN, TURNS
from streamdepth.series.kernels.window import BARRED
from streamdepth.series.model import SeriesModel
from streamdepth.series.tuning import QUIET_ROWS

_MARKS = {"normal": NORMAL, "fault": FAULT, "maintenance": MAINTENANCE}


class Feedback(Stage):
    def __init__(self, model: SeriesModel, incidents: OpenIncidents) -> None:
        self._model, self._incidents = model, incidents
        self._annotations: dict[Annotation, bool] = {}  # whether a `replaced` is still to come

    def add(self, annotation: Annotation) -> bool:
        """Returns False if the model remembers nothing of the period, which is over."""
        if annotation in self._annotations:
            return True
        model, now = self._model, self._now()
        start, end = self._period(annotation, float(model.shared["clock"]["utc_offset"][0]))
        if (start if annotation.kind == "replaced" else end) <= self._earliest() and now > start:
            return False
        self._annotations[annotation] = annotation.kind == "replaced"
        if start <= now and annotation.kind != "replaced":
            self._reconsider(annotation, start, end)
        self.look_again()
        return True

    def look_again(self) -> None:
        """Have the next row ask which annotations apply."""
        self._model.shared["calendar"] = (np.inf, -np.inf, 0) if self._annotations else _ALWAYS

    def in_maintenance(self, local: float, utc_offset: float) -> bool:
        periods = (
            self._period(annotation, utc_offset)
            for annotation in self._annotations
            if annotation.kind == "maintenance" and annotation.features is None
        )
        return any(start <= local < end for start, end in periods)

    def turn_to(self, local: float, utc_offset: float) -> None:
        """Apply what annotations say of the coming row, and note how long that holds."""
        model, shared = self._model, self._model.shared[0]
        if not EARLIEST < local < LATEST:
            local = float(shared["clock"]["local"] if shared["clock"]["timed"] else shared["rows"])
        marks, bounds = np.full(len(model.names), UNMARKED), [-math.inf, math.inf]
        for annotation, to_come in self._annotations.items():
            start, end = self._period(annotation, utc_offset)
            bounds += [start, end]
            if start <= local < end and annotation.kind in _MARKS:
                chosen = self._chosen(annotation)
                marks[chosen] = np.maximum(marks[chosen], _MARKS[annotation.kind])
            elif start <= local and to_come:
                self._annotations[annotation] = False
                self._replace(self._chosen(annotation))
        self._close(marks == MAINTENANCE, -math.inf, math.inf)
        model.forget_incidents(marks == MAINTENANCE)
        model.features["annotated"] = marks
        since = max(bound for bound in bounds if bound <= local)
        shared["calendar"] = since, min(bound for bound in bounds if bound > local), utc_offset

    def _period(self, annotation: Annotation, utc_offset: float) -> tuple[float, float]:
        """A verdict with no end is about what was happening at its start."""
        start, end = annotation.period(utc_offset)
        if annotation.end is None and annotation.kind in ("normal", "fault"):
            end = start + QUIET_ROWS * float(self._model.shared["clock"]["step"][0])
        return start, end

    def _now(self) -> float:
        shared = self._model.shared[0]
        if not shared["learned"]:
            return -math.inf
        return float(shared["clock"]["local"] if shared["clock"]["timed"] else shared["rows"] - 1)

    def _lead(self) -> float:
        """How far the kernels' time is ahead of the annotations', which may be a row's number."""
        return float(self._model.shared["clock"]["local"][0]) - self._now()

    def _earliest(self) -> float:
        """The first time of which anything is remembered."""
        window, cases = self._model.archive["window"][0], self._model.archive["precedents"][0]
        times = [*window["start"][window["serial"] > 0], *cases["start"][cases["status"] > 0]]
        return min(times) - self._lead() if times else -math.inf

    def _chosen(self, annotation: Annotation) -> Array:
        named = annotation.features
        return np.array([not named or is_named(name, named) for name in self._model.names], bool)

    def _reconsider(self, annotation: Annotation, start: float, end: float) -> None:
        """Change the marks on rows that were seen before the annotation came."""
        model, chosen = self._model, self._chosen(annotation)
        start, end = start + self._lead(), end + self._lead()
        archive, excursions = model.archive[0], model.features["excursion"]
        excuses = model.features["excuses"]
        peaks, cases = archive["peaks"], archive["precedents"]
        # Its peaks were no false pages, or will not be again, so they need not raise the threshold.
        peaks["heights"][(start <= peaks["times"]) & (peaks["times"] < end)] = 0
        model.shared["threshold"]["height"] = 0
        during = (cases["status"] > 0) & (cases["start"] < end) & (cases["end"] >= start)
        misses = model.memories["precedents"]["miss"]
        during &= ~np.isnan(misses[chosen]).all(axis=0)
        ongoing = chosen & excursions["active"] & (excursions["unrest_time"] < end)
        ongoing &= model.features["member"]["last_time"] >= start
        if annotation.kind == "normal":
            cases["status"][during] = precedents.HARMLESS
            misses[np.ix_(~chosen, during)] = np.nan
            self._close(chosen, start, end)
            excuses["verdict"][ongoing] = NORMAL
            return
        cases["status"][during] = precedents.UNJUDGED
        self._unlearn(chosen, start, end)
        if annotation.kind == "fault":
            excuses["verdict"][ongoing] = FAULT
            excuses["trend"][chosen] = 0
        else:
            self._close(chosen, start, end)
            model.forget_incidents(ongoing)

    def _unlearn(self, chosen: Array, start: float, end: float) -> None:
        model = self._model
        index, windows = model.archive["window"][0], model.memories["window"]
        overlap = np.ix_(chosen, (index["start"] < end) & (index["end"] >= start))
        windows["marks"][overlap] = BARRED
        windows["searchable"].transpose(0, 2, 1)[overlap] = np.nan
        offset = model.shared["phase"]["offset"][0]
        for j in np.flatnonzero(chosen):
            for cycle, table in zip(
                model.features["cycles"][j], model.memories["cycles"][j], strict=True
            ):
                _blank_turns(cycle, table, start + offset, end + offset)
        model.refresh()

    def _close(self, chosen: Array, start: float, end: float) -> None:
        """Close the incidents that overlap the period, and blame no features but the chosen."""
        model, lead = self._model, self._lead()
        names = {name for name, is_chosen in zip(model.names, chosen, strict=True) if is_chosen}
        members, closing = model.features["member"], []
        for episode, event in self._incidents.events.items():
            began = _local(event.start) + (lead if isinstance(event.start, int) else 0)
            last = members["last_time"][members["episode"] == episode].max(initial=-math.inf)
            overlaps = began < end and (event.kind != "deviation" or last >= start)
            if event.features and overlaps and event.features[0].name in names:
                closing.append(episode)
        self._incidents.close_by_annotation(closing)

    def _replace(self, chosen: Array) -> None:
        self._close(chosen, -math.inf, math.inf)
        for index in np.flatnonzero(chosen).tolist():
            self._model.begin(index)
        self._model.refresh()

    def state(self) -> State:
        return {"annotations": [(a.to_dict(), due) for a, due in self._annotations.items()]}

    def restore(self, state: State) -> None:
        self._annotations = {Annotation.from_dict(a): due for a, due in state["annotations"]}


_ALWAYS = -np.inf, np.inf, np.nan


def _local(moment: Any) -> float:
    return moment if isinstance(moment, int) else read_time(moment)[0]


def _blank_turns(cycle: Any, table: Array, start: float, end: float) -> None:
    """Forget a period in a cycle's turns. The profile follows at the end of the present one."""
    slots = int(cycle["slots"])
    turns = cycle["turn"] - np.arange(TURNS)[:, None]
    times = (turns + (np.arange(slots) + 0.5) / max(slots, 1)) * cycle["period"]
    table[PRESENT_TURN:, :slots][(start <= times) & (times < end)] = PACKED_NAN
