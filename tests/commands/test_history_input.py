"""Without a FILE, the commands read the history in a real Prometheus."""

import json
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.commands.scoring import as_csv, fit, score, write
from tests.prometheus.servers import Prometheus

END = (int(time.time()) // 60 - 30) * 60
TIMES = np.arange(END - 999 * 60, END + 1, 60)
LOADS = dict(zip("ab", np.random.RandomState(0).normal(10, 1, (2, 1000)).round(3), strict=True))
LOADS["a"][900:915] += 20


def when(row):
    return datetime.fromtimestamp(TIMES[row], UTC).isoformat()


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    series = {f'load{{instance="{key}"}}': (TIMES, LOADS[key]) for key in LOADS}
    with Prometheus(folder, series) as prometheus:
        table = f'url = "{prometheus.start().url}"\nstep = "1m"\nhistory = "1d"\nkey = ["instance"]'
        yield write(folder / "a.toml", f'[prometheus]\n{table}\nqueries.load = "load"')


def test_score_gives_the_verdicts_of_an_export_and_goes_on_from_a_state(config, tmp_path):
    export = [
        {"time": when(row), "host": key, "load": LOADS[key][row]}
        for row in range(1000)
        for key in LOADS
    ]
    right = score("-", "--key", "host", "--time", "time", piped=[as_csv(export).encode()])
    done = score("--config", config, "--state", tmp_path / "state")
    assert done.verdicts == right.verdicts
    assert "a #1 deviation" in done.said
    again = score("--config", config, "--state", tmp_path / "state")
    assert "2,000 skipped as already seen" in again.said


def test_fit_and_backtest_read_it_too(config, tmp_path):
    assert "2,000 rows of 2 keys" in fit("--config", config, "--output", tmp_path / "model").said
    faults = write(tmp_path / "faults.csv", f"start,end,kind,key\n{when(900)},{when(915)},fault,a")
    flags = ("--config", config, "--annotations", faults, "--output", "-")
    done = score(*flags, command="backtest", as_text=True)
    assert [one["caught"] for one in json.loads(done.printed)] == [1, 1, 1]


def test_with_neither_a_file_nor_prometheus_it_says_so():
    done = score()
    assert (done.status, "found no FILE" in done.said) == (2, True)
