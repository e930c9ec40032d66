from types import SimpleNamespace

import numpy as np
import pytest

from streamdepth.batch import Batch
from streamdepth.cli.files.grading import SLACK, EventGrades


def slow_grades(labels, alarms):
    edges = np.diff(np.r_[0, labels, 0])
    spans = zip(
        np.flatnonzero(edges == 1) - SLACK, np.flatnonzero(edges == -1) + SLACK, strict=True
    )
    near = np.array([(alarms >= start) & (alarms < stop) for start, stop in spans])
    return np.array([len(near), near.any(axis=1).sum(), (~near.any(axis=0)).sum()])


@pytest.mark.parametrize("by_incidents", [True, False])
@pytest.mark.parametrize("step", [7, 6000])
def test_events_are_graded_key_by_key_as_on_the_whole_series(by_incidents, step):
    random = np.random.RandomState(0)
    keys = random.choice(["p", "q"], 6000)
    labels = np.convolve(random.rand(6000) < 0.02, np.ones(6), "same") > 0
    alarms = random.rand(6000) < 0.04
    grades = EventGrades()
    for start in range(0, 6000, step):
        part = slice(start, start + step)
        positions = np.flatnonzero(alarms[part]).tolist() if by_incidents else []
        verdicts = SimpleNamespace(
            status=np.full(len(keys[part]), "ok"),
            episode=(np.cumsum(alarms) * alarms)[part],
            events=[
                SimpleNamespace(
                    event="opened", episode=np.cumsum(alarms)[start + at], key=keys[part][at]
                )
                for at in positions
            ],
            event_positions=positions,
        )
        rows = Batch([], np.empty((0, 0)), keys[part].tolist(), labels=labels[part] * 1.0)
        grades.add(rows, verdicts)
    right = sum(slow_grades(labels[keys == k], np.flatnonzero(alarms[keys == k])) for k in "pq")
    assert [grades.events, grades.caught, grades.false] == right.tolist()
    assert 0 < grades.caught < grades.events
    assert 0 < grades.false < grades.alarms == alarms.sum()
