"""What `context` gains on solar inverters, whose power the weather explains.

    python benchmarks/context.py FOLDER

FOLDER has a file solar_PLANT_*.npz for each inverter, with the arrays X, names, t, y and start.
Each way of watching gets default options. The first plant has almost no outages, and the second has
them every few days, so each is graded apart. From row `start` on, the figures are:

- planted losses: a copy of the monitor sees two hours around noon with 30%, 60% or all of the
  power gone, on every third day without an outage. Caught means an incident that the clean run
  does not open;
- the incidents of the clean run, and how many of them blame the weather first.
"""

import argparse
import copy
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np

from streamdepth import SeriesMonitor
from streamdepth.batch import Batch

POWER = ["AC_POWER", "DC_POWER"]
WEATHER = ["IRRADIATION", "MODULE_TEMPERATURE", "AMBIENT_TEMPERATURE"]
WAYS = {
    "Power alone": (POWER, None),
    "Power and weather, all as sensors": (POWER + WEATHER, None),
    "Power, with the weather as `context`": (POWER + WEATHER, WEATHER),
}
LOSSES = (0.3, 0.6, 1.0)
LOSS_ROWS, LOSS_STARTS_AT, DAYS_BETWEEN = 8, 11 * 3600, 3


def opened(monitor, names, values, times):
    events = monitor.judge(Batch(names, values, clock=times)).events
    return [event for event in events if event.event == "opened"]


def grade(path, names, context):
    data = np.load(path)
    values = data["X"][:, [data["names"].tolist().index(name) for name in names]].astype(float)
    times, start = data["t"].astype(float), int(data["start"])
    monitor, found, counts = SeriesMonitor(context=context), [], Counter()
    opened(monitor, names, values[:start], times[:start])
    noons = [row for row in np.flatnonzero(times % 86_400 == LOSS_STARTS_AT) if row >= start]
    done = start
    for noon in noons[::DAYS_BETWEEN]:
        stretch = slice(noon, noon + LOSS_ROWS)
        found += opened(monitor, names, values[done:noon], times[done:noon])
        planted = {}
        for loss in LOSSES:
            faulty = values[stretch].copy()
            faulty[:, : len(POWER)] *= 1 - loss
            planted[loss] = opened(copy.deepcopy(monitor), names, faulty, times[stretch])
        clean = opened(monitor, names, values[stretch], times[stretch])
        found, done = found + clean, stretch.stop
        if not data["y"][stretch].any():
            counts.update(["planted", *(loss for loss in LOSSES if planted[loss] and not clean)])
    found += opened(monitor, names, values[done:], times[done:])
    on_weather = sum(bool(one.features) and one.features[0].name in WEATHER for one in found)
    counts.update(incidents=len(found), on_weather=on_weather, rows=len(values) - start)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("solar_*.npz"))
    if not paths:
        parser.error("found no solar_*.npz in the folder")
    sizes = " | ".join(f"Caught: {loss:.0%} lost" for loss in LOSSES)
    print(f"| Plant | Watched | Planted | {sizes} | Incidents in 10,000 rows | On the weather |")
    print(f"|---|---{'|--:' * (len(LOSSES) + 3)}|")
    for plant, group in groupby(paths, key=lambda path: path.stem.split("_")[1]):
        inverters = list(group)
        for way, (names, context) in WAYS.items():
            total = sum((grade(path, names, context) for path in inverters), Counter())
            caught = " | ".join(f"{total[loss] / total['planted']:.0%}" for loss in LOSSES)
            rate = 1e4 * total["incidents"] / total["rows"]
            print(
                f"| {plant} | {way} | {total['planted']} | {caught} | {rate:.1f} "
                f"| {total['on_weather']} of {total['incidents']} |"
            )


if __name__ == "__main__":
    main()
