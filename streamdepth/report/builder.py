"""Gathers what the report shows from a run of any length, in bounded memory."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamdepth.batch import Batch
from streamdepth.report import require
from streamdepth.report.history import History
from streamdepth.report.incident_index import IncidentIndex
from streamdepth.report.keys import KeyCounts
from streamdepth.results import Verdicts

if TYPE_CHECKING:
    from streamdepth.report.overview import Model
    from streamdepth.run.summary import Summary

require("jinja2")
require("bokeh")


class ReportBuilder:
    """Takes every batch of a run, in order, then writes one self-contained HTML page."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._keys = KeyCounts()
        self._incidents = IncidentIndex(self._keys)
        self._history = History(self._incidents)
        self._utc = True

    def add(self, first_row: int, batch: Batch, verdicts: Verdicts) -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        if not len(verdicts):
            return
        codes = self._keys.add(batch, verdicts)
        self._incidents.add(first_row, batch, verdicts)
        self._history.add(first_row, batch, verdicts, codes)
        if batch.clock is not None:
            offsets = np.nan if batch.utc_offsets is None else batch.utc_offsets
            self._utc &= bool((np.isnan(batch.clock) | (offsets == 0)).all())

    def write(self, path: Path, model: "Model", summary: "Summary") -> None:
        """Write the page for the rows so far."""
        from streamdepth.report.overview import Overview
        from streamdepth.report.page import render

        self._incidents.add_open(model.open_incidents)
        run = Overview(model, summary, self._keys, self._incidents, self._history)
        path.write_text(render(self._title, run, self._utc), encoding="utf-8", errors="replace")
