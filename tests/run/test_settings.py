import msgspec
import pytest

from streamdepth.config.loading import Config, load_config
from streamdepth.errors import ConfigError
from streamdepth.run.settings import Settings


def settings(clock=False, **tables):
    return Settings.of(Config(**tables), in_time=clock)


@pytest.mark.parametrize(
    ("text", "variable", "without_clock", "with_clock"),
    [
        ("", None, "DepthMonitor", "SeriesMonitor"),
        ("[series]", None, "SeriesMonitor", "SeriesMonitor"),
        ("[detector]", None, "DepthMonitor", "DepthMonitor"),
        ("[monitor]", None, "DepthMonitor", "DepthMonitor"),
        ("", "SERIES__SEED", "SeriesMonitor", "SeriesMonitor"),
        ("", "DETECTOR__SEED", "DepthMonitor", "DepthMonitor"),
    ],
)
def test_which_model_runs(tmp_path, monkeypatch, text, variable, without_clock, with_clock):
    (tmp_path / "a.toml").write_text(text)
    if variable:
        monkeypatch.setenv(f"STREAMDEPTH_{variable}", "1")
    config = load_config(tmp_path / "a.toml")
    built = [Settings.of(config, in_time=clock).build_monitor() for clock in (False, True)]
    assert [type(monitor).__name__ for monitor in built] == [without_clock, with_clock]


def test_tables_of_both_models_are_refused(monkeypatch):
    monkeypatch.setenv("STREAMDEPTH_SERIES__LEARNING", "false")
    with pytest.raises(ConfigError, match=r"found \[series\] and \[detector\], expected only one"):
        load_config("plant")


def test_a_bare_name_is_a_shipped_configuration_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "metrics").mkdir()
    (tmp_path / "default").write_text("[detector]\nseed = 7")
    assert load_config("plant").detector.window == "fixed"
    assert load_config("metrics").detector.window_size == 4000
    assert load_config("default").detector.seed == 7
    with pytest.raises(ConfigError, match=r"shipped configuration: default, .*plant"):
        load_config("plnat")


def test_stored_models_take_a_new_budget_but_no_other_change():
    stored = settings(series={"cycles": ["1d"], "learning": False})
    wanted = settings(series={"cycles": ["24h"], "false_incident_every": "7d"})
    assert wanted.conflicts(stored) == []
    assert wanted.continuing(stored) == wanted
    assert stored.continuing(stored) is stored
    assert settings(series={}).conflicts(stored) == ['series.cycles was ["1d"] and is now "auto"']


def test_stored_state_keeps_its_model_unless_the_other_is_asked_for():
    series, depth = settings(series={}), settings()
    assert depth.conflicts(series) == settings(clock=True).conflicts(depth) == []
    assert depth.continuing(series).is_series
    assert series.conflicts(depth) == ["the model was DepthMonitor and is now SeriesMonitor"]
    assert settings(monitor={}).conflicts(series) != []


def test_settings_come_back_equal_from_plain_data():
    stored = settings(series={"settle_after": "12h"}, input={"key": ["plant", "pump"]})
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(stored), type=Settings) == stored


def test_a_key_gets_the_options_of_the_first_group_that_matches():
    groups = {"fan-1": {"seed": 1}, "fan-*": {"seed": 2, "counters": ["turns"]}}
    grouped = settings(series={"false_incident_every": 900}, groups=groups)
    fleet = grouped.build_fleet(10)
    for key in ("fan-1", "fan-2", "pump"):
        fleet.observe_one(key, {"turns": 1})
    options = [
        (one.seed, one.counters, one.false_incident_every) for one in map(fleet.__getitem__, fleet)
    ]
    assert options == [(1, None, 900), (2, ["turns"], 900), (0, None, 900)]
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(grouped), type=Settings) == grouped


def test_a_changed_group_is_no_conflict_and_outdates_only_its_own_keys():
    stored = settings(groups={"fan-*": {"counters": ["turns"]}, "pump-*": {"seed": 1}})
    wanted = settings(groups={"fan-*": {}, "pump-*": {"seed": 1, "learning": False}})
    assert wanted.conflicts(stored) == []
    going_on = wanted.continuing(stored)
    keys = ("fan-1", "pump-1", "valve")
    assert [going_on.suits(stored.build_monitor(key), key) for key in keys] == [False, True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[groups.'fan-*']\nsed = 1", r"groups\.fan-\*\.sed: unknown key, expected .*seed"),
        ("[groups.a]\n[detector]", r"found \[groups\] and \[detector\]"),
        ("[series]\nangles = ['x']\n[groups.a]\ncounters = ['x']", "groups.a: .*both counters"),
    ],
)
def test_a_bad_group_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_config(tmp_path / "a.toml")
