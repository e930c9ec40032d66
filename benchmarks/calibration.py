"""False-alarm rates on clean data, and recall on polluted data, with the default monitor."""

import numpy as np
from common import table

from streamdepth import DepthMonitor

ROWS = 100_000
WIDTHS = (1, 2, 10, 50)
CLEAN = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "t(3)": lambda rng, size: rng.standard_t(3, size),
    "log-normal": lambda rng, size: rng.lognormal(size=size),
    "counts, mean 3": lambda rng, size: rng.poisson(3, size),
    "counts, mean 0.3": lambda rng, size: rng.poisson(0.3, size),
    "binary, 30%": lambda rng, size: rng.random(size) < 0.3,
    "binary, 2%": lambda rng, size: rng.random(size) < 0.02,
    "half normal, half binary at 5%": lambda rng, size: np.where(
        np.arange(size[1]) % 2, rng.standard_normal(size), rng.random(size) < 0.05
    ),
}


def alerts(values: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    verdicts = DepthMonitor(false_alarm_rate=rate).observe_many(values)
    return verdicts.anomaly, verdicts.status == "ok"


def clean_cell(name: str, width: int) -> str:
    values = CLEAN[name](np.random.default_rng(width), (ROWS, width))
    ratios = []
    for rate in (0.01, 0.001, 0.0001):
        anomaly, judged = alerts(values, rate)
        ratios.append(f"{anomaly[judged].mean() / rate:.2f}")
    return " / ".join(ratios)


def polluted_cell(name: str, share: float, distance: float, layout: str, width: int) -> str:
    rng = np.random.default_rng(width)
    values = CLEAN[name](rng, (ROWS // 5, width))
    polluted = rng.random(len(values)) < share
    directions = rng.standard_normal((1 if layout == "clustered" else polluted.sum(), width))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    values[polluted] += distance * values.std() * directions
    anomaly, judged = alerts(values, 0.01)
    return f"{anomaly[polluted & judged].mean():.2f}, {anomaly[~polluted & judged].mean():.2%}"


def main() -> None:
    widths = [f"{width} features" for width in WIDTHS]
    table(
        ["Alarm rate over 0.01 / 0.001 / 0.0001", *widths],
        ([name, *(clean_cell(name, width) for width in WIDTHS)] for name in CLEAN),
    )
    cases = [("normal", 0.05, distance, "scattered") for distance in (15, 10, 8, 6)]
    cases += [("normal", 0.05, distance, "clustered") for distance in (15, 10)]
    cases += [("normal", 0.2, 15, "scattered"), ("normal", 0.2, 15, "clustered")]
    cases += [("t(3)", 0.05, 15, "scattered"), ("log-normal", 0.05, 15, "scattered")]
    table(
        ["Recall, false alarms at 0.01", *widths],
        (
            ["{}, {:.0%} at {} SD, {}".format(*case), *(polluted_cell(*case, w) for w in WIDTHS)]
            for case in cases
        ),
    )


if __name__ == "__main__":
    main()
