"""Rows in, verdicts and events out: the stages of a series monitor, joined."""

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
from streamdepth.series.kernels.blame import EXPECTED, SHARE
from streamdepth.series.kernels.chain import HEALTHY, PEEK, WATCH
from streamdepth.series.model import SeriesModel, advance
from streamdepth.series.options import SeriesOptions

MAX_FEATURES = 4096
SCALE = DistanceScale()

_PATIENCE = 20_000  # rows after which a vanished feature is dropped, at the latest
_NO_TIMES = np.empty(0)


class SeriesMonitoring(Stage):
    STORED = ("features", "reader", "model", "incidents", "attendance")

    def __init__(self, options: SeriesOptions) -> None:
        self.features, self.reader = FeatureSet(_PATIENCE), FeatureReader()
        self.model = SeriesModel(options)
        self.incidents, self.attendance = OpenIncidents(self.model), Attendance()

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
            decisions, bands = out.decisions[index:], out.bands is not None
            done = 0
            while done < len(rows):
                taken, anomalies, blanks, attention = advance()(
                    *self.model.arrays, rows, *times, decisions, explained, done, WATCH, bands
                )
                if anomalies or blanks or attention or not rows.size:
                    part = slice(done, done + taken)
                    self._report(rows[part], explained[part], attention, out, index + done)
                done += taken
            if out.bands is not None:
                self._write_bands(names, explained, out, index)

    def learn_healthy(
        self, names: Names, values: Array, clock: Array | None, utc_offsets: Array | None
    ) -> None:
        self._forget_incidents()
        for _, rows, times in self._runs(names, values, clock, utc_offsets, None):
            scratch, done = (np.empty(len(rows), DECISION), np.empty((*rows.shape, 4))), 0
            while done < len(rows):
                arguments = (*self.model.arrays, rows, *times, *scratch, done, HEALTHY, False)
                done += advance()(*arguments)[0]
                self.model.search_if_due()

    def observe_row(self, names: Names, values: Array, local: float, utc_offset: float) -> Verdict:
        out = VerdictWriter(1, explain=True)
        self.judge_into(names, values, np.array([local]), np.array([utc_offset]), out, 0)
        return out.verdict(SCALE)

    def observe_packed(self, packed: bytes, local: float, utc_offset: float) -> Verdict:
        """`observe_row` for the packed doubles of a row that has every feature."""
        row_bytes, times, arguments = self._one_row
        row_bytes[:], times[0], times[1] = packed, local, utc_offset
        self.features.rows += 1
        _, anomalies, _, attention = advance()(*arguments)
        _, _, rows, _, _, decisions, explained, *_ = arguments
        outlyingness, _, p_value, _, _ = decisions.item(0)
        if not (anomalies or attention) and outlyingness == outlyingness:
            return scored(score_of(outlyingness), 1 / (1 + outlyingness), p_value)
        out = VerdictWriter(1, explain=True)
        out.decisions[:] = decisions
        self._report(rows, explained, attention, out, 0)
        return out.verdict(SCALE)

    def score(self, names: Names, values: Array, local: float, utc_offset: float) -> float:
        """The score that a row would get if it came next, or 0 if it would get none."""
        rows = features.arranged(names, values, self.model.names)
        copies = (array.view(np.uint8).copy().view(array.dtype) for array in self.model.arrays)
        times, decisions = np.array([[local], [utc_offset]]), np.zeros(1, DECISION)
        advance()(*copies, rows, *times, decisions, np.empty((*rows.shape, 4)), 0, PEEK, False)
        return float(np.nan_to_num(score_of(decisions["outlyingness"][0])))

    def begin_anew(self) -> None:
        """Keep what was learned, for a stream that starts here."""
        self._forget_incidents()
        self.model.begin_anew()
        self.attendance = Attendance()

    def restore(self, state: State) -> None:
        self._rearrange(features.as_name(state["features"]["names"]))
        super().restore(state)
        self.model.configure(self.model.options)

    @cached_property
    def _one_row(self) -> tuple[memoryview, "memoryview[Any]", tuple[Any, ...]]:
        rows, times = np.empty((1, len(self.model.names))), np.empty((2, 1))
        scratch = VerdictWriter(1, explain=False).decisions, np.empty((*rows.shape, 4))
        arguments = (*self.model.arrays, rows, *times, *scratch, 0, WATCH, False)
        return rows.data.cast("B"), times.reshape(2).data, arguments

    def _forget_incidents(self) -> None:
        self.incidents.events.clear()
        self.model.forget_incidents()
        self.attendance.silent = False

    def _runs(
        self, names: Names, values: Array, clock: Array | None, offsets: Array | None, refuse: Any
    ) -> Iterator[tuple[int, Array, tuple[Array, Array]]]:
        runs = self.features.runs(names, values, self._rearrange, refuse, self.incidents.involves)
        for start, rows in runs:
            local = _NO_TIMES if clock is None else clock[start:]
            yield start, rows, (local, _NO_TIMES if offsets is None else offsets[start:])

    def _rearrange(self, names: Names) -> None:
        if len(names) > MAX_FEATURES:
            raise LimitError(
                f"found {len(names)} features, but a SeriesMonitor takes at most {MAX_FEATURES}; "
                "leave some out"
            )
        self.model.rearrange(names)
        self.reader.follow(names)
        vars(self).pop("_one_row", None)

    def _report(
        self, rows: Array, explained: Array, attention: bool, out: VerdictWriter, first: int
    ) -> None:
        """Write what only some rows have. Only the last one can have needed `attention`."""
        names, decisions = self.model.names, out.decisions[first : first + len(rows)]
        if len(blank := np.flatnonzero(np.isnan(rows).all(axis=1))):
            out.skip(first + blank)
        if out.explain:
            for row, absent in features.absent(rows, names):
                if len(absent) < len(names):
                    out.note(first + row, missing=absent)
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
        if attention:
            self.model.search_if_due()
            for event in self.incidents.update(rows[-1], explained[-1]):
                out.add_event(first + len(rows) - 1, event)

    def _write_bands(self, names: Names, explained: Array, out: VerdictWriter, first: int) -> None:
        assert out.bands is not None
        rows = slice(first, first + len(explained))
        explained[np.isnan(out.decisions["outlyingness"][rows])] = np.nan
        for bound in range(3):
            out.bands[rows, :, bound] = features.arranged(
                self.model.names, explained[:, :, bound], names
            )
