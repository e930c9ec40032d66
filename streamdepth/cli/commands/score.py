"""`streamdepth score`: the verdicts and incidents of a file, a pipe or a history."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

from streamdepth.cli.commands.flags import configuration, files_read, path_of
from streamdepth.cli.files.inputs import open_input, roles_of
from streamdepth.cli.files.interrupts import Interrupts
from streamdepth.cli.files.targets import check_targets
from streamdepth.cli.files.terminal import tell
from streamdepth.cli.files.writers import IncidentWriter, VerdictWriter
from streamdepth.config.loading import Config
from streamdepth.errors import UsageError
from streamdepth.input.source import Source
from streamdepth.wording import counted

_REMEDY = "give the rows a clock with --time, or choose it with --config series"


def run(arguments: argparse.Namespace) -> None:
    """Score the input, then write the snapshot, the summary and the report."""
    config = configuration(arguments)
    names = {"--output": arguments.output or "-", "--incidents": arguments.incidents}
    streams = {flag: None if name == "-" else Path(name) for flag, name in names.items() if name}
    wholes = {"--state": path_of(arguments.state), "--report": path_of(arguments.report)}
    with open_input(arguments.file, config) as source, ExitStack() as outputs:
        check_targets(source, files_read(arguments), streams, wholes)
        live = source.size is None
        writers: list[VerdictWriter | IncidentWriter] = [
            VerdictWriter(
                streams["--output"],
                roles_of(source, config),
                live=live,
                alerts_only=arguments.alerts_only,
                bands=arguments.bands,
            )
        ]
        if "--incidents" in streams:
            writers.append(IncidentWriter(streams["--incidents"], live=live))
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
    from streamdepth.cli.files.given_annotations import GivenAnnotations
    from streamdepth.cli.files.grading import Grades
    from streamdepth.cli.files.scoring import Scoring
    from streamdepth.cli.files.telling import tell_summary
    from streamdepth.run.choosing import ModelChoice
    from streamdepth.run.fitted import FittedModel

    state, report = path_of(arguments.state), path_of(arguments.report)
    fitted = None if arguments.model is None else FittedModel.load(arguments.model)
    annotations = GivenAnnotations(arguments.annotations, config.input)
    keyed = "key" in roles_of(source, config)
    choice = ModelChoice(config, fitted, state, keyed=keyed, in_time=annotations.name is not None)
    choice.require_learning()
    listeners, bands = [writer.add for writer in writers], arguments.bands or report is not None
    scoring = Scoring(source, config.input, choice, listeners, bands=bands)
    scoring.before_judging = lambda: choice.annotate(annotations.read(choice))
    summary, grades = scoring.summary, Grades() if config.input.label else None
    if grades:
        scoring.listeners.append(grades.add)
    if report:
        from streamdepth.report.builder import ReportBuilder

        builder = ReportBuilder(Path(source.name).name, summary.incidents)
        scoring.listeners.append(builder.add)
    stopped: BaseException | None = None
    with Interrupts(source.stop) as interrupts:
        try:
            scoring.run(interrupts, to_standard_output)
        except (KeyboardInterrupt, UsageError) as error:
            if not scoring.can_save or not (summary.rows or source.account.counts):
                raise
            stopped = error
        # A run that failed before it judged anything leaves the earlier files as they are.
        useful = summary.scored + summary.warming > 0 or not stopped or source.stopped
        if useful:
            for writer in writers:
                writer.output.finish()
        if state and useful:
            choice.save(state)
        notes = annotations.describe(choice.unused_annotations())
        for flag in ("incidents", "bands"):
            if getattr(arguments, flag) and not choice.reads_time:
                notes.append(f"--{flag} got nothing, as only SeriesMonitor has {flag}; {_REMEDY}")
        used = {"scored": summary.scored, "warming": summary.warming}
        outcome = summary.describe_alarms()
        if grades:
            outcome += grades.describe("incident" if choice.reads_time else "episode")
        tell_summary(scoring, choice, used, outcome, notes)
        if state and useful and stopped:
            tell(f"{state} holds the state after these {counted(summary.rows, 'row')}")
        if report and useful:
            builder.write(report, choice.model, summary)
            tell(f"Report: {report}")
    if stopped:
        raise stopped
