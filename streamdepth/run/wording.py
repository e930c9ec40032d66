"""Counts, names and tables as the summary writes them."""

from collections.abc import Sequence

from streamdepth.input.names import quoted

KEYS_SHOWN = 5


def counted(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_keys(keys: Sequence[object]) -> str:
    """The first few keys, and the number of the others."""
    more = len(keys) - KEYS_SHOWN
    return ", ".join(map(quoted, keys[:KEYS_SHOWN])) + f" and {more:,} more" * (more > 0)
