"""A real Schema Registry on loopback: Apicurio, through its Confluent-compatible API."""

import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from tests.kafka.broker import CACHE, free_ports, wait_for
from tests.kafka.job import get

NAME, VERSION = "apicurio-registry-app", "2.3.1.Final"
HOME = CACHE / f"{NAME}-{VERSION}"
API = "/apis/ccompat/v6"


def _fetch():
    if HOME.is_dir():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        artifact = f"-Dartifact=io.apicurio:{NAME}:{VERSION}:tar.gz:all"
        command = ["mvn", "-q", "-B", "dependency:copy", artifact, "-DoutputDirectory=."]
        subprocess.run(command, cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(Path(folder, "app"))
        Path(folder, "app").rename(HOME)


class Registry:
    """It keeps its schemas in memory, so an outage is a frozen process, not a killed one."""

    def __init__(self, folder):
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}{API}"
        self.client = SchemaRegistryClient({"url": self.url})
        self._log = Path(folder, "registry.log")

    def __enter__(self):
        _fetch()
        java = ["java", "-Xmx400m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        address = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={self.port}"]
        command = [*java, *address, "-jar", HOME / f"{NAME}-{VERSION}-runner.jar"]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._log.parent)
        try:
            wait_for(self._is_up, "the registry to start")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def register(self, subject, schema, kind="AVRO", references=()):
        """The five bytes with which a record of this schema begins."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        return self.client.register_schema(subject, Schema(text, kind, list(references))).to_bytes(
            5
        )

    def _is_up(self):
        assert self.process.poll() is None, self._log.read_text()[-3000:]
        return get(self.port, f"{API}/subjects")[0] == 200
