"""The `streamdepth` command: its arguments and exit status."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from streamdepth.errors import StreamDepthError, UsageError


class _Parser(argparse.ArgumentParser):
    """Takes no shortened flags, since a later flag could make one ambiguous."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)


_CONFIG = "TOML configuration, or the name of a shipped one, such as plant"


def _add_input_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file", metavar="FILE", help="CSV, JSON Lines, Parquet or .xlsx; - is a pipe"
    )
    command.add_argument("--config", metavar="FILE", help=_CONFIG)
    flag = command.add_argument_group("how to read the input").add_argument
    flag("--features", metavar="a,b", action="append", help="use only these columns")
    flag("--ignore", metavar="a,b", action="append", help="leave these columns out")
    flag("--key", metavar="COLUMN", action="append", help="one model per value; may be repeated")
    flag("--time", metavar="COLUMN", help="the clock; score copies it to each verdict")
    flag("--label", metavar="COLUMN", help="known anomalies; score grades itself against them")
    flag("--pivot", metavar="COLUMN", action="append", help="this column names each row's sensor")
    flag("--value", metavar="COLUMN", help="with --pivot: the column that holds the reading")
    flag("--interval", metavar="DURATION", help="with --pivot: one row for each 10s, 1m, ...")
    flag("--encoding", metavar="NAME", help="text encoding (default: UTF-8)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="streamdepth", description="Streaming anomaly detection with statistical data depth."
    )
    commands = parser.add_subparsers(dest="command", required=True, parser_class=_Parser)

    demo = commands.add_parser("demo", help="show incidents on a series, and alerts on real data")
    demo.add_argument("--kafka", action="store_true", help="run the service on an embedded cluster")

    score = commands.add_parser("score", help="find the incidents in a file or pipe")
    _add_input_flags(score)
    flag = score.add_argument_group("what to write").add_argument
    flag("--output", metavar="FILE", help="a verdict for each row: JSON Lines, or CSV for .csv")
    flag("--alerts-only", action="store_true", help="write only the anomalies' verdicts")
    flag("--incidents", metavar="FILE", help="incidents opening and closing, in the same formats")
    flag("--report", metavar="FILE.html", help="a page to explore in a browser")
    flag = score.add_argument_group("what to start from").add_argument
    flag("--model", metavar="FILE", help="start from this fitted model, and leave it as it is")
    flag("--state", metavar="FILE", help="continue from this snapshot and update it")

    fit = commands.add_parser("fit", help="learn a model from a file that is known to be healthy")
    _add_input_flags(fit)
    fit.add_argument("--output", metavar="MODEL", required=True, help="where to write the model")
    fit.add_argument("--model", metavar="FILE", help="add to what this model has learned")

    consume = commands.add_parser("consume", help="run the Kafka service")
    consume.add_argument("--config", metavar="FILE", required=True, help=_CONFIG)

    check = commands.add_parser("check", help="validate a configuration and print it resolved")
    check.add_argument("file", metavar="FILE", help=_CONFIG)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        import_module(f"streamdepth.cli.commands.{arguments.command}").run(arguments)
    except StreamDepthError as error:
        print(f"streamdepth: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        print("streamdepth: interrupted", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader has seen enough, as with `| head`.
        _abandon_standard_output()
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"streamdepth: {place}{error.strerror or error}", file=sys.stderr)
        _abandon_standard_output()
        return 1
    return 0


def _abandon_standard_output() -> None:
    """Drop what cannot be written, or Python would try again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
