"""Slow twins, straight from the definitions. Those that decide ties take whole numbers."""

import math
from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
from scipy.optimize import linprog


def determinant(rows):
    if not rows:
        return 1
    minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors))


def normal(edges, d):
    rows = np.asarray(edges).tolist()
    return np.array(
        [(-1) ** j * determinant([row[:j] + row[j + 1 :] for row in rows]) for j in range(d)]
    )


def _fewest(vectors):
    """The fewest of the non-zero vectors on one side of a hyperplane that meets none of them."""
    if not len(vectors):
        return 0
    rank = np.linalg.matrix_rank(vectors)
    for kept in combinations(range(vectors.shape[1]), rank):
        if np.linalg.matrix_rank(vectors[:, kept]) == rank:
            break
    vectors, counts = vectors[:, kept], []
    for subset in combinations(vectors, rank - 1):
        if (heights := vectors @ normal(subset, rank)).any():
            sides = min((heights > 0).sum(), (heights < 0).sum())
            counts.append(sides + _fewest(vectors[heights == 0]))
    return min(counts)


def halfspace(z, data):
    apart = (data != z).any(axis=1)
    return ((~apart).sum() + _fewest(data[apart] - z)) / len(data)


def in_hull(z, rows):
    return halfspace(z, np.array(rows).reshape(-1, len(z))) > 0 if len(rows) else False


def simplicial(z, data):
    return np.mean([in_hull(z, corners) for corners in combinations(data, len(z) + 1)])


def simplicial_volume(z, data):
    volumes = [abs(np.linalg.det(np.array(rows) - z)) for rows in combinations(data, len(z))]
    spread = np.sqrt(np.linalg.det(np.atleast_2d(np.cov(data.T))))
    return 1 / (1 + np.mean(volumes) / math.factorial(len(z)) / spread)


def majority(z, data):
    votes = []
    for base, *others in combinations(data, len(z)):
        if (u := normal([row - base for row in others], len(z))).any():
            major = [side for side in (u, -u) if 2 * ((data - base) @ side >= 0).sum() >= len(data)]
            votes.append(any((z - base) @ side >= 0 for side in major))
    return np.mean(votes)


def lens(z, data):
    def square(v):
        return sum(x * x for x in v.tolist())

    pairs = combinations(data, 2)
    return np.mean([max(square(z - a), square(z - b)) < square(a - b) for a, b in pairs])


def convex_hull_peeling(z, data):
    rows, layers = list(map(tuple, data.tolist())), 0
    while len(rows) > len(z) + 1 and in_hull(z, rows):
        layers, distinct = layers + 1, set(rows)
        for row in distinct:
            if not in_hull(np.array(row), list(distinct - {row})):
                rows.remove(row)
    return layers / len(data)


def zonoid(z, data):
    costs = -np.ones(len(data))
    return -linprog(costs, A_eq=(data - z).T, b_eq=np.zeros(len(z)), bounds=(0, 1)).fun / len(data)


def _median(values):
    values = sorted(values)
    return Fraction(values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


def _ratio_depth(gap, scale):
    return 1.0 if gap <= 0 else float(scale / (scale + gap))


def _normals(vectors, d):
    """Each direction, and its opposite, that is at right angles to d - 1 of the vectors."""
    found = (normal(subset, d) for subset in combinations({*map(tuple, vectors)}, d - 1))
    return {
        tuple((sign * u // np.gcd.reduce(u)).tolist()) for u in found if u.any() for sign in (1, -1)
    }


def _projected(z, data, u):
    *line, value = (np.vstack([data, z]).astype(object) @ np.array(u, dtype=object)).tolist()
    centre = _median(line)
    return value - centre, [y - centre for y in line]


def _ties(data):
    """Vectors at right angles to which two projections, or two deviations, can be equal."""
    pairs = list(combinations(data, 2))
    centres = [2 * row for row in data] if len(data) % 2 else [a + b for a, b in pairs]
    ties = [a - b for a, b in pairs] + [a + b - c for (a, b), c in product(pairs, centres)]
    return [*ties, *np.eye(data.shape[1], dtype=int)]


def projection(z, data):
    directions = np.array(list(_normals(_ties(data), len(z))) if len(z) > 1 else [[1]])
    lines = directions @ data.T
    centres = np.median(lines, axis=1)
    gaps, scales = abs(directions @ z - centres), np.median(abs(lines - centres[:, None]), axis=1)
    return min(map(_ratio_depth, gaps, scales))


def asymmetric_projection(z, data):
    """In one or two dimensions: at each change of order, and a hair to either side of it."""
    normals = _normals([a - b for a, b in combinations(data, 2)] + [[1] * len(z)], len(z))
    if len(z) == 2:
        normals = [(x * 10**20 - s * y, y * 10**20 + s * x) for x, y in normals for s in (-1, 0, 1)]
    projected = (_projected(z, data, u) for u in normals)
    return min(
        _ratio_depth(gap, _median([y for y in line if y > 0] or [0])) for gap, line in projected
    )


def _weights(notion, a, n):
    """Rising weights, as exact fractions of the float `a`."""
    a = Fraction(a)
    if notion == "geometrical":
        return [a ** (n - j) for j in range(1, n + 1)]
    shares = [math.prod(max(0, 1 - 1 / (a * i)) for i in range(j + 1, n + 1)) for j in range(n + 1)]
    return np.diff(shares).tolist()


def _weighted_mean_depth(notion, z, data):
    """Every facet of a region is at right angles to d - 1 differences of rows."""
    n, d = data.shape
    differences = [a - b for a, b in permutations(data, 2)] + list(np.eye(d, dtype=int))
    gaps = np.unique(np.sort(np.array(list(_normals(differences, d))) @ (data - z).T), axis=0)
    if (gaps[:, -1] < 0).any():
        return 0.0
    low, high = 0.0 if notion == "geometrical" else 1 / n, 1.0
    for _ in range(40):
        weights = np.array(_weights(notion, (low + high) / 2, n), dtype=float)
        inside = (gaps @ weights >= 0).all()
        low, high = ((low + high) / 2, high) if inside else (low, (low + high) / 2)
    return low


def expected_convex_hull(z, data):
    return _weighted_mean_depth("expected_convex_hull", z, data)


def geometrical(z, data):
    return _weighted_mean_depth("geometrical", z, data)
