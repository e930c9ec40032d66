"""With no model named, the rows choose."""

import numpy as np
import pytest

from streamdepth.batch import Batch
from streamdepth.run.default_model import FirstRows
from tests.commands.scoring import as_csv, fit, score
from tests.needs import SHARED, need


def in_time(values, keys=None):
    first_rows = FirstRows()
    first_rows.take(Batch(range(values.shape[1]), values.astype(float), keys))
    return first_rows.in_time


def as_bytes(values):
    return as_csv(
        [{f"s{at}": one for at, one in enumerate(row)} for row in values.tolist()]
    ).encode()


def test_one_sensor_that_wanders_decides_and_shuffled_rows_do_not():
    random = np.random.RandomState(0)
    values = np.column_stack([random.standard_t(1, (200, 2000)), random.rand(200, 2000) < 0.03])
    assert in_time(values) is False
    values[:, 0] = random.standard_normal(200).cumsum()
    assert in_time(values) is True
    assert in_time(random.permutation(values)) is False


def test_keys_at_different_levels_are_not_taken_for_time():
    noise = np.random.RandomState(0).standard_normal((300, 1))
    levels = np.repeat([0, 50, 0, 50, 0, 50], 50)
    assert in_time(noise + levels[:, None], levels.tolist()) is False


def test_the_choice_gives_the_named_model_s_results_wherever_a_pipe_is_cut(tmp_path):
    data = as_bytes(np.random.RandomState(0).standard_normal((500, 2)).cumsum(axis=0).round(3))
    pieces = [data[at : at + 97] for at in range(0, len(data), 97)]
    chosen = score("-", piped=pieces)
    assert "Model: SeriesMonitor, as each row is like the one before it" in chosen.said
    assert chosen.verdicts == score("-", "--config", "series", piped=[data]).verdicts
    fit("-", "--output", tmp_path / "chosen", piped=pieces)
    fit("-", "--output", tmp_path / "named", "--config", "series", piped=[data])
    assert (tmp_path / "chosen").read_bytes() == (tmp_path / "named").read_bytes()


def test_healthy_sensors_without_a_clock_rarely_alert():
    need((path := SHARED / "streams" / "skab_anomaly_free.npz").exists(), "needs the SKAB data")
    verdicts = score("-", piped=[as_bytes(np.load(path)["X"])]).verdicts
    assert np.mean([verdict["anomaly"] for verdict in verdicts]) < 0.05


@pytest.mark.parametrize(("family", "right"), [("tabular/*", False), ("streams/s*", True)])
def test_public_data_gets_the_model_for_its_kind(family, right):
    need(paths := sorted(SHARED.glob(f"{family}.npz")), "needs the public data")
    assert [path.stem for path in paths if in_time(np.load(path)["X"][:200]) is not right] == []
