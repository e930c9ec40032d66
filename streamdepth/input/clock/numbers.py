"""Times written as numbers."""

import numpy as np
from numpy.typing import NDArray

UNIX_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}

_UNIX_SECONDS = (3e8, 4.2e9)  # 1979 to 2103
_SERIAL_DAYS = (36_526, 54_789)  # 2000 to 2050, so that few counters pass for dates
_SERIAL_OF_1970 = 25_569


def unix_unit(number: float) -> str | None:
    """The unit in which the number is a Unix time of our age."""
    low, high = _UNIX_SECONDS
    return next((unit for unit, size in UNIX_UNITS.items() if low <= number / size < high), None)


def is_serial(number: float) -> bool:
    """Whether the number can be a spreadsheet's count of days."""
    return _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]


def is_compact_date(numbers: NDArray[np.float64] | float) -> NDArray[np.bool_]:
    """Where a number looks like 20240131, 202401311200 or 20240131120000."""
    compact = np.zeros(np.shape(numbers), bool)
    for year in (1e4, 1e8, 1e10):
        compact |= (numbers >= 1900 * year) & (numbers < 2100 * year)
    return compact


def from_unix(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Seconds, whatever the unit of each number; NaN where it is no Unix time."""
    clock = np.full(len(numbers), np.nan)
    for size in UNIX_UNITS.values():
        fits = (numbers >= _UNIX_SECONDS[0] * size) & (numbers < _UNIX_SECONDS[1] * size)
        clock[fits] = numbers[fits] / size
    # A float cannot hold nanoseconds, and its error must not move a whole second.
    return np.where(numbers > 2**53, np.round(clock, 6), clock)


def from_serials(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Seconds since 1970; NaN where the number is no date."""
    days = np.where((numbers >= _SERIAL_DAYS[0]) & (numbers < _SERIAL_DAYS[1]), numbers, np.nan)
    seconds = (days - _SERIAL_OF_1970) * 86_400
    # A sheet saves as few as five decimals, which is only good to the second.
    return np.where(np.round(days, 7) == days, np.round(seconds), np.round(seconds, 3))
