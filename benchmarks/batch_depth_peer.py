"""Times one task of batch_depth.py in data-depth. Prints CPU seconds, then the depths."""

import sys
import time

import numpy as np


def fastest(run):
    """The least CPU time of a few runs, and the result."""
    times = []
    while len(times) < 7 and sum(times) < 3:
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return min(times), result


def main(task, points_path, data_path):
    from depth.model import multivariate as peer

    points, data = np.loadtxt(points_path), np.loadtxt(data_path)
    runs = {
        "refined": lambda: peer.projection(points, data, solver="neldermead", NRandom=1000),
        "halfspace": lambda: peer.halfspace(points, data, exact=True),
        "zonoid": lambda: peer.zonoid(points, data, exact=True),
    }
    seconds, depths = fastest(runs[task])
    print(seconds, *np.ravel(depths).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
