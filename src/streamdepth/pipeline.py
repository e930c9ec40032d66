"""Rows in, output records out. Files and Kafka both go through here."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array
from streamdepth.online import features
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.online.monitor import DepthMonitor, build_monitor
from streamdepth.online.results import Verdicts
from streamdepth.online.sheet import Sheet
from streamdepth.options import DetectorOptions, MonitorOptions

__all__ = ["Judged", "build_monitor", "compile_kernels", "judge", "options_of"]

_ALWAYS = ("status", "score", "depth", "p_value", "anomaly")
_UNSCORED = {"score": None, "depth": None, "p_value": None}


@dataclass(frozen=True)
class Judged:
    """The outcome of one batch."""

    verdicts: Verdicts
    details: dict[int, dict[str, Any]]  # by position: the fields that only some rows have
    refused: dict[int, str]  # by position: which limit of the model the row was past
    evicted: list[Hashable]

    def records(
        self, origin: Mapping[str, Sequence[Any]], *, alerts_only: bool = False
    ) -> list[dict[str, Any]]:
        """The output objects: the columns of `origin`, then the verdict's fields."""
        verdicts = self.verdicts
        arrays = [getattr(verdicts, field) for field in _ALWAYS]
        fields = (*origin, *_ALWAYS)
        if alerts_only:
            return [
                {name: column[row] for name, column in origin.items()}
                | {name: array.item(row) for name, array in zip(_ALWAYS, arrays, strict=True)}
                | self.details[row]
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
        for row, details in self.details.items():
            records[row].update(details)
        return records


def options_of(monitor: DepthMonitor) -> tuple[DetectorOptions, MonitorOptions]:
    return monitor.anomaly_detector._options, monitor._options


def judge(
    model: DepthMonitor | KeyedMonitor,
    names: Sequence[str],
    values: Array,
    keys: Sequence[Hashable] | None = None,
) -> Judged:
    """Judge and learn each row in order. NaN is missing, and a row of NaN changes no model.

    The result does not depend on where batches are cut, on the order of the columns, or on
    columns without values.
    """
    ordered = features.in_order(names)  # as the models have them, so that no key need rearrange
    values = features.arranged(tuple(names), np.require(values, np.float64, ["C", "W"]), ordered)
    if isinstance(model, KeyedMonitor):
        keys = [None] * len(values) if keys is None else keys
        sheet, evicted = model._observe(keys, ordered, values)
        return Judged(sheet.verdicts(model.monitor._scale), sheet.details, sheet.refused, evicted)
    filled = features.with_values(values)
    sheet = Sheet(len(values), filled, explain=True, lenient=True)
    model._observe(ordered, values if filled is None else values[filled], sheet)
    return Judged(sheet.verdicts(model._scale), sheet.details, sheet.refused, [])


def compile_kernels(monitor: DepthMonitor) -> None:
    """Load or compile all that a clone of this monitor needs, by running a small one."""
    detector, rule = options_of(monitor)
    small = {"window_size": 100, "warm_up": 32, "refresh_every": None, "recency": None}
    values = np.random.RandomState(0).standard_normal((200, 1))
    values[-40:] += 1000
    judge(build_monitor(detector.model_copy(update=small), rule), ["x"], values)
