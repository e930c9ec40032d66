"""One key cannot harm another, every record is accounted for, and every incident closes."""

import json
from collections import Counter

import numpy as np
import pytest

from streamdepth.kafka.partition import Commit
from streamdepth.snapshot import dumps
from tests.kafka import hosts
from tests.kafka.partitions import (
    Run,
    as_messages,
    assert_each_opens_once_and_closes_once,
    configuration,
)

RECORDS = [record[1:] for record in hosts.wide_records() if record.partition == 0]
IN_FAULT = 2 * (hosts.FAULT.start + 15)


def series(kafka=(), **tables):
    return configuration({"max_keys": 100} | dict(kafka), **{"series": {}} | tables)


def record(key, step, **fields):
    return key.encode(), json.dumps(fields).encode(), 1000 * (hosts.START + 60 * step)


def steady(keys, steps):
    """Healthy records, by step."""
    random = np.random.default_rng(0)
    return [
        [record(key, step, cpu=round(random.normal(30), 3)) for key in keys]
        for step in range(steps)
    ]


def joined(steps):
    return [each for step in steps for each in step]


def openings(run):
    return [(e["key"], e["kind"]) for e in run.incidents if e["event"] == "opened"]


def in_fault(more=(), kafka=()):
    run = Run(series(kafka), as_messages([*RECORDS[:IN_FAULT], *more])).advance(IN_FAULT)
    assert [event.key for event in run.partition.ledger.open_incidents] == ["faulty-0"]
    return run


def assert_forgotten(run):
    assert_each_opens_once_and_closes_once(run.incidents)
    assert (run.incidents[-1]["key"], run.incidents[-1]["reason"]) == ("faulty-0", "forgotten")
    assert run.partition.ledger.open_incidents == []
    assert not any(value for key, value in dict(run.state).items() if b"incidents/key/f" in key)


def test_a_tombstone_closes_the_keys_incident():
    assert_forgotten(in_fault([(b"faulty-0", None)]).advance())


def test_an_eviction_closes_the_keys_incident():
    newcomers = [record(key, hosts.FAULT.start + 15, cpu=1) for key in "ab"]
    assert_forgotten(in_fault(newcomers, {"max_keys": 2}).advance())


def test_a_lower_cap_closes_the_incidents_of_the_keys_that_it_drops():
    assert_forgotten(in_fault().crash(series({"max_keys": 1})).advance())


@pytest.mark.parametrize("damaged", [False, True])
def test_a_new_generation_closes_the_incidents_of_the_old_one_once(damaged):
    run, config = in_fault(), series({"generation": 2})
    run.state += [(b"streamdepth/1/0/manifest", b"")] * damaged
    assert_forgotten(run.crash(config).crash(config).advance().crash(config).advance())


def test_offsets_that_are_moved_forward_leave_no_event_without_its_partner():
    for start, end in [(IN_FAULT, IN_FAULT + 80), (IN_FAULT - 100, IN_FAULT)]:
        run = Run(series(), as_messages(RECORDS)).advance(start)
        run.partition.commit = Commit(end, None)
        assert_each_opens_once_and_closes_once(run.crash(series()).advance().incidents)
        assert ("faulty-0", "deviation") in openings(run)


def test_a_key_that_is_deleted_and_returns_is_the_same_after_a_crash():
    back = [(b"faulty-0", None), *RECORDS[IN_FAULT + 100 : IN_FAULT + 110]]
    run = Run(series(), as_messages(RECORDS[: IN_FAULT + 100] + back)).advance()
    run.crash(series())
    before = len(run.state)
    assert len(run.advance().state) == before  # no checkpoint, so nothing was to be repaired


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("count", [32, 300])
def test_resent_records_are_not_learned_twice_and_page_nobody(long, count):
    config = series(input=hosts.LONG_INPUT) if long else series()
    records = [each[1:] for each in hosts.long_records() if not each.partition] if long else RECORDS
    cut = (1 + long) * 2 * (hosts.FAULT.stop + 30)
    again = [each for each in records[cut - count : cut - 4] if each[0] == b"faulty-0"]
    once = Run(config, as_messages(records)).advance()
    messages = as_messages(records[:cut] + again + records[cut:])
    twice = Run(config, messages).stumble(config, np.random.default_rng(0), 200)

    def judged(run):
        return [(v["key"], v["score"]) for v in run.verdicts if v["status"] != "skipped"]

    assert judged(twice) == judged(once)
    assert openings(twice) == openings(once)
    counted = twice.unjudged["already_seen"] + twice.unjudged["late"]
    assert counted in (len(again), len(again) / (1 + long))  # records, or the rows that they make


def test_equal_rows_under_a_coarse_clock_are_no_resends():
    records = [record("a", row // 10, valve=row % 2) for row in range(100)]
    assert "skipped" not in {
        v["status"] for v in Run(series(), as_messages(records)).advance().verdicts
    }


def test_backlogs_after_an_outage_page_nobody():
    keys, steps = list("abcdef"), steady("abcdef", 500)
    backlogs = [step[index] for index in range(len(keys)) for step in steps[400:430]]
    records = joined(steps[:400]) + backlogs + joined(steps[430:])
    assert "silent" not in dict(
        map(reversed, openings(Run(series(), as_messages(records)).advance()))
    )


def test_keys_that_come_and_go_page_nobody_and_make_room():
    random, config = np.random.default_rng(0), series({"max_keys": 12})
    records = [
        record(f"pod-{slot}-{(step + 20 * slot) // 60}", step, cpu=round(random.normal(30), 3))
        for step in range(1200)
        for slot in range(3)
    ]
    run = Run(config, as_messages(records)).advance()
    assert len(openings(run)) <= 3  # of 60 pods
    assert Run(config, run.messages).stumble(config, random, 300).output == run.output


def test_a_pivot_with_one_key_too_many_accounts_for_every_record(job):
    records = [
        (0, *record(f"key-{key}", step, tag="cpu", at=hosts.START + 60 * step, value=key + step))
        for step in range(10)
        for key in range(5)
    ]
    late = (0, *record("key-0", 9, tag="disk", at=hosts.START + 60 * 7, value=1))
    job.feed([*records, late])
    worker = job.start(series={}, input=hosts.LONG_INPUT, max_keys=4).ready()
    job.caught_up(worker)
    assert Counter(v["key"] for v in job.verdicts()) == {f"key-{key}": 9 for key in range(4)}
    assert Counter(letter["key"] for letter in job.dead_letters()) == {b"key-4": 10}
    assert "max_keys" in job.dead_letters()[0]["reason"]
    worker.shows(r'unjudged_total{reason="late"} 1\.0')
    worker.shows(r"dead_letters_total 10\.0")


def test_a_sensor_whose_clock_is_ahead_does_not_hide_a_fault_in_another():
    def ahead(value, step):
        fields = json.loads(value)
        fields["at"] += 3600 * (fields["tag"] == "memory" and step > 450)
        return json.dumps(fields).encode()

    records = [
        (key, ahead(value, (stamp // 1000 - hosts.START) // 60), stamp)
        for partition, key, value, stamp in hosts.long_records()
        if partition == 0
    ]
    run = Run(series(input=hosts.LONG_INPUT), as_messages(records)).advance()
    blamed = {(e["key"], e["kind"], f["name"]) for e in run.incidents for f in e["features"][:1]}
    assert ("faulty-0", "deviation", "cpu") in blamed
    assert "missing" not in {kind for _, kind, _ in blamed}


@pytest.mark.parametrize("arrives", [lambda step: step != 500, lambda step: step % 6 == 0])
def test_a_counter_that_skips_a_message_or_is_slower_keeps_its_rate(arrives):
    random, total, records = np.random.default_rng(0), 10**9, []
    for step in range(700):
        total += int(60 * random.normal(50_000, 2000))
        readings = {"cpu": random.normal(30)} | ({"bytes": total} if arrives(step) else {})
        at = hosts.START + 60 * step
        records += [record("web", step, tag=tag, at=at, value=v) for tag, v in readings.items()]
    config = series(series={"counters": ["bytes"]}, input=hosts.LONG_INPUT)
    assert Run(config, as_messages(records)).advance().incidents == []


@pytest.mark.parametrize("change", [{"false_incident_every": "30d"}, {"angles": ["memory"]}])
def test_changing_one_groups_options_leaves_the_other_keys_alone(change):
    def models(run):
        return dumps(run.partition.models.fleet["quiet-0"])

    messages, config = as_messages(RECORDS[: IN_FAULT + 120]), series(groups={"faulty-*": change})
    unchanged = Run(series(), messages).advance()
    run = Run(series(), messages).advance(500).checkpoint().advance(IN_FAULT).crash(config)
    run.advance(IN_FAULT + 30).crash(config).advance()
    assert models(run) == models(unchanged)
    options = run.partition.models.fleet["faulty-0"].settings["series"]
    assert options != run.partition.models.fleet["quiet-0"].settings["series"]
    restarts = "angles" in change
    assert run.verdicts[-2]["status"] == ("warming" if restarts else "ok")
    assert_each_opens_once_and_closes_once(run.incidents)


def test_text_context_shows_a_pump_that_runs_with_no_flow():
    random, records = np.random.default_rng(0), []
    for step in range(1500):
        running = step // 37 % 3 > 0
        flow = 100 * (running and not 1380 <= step < 1400) + random.normal()
        state = "RUN" if running else "IDLE"
        records += [record(key, step, state=state, flow=flow) for key in ("pump-1", "fan-1")]
    config = series(groups={"pump-*": {"context": ["state"]}})
    run = Run(config, as_messages(records)).stumble(config, random, 400)
    late = [e for e in run.incidents if e["event"] == "opened" and e["offset"] >= 2 * 1380]
    assert ("pump-1", "flow") in [(e["key"], e["features"][0]["name"]) for e in late]
    plain = Run(series(), run.messages).advance()
    assert run.verdicts[1::2] == plain.verdicts[1::2]  # The fan has no context.
