"""What is kept of a long run, against a loop over its rows."""

import tracemalloc

import numpy as np
import pytest

from streamdepth.batch import Batch
from streamdepth.incidents.log import MAX_FINDINGS, IncidentLog
from streamdepth.report import history as history_module
from streamdepth.report.history import History
from streamdepth.report.wording import distinct_labels
from streamdepth.results import Verdicts


class Run:
    def __init__(self):
        self.incidents, self.rows = IncidentLog(), 0
        self.history = History(self.incidents)
        self.keys = self.history.keys

    def add(self, names, values, keys, episode, depth):
        size, anomaly = len(values), episode > 0
        details = {at: {"contributions": {names[0]: 1.0}} for at in np.flatnonzero(anomaly)}
        unused, threshold = np.zeros(size), np.full(size, 0.1)
        columns = (
            np.full(size, "ok"),
            unused,
            depth,
            unused,
            anomaly,
            unused > 0,
            episode,
            threshold,
        )
        bands = values[:, :, None] + [-1, 0, 1]
        verdicts = Verdicts(*columns, details=details, bands=bands)
        batch = Batch(names, values, keys)
        self.incidents.add(self.rows, batch, verdicts)
        self.history.add(self.rows, batch, verdicts)
        self.rows += size


@pytest.mark.parametrize("seed", range(6))
def test_bins_keep_their_extremes_and_an_incident_keeps_its_rows(seed, monkeypatch):
    monkeypatch.setattr(history_module, "MAX_CELLS", 40_000)
    random = np.random.default_rng(seed)
    keys = random.choice(3, 30_000, p=[0.6, 0.39, 0.01])
    values = random.standard_cauchy((len(keys), 2))
    values[random.random(values.shape) < 0.2] = np.nan
    values[:12_000, 1] = np.nan
    own = np.flatnonzero(keys == 1)
    start = random.integers(500, len(own) - 500)
    episode = np.isin(np.arange(len(keys)), own[start : start + 80]).astype(int)
    run = Run()
    for part in np.split(np.arange(len(keys)), np.unique(random.integers(1, len(keys), 60))):
        order = [0] if part[-1] < 12_000 else random.permutation(2)
        cells, depth = values[part][:, order], np.where(episode[part], 0.01, 0.5)
        run.add(["ab"[j] for j in order], cells, keys[part].tolist(), episode[part], depth)

    bins = run.history.bins()
    assert len(bins) < 10_000
    assert bins.size.sum() == len(keys)
    assert set(own[start - 200 : start + 180]) <= set(bins.row[bins.size == 1])
    assert (bins.size[bins.of_key(run.keys.codes[2])] == 1).all()
    key_of = list(run.keys.codes)
    for place in range(0, len(bins), 7):
        span = slice(bins.row[place], bins.last_row[place] + 1)
        rows = values[span][keys[span] == key_of[bins.key[place]]]
        assert len(rows) == bins.size[place]
        for name, column in run.history.sensors.items():
            read = [value for value in rows[:, "ab".index(name)] if value == value]
            low, high = min(read, default=np.nan), max(read, default=np.nan)
            kept = [
                bins.columns[one][place, column] for one in ("low", "high", "floor", "readings")
            ]
            np.testing.assert_array_equal(kept, [low, high, low - 1, len(read)])


def test_memory_stops_growing_and_a_noisy_key_crowds_out_no_other(monkeypatch):
    monkeypatch.setattr(history_module, "MAX_CELLS", 50_000)
    run, rows, peaks = Run(), np.arange(1000), []
    values, keys = np.random.default_rng(0).random((1000, 5)), ["noisy", "quiet"] * 500
    tracemalloc.start()
    for batch in range(120):
        episode = np.where(rows % 40 == 0, batch * 25 + rows // 40 + 1, 0)
        episode[1] = batch == 3
        run.add(list("abcde"), values, keys, episode, np.where(rows == 1, 0.04, 0.001))
        if batch in (59, 119):
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.reset_peak()
    tracemalloc.stop()
    assert peaks[1] < 1.15 * peaks[0]
    assert run.incidents.counts() == {("noisy", "fault"): 3000, ("quiet", "fault"): 1}
    assert len(run.incidents.findings()) <= 2 * MAX_FINDINGS + 2
    assert [one[0].key for one in run.incidents.findings()[:3]] == ["noisy", "quiet", "noisy"]


def test_shortened_names_can_be_told_apart():
    tags = [f"Plant.North.Area7.{part}.Discharge.Pressure.PV" for part in ("Pump1", "Pump2", "Fan")]
    labels = distinct_labels([*tags, "flow", "a\x01b", "a\x02b"], 24)
    assert len(set(labels.values())) == 6
    assert labels["flow"] == "flow"
    assert all(tag.split(".")[3] in labels[tag] and len(labels[tag]) <= 24 for tag in tags)
