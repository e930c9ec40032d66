import inspect
import tomllib

import pytest

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor, StreamDepthError
from streamdepth.options import DetectorOptions, MonitorOptions
from tests.needs import ROOT


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (DepthDetector, {"notion": "tukey"}, "notion: found 'tukey', expected 'projection', "),
        (DepthDetector, {"window_size": 0}, "window_size: found 0, expected .* 2"),
        (DepthDetector, {"window_size": 10**9}, "window_size: found 1000000000, expected less"),
        (DepthDetector, {"warm_up": True}, "warm_up: found True, expected a number"),
        (DepthDetector, {"refresh_every": 2000}, r"found 2000, expected at most window_size"),
        (DepthDetector, {"recency": 5000}, "only with window='reservoir'"),
        (DepthDetector, {"smoothing": float("nan")}, "smoothing: found nan"),
        (DepthDetector, {"detrend": "heat"}, "detrend: found 'heat', expected 'auto'"),
        (DepthDetector, {"tolerance": {"a": -1}}, "tolerance.a: found -1"),
        (DepthDetector, {"sides": {"a": "up"}}, "sides.a: found 'up', expected 'rise' or 'fall'"),
        (DepthMonitor, {"false_alarm_rate": 0}, "false_alarm_rate: found 0"),
        (DepthMonitor, {"false_alarm_rate": 0.1, "depth_threshold": 0.1}, "at most one of them"),
        (DepthMonitor, {"confirm": (3, 2)}, r"confirm: found \(3, 2\), expected \(k, n\)"),
        (DepthMonitor, {"anomaly_detector": 3}, "found int, expected a DepthDetector"),
        (KeyedMonitor, {"max_keys": 0}, "max_keys: found 0"),
        (KeyedMonitor, {"monitor": DepthDetector()}, "expected a DepthMonitor"),
    ],
)
def test_a_bad_argument_is_named_with_what_is_allowed(model, arguments, message):
    with pytest.raises(StreamDepthError, match=message):
        model(**arguments)


@pytest.mark.parametrize(
    ("table", "options", "model"),
    [("detector", DetectorOptions, DepthDetector), ("monitor", MonitorOptions, DepthMonitor)],
)
def test_the_constructors_and_the_default_file_agree(table, options, model):
    written = tomllib.loads((ROOT / "configs" / "default.toml").read_text())[table]
    defaults = {name: item.default for name, item in inspect.signature(model).parameters.items()}
    defaults.pop("anomaly_detector", None)
    assert written.keys() == defaults.keys()
    assert vars(options(**written)) == vars(options()) == defaults
