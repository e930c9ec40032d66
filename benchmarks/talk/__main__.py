"""Run the six experiments of the talk; write their figures and tables to a folder."""

import argparse
from pathlib import Path

import approximation
import explanation
import extrapolation
import masking
import numpy as np
import robustness
import rules
from threadpoolctl import threadpool_limits

EXPERIMENTS = dict(
    enumerate([rules, masking, robustness, extrapolation, explanation, approximation], start=1)
)


def main():
    parser = argparse.ArgumentParser(prog="python benchmarks/talk", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=int, nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    tables = []
    for number in arguments.only:
        # A generator each, so that an experiment gives the same figures when it runs alone.
        with threadpool_limits(1):
            result = EXPERIMENTS[number].run(np.random.default_rng([arguments.seed, number]))
        for name, figure in result.figures.items():
            figure.savefig(arguments.output / f"{number}-{name}.png", dpi=110)
        tables.append(result.markdown())
        print(tables[-1], flush=True)
    (arguments.output / "tables.md").write_text("\n".join(tables), encoding="utf-8")


main()
