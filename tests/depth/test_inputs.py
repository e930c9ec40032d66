"""What a caller can get wrong, and the forms in which data arrives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from streamdepth import depth
from streamdepth.errors import ConfigError, InputError, LimitError
from tests.depth.cases import DIRECTIONAL, NOTIONS, gaussian

POINTS, DATA = gaussian(0, 12, 2, m=3)
NEED_FULL_RANK = ["mahalanobis", "spatial", "lp", "simplicial_volume", "majority"]


@pytest.mark.parametrize("notion", [*NOTIONS, "optimal_directions"])
def test_bad_arguments_are_named(notion):
    function = getattr(depth, notion)
    for points, data, message in [
        ([[0, np.nan]], DATA, r"nan at points\[0, 1\]"),
        (POINTS, np.vstack([DATA, [np.inf, 0]]), r"inf at data\[12, 0\]"),
        (POINTS, np.ma.masked_equal(DATA, DATA[2, 1]), r"nan at data\[2, 1\]"),
        ([1, 2, 3], DATA, r"shape \(3,\), expected \(m, 2\)"),
        (POINTS[None], DATA, "points of shape"),
        ([1.0], DATA[:, 0], "reshape"),
        (POINTS, DATA[:0], "at least one"),
        (POINTS, [[1, 2], [3]], "data cannot be read"),
        ([["a", "b"]], DATA, "points cannot be read"),
        (POINTS * 1j, DATA, "complex"),
        ({"a": 1, "b": 2}, DATA, "the type is dict"),
    ]:
        with pytest.raises(InputError, match=f"depth.{notion}: .*{message}"):
            function(points, data)
    for name, value in [("method", "fast"), ("subsample", 0), ("seed", -1), ("threads", 1.5)]:
        with pytest.raises(ConfigError, match=f"{name}={value!r}"):
            function(POINTS, DATA, **{name: value})


@pytest.mark.parametrize(
    ("notion", "name", "value"),
    [
        ("projection", "n_directions", 0),
        ("halfspace", "n_directions", 10**12),
        ("lens", "n_subsets", True),
        ("simplicial", "method", "refined"),
        ("mahalanobis", "scatter", None),
        ("spatial", "scatter", "robust"),
        ("lp", "p", 0.5),
        ("lp", "p", np.nan),
        ("optimal_directions", "notion", "lens"),
    ],
)
def test_bad_options(notion, name, value):
    with pytest.raises(ConfigError, match=f"{name}={value!r}"):
        getattr(depth, notion)(POINTS, DATA, **{name: value})


@pytest.mark.parametrize("notion", NOTIONS)
def test_forms_of_input(notion):
    function = getattr(depth, notion)
    expected = function(POINTS, DATA)
    frozen = np.asfortranarray(DATA)
    frozen.flags.writeable = False
    for data in (DATA.tolist(), frozen, pd.DataFrame(DATA), DATA.astype(">f8")):
        assert_array_equal(function(POINTS.tolist(), data), expected)
    assert expected.dtype == np.float64
    assert function(POINTS[0], DATA).shape == (1,)
    assert function(POINTS[:0], DATA).shape == (0,)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_data_frames(frame):
    a, b = DATA.T.tolist()
    data, expected = frame({"a": a, "b": b}), depth.zonoid(DATA, DATA)
    for points in (data, DATA, frame({"x": a, "y": b})):
        assert_array_equal(depth.zonoid(points, data), expected)
    for points in (frame({"b": b, "a": a}), frame({"b": b, "c": a})):
        with pytest.raises(InputError, match=r"same order, \['a', 'b'\]"):
            depth.zonoid(points, data)
    for column, message in [
        (["setosa"] * 12, "column 'b' of data cannot be read"),
        (np.arange(12).astype("datetime64[ms]"), "column 'b' of data cannot be read"),
        ([*b[:-1], None], r"nan at data\[11, 1\], in column 'b'"),
    ]:
        with pytest.raises(InputError, match=message):
            depth.zonoid(POINTS, frame({"a": a, "b": column}))


def test_rows_and_types_of_pandas():
    data, expected = pd.DataFrame(DATA, columns=["a", "b"]), depth.zonoid(DATA[3], DATA)
    for point in (
        data.iloc[3],
        data.iloc[3].astype(object),
        pd.Series(DATA[3]),
        pl.Series(DATA[3]),
    ):
        assert_array_equal(depth.zonoid(point, data), expected)
    for columns in (["a", "a"], [1, 2], pd.MultiIndex.from_product([["a"], ["x", "y"]])):
        renamed = data.set_axis(columns, axis=1)
        assert_array_equal(depth.zonoid(pd.Series(DATA[3]), renamed), expected)
    with pytest.raises(InputError, match="same order"):
        depth.zonoid(data.iloc[3][["b", "a"]], data)
    with pytest.raises(InputError, match=r"nan at data\[3, 1\], in column 'b'"):
        depth.zonoid(POINTS, data.convert_dtypes().mask(data == DATA[3, 1]))


@pytest.mark.parametrize("notion", [*NEED_FULL_RANK, "simplicial", "convex_hull_peeling", "lens"])
def test_too_few_rows(notion):
    function, few = getattr(depth, notion), 1 if notion == "lens" else 2
    with pytest.raises(InputError, match=r"expected at least \d rows; pass more rows"):
        function(POINTS, DATA[:few])
    with pytest.raises(InputError, match="raise subsample"):
        function(POINTS, DATA, subsample=few)


@pytest.mark.parametrize("notion", DIRECTIONAL)
def test_a_single_row_is_its_own_centre(notion):
    assert getattr(depth, notion)(DATA[:2], DATA[:1]).tolist() == [1, 0]
    assert np.isfinite(depth.optimal_directions(DATA[:2], DATA[:1], notion)).all()


@pytest.mark.parametrize("notion", NEED_FULL_RANK)
def test_singular_data_is_named(notion):
    for column, cause in [
        (np.full(12, 0.1), r"constant columns \[2\]"),
        (DATA @ [3, 0.1], "follow"),
    ]:
        with pytest.raises(InputError, match=f"rank 2, expected rank 3.*{cause}"):
            getattr(depth, notion)([0, 0, 0], np.column_stack([DATA, column]))


@pytest.mark.parametrize("columns", [slice(0, 1), slice(0, 2)])
def test_mcd_with_most_rows_on_a_hyperplane(columns):
    data = gaussian(0, 40, 2)[1]
    data[:30, columns] = 1.0
    with pytest.raises(InputError, match="scatter='moment'"):
        depth.mahalanobis(POINTS, data, scatter="mcd")


@pytest.mark.parametrize(
    ("notion", "n", "d", "remedy"),
    [
        ("halfspace", 1000, 10, "method='refined'"),
        ("projection", 1001, 5, "method='refined'"),
        ("projection", 20, 3, "method='refined'"),
        ("projection", 300_000, 2, "method='refined'"),
        ("asymmetric_projection", 21, 3, "method='refined'"),
        ("geometrical", 2000, 200, "method='refined'"),
        ("simplicial", 1000, 5, "method='random'"),
        ("simplicial", 2000, 300, "method='random'"),
        ("simplicial_volume", 1000, 5, "method='random'"),
        ("majority", 1000, 4, "method='random'"),
        ("lens", 10**6, 1, "method='random'"),
        ("convex_hull_peeling", 30_000, 10, "subsample="),
    ],
)
def test_hopeless_exact_requests_name_the_alternative(notion, n, d, remedy):
    data = np.random.default_rng(0).normal(size=(n, d))
    with pytest.raises(LimitError, match=remedy):
        getattr(depth, notion)(data[:100], data, method="exact")


@pytest.mark.parametrize("notion", ["halfspace", "simplicial", "zonoid", "spatial"])
def test_auto_does_not_start_hours_of_exact_work(notion):
    data = np.random.default_rng(0).normal(size=(10**6, 2))
    with pytest.raises(LimitError, match=r"1,000,000 points.*subsample="):
        getattr(depth, notion)(data, data)


@pytest.mark.parametrize("notion", [name for name in NOTIONS if name != "convex_hull_peeling"])
def test_auto_copes_with_a_large_table(notion):
    data = np.random.default_rng(0).normal(size=(3000, 8))
    centre, far = getattr(depth, notion)([np.zeros(8), np.full(8, 9)], data)
    assert 1 >= centre > far >= 0


def test_heavy_libraries_are_imported_only_when_needed():
    heavy = {"narwhals", "river", "scipy.spatial", "sklearn"}
    code = f"import sys, streamdepth.depth; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
