"""Gathers what the report shows from a run of any length, in bounded memory."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdepth.atomic import replacing
from streamdepth.batch import Batch
from streamdepth.incidents.log import IncidentLog
from streamdepth.incidents.ranking import standing
from streamdepth.report.history import History
from streamdepth.report.trade_off import TradeOff
from streamdepth.results import Verdicts

if TYPE_CHECKING:
    from streamdepth.run.summary import Summary

MAX_BYTES = 7_500_000


class ReportBuilder:
    """Takes every batch of a run, in order, then writes one self-contained HTML page.

    `log` is the summary's, so that the terminal and the page tell of the same incidents.
    """

    def __init__(self, title: str, log: IncidentLog) -> None:
        self._title = title
        self._history = History(log)
        self._utc = True

    def add(self, first_row: int, batch: Batch, verdicts: Verdicts) -> None:
        """Take in the next batch, whose first row has the number `first_row`."""
        if not len(verdicts):
            return
        self._history.add(first_row, batch, verdicts)
        if batch.clock is not None:
            offsets = np.nan if batch.utc_offsets is None else batch.utc_offsets
            self._utc &= bool((np.isnan(batch.clock) | (offsets == 0)).all())

    def write(
        self, path: Path, model: Any, summary: "Summary", trade_off: TradeOff | None = None
    ) -> None:
        """Write the page for the rows so far. If that fails, an earlier page stays."""
        # Bokeh takes a second to import, which the first verdict should not wait for.
        from streamdepth.report.explanations import explain
        from streamdepth.report.overview import Overview
        from streamdepth.report.page import Page
        from streamdepth.run.remarks import describe_findings

        run = Overview(model, summary, self._history)
        charted = run.charts.incidents if run.charts else []
        pictures = explain([one for one in charted if standing(one.incident) == "fault"])
        page = Page("report", [*self._history.sensors, *(one.key for one in run.fleet)])
        facts = {
            "title": self._title,
            "run": run,
            "model_findings": describe_findings(model),
            "model_names": sorted({type(one).__name__ for one in run.monitors.values()}),
            "utc": self._utc and run.clocked,
            "pictures": pictures,
            "trade_off": trade_off,
        }
        data = {"pictures": pictures.data, "tradeOff": trade_off and trade_off.points}
        text = page.render(facts, data | {"widestBin": 1})
        if run.charts:
            room = MAX_BYTES - len(text.encode())
            text = page.render(facts, data | run.charts.data(page.labels, room))
        with replacing(path) as file:
            file.write(text.encode())
