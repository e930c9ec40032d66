"""The search for a feature's own period, in its autocorrelation."""

from typing import NamedTuple

import numpy as np

from streamdepth.jit.compiler import Array
from streamdepth.series.kernels.state import HISTORY_BINS
from streamdepth.series.tuning import DAY, OWN_PERIOD_CORRELATION

_WIDEST_BIN = 64  # rows
_FEWEST_REPEATS = 4
_NEARLY_AS_STRONG = 0.8
_ROUND = (3600, 1800, 600, 300, 60, 30, 10, 5, 1)  # seconds; timers are set to such multiples


class Period(NamedTuple):
    bins: float
    error: float
    turns: int  # over which it was measured
    variance: float  # of what repeats


def search(shared: Array, features: Array, history: Array) -> None:
    """Give features the periods that their full history shows, and make room in it.

    Neighbouring bins are then merged, so each search looks for periods twice as long as the last.
    """
    clock, bin_rows = shared["clock"][0], int(shared["bin_rows"][0])
    own = features["cycles"][:, 0]
    if not own["follows_calendar"].any():
        bin_seconds, means = bin_rows * float(clock["pace"]), history / np.float64(bin_rows)
        for feature, period in enumerate(_strong_periods(means)):
            if period:
                exact, error = period.bins * bin_seconds, period.error * bin_seconds
                seconds = _rounded(exact, error, float(clock["step"]))
                dominant = period.variance > features["forecast"]["spread"][feature] ** 2 / 2
                # A gap shifts all later turns, which looks like a slightly different period.
                slip = min(shared["unbinned"][0] * clock["pace"], exact / 2) / period.turns
                corrected = error + slip < abs(exact - own["period"][feature]) < exact / 20
                if corrected or _is_news(seconds, dominant, own[feature], bool(clock["timed"])):
                    own["next_period"][feature] = seconds
    kept = HISTORY_BINS // 2 if bin_rows < _WIDEST_BIN else 0
    history[:, :kept] = history[:, : 2 * kept : 2] + history[:, 1 : 2 * kept : 2]
    history[:, kept:] = 0
    shared["bin_rows"] = 2 * bin_rows if kept else 1
    shared["unbinned"] *= kept > 0
    shared["binned"] = kept * shared["bin_rows"]


def _is_news(seconds: float, dominant: bool, cycle: Array, timed: bool) -> bool:
    if timed and seconds > DAY / 2 and abs(seconds / DAY / max(round(seconds / DAY), 1) - 1) < 0.1:
        return False
    # A half or a third of a day, if weak, is only the shape of the daily cycle.
    if timed and not dominant and DAY / 7 < seconds < DAY:
        return False
    if cycle["used"]:
        leaves_much = cycle["correlation"] < _NEARLY_AS_STRONG
        return bool(dominant and leaves_much and seconds > 1.5 * cycle["period"])
    return bool(seconds != cycle["period"])


def _strong_periods(history: Array) -> list[Period | None]:
    """For each row of `history`, its period, if it has one."""
    length = history.shape[1]
    longest = length // _FEWEST_REPEATS
    values = history - history.mean(axis=1, keepdims=True, dtype=np.float64)
    spectrum = np.fft.rfft(values, 2 * length)
    power = spectrum.real**2 + spectrum.imag**2
    power[:, : 2 * _FEWEST_REPEATS - 2] = 0  # Trends and slower cycles would drown the period.
    covariance = np.fft.irfft(power)[:, :length] / np.arange(length, 0, -1)
    correlation = covariance / np.maximum(covariance[:, :1], 1e-300)
    near = correlation[:, : longest + 2]
    rise = near - np.minimum.accumulate(near, axis=1)
    is_peak = (near[:, 1:-1] >= near[:, :-2]) & (near[:, 1:-1] >= near[:, 2:])
    strength = np.minimum(near, rise)[:, 1:-1] * is_peak
    found: list[Period | None] = [None] * len(history)
    for feature in np.flatnonzero(strength.max(axis=1) > OWN_PERIOD_CORRELATION).tolist():
        own = strength[feature]
        lag = 1 + int(np.argmax(own >= _NEARLY_AS_STRONG * own.max()))
        if refined := _refined(correlation[feature], lag):
            found[feature] = Period(*refined, covariance[feature, lag])
    return found


def _refined(correlation: Array, lag: int) -> tuple[float, float, int] | None:
    """Follow the peak to ever larger multiples, each of which fixes the period more closely."""
    period, multiple = float(lag), 1
    while True:
        guess, reach = round(period * multiple), max(1, lag // 8)
        at = guess - reach + int(np.argmax(correlation[guess - reach : guess + reach + 1]))
        before, peak, after = correlation[at - 1 : at + 2]
        if peak < OWN_PERIOD_CORRELATION / 2:
            return None if multiple <= 2 else (period, reach / multiple, multiple // 2)
        bend = before - 2 * peak + after
        period = (at + (np.clip((before - after) / bend / 2, -1, 1) if bend < 0 else 0)) / multiple
        larger = min(2 * multiple, int(0.75 * len(correlation) / period))
        if larger <= multiple:
            return period, max(0.6, lag / 20) / multiple, multiple
        multiple = larger


def _rounded(seconds: float, error: float, step: float) -> float:
    """The roundest period within the error."""
    for unit in sorted({*(unit for unit in _ROUND if unit > step), step}, reverse=True):
        nearest = round(seconds / unit) * unit
        if nearest and abs(nearest - seconds) <= error:
            return nearest
    return seconds
