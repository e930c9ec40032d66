"""`streamdepth watch` as a process, seen as its user sees it."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from tests.kafka.broker import wait_for
from tests.kafka.job import get


class Watch:
    """Runs in a folder, with the same state and file of incidents each time."""

    def __init__(self, folder):
        self.folder, self.state = folder, folder / "watch.state"
        self.incidents = folder / "incidents.jsonl"
        self._log = folder / "watch.log"

    def command(self, tables, *flags):
        config = self.folder / "watch.toml"
        config.write_text(tomli_w.dumps({"metrics": {"port": 0}} | tables))
        files = ["--config", config, "--state", self.state, "--incidents", self.incidents]
        return [sys.executable, "-m", "streamdepth", "watch", *map(str, [*files, *flags])]

    def running(self, tables, *flags):
        return self.started(self.command(tables, *flags))

    def run_to_end(self, tables, *flags, piped=""):
        command = self.command(tables, *flags)
        return subprocess.run(command, input=piped, capture_output=True, text=True, timeout=300)

    @contextmanager
    def started(self, command, **settings):
        """The block ends with a kill, unless `stop` came first."""
        with (
            self._log.open("wb") as log,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=log, cwd=self.folder, bufsize=0, **settings
            ) as self.process,
        ):
            try:
                self.port = int(self.until(lambda: re.search(r" port (\d+)", self.log()))[1])
                yield self
            finally:
                self.process.kill()

    def until(self, condition):
        def met():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, self.log()
            assert "Traceback" not in self.log(), self.log()[:5000]
            return result

        return wait_for(met, "the watch")

    def is_ready(self):
        return get(self.port, "/readyz")[0] == 200

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()

    def log(self):
        return self._log.read_text()

    def events(self):
        text = self.incidents.read_text() if self.incidents.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def story(self):
        return [(event["key"], event["event"]) for event in self.events()]

    def metric(self, name, label="key"):
        """Its values, by one label."""
        return {
            sample.labels.get(label): sample.value
            for family in text_string_to_metric_families(get(self.port, "/metrics")[1])
            for sample in family.samples
            if sample.name == f"streamdepth_{name}"
        }
