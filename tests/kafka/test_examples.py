"""The demonstration and the documented consumer loop."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from itertools import islice

from streamdepth.kafka import pumps
from tests.kafka.broker import wait_for
from tests.kafka.workload import Input
from tests.needs import ROOT


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_demo_finds_each_planted_fault_without_java():
    command = [sys.executable, "-c", "from streamdepth.kafka import demo; demo.run()"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    opened = re.findall(r"(\d\d):(\d\d) +(pump-\d) +opened +(.*)", done.stdout)
    assert len(opened) < 2 * len(pumps.FAULTS)
    for fault in pumps.FAULTS:
        assert any(
            0 <= 60 * int(hour) + int(minute) - fault.start < pumps.FAULT_STEPS
            for hour, minute, pump, text in opened
            if pump == fault.pump and (fault.sensor or "silent") in text
        )
    assert done.stdout.count("closed  recovered") >= len(pumps.FAULTS)
    assert "11,480 verdicts" in done.stdout


def test_the_documented_consumer_loop(job, tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/kafka.md").read_text(), re.DOTALL)
    code = code.replace("localhost:9092", job.broker.servers).replace("readings", job.input)
    readings = [pair for step in islice(pumps.steps(), 500) for pair in step.items()]
    readings[-1][1]["flow"] = 10_000
    job.feed(Input(0, pump.encode(), json.dumps(reading).encode()) for pump, reading in readings)
    printed = tmp_path / "alerts.jsonl"

    def last_alert():
        assert process.poll() is None
        alerts = map(json.loads, printed.read_text().split("\n")[:-1])
        return next((alert for alert in alerts if alert["score"] > 0.99), None)

    with printed.open("w") as stdout, running("-c", code, stdout=stdout) as process:
        alert = wait_for(last_alert, "the alert")
    assert alert["key"] == "pump-8"
    assert next(iter(alert["contributions"])) == "flow"
