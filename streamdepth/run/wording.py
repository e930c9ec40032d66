"""Counts, names and tables as the summary writes them."""

from collections.abc import Sequence

from streamdepth.input.names import quoted

KEYS_SHOWN = 5


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def plain(text: object) -> str:
    """A user's text, safe for a terminal."""
    return quoted(text)[1:-1]


def moment(row: int, time: object) -> str:
    """A row, with its time if it has one."""
    return f"row {row}" if time is None else f"{plain(time)} (row {row})"


def some_keys(keys: Sequence[object]) -> str:
    """The first few keys, and the number of the others."""
    more = len(keys) - KEYS_SHOWN
    return ", ".join(map(quoted, keys[:KEYS_SHOWN])) + f" and {more:,} more" * (more > 0)


def table(rows: Sequence[dict[str, str]]) -> list[str]:
    """Aligned lines under a heading."""
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
