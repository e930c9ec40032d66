"""`streamdepth score`: the verdicts and incidents of a file or a pipe."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

from streamdepth.cli.commands.flags import configuration, files_read, path_of
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.targets import check_targets
from streamdepth.cli.files.terminal import tell
from streamdepth.cli.files.writers import IncidentWriter, VerdictWriter
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError, UsageError
from streamdepth.input.source import Source, open_source
from streamdepth.run.findings import is_frozen, is_series
from streamdepth.run.wording import counted

_NO_INCIDENTS = (
    "--incidents got nothing, since only SeriesMonitor has incidents; "
    "give it a clock with --time, or choose it with --config series"
)


def run(arguments: argparse.Namespace) -> None:
    """Score the input, then write the snapshot, the summary and the report."""
    config = configuration(arguments)
    names = {"--output": arguments.output or "-", "--incidents": arguments.incidents}
    streams = {flag: None if name == "-" else Path(name) for flag, name in names.items() if name}
    wholes = {"--state": path_of(arguments.state), "--report": path_of(arguments.report)}
    with open_source(arguments.file) as source, ExitStack() as outputs:
        check_targets(source, files_read(arguments), streams, wholes)
        writers: list[VerdictWriter | IncidentWriter] = [
            VerdictWriter(streams["--output"], config.input, arguments.alerts_only)
        ]
        if "--incidents" in streams:
            writers.append(IncidentWriter(streams["--incidents"]))
        for writer in writers:
            outputs.enter_context(closing(writer.output))
        _score(source, config, arguments, writers, None in streams.values())


def _score(
    source: Source,
    config: Config,
    arguments: argparse.Namespace,
    writers: list[VerdictWriter | IncidentWriter],
    to_standard_output: bool,
) -> None:
    # These bring in numba and river, for which a mistyped flag should not have to wait.
    from streamdepth.cli.files.choosing import ModelChoice
    from streamdepth.cli.files.scoring import Listener, Scoring
    from streamdepth.cli.files.telling import tell_summary
    from streamdepth.run.fitted import FittedModel

    state, report = path_of(arguments.state), path_of(arguments.report)
    listeners: list[Listener] = [writer.add for writer in writers]
    if report:
        from streamdepth.report.builder import ReportBuilder

        builder = ReportBuilder(Path(source.name).name)
        listeners.append(builder.add)
    fitted = None if arguments.model is None else FittedModel.load(arguments.model)
    choice = ModelChoice(config, fitted, state)
    if is_frozen(choice.model) and not choice.origin:
        raise ConfigError(
            "series.learning: found false with nothing learned, so no row could be judged; "
            "make a model with `streamdepth fit`, and give it with --model"
        )
    scoring = Scoring(source, config.input, choice, listeners, bands=report is not None)
    summary = scoring.summary
    stopped: BaseException | None = None
    with Interrupts() as interrupts:
        try:
            scoring.run(interrupts, to_standard_output)
            for writer in writers:
                writer.output.write()
        except (KeyboardInterrupt, UsageError) as error:
            if scoring.ahead_of_output or not summary.rows:
                raise
            stopped = error
        useful = summary.scored + summary.warming > 0 or not stopped
        if state and useful:
            with interrupts.held():
                choice.save(state)
        used = {"scored": summary.scored, "warming": summary.warming}
        notes = [_NO_INCIDENTS] if arguments.incidents and not is_series(choice.model) else []
        alarms = summary.describe_alarms(choice.model)
        tell_summary(scoring, choice, used, alarms, notes)
        if state and useful and stopped:
            tell(f"{state} holds the state after these {counted(summary.rows, 'row')}")
        if report and useful:
            builder.write(report, choice.model, summary)
            tell(f"Report: {report}")
    if stopped:
        raise stopped
