"""From outlyingness to p-values: a fading histogram, screened for pollution, with a fitted tail.

Every score is counted, flagged or not: leaving out the flagged ones would lower the threshold
without end. Pollution is set aside afresh at each rebuild, as whatever lies beyond a gap.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

_PER_OCTAVE = 128
_BINS = 24 * _PER_OCTAVE  # outlyingness from 2**-3 to 2**21
_SHIFT = 45  # leaves a double's exponent and seven bits of its mantissa
_FIRST = (1023 - 3) * _PER_OCTAVE
_CELL = 16  # bins to a step of the search for gaps

_TAIL_SCORES = 8.0  # the tail is fitted beyond this many scores from the top
_LIGHTEST_TAIL = 0.02  # mean log excess; ties at the top would otherwise claim a hard edge
_GAP_WIDTHS = (2, 3, 4, 6, 9, 13, 18, 26, 38, 56, 80)  # in cells, of which eight make a doubling
_GAP_EVIDENCE = 6.0  # log likelihood ratio against the tail that the bulk suggests
_GAP_EMPTINESS = 0.9  # the share of the scores that reach a gap which must lie beyond it
_LOWEST_POLLUTION = 6.5  # outlyingness, about 4.4 standard deviations
_TIE_MARGIN = 1.15  # the factor by which a repeated score is counted higher

CALIBRATION = np.dtype(
    [
        ("counted", "i8"),
        ("rebuilt_at", "i8"),
        ("low", "i8"),  # bins below and from `high` on are empty
        ("high", "i8"),
        ("mass", "f8"),  # the counts, less pollution
        ("tail_start", "f8"),
        ("tail_mass", "f8"),
        ("tail_excess", "f8"),
        ("threshold", "f8"),  # a row is outlying above this
        ("counts", "f4", _BINS),
        ("above", "f4", _BINS),  # the counts in and above each bin, less pollution
    ]
)


@kernel(_nrt=False, forceinline=True)
def _bin(outlyingness: float) -> int:
    return max((np.float64(outlyingness).view(np.int64) >> _SHIFT) - _FIRST, 0)  # type: ignore[return-value]


@kernel(_nrt=False, forceinline=True)
def _edge(index: int) -> float:
    return np.int64((index + _FIRST) << _SHIFT).view(np.float64)


@kernel(_nrt=False, forceinline=True)
def count_score(state: Any, outlyingness: float, tied: bool) -> None:
    # Equal rows have equal scores, so a refresh could lift them all past the threshold at once.
    index = _bin(outlyingness * _TIE_MARGIN if tied else outlyingness)
    state.counted += 1
    if index < _BINS:
        state.counts[index] += 1
        state.low, state.high = min(state.low, index), max(state.high, index + 1)


@kernel(_nrt=False, forceinline=True)
def rebuild_due(state: Any) -> bool:
    return state.counted - state.rebuilt_at >= min(max(state.rebuilt_at // 32, 4), 128)


@kernel(_nrt=False, forceinline=True)
def p_value(state: Any, outlyingness: float) -> float:
    if outlyingness < state.tail_start:
        index = _bin(outlyingness)
        return 1.0 if index <= state.low else min(state.above[index] / state.mass, 1.0)
    # The predictive tail of a Pareto law, which allows for the error in its own index.
    excess = math.log(outlyingness / state.tail_start) / state.tail_excess
    return state.tail_mass / state.mass * (1 + excess) ** -_TAIL_SCORES


@kernel(_nrt=False)
def rebuild(state: Any, rate: float, horizon: float, screen: bool, discrete: bool) -> None:
    """Fade the counts, and derive the p-values and the threshold from them."""
    counts, above = state.counts, state.above
    fade = 1.0
    if state.rebuilt_at:
        # Scores from a young window are inflated, so the memory starts short and grows.
        young = (state.rebuilt_at / state.counted) ** 2
        fade = min(young, math.exp((state.rebuilt_at - state.counted) / horizon))
    state.rebuilt_at = state.counted
    while state.high > state.low and counts[state.high - 1] < 1e-3:
        state.high -= 1
        counts[state.high] = above[state.high] = 0
    while state.low < state.high and counts[state.low] < 1e-3:
        counts[state.low] = 0
        state.low += 1
    low, high = state.low, state.high
    running = 0.0
    for index in range(high - 1, low - 1, -1):
        counts[np.uintp(index)] *= fade
        running += counts[np.uintp(index)]
        above[np.uintp(index)] = running
    while screen:
        polluted_from = _pollution_start(above, low, high, discrete)
        if polluted_from == high:
            break
        polluted = above[polluted_from]
        for index in range(low, high):
            above[index] = max(above[index] - polluted, 0)
        high = polluted_from
    _fit_tail(state, high, rate)


@kernel(_nrt=False)
def _first_below(above: Any, low: int, high: int, mass: float) -> int:
    while low < high:
        middle = (low + high) // 2
        if above[middle] <= mass:
            high = middle
        else:
            low = middle + 1
    return low


@kernel(_nrt=False)
def _pollution_start(above: Any, low: int, high: int, discrete: bool) -> int:
    """The bin beyond the clearest gap in the scores, or `high` if there is none.

    On a log scale, a clean tail keeps thinning at least as fast as it does between the median and
    there. A gap is a range that holds almost none of the scores above its start.
    """
    polluted_from, best = high, _GAP_EVIDENCE
    if low >= high:
        return polluted_from
    mass = above[low]
    median = _first_below(above, low, high, mass / 2) - 1
    for start in range(_first_below(above, low, high, 0.4 * mass), high, _CELL):
        entering = above[start]
        for width in _GAP_WIDTHS:
            end = start + width * _CELL
            if end >= high or not above[end] > _GAP_EMPTINESS * entering:
                break
            # Counts have gaps of their own between their values, up to a doubling.
            if _edge(end) < _LOWEST_POLLUTION or (discrete and width < 9):
                continue
            thinning = 0.75 * math.log(mass / 2 / entering) / (start - median) * width * _CELL
            passing, passed = math.exp(-thinning), min(above[end] / entering, 1 - 1e-9)
            surprise = passed * (math.log(passed) + thinning)
            surprise += (1 - passed) * math.log((1 - passed) / (1 - passing))
            if passed > passing and entering * surprise > best:
                polluted_from, best = end, entering * surprise
    return polluted_from


@kernel(_nrt=False)
def _fit_tail(state: Any, high: int, rate: float) -> None:
    low, above = min(state.low, high), state.above
    state.mass = max(above[low] if low < high else 0.0, 1.0) + 1
    tail_mass = min(_TAIL_SCORES, state.mass / 2)
    start = _first_below(above, low, high, tail_mass)
    excess = 0.0
    for index in range(start, high):
        excess += above[index] / (_PER_OCTAVE + index % _PER_OCTAVE + 0.5)  # the bin's log width
    state.tail_start, state.tail_mass = _edge(max(start, 1)), tail_mass
    state.tail_excess = max(excess, _TAIL_SCORES * _LIGHTEST_TAIL)
    if rate * state.mass >= tail_mass:
        edge = _edge(max(_first_below(above, low, start, rate * state.mass), 1))
        state.threshold = edge * (1 - 2.0**-52)
    else:
        reach = (tail_mass / (rate * state.mass)) ** (1 / _TAIL_SCORES) - 1
        state.threshold = min(state.tail_start * math.exp(state.tail_excess * reach), 1e15)


@kernel
def count_all(
    states: Any, scores: Any, rate: float, horizon: float, screen: bool, discrete: bool
) -> None:
    """Count some held-out scores, and derive the threshold anew."""
    state = states[0]
    if not state.counted:
        state.low = _BINS
    for i in range(len(scores)):
        tied = False
        for earlier in range(max(0, i - 32), i):
            tied |= scores[earlier] == scores[i]
        count_score(state, scores[i], tied)
    rebuild(state, rate, horizon, screen, discrete)
