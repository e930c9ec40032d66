"""The streaming models beside their peers: rates, slow calls, memory and growth of cost.

    uv run python benchmarks/speed.py [rates | calls | memory | growth]
    uv run --with pysad python benchmarks/speed.py peers

Defaults, one thread, independent normal features; every refresh is inside the timed part.
Among the peers, Amazon's Random Cut Forest needs a JDK and Maven, and runs after the others.
"""

import gc
import itertools
import resource
import sys
import time
import tracemalloc
from functools import partial

import numpy as np
from common import dicts, half_space_trees, normal, score_then_learn, seconds, table
from random_cut_forest import forest_rates
from river import anomaly, preprocessing
from threadpoolctl import threadpool_limits

from streamdepth import DepthDetector, DepthMonitor, SeriesMonitor

WIDTH, WARM_ROWS = 10, 2000
QUANTILES = (0.5, 0.99, 0.999, 1)
TREES = "river `MinMaxScaler \\| HalfSpaceTrees`"


def observe_each(monitor, rows):
    for x in rows:
        monitor.observe_one(x)


class Clocked:
    """A `SeriesMonitor` whose rows come a minute apart, however often they are repeated."""

    def __init__(self):
        self.monitor, self.now = SeriesMonitor(), 1.7e9

    def times(self, rows):
        times = self.now + 60.0 * np.arange(1, len(rows) + 1)
        self.now = times[-1]
        return times

    def observe_each(self, rows):
        for x, t in zip(rows, self.times(rows).tolist(), strict=True):
            self.monitor.observe_one(x, t)

    def observe_many(self, values):
        self.monitor.observe_many(values, self.times(values))


def mean_costs(runs, turns=50):
    """Seconds a row, of warm models that take short turns so that all meet the same machine."""
    for run, rows in runs.values():
        run(rows)
    totals = dict.fromkeys(runs, 0.0)
    for turn in range(turns):
        for name, (run, rows) in runs.items():
            step = len(rows) // turns
            totals[name] += seconds(run, rows[turn * step : (turn + 1) * step]) / step
    return {name: total / turns for name, total in totals.items()}


def print_rates(costs):
    """The first of the costs is that of HalfSpaceTrees."""
    peer = next(iter(costs.values()))
    table(
        ["Model", "µs a row", "Rows/s", "Times HalfSpaceTrees"],
        (
            [name, f"{cost * 1e6:.2f}", f"{1 / cost:,.0f}", f"{peer / cost:.3g}"]
            for name, cost in costs.items()
        ),
    )


def rates():
    values = normal(2_000_000, WIDTH)
    rows = dicts(values[:300_000])
    runs = {
        TREES: (partial(score_then_learn, half_space_trees()), rows[:50_000]),
        "`score_one` + `learn_one`": (partial(score_then_learn, DepthDetector()), rows),
        "`score_learn_many`": (DepthDetector().score_learn_many, values),
        "`score_learn_many`, never skipping a refresh": (
            DepthDetector(refresh_every=500).score_learn_many,
            values,
        ),
        "`DepthMonitor.observe_one`": (partial(observe_each, DepthMonitor()), rows[:200_000]),
        "`DepthMonitor.observe_many`": (DepthMonitor().observe_many, values),
        "`SeriesMonitor.observe_one`": (Clocked().observe_each, rows[:100_000]),
        "`SeriesMonitor.observe_many`": (Clocked().observe_many, values[:500_000]),
    }
    print_rates(mean_costs(runs))


def peers():
    from pysad.models import RobustRandomCutForest

    values = normal(50_000, WIDTH)
    rows, loda = dicts(values), preprocessing.StandardScaler() | anomaly.LODA(seed=0)
    runs = {
        TREES: (partial(score_then_learn, half_space_trees()), rows),
        "river `StandardScaler \\| LODA`": (partial(score_then_learn, loda), rows[:10_000]),
        "PySAD `RobustRandomCutForest`": (RobustRandomCutForest().fit_score, values[:500]),
    }
    print_rates(mean_costs(runs) | {name: 1 / rate for name, rate in forest_rates().items()})


def call_times(new_call, rows):
    """Seconds of each call of a warm model: the lesser of two runs, which do the same work.

    That keeps the model's own pauses, and drops those of the machine.
    """
    times = np.empty((2, len(rows)))
    for run in times:
        call = new_call()
        for index, x in enumerate(rows):
            start = time.perf_counter()
            call(x)
            run[index] = time.perf_counter() - start
    return times.min(axis=0)[WARM_ROWS:]


def scoring_and_learning(model):
    return lambda x: (model.score_one(x), model.learn_one(x))


def observing_by_the_minute(monitor):
    clock = itertools.count(1.7e9, 60.0)
    return lambda x: monitor.observe_one(x, next(clock))


def calls():
    rows = dicts(normal(100_000, WIDTH))
    models = {
        "`score_one` + `learn_one`": lambda: scoring_and_learning(DepthDetector()),
        "`DepthMonitor.observe_one`": lambda: DepthMonitor().observe_one,
        "`SeriesMonitor.observe_one`": lambda: observing_by_the_minute(SeriesMonitor()),
    }
    peer = call_times(lambda: scoring_and_learning(half_space_trees()), rows[:20_000])
    results = {TREES: peer} | {name: call_times(new, rows) for name, new in models.items()}
    table(
        ["One call, µs", "Mean", "Median", "99%", "99.9%", "Most", "99.9% over the peer's mean"],
        (
            [
                name,
                *(f"{t * 1e6:.1f}" for t in [times.mean(), *np.quantile(times, QUANTILES)]),
                f"{np.quantile(times, 0.999) / peer.mean():.1f}",
            ]
            for name, times in results.items()
        ),
    )


def memory():
    values, monitor, peaks = normal(10_000, WIDTH), DepthMonitor(), []
    for seed in range(1000):
        monitor.observe_many(normal(10_000, WIDTH, seed))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    print(f"\nPeak memory after 0.1 and 10 million rows: {peaks[9]:.1f} and {peaks[-1]:.1f} MB.")
    tracemalloc.start()
    monitors = [DepthMonitor() for _ in range(50)]
    for monitor in monitors:
        monitor.observe_many(values)
    gc.collect()
    print(f"A warm monitor holds {tracemalloc.get_traced_memory()[0] / 50e3:.0f} KB.")
    tracemalloc.stop()


def growth():
    cases = [(10, 1000, 512), (100, 1000, 512), (1000, 1000, 512)]
    cases += [(10, 10_000, 512), (10, 10_000, None)]
    rows = []
    for width, size, subsample in cases:
        values = normal(max(2_000_000 // width, 3000), width)
        detector = DepthDetector(window_size=size, subsample=subsample)
        costs = mean_costs(
            {0: (detector.score_learn_many, values), 1: (detector.score_many, values)}, turns=3
        )
        rows.append([width, size, subsample or "all", *(f"{costs[i] * 1e6:.2f}" for i in (1, 0))])
    table(["Features", "Window", "Sub-sample", "Scoring, µs a row", "With refreshes"], rows)


if __name__ == "__main__":
    threadpool_limits(1)
    # Memory goes first, while the peak is still its own.
    parts = {"memory": memory, "rates": rates, "calls": calls, "growth": growth}
    for part in sys.argv[1:] or parts:
        (parts | {"peers": peers})[part]()
