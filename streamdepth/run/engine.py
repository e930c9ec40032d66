"""Rows in, output records out. Files and Kafka both go through here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.online.monitor import DepthMonitor, build_monitor
from streamdepth.options import DetectorOptions, MonitorOptions
from streamdepth.results import Verdicts

__all__ = ["build_monitor", "compile_kernels", "options_of", "verdict_records"]

_ALWAYS = ("status", "score", "depth", "p_value", "anomaly")
_UNSCORED = {"score": None, "depth": None, "p_value": None}


def verdict_records(
    verdicts: Verdicts, origin: Mapping[str, Sequence[Any]], *, alerts_only: bool = False
) -> list[dict[str, Any]]:
    """The output objects: the columns of `origin`, then the verdict's fields."""
    arrays = [getattr(verdicts, field) for field in _ALWAYS]
    fields = (*origin, *_ALWAYS)
    if alerts_only:
        return [
            {name: column[row] for name, column in origin.items()}
            | {name: array.item(row) for name, array in zip(_ALWAYS, arrays, strict=True)}
            | verdicts.details[row]
            for row in np.flatnonzero(verdicts.anomaly | verdicts.adapted).tolist()
        ]
    columns = [*origin.values(), *(array.tolist() for array in arrays)]
    # Filling copies column by column is about twice as quick as dict(zip(...)) row by row.
    blank = dict.fromkeys(fields)
    records = [blank.copy() for _ in range(len(verdicts))]
    for field, column in zip(fields, columns, strict=True):
        for record, value in zip(records, column, strict=True):
            record[field] = value
    for row in np.flatnonzero(np.isnan(verdicts.score)).tolist():
        records[row].update(_UNSCORED)
    for row, details in verdicts.details.items():
        records[row].update(details)
    return records


def options_of(monitor: DepthMonitor) -> tuple[DetectorOptions, MonitorOptions]:
    return monitor.anomaly_detector._options, monitor._options


def compile_kernels(monitor: DepthMonitor) -> None:
    """Load or compile all that a clone of this monitor needs, by running a small one."""
    detector, rule = options_of(monitor)
    small = {"window_size": 100, "warm_up": 32, "refresh_every": None, "recency": None}
    values = np.random.RandomState(0).standard_normal((200, 1))
    values[-40:] += 1000
    build_monitor(detector.model_copy(update=small), rule).judge(Batch(["x"], values))
