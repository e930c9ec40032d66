"""Annotations, given before, during and after their period."""

import io

import numpy as np
import pandas as pd
import pytest

import streamdepth
from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.errors import InputError
from tests.series.streams import DAY, clock, noise

ROWS, THEN = 20 * DAY, 10 * DAY + 100
TIMES = clock(ROWS + 1)


@pytest.fixture(params=["steady", "daily"])
def plant(request):
    """Sensors a and b move together, and c is by itself."""
    swing = 10 * np.sin(2 * np.pi * np.arange(ROWS) / DAY) * (request.param == "daily")
    a, b, c = noise(ROWS, 3, len(request.param)).T
    return pd.DataFrame({"a": 100 + swing + a, "b": 50 + 0.8 * swing + b, "c": 20 + c})


def disturb(plant, sensors, start, rows=12, by=20):
    plant.loc[THEN + start : THEN + start + rows - 1, list(sensors)] += by


def note(kind, rows, features=None, told=-THEN, start=0):
    """Rows count from `THEN`. It is `told` before the first row, unless that says otherwise."""
    end = None if rows is None else TIMES[THEN + start + rows]
    return THEN + told, (kind, TIMES[THEN + start], end, features)


def parts(plant, *notes, monitor=None):
    monitor, done = monitor or SeriesMonitor(), 0
    for row, annotation in [*notes, (ROWS, None)]:
        yield monitor.observe_many(plant[done:row], TIMES[done:row])
        done = row
        assert annotation is None or monitor.annotate(*annotation)


def events(plant, *notes, **options):
    return [event for part in parts(plant, *notes, **options) for event in part.events]


def pages(plant, *notes, since=0, **options):
    openings = (event for event in events(plant, *notes, **options) if event.event == "opened")
    return [event.row - THEN for event in openings if event.row - THEN >= since]


def scores(plant, *notes):
    return np.concatenate([part.score for part in parts(plant, *notes)])


class TestNormal:
    @pytest.mark.parametrize("told", [-THEN, 6, 100, 1100])
    def test_the_like_of_it_is_quiet_and_other_faults_are_not(self, plant, told):
        for start in (0, 1230):
            disturb(plant, "ab", start)
        disturb(plant, "c", 1700)
        disturb(plant, "a", 2000, by=-20)
        disturb(plant, "ab", 2300, by=70)
        assert pages(plant, since=1) == [1230, 1700, 2000, 2300]
        assert pages(plant, note("normal", 12, told=told), since=1) == [1700, 2000, 2300]

    @pytest.mark.parametrize("size", [17, 20, 23])
    def test_one_that_swells_and_fades(self, plant, size):
        shape = np.sin(np.linspace(0.2, np.pi - 0.2, 36))[:, None]
        disturb(plant, "ab", 0, 36, 20 * shape)
        for start in (700, 1230, 1900):
            disturb(plant, "ab", start, 36, size * shape)
        assert len(pages(plant, since=100)) == 3
        assert pages(plant, note("normal", 36, told=100), since=100) == []

    def test_its_open_incident_closes(self, plant):
        disturb(plant, "a", 0, rows=50)
        opening, closing = events(plant, note("normal", 50, told=20))
        assert (opening.row, closing.row, closing.reason) == (THEN, THEN + 20, "annotated")

    def test_the_like_of_it_pages_if_it_lasts_far_longer(self, plant):
        disturb(plant, "c", 0)
        disturb(plant, "c", 1000, rows=150)
        (page,) = pages(plant, note("normal", 12, told=100), since=1)
        assert 1024 < page < 1100

    @pytest.mark.parametrize("told", [-THEN, 100])
    def test_only_the_named_features_are_excused(self, plant, told):
        for sensors, start in (("ac", 0), ("ac", 700), ("a", 1400)):
            disturb(plant, sensors, start)
        found = events(plant, note("normal", 12, ["a"], told))
        again = [(e.row - THEN, [f.name for f in e.features]) for e in found[2::2]]
        assert again == [(700, ["c"])]

    def test_features_can_be_named_one_at_a_time(self, plant):
        for start in (0, 700):
            disturb(plant, "ac", start)
        assert pages(plant, *(note("normal", 12, [name], 100) for name in "ac")) == [0]

    @pytest.mark.parametrize("told", [-THEN, 60, 300])
    @pytest.mark.parametrize("reading", [20.5, np.nan], ids=["stuck", "missing"])
    def test_a_sensor_may_rest(self, plant, reading, told):
        for start, rows in ((0, 100), (800, 100), (1600, 400)):
            plant.loc[THEN + start : THEN + start + rows - 1, "c"] = reading
        monitor = SeriesMonitor(kinds=["stuck", "missing"])
        (page,) = pages(plant, note("normal", 100, told=told), since=told, monitor=monitor)
        assert 1700 < page < 2000


class TestFault:
    @pytest.mark.parametrize("told", [-THEN, 100])
    def test_it_never_becomes_normal(self, plant, told):
        disturb(plant, "c", 0, rows=1000)
        opening, closing = events(plant, note("fault", 1000, told=told))
        assert (opening.row, closing.reason) == (THEN, "recovered")
        assert closing.row > THEN + 1000

    def test_one_that_has_settled_pages_again(self, plant):
        disturb(plant, "c", 0, rows=1000)
        assert 500 not in pages(plant)
        assert pages(plant, note("fault", 1000, told=500)) == [0, 500]

    def test_one_that_came_every_day_is_no_habit(self, plant):
        for day in range(8):
            disturb(plant, "c", day * DAY, rows=6)
        notes = [note("fault", 6, told=6 * DAY + 100, start=day * DAY) for day in range(7)]
        assert 7 * DAY not in pages(plant)
        assert pages(plant, *notes, since=6 * DAY + 100) == [7 * DAY]

    def test_it_takes_back_a_normal(self, plant):
        for start in (0, 700, 1400):
            disturb(plant, "c", start)
        assert pages(plant, note("normal", 12, told=100), note("fault", 12, told=900)) == [0, 1400]


class TestMaintenance:
    @pytest.mark.parametrize("reading", [0, np.nan])
    @pytest.mark.parametrize("rows", [24, 3 * DAY])
    def test_a_planned_stop_is_skipped(self, plant, rows, reading):
        plant[THEN : THEN + rows] = reading
        disturb(plant, "a", rows + 100)
        assert pages(plant, note("maintenance", rows)) == [rows + 100]
        _, verdicts = parts(plant, note("maintenance", rows))
        skipped = np.flatnonzero(verdicts.status == "skipped")
        assert skipped.tolist() == list(range(THEN, THEN + rows))

    def test_a_verdict_gives_the_reason(self):
        monitor = SeriesMonitor()
        monitor.annotate("maintenance", "2024-01-02")
        days = ("2024-01-01 23:55", "2024-01-02 00:00", "2024-01-02 23:55", "2024-01-03 00:00")
        reasons = [monitor.observe_one({"a": 1}, pd.Timestamp(day)).reason for day in days]
        assert reasons == [None, "maintenance", "maintenance", None]

    def test_nothing_of_it_is_learned(self, plant):
        other = plant.copy()
        other[THEN : THEN + 500] *= 3
        stop = note("maintenance", 500)
        np.testing.assert_array_equal(scores(plant, stop), scores(other, stop))

    @pytest.mark.parametrize("told", [100, 400, 3 * DAY + 30])
    def test_told_late_it_leaves_no_trace(self, plant, told):
        plant[THEN : THEN + 3 * DAY] = 0
        disturb(plant, "a", 3 * DAY + 100)
        plant[THEN + 7 * DAY : THEN + 7 * DAY + 12] = 0
        late = note("maintenance", 3 * DAY, told=told)
        assert pages(plant, late, since=told) == [3 * DAY + 100, 7 * DAY]

    def test_a_stop_that_overruns_pages(self, plant):
        plant[THEN : THEN + 200] = 0
        assert pages(plant, note("maintenance", 100)) == [100]

    def test_other_features_are_still_watched(self, plant):
        plant.loc[THEN : THEN + 499, "a"] = 0
        disturb(plant, "c", 100)
        assert pages(plant, note("maintenance", 500, ["a"])) == [100]


class TestReplaced:
    @pytest.mark.parametrize("told", [-THEN, 30])
    @pytest.mark.parametrize("features", [["a"], None])
    def test_it_is_learned_afresh(self, plant, features, told):
        plant.loc[THEN:, "a"] = 2 * plant["a"][THEN:] + 30
        disturb(plant, "a", 1500, by=40)
        assert pages(plant, note("replaced", None, features, told), since=told) == [1500]

    def test_meanwhile_it_is_not_said_to_be_judged_and_the_others_are(self, plant):
        monitor = SeriesMonitor()
        monitor.annotate("replaced", TIMES[THEN], features=["a"])
        monitor.observe_many(plant[: THEN + 150], TIMES[: THEN + 150])
        row = plant.iloc[THEN + 150].to_dict() | {"a": 0, "c": 40}
        verdict = monitor.observe_one(row, TIMES[THEN + 150])
        assert (list(verdict.warming), verdict.events[0].features[0].name) == (["a"], "c")

    def test_with_all_features_the_model_warms_up_again(self, plant):
        _, verdicts = parts(plant, note("replaced", None))
        assert set(verdicts.status[THEN : THEN + 100]) == {"warming"}
        assert verdicts.status[THEN - 1] == verdicts.status[THEN + DAY] == "ok"


@pytest.mark.parametrize("kind", ["normal", "fault", "maintenance", "replaced"])
def test_saying_it_again_changes_nothing_even_after_a_restart(plant, kind):
    disturb(plant, "a", 0, rows=300)
    once = scores(plant, note(kind, 300, told=100))
    monitor, stop, stored = SeriesMonitor(), THEN + 500, io.BytesIO()
    monitor.observe_many(plant[: THEN + 100], TIMES[: THEN + 100])
    monitor.annotate(*note(kind, 300)[1])
    monitor.observe_many(plant[THEN + 100 : stop], TIMES[THEN + 100 : stop])
    streamdepth.save(monitor, stored)
    monitor = streamdepth.load(io.BytesIO(stored.getvalue()))
    assert monitor.annotate(*note(kind, 300)[1])
    rest = monitor.observe_many(plant[stop:], TIMES[stop:ROWS])
    np.testing.assert_array_equal(rest.score, once[stop:])


@pytest.mark.parametrize("kind", ["normal", "fault", "maintenance", "replaced"])
def test_one_that_is_too_old_says_so_and_changes_nothing(plant, kind):
    monitor = SeriesMonitor()
    monitor.observe_many(plant[:THEN], TIMES[:THEN])
    assert not monitor.annotate(kind, "2023-06-01", "2023-06-03")
    rest = monitor.observe_many(plant[THEN:], TIMES[THEN:ROWS])
    np.testing.assert_array_equal(rest.score, scores(plant)[THEN:])


def test_without_a_clock_periods_are_rows(plant):
    monitor = SeriesMonitor()
    for start in (0, 700):
        disturb(plant, "c", start)
    assert monitor.observe_many(plant[["c"]][: THEN + 100]).events
    monitor.annotate("normal", THEN, THEN + 12)
    assert not monitor.observe_many(plant[["c"]][THEN + 100 :]).events


def test_only_a_key_can_be_retired():
    with pytest.raises(InputError, match="use a KeyedMonitor"):
        SeriesMonitor().annotate("retired", "2024-01-01")


@pytest.mark.parametrize("kind", ["normal", "fault", "maintenance", "replaced", "retired"])
def test_other_keys_are_untouched(plant, kind):
    disturb(plant, "a", 0)
    fleet, keys = KeyedMonitor(SeriesMonitor()), np.tile(["pump A", "pump B"], ROWS)
    both, times, cut = plant.loc[plant.index.repeat(2)], TIMES[:ROWS].repeat(2), 2 * THEN + 200
    fleet.observe_many(keys[:cut], both[:cut], times[:cut])
    assert fleet.annotate("*A", kind, TIMES[THEN], TIMES[THEN + 300])
    rest = fleet.observe_many(keys[cut:], both[cut:], times[cut:])
    np.testing.assert_array_equal(rest.score[1::2], scores(plant)[cut // 2 :])


@pytest.mark.parametrize("kinds", [["deviation"], ["stuck"], ["missing"], ["stuck", "missing"], []])
def test_only_the_chosen_kinds_open(plant, kinds):
    disturb(plant, "a", 0)
    plant.loc[THEN + 500 : THEN + 600, "b"] = np.nan
    plant.loc[THEN + 1000 : THEN + 1100, "c"] = 20.5
    found = events(plant, monitor=SeriesMonitor(kinds=kinds))
    assert {event.kind for event in found} == set(kinds)
