"""`watch` on a real Prometheus. A long `delay` sets it back in time, and a shorter one moves on."""

import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest

import streamdepth
from streamdepth.cli import main
from tests.kafka.job import get
from tests.prometheus.servers import Prometheus, failure, gateway
from tests.prometheus.watching import Watch

ROWS = 2000
FIRST = (int(time.time()) // 60 - ROWS - 10) * 60
TIMES = FIRST + 60 * np.arange(ROWS)


def load(seed, *faults, rows=slice(None)):
    values = np.random.default_rng(seed).normal(10, 0.1, ROWS)
    for start, stop in faults:
        values[start:stop] += 3
    return TIMES[rows], values[rows]


SERIES = {
    'load{instance="over"}': load(1, (900, 920)),
    'load{instance="open"}': load(2, (1180, 1260)),
    'load{instance="missed"}': load(3, (1400, 1420)),
    'load{instance="later"}': load(4, (1680, 1760)),
    'load{instance="born"}': load(5, rows=slice(1690, None)),
    'load{instance="x\\"$1"}': load(6, (1000, 1020), (1650, 1750)),
}
USUAL = 'load{instance!~"x.*"}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("watched"), SERIES) as prometheus:
        yield prometheus.start()


def at_row(row, url, query=USUAL, **tables):
    """A configuration for which that row is the newest."""
    delay = f"{time.time() - TIMES[row]:.0f}s"
    source = {"url": url, "delay": delay, "history": "2d", "queries": {"x": query}}
    return {"prometheus": source, "series": {"tolerance": {"x": 0.5}}} | tables


def when(row):
    return datetime.fromtimestamp(TIMES[row], UTC).isoformat()


def test_through_kills_each_incident_is_told_once_and_none_that_was_history(server, tmp_path):
    watch = Watch(tmp_path)
    with watch.running(at_row(1200, server.url)):
        watch.until(watch.is_ready)
        assert watch.story() == [("open", "opened")]
        assert watch.metric("open_incidents") == {"open": 1}
        assert watch.metric("brief_incidents") == {}
        assert "4 keys, of which 4 warm" in watch.log()
    with watch.running(at_row(1220, server.url)):
        watch.until(watch.is_ready)
        assert watch.story() == [("open", "opened")]
        assert watch.metric("open_incidents") == {"open": 1}
    with watch.running(at_row(1700, server.url)):
        watch.until(lambda: watch.metric("open_incidents") == {"later": 1})
        assert watch.until(lambda: watch.metric("brief_incidents")) == {"missed": 1}
        assert watch.metric("unjudged_total", "reason")["warming"] > 0
    with watch.running(at_row(1990, server.url)):
        watch.until(watch.is_ready)
        watch.stop()
    keys = ("open", "missed", "later")
    assert watch.story() == [(key, event) for key in keys for event in ("opened", "closed")]
    assert when(1400) <= watch.events()[2]["time"] <= when(1403)
    assert set(streamdepth.load(watch.state)) == {"over", "born", *keys}


def test_a_new_key_is_warmed_from_its_own_history(server, tmp_path):
    watch = Watch(tmp_path)
    with watch.running(at_row(1660, server.url)):
        watch.until(watch.is_ready)
    with watch.running(at_row(1670, server.url, "load")):
        watch.until(watch.events)
        watch.until(watch.is_ready)
        assert watch.metric("open_incidents") == {'x"$1': 1}
        watch.stop()
    assert watch.story() == [('x"$1', "opened")]
    assert watch.events()[0]["start"] == when(1650)


def test_it_outlasts_an_outage_and_a_login_that_lapses(server, tmp_path):
    watch, trouble = Watch(tmp_path), [failure(503, "not ready")]
    later = threading.Event()

    def interfere(headers, form, forward):
        for answer in trouble.copy():
            return answer
        status, answer = forward()
        if form["query"] == "time()" and later.is_set():
            answer["data"]["result"][1] = str(float(answer["data"]["result"][1]) + 100 * 60)
        return status, answer

    with gateway(server, interfere) as url:
        tables = at_row(1350, url)
        tables["prometheus"]["bearer_token"] = "s3cret"
        with watch.running(tables):
            watch.until(lambda: "HTTP 503 not ready" in watch.log())
            assert [get(watch.port, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
            trouble.clear()
            watch.until(watch.is_ready)
            trouble.append(failure(401, "s3cret has expired"))
            watch.until(lambda: not watch.is_ready())
            watch.until(lambda: "has expired" in get(watch.port, "/")[1])
            shown = get(watch.port, "/")[1] + get(watch.port, "/metrics")[1]
            later.set()
            trouble.clear()
            watch.until(lambda: len(watch.events()) == 2)
            watch.stop()
    assert watch.story() == [("missed", "opened"), ("missed", "closed")]
    assert "s3cret" not in shown + watch.log()
    assert b"s3cret" not in watch.state.read_bytes()


def test_annotations_are_read_again_and_groups_apply(server, tmp_path):
    watch, file = Watch(tmp_path), tmp_path / "known.csv"
    file.write_text(f"start,end,kind,key\n{when(1390)},{when(1450)},maintenance,missed\n")
    groups = {"lat*": {"tolerance": {"x": 5}}}
    with watch.running(at_row(1200, server.url, groups=groups), "--annotations", file):
        watch.until(watch.is_ready)
        assert watch.metric("open_incidents") == {"open": 1}
        with file.open("a") as lines:
            lines.write(f"soon,,fault,open\n{when(1100)},,retired,nobody\n")
            lines.write(f"{when(1100)},,retired,open\n")
        watch.until(lambda: not watch.metric("open_incidents"))
        watch.until(lambda: "nobody" in watch.log())
        assert "known.csv line 3" in watch.log()
        file.unlink()
        watch.until(lambda: "still hold" in watch.log())
    with watch.running(at_row(1990, server.url, groups=groups)):
        watch.until(watch.is_ready)
        assert watch.metric("unjudged_total", "reason")["maintenance"] == 60
        watch.stop()
    assert [event.get("reason") for event in watch.events()] == [None, "annotated"]


def test_a_name_in_the_options_that_is_no_feature_is_pointed_out(server, tmp_path):
    watch, groups = Watch(tmp_path), {"o*": {"context": ["xx"]}}
    with watch.running(at_row(100, server.url, groups=groups)):
        watch.until(watch.is_ready)
        assert 'groups."o*".context: "xx" matches no column' in watch.log()
        assert "tolerance" not in watch.log()


def test_what_cannot_work_is_refused_at_the_start(server, tmp_path):
    watch, second = Watch(tmp_path), Watch(tmp_path)

    def refusal(tables, *flags):
        done = second.run_to_end(tables, *flags)
        assert done.returncode == 2, done.stderr
        return done.stderr

    tables = at_row(100, server.url)
    assert "nothing to watch" in refusal({})
    assert "--key is for a pipe" in refusal(tables, "--key", "host")
    assert "queries.x: " in refusal(at_row(100, server.url, "sum(load"))
    assert not watch.state.exists()
    with watch.running(tables):
        watch.until(watch.is_ready)
        assert "another watch is using it" in refusal(tables)
    tables["prometheus"]["step"] = "5m"
    assert "prometheus.step was 1m and is now 5m" in refusal(tables)


def test_a_query_can_be_removed_or_added_and_pages_nobody(server, tmp_path):
    watch, over = Watch(tmp_path), 'load{instance="over"}'
    for row, name in ((1200, "before"), (1990, "after")):
        tables = at_row(row, server.url, over)
        tables["series"] = {"tolerance": dict.fromkeys(["x", "before", "after"], 0.5)}
        tables["prometheus"]["queries"][name] = f"{over} offset 1m"
        with watch.running(tables):
            watch.until(watch.is_ready)
            watch.stop()
    assert watch.events() == []
    assert "after" in streamdepth.load(watch.state)["over"].features


def test_it_goes_on_from_the_state_that_score_left(server, tmp_path):
    watch = Watch(tmp_path)
    flags = watch.command(at_row(1100, server.url, 'load{instance="open"}'))[4:8]
    assert main(["score", *flags, "--output", str(tmp_path / "verdicts.jsonl")]) == 0
    scored = streamdepth.load(watch.state)["open"].latest_time.timestamp()
    with watch.running(at_row(1200, server.url, 'load{instance="open"}')):
        watch.until(watch.is_ready)

        def has_read_each_later_row_once():  # Both ends move on by a row each minute.
            last = watch.metric("last_record_timestamp_seconds")[None]
            return watch.metric("records_total")[None] == (last - scored) / 60 > 90

        watch.until(has_read_each_later_row_once)
    assert watch.story() == [("open", "opened")]


def test_score_and_watch_take_turns_with_one_state_and_learn_no_row_twice(server, tmp_path, capfd):
    watch, query = Watch(tmp_path), 'load{instance="over"}'

    def rows_until_newest():
        return (
            round(streamdepth.load(watch.state)["over"].latest_time.timestamp() - FIRST) // 60 + 1
        )

    with watch.running(at_row(1000, server.url, query)):
        watch.until(watch.is_ready)
        watch.stop()
    watched, flags = rows_until_newest(), watch.command(at_row(1100, server.url, query))[4:8]
    assert main(["score", *flags, "--output", str(tmp_path / "verdicts.jsonl")]) == 0
    assert f"{watched:,} skipped as already seen" in capfd.readouterr().err
    scored = rows_until_newest()
    with watch.running(at_row(1200, server.url, query)):
        watch.until(watch.is_ready)
        assert watch.metric("records_total")[None] < 150
        watch.stop()
    assert watched < scored < rows_until_newest()
