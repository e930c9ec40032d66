"""A sensor's forecast, fitted to its window, and the views that it gives of a value."""

import numpy as np

from streamdepth.series import tuning
from streamdepth.series.kernels import views
from streamdepth.series.kernels.views import (
    CYCLE_LATEST,
    CYCLE_MEDIUM,
    HOURS,
    LATEST,
    LONG,
    LONGEST,
    MEDIUM,
    SHORT,
)
from streamdepth.series.tuning import HOUR_PRIOR_ROWS, SPANS
from tests.series.naive.window import body_of, counted, edges_of


def terms(averages, cycle):
    pulls = averages[SHORT : LONGEST + 1] - averages[LATEST]
    return np.concatenate([pulls, cycle - averages[[CYCLE_LATEST, CYCLE_MEDIUM]]])


class Forecast:
    def __init__(self, window):
        self.window = window
        self.weights, self.intercept = np.zeros(views.TERMS), 0.0
        self.swing_centre = self.cycle_reach = 0.0
        self.change_gains, self.swing_gains = np.ones(HOURS), np.ones(HOURS)
        self.usual_roots = np.zeros(HOURS)
        resolution = self._fit_range(window.weights(views.SIMILAR))
        weights = window.weights(views.SWING)
        wander = self._fit_swings(weights, resolution)
        self._regress(weights, wander + self.floor)
        self._fit_misses(weights, wander)

    def look(self, averages, value, cycle, hour, unlike=0.0):
        """The views of a value, and the averages after it. For one row, or one of each stretch."""
        plain, miss = value - cycle, value - self.expect(averages, cycle)
        change = miss * self.change_gains[hour]
        followed = {span: (plain, SPANS[span]) for span in range(LONGEST + 1)} | {
            CYCLE_LATEST: (cycle, 1),
            CYCLE_MEDIUM: (cycle, SPANS[MEDIUM]),
            views.MEAN_MISS: (change, tuning.MEAN_MISS_ROWS),
            views.MEAN_JUMP: (abs(plain - averages[LATEST]), tuning.JITTER_ROWS),
            views.MEAN_ROOT: (
                np.sqrt(abs(value - averages[LATEST] - averages[CYCLE_LATEST])),
                SPANS[MEDIUM],
            ),
            views.MEAN_UNLIKE: (unlike, tuning.MEAN_MISS_ROWS),
        }
        after = averages.copy()
        for average, (target, rows) in followed.items():
            after[average] += (target - averages[average]) / rows

        def swing(average):
            level = after[average] + (SPANS[average] - 1) * self.slope
            return (level - after[LONGEST] - self.swing_centre) * self.swing_gains[hour]

        seen = {
            views.CHANGE: change,
            views.PLAIN_CHANGE: miss,
            views.RUN: after[views.MEAN_MISS],
            views.SWING: swing(SHORT),
            views.LONG_SWING: swing(MEDIUM),
            views.LEVEL: after[MEDIUM] + after[CYCLE_MEDIUM],
            views.SIMILAR: after[views.MEAN_UNLIKE],
            views.JITTER: after[views.MEAN_JUMP],
            views.ROUGHNESS: after[views.MEAN_ROOT] - self.usual_roots[hour],
            views.VALUE: value,
        }
        signals, blank = np.array([seen[view] for view in range(views.VIEWS)]), np.isnan(value)
        return np.where(blank, np.nan, signals), np.where(blank, averages, after)

    def expect(self, averages, cycle):
        each = terms(averages, cycle)
        each[LONGEST:] = np.clip(each[LONGEST:], -self.cycle_reach, self.cycle_reach)
        return averages[LATEST] + self.weights @ each + self.intercept + cycle

    def replay(self):
        """The window's signal in each view, and each average before each of its values."""
        window, signals, averages = self.window, [], [self.window.averages]
        for row in zip(window.values, window.cycles, window.hours, strict=True):
            seen, after = self.look(averages[-1], *row)
            signals.append(seen)
            averages.append(after)
        signals = np.stack(signals, axis=1)
        signals[views.SIMILAR] = window.unlike
        return signals, np.stack(averages[:-1], axis=1)

    def _fit_range(self, weights):
        """Returns the sensor's resolution."""
        values, starts = self.window.values, self.window.averages
        self.stretches = counted(values, weights).sum()
        self.low, self.high = edges_of(values, weights).range
        self.body = body_of(values, weights) or np.inf
        self.spread = min(_clipped_spread(values, weights), tuning.MOST_BODIES[0] * self.body)
        slopes = (values[-1] - values[0]) / (len(values) - 1)
        known = (weights > 0) & ~np.isnan(slopes)
        slopes, rises = slopes[known], (starts[SHORT] - starts[LONG])[known]
        agreement = max(np.mean((slopes > 0) & (rises > 0)), np.mean((slopes < 0) & (rises < 0)))
        self.slope = np.sort(slopes)[len(slopes) // 2] if agreement >= 0.9 else 0.0
        if not self.slope and self.stretches >= tuning.LEVEL_VIEW_STRETCHES:
            slopes = (starts[LONG] - starts[LONGEST])[weights > 0] / (SPANS[LONGEST] - SPANS[LONG])
            middle = np.sort(slopes)[len(slopes) // 2]
            self.slope = middle if np.mean(abs(slopes - middle) < abs(middle) / 2) > 2 / 3 else 0.0
        return max(_resolution(values[:, weights == 1]), _resolution(values[:, weights > 0]) / 4)

    def _fit_swings(self, weights, resolution):
        """Returns how far the sensor wanders from its long-term level."""
        plain = self.window.values - self.window.cycles
        self.plain_low, self.plain_high = edges_of(plain, weights).range
        swings = self.replay()[0][views.SWING]
        self.swing_centre = edges_of(swings, weights).centre if self.slope else 0.0
        wander = _clipped_spread(swings, weights)
        size = max(wander, self.spread * (1e-4 if self.slope else 0.5))
        size = min(size, tuning.MOST_BODIES[1] * self.body)
        self.floor = max(tuning.FLOOR_SHARE * size, resolution)
        self.swing_gains = self._gains(swings, weights, 3 * HOUR_PRIOR_ROWS)
        return wander

    def _regress(self, weights, unit):
        window, before = self.window, self.replay()[1]
        each = terms(before, window.cycles)
        self.cycle_reach = edges_of(each[-1], weights).widest
        each[LONGEST:] = np.clip(each[LONGEST:], -self.cycle_reach, self.cycle_reach)
        trailing = [self.slope * (span - 1) for span in SPANS[SHORT:LONGEST]]
        centres = -np.array([*trailing, self.swing_centre, 0, 0])
        changes = window.values - window.cycles - before[LATEST]
        rows = (weights == 1) & ~np.isnan(changes)
        x, y = (each[:, rows].T - centres) / unit, (changes[rows] - self.slope) / unit
        trust = np.maximum((abs(x[:, :LONGEST]).max(axis=1) + abs(y)) / 3, 1) ** -4
        gram = (x.T * trust) @ x
        ridge = np.diag(tuning.RIDGE * (np.diag(gram) + 10))
        self.weights = np.linalg.solve(gram + ridge, (x.T * trust) @ y)
        self.intercept = self.slope - self.weights @ centres

    def _fit_misses(self, weights, wander):
        signals = self.replay()[0]
        misses, roots = signals[views.PLAIN_CHANGE], signals[views.ROUGHNESS]
        steady_share = _clipped_spread(misses, weights) / (1.5 * wander)
        self.wandering = 1.0 if self.slope else max(1 - steady_share, 0.0)
        self.change_gains = self._gains(misses, weights, HOUR_PRIOR_ROWS)
        root, self.usual_roots = self._by_hour(roots, weights, 3 * HOUR_PRIOR_ROWS)
        self.noise = root**2

    def _gains(self, signal, weights, prior):
        edges = edges_of(signal, weights)
        sizes = np.minimum(abs(signal - edges.centre), 2 * edges.widest)
        mean, by_hour = self._by_hour(sizes, weights, prior)
        return (mean + self.floor) / (by_hour + self.floor)

    def _by_hour(self, sizes, weights, prior):
        """The mean of every other row: of all, and of each hour with half of those beside it."""
        chequered = np.indices(sizes.shape).sum(axis=0) % 2 == 0
        counts = 2 * weights * chequered * ~np.isnan(sizes)
        sizes, hours = np.nan_to_num(sizes), self.window.hours
        mean, by_hour = np.average(sizes, weights=counts), np.empty(HOURS)
        for hour in range(HOURS):
            beside = np.isin(hours, [(hour - 1) % HOURS, (hour + 1) % HOURS])
            near = counts * ((hours == hour) + beside / 2)
            by_hour[hour] = ((near * sizes).sum() + prior * mean) / (near.sum() + prior)
        return mean, by_hour


def _clipped_spread(signal, weights):
    edges = edges_of(signal, weights)
    squares = np.clip(signal - edges.centre, -edges.below, edges.above) ** 2
    return np.sqrt(np.average(np.nan_to_num(squares), weights=weights * ~np.isnan(signal)))


def _resolution(values):
    changes = abs(np.diff(values, axis=0))
    return changes[changes > 0].min() if (changes == 0).any() else 0.0
