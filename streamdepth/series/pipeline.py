"""Rows in, verdicts and events out: the stages of a series monitor, joined."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from streamdepth.errors import LimitError
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.attendance import Attendance
from streamdepth.monitor.decision import DECISION
from streamdepth.monitor.feature_set import FeatureSet
from streamdepth.monitor.features import Names
from streamdepth.monitor.reader import FeatureReader
from streamdepth.monitor.scales import DistanceScale, score_of
from streamdepth.monitor.stage import Stage, State
from streamdepth.monitor.writer import VerdictWriter
from streamdepth.results import Verdict, scored
from streamdepth.series.events import OpenIncidents
from streamdepth.series.feedback import Feedback
from streamdepth.series.kernels.blame import EXPECTED, SHARE
from streamdepth.series.kernels.chain import HEALTHY, WATCH
from streamdepth.series.kernels.excuses import MAINTENANCE
from streamdepth.series.kernels.explaining import UNJUDGED
from streamdepth.series.model import NO_TIMES, SeriesModel
from streamdepth.series.options import SeriesOptions
from streamdepth.series.tuning import MEMORY_ROWS

MAX_FEATURES = 4096
SCALE = DistanceScale()
Times = tuple[Array, Array]  # local times and UTC offsets; either may be empty


class SeriesPipeline(Stage):
    STORED = ("features", "reader", "model", "incidents", "feedback", "attendance")

    def __init__(self, options: SeriesOptions) -> None:
        self.features, self.reader = FeatureSet(MEMORY_ROWS), FeatureReader(states=options.context)
        self.model, self.attendance = SeriesModel(options), Attendance()
        self.incidents = OpenIncidents(self.model)
        self.feedback = Feedback(self.model, self.incidents)

    def judge_into(
        self,
        names: Names,
        values: Array,
        clock: Array | None,
        utc_offsets: Array | None,
        out: VerdictWriter,
        first: int,
    ) -> None:
        def refuse(row: int, error: LimitError) -> None:
            out.refuse(first + row, error)

        for start, rows, times in self._runs(names, values, clock, utc_offsets, refuse):
            index, explained = first + start, np.empty((*rows.shape, 4))
            steps = self._steps(rows, times, out.decisions[index:], explained, WATCH)
            for part, notable, attention in steps:
                if notable or not rows.size:
                    self._report(rows[part], explained[part], attention, out, index + part.start)
            if out.bands is not None:
                self._write_bands(names, explained, out.bands[index : index + len(rows)])

    def learn_healthy(
        self, names: Names, values: Array, clock: Array | None, utc_offsets: Array | None
    ) -> None:
        self._forget_incidents()
        for _, rows, times in self._runs(names, values, clock, utc_offsets, None):
            scratch = np.empty(len(rows), DECISION), np.empty((*rows.shape, 4))
            for _ in self._steps(rows, times, *scratch, HEALTHY):
                self.model.attend()
        self._forget_incidents()

    def observe_row(self, names: Names, values: Array, local: float, utc_offset: float) -> Verdict:
        out = VerdictWriter(1, explain=True)
        self.judge_into(names, values, np.array([local]), np.array([utc_offset]), out, 0)
        return out.verdict(SCALE)

    def observe_packed(self, packed: bytes, local: float, utc_offset: float) -> Verdict:
        """`observe_row` for the packed doubles of a row that has every feature."""
        row_bytes, times, arguments = self._one_row
        row_bytes[:], times[0], times[1] = packed, local, utc_offset
        self.features.rows += 1
        taken, notable, attention = self.model.advance(*arguments)
        if not taken:
            self.feedback.turn_to(local, utc_offset)
            _, notable, attention = self.model.advance(*arguments)
        rows, _, _, decisions, explained, *_ = arguments
        if not notable:
            outlyingness, _, p_value, _, _ = decisions.item(0)
            return scored(score_of(outlyingness), 1 / (1 + outlyingness), p_value)
        out = VerdictWriter(1, explain=True)
        out.decisions[:] = decisions
        self._report(rows, explained, attention, out, 0)
        return out.verdict(SCALE)

    def score(self, names: Names, values: Array, local: float, utc_offset: float) -> float:
        """The score that a row would get if it came next, or 0 if it would get none."""
        if not self.model.shared["clock"]["timed"][0]:  # river's pipelines learn without the time.
            local = utc_offset = math.nan
        rows = features.arranged(names, values, self.model.names)
        times, decisions = np.array([[local], [utc_offset]]), np.zeros(1, DECISION)
        self.model.rehearse(rows, *times, decisions, np.empty((*rows.shape, 4)))
        outlyingness = decisions.item(0)[0]
        return 0.0 if math.isnan(outlyingness) else score_of(outlyingness)

    def begin_anew(self) -> None:
        """Keep what was learned, for a stream that starts here."""
        self._forget_incidents()
        self.model.begin_anew()
        self.attendance = self.attendance.anew()

    def restore(self, state: State) -> None:
        self._rearrange(features.as_name(state["features"]["names"]))
        super().restore(state)

    @cached_property
    def _one_row(self) -> tuple[memoryview, "memoryview[Any]", tuple[Any, ...]]:
        rows, times = np.empty((1, len(self.model.names))), np.empty((2, 1))
        scratch = VerdictWriter(1, explain=False).decisions, np.empty((*rows.shape, 4))
        return rows.data.cast("B"), times.reshape(2).data, (rows, *times, *scratch, 0, WATCH)

    def _forget_incidents(self) -> None:
        self.incidents.forget()
        self.attendance.silent = False

    def _runs(
        self, names: Names, values: Array, clock: Array | None, offsets: Array | None, refuse: Any
    ) -> Iterator[tuple[int, Array, Times]]:
        runs = self.features.runs(names, values, self._rearrange, refuse, self.incidents.involves)
        for start, rows in runs:
            local = NO_TIMES if clock is None else clock[start:]
            yield start, rows, (local, NO_TIMES if offsets is None else offsets[start:])

    def _steps(
        self, rows: Array, times: Times, decisions: Array, explained: Array, mode: int
    ) -> Iterator[tuple[slice, bool, bool]]:
        """Run the kernels over the rows, and yield each time that they stop."""
        done = 0
        while done < len(rows):
            taken, *flags = self.model.advance(rows, *times, decisions, explained, done, mode)
            if taken:
                yield slice(done, done + taken), flags[0], flags[1]
            else:
                self.feedback.turn_to(*(float(t[done]) if len(t) else math.nan for t in times))
            done += taken

    def _rearrange(self, names: Names) -> None:
        if len(names) > MAX_FEATURES:
            raise LimitError(
                f"found {len(names)} features, but a SeriesMonitor takes at most {MAX_FEATURES}; "
                "leave some out"
            )
        self.model.rearrange(names)
        self.reader.follow(names)
        self.feedback.look_again()
        vars(self).pop("_one_row", None)

    def _report(
        self, rows: Array, explained: Array, attention: bool, out: VerdictWriter, first: int
    ) -> None:
        """Write what only some rows have. Only the last one can have needed `attention`."""
        resting = self.model.features["annotated"] == MAINTENANCE
        if len(blank := np.flatnonzero((np.isnan(rows) | resting).all(axis=1))):
            out.skip(first + blank)
            for row in blank.tolist() if resting.any() else ():
                out.note(first + row, reason="maintenance")
        if out.explain:
            self._explain(rows, explained, out, first)
        if attention:
            self.model.attend()
            for event in self.incidents.update():
                out.add_event(first + len(rows) - 1, event)

    def _explain(self, rows: Array, explained: Array, out: VerdictWriter, first: int) -> None:
        names, decisions = self.model.names, out.decisions[first : first + len(rows)]
        for row, absent in features.absent(rows, names):
            if len(absent) < len(names):
                out.note(first + row, missing=absent)
        unjudged = explained[:, :, SHARE] == UNJUDGED
        judged_in_part = unjudged.any(axis=1) & ~np.isnan(decisions["outlyingness"])
        for row in np.flatnonzero(judged_in_part).tolist():
            out.note(first + row, warming=[names[j] for j in np.flatnonzero(unjudged[row])])
        for row in np.flatnonzero(decisions["episode"]).tolist():
            shares, expected = explained[row, :, SHARE], explained[row, :, EXPECTED].tolist()
            order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= 0)].tolist()
            out.note(
                first + row,
                episode=int(decisions["episode"][row]),
                contributions={names[j]: shares.item(j) for j in order},
                expected={names[j]: expected[j] for j in order},
            )
        if decisions["adapted"][-1]:
            out.note(first + len(rows) - 1, adapted=True)

    def _write_bands(self, names: Names, explained: Array, bands: Array) -> None:
        for bound in range(3):
            bands[:, :, bound] = features.arranged(self.model.names, explained[:, :, bound], names)
