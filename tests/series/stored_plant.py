"""The plant whose models the second release stored in `fixtures/format-2-series.msgpack.gz`."""

import numpy as np
import pandas as pd

DAY = 288
ROWS = 40 * DAY
HOT, FROZEN = slice(30 * DAY - 20, 30 * DAY + 40), slice(30 * DAY - 60, 30 * DAY + 60)
OPTIONS = {"counters": ["total"], "angles": ["vane"], "tolerance": {"heat": 0.1}}
# Each model's options, the rows that it saw, and whether it was fitted to them.
CASES = {
    "warming": (OPTIONS, 150, False),
    "healthy": (OPTIONS | {"false_incident_every": "14d"}, 29 * DAY + 100, False),
    "in incidents": (OPTIONS | {"settle_after": "2d"}, 30 * DAY, False),
    "fitted": (OPTIONS | {"learning": False}, 29 * DAY, True),
}


def plant():
    random, row = np.random.RandomState(0), np.arange(ROWS)
    noise = random.standard_normal((7, ROWS))
    weekday = row // DAY % 7 < 5
    running = np.repeat(row % 2 == 0, random.randint(20, 200, ROWS))[:ROWS]
    frame = pd.DataFrame(
        {
            "load": 100 + (450 - 450 * np.cos(2 * np.pi * row / DAY)) * np.where(weekday, 1, 0.5),
            "heat": 60 + noise[1],
            "timer": 5 * np.sin(2 * np.pi * row / 20) + 0.2 * noise[2],
            "flow": 100 * running + 1.5 * noise[3],
            "total": np.cumsum(300 * (1000 + 50 * noise[4])),
            "vane": (5 + 10 * noise[5]) % 360,
            "level": 7 + noise[6],
        }
    )
    frame["load"] += 10 * noise[0]
    frame.loc[row[HOT], "heat"] += 25
    frame.loc[row[FROZEN], "level"] = 7.25
    return frame, 1_704_067_200 + 300.0 * row
