"""What the first release gave, through its public interface alone.

Running this module with that release wrote the fixture, which is never written again.
"""

import contextlib
import io
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, cli
from tests.detector.streams import dicts, eventful, score_then_learn

PATH = Path(__file__).parent / "fixtures" / "released.npz"
CONFIGS = Path(__file__).parent.parent / "configs"
ROWS = 600
DETECTORS = {
    "default": {},
    "reservoir": {"window": "reservoir", "window_size": 150},
    "recency": {"window": "reservoir", "window_size": 150, "recency": 300},
    "fixed": {"window": "fixed", "window_size": 200, "subsample": None},
    "small": {"window_size": 80, "warm_up": 40, "refresh_every": 7, "n_directions": 9, "seed": 3},
    "lags": {"lags": 2},
    "smoothing": {"smoothing": 0.3},
    "detrend": {"detrend": ["b"]},
    "auto": {"detrend": "auto"},
    "tolerance": {"tolerance": {"a": 0.5}},
    "sides": {"sides": {"b": "rise", "c": "fall"}, "detrend": ["b"]},
} | {
    notion: {"notion": notion}
    for notion in ("asymmetric_projection", "halfspace", "mahalanobis", "spatial", "box")
}
MONITORS = {
    "rate": {"false_alarm_rate": 0.05},
    "threshold": {"depth_threshold": 0.15},
    "unprotected": {"protect_anomaly_detector": False},
    "adapting": {"adapt_after": 60},
    "confirm": {"confirm": (2, 5), "adapt_after": None},
}


def rows():
    return dicts(eventful(ROWS, 5), "abcde")


def numbers(records):
    """One row for each verdict. NaN stands for a field that it lacks."""
    table = [
        [record.get(field) for field in ("score", "p_value", "anomaly", "episode", "adapted")]
        + [len(record.get("missing", ()))]
        + [record.get(field, {}).get("a") for field in ("contributions", "expected")]
        for record in records
    ]
    return np.array(table, float)


def detector(options):
    return score_then_learn(DepthDetector(**options), rows())


def monitor(detector_options, options):
    model = DepthMonitor(DepthDetector(**detector_options), **options)
    return numbers(model.observe_one(x).to_dict() for x in rows())


def keyed():
    fleet = KeyedMonitor(DepthMonitor(DepthDetector(warm_up=30)), max_keys=2)
    keys = [index % 2 + index // 250 for index in range(ROWS)]
    return numbers(fleet.observe_one(*pair).to_dict() for pair in zip(keys, rows(), strict=True))


def command(config):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        source, target = Path(folder, "rows.csv"), Path(folder, "verdicts.jsonl")
        np.savetxt(source, eventful(ROWS, 5), delimiter=",", header="a,b,c,d,e", comments="")
        settings = CONFIGS / f"{config}.toml"
        cli.main(["score", str(source), "--config", str(settings), "--output", str(target)])
        return numbers(map(json.loads, target.read_text().splitlines()))


CASES = {
    **{f"detector {name}": partial(detector, each) for name, each in DETECTORS.items()},
    **{f"monitor {name}": partial(monitor, each, {}) for name, each in DETECTORS.items()},
    **{f"monitor {name}": partial(monitor, {}, each) for name, each in MONITORS.items()},
    "keyed": keyed,
    **{f"score {name}": partial(command, name) for name in ("default", "plant", "metrics")},
}

if __name__ == "__main__":
    np.savez_compressed(PATH, **{name: run().T.astype(np.float32) for name, run in CASES.items()})
