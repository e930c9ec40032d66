"""Made-up series on which anyone who saw the plot would agree what to page. None takes options.

A case runs on five seeds. It holds if each fault opens an incident in at least four, blaming the
right sensor, and the other rows keep to the default budget (with room for chance), or to `most`.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

D = 288  # five-minute rows in a day
CASES = []


def case(make):
    CASES.append(make)
    return make


def clock(rows, step=300):
    return 1709510400 + step * np.arange(rows, dtype=float)  # from a Monday at midnight


def noon(rows, day=D):
    """0 at midnight, 1 at noon."""
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(rows) / day)


def wander(rng, rows, memory, size):
    return size * np.sqrt(1 - memory**2) * lfilter([1], [1, -memory], rng.normal(size=rows))


def series(t, faults, quiet_from=3 * D, quiet_to=None, most=None, closes=None, **columns):
    """A fault is its first and last row, in the first column. `closes` is how the first ends."""
    return {
        "t": t,
        "faults": faults,
        "quiet": (quiet_from, quiet_to or len(t)),
        "most": most,
        "closes": closes,
        "columns": columns,
    }


@case
def plain_noise(rng):
    """The budget is a ceiling: a well-behaved machine pages almost never, from its first row."""
    n = 30 * D
    return series(clock(n), [], 0, most=0.4, flow=rng.normal(50, 1, n), bar=rng.normal(4, 0.1, n))


@case
def cycle_beside_noise(rng):
    n, a = 12 * D, 9 * D + 30
    flow = rng.normal(50, 1, n)
    flow[a : a + 12] -= 7
    return series(
        clock(n),
        [(a, a + 11)],
        0,
        most=0.6,
        flow=flow,
        requests=100 + 900 * noon(n) + rng.normal(0, 15, n),
    )


@case
def counts_drop_to_zero(rng):
    n, a = 21 * D, 17 * D + 132
    x = rng.poisson((0.3 + 20 * noon(n) ** 2) * rng.gamma(3, 1 / 3, n)).astype(float)
    x[a : a + 24] = 0
    return series(clock(n), [(a, a + 23)], orders=x)


@case
def surge_at_night(rng):
    """The noise grows with the level, so eight times the usual volume is small beside the day's."""
    n, a = 21 * D, 17 * D - 6
    x = (40 + 2000 * noon(n) ** 2) * rng.lognormal(0, 0.08, n)
    x[a : a + 12] *= 8
    return series(clock(n), [(a, a + 11)], events=x)


@case
def bursts_while_learning(rng):
    n, a = 14 * D, 6 * D + 138
    x = 200 + 800 * noon(n) + rng.normal(0, 20, n)
    for b in (100, D + 30):
        x[b : b + 18] = rng.normal(20000, 1500, 18)
    x[a : a + 12] *= 0.4
    return series(clock(n), [(a, a + 11)], requests=x)


@case
def after_an_error_code(rng):
    """Five hours of 65535 must not leave the sensor deaf."""
    n, a = 9000, 8200
    x = rng.normal(50, 1, n)
    x[5000:5300], x[a : a + 30] = 65535, x[a : a + 30] + 20
    return series(clock(n, 60), [(5000, 5330), (a, a + 29)], level=x, other=rng.normal(7, 1, n))


@case
def job_with_jitter(rng):
    """A job at two, give or take half an hour, is routine. The same in the afternoon is not."""
    n, a = 35 * D, 30 * D + 180
    x = rng.normal(20, 1.5, n)
    for day in range(35):
        b = day * D + 24 + rng.integers(-6, 7)
        x[b : b + rng.integers(6, 10)] += rng.normal(50, 3)
    x[a : a + 8] += 50
    return series(clock(n), [(a, a + 7)], 14 * D, cpu=x)


@case
def summer_time_in_utc(rng):
    """Office hours move by an hour: a page or two, not days of them."""
    n, moved, a = 42 * D, 28 * D, 38 * D + 140
    hour = (np.arange(n) + 12 * (np.arange(n) >= moved)) % D / 12
    x = 100 + 400 * np.clip(np.minimum(hour - 8, 18 - hour) * 2, 0, 1) + rng.normal(0, 12, n)
    x[a : a + 12] -= 200
    return series(clock(n), [(a, a + 11)], moved, most=3, logins=x)


@case
def daytime_only(rng):
    slot = np.arange(30 * D) % D
    open_, a = (slot >= 96) & (slot < 216), 26 * 120 + 60
    x = (300 + 500 * np.exp(-(((slot - 170) / 40) ** 2)) + rng.normal(0, 10, len(slot)))[open_]
    x[a : a + 6] -= 150
    return series(clock(30 * D)[open_], [(a, a + 5)], load=x)


@case
def short_cycling(rng):
    """A compressor that starts once an hour starts every eight minutes."""
    n, a, on = 8000, 6500, []
    while len(on) < n:
        on += [0 if on and on[-1] else 1] * (
            rng.integers(3, 6) if a <= len(on) < a + 360 else rng.integers(25, 41)
        )
    on = np.array(on[:n])
    return series(
        clock(n, 60), [(a, a + 400)], 2000, watts=12 + on * 900 + rng.normal(0, 1 + 14 * on)
    )


@case
def flapping(rng):
    """Eight hours of a fault that clears for some minutes at a time are one incident, or a few."""
    n, a = 8000, 6000
    x, b = rng.normal(120, 5, n), a
    while b < a + 480:
        x[b : b + 5] += rng.normal(300, 20)
        b += 5 + rng.integers(10, 26)
    return series(clock(n, 60), [(a, a + 4)], a, a + 900, most=2, latency=x)


@case
def fault_that_recurs(rng):
    """Nine losses of flow at odd times in a month are nine faults, however alike."""
    n = 60 * D
    x, starts = rng.normal(100, 1, n), [30 * D + 3 * k * D + rng.integers(D) for k in range(9)]
    for a in starts:
        x[a : a + 6] -= 60
    return series(clock(n), [(a, a + 5) for a in starts], flow=x)


@case
def outage_at_15_seconds(rng):
    """Three hours are not the new normal, and the repair is no fault."""
    n, a = 22000, 20000
    x = rng.normal(50, 2, n)
    x[a : a + 720] += 450
    return series(clock(n, 15), [(a, a + 3)], a, most=0.2, closes="recovered", latency=x)


@case
def repair_after_a_week(rng):
    """A change that became the new normal is undone. Going back to the old normal is no fault."""
    n, a, back = 30 * D, 14 * D, 21 * D
    x = rng.normal(100, 1, n)
    x[a:back] += 30
    return series(
        clock(n), [(a, a + 3)], back - 10, back + D, most=0.2, closes="new_normal", heat=x
    )


@case
def fault_soon_after_a_change(rng):
    """A new sensor reads a little high. A collapse 19 hours later pages, settled or not."""
    n, a, b = 24 * D, 17 * D, 17 * D + 230
    x = rng.normal(100, 1, n)
    x[a:] += 8
    x[b : b + 24] = rng.normal(20, 1, 24)
    return series(clock(n), [(a, a + 10), (b, b + 23)], flow=x)


@case
def ten_rows_a_second(rng):
    n, a = 120_000, 117_000
    x = rng.normal(50, 1, n)
    x[a : a + 1000] += 5
    return series(clock(n, 0.1), [(a, a + 999)], 0, most=1, torque=x, speed=rng.normal(9, 1, n))


@case
def slow_wear(rng):
    """A bearing gets half a degree a day hotter than weather and load explain. Seen in 12 days."""
    n = 80 * D
    ambient, load = 11 + 8 * noon(n) + wander(rng, n, 0.999, 3), 60 + wander(rng, n, 0.98, 10)
    bearing = (
        20
        + ambient
        + 0.3 * load
        + rng.normal(0, 0.3, n)
        + 0.5 * np.maximum(np.arange(n) / D - 60, 0)
    )
    return series(
        clock(n), [(60 * D, 72 * D)], 7 * D, 60 * D, bearing=bearing, ambient=ambient, load=load
    )


@case
def counter_stops(rng):
    """Nobody said that it is a counter."""
    n, a = 20000, 15000
    rate = rng.normal(4500, 100, n)
    rate[a : a + 120] = rng.poisson(3, 120)
    return series(clock(n, 15), [(a, a + 40)], 6000, requests_total=np.cumsum(rate))


@case
def second_long_outage(rng):
    n = 40000
    x = rng.normal(50, 1, n)
    x[5000:8000] = x[36500:] = np.nan
    return series(clock(n, 60), [(5000, 5100), (36500, 36600)], flow=x, bar=rng.normal(4, 0.1, n))


@case
def fault_right_after_a_gap(rng):
    n, a = 15 * D, 14 * D
    x, t = rng.normal(100, 1, n), clock(n)
    x[a : a + 25], t[a:] = rng.normal(40, 1, 25), t[a:] + 3.5 * 86400
    return series(t, [(a, a + 24)], closes="recovered", flow=x, bar=rng.normal(4, 0.05, n))


def holds(make, build, first_seed=0):
    """Whether the case holds, and in words how it went."""
    caught, closed, false = [], 0, 0
    for seed in range(first_seed, first_seed + 5):
        s = build(np.random.default_rng(seed))
        events = make().observe_many(pd.DataFrame(s["columns"]), s["t"]).events
        opened, sensor = [e for e in events if e.event == "opened"], next(iter(s["columns"]))
        found = [
            [e for e in opened if a <= e.row <= b and e.features and e.features[0].name == sensor]
            for a, b in s["faults"]
        ]
        caught.append([bool(hits) for hits in found])
        ends = {e.episode: getattr(e, "reason", None) for e in events if e.event == "closed"}
        closed += not s["closes"] or (
            bool(found[0]) and ends.get(found[0][0].episode) == s["closes"]
        )
        wake = 0 if s["most"] is not None else 40
        false += sum(
            s["quiet"][0] <= e.row < s["quiet"][1]
            and not any(a <= e.row <= b + wake for a, b in s["faults"])
            for e in opened
        )
    allowed = (
        5 * s["most"]
        if s["most"] is not None
        else 2 + 5 * 1.2 * (s["quiet"][1] - s["quiet"][0]) / 2000
    )
    seeds = np.sum(caught, 0).tolist()
    return (
        all(k >= 4 for k in seeds) and closed >= 4 and false <= allowed,
        f"caught {seeds} of 5, ended rightly {closed}, false {false} of {int(allowed)}",
    )
