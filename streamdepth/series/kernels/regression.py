"""The weights of a sensor's forecast."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, if_less, known_or, magnitude
from streamdepth.jit.lanes import load, multiply_add, spread, store, total
from streamdepth.series.kernels.linear import invert
from streamdepth.series.kernels.replay import SIGNAL_LANES
from streamdepth.series.kernels.views import LONGEST, SHORT, TERMS
from streamdepth.series.kernels.window import GROUPS
from streamdepth.series.tuning import RIDGE, SPANS


@kernel(_nrt=True)
def regress(forecast: Any, columns: Array, weights: Array, unit: float) -> None:
    """Ridge regression of the next change on the terms, with far rows weighted down."""
    trust, centres = columns[TERMS + 1], np.zeros(TERMS + 1)
    for average in range(SHORT, LONGEST):  # On a ramp, each trails the latest value.
        centres[average - 1] = -forecast.slope * (SPANS[average] - 1)
    centres[LONGEST - 1], centres[TERMS] = -forecast.swing_centre, forecast.slope
    for at in range(SIGNAL_LANES):
        change = load(columns[TERMS], at)
        farthest = spread(np.float32(0))
        for term in range(TERMS + 1):
            value = (load(columns[term], at) - centres[term]) / unit
            value = known_or(value + (change - change), 0.0)
            limit = forecast.cycle_reach / unit if LONGEST <= term < TERMS else 1e4
            value = at_most(at_least(value, -limit), limit)
            store(columns[term], at, value)
            farthest = at_least(magnitude(value), farthest) if term < LONGEST else farthest
        farness = at_least((farthest + magnitude(value)) / 3.0, 1.0)
        clean = if_less(load(weights, at % GROUPS), 1.0, 0.0, 1.0)
        store(trust, at, clean / (farness * farness * farness * farness))
    gram = np.empty((TERMS + 1, TERMS + 1))
    for a in range(TERMS + 1):
        for b in range(a + 1):
            products = spread(np.float32(0))
            for at in range(SIGNAL_LANES):
                weighted = load(columns[a], at) * load(trust, at)
                products = multiply_add(weighted, load(columns[b], at), products)
            gram[a, b] = gram[b, a] = total(products)
    for term in range(TERMS):
        gram[term, term] += RIDGE * (gram[term, term] + 10)
    invert(gram, TERMS)
    forecast.intercept = centres[TERMS]
    for a in range(TERMS):
        forecast.weights[a] = 0.0
        for b in range(TERMS):
            forecast.weights[a] += gram[a, b] * gram[TERMS, b]
        forecast.intercept -= forecast.weights[a] * centres[a]
