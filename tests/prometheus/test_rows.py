"""Naming and assembling, against the obvious way to do them."""

import numpy as np

from streamdepth.prometheus import stretch
from streamdepth.prometheus.naming import Naming
from streamdepth.prometheus.series import Series


def series(steps, **labels):
    return Series({"instance": "a", **labels}, np.array(steps), np.ones(len(steps)))


def test_a_series_keeps_its_name_when_another_joins_it_and_after_a_restart():
    naming = Naming(["instance"])

    def names(*found):
        return {one.labels["device"]: name for _, name, one in naming.name("disk", found)}

    assert names(series([1], device="sda")) == {"sda": "disk"}
    both = {"sda": "disk", "sdb": "disk.sdb"}
    assert names(series([2], device="sdb"), series([2], device="sda")) == both
    naming = Naming(["instance"], naming.stored(["a"]))
    assert names(series([3], device="sdb")) == {"sdb": "disk.sdb"}
    assert names(series([4], device="sdb"), series([4], device="sda")) == both
    assert naming.stored([])["holders"] == []


def test_two_series_at_one_time_never_share_a_name():
    found = [series([1], p="a.b", q="c"), series([1], p="a", q="b.c"), series([1])]
    assert len({name for _, name, _ in Naming(["instance"]).name("x", found)}) == 3


def test_rows_hold_every_reading_once_wherever_batches_are_cut(monkeypatch):
    monkeypatch.setattr(stretch, "_ROWS_AT_ONCE", 7)
    random, named, expected = np.random.default_rng(0), [], {}
    for key in ("a", "b", None):
        for name in random.choice(list("uvwxyz"), 3, replace=False).tolist():
            steps = 100 + np.flatnonzero(random.random(40) < 0.3)
            named.append((key, name, one := Series({}, steps, random.normal(size=len(steps)))))
            for step, value in zip(one.steps, one.values, strict=True):
                expected.setdefault((60.0 * step, str(key)), {})[name] = value
    rows = [
        ((second, str(key)), {n: v for n, v in zip(batch.names, row, strict=True) if v == v})
        for batch in stretch.Stretch(100, 139, 60_000, named).batches()
        for second, key, row in zip(batch.clock, batch.keys, batch.values, strict=True)
    ]
    assert rows == sorted(expected.items())
