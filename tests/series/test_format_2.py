"""Series models that the second release stored open whole, and need no new warm-up."""

import gzip
from ast import literal_eval

import msgspec
import numpy as np
import pytest

from streamdepth import SeriesMonitor, snapshot
from streamdepth.errors import SnapshotError
from streamdepth.snapshot import container
from tests.series.stored_plant import CASES, DAY, FROZEN, HOT, plant
from tests.series.streams import opened
from tests.snapshot_fixture import FOLDER

STORED = msgspec.msgpack.decode(
    gzip.decompress((FOLDER / "format-2-series.msgpack.gz").read_bytes())
)


def load(case):
    return snapshot.loads(STORED[case]["snapshot"])


@pytest.mark.parametrize("case", CASES)
def test_options_cycles_incidents_and_numbers_are_kept(case):
    stored, options = STORED[case], CASES[case][0]
    for monitor in (load(case), snapshot.loads(snapshot.dumps(load(case)))):
        assert monitor.settle_after == 200 or "settle_after" in options
        assert (monitor.learning, monitor.tolerance) == (case != "fitted", {"heat": 0.1})
        assert monitor.findings.describe() == stored["findings"]
        assert [event.to_dict() for event in monitor.open_incidents] == stored["open"]
        assert monitor.last_episode == stored["episodes"]
        assert monitor.rows_until_warm == stored["rows_until_warm"]


def test_a_model_that_was_warming_up_is_warm_when_it_would_have_been():
    frame, times = plant()
    verdicts = load("warming").observe_many(frame[150:400], times[150:400])
    assert verdicts.status.tolist() == ["warming"] * 138 + ["ok"] * 112


@pytest.mark.parametrize("case", ["healthy", "fitted"])
def test_healthy_rows_are_judged_at_once_and_stay_quiet(case):
    frame, times = plant()
    first = CASES[case][1]
    frame.loc[HOT.start : HOT.stop - 1, "heat"] -= 25
    frame.loc[FROZEN.start : FROZEN.stop - 1, "level"] = frame["level"][:120].to_numpy()
    verdicts = load(case).observe_many(frame[first:], times[first:])
    assert set(verdicts.status) == {"ok"}
    assert len([event for event in verdicts.events if event.event == "opened"]) <= 1


# The release that stored them misses a fall of the load by 150 under this budget.
@pytest.mark.parametrize("case", ["healthy", "fitted"])
@pytest.mark.parametrize(("sensor", "change"), [("heat", 12), ("load", -250), ("timer", 3)])
@pytest.mark.parametrize("delay", [0, 20, 3 * DAY, 6 * DAY])
def test_a_fault_is_found_from_the_first_row_on(case, sensor, change, delay):
    frame, times = plant()
    first = CASES[case][1]
    frame.loc[first + delay : first + delay + 9, sensor] += change
    verdicts = load(case).observe_many(frame[first:], times[first:])
    (incident,) = opened(verdicts, first + delay, first + delay + 10)
    assert incident.features[0].name == sensor
    assert incident.episode > STORED[case]["episodes"]


def test_open_incidents_last_as_long_as_their_faults_and_close_once():
    frame, times = plant()
    first = CASES["in incidents"][1]
    verdicts = load("in incidents").observe_many(frame[first:][:DAY], times[first:][:DAY])
    assert [(e.event, e.episode, e.reason, e.end.timestamp()) for e in verdicts.events] == [
        ("closed", 5, "recovered", times[HOT.stop]),
        ("closed", 4, "recovered", times[FROZEN.stop]),
    ]
    assert verdicts.episode[: HOT.stop - first].tolist() == [5] * (HOT.stop - first)


def test_a_field_that_the_format_does_not_have_is_refused():
    described = container.decode(STORED["fitted"]["snapshot"][container.HEADER.size :])
    model = described["sections"]["model"]
    shared = model["shared"]
    renamed = [(name.replace("learned", "seen"), shared.dtype[name]) for name in shared.dtype.names]
    model["shared"] = shared.view(np.dtype(renamed))
    with pytest.raises(SnapshotError, match="seen"):
        snapshot.loads(container.pack(2, described))


def test_a_renamed_field_of_the_present_format_is_refused_and_not_read_as_zero():
    monitor = SeriesMonitor()
    state = monitor.state()
    shared = state["model"]["shared"]
    renamed = np.dtype(literal_eval(str(shared.dtype).replace("'pace'", "'tempo'")))
    state["model"]["shared"] = shared.view(renamed)
    with pytest.raises(ValueError, match="other fields"):
        monitor.fresh().restore(state)
