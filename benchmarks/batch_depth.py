"""Batch depth beside ddalpha and data-depth: 1,000 rows, one thread, least CPU time of a few runs.

The peers live outside the project's environment (data-depth pulls in torch):

    apt-get install r-cran-ddalpha
    uv venv ../peers && uv pip install --python ../peers data-depth
    python benchmarks/batch_depth.py --peer-python ../peers/bin/python

The rows are Gaussian with correlations 0.5^|i - j|, and the points are further draws.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import subprocess
import tempfile
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
from batch_depth_peer import fastest

from streamdepth import depth

HERE = Path(__file__).parent
ROWS = 1000
TURNS = 5  # A shared machine's speed varies by half from one second to the next.
# The title, our function, the dimension, the points, the peers, and the ratio to reach.
TASKS = {
    "random": (
        "Projection, 1,000 random directions",
        partial(depth.projection, method="random", n_directions=1000),
        10,
        1000,
        ["ddalpha"],
        5,
    ),
    "refined": (
        "Projection, refined",
        partial(depth.projection, method="refined"),
        10,
        200,
        ["data-depth"],
        10,
    ),
    "halfspace": (
        "Exact halfspace",
        partial(depth.halfspace, method="exact"),
        2,
        1000,
        ["ddalpha", "data-depth"],
        2,
    ),
    "zonoid": (
        "Exact zonoid",
        partial(depth.zonoid, method="exact"),
        5,
        300,
        ["ddalpha", "data-depth"],
        1,
    ),
}


def sample(count, d, seed):
    correlations = 0.5 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    return np.random.default_rng(seed).multivariate_normal(np.zeros(d), correlations, count)


def run_peer(command, task, points, data):
    """The peer's seconds and depths, or the reason why it did not run."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("points.txt", "data.txt")]
        np.savetxt(paths[0], points)
        np.savetxt(paths[1], data)
        try:
            done = subprocess.run([*command, task, *paths], capture_output=True, text=True)
        except FileNotFoundError:
            return f"{command[0]} was not found"
    if done.returncode:
        return " ".join(done.stderr.strip().splitlines()[-2:])
    seconds, *depths = map(float, done.stdout.splitlines()[-1].split())
    return seconds, np.array(depths)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer-python", required=True, help="a Python that has data-depth")
    commands = {
        "ddalpha": ["Rscript", HERE / "batch_depth_peer.R"],
        "data-depth": [parser.parse_args().peer_python, HERE / "batch_depth_peer.py"],
    }
    print("| Task | Peer | Peer, points/s | Ours, points/s | Ratio | Goal | Depths |")
    print("|---|---|--:|--:|--:|--:|---|")
    missing = {}
    for task, (title, function, d, count, peers, goal) in TASKS.items():
        points, data = sample(count, d, 1), sample(ROWS, d, 0)
        function(points[:2], data)  # Compile.
        for peer in peers:
            theirs, own = [], []
            for _ in range(TURNS):
                theirs.append(run_peer(commands[peer], task, points, data))
                own.append(fastest(partial(function, points, data, threads=1)))
            result, (seconds, ours) = (min(runs, key=itemgetter(0)) for runs in (theirs, own))
            if isinstance(result, str):
                missing[peer] = result
                rate, ratio, agreement = "missing", "", f"mean {ours.mean():.4f}"
            else:
                rate, ratio = f"{count / result[0]:,.0f}", f"{result[0] / seconds:.1f}"
                agreement = f"mean {ours.mean():.4f}, the peer's {result[1].mean():.4f}"
                if title.startswith("Exact"):
                    agreement = f"differ by at most {np.abs(ours - result[1]).max():.0e}"
            cells = [f"{title}, d = {d}", peer, rate, f"{count / seconds:,.0f}", ratio, goal]
            print("|", " | ".join(map(str, [*cells, agreement])), "|", flush=True)
    for peer, reason in missing.items():
        print(f"\n{peer} did not run ({reason}); --help says how to install it.")


if __name__ == "__main__":
    main()
