"""The candidates for exact projection depth above two dimensions.

With an odd number of rows, the greatest outlyingness is a vertex of a linear program: an affine
function with median 0 and MAD 1 that is -1, 0 or 1 on d + 1 of the rows.
"""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, dot, project
from streamdepth.depth.kernels.simplices import barycentric
from streamdepth.jit.compiler import kernel


@kernel
def critical_slabs(
    data: Floats, errors: Floats, patterns: Floats, subsets: Ints, slabs: Floats
) -> tuple[int, int]:
    """Affine functions with median 0 and MAD 1 (or 0) that take a pattern's values on a subset.

    Stops before `slabs` could overflow; returns how many it holds and how many subsets are done.
    """
    (n, d), width, found = data.shape, patterns.shape[1], 0
    slopes, heights, weights = np.empty((d + 1, d)), np.empty((d + 1, d)), np.empty((n, d + 1))
    values, counts = np.empty((n, width)), np.empty((4, width), np.int64)
    for done in range(len(subsets)):
        subset = subsets[done]
        if found + width > len(slabs):
            return found, done
        if not barycentric(subset, data, errors, slopes, heights):
            continue
        steep = 0.0
        for k in range(d + 1):
            steep += np.sqrt(dot(slopes[k], slopes[k]))
            for i in range(n):
                weights[i, k] = k == 0
                for j in range(d):
                    weights[i, k] += slopes[k, j] * (data[i, j] - data[subset[0], j])
        project(weights, patterns, values)
        counts[:] = 0
        above, below, outside, inside = counts[0], counts[1], counts[2], counts[3]
        for i in range(n):
            slack, row = errors[i], values[i]
            for k in range(d + 1):
                slack += abs(weights[i, k]) * errors[subset[k]]
            slack *= steep
            for p in range(width):
                above[p] += row[p] > slack
                below[p] += row[p] < -slack
            for p in range(width):
                outside[p] += abs(row[p]) > 1.0 + slack
                inside[p] += abs(row[p]) < 1.0 - slack
        for p in range(width):
            flat = above[p] + below[p] <= n // 2
            if flat or max(above[p], below[p], outside[p], inside[p]) <= n // 2:
                slab = slabs[found]
                for j in range(d):
                    slab[j] = 0.0
                    for k in range(d + 1):
                        slab[j] += patterns[k, p] * slopes[k, j]
                slab[d], slab[d + 1] = dot(slab[:d], data[subset[0]]) - patterns[0, p], not flat
                found += 1
    return found, len(subsets)
