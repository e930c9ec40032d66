"""A long seeded run of worker and broker faults, on three real brokers with replication 3.

    python benchmarks/kafka_faults.py [--faults 200] [--seed 0] [--logs FOLDER]

It prints each fault as it ends, and exits with 1 unless the committed output equals an undisturbed
run's and flowed again within a minute of each fault. Needs Java 17, Maven and about an hour.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.kafka.cluster import ThreeBrokers
from tests.kafka.trial import ROLES, Trial
from tests.kafka.workload import PARTITIONS

LIMIT_SECONDS = 60
# Shorter than the service's own, so that the workers' deaths do not take hours to notice.
TIMEOUTS = {
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 500,
    "transaction.timeout.ms": 10_000,
}
STEPS = ["verdicts produced", "verdicts offsets sent", "verdicts committed", "model produced"]
STEPS += ["checkpoint offsets sent", "checkpoint committed", "restore"]
KINDS = {
    "worker killed": 15,
    "worker stopped": 22,
    "worker killed at a step": 15,
    "worker frozen": 15,
    "broker killed": 11,
    "broker rolled": 11,
    "broker killed in a restore": 4,
    "broker rolled in a restore": 4,
    "two brokers down": 3,
}


def inflict(trial, kind, choose):
    """The fault's particulars, and the seconds until the output flowed again."""
    worker = choose.randrange(2)
    if kind.startswith("broker"):
        role, partition = choose.choice(ROLES), choose.randrange(PARTITIONS)
        return role, trial.lose_broker(role, partition, "rolled" in kind, "restore" in kind)
    if kind == "two brokers down":
        spared = choose.randint(1, 3)
        return "for 40 s", trial.lose_two_brokers(spared, lambda: time.sleep(40))
    if kind == "worker frozen":
        seconds = choose.choice([1, 4, 8, 12])
        return f"for {seconds} s", trial.freeze_worker(worker, seconds)
    how = {"worker killed": "kill", "worker stopped": "stop"}.get(kind) or choose.choice(STEPS)
    return how, trial.replace_worker(worker, how)


def run(folder, faults, seed):
    choose, delays = random.Random(seed), defaultdict(list)
    with ThreeBrokers(folder) as cluster:
        cluster.share_classes()
        with Trial(cluster, folder, client=TIMEOUTS) as trial:
            for number in range(1, faults + 1):
                (kind,) = choose.choices(list(KINDS), list(KINDS.values()))
                detail, seconds = inflict(trial, kind, choose)
                delays[kind].append(seconds)
                print(
                    f"{time.strftime('%X')} {number:3} {kind} ({detail}): flowing after "
                    f"{seconds:.1f} s, load {os.getloadavg()[0]:.1f}",
                    flush=True,
                )
            found, expected = trial.results()
    print("\n| Fault | Times | Seconds until output flows: median | Most |\n|---|--:|--:|--:|")
    for kind, seconds in sorted(delays.items()):
        median = statistics.median(seconds)
        print(f"| {kind} | {len(seconds)} | {median:.1f} | {max(seconds):.1f} |")
    print(
        f"\n{len(found[0]):,} verdicts, {len(found[1]):,} dead letters and "
        f"{len(found[2]):,} events, which "
        f"{'equal' if found == expected else 'DIFFER FROM'} those of an undisturbed run."
    )
    return found == expected and max(map(max, delays.values())) <= LIMIT_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, help="an empty folder in which to keep every log")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not run(arguments.logs or Path(scratch), arguments.faults, arguments.seed))
