"""`streamdepth demo`: incidents on a generated series, and alerts on real data."""

import argparse
import time
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.metrics import roc_auc_score

from streamdepth.batch import Batch
from streamdepth.cli.commands import demo_pump, shuttle
from streamdepth.detector.monitor import DepthMonitor
from streamdepth.incidents.listing import describe_incidents
from streamdepth.incidents.log import IncidentLog
from streamdepth.run.remarks import describe_findings
from streamdepth.series.monitor import SeriesMonitor

_TOP_ALERTS = 10
_LOADING = "Loading the kernels; the first run compiles them"


def run(arguments: argparse.Namespace) -> None:
    """Show each monitor at its job, or the service."""
    if arguments.kafka:
        from streamdepth.kafka import demo

        with Console(stderr=True).status(_LOADING):
            SeriesMonitor().warm_up_kernels()
        demo.run()
        return
    console = Console(highlight=False, markup=False)
    for monitor, show in ((SeriesMonitor(), _show_incidents), (DepthMonitor(), _show_alerts)):
        with Console(stderr=True).status(_LOADING):
            monitor.warm_up_kernels()
        show(monitor, console)


def _show_incidents(monitor: Any, console: Console) -> None:
    rows, log = demo_pump.pump(), IncidentLog()
    log.add(0, rows, monitor.judge(rows))
    planted = (
        f"  row {round(day * demo_pump.ROWS_A_DAY)}, {fault}"
        for fault, day in demo_pump.FAULTS.items()
    )
    lines = [
        f"SeriesMonitor on a time series: {len(rows.values):,} generated rows of a pump, with",
        *planted,
        "\nWith no options, it finds:",
        *(f"  {finding}" for finding in describe_findings(monitor)),
        *describe_incidents(log),
    ]
    console.print("\n".join(lines) + "\n", soft_wrap=True)


def _show_alerts(monitor: Any, console: Console) -> None:
    names, values, labels = shuttle.load()
    started = time.perf_counter()
    verdicts = monitor.judge(Batch(names, values))
    seconds = time.perf_counter() - started

    table = Table("row", "score", "cause", "share", "reading", "expected", "labelled", box=None)
    alerts = np.flatnonzero(verdicts.anomaly)
    for row in alerts[np.argsort(-verdicts.score[alerts], kind="stable")[:_TOP_ALERTS]].tolist():
        details = verdicts.details[row]
        cause, share = next(iter(details["contributions"].items()))
        table.add_row(
            str(row),
            f"{verdicts.score[row]:.5f}",
            cause,
            f"{share:.0%}",
            f"{values[row, names.index(cause)]:g}",
            f"{details['expected'][cause]:.1f}",
            "anomaly" if labels[row] else "normal",
        )
    scored, anomalous = verdicts.status == "ok", labels == 1
    console.print(
        f"DepthMonitor on independent rows: NASA Shuttle, {len(values):,} real rows of "
        f"{len(names)} sensors. The top alerts:\n"
    )
    console.print(table)
    console.print(
        f"\nROC AUC {roc_auc_score(labels[scored], verdicts.score[scored]):.3f}; "
        f"{len(alerts):,} alerts, on {verdicts.anomaly[scored & anomalous].mean():.0%} of the "
        f"anomalies and {verdicts.anomaly[scored & ~anomalous].mean():.1%} of the other rows\n"
        f"{len(values) / seconds:,.0f} rows per second, explanations included"
    )
