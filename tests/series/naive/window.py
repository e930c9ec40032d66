"""A sensor's stored stretches, what each counts for, and the edges of a signal over them.

A signal has a row for each row of a stretch, and a column for each stretch.
"""

from typing import NamedTuple

import numpy as np

from streamdepth.jit.lanes import LANES
from streamdepth.series import tuning
from streamdepth.series.kernels.edges import FEWEST_STRETCHES
from streamdepth.series.kernels.views import LEVEL, LONGEST, ROUGHNESS, SIMILAR, VALUE
from streamdepth.series.kernels.window import BARRED, BROKEN, ONSET, SEARCHED_ROWS

LEVEL_VIEWS = (LEVEL, SIMILAR, VALUE)


def unpacked(halves):
    return (halves.astype(np.uint32) << 16).view(np.float32).astype(float)


class Window:
    def __init__(self, model, sensor):
        stored, index = model.memories["window"][sensor], model.archive["window"][0]
        base = stored["base"].astype(float)
        self.values, self.cycles = stored["values"] + base, unpacked(stored["cycles"])
        self.unlike = np.repeat(unpacked(stored["unlike"]), 2, axis=0)
        self.averages = np.vstack([stored["averages"], np.zeros(len(base))])
        self.averages[: LONGEST + 1] += base
        self.marks, self.hours = stored["marks"].copy(), index["hours"].copy()
        self.serials, self.accepted = index["serial"].copy(), index["accepted"] > 0
        self.newest = int(model.shared["cursor"]["serial"][0])
        has_turned = model.shared["clock"]["elapsed"][0] >= stored["outdated_at"]
        renewed = has_turned and self.newest - stored["outdated"] >= tuning.STRETCHES // 6
        self.last_without_cycle = stored["outdated"] if renewed else 0

    def trust(self, view):
        """What the marks leave of each stretch."""
        trust = np.where(self.marks == ONSET, tuning.ONSET_WEIGHT, 1.0) * (self.marks != BARRED)
        return trust if view in LEVEL_VIEWS else trust * (self.marks != BROKEN)

    def weights(self, view):
        counts = self.serials > min(self.newest // 4, 25)
        if view not in (*LEVEL_VIEWS, ROUGHNESS):
            counts &= self.serials > self.last_without_cycle
        if view in (LEVEL, VALUE):
            lag = min(self.newest / 4, tuning.LEVEL_LAG_STRETCHES)
            counts &= (self.serials <= self.newest - lag) | self.accepted
        if view not in LEVEL_VIEWS:
            counts &= ~self.accepted | (self.serials >= self.newest - tuning.ACCEPTED_STRETCHES)
        return counts * self.trust(view)

    def candidates(self):
        """The values that a search for similar rows may find, and NaN for the others."""
        known = (self.serials > 0) & ((self.serials <= self.newest - 2) | self.accepted)
        slots, step = np.arange(tuning.STRETCHES), tuning.STRETCH_ROWS // SEARCHED_ROWS
        rows = step * np.arange(SEARCHED_ROWS)[:, None] + slots % step
        return np.where(known & (self.marks != BARRED), self.values[rows, slots], np.nan)


class Edges(NamedTuple):
    centre: float = 0.0
    below: float = np.inf
    above: float = np.inf
    tail_below: float = np.inf
    tail_above: float = np.inf

    @property
    def widest(self):
        return max(self.below, self.above)

    @property
    def range(self):
        return self.centre - self.below, self.centre + self.above

    def in_edges(self, deviation):
        return np.abs(deviation) / np.where(deviation < 0, self.below, self.above)

    def outlyingness(self, deviation, size):
        """1 at the edge. Beyond, it grows by 1 for a tail's length, and ever more slowly."""
        edge = self.below if deviation < 0 else self.above
        tail = self.tail_below if deviation < 0 else self.tail_above
        if not size > 0:
            return 0.0
        if size < edge:
            return size / edge
        root = np.sqrt(1 + tuning.COMPRESSION * (size - edge) / tail)
        return 1 + 2 * (root - 1) / tuning.COMPRESSION


def counted(signal, weights):
    return (weights > 0) & ~np.isnan(signal).all(axis=0)


def edges_of(signal, weights, floor=0.0):
    """Infinite ones, which nothing passes, if the stretches are too few."""
    slots = np.flatnonzero(counted(signal, weights))
    signal, weights = signal[:, slots], weights[slots]
    if weights.sum() < FEWEST_STRETCHES:
        return Edges()
    lows, highs = np.nanmin(signal, axis=0), np.nanmax(signal, axis=0)
    groups = slots // LANES  # The centre is the median of one row of each stretch.
    samples = signal[5 * groups + 2, np.arange(len(slots))]
    samples = np.where(np.isnan(samples), np.where(groups % 2, lows, highs), samples)
    centre = _reached_by(weights.sum() / 2, samples, weights)
    edges, tails = np.transpose([_side(centre - lows, weights), _side(highs - centre, weights)])
    movement = np.mean(highs - lows) + floor
    if movement:
        tails *= np.sqrt(np.maximum(edges / (2 * movement), 1))
    return Edges(centre, *(edges + floor), *(tails + floor / 2))


def body_of(signal, weights):
    used = counted(signal, weights)
    reaches = np.nanmax(abs(signal[:, used] - edges_of(signal, weights).centre), axis=0)
    return _reached_by(weights[used].sum() / 2, reaches, weights[used])


def _reached_by(weight, values, weights):
    """Go down from the highest value until the stretches weigh so much."""
    order = np.argsort(-values)
    place = np.searchsorted(np.cumsum(weights[order]), weight - 1e-6)
    return values[order][min(place, len(values) - 1)]


def _side(peaks, weights):
    total = weights.sum()
    passing = max(total * tuning.EDGE_SHARE, min(FEWEST_STRETCHES - 0.5, total / 4))
    edge = max(_reached_by(passing, peaks, weights), 0)
    foot = max(_reached_by(max(total * tuning.FOOT_SHARE, 2 * passing), peaks, weights), 0)
    clipped = np.minimum(peaks[weights == 1], tuning.TAIL_CLIP * edge)
    excesses = clipped[clipped > foot] - foot
    excess = excesses.mean() if len(excesses) else 0.0
    return edge, tuning.TAIL_BY_EXCESS * excess + tuning.TAIL_BY_EDGE * edge
