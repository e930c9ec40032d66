import pytest

from streamdepth import DepthDetector, save
from tests.commands.scoring import as_csv, as_json, plant, score, write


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
