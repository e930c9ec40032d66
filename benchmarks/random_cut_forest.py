"""Amazon's Random Cut Forest as a peer, for peers.py and speed.py. Needs a JDK and Maven."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import normal

WIDTH, WARM_UP, TIMED = 10, 10_000, 20_000


def run_forest(variant, tables):
    """For each table, an array of each row's score, grade and the CPU seconds used so far."""
    with tempfile.TemporaryDirectory() as folder:
        pom = shutil.copy(Path(__file__).with_suffix(".xml"), folder)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True, stdout=subprocess.DEVNULL)
        command = ["java", "-cp", f"{folder}/jars/*", Path(__file__).with_suffix(".java"), variant]
        paths = [f"{folder}/{number}" for number in range(len(tables))]
        for path, values in zip(paths, tables, strict=True):
            # The forest takes no gaps, so a missing reading repeats the one before.
            pd.DataFrame(values).ffill().fillna(0).to_numpy(">f8").tofile(path)
            command += [str(values.shape[1]), path]
        subprocess.run(command, check=True)
        return [np.fromfile(f"{path}.out", ">f8").reshape(-1, 3) for path in paths]


def forest_rates():
    """Rows a CPU second of each variant, once it is warm."""
    values, rates = normal(WARM_UP + TIMED, WIDTH), {}
    names = {"thresholded": "thresholded, shingle 8", "plain": "scores alone, no shingle"}
    for variant, name in names.items():
        used = run_forest(variant, [values])[0][:, 2]
        rates[f"Random Cut Forest, {name}"] = TIMED / (used[-1] - used[WARM_UP - 1])
    return rates
