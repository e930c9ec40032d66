import subprocess
import sys

import streamdepth


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "streamdepth", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numba", "river", "numpy"}


def test_every_public_name_resolves():
    assert all(hasattr(streamdepth, name) for name in (*streamdepth.__all__, "depth", "plots"))
