"""What annotations do to a model: to the rows that it remembers, and to those still to come."""

import math
from typing import Any

import numpy as np

from streamdepth.incidents.annotations import Annotation
from streamdepth.jit.compiler import Array
from streamdepth.monitor.features import is_named
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.times import read_time
from streamdepth.series.events import OpenIncidents
from streamdepth.series.kernels import precedents
from streamdepth.series.kernels.clock import EARLIEST, LATEST
from streamdepth.series.kernels.excuses import FAULT, MAINTENANCE, NORMAL, UNMARKED
from streamdepth.series.model import SeriesModel
from streamdepth.series.tuning import (
    LEVEL_VIEW_STRETCHES,
    MISSING_ROWS,
    QUIET_ROWS,
    RUN_MARGIN,
    STRETCH_ROWS,
    STUCK_ROWS,
)
from streamdepth.series.unlearning import Period, unlearn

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
            for at in np.flatnonzero(during).tolist():
                self._vouch_for(at, chosen)
            self._allow_dead_runs(chosen, start, end)
            self._close(chosen, start, end)
            excuses["verdict"][ongoing] = NORMAL
            return
        cases["status"][during] = precedents.UNJUDGED
        unlearn(model, Period(chosen, start, end), self._barred_periods())
        if annotation.kind == "fault":
            excuses["verdict"][ongoing] = FAULT
        else:
            self._close(chosen, start, end)
            model.forget_incidents(ongoing)

    def _barred_periods(self) -> list[Period]:
        utc_offset, lead = float(self._model.shared["clock"]["utc_offset"][0]), self._lead()
        return [
            Period(self._chosen(one), *(time + lead for time in self._period(one, utc_offset)))
            for one in self._annotations
            if one.kind in ("fault", "maintenance")
        ]

    def _vouch_for(self, at: int, chosen: Array) -> None:
        """Make a precedent harmless. What other features did then moves to one of its own."""
        cases, readings = self._model.archive["precedents"][0], self._model.memories["precedents"]
        misses, free = readings["miss"], np.flatnonzero(cases["status"] == precedents.FREE)
        if not np.isnan(misses[~chosen, at]).all():
            if cases["status"][at] == precedents.HARMLESS:
                return
            for other in free[:1]:
                for field in cases.dtype.names:
                    cases[field][other] = cases[field][at]
                readings["value"][:, other] = readings["value"][:, at]
                misses[:, other] = np.where(chosen, np.nan, misses[:, at])
            misses[~chosen, at] = np.nan
        cases["status"][at] = precedents.HARMLESS

    def _allow_dead_runs(self, chosen: Array, start: float, end: float) -> None:
        """A sensor that was stuck or blank in the period may be so for twice as long again."""
        clock, sensors = self._model.shared["clock"][0], self._model.features["sensor"]
        changed_at = clock["local"] - (clock["elapsed"] - sensors["fault_at"])
        ended = (start <= changed_at) & (changed_at <= end + QUIET_ROWS * clock["pace"])
        ongoing = (sensors["fault"] > 0) & (sensors["odd_time"] < end)
        rows = (min(end, clock["local"]) - start) / clock["pace"]
        for run, shortest in (("repeat", STUCK_ROWS // 2), ("blank", MISSING_ROWS)):
            longest, present = sensors[f"longest_{run}"], sensors[f"{run}s"]
            had_one = (ended & (sensors["fault_at"] > 0) & (longest >= shortest)) | (
                ongoing & (present >= shortest)
            )
            allowed = 2 * np.maximum(rows, present) // RUN_MARGIN
            longest[:] = np.where(chosen & had_one, np.maximum(longest, allowed), longest)
        sensors["fault"][chosen & ongoing] = 0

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
        model = self._model
        if chosen.all():  # Then the model is young again, and as cautious as a new one.
            new = SeriesModel(model.options)
            for kept in ("rows", "attention", "clock", "phase", "incidents", "rule"):
                new.shared[kept] = model.shared[kept]
            for kept in ("recent_times", "recent_episodes"):
                new.archive[kept] = model.archive[kept]
            model.shared[:], model.archive[:] = new.shared, new.archive
        for index in np.flatnonzero(chosen).tolist():
            model.begin(index)
        if model.shared["warm"][0] and chosen.any():
            depth = model.features["depth"]
            depth["fast_wait"][chosen] = model.shared["warm_up"][0]
            depth["slow_wait"][chosen] = LEVEL_VIEW_STRETCHES * STRETCH_ROWS
            model.shared["cursor"]["favoured"] = LEVEL_VIEW_STRETCHES
            model.refresh()

    def state(self) -> State:
        return {"annotations": [(a.to_dict(), due) for a, due in self._annotations.items()]}

    def restore(self, state: State) -> None:
        self._annotations = {Annotation.from_dict(a): due for a, due in state["annotations"]}


_ALWAYS = -np.inf, np.inf, np.nan


def _local(moment: Any) -> float:
    return moment if isinstance(moment, int) else read_time(moment)[0]
