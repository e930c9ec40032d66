"""`streamdepth demo`: score real data, and show what was found."""

import argparse
import time

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.metrics import roc_auc_score

from streamdepth.batch import Batch
from streamdepth.online import shuttle
from streamdepth.online.monitor import DepthMonitor
from streamdepth.run.engine import compile_kernels

_TOP_ALERTS = 10


def run(arguments: argparse.Namespace) -> None:
    console = Console(highlight=False)
    monitor = DepthMonitor()
    with Console(stderr=True).status("Loading the kernels; the first run compiles them"):
        compile_kernels(monitor)
    if arguments.kafka:
        from streamdepth.kafka import demo

        demo.run()
        return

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
    console.print(f"NASA Shuttle: {len(values):,} rows of {len(names)} sensors. The top alerts:\n")
    console.print(table)
    console.print(
        f"\nROC AUC {roc_auc_score(labels[scored], verdicts.score[scored]):.3f}; "
        f"{len(alerts):,} alerts, on {verdicts.anomaly[scored & anomalous].mean():.0%} of the "
        f"anomalies and {verdicts.anomaly[scored & ~anomalous].mean():.1%} of the other rows\n"
        f"{len(values) / seconds:,.0f} rows per second, explanations included"
    )
