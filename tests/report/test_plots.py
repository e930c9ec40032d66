"""The pictures for notebooks, by what their figures hold."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from streamdepth import DepthMonitor, KeyedMonitor, SeriesMonitor, StreamDepthError, depth, plots
from tests.report.pages import at, daily, readings

DATA = readings(200)
POINTS = pd.DataFrame([[9, 0, 0], [0, 0, 20], [12, 0, 0], [-10, 0, 0]], columns=DATA.columns)


def line(figure, name):
    (found,) = [one for one in figure.axes[0].lines if one.get_label() == name]
    return found.get_xydata()


def row_labels(figure):
    return [text.get_text() for text in figure.axes[0].get_yticklabels()]


def degrees(figure):
    """The heatmap, in the order of the points."""
    order = np.argsort(row_labels(figure))
    return figure.axes[0].collections[0].get_array()[np.ix_(order, order)]


def faulty_plant(days=20):
    frame = daily(days).set_index("time")
    frame.iloc[2400:2430, 1] += 9
    return frame


def days(row):
    return at(row).timestamp() / 86_400


def test_a_sensor_is_drawn_against_its_band_with_its_incident():
    frame = faulty_plant()
    verdicts = SeriesMonitor().observe_many(frame, frame.index, bands=True)
    figure = plots.sensor(verdicts, frame, "heat")
    np.testing.assert_allclose(line(figure, "reading")[[0, -1], 0], [days(0), days(2879)])
    np.testing.assert_array_equal(line(figure, "reading")[:, 1], frame.heat)
    np.testing.assert_array_equal(line(figure, "expected")[:, 1], verdicts.bands[:, 1, 1])
    assert not np.isnan(line(figure, "outside it")[2402:2430, 1]).any()
    axes = figure.axes[0]
    assert f"#{verdicts.episode[2410]}" in [text.get_text() for text in axes.texts]
    assert pytest.approx(days(2400), abs=0.03) in [patch.get_x() for patch in axes.patches]
    assert figure._repr_png_().startswith(b"\x89PNG")

    by_row = plots.sensor(verdicts, frame.to_numpy(), 1).axes[0]
    assert pytest.approx(2400, abs=4) in [patch.get_x() for patch in by_row.patches]
    with pytest.raises(StreamDepthError, match="expected one of flow, heat and hum"):
        plots.sensor(verdicts, frame, "Heat")


def test_one_key_of_a_long_run_keeps_its_peak_and_its_gap():
    frame = faulty_plant(40).drop(index=[at(row) for row in range(3000, 3200)])
    both = pd.concat([frame.assign(unit="a"), (frame + 100).assign(unit="b")])
    both = both.sort_index(kind="stable")
    keys = both.pop("unit")
    verdicts = KeyedMonitor(SeriesMonitor()).observe_many(keys, both, both.index, bands=True)
    axes = plots.sensor(verdicts, both, "heat", keys=keys, key="a").axes[0]
    (reading,) = [one for one in axes.collections if one.get_label() == "reading"]
    assert len(reading.get_paths()) == 2
    assert max(path.vertices[:, 1].max() for path in reading.get_paths()) == frame.heat.max()


def test_timeline_shows_each_depth_threshold_and_alert():
    rows = readings(500)
    rows.loc[300:319, "heat"] += 40
    verdicts = DepthMonitor().observe_many(rows)
    figure = plots.timeline(verdicts, times=[f"t{row}" for row in rows.index])
    np.testing.assert_array_equal(line(figure, "depth")[:, 1], verdicts.depth)
    np.testing.assert_array_equal(line(figure, "threshold")[:, 1], verdicts.threshold)
    assert line(figure, "alert")[:, 0].tolist() == np.flatnonzero(verdicts.anomaly).tolist()
    ticks = figure.axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == [f"t{tick.get_position()[0]}" for tick in ticks]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_thinned_timeline_keeps_a_spike_of_one_row():
    rows = readings(30_000)
    rows.loc[12_345, "heat"] = 500
    verdicts = DepthMonitor().observe_many(rows)
    alerts = line(plots.timeline(verdicts), "alert")
    row, lowest = alerts[alerts[:, 1].argmin()]
    assert lowest == verdicts.depth[12_345]
    assert row == pytest.approx(12_345, abs=16)


def test_directions_places_each_point_at_its_outlyingness():
    figure = plots.directions(POINTS, DATA)
    assert row_labels(figure) == ["1: hum", "2: flow", "3: flow", "0: flow"]
    outlyingness = np.sort(1 / depth.projection(POINTS, DATA) - 1)[::-1]
    np.testing.assert_allclose(figure.axes[0].lines[1].get_xdata(), outlyingness, rtol=0.05)


def test_angles_tell_one_cause_from_another_in_any_units():
    angles = degrees(plots.angles(POINTS, DATA))
    np.testing.assert_allclose(angles[0], [0, 90, 0, 180], atol=25)
    units = [1e6, 1, 1e-6]
    np.testing.assert_allclose(degrees(plots.angles(POINTS * units, DATA * units)), angles, atol=5)


def test_contours_are_the_halfspace_regions_of_the_two_leading_features():
    axes = plots.contours(POINTS[["hum", "heat", "flow"]], DATA).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("flow", "hum")
    np.testing.assert_array_equal(line(axes.figure, "anomalous"), POINTS[["flow", "hum"]])
    for patch, level in zip(axes.patches, (0.01, 0.05, 0.15, 0.3), strict=True):
        probes = np.random.default_rng(0).standard_normal((300, 2))
        inside = depth.halfspace(probes, DATA[["flow", "hum"]], method="exact") >= level - 1e-9
        np.testing.assert_array_equal(patch.get_path().contains_points(probes), inside)


def test_beside_a_huge_fault_normal_is_pointed_out_and_the_ticks_stay_apart():
    def words(points):
        return [text.get_text() for text in plots.contours(points, DATA).axes[0].texts]

    assert (words(POINTS), words(POINTS * 1e6)) == ([], ["normal"])
    assert 3 <= len(plots.directions(POINTS * 1e6, DATA).axes[0].get_xticks()) <= 5


@pytest.mark.parametrize("plot", [plots.directions, plots.angles, plots.contours])
def test_gaps_constant_columns_and_dollar_signs_are_drawn(plot):
    data = DATA.assign(hum=1.0).mask(np.random.default_rng(0).random(DATA.shape) < 0.1)
    figure = plot([[0, np.nan, 2], [30, 0, 1]], data.to_numpy(), names=["$a^$", "b", "$c_$"])
    figure.savefig(io.BytesIO(), format="svg")
    drawn = " ".join(
        [*row_labels(figure), figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()]
    )
    assert "$a^$" in drawn
    assert "$c_$" in drawn


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.sensor(DepthMonitor().observe_many(DATA), DATA, "hum"), "bands=True"),
        (lambda: plots.timeline([0.5]), "found list, expected the Verdicts"),
        (lambda: plots.timeline(DepthMonitor().observe_many(DATA), times=[1]), "found 1 times"),
        (lambda: plots.directions([], DATA), "found no points"),
        (lambda: plots.directions([1, 2], DATA), r"expected \(m, 3\)"),
        (lambda: plots.directions([np.nan] * 3, DATA), "no value in point 0"),
        (lambda: plots.directions(POINTS, DATA[:2]), "n >= 5"),
        (lambda: plots.angles(np.ones((501, 3)), DATA), "at most 500"),
        (lambda: plots.angles(POINTS, DATA, names="aab"), "3 different ones"),
        (lambda: plots.angles(POINTS.add_prefix("x"), DATA), "found points with columns"),
        (lambda: plots.contours([["a", "b", "c"]], DATA), "tables of numbers"),
        (lambda: plots.contours([1], DATA[["flow"]]), "found 1 feature"),
    ],
)
def test_bad_input_gets_a_clear_error(call, message):
    with pytest.raises(StreamDepthError, match=message):
        call()


def run_without(module, code, folder):
    script = f"import sys; sys.modules[{module!r}] = None; {code}"
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )


def test_plots_name_the_missing_extra(tmp_path):
    run = run_without("matplotlib", "import streamdepth.plots", tmp_path)
    assert "found no module 'matplotlib', expected the extra streamdepth[report]" in run.stderr


def test_the_report_needs_no_matplotlib(tmp_path):
    DATA.assign(flow=DATA.flow + 50 * (DATA.index > 150)).to_csv(tmp_path / "log.csv", index=False)
    command = "main(['score', 'log.csv', '--report', 'out.html'])"
    code = f"from streamdepth.cli import main; sys.exit({command})"
    assert run_without("matplotlib", code, tmp_path).returncode == 0
    assert "Regions of" in (tmp_path / "out.html").read_text("utf-8")
