"""A row's outlyingness: how far out it lies along the directions in which it lies furthest.

All views are measured at once, one in each lane. Taking the mean of a few directions, and not the
single worst, lets a fault that shows in several ways count for more than a chance peak in one.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, if_less, known_or, magnitude, square_root
from streamdepth.jit.lanes import LANES, largest, load, multiply_add, spread, store
from streamdepth.series.kernels import context, edges
from streamdepth.series.kernels.edges import ABOVE, BELOW, CENTRE, EDGE_TABLE
from streamdepth.series.kernels.views import LEVEL, VALUE, VIEWS
from streamdepth.series.tuning import STAYING_WEIGHT, STRETCH_ROWS, UPHEAVAL_SCORES

ALONE, GIVEN, JOINT = range(3)
BLOCK = 48  # sensors that are compared with each other
WIDEST_PART = 3.0  # edges that one sensor can count for in the joint length
FARTHEST = 1e18  # scores exactly 1

DEPTH = np.dtype(
    [
        ("edges", "f4", (2, *EDGE_TABLE)),  # alone, and given the others
        ("caution", "f8"),  # its scores are divided by this
        ("guides", "i8"),  # whether the window knows its values well enough to search by them
        ("slow_wait", "i8"),  # rows in which the views from LEVEL on are out of date
        ("fast_wait", "i8"),  # and the other views
        # Of the present row, by view:
        ("deviations", "f4", (2, LANES)),
        ("scores", "f4", (2, LANES)),
        ("evidence", "f4", LANES),  # the deviation as the other sensors may use it
        ("doubt", "f4", LANES),  # how wrong that may be
        ("worst", "f8"),  # the highest of the scores
    ],
    align=True,
)
JOINT_DEPTH = np.dtype(
    [
        ("joint_edges", "f4", EDGE_TABLE),
        ("weights", "f4", (3, LANES)),  # of each kind of direction in each view
        ("masks", "f4", (4, LANES)),  # the views that count, by `slow_wait` and `fast_wait`
        ("upheaval", "f8"),  # by which scores are divided after a move of the context, or 0
        ("scores", "f4", (3, LANES)),  # the present row's highest
    ],
    align=True,
)


def view_masks() -> Array:
    slow, views = np.arange(LANES) >= LEVEL, np.arange(LANES) < VIEWS
    return np.where([views, ~slow, views & slow, slow & ~slow], 1.0, np.nan)


@kernel(_nrt=False, forceinline=True)
def block_of(sensor: int, sensors: int, width: int) -> tuple[int, int]:
    first = sensor // width * width
    return first, min(first + width, sensors)


@kernel(_nrt=False)
def measure(joint: Any, features: Array, directions: Array) -> float:
    """Score each sensor. Returns the outlyingness of those that are not in an excursion already."""
    zero = spread(np.float32(0))
    of_context, squares, doubtful, has_context = zero, zero, False, False
    for j in range(len(features)):
        feature = features[j]
        depth, table = feature.depth, feature.depth.edges[ALONE]
        mask = load(joint.masks, (depth.slow_wait > 0) + 2 * (depth.fast_wait > 0))
        deviation = (load(feature.running.signals, 0) - load(table, CENTRE)) * mask
        distance = magnitude(deviation)
        store(depth.deviations, ALONE, deviation)
        store(depth.scores, ALONE, edges.outlyingness(table, deviation, distance))
        # A sensor that is absent or at fault says nothing about the others.
        evidence = deviation * (np.nan if feature.excursion.active else 1.0)
        usual = at_most(at_least(load(table, BELOW), load(table, ABOVE)), 1e30)
        store(depth.evidence, 0, known_or(evidence, 0.0))
        # Unless it is far out, it may be right after all.
        doubt = if_less(distance, usual * WIDEST_PART, at_least(distance, usual), usual)
        store(depth.doubt, 0, known_or(evidence * 0.0, doubt))
        doubtful |= feature.excursion.active or depth.slow_wait + depth.fast_wait > 0
        doubtful |= feature.sensor.value != feature.sensor.value
        if feature.sensor.context:
            of_context, has_context = at_least(load(depth.scores, ALONE), of_context), True
        else:
            size = edges.in_edges(evidence, load(table, BELOW), load(table, ABOVE))
            size = at_most(known_or(size, 0.0), WIDEST_PART)
            squares = multiply_add(size, size, squares)
    if has_context:
        _follow_upheaval(joint, features)
    # In each view, the sensors may be as unusual as the context is.
    discount = 1.0 / at_least(of_context, max(joint.upheaval, 1.0))
    # But one that has stayed behind, at its old level, is less excused than one that has followed.
    stayed = known_or(load(joint.masks, 2) * STAYING_WEIGHT, 1.0) if joint.upheaval else zero + 1.0
    given_discount = 1.0 / at_least(of_context / stayed, max(joint.upheaval, 1.0))
    alone = given = zero
    caution = 0.0
    for j in range(len(features)):  # Short loops let the CPU overlap the sensors.
        store(features[j].depth.scores, GIVEN, _given(features, directions, j, doubtful))
    for j in range(len(features)):
        depth = features[j].depth
        caution += depth.caution / len(features)
        counts = (not features[j].sensor.context) / depth.caution
        own_alone = load(depth.scores, ALONE) * load(joint.weights, ALONE) * (discount * counts)
        own_given = load(depth.scores, GIVEN) * load(joint.weights, GIVEN)
        own_alone, own_given = _finite(own_alone), _finite(own_given * (given_discount * counts))
        store(depth.scores, ALONE, own_alone)
        store(depth.scores, GIVEN, own_given)
        depth.worst = largest(at_least(own_alone, own_given))
        if not features[j].excursion.active:
            alone, given = at_least(own_alone, alone), at_least(own_given, given)
    length = square_root(squares) - load(joint.joint_edges, CENTRE)
    together = edges.outlyingness(joint.joint_edges, length, at_least(length, 0.0))
    store(joint.scores, ALONE, alone)
    store(joint.scores, GIVEN, given)
    store(joint.scores, JOINT, _finite(together * load(joint.weights, JOINT) * discount / caution))
    return combined(joint.scores)


@kernel(_nrt=False, forceinline=True)
def _finite(scores: Any) -> Any:
    return at_most(known_or(scores, 0.0), FARTHEST)


@kernel(_nrt=False, forceinline=True)
def _given(features: Array, directions: Array, j: int, doubtful: bool) -> Any:
    depth, direction = features[j].depth, directions[j]
    first, stop = block_of(j, len(features), directions.shape[1])
    deviation = load(depth.deviations, ALONE) - load(depth.edges[GIVEN], CENTRE)
    for other in range(first, stop):
        factor = load(direction, other - first)
        deviation = multiply_add(factor, load(features[other].depth.evidence, 0), deviation)
    size = magnitude(deviation)
    for other in range(first, stop if doubtful else first):
        doubt = load(features[other].depth.doubt, 0)
        size = size - magnitude(load(direction, other - first)) * doubt
    store(depth.deviations, GIVEN, deviation)
    return edges.outlyingness(depth.edges[GIVEN], deviation, size)


@kernel(_nrt=False)
def _follow_upheaval(joint: Any, features: Array) -> None:
    """Call this while the scores are still those of each feature alone."""
    disturbance = unrest = 0.0
    for j in range(len(features)):
        feature, scores = features[j], features[j].depth.scores[ALONE]
        if feature.sensor.context:
            disturbance = max(disturbance, context.disturbance(feature, scores))
        elif not feature.excursion.active:
            unrest = max(unrest, context.unrest(scores))
            if feature.excursion.rows:  # It has just ended, and left the averages out of step.
                disturbance = max(disturbance, UPHEAVAL_SCORES[0])
    joint.upheaval = max(disturbance, context.go_on(joint.upheaval, unrest))
    # What follows a new context goes to levels that the window must first take in.
    news = context.news(features) if joint.upheaval else context.NO_NEWS
    for j in range(len(features) if news else 0):
        feature, scores = features[j], features[j].depth.scores[ALONE]
        moved = not feature.sensor.context and (context.unrest(scores) > 1 or scores[VALUE] > 1)
        if moved or news == context.NEW_STATE:
            wait(feature.depth, (context.STRETCHES_TO_LEARN + 1) * STRETCH_ROWS, 0)


@kernel(_nrt=False)
def combined(scores: Any) -> float:
    """The mean of the four highest."""
    a = b = c = d = np.float32(0)
    for kind in range(len(scores)):
        for view in range(VIEWS):
            score = scores[kind, view]
            a, score = max(a, score), min(a, score)
            b, score = max(b, score), min(b, score)
            c, d = max(c, score), max(d, min(c, score))
    return (np.float64(a) + b + c + d) / 4


@kernel(_nrt=False, forceinline=True)
def wait(depth: Any, slow_rows: float, fast_rows: float) -> None:
    """Leave views out for some rows, until the window has caught up with a change."""
    depth.slow_wait = max(depth.slow_wait, int(slow_rows))
    depth.fast_wait = max(depth.fast_wait, int(fast_rows))


@kernel(_nrt=False, forceinline=True)
def count_down(depth: Any) -> None:
    depth.slow_wait, depth.fast_wait = max(depth.slow_wait - 1, 0), max(depth.fast_wait - 1, 0)
