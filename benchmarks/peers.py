"""Other detectors on the scoreboard, with the help that SeriesMonitor gives itself.

    python benchmarks/peers.py FOLDER [neighbours | forest]

Each peer's scores go through SeriesMonitor's threshold rule: the same budget, peaks, margin for
youth and quiet rows. That rule needs a scale on which 1 is the edge of what is usual, so the scores
are given the centre, edge and tail that a direction of ours has. Our floor suits the highest of
many directions, so each peer also runs with the floor at its edge, where the budget alone decides.
Random Cut Forest runs on the held-back series, also with its own threshold. It needs Maven.
"""

import argparse
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import scoreboard
from common import table
from nearest_neighbours import SETTINGS, neighbour_distances
from random_cut_forest import run_forest

from streamdepth.jit.compiler import kernel
from streamdepth.series import tuning
from streamdepth.series.kernels import threshold

STRETCH = tuning.STRETCH_ROWS
REMEMBERED = tuning.MEMORY_ROWS // STRETCH


def on_our_scale(scores):
    """Outlyingness, each row's from the stretches before it alone."""
    peaks = scores[: len(scores) // STRETCH * STRETCH].reshape(-1, STRETCH).max(axis=1)
    scaled, done = np.zeros(len(scores)), 4
    while done * STRETCH < len(scores):
        first, more = max(done - REMEMBERED, min(done // 4, 25)), min(done // 4, 25)
        centre = np.median(scores[first * STRETCH : done * STRETCH : 5])
        known = peaks[first:done] - centre
        edge, foot = np.quantile(known, [1 - tuning.EDGE_SHARE, 1 - tuning.FOOT_SHARE])
        excess = np.minimum(known[known >= foot], tuning.TAIL_CLIP * edge) - foot
        tail = tuning.TAIL_BY_EXCESS * excess.mean() + tuning.TAIL_BY_EDGE * edge
        rows = slice(done * STRETCH, (done + more) * STRETCH)
        size = np.maximum(scores[rows] - centre, 0)
        far = np.sqrt(1 + tuning.COMPRESSION * np.maximum(size - edge, 0) / max(tail, 1e-9)) - 1
        scaled[rows] = np.minimum(size / max(edge, 1e-9), 1) + 2 * far / tuning.COMPRESSION
        done += more
    return scaled


@kernel
def _in_thresholds(scores, limits, history, warm_up, allowed, pace):
    multiples = np.zeros(len(scores))
    for row in range(warm_up, len(scores)):
        if not limits[0].height:
            threshold.set_height(limits[0], history[0], allowed, 1.0, row, 1, pace)
        multiples[row] = scores[row] / limits[0].height
        charged = min(scores[row], tuning.MOST_CHARGED * limits[0].height)
        threshold.count(limits[0], history[0], charged, True, 0.0)
    return multiples


def incidents(alerts, holding, pace):
    """One opens at an alert, and closes once nothing has held it for the quiet rows."""
    quiet = np.clip(tuning.QUIET_SECONDS / pace, tuning.QUIET_ROWS, 2 * tuning.QUIET_ROWS)
    held, events = np.flatnonzero(holding), []
    for number, rows in enumerate(np.split(held, np.flatnonzero(np.diff(held) > quiet) + 1)):
        if alerts[rows].any():
            ends = {"opened": rows[alerts[rows]][0], "closed": rows[-1] + int(quiet)}
            events += [
                SimpleNamespace(event=event, row=row, episode=number, features=())
                for event, row in ends.items()
            ]
    return events


def under_our_rule(scores, pace, floor):
    rows_a_day = tuning.DAY / pace
    state = np.zeros(1, threshold.THRESHOLD), np.zeros(1, threshold.HISTORY)
    warm_up, allowed = int(np.clip(rows_a_day, *tuning.WARM_UP_ROWS)), max(rows_a_day, 2000.0)
    scaled = on_our_scale(scores) * (1 if floor else tuning.LEAST_HEIGHT)
    multiples = _in_thresholds(scaled, *state, warm_up, allowed, pace)
    return incidents(multiples > 1, multiples > tuning.HOLD_SHARE, pace)


def pace_of(times):
    return float(np.median(np.diff(times[:100])))


class Neighbours:
    """As much of a monitor as the scoreboard needs. No array is changed, so copies share them."""

    def __init__(self, window, k, floor):
        self.window, self.k, self.floor = window, k, floor
        self.values, self.scores = None, np.empty(0)

    def __deepcopy__(self, memo):
        twin = Neighbours(self.window, self.k, self.floor)
        vars(twin).update(vars(self))
        return twin

    def observe_many(self, frame, times):
        seen, new = len(self.scores), frame.to_numpy()
        self.pace = self.pace if seen else pace_of(times)
        self.values = np.vstack([self.values, new]) if seen else np.ascontiguousarray(new)
        scores = neighbour_distances(self.values, self.window, self.k, seen)
        self.scores = np.r_[self.scores, scores]
        events = under_our_rule(self.scores, self.pace, self.floor)
        return SimpleNamespace(events=[e for e in events if seen <= e.row < len(self.scores)])


class Replayed:
    """Gives events that were found beforehand, series after series."""

    def __init__(self, found):
        self.events = next(found)

    def observe_many(self, frame, times):
        return self


def neighbours(data, held_back):
    for (name, setting), floor in product(SETTINGS.items(), (True, False)):
        make = partial(Neighbours, **setting, floor=floor)
        figures = scoreboard.grade(make, data, ["events", "planted", "young", "young_planted"])
        unseen = scoreboard.events(make, held_back)
        figures |= {f"held back: {key}": unseen[key] for key in ("mean F1", "NAB")}
        yield name + ", no floor" * (not floor), figures


def forest(_, data):
    tables, paces = zip(*((series["X"], pace_of(series["t"])) for _, series in data), strict=True)
    results = list(zip(run_forest("paging", tables), paces, strict=True))
    ways = {
        "forest, its threshold": [incidents(r[:, 1] > 0, r[:, 1] > 0, p) for r, p in results],
        "forest, our rule": [under_our_rule(r[:, 0], p, True) for r, p in results],
        "forest, no floor": [under_our_rule(r[:, 0], p, False) for r, p in results],
    }
    for name, found in ways.items():
        yield name, scoreboard.events(partial(Replayed, iter(found)), data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("peer", choices=["neighbours", "forest"], nargs="?", default="neighbours")
    options = parser.parse_args()
    loaded = scoreboard.load(options.folder), scoreboard.load(options.folder, held_back=True)
    columns = dict({"neighbours": neighbours, "forest": forest}[options.peer](*loaded))
    names = next(iter(columns.values()))
    table(["", *columns], ([n, *(f"{own[n]:.3f}" for own in columns.values())] for n in names))
