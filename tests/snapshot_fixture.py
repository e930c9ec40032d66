"""Writes the snapshots of the present format: `python -m tests.snapshot_fixture`.

The files of a released format are never written again.
"""

import gzip
from pathlib import Path

import msgspec

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, SeriesMonitor, snapshot
from tests.detector.streams import dicts, eventful
from tests.series.streams import DAY, clock, daily

FOLDER = Path(__file__).parent / "fixtures"
KEYS = ["pump", 7]


def go_on(model, rows):
    """Feed rows to any model; return its scores and its other verdict fields."""
    outcomes = []
    for index, x in enumerate(rows):
        if isinstance(model, DepthDetector):
            outcomes.append([model.score_one(x)])
            model.learn_one(x)
            continue
        key = [KEYS[index % 2]] if isinstance(model, KeyedMonitor) else []
        verdict = model.observe_one(*key, x)
        outcomes.append([verdict.score or 0, verdict.p_value or 0, verdict.episode or 0])
    return outcomes


def models():
    small = {"window_size": 60, "warm_up": 20, "n_directions": 16}
    for notion in ("projection", "halfspace", "mahalanobis", "spatial", "box", "lp"):
        yield DepthDetector(notion=notion, **small)
    temporal = DepthDetector(
        window="reservoir",
        recency=100,
        lags=1,
        smoothing=0.5,
        detrend="auto",
        tolerance={"a": 0.1},
        sides={"b": "rise"},
        **small,
    )
    yield DepthMonitor(temporal, confirm=(2, 3))
    yield KeyedMonitor(DepthMonitor(DepthDetector(**small)), max_keys=5)


def watch(fleet, rows):
    """Feed (key, x, t) to a fleet of series monitors; return its scores and its events."""
    verdicts = [fleet.observe_one(*row) for row in rows]
    events = [[e.key, e.episode, e.event, e.kind, e.reason] for v in verdicts for e in v.events]
    return [verdict.score or 0 for verdict in verdicts], events


def series_case():
    """Stored with a daily cycle in use, one key in a deviation, and the other silent."""
    load, stored = daily(5), 4 * DAY
    load[stored - 10 : stored + 10] += 500
    rows = [
        (key, {"load": value}, t)
        for row, (value, t) in enumerate(zip(load.tolist(), clock(len(load)).tolist(), strict=True))
        for key in (KEYS[:1] if abs(row - stored) < 30 else KEYS)
    ]
    cut = next(index for index, row in enumerate(rows) if row[2] == clock(len(load))[stored])
    fleet = KeyedMonitor(SeriesMonitor(false_incident_every="14d", tolerance={"load": 1}))
    watch(fleet, rows[:cut])
    later = rows[cut : cut + 100]
    return {"snapshot": snapshot.dumps(fleet), "rows": later, "outcomes": watch(fleet, later)}


def main():
    rows = dicts(eventful(360), "abc")
    cases = []
    for model in models():
        go_on(model, rows[:220])
        cases.append({"snapshot": snapshot.dumps(model), "outcomes": go_on(model, rows[220:260])})
    data = msgspec.msgpack.encode({"rows": rows[220:260], "cases": cases, "series": series_case()})
    (FOLDER / f"format-{snapshot.FORMAT}.msgpack.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
