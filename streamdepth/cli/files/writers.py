"""What `--output` and `--incidents` get."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.cli.files.output import Output
from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts
from streamdepth.run.records import ALWAYS, incident_records, verdict_columns, verdict_objects

_SOMETIMES = ("missing", "adapted", "episode", "contributions", "expected", "reason")
EVENT_FIELDS = (
    *("event", "episode", "key", "kind", "row", "time", "start"),
    *("severity", "features", "summary", "reason", "end"),
)
_ROWS_REMEMBERED = 200_000


class VerdictWriter:
    """A verdict for each row, or only for those that alert."""

    def __init__(
        self, path: Path | None, roles: Sequence[str], *, live: bool, alerts_only: bool, bands: bool
    ) -> None:
        self._roles, self._alerts_only, self._bands = roles, alerts_only, bands
        fields = ("row", *roles, *ALWAYS, *_SOMETIMES, *["bands"] * bands)
        self.output = Output(path, fields, live=live)

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Write the next batch, which comes after `first_row` others."""
        given = {"key": rows.keys, "time": rows.times}
        origin: dict[str, Any] = {"row": rows.row_numbers(first_row)}
        origin |= {role: given[role] or [None] * len(verdicts) for role in self._roles}
        if self._bands:
            verdicts = _with_bands_in_details(rows, verdicts)
        if not self.output.as_csv:
            _, objects = verdict_objects(verdicts, origin, alerts_only=self._alerts_only)
            self.output.write_json(objects)
            return
        positions, columns = verdict_columns(verdicts, origin, alerts_only=self._alerts_only)
        details = verdicts.details
        if self._alerts_only:
            details = {index: details[at] for index, at in enumerate(positions) if at in details}
        self.output.write_csv(list(columns.values()), details)


def _with_bands_in_details(rows: Batch, verdicts: Verdicts) -> Verdicts:
    """Each row gets `bands`: [low, expected, high] by feature, or None if it was not judged."""
    by_row: list[dict[Any, list[float]] | None] = [None] * len(verdicts)
    if verdicts.bands is not None:
        for position, bands in enumerate(verdicts.bands.tolist()):
            named = zip(rows.names, bands, strict=True)
            by_row[position] = {name: band for name, band in named if not isnan(band[1])} or None
    details = {at: verdicts.details.get(at, {}) | {"bands": one} for at, one in enumerate(by_row)}
    return replace(verdicts, details=details)


class IncidentWriter:
    """An event for each incident that opens or closes, placed by the rows of the input."""

    def __init__(self, path: Path | None, *, live: bool = True) -> None:
        self.output = Output(path, EVENT_FIELDS, live=live)
        self._recent: deque[tuple[int, Hashable]] = deque(maxlen=_ROWS_REMEMBERED)
        self._starts: dict[tuple[Hashable, int], int] = {}

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Write the next batch's events. Its first row has the number `first_row`."""
        records = self.records(first_row, rows, verdicts)
        if self.output.as_csv:
            self.output.write_csv([[one.get(name) for one in records] for name in EVENT_FIELDS])
        else:
            self.output.write_json(records)

    def records(self, first_row: int, rows: Batch, verdicts: Verdicts) -> list[dict[str, Any]]:
        records = incident_records(verdicts, {"row": rows.row_numbers(first_row)})
        if rows.clock is None or np.isnan(rows.clock).all():
            filled = np.flatnonzero(verdicts.status != "skipped").tolist()
            self._recent.extend((first_row + at, rows.keys and rows.keys[at]) for at in filled)
        for event, record in zip(verdicts.events, records, strict=True):
            if isinstance(event.start, int):
                record["start"] = self._start_row(event, event.row - event.start, record["row"])
            if isinstance(event.end, int):
                record["end"] = self._row_before(event.key, event.row - event.end, record["row"])
        return records

    def _start_row(self, event: IncidentEvent, rows_ago: int, row: int) -> int:
        """Without a clock, a monitor tells the start by its own rows, which are not the input's."""
        name = event.key, event.episode
        if event.event == "closed":
            return self._starts.pop(name, 0)
        start = self._starts[name] = self._row_before(event.key, rows_ago, row)
        return start

    def _row_before(self, key: Hashable, rows_ago: int, row: int) -> int:
        own = (at for at, other in reversed(self._recent) if at <= row and other == key)
        return min(islice(own, max(rows_ago, 0) + 1), default=row)
