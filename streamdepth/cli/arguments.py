"""The subcommands and their flags. Nothing slow is imported here, so that --help is quick."""

import argparse
from typing import Any

_CONFIG = "TOML configuration, or the name of a shipped one, such as plant"
_ANNOTATIONS = "a table of what you know: start, end, kind, and optionally key, features, note"
_INCIDENTS = "incidents opening and closing: JSON Lines, or CSV for .csv"
_ANNOTATION_KINDS = ("maintenance", "normal", "fault", "replaced", "retired")


class _Parser(argparse.ArgumentParser):
    """Takes no shortened flags, since a later flag could make one ambiguous."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)


def parser() -> argparse.ArgumentParser:
    """Each subcommand runs the module of its name in `commands`."""
    whole = _Parser(
        prog="streamdepth", description="Streaming anomaly detection with statistical data depth."
    )
    add = whole.add_subparsers(dest="command", required=True, parser_class=_Parser).add_parser
    demo = add("demo", help="show incidents on a series, and alerts on real data")
    demo.add_argument("--kafka", action="store_true", help="run the service on an embedded cluster")
    _score(add("score", help="find the incidents in a file or pipe"))
    _fit(add("fit", help="learn a model from a file that is known to be healthy"))
    _backtest(add("backtest", help="show what each budget would have caught of known faults"))
    _watch(add("watch", help="follow Prometheus, or a pipe, as a service"))
    consume = add("consume", help="run the Kafka service")
    consume.add_argument("--config", metavar="FILE", required=True, help=_CONFIG)
    _annotate(add("annotate", help="tell a running Kafka service what you know of a period"))
    check = add("check", help="validate a configuration and print it resolved")
    check.add_argument("file", metavar="FILE", help=_CONFIG)
    return whole


def _file(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        help="CSV, JSON, Parquet or .xlsx; - is a pipe; leave it out for the history in "
        "the configuration's [prometheus]",
    )
    _input_flags(command)


def _input_flags(command: argparse.ArgumentParser) -> None:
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
    flag("--sheet", metavar="NAME", help="the sheet of a workbook")


def _score(command: argparse.ArgumentParser) -> None:
    _file(command)
    flag = command.add_argument_group("what to write").add_argument
    flag("--output", metavar="FILE", help="a verdict for each row: JSON Lines, or CSV for .csv")
    flag("--alerts-only", action="store_true", help="write only the anomalies' verdicts")
    flag("--bands", action="store_true", help="add each feature's [low, expected, high]")
    flag("--incidents", metavar="FILE", help=_INCIDENTS)
    flag("--report", metavar="FILE.html", help="a page to explore in a browser")
    flag = command.add_argument_group("what to start from").add_argument
    flag("--model", metavar="FILE", help="start from this fitted model, and leave it as it is")
    flag("--state", metavar="FILE", help="continue from this snapshot and update it")
    flag("--annotations", metavar="FILE", help=_ANNOTATIONS)


def _fit(command: argparse.ArgumentParser) -> None:
    _file(command)
    flag = command.add_argument
    flag("--output", metavar="MODEL", required=True, help="where to write the model")
    flag("--model", metavar="FILE", help="add to what this model has learned")
    flag("--annotations", metavar="FILE", help=_ANNOTATIONS)


def _backtest(command: argparse.ArgumentParser) -> None:
    _file(command)
    flag = command.add_argument_group("what to try").add_argument
    flag("--annotations", metavar="FILE", required=True, help="its `fault` rows are to be caught")
    flag("--budgets", metavar="1d,7d,30d", default="1d,7d,30d", help="the budgets to compare")
    flag("--lead", metavar="DURATION", help="an incident this long before a fault warns of it")
    flag("--model", metavar="FILE", help="start from this fitted model, and leave it as it is")
    flag = command.add_argument_group("what to write").add_argument
    flag("--output", metavar="FILE.json", help="the figures of each budget")
    flag("--report", metavar="FILE.html", help="a page with a picture of the trade-off")


def _watch(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file", metavar="-", nargs="?", choices=["-"], help="follow standard input instead"
    )
    _input_flags(command)
    flag = command.add_argument
    flag("--state", metavar="FILE", required=True, help="continue from here, and keep it saved")
    flag("--incidents", metavar="FILE", help=_INCIDENTS)
    flag("--annotations", metavar="FILE", help=f"{_ANNOTATIONS}; read again when it changes")


def _annotate(command: argparse.ArgumentParser) -> None:
    flag = command.add_argument
    flag("--config", metavar="FILE", required=True, help="the service's configuration")
    flag("--kind", required=True, choices=_ANNOTATION_KINDS, help="what the period was, or will be")
    flag("--start", metavar="TIME", required=True, help="a time, or a date for that whole day")
    flag("--end", metavar="TIME", help="the first moment after the period")
    flag("--key", metavar="KEY", help="one key, or a pattern with *; every key if left out")
    flag("--features", metavar="a,b", help="only these features")
    flag("--note", metavar="TEXT", help="a remark for people")
