"""What is read from a real Prometheus is what was put into it, and nothing else."""

import time
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest

from streamdepth.config.loading import Config
from streamdepth.config.prometheus import PrometheusOptions
from streamdepth.errors import ConfigError, InputError
from streamdepth.prometheus import promql, reader
from streamdepth.prometheus.client import Client
from streamdepth.prometheus.errors import Unavailable
from streamdepth.prometheus.history import History
from streamdepth.prometheus.series import read_matrix
from tests.kafka.broker import free_ports
from tests.prometheus.servers import Prometheus, failure, gateway

END = (int(time.time()) // 180 - 10) * 180  # on the grid of every step that is tried
TIMES = np.arange(END - 59 * 60, END + 1, 60)
RAMP = np.arange(60.0)
SCRAPES = np.r_[TIMES[0] : TIMES[20] : 15, TIMES[30] : END + 1 : 15] - 4
LONG = np.arange(END - 11_999 * 60, END + 1, 60)
SERIES = {
    'ramp{instance="a",rack="1"}': (TIMES, RAMP),
    'ramp{instance="b",rack="2"}': (TIMES[:20], RAMP[:20]),
    'flat{instance="a"}': (TIMES, [7] * 60),
    'rare{instance="a"}': (TIMES[::3], RAMP[::3]),
    'late{instance="a"}': (TIMES - 17.25, RAMP),
    'bytes_total{instance="a"}': (SCRAPES, SCRAPES),
    'odd{instance="a"}': (TIMES[:5], [1, "NaN", "+Inf", "-Inf", 1e-300]),
    'disk{instance="a",device="sda",job="n"}': (TIMES, RAMP),
    'disk{instance="a",device="sdb",job="n"}': (TIMES, -RAMP),
    'disk{instance="b",device="vda",job="m"}': (TIMES, RAMP),
    'app{instance="a",version="1"}': (TIMES[:30], RAMP[:30]),
    'app{instance="a",version="2"}': (TIMES[30:], RAMP[30:]),
    'part{instance="a",turn="0"}': (TIMES[::2], [1] * 30),
    'part{instance="a",turn="1"}': (TIMES[1::2], [2] * 30),
    'about{instance="a",owner="x"}': (TIMES[::4], [1] * 15),
    'long{instance="a"}': (LONG, np.arange(12_000)),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("history"), SERIES) as prometheus:
        yield prometheus.start()


def history(url, queries, chosen=None, **options):
    """It ends half an hour after the readings, however late the test runs."""
    delay = f"{time.time() - END - 1800 + 1:.0f}s"
    table = {"url": url, "history": "3h", "delay": delay, "queries": queries, **options}
    return History(Config.checked({"prometheus": table, "input": chosen or {}}, "test"))


def readings(source):
    """Each reading by its time, for each key and feature."""
    found, clock = defaultdict(dict), []
    for batch in source.batches():
        clock += batch.clock.tolist()
        assert not np.isnan(batch.values).all(axis=1).any()
        for row, column in np.argwhere(~np.isnan(batch.values)):
            found[batch.keys[row], batch.names[column]][batch.clock[row]] = batch.values[
                row, column
            ]
    assert clock == sorted(clock)
    return found


def at(times, values):
    return dict(zip(times, values, strict=True))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("flat", at(TIMES, [7] * 60)),
        ("rare", at(TIMES[::3], RAMP[::3])),
        ("late", at(TIMES, RAMP)),
        ('avg by (instance) (2 * ramp{rack!~"2|\\\\}"}) # ramp', at(TIMES, 2 * RAMP)),
        ("sum(part) without (turn) > bool 2", at(TIMES, [0] + [1] * 59)),
        ("flat * on (instance) group_left (owner) about", at(TIMES, [7] * 60)),
        ("rare - rare offset 3m", at(TIMES[3::3], [3] * 19)),
        ("max_over_time(flat[30m:1m])", at(TIMES[1:], [7] * 59) | {TIMES[0]: 7}),
        ("{__name__='flat'} unless absent(flat)", at(TIMES, [7] * 60)),
    ],
)
def test_repeated_samples_are_no_readings(server, query, expected):
    assert readings(history(server.url, {"x": query})) == {("a", "x"): expected}


def test_a_rate_fades_neither_into_a_gap_nor_out_of_it(server):
    rates = readings(history(server.url, {"x": "rate(bytes_total[5m])"}))["a", "x"]
    assert sorted(rates) == [*TIMES[5:21], *TIMES[35:]]
    assert list(rates.values()) == pytest.approx([1] * len(rates), rel=0.05)


@pytest.mark.parametrize("step", ["20s", "1m", "3m"])
@pytest.mark.parametrize("name", ["late", "rare"])
def test_a_steady_rate_is_read_at_any_pace(server, name, step):
    def times(function):
        found = readings(history(server.url, {"x": f"{function}({name}[7m])"}, step=step))
        return [second for second in found["a", "x"] if second > TIMES[10]]

    assert times("rate") == times("max_over_time") != []


def test_labels_name_a_feature_only_where_they_tell_a_keys_series_apart(server):
    found = readings(history(server.url, {name: name for name in ("ramp", "disk", "app")}))
    assert found == {
        ("a", "ramp"): at(TIMES, RAMP),
        ("b", "ramp"): at(TIMES[:20], RAMP[:20]),
        ("a", "disk.sda"): at(TIMES, RAMP),
        ("a", "disk.sdb"): at(TIMES, -RAMP),
        ("b", "disk.vda"): at(TIMES, RAMP),
        ("a", "app"): at(TIMES, RAMP),
    }


@pytest.mark.parametrize(
    ("key", "names"),
    [
        (["instance", "rack"], {("a|1", "x"), ("b|2", "x")}),
        ([], {(None, "x.a.1"), (None, "x.b.2")}),
    ],
)
def test_keys_of_several_labels_or_none(server, key, names):
    assert set(readings(history(server.url, {"x": "ramp"}, key=key))) == names


@pytest.mark.parametrize("rewrite", [promql.of_keys, promql.narrowed])
@pytest.mark.parametrize(
    "query", ["ramp", "avg by (instance) (rate(disk{}[5m] offset 1m))", "ramp{rack!=''} > 2e0"]
)
def test_a_query_can_be_limited_to_some_keys(server, rewrite, query):
    limited = rewrite(query, ["instance"], [["b"], ['. "$1\\-']])
    with closing(Client(PrometheusOptions(url=server.url, queries={"x": query}), None)) as client:
        answer = client.over_range(limited, 1000 * TIMES[0], 1000 * END, 60_000)
    assert [one.labels["instance"] for one in read_matrix(answer.content, 60_000)] == ["b"]


def test_features_can_be_left_out(server):
    source = history(server.url, {"disk": "disk", "flat": "flat"}, {"ignore": "disk.s*,flat"})
    assert set(readings(source)) == {("b", "disk.vda")}


def test_what_is_no_number_is_counted(server):
    source = history(server.url, {"x": "odd"})
    assert readings(source) == {("a", "x"): {TIMES[0]: 1, TIMES[4]: 1e-300}}
    assert source.lost == {"NaN or infinite in Prometheus": 3}


def test_a_history_past_the_point_limit(server):
    assert len(LONG) > reader.MAX_POINTS
    found = readings(history(server.url, {"x": "long"}, history="9d"))
    assert found == {("a", "x"): at(LONG, np.arange(12_000))}


def span(form):
    return float(form.get("start", 0)), float(form.get("end", 0))


@pytest.mark.parametrize(
    "refusal",
    [
        failure(422, "query processing would load too many samples into memory in query execution"),
        failure(503, "query timed out in expression evaluation"),
    ],
)
def test_a_range_that_is_too_much_is_read_in_parts(server, refusal):
    def limit(headers, form, forward):
        return refusal if np.ptp(span(form)) > 1200 else forward()

    queries = {"x": "disk", "y": "app"}
    with gateway(server, limit) as url:
        assert readings(history(url, queries)) == readings(history(server.url, queries))


def test_a_query_that_fails_at_one_time_loses_only_what_lies_near(server):
    def fail_once(headers, form, forward):
        start, end = span(form)
        broken = "flat" in form["query"] and start <= TIMES[30] + 1 and end >= TIMES[30]
        return failure(422, "many-to-many matching not allowed") if broken else forward()

    with gateway(server, fail_once) as url:
        source = history(url, {"x": "flat", "y": "late"})
        found = readings(source)
    assert len(found["a", "y"]) == 60
    assert 50 < len(found["a", "x"]) == 60 - source.lost["steps at which a query failed"]
    assert any("many-to-many" in note for note in source.notes())


def test_warnings_are_passed_on_once(server):
    def warn(headers, form, forward):
        status, answer = forward()
        return status, answer | {"warnings": ["a store is\x1b down"], "infos": ["no counter"]}

    with gateway(server, warn) as url:
        source = history(url, {"x": "long"}, history="9d")
        assert readings(source)
    assert [note.rpartition(": ")[2] for note in source.notes() if "says" in note] == [
        "a store is  down",
        "no counter",
    ]


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("sum(ramp", ConfigError, "prometheus.queries.x: .*1:9: parse error"),
        ("ramp[5m]", ConfigError, "found a matrix, expected an instant vector"),
        ("1 + 1", ConfigError, "found a scalar"),
        ("rmap", InputError, "no readings in the last 3h.*x has no series"),
    ],
)
def test_a_query_that_cannot_serve_is_named(server, query, error, words):
    with pytest.raises(error, match=words):
        readings(history(server.url, {"x": query}))


def test_a_wrong_address_is_named(server):
    with pytest.raises(ConfigError, match=r"HTTP 404.*check prometheus\.url"):
        readings(history(f"{server.url}/graph", {"x": "flat"}))
    with pytest.raises(Unavailable, match=r"refused.*check that it runs"):
        readings(history(f"http://127.0.0.1:{free_ports(1)[0]}", {"x": "flat"}))
