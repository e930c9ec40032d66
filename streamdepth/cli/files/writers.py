"""What `--output` and `--incidents` get."""

from collections import deque
from collections.abc import Hashable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.cli.files.output import Output
from streamdepth.config.input import InputOptions
from streamdepth.incidents.events import IncidentEvent
from streamdepth.results import Verdicts
from streamdepth.run.records import ALWAYS, incident_records, verdict_columns, verdict_objects

_SOMETIMES = ("missing", "adapted", "episode", "contributions", "expected", "reason")
_EVENT_FIELDS = (
    *("event", "episode", "key", "kind", "row", "time", "start"),
    *("severity", "features", "summary", "reason"),
)
_ROWS_REMEMBERED = 200_000


class VerdictWriter:
    """A verdict for each row, or only for those that alert."""

    def __init__(self, path: Path | None, options: InputOptions, alerts_only: bool) -> None:
        self._roles = [role for role in ("key", "time") if getattr(options, role) is not None]
        self._alerts_only = alerts_only
        self.output = Output(path, ("row", *self._roles, *ALWAYS, *_SOMETIMES))

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Write the next batch, whose first row has the number `first_row`."""
        given, count = {"key": rows.keys, "time": rows.times}, len(verdicts)
        origin: dict[str, Any] = {"row": range(first_row, first_row + count)}
        origin |= {role: given[role] or [None] * count for role in self._roles}
        if not self.output.as_csv:
            _, objects = verdict_objects(verdicts, origin, alerts_only=self._alerts_only)
            self.output.write_json(objects)
            return
        positions, columns = verdict_columns(verdicts, origin, alerts_only=self._alerts_only)
        details = verdicts.details
        if self._alerts_only:
            details = {index: details[at] for index, at in enumerate(positions) if at in details}
        self.output.write_csv(list(columns.values()), details)


class IncidentWriter:
    """An event for each incident that opens or closes, placed by the rows of the input."""

    def __init__(self, path: Path | None) -> None:
        self.output = Output(path, _EVENT_FIELDS)
        self._recent: deque[tuple[int, Hashable]] = deque(maxlen=_ROWS_REMEMBERED)
        self._starts: dict[tuple[Hashable, int], int] = {}

    def add(self, first_row: int, rows: Batch, verdicts: Verdicts) -> None:
        """Write the next batch's events. Its first row has the number `first_row`."""
        records = incident_records(verdicts, {"row": range(first_row, first_row + len(verdicts))})
        if rows.clock is None or np.isnan(rows.clock).all():
            filled = np.flatnonzero(verdicts.status != "skipped").tolist()
            self._recent.extend((first_row + at, rows.keys and rows.keys[at]) for at in filled)
        for event, record in zip(verdicts.events, records, strict=True):
            if isinstance(event.start, int):
                record["start"] = self._start_row(event, event.row - event.start, record["row"])
        if self.output.as_csv:
            self.output.write_csv([[one.get(name) for one in records] for name in _EVENT_FIELDS])
        else:
            self.output.write_json(records)

    def _start_row(self, event: IncidentEvent, rows_ago: int, row: int) -> int:
        """Without a clock, a monitor tells the start by its own rows, which are not the input's."""
        name = event.key, event.episode
        if event.event == "closed":
            return self._starts.pop(name, 0)
        own = (at for at, key in reversed(self._recent) if at <= row and key == event.key)
        start = self._starts[name] = min(islice(own, rows_ago + 1), default=row)
        return start
