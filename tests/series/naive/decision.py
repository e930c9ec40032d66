"""New rows, judged by a model's stored window, up to the first that begins an excursion."""

from typing import NamedTuple

import numpy as np

from streamdepth.jit.lanes import LANES
from streamdepth.series import tuning
from streamdepth.series.kernels.depth import ALONE, GIVEN, JOINT
from streamdepth.series.kernels.turns import PROFILE
from streamdepth.series.kernels.views import CHANGE, MEAN_UNLIKE, PLAIN_CHANGE, SIMILAR, VIEWS
from tests.series.naive.directions import Directions
from tests.series.naive.forecast import Forecast
from tests.series.naive.threshold import thresholds, youth_margin
from tests.series.naive.window import Window, unpacked


class Judgement(NamedTuple):
    signals: np.ndarray  # by sensor and view
    scores: np.ndarray  # by sensor, alone or given the others, and view
    outlyingness: float
    threshold: float
    blamed: list  # the sensors that begin an excursion, the most outlying first


class Twin:
    """It learns nothing. Of the model it takes only the window, peaks, profiles and averages."""

    def __init__(self, model):
        features, shared = model.features, model.shared[0]
        self.origins = features["sensor"]["origin"].copy()
        self.averages = features["running"]["averages"].copy()
        self.cycles = features["cycles"].copy()
        self.profiles = unpacked(model.memories["cycles"][:, :, PROFILE])
        self.step, self.offset = shared["clock"]["step"], shared["phase"]["offset"]
        self.height, self.gross_height = thresholds(model)
        self.was_gross = False

        self.forecasts = [Forecast(Window(model, j)) for j in range(len(features))]
        signals = np.stack([forecast.replay()[0] for forecast in self.forecasts], axis=1)
        seen = features["running"]["values"]
        self.views = [Directions(v, self.forecasts, signals[v], seen) for v in range(VIEWS)]

        learned, self.cautions, self.guides = shared["learned"], [], []
        for forecast in self.forecasts:
            rows = min(2 * tuning.STRETCH_ROWS * forecast.stretches, learned)
            unsteadiness = np.clip(3 * forecast.wandering, tuning.STEADY_DOUBT, 1)
            margin = youth_margin(rows, len(features), unsteadiness)
            self.cautions.append(margin / youth_margin(learned))
            known = rows >= min(learned, tuning.STRETCH_ROWS * tuning.STRETCHES)
            self.guides.append(known and not forecast.slope)

    def judge(self, readings, time):
        values, hour = readings - self.origins, int((time + self.offset) // 3600 % 24)
        cycles, unlike = self._cycles_at(time), self._search(values)
        signals = np.empty((len(values), VIEWS))
        for j, forecast in enumerate(self.forecasts):
            before = self.averages[j].copy()
            signals[j], after = forecast.look(before, values[j], cycles[j], hour, unlike[j])
            reach = 2 * (forecast.high - forecast.low + forecast.floor)
            believed = np.clip(values[j], forecast.low - reach, forecast.high + reach)
            if believed != values[j]:
                _, after = forecast.look(before, believed, cycles[j], hour)
            self.averages[j] = after

        measured = [view.measure(s) for view, s in zip(self.views, signals.T, strict=True)]
        alone, given, joint, residuals = (np.transpose(m) for m in zip(*measured, strict=True))
        weights = np.array(tuning.DIRECTION_WEIGHTS)
        scores = np.stack([alone * weights[ALONE], given * weights[GIVEN]], axis=1)
        scores /= np.reshape(self.cautions, (-1, 1, 1))
        joint = joint * weights[JOINT] / np.mean(self.cautions)
        outlyingness = _combined([*scores.max(axis=0), joint])

        threshold = self._threshold(outlyingness, scores, values - cycles)
        blamed = self._blame(scores, residuals, threshold) if outlyingness > threshold else []
        return Judgement(signals, scores, outlyingness, threshold, blamed)

    def _cycles_at(self, time):
        totals = np.zeros(len(self.cycles))
        for j, index in np.argwhere(self.cycles["used"]):
            cycle = self.cycles[j, index]
            period, slots = cycle["period"], cycle["slots"]
            at = time + cycle["lead"] + self.offset * cycle["follows_calendar"]
            place = (at + min(self.step, period / slots) / 2) / period % 1 * slots
            slot = int(place)
            before, here, after = self.profiles[j, index, np.arange(slot - 1, slot + 2) % slots]
            slope = np.median([here - before, after - here, 0])
            if np.isnan(slope):
                totals[j] += next(v for v in (here, after, before, 0) if not np.isnan(v))
            else:
                totals[j] += here + (place - slot - 0.5) * slope
        return unpacked((totals.astype(np.float32).view(np.uint32) + 0x8000) >> 16)

    def _search(self, values):
        """Each value minus that of similar rows, times how similar those are."""
        guides = self.guides & ~np.isnan(values)
        units = np.array([forecast.spread + forecast.floor for forecast in self.forecasts])
        candidates = np.array([forecast.window.candidates() for forecast in self.forecasts])
        misses = (values[:, None, None] - candidates).reshape(len(values), -1, LANES)
        parts = np.fmin((misses / units[:, None, None]) ** 2, tuning.SIMILAR_CAP)
        alike, unlike = tuning.ALIKE * max(guides.sum() - 1, 1), np.zeros(len(values))
        for j in np.flatnonzero(~np.isnan(values)):
            leaning = self.averages[j, MEAN_UNLIKE] / 4
            others = parts[guides & (np.arange(len(values)) != j)].sum(axis=0)
            distances = others + tuning.OWN_WEIGHT * ((misses[j] - leaning) / units[j]) ** 2
            distances[np.isnan(distances)] = np.inf
            nearest = distances.argmin(axis=0), np.arange(LANES)  # one in each of sixteen groups
            closeness = (distances[nearest] + 1e-5) ** -4
            difference = np.average(np.nan_to_num(misses[j][nearest]), weights=closeness)
            own = tuning.OWN_WEIGHT * ((difference - leaning) / units[j]) ** 2
            unlike[j] = difference * alike / (alike + max(distances.min() - own, 0))
        return unlike

    def _threshold(self, outlyingness, scores, plain_values):
        """The gross one holds for two gross sensors, or in the second row with one."""
        gross = 0
        for forecast, own, plain in zip(self.forecasts, scores, plain_values, strict=True):
            low, high = forecast.plain_low, forecast.plain_high
            far = max(low - plain, plain - high) > tuning.GROSS_WIDTHS * (
                high - low + forecast.floor
            )
            gross += bool(far and min(outlyingness, own.max()) > self.gross_height)
        holds, self.was_gross = gross > 1 or (gross and self.was_gross), gross > 0
        return min(self.height, self.gross_height) if holds else self.height

    def _blame(self, scores, residuals, threshold):
        own = np.array([_combined(each) for each in scores])
        alone = np.delete(scores[:, ALONE], SIMILAR, axis=1).max(axis=1)
        leader = own.argmax()
        claims = scores[leader].max(axis=0)
        if claims[[CHANGE, PLAIN_CHANGE]].max() > 2:
            claims[SIMILAR] /= 2
        view = claims.argmax()
        if scores[leader, GIVEN, view] > 2 * scores[leader, ALONE, view]:
            # A relation is broken. Blame the sensor that mends most of it by the least correction.
            corrections = residuals[:, view]
            mended = self.views[view].factors[leader] * corrections / corrections[leader]
            mended[leader] = 1
            spreads = np.array([forecast.spread for forecast in self.forecasts])
            sizes = abs(corrections) / spreads / np.maximum(alone, 1)
            suspects = np.flatnonzero((own > 1) & (mended > 2 / 3))
            leader = min(suspects, key=lambda j: sizes[j], default=leader)
        plainly_out = np.flatnonzero(np.minimum(own, alone) > tuning.HOLD_SHARE * threshold)
        return sorted({leader, *plainly_out}, key=lambda j: -own[j])


def _combined(scores):
    return np.sort(scores, axis=None)[-4:].mean()
