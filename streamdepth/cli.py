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


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="streamdepth", description="Streaming anomaly detection with statistical data depth."
    )
    commands = parser.add_subparsers(dest="command", required=True, parser_class=_Parser)

    demo = commands.add_parser("demo", help="score the NASA Shuttle data")
    demo.add_argument("--kafka", action="store_true", help="run the service on an embedded cluster")

    score = commands.add_parser("score", help="write a verdict for each row of a file or pipe")
    score.add_argument("file", metavar="FILE", help="CSV, JSON Lines or Parquet; - reads a pipe")
    score.add_argument("--config", metavar="FILE", help="TOML configuration")
    score.add_argument("--output", metavar="FILE", help="JSON Lines, or CSV if it ends in .csv")
    score.add_argument("--features", metavar="a,b", action="append", help="score only these")
    score.add_argument("--ignore", metavar="a,b", action="append", help="leave these columns out")
    score.add_argument("--key", metavar="COLUMN", help="keep one model per value of this column")
    score.add_argument("--time", metavar="COLUMN", help="copy this column to each verdict")
    score.add_argument("--label", metavar="COLUMN", help="grade the verdicts against this column")
    score.add_argument("--state", metavar="FILE", help="continue from this snapshot and update it")
    score.add_argument("--encoding", metavar="NAME", help="text encoding (default: UTF-8)")
    score.add_argument("--alerts-only", action="store_true", help="write only the anomalies")
    score.add_argument("--report", metavar="FILE.html", help="also write a report")

    consume = commands.add_parser("consume", help="run the Kafka service")
    consume.add_argument("--config", metavar="FILE", required=True, help="TOML configuration")

    check = commands.add_parser("check", help="validate a configuration and print it resolved")
    check.add_argument("file", metavar="FILE", help="TOML configuration")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        import_module(f"streamdepth.commands.{arguments.command}").run(arguments)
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
