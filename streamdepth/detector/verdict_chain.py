"""A monitor's chain of stages: a detector's, then alerting and explanations."""

import warnings

import numpy as np

from streamdepth.detector.alerting import Alerting
from streamdepth.detector.explaining import causes
from streamdepth.detector.scorers.notions import NOTIONS
from streamdepth.detector.scoring_chain import ScoringChain
from streamdepth.detector.training import HealthySample
from streamdepth.jit.compiler import Array
from streamdepth.monitor import features
from streamdepth.monitor.features import Names
from streamdepth.monitor.stage import State
from streamdepth.monitor.writer import VerdictWriter
from streamdepth.options import MonitorOptions
from streamdepth.results import Verdict, scored

_ENDLESS_ROWS = 2**62


class VerdictChain:
    """From rows to verdicts."""

    def __init__(self, scoring: ScoringChain, options: MonitorOptions) -> None:
        self.scoring, self.options = scoring, options
        self.scale = NOTIONS[scoring.options.notion].scale
        self.alerting = Alerting(options, scoring.options, scoring.reference)
        self._hold_rows = options.protect_anomaly_detector * (options.adapt_after or _ENDLESS_ROWS)
        self._healthy: HealthySample | None = None
        self._last_scorer: object = None  # the scorer with which the last row was judged
        self.prepare()

    @property
    def rows_until_warm(self) -> int:
        if self._healthy is None:
            return self.scoring.rows_until_warm
        waiting = self.scoring.context.waiting if self.scoring.context else 0
        return max(self.scoring.options.warm_up - self._healthy.offered - waiting, 0)

    def learn_healthy(self, names: Names, values: Array) -> None:
        """Gather rows. They are learned all at once, when the model is next used or stored."""
        self._last_scorer = None
        for rows in self.scoring.healthy_rows(names, values):
            if self._healthy is None:
                self._healthy = HealthySample(self.scoring.options, self.scoring.reference)
            self._healthy.add(rows)

    def end_training(self) -> None:
        if self._healthy is not None:
            held_out, self._healthy = self._healthy.fill_reference(), None
            self.alerting.start_over()
            self.alerting.calibrate(held_out)

    def prepare(self) -> None:
        """Catch up with what was learned apart from verdicts."""
        self.end_training()
        self.alerting.calibrate()

    def restart_alarms(self) -> None:
        """Keep what was learned, for rows of another time or machine."""
        self.alerting.close_alarm()
        self.alerting.restart_counts()
        if self.scoring.context:
            self.scoring.context.restart_trends()

    def observe_packed(self, packed: bytes) -> Verdict:
        """`observe_row` for a row of packed doubles that has every feature, but much quicker."""
        scoring, alerting = self.scoring, self.alerting
        reference = scoring.reference
        scorer = reference.scorer
        if not (
            scorer is not None
            and scorer is self._last_scorer
            and scorer.names is reference.names is alerting.names
        ):
            return self._observe_slowly(reference.names, features.unpacked(packed))
        scoring.features.rows += 1
        trends = None
        if scoring.context:
            row, trends = scoring.advance(features.unpacked(packed), self._hold_rows)
            packed = row.tobytes()
        outlyingness = scorer.outlyingness_packed(packed)
        reference.learned, p_value, episode, adapt = alerting.decide_packed(
            reference.learned, scorer.discrete, packed, outlyingness
        )
        score, depth = 1.0 - 1.0 / (1.0 + outlyingness), float(self.scale.depth(outlyingness))
        if not (episode or adapt):
            if reference.learned >= reference.due:
                self._adapt_or_refresh(False)
            return scored(score, depth, p_value)
        why = next(causes(reference, features.unpacked(packed), trends)) if episode else ()
        warning = alerting.take_warning()
        self._adapt_or_refresh(adapt)
        if warning:
            warnings.warn(warning, stacklevel=1)
        return Verdict("ok", score, depth, p_value, episode > 0, (), adapt, episode or None, *why)

    def observe_row(self, names: Names, values: Array) -> Verdict:
        if features.is_blank(values):
            return Verdict("skipped")
        if names == self.scoring.features.names and not features.has_gaps(values):
            return self.observe_packed(values.tobytes())
        return self._observe_slowly(names, values)

    def _observe_slowly(self, names: Names, values: Array) -> Verdict:
        out = VerdictWriter(1, explain=True)
        self.judge_into(names, values, out, 0)
        return out.verdict(self.scale)

    def judge_into(self, names: Names, values: Array, out: VerdictWriter, first: int) -> None:
        """Judge and learn rows that each hold a value."""
        scoring, done = self.scoring, 0
        self.end_training()
        for start, readings in scoring.runs(
            names, values, lambda row, error: out.refuse(first + row, error)
        ):
            if start > done:
                out.skip(np.arange(first + done, first + start))
            if out.explain:
                for row, absent in features.absent(readings, scoring.features.names):
                    out.note(first + start + row, missing=absent)
            warming = scoring.warm_up(readings)
            self.alerting.calibrate()
            done = start + len(readings)
            if len(readings) > warming:
                rows, trends = scoring.advance(readings[warming:], self._hold_rows)
                while len(rows):
                    rows = rows[self._decide(rows, trends, out, first + done - len(rows)) :]
        if len(values) > done:
            out.skip(np.arange(first + done, first + len(values)))

    def _decide(self, rows: Array, trends: Array | None, out: VerdictWriter, first: int) -> int:
        """Decide on the first rows, and return their number. `trends` ends where `rows` does."""
        reference = self.scoring.reference
        if warming := min(self.scoring.rows_until_warm, len(rows)):  # after adapting
            reference.learn(rows[:warming])
            self.alerting.calibrate()
            return warming
        decisions = out.decisions[first:]
        count, anomalies, adapt = self.alerting.decide(rows, decisions)
        self._last_scorer = reference.scorer
        if anomalies and out.explain:
            (at,) = decisions["episode"][:count].nonzero()
            explained = causes(
                reference, rows[at], None if trends is None else trends[at - len(rows)]
            )
            for row, episode, (shares, expected) in zip(
                at.tolist(), decisions["episode"][at].tolist(), explained, strict=True
            ):
                out.note(first + row, episode=episode, contributions=shares, expected=expected)
        if anomalies:
            out.warning = self.alerting.take_warning() or out.warning
        if adapt:
            out.note(first + count - 1, adapted=True)
        self._adapt_or_refresh(adapt)
        return count

    def _adapt_or_refresh(self, adapt: bool) -> None:
        """Accept a new normal, or refresh the reference if that is due."""
        reference = self.scoring.reference
        if adapt:
            reference.forget()
            reference.learn(self.alerting.start_over())
            self.alerting.calibrate()
        elif reference.learned >= reference.due:
            reference.refresh_if_due()
            if reference.is_final:  # Its earlier scores came from a part of the window.
                self.alerting.start_over()
                self.alerting.calibrate()

    def state(self) -> State:
        self.end_training()
        return self.scoring.state() | {"alerting": self.alerting.state()}

    def restore(self, state: State) -> None:
        self.scoring.restore(state)
        self.alerting.restore(state["alerting"])
