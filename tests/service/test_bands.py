"""`metrics.bands`, and the questions by which it and the page reach the scoring loop."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.service import bands
from streamdepth.service.questions import Questions


@pytest.fixture(scope="module")
def judged():
    """A fleet whose last key is at fault, and the bands of each key's last row."""
    fleet, rows = KeyedMonitor(SeriesMonitor(tolerance={0: 0.3, 1: 0.3})), 900
    values = np.random.default_rng(0).normal(4, 0.05, (rows, 3, 2))
    values[-10:, 2, 0] += 2
    times = np.repeat(1.7e9 + 300.0 * np.arange(rows), 3)
    verdicts = fleet.observe_many(list("abc") * rows, values.reshape(-1, 2), times, bands=True)
    return fleet, values[-1], verdicts.bands[-3:]


@contextmanager
def answering(questions, fleet):
    ended = threading.Event()

    def loop():
        while not ended.wait(0.01):
            questions.answer({0: fleet})

    (thread := threading.Thread(target=loop)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def published(collector):
    return {
        (sample.name.removeprefix("streamdepth_"), *sample.labels.values()): sample.value
        for family in collector.collect()
        for sample in family.samples
    }


def test_each_sensor_has_its_last_verdicts_band_even_while_the_loop_is_busy(judged, monkeypatch):
    (fleet, readings, expected), questions = judged, Questions()
    collector = bands.BandCollector(questions)
    monkeypatch.setattr(bands, "_PATIENCE_SECONDS", 60)
    with answering(questions, fleet):
        found = published(collector)
    for row, key in enumerate("abc"):
        for column in range(2):
            assert found["reading", key, str(column)] == readings[row, column]
            band = [found[name, key, str(column)] for name in ("low", "expected", "high")]
            # The model keeps past bands in few bits.
            assert band == pytest.approx(expected[row, column], abs=0.01 * (band[2] - band[0]))
    monkeypatch.setattr(bands, "_PATIENCE_SECONDS", 0.05)
    assert published(collector) == found


def test_past_the_limit_keys_with_an_incident_come_first(judged, monkeypatch):
    monkeypatch.setattr(bands, "MAX_SENSORS", 3)
    monkeypatch.setattr(bands, "_PATIENCE_SECONDS", 60)
    with answering(questions := Questions(), judged[0]):
        found = published(bands.BandCollector(questions))
    assert [name[1] for name in found if name[0] == "reading"] == ["c", "c", "a"]
    assert found["bands_left_out",] == 3


def test_after_a_slow_question_the_loop_is_left_to_its_work():
    with answering(questions := Questions(), None):
        assert questions.ask(lambda fleets: time.sleep(3) or "slow", 60) == "slow"
        assert questions.ask(lambda fleets: "next", 0.5) is None


def test_a_question_that_fails_does_not_end_the_loop():
    with answering(questions := Questions(), None):
        with pytest.raises(KeyError):
            questions.ask(lambda fleets: fleets[7], 60)
        assert questions.ask(list, 60) == [0]
