"""The threshold that keeps the budget of false incidents, and each row's p-value.

The outlyingness has one peak for each excursion. The threshold is the height that peaks pass as
often as the budget allows, with a few imagined peaks standing in for history that is not there yet.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

QUIET_ROWS = 15  # that end an excursion, and an incident
DEFAULT_ROWS = 2000.0
_BINS, _PER_E, _ONE = 160, 32, 64  # a log scale, on which the bin `_ONE` starts at 1
_TOPS = np.exp((np.arange(_BINS) + 1 - _ONE) / _PER_E)
_REBUILD_EVERY = 32
_BUDGETS_REMEMBERED = 10
_SPENT = 0.8  # of the budget; sensor faults and chance take the rest
_IMAGINED_PEAKS, _IMAGINED_HEIGHT = 3, 1.2  # at the default budget, so many pass this height
_TAIL = 4  # the power with which higher peaks are taken to get rarer
_LOWEST_THRESHOLD = 0.8
_YOUNG_ROWS, _YOUTH_MARGIN = 3000, 0.15

BUDGET = np.dtype(
    [
        ("threshold", "f8"),
        ("peak", "f8"),  # of the present excursion
        ("rows_since_peak", "i8"),
        ("counted", "i8"),
        ("caution", "f8"),  # how many times more the margin for the first days is applied
        ("rows", "f8"),  # these four fade alike
        ("new_normals", "f8"),
        ("peaks", "f8", _BINS),
        ("scores", "f8", _BINS),
        ("at_least", "f8", _BINS),  # the scores in and above each bin
    ]
)


@kernel(_nrt=False, forceinline=True)
def _bin(outlyingness: float) -> int:
    return min(max(int(math.log(outlyingness + 1e-9) * _PER_E + _ONE), 0), _BINS - 1)


@kernel(_nrt=False)
def _youth(budget: Any) -> float:
    """A margin for the first days, when edges rest on few rows and are passed more often."""
    margin = 1 + _YOUTH_MARGIN * max(math.log(_YOUNG_ROWS / (budget.counted + 288)), 0.0)
    return margin ** (1 + budget.caution)


@kernel(_nrt=False, forceinline=True)
def note_spending(budget: Any, features: int, incidents: int, allowed: float) -> None:
    """Several features keep showing new combinations, so each early incident widens the margin."""
    overspent = max(incidents - budget.counted / allowed, 0.0)
    budget.caution = 0.5 + overspent if features > 1 else 0.0


@kernel(_nrt=False, forceinline=True)
def _affordable(budget: Any, allowed: float) -> float:
    return _SPENT * budget.rows / allowed + _IMAGINED_PEAKS


@kernel(_nrt=False)
def p_value(budget: Any, outlyingness: float) -> float:
    beyond = (1 / max(outlyingness, 1.0)) ** _TAIL
    return (budget.at_least[_bin(outlyingness)] + beyond) / (budget.at_least[0] + 1)


@kernel(_nrt=False)
def count(budget: Any, outlyingness: float, in_incident: bool, allowed: float) -> None:
    """Take in a judged row. One false incident is `allowed` in so many rows."""
    budget.counted += 1
    budget.rows += 1
    budget.scores[_bin(outlyingness)] += not in_incident
    budget.rows_since_peak += 1
    if outlyingness > budget.peak:
        budget.peak, budget.rows_since_peak = outlyingness, 0
    if budget.rows_since_peak >= QUIET_ROWS and not in_incident:
        # The further a peak is past the threshold, the less likely it is to be false; but not
        # in a process that changes for good more often than the budget allows.
        weight = min(budget.threshold / budget.peak, 1.0)
        if budget.new_normals > _affordable(budget, allowed):
            weight = 1.0
        budget.peaks[_bin(budget.peak / _youth(budget))] += weight
        budget.peak, budget.rows_since_peak = 0.0, 0
    if budget.counted % _REBUILD_EVERY == 0:
        fade = 1 - _REBUILD_EVERY / (_BUDGETS_REMEMBERED * max(allowed, DEFAULT_ROWS))
        budget.rows *= fade
        budget.new_normals *= fade
        at_least = 0.0
        for index in range(_BINS - 1, -1, -1):
            budget.peaks[index] *= fade
            budget.scores[index] *= fade
            at_least += budget.scores[index]
            budget.at_least[index] = at_least
        set_threshold(budget, allowed)


@kernel(_nrt=False)
def set_threshold(budget: Any, allowed: float) -> None:
    affordable, passed = _affordable(budget, allowed), 0.0
    strictness = allowed / DEFAULT_ROWS
    if strictness > 1:  # The more history there is, the less has to be assumed.
        strictness **= max(1 - budget.rows / (_BUDGETS_REMEMBERED * allowed), 0.0)
    for index in range(_BINS - 1, -1, -1):
        budget.threshold = _TOPS[index]
        passed += budget.peaks[index]
        share = (_IMAGINED_HEIGHT / _TOPS[index]) ** _TAIL
        imagined = _IMAGINED_PEAKS * strictness * share
        if passed + imagined > affordable or budget.threshold < _LOWEST_THRESHOLD:
            break
    budget.threshold *= _youth(budget)
    # Past the last bin, only the imagined peaks can say how far to go.
    if index == _BINS - 1:
        budget.threshold *= max(imagined / affordable, 1.0) ** (1 / _TAIL)
