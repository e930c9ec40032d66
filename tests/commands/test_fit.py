import pandas as pd
import pytest

from streamdepth import SeriesMonitor, load
from streamdepth.snapshot import dumps
from tests.commands.scoring import as_csv, fit, interleaved, score, series, write

HEALTHY = series(1500)
FAULT = range(1510, 1540)
LATER = series(300, first=1500, faults=FAULT, seed=1)


def given(records):
    return {"piped": [as_csv(records).encode()]}


def fitted(path, records, *flags):
    done = fit("-", "--output", path, *flags, **given(records))
    assert (done.status, done.verdicts) == (0, []), done.said
    return done.said


def as_table(records):
    table = pd.DataFrame(records)
    return table[["flow", "bar"]], pd.to_datetime(table["time"])


def alerts(done):
    return {verdict["row"] + 1500 for verdict in done.verdicts if verdict["anomaly"]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "pump.model"
    fitted(path, HEALTHY)
    return path


def test_the_model_is_that_of_learn_many_wherever_the_input_is_cut(model, tmp_path):
    data = as_csv(HEALTHY).encode()
    pieces = [data[at : at + 999] for at in range(0, len(data), 999)]
    said = fit("-", "--output", tmp_path / "piped", piped=pieces).said
    assert (tmp_path / "piped").read_bytes() == model.read_bytes()
    assert "1,500 rows: 1,500 learned" in said
    monitor = SeriesMonitor()
    monitor.learn_many(*as_table(HEALTHY))
    right = monitor.warm_copy().observe_many(*as_table(LATER))
    scores = [verdict["score"] for verdict in score("-", "--model", model, **given(LATER)).verdicts]
    assert scores == right.score.tolist()


@pytest.mark.parametrize("flags", [(), ("--config", "plant"), ("--config", "default")])
def test_scoring_starts_warm_and_leaves_the_model_as_it_is(tmp_path, flags):
    fitted(path := tmp_path / "model", HEALTHY, *flags)
    before = path.read_bytes()
    done = score("-", "--model", path, **given(LATER))
    assert {verdict["status"] for verdict in done.verdicts} == {"ok"}
    assert set(FAULT[5:]) <= alerts(done)
    assert path.read_bytes() == before
    for command, flag in ((score, "--state"), (score, "--incidents"), (fit, "--output")):
        refused = command("-", "--model", path, flag, path, **given(LATER))
        assert "is the same file as the fitted model" in refused.said


@pytest.mark.parametrize("flags", [(), ("--config", "default")])
def test_a_stretch_that_does_not_look_healthy_is_named(tmp_path, flags):
    said = fitted(tmp_path / "model", HEALTHY + LATER, *flags)
    assert "did not look healthy" in said
    assert "(row 151" in said.partition("did not look healthy")[2]


def test_stray_alerts_are_no_unhealthy_stretch(tmp_path):
    assert "No stretch looked unhealthy" in fitted(tmp_path / "a", HEALTHY, "--config", "default")


def test_a_key_starts_from_its_own_model_or_the_single_one_or_cold(model, tmp_path):
    def statuses(path):
        west = series(300, "west", first=1500, seed=2)
        done = score("-", "--key", "pump", "--model", path, **given(interleaved(LATER, west)))
        return [verdict["status"] for verdict in done.verdicts[:2]], done.said

    fitted(tmp_path / "one", HEALTHY, "--key", "pump")
    fitted(tmp_path / "two", interleaved(HEALTHY, series(1500, "south")), "--key", "pump")
    assert statuses(model)[0] == statuses(tmp_path / "one")[0] == ["ok", "ok"]
    found, said = statuses(tmp_path / "two")
    assert found == ["ok", "warming"]
    assert 'lacks "west", which started with a warm-up' in said
    assert "silent" not in said
    assert "add --key" in score("-", "--model", tmp_path / "two", **given(LATER)).said


def test_a_model_and_a_state_together_give_the_verdicts_of_one_run(model, tmp_path):
    records = LATER + series(50, "west", first=1800)
    flags = ("-", "--key", "pump", "--model", model)
    whole = score(*flags, **given(records)).verdicts
    parts = [
        verdict | {"row": None}
        for part in (records[:20], records[20:])
        for verdict in score(*flags, "--state", tmp_path / "state", **given(part)).verdicts
    ]
    assert parts == [verdict | {"row": None} for verdict in whole]


def test_that_was_no_fault(model, tmp_path):
    again = series(300, first=1800, faults=range(1900, 1930), seed=2)
    fitted(tmp_path / "wiser", LATER, "--model", model)
    stretch = set(range(1600, 1630))
    assert stretch & alerts(score("-", "--model", model, **given(again)))
    assert not stretch & alerts(score("-", "--model", tmp_path / "wiser", **given(again)))


def test_fitting_further_keeps_the_keys_that_the_new_file_lacks(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    fitted(old, interleaved(HEALTHY, series(1500, "south")), "--key", "pump")
    assert "rows of 1 key:" in fitted(new, LATER, "--key", "pump", "--model", old)
    assert dumps(load(new)["south"]) == dumps(load(old)["south"].warm_copy())
    assert dumps(load(new)["north"]) != dumps(load(old)["north"].warm_copy())


def test_a_trained_model_takes_the_adjustable_options_and_refuses_others(model, tmp_path):
    shifted = series(400, first=1500, faults=range(1510, 1900), seed=1)

    def with_series(line):
        config = write(tmp_path / "a.toml", f"[series]\n{line}")
        return score("-", "--model", model, "--config", config, **given(shifted))

    assert "became the new normal" in with_series("settle_after = 100").said
    held = with_series("settle_after = 100\nlearning = false").said
    assert "learning is off" in held
    assert "1 still open" in held
    assert 'series.cycles was "auto" and is now ["1d"]' in with_series('cycles = ["1d"]').said
    assert score("-", "--model", model, "--config", "plant", **given(shifted)).status == 2


def test_one_configuration_without_learning_serves_fit_and_score(tmp_path):
    config = write(tmp_path / "a.toml", "[series]\nlearning = false")
    assert "Too few rows" not in fitted(tmp_path / "model", HEALTHY, "--config", config)
    assert alerts(score("-", "--model", tmp_path / "model", **given(LATER)))
    untrained = score("-", "--config", config, **given(LATER))
    assert (untrained.status, untrained.verdicts) == (2, [])
    assert "give it with --model" in untrained.said


def test_a_key_that_can_never_be_judged_is_named(tmp_path, monkeypatch):
    fitted(path := tmp_path / "two", interleaved(HEALTHY, series(1500, "south")), "--key", "pump")
    monkeypatch.setenv("STREAMDEPTH_SERIES__LEARNING", "false")
    said = score("-", "--key", "pump", "--model", path, **given(series(400, "west"))).said
    assert 'Not scored: "west"' in said


@pytest.mark.parametrize("text", ["", "a,b\n", '{"a": 1}\n{\n{\n'])
def test_no_model_is_written_from_a_file_that_gives_too_little(tmp_path, text):
    assert fit("-", "--output", tmp_path / "model", piped=[text.encode()]).status == 2
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("flag", ["--model", "--state"])
def test_a_later_file_is_read_in_the_units_that_the_model_learned(tmp_path, flag):
    def with_units(records, kilo):
        return [
            r | {"flow": f"{r['flow'] / 1000:.6f} kW" if kilo else f"{r['flow']} W"}
            for r in records
        ]

    def later_scores(path, kilo):
        learn = (fit, "--output") if flag == "--model" else (score, "--state")
        learn[0]("-", learn[1], path, **given(with_units(HEALTHY, False)))
        done = score("-", flag, path, **given(with_units(LATER, kilo)))
        return [verdict["score"] for verdict in done.verdicts]

    in_watts = later_scores(tmp_path / "watts", False)
    assert later_scores(tmp_path / "kilowatts", True) == pytest.approx(in_watts, abs=1e-6)


@pytest.mark.parametrize(("pattern", "order"), [("%d/%m/%Y", "day"), ("%m/%d/%Y", "month")])
def test_one_days_file_is_read_in_the_date_order_that_the_model_learned(tmp_path, pattern, order):
    def dated(records):
        return [r | {"time": f"{pd.Timestamp(r['time']):{pattern} %H:%M}"} for r in records]

    fitted(path := tmp_path / "model", dated(series(4000)))
    one_day = series(100, first=28 * 288)  # the first of April
    assert f"{order} first" in score("-", "--model", path, **given(dated(one_day))).said
