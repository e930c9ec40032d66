"""The `streamdepth` command: it runs a subcommand, and gives the exit status."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from streamdepth.cli.arguments import parser
from streamdepth.errors import StreamDepthError, UsageError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return the exit status."""
    arguments = parser().parse_args(argv)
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
