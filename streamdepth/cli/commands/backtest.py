"""`streamdepth backtest`: what each budget would have caught of the faults that are known."""

import argparse
import json
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from streamdepth.atomic import replacing
from streamdepth.cli.commands.flags import configuration, files_read, path_of
from streamdepth.cli.files.inputs import open_input, roles_of
from streamdepth.cli.files.targets import check_targets
from streamdepth.cli.files.terminal import tell
from streamdepth.config.loading import Config
from streamdepth.durations import parse_duration
from streamdepth.errors import ConfigError, UsageError
from streamdepth.series.options import SeriesOptions

if TYPE_CHECKING:
    from streamdepth.cli.backtest.faults import Outcome

_MOST_BUDGETS = 12


def run(arguments: argparse.Namespace) -> None:
    """Read the input once, with a model for each budget. The decision goes to standard output."""
    config = configuration(arguments)
    if config.model == "depth":
        raise ConfigError(
            "found [detector] or [monitor], expected [series]: only SeriesMonitor has a budget"
        )
    budgets, lead = _budgets(arguments.budgets), _lead(arguments.lead)
    output = None if arguments.output == "-" else path_of(arguments.output)
    report = path_of(arguments.report)
    with open_input(arguments.file, config) as source:
        targets = {"--output": output, "--report": report}
        check_targets(source, files_read(arguments), {"the table": None}, targets)
        # This brings in numba and river, for which a mistyped flag should not have to wait.
        from streamdepth.cli.backtest.comparison import Comparison

        keyed = "key" in roles_of(source, config)
        comparison = Comparison(source, config, budgets, arguments.model, keyed, report)
        outcomes = comparison.run(arguments.annotations, lead)
    _write(outcomes, len(comparison.coverage.keys), config, arguments.output)
    if report:
        comparison.write_report(report, outcomes)
        tell(f"Report: {report}")


def _write(outcomes: Sequence["Outcome"], keys: int, config: Config, output: str | None) -> None:
    from streamdepth.cli.backtest.decision import describe_outcomes

    table = "\n".join(describe_outcomes(outcomes, keys, config))
    figures = json.dumps([outcome.to_dict() for outcome in outcomes], indent=2)
    if output == "-":
        tell(table)
    sys.stdout.buffer.write(f"{figures if output == '-' else table}\n".encode())
    sys.stdout.buffer.flush()
    if output not in (None, "-"):
        with replacing(Path(str(output))) as file:
            file.write(f"{figures}\n".encode())


def _budgets(text: str) -> list[int | timedelta]:
    named = [{"false_incident_every": name.strip()} for name in text.split(",") if name.strip()]
    budgets = [SeriesOptions.checked(one, "--budgets").false_incident_every for one in named]
    if None in budgets or not 1 <= len(budgets) <= _MOST_BUDGETS:
        raise UsageError(
            f"--budgets: found {text!r}, expected 1 to {_MOST_BUDGETS} durations or numbers of "
            "rows, such as 1d,7d,30d"
        )
    return [budget for budget in dict.fromkeys(budgets) if budget is not None]


def _lead(text: str | None) -> float:
    if text is None or not text.rstrip("smhdw").strip("0"):
        return 0.0
    try:
        return parse_duration(text).total_seconds()
    except ValueError as error:
        raise UsageError(f"--lead: found {text!r}, {error}") from None
