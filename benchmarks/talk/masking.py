"""2. Projection against halfspace and simplicial volume depth, with masking anomalies."""

from functools import partial

import numpy as np
from common import (
    Result,
    cluster,
    draw_plane,
    mean_and_error,
    normal,
    panels,
    purity,
    ring,
    roc_auc,
)

from streamdepth import depth

REPEATS = 30
NOTIONS = {
    "Projection": depth.projection,
    "Halfspace": depth.halfspace,
    "Simplicial volume": depth.simplicial_volume,
}
# The talk does not say where its masking anomalies lie.
MASKS = {
    "none": None,
    "all around": partial(ring, inner=3.5, outer=7),
    "behind the cluster": partial(ring, inner=5, outer=10, arc=90),
}


def sample(random, mask):
    groups = {"normal": normal(random, 90), "cluster": cluster(random, 10)}
    return groups | ({"masking": mask(random, 25)} if mask else {})


def grade(notion, groups):
    """How the cluster ranks against the normal rows; the masking anomalies only pollute."""
    data = np.vstack(list(groups.values()))
    usual, clustered = notion(groups["normal"], data), notion(groups["cluster"], data)
    return purity(usual, clustered), roc_auc(usual, clustered)


def run(random):
    table = [["Masking anomalies", *NOTIONS]]
    figure, grid = panels(len(MASKS), len(NOTIONS))
    for (design, mask), row in zip(MASKS.items(), grid, strict=True):
        samples = [sample(random, mask) for _ in range(REPEATS)]
        table.append([design])
        for (name, notion), axes in zip(NOTIONS.items(), row, strict=True):
            purities, areas = np.transpose([grade(notion, groups) for groups in samples])
            table[-1].append(f"{mean_and_error(purities)}, {areas.mean():.3f}")
            depth_of = partial(notion, data=np.vstack(list(samples[0].values())))
            draw_plane(axes, f"{name}\nmasking: {design}", depth_of, samples[0])
    return Result({"2. Finding the cluster (purity, ROC AUC)": table}, {"masking": figure})
