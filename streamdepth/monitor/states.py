"""Text states, such as RUN or IDLE, as numbers that travel in a table of readings.

A code is a hash of the text, so files, topics and Python agree on it with nothing to store.
"""

import zlib
from typing import Any

FIRST_CODE = 2.0**110  # far beyond any measurement, yet within float32
_CODES = 2**23  # as many as float32 tells apart from there


def state_code(text: str) -> float:
    """Case and the space around the text do not count."""
    number = zlib.crc32(text.strip().casefold().encode(errors="replace")) % _CODES
    return FIRST_CODE * (1 + number / _CODES)


def is_state(values: Any) -> Any:
    return (values >= FIRST_CODE) & (values < 2 * FIRST_CODE)
