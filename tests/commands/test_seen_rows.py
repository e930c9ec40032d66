"""With --state, no row is learned twice, and no new row is taken for an old one."""

import pytest

from streamdepth import KeyedMonitor, SeriesMonitor, load, save
from streamdepth.snapshot import dumps
from tests.commands.scoring import as_csv, interleaved, plant, read_json, score, series

FLEET = interleaved(series(700, faults=range(600, 620)), series(700, "south", seed=1))


@pytest.fixture
def run(tmp_path):
    def run(records, *flags, state="state"):
        flags = (*flags, "--state", tmp_path / state, "--incidents", tmp_path / "events")
        done = score("-", *flags, piped=[as_csv(records).encode()])
        done.events = read_json(tmp_path / "events")
        done.new = [one | {"row": None} for one in done.verdicts if "reason" not in one]
        return done

    return run


def at(*times):
    return [{"time": time, "level": row} for row, time in enumerate(times)]


@pytest.mark.parametrize(("records", "flags"), [(FLEET, ("--key", "pump")), (plant(), ())])
def test_the_same_file_twice_is_learned_once_and_pages_once(run, tmp_path, records, flags):
    assert any(verdict["anomaly"] for verdict in run(records, *flags).verdicts)
    before = dumps(load(tmp_path / "state"))
    again = run(records, *flags)
    assert (again.status, again.events) == (0, [])
    assert {(one["status"], one["reason"]) for one in again.verdicts} == {
        ("skipped", "already seen")
    }
    assert f"{len(records):,} skipped as already seen" in again.said
    assert dumps(load(tmp_path / "state")) == before


@pytest.mark.parametrize(
    ("records", "flags", "start"),
    [(FLEET, ("--key", "pump"), 401), (FLEET, ("--key", "pump"), 0), (plant(1400), (), 0)],
)
def test_files_that_overlap_give_the_verdicts_of_the_whole(run, records, flags, start):
    first, second = run(records[:901], *flags), run(records[start:], *flags)
    assert first.new + second.new == run(records, *flags, state="whole").new
    assert f"{901 - start} skipped as already seen" in second.said


@pytest.mark.parametrize("start", [0, 3, 5])
def test_a_file_may_end_among_rows_that_share_their_time(run, start):
    records = at(*(f"2024-03-04 10:00:0{row // 3}" for row in range(9)))
    run(records[:5])
    assert len(run(records[start:]).new) == 4


@pytest.mark.parametrize("cut", [8, 14, 20])
def test_the_hour_that_repeats_in_autumn_is_new(run, cut):
    records = at(*(f"2024-10-27 0{hour}:{ten}0" for hour in (1, 2, 2, 3) for ten in range(6)))
    run(records[:cut])
    assert len(run(records[cut:]).new) == len(records) - cut


@pytest.mark.parametrize("strays", [1, 5])
def test_a_wrong_clock_does_not_claim_the_time_up_to_it(run, strays):
    wrong = [one | {"time": one["time"].replace("2024", "2099")} for one in series(strays)]
    run(series(100) + wrong)
    assert len(run(series(100, first=100)).new) == 100


def test_a_file_older_than_the_snapshot_is_not_judged_and_fails(run):
    run(series(100, first=500))
    older = run(series(100))
    assert (older.status, older.new) == (2, [])
    assert "100 of 100 rows are older than all that the snapshot has seen" in older.said


def test_files_without_a_clock_that_only_begin_alike_are_both_judged(run):
    idle = [{"level": 0}] * 150
    run([*idle, {"level": 1}])
    assert len(run([*idle, {"level": 2}]).new) == 151


def test_the_rows_of_a_key_that_has_left_are_known_too(run, tmp_path):
    save(KeyedMonitor(SeriesMonitor(), max_keys=4), tmp_path / "state")
    days = [[series(288, f"pod-{day}-{n}", first=288 * day) for n in "ab"] for day in range(5)]
    records = [record for pods in days for record in interleaved(*pods)]
    assert run(records, "--key", "pump").status == 0
    assert "pod-0-a" not in load(tmp_path / "state")
    assert run(records, "--key", "pump").new == []


def test_a_snapshot_with_no_record_of_its_rows_goes_by_each_key_s_latest_time(run, tmp_path):
    run(FLEET[:901], "--key", "pump")
    save(load(tmp_path / "state"), tmp_path / "state")
    assert "401 skipped as already seen" in run(FLEET[500:], "--key", "pump").said
