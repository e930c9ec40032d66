"""What a command says on standard error."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import TextWrapper


def tell(message: str) -> None:
    """Say something to the user, apart from the verdicts."""
    print(message, file=sys.stderr, flush=True)


def tell_wrapped(lines: Iterable[str]) -> None:
    """Say lines that may be longer than the terminal is wide."""
    wrapper = TextWrapper(line_width(), subsequent_indent="    ", break_on_hyphens=False)
    tell("\n".join(part for line in lines for part in wrapper.wrap(line)))


def line_width() -> int:
    """A terminal's width. Elsewhere, as in a log, no line is broken."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or sys.maxsize
    except OSError:
        return sys.maxsize


@contextmanager
def plain_warnings(said: list[str]) -> Iterator[None]:
    """Tell each warning once, however many keys raise it, and without Python's source line."""

    def show(message: Warning | str, *_: object) -> None:
        if str(message) not in said:
            said.append(str(message))
            tell(f"streamdepth: {message}")

    with warnings.catch_warnings():
        warnings.filterwarnings("always", category=UserWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield
