from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from streamdepth.run.episodes import KEPT_EPISODES, EpisodeLog


def judged(numbers, scores, adapted=()):
    numbers = np.array(numbers)
    verdicts = SimpleNamespace(
        anomaly=numbers > 0,
        adapted=np.isin(np.arange(len(numbers)), adapted),
        episode=numbers,
        score=np.array(scores),
    )
    shares = {
        at: {"contributions": {"b": 1 - score, "a": score}} for at, score in enumerate(scores)
    }
    verdicts.details = shares
    return verdicts


def test_an_episode_runs_across_batches_and_past_other_keys():
    log = EpisodeLog()
    log.add(0, judged([0, 1, 1], [0.1, 0.7, 0.99]), ["p", "p", "q"], ["t0", "t1", "t2"])
    log.add(3, judged([1, 1, 2], [0.9, 0.8, 0.6], [1]), ["p", "p", "p"], ["t3", "t4", "t5"])
    long, other, last = log.worst(5)
    assert log.count == 3
    assert (long.key, long.number, long.alerts, long.adapted) == ("p", 1, 3, True)
    assert (long.start_row, long.peak_row, long.end_row, long.peak_score) == (1, 3, 4, 0.9)
    assert (long.start_time, long.end_time) == ("t1", "t4")
    assert list(long.contributions) == ["a", "b"]
    assert long.contributions == pytest.approx({"a": 0.8, "b": 0.2})
    assert (other.key, last.number, last.adapted) == ("q", 2, False)


def test_all_are_counted_and_the_worst_are_kept():
    random = np.random.RandomState(0)
    numbers = np.cumsum(random.rand(12_000) < 0.5) + 1
    scores = random.rand(12_000)
    log = EpisodeLog()
    for start in range(0, 12_000, 700):
        log.add(start, judged(numbers[start:][:700], scores[start:][:700]), None, None)
    runs = [list(rows) for _, rows in groupby(range(12_000), numbers.__getitem__)]
    runs.sort(key=lambda rows: -len(rows) * scores[rows].max())
    assert log.count == len(runs) > 4 * KEPT_EPISODES
    kept = [episode.start_row for episode in log.worst(10**6)]
    assert kept == [rows[0] for rows in runs[:KEPT_EPISODES]]
