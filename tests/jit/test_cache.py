"""A kernel is compiled again when, and only when, something that it depends on has changed."""

import os
import subprocess
import sys

import pytest

from streamdepth.jit.digest import digest

SOURCE = """
import numpy as np
from streamdepth.jit.compiler import kernel
from streamdepth.detector.kernels import window

STEP = 1
RECORD = np.dtype([("a", "f8")])

@kernel
def inner(x):
    return x + STEP

@kernel(nogil=True)
def outer(x):
    return inner(x) * window.SLIDING + np.zeros(1, RECORD)[0].a + inner(x)

@kernel
def neighbour(x):
    return x - 2
"""


def kernels(source):
    scope = {"__name__": "example"}
    exec(source, scope)
    return {name: digest(scope[name]) for name in ("inner", "outer", "neighbour")}


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("STEP = 1", "STEP = 1  # a comment\n\n", set()),
        ("x - 2", "x - 3", {"neighbour"}),
        ("x + STEP", "x - STEP", {"inner", "outer"}),
        ("STEP = 1", "STEP = 1.0", {"inner", "outer"}),
        ("nogil=True", "nogil=False", {"outer"}),
        ("@kernel\ndef inner", "@kernel(fastmath=True)\ndef inner", {"inner", "outer"}),
        ('"f8"', '"f4"', {"outer"}),
    ],
)
def test_what_an_edit_makes_stale(old, new, stale):
    before, after = kernels(SOURCE), kernels(SOURCE.replace(old, new))
    assert {name for name in before if before[name] != after[name]} == stale


def test_a_constant_of_another_module_counts(monkeypatch):
    before = kernels(SOURCE)
    monkeypatch.setattr("streamdepth.detector.kernels.window.SLIDING", 5)
    assert kernels(SOURCE)["outer"] != before["outer"]


def python(code, folder, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder), **variables}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_next_process_uses_the_cache_unless_it_is_stale(tmp_path):
    outputs, code = [], "from example import outer; print(outer(1), len(outer.stats.cache_hits))"
    for source in (SOURCE, SOURCE.replace("x - 2", "-x\n"), SOURCE.replace("STEP = 1", "STEP = 2")):
        (tmp_path / "example.py").write_text(source)
        outputs.append(python(code, tmp_path).stdout)
    assert outputs == ["2.0 0\n", "2.0 1\n", "3.0 0\n"]


def test_kernels_say_why_they_cannot_run_uncompiled(tmp_path):
    done = python("import streamdepth.jit.compiler", tmp_path, NUMBA_DISABLE_JIT="1")
    assert "exist only in compiled code; unset it" in done.stderr
