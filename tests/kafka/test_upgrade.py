"""A service of the first release, replaced one worker at a time. Its source comes from git."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.kafka.broker import CACHE, wait_for
from tests.kafka.workload import RECORDS
from tests.needs import ROOT, need

FIRST_RELEASE = "8ce3645"


@pytest.fixture
def released():
    """The command and the environment that run it. It is kept, with its compiled kernels."""
    folder = CACHE / FIRST_RELEASE
    if not (folder / "src/streamdepth/state.py").exists():
        command = ["git", "archive", FIRST_RELEASE, "src"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True)
        need(archive.returncode == 0, "the first release is not in this checkout's history")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    return [sys.executable, "-m", "streamdepth"], os.environ | {"PYTHONPATH": str(folder / "src")}


def test_partitions_move_to_a_new_worker_and_back_and_forth(job, undisturbed, released, tmp_path):
    shares = iter(RECORDS[start : start + 800] for start in range(0, len(RECORDS), 800))
    command, environment = released

    def work(members):
        def settled():
            assert old.poll() is None, "the old worker exited"
            held = [len(each.assignment.topic_partitions) for each in job.members()]
            return len(held) == members and all(held)

        wait_for(settled, "the group", seconds=600)  # The old worker compiles first.
        job.feed(next(shares))
        wait_for(lambda: settled() and job.committed() == job.ends(job.input), "the input")

    command = [*command, "consume", "--config", job.configure()]
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as old:
        try:
            work(1)
            for leave in ("stop", "kill"):
                new = job.start()
                work(2)
                getattr(new, leave)()
                if leave == "stop":
                    work(1)
            wait_for(lambda: len(job.members()) == 1, "the killed worker to be missed")
            work(1)
            old.terminate()
            assert old.wait(60) == 0
        finally:
            old.kill()
    assert job.run().log.count("models (DepthMonitor); replaying") == 4
    verdicts, dead_letters = job.result()
    assert verdicts == undisturbed[0]
    assert [each["offset"] for each in dead_letters] == [each["offset"] for each in undisturbed[1]]
    topics = {name for name in job.broker.admin.list_topics(timeout=30).topics if job.group in name}
    assert topics == {job.input, job.output, job.state, job.dead}
