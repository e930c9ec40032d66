"""`streamdepth score`: a verdict for each row of a file or a pipe."""

import argparse
import gc
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from streamdepth.config.loading import Config, load_config
from streamdepth.errors import UsageError
from streamdepth.files.interrupts import Interrupts
from streamdepth.files.output import VerdictWriter
from streamdepth.files.progress import progress_bar
from streamdepth.files.targets import check_targets
from streamdepth.input.memory import Memory
from streamdepth.input.reading import read_rows
from streamdepth.input.source import Source, open_source
from streamdepth.run.summary import counted

if TYPE_CHECKING:
    from streamdepth.report.builder import ReportBuilder

_INPUT_FLAGS = ("features", "ignore", "key", "time", "label", "encoding")


def run(arguments: argparse.Namespace) -> None:
    """Score the input, then write the snapshot, the summary and the report."""
    flags = {name: getattr(arguments, name) for name in _INPUT_FLAGS}
    given = {
        name: ",".join(value) if isinstance(value, list) else value
        for name, value in flags.items()
        if value is not None
    }
    config = load_config(arguments.config, {"input": given}, service=False)
    output = None if arguments.output in (None, "-") else Path(arguments.output)
    state = None if arguments.state is None else Path(arguments.state)
    report = None if arguments.report is None else Path(arguments.report)
    with open_source(arguments.file) as source:
        targets = {"--output": output, "--state": state, "--report": report}
        check_targets(source, arguments.config, targets)
        _score(source, config, output, state, report, arguments.alerts_only)


def _score(
    source: Source,
    config: Config,
    output: Path | None,
    state: Path | None,
    report: Path | None,
    alerts_only: bool,
) -> None:
    # These bring in numba and river, for which a mistyped flag should not have to wait.
    from streamdepth.files.resuming import features_of, starting_model
    from streamdepth.files.scoring import Scoring, tell
    from streamdepth.run.engine import compile_kernels
    from streamdepth.snapshot import save

    builder = _report_builder(Path(source.name).name) if report else None
    model, options = starting_model(state, config), config.input
    memory = Memory(features_of(model))
    writer = VerdictWriter(output, ["row", *(role for role in options.roles if role != "label")])
    scoring = Scoring(model, options, source.name, writer, builder, alerts_only)
    summary = scoring.summary
    stopped: BaseException | None = None
    with Interrupts() as interrupts, closing(writer):
        try:
            with progress_bar(source, output is None) as show_progress:
                for rows in read_rows(source, options, memory):
                    if not summary.rows:  # Here it can be interrupted, and a first run is slow.
                        compile_kernels(scoring.monitor)
                        gc.freeze()  # Or each batch has the collector walk through all of numba.
                        show_progress(0, 0)
                    with interrupts.held():
                        scoring.add(rows)
                    interrupts.check()
                    show_progress(summary.rows, summary.alerts)
            scoring.require_readings()
            writer.write([])
        except (KeyboardInterrupt, UsageError) as error:
            if scoring.ahead_of_output or not summary.rows:
                raise
            stopped = error
        useful = summary.scored + summary.warming > 0 or not stopped
        if state and useful:
            with interrupts.held():
                save(model, state)
        if source.read_as:
            tell(f"Read with {'decimal commas, ' * (memory.decimal == ',')}{source.read_as}")
        scoring.describe()
        if state and useful and stopped:
            tell(f"{state} holds the state after these {counted(summary.rows, 'row')}")
        if builder and report and useful:
            builder.write(report)
            tell(f"Report: {report}")
    if stopped:
        raise stopped


def _report_builder(title: str) -> "ReportBuilder":
    from streamdepth.report.builder import ReportBuilder

    return ReportBuilder(title)
