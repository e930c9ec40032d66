import numpy as np
import pytest

from streamdepth import DepthDetector, KeyedMonitor, SeriesMonitor, load, save
from streamdepth.snapshot import dumps
from tests.commands.scoring import (
    as_csv,
    as_json,
    interleaved,
    plant,
    score,
    series,
    write,
)


def run(records, *flags, form=as_csv):
    return score("-", *flags, piped=[form(records).encode()])


def judged(*runs):
    assert [one.status for one in runs] == [0] * len(runs)
    return [verdict | {"row": None} for one in runs for verdict in one.verdicts]


@pytest.mark.parametrize("form", [as_csv, as_json])
@pytest.mark.parametrize("flags", [(), ("--key", "pump")])
@pytest.mark.parametrize("cut", [30, 300, 460])
def test_two_halves_give_the_verdicts_of_the_whole(tmp_path, form, flags, cut):
    records = [
        record | {"late": row % 7 if row > 350 else None} for row, record in enumerate(plant())
    ]
    with_state = (*flags, "--state", tmp_path / "state")
    halves = [run(half, *with_state, form=form) for half in (records[:cut], records[cut:])]
    assert judged(*halves) == judged(run(records, *flags, form=form))
    assert halves[1].verdicts[0]["row"] == 0


@pytest.mark.parametrize("form", [as_csv, as_json])
def test_the_snapshot_settles_the_columns_and_the_options(tmp_path, form):
    records = [record | {"seq": row % 5} for row, record in enumerate(plant())]
    config = write(tmp_path / "plant.toml", "[detector]\nlags = 1\nwindow_size = 200")
    flags, state = ("--features", "heat,seq", "--config", config), ("--state", tmp_path / "state")
    first = run(records[:300], *flags, *state, form=form)
    second = run(records[300:], *state, form=form)
    assert judged(first, second) == judged(run(records, *flags, form=form))
    assert '"broken", "flow", "hum" (not in the snapshot)' in second.said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[detector]\nwindow_size = 500", "detector.window_size was 1000 and is now 500"),
        ("[monitor]\nfalse_alarm_rate = 0.2", "monitor.false_alarm_rate was 0.01 and is now 0.2"),
        ("[input]\nkey = 'pump'", "was made without --key"),
        ("[input]\nignore = ['heat']", 'input.ignore leaves out the learned "heat"'),
        ("[input]\nlabel = 'broken'", 'input.label leaves out the learned "broken"'),
        ("[input]\nfeatures = ['broken', 'heat', 'flow']", 'leaves out the learned "hum"'),
        ("[input]\nheader_line = false", "expected the snapshot's features"),
    ],
)
def test_a_configuration_that_disagrees_with_the_snapshot_is_refused(tmp_path, settings, message):
    state = tmp_path / "state"
    run(plant(20), "--state", state)
    before = state.read_bytes()
    second = run(plant(20), "--state", state, "--config", write(tmp_path / "a.toml", settings))
    assert (second.status, second.verdicts, state.read_bytes()) == (2, [], before)
    assert message in second.said


def test_stating_the_defaults_is_no_disagreement(tmp_path):
    config = write(tmp_path / "a.toml", "[detector]\nseed = 0\n[monitor]\nfalse_alarm_rate = 0.01")
    run(plant(20), "--state", tmp_path / "state")
    assert run(plant(20), "--state", tmp_path / "state", "--config", config).status == 0


def test_what_is_not_a_monitor_is_refused_and_left_as_it_is(tmp_path):
    save(DepthDetector(), tmp_path / "detector")
    write(tmp_path / "notes", "these are my notes on the pump, and no snapshot")
    for name, message in [("detector", "expected a monitor"), ("notes", "not a streamdepth")]:
        before = (tmp_path / name).read_bytes()
        refused = run(plant(20), "--state", tmp_path / name)
        assert (refused.status, (tmp_path / name).read_bytes()) == (2, before)
        assert message in refused.said


def test_an_error_midway_keeps_what_was_written(tmp_path):
    records, state = plant(), ("--state", tmp_path / "state")
    first = score("-", *state, piped=[as_csv(records[:300]).encode(), b"9" * 2_000_000])
    assert first.status == 2
    assert "holds the state after these 300 rows" in first.said
    assert judged(run(records[300:], *state)) == judged(run(records))[300:]


def test_no_rows_decide_nothing(tmp_path):
    state = ("--state", tmp_path / "state")
    assert score("-", *state, piped=[b"time,pump,flow,bar\n"]).status == 0
    records = series(700, faults=range(600, 620))
    assert judged(run(records, *state)) == judged(run(records))
    assert isinstance(load(tmp_path / "state"), SeriesMonitor)


@pytest.mark.parametrize("cut", [30, 99, 100, 400])
def test_rows_without_a_clock_choose_the_same_model_in_two_halves(tmp_path, cut):
    noise = np.random.RandomState(0).standard_normal(600)
    records = [{"level": round(5 * np.sin(row / 9) + one, 3)} for row, one in enumerate(noise)]
    state = ("--state", tmp_path / "state")
    halves = [run(half, *state) for half in (records[:cut], records[cut:])]
    assert judged(*halves) == judged(run(records, "--config", "series"))


def test_two_halves_of_a_long_file_give_the_verdicts_of_the_whole(tmp_path):
    long = [
        {"time": one["time"], "tag": tag, "value": one[tag]}
        for one in series(1300)
        for tag in ("flow", "bar")
    ]
    flags = ("--pivot", "tag", "--interval", "15m", "--time", "time")
    whole = judged(run(long, *flags))
    halves = [run(half, *flags, "--state", tmp_path / "s") for half in (long[:1303], long[1303:])]
    assert judged(*halves) == whole[:-1]  # The last row waits for the next file.
    assert "1 row still being filled" in halves[1].said


def test_keys_that_are_long_gone_make_room(tmp_path):
    save(KeyedMonitor(SeriesMonitor(), max_keys=4), state := tmp_path / "state")
    for day in range(6):
        pods = [series(288, f"pod-{day}-{number}", first=288 * day) for number in range(2)]
        done = run(interleaved(*pods), "--key", "pump", "--state", state)
        assert done.status == 0, done.said
    assert {"pod-5-0", "pod-5-1"} <= set(load(state))


def test_a_changed_group_starts_afresh_and_leaves_the_other_keys_alone(tmp_path):
    def later(state, groups):
        flags = ("--key", "pump", "--state", tmp_path / state, "--config", tmp_path / "a.toml")
        write(tmp_path / "a.toml", "[groups.'fan-*']\nsides = {bar = 'rise'}")
        run(fleet[:1000], *flags)
        write(tmp_path / "a.toml", groups)
        done = run(fleet[1000:], *flags)
        return done, [verdict for verdict in done.verdicts if verdict["key"] == "pump-1"]

    fleet = interleaved(series(520, "fan-1"), series(520, "pump-1", seed=1))
    kept, right = later("kept", "")
    changed, found = later("changed", "[groups.'fan-*']\nsides = {bar = 'fall'}")
    adjusted, _ = later("adjusted", "[groups.'fan-*']\nsides = {bar = 'rise'}\nlearning = false")
    first_statuses = [done.verdicts[0]["status"] for done in (kept, changed, adjusted)]
    assert first_statuses == ["ok", "warming", "ok"]
    assert found == right
    assert dumps(load(tmp_path / "changed")["pump-1"]) == dumps(load(tmp_path / "kept")["pump-1"])
    assert '"fan-1" started afresh' in changed.said
    assert load(tmp_path / "kept")["fan-1"].sides == {"bar": "rise"}
