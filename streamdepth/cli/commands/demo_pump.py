"""Three weeks of a made-up pump, with three faults planted in it."""

import numpy as np

from streamdepth.batch import Batch

ROWS_A_DAY = 288
FAULTS = {
    "a leak: the pressure sags for two hours, at values that are normal at night": 12.5,
    "the temperature sensor freezes for six hours": 15.3,
    "a bearing wears: the temperature steps up, and stays": 17.6,
}  # what happens -> on which day it starts
_START = 1_709_510_400  # Monday, 4 March 2024


def pump() -> Batch:
    """A row every five minutes. Demand follows the day, and the other sensors follow demand."""
    rows = np.arange(21 * ROWS_A_DAY)
    noise = np.random.RandomState(0).standard_normal((3, len(rows)))
    demand = 60 - 25 * np.cos(2 * np.pi * rows / ROWS_A_DAY)
    flow = demand + 1.5 * noise[0]
    pressure = 2 + 0.03 * demand + 0.04 * noise[1]
    temperature = 38 + 0.1 * demand + 0.4 * noise[2]
    leak, freeze, wear = (round(day * ROWS_A_DAY) for day in FAULTS.values())
    pressure[leak : leak + 24] -= 0.8
    temperature[freeze : freeze + 72] = temperature[freeze]
    temperature[wear:] += 9
    values = np.column_stack([flow, pressure, temperature]).round(2)
    return Batch(["flow", "pressure", "temperature"], values, clock=_START + 300.0 * rows)
