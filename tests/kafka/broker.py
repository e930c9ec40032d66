"""A real Apache Kafka broker on loopback, for the tests and the benchmark."""

import atexit
import base64
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from confluent_kafka import IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from streamdepth.kafka.errors import is_permanent

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamdepth"
JARS = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
MISSING = "a real broker needs Java 17 and Maven on the PATH"
USERNAME, PASSWORD = "scorer", "right-horse-battery"
_PORTS = range(21_000, 32_768)  # below those that the system hands out to any socket

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.bootstrap.servers=127.0.0.1:{controller}
listeners=PLAINTEXT://127.0.0.1:{plain},LOGIN://127.0.0.1:{login},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,LOGIN:SASL_SSL,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
listener.name.login.sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.login.oauthbearer.sasl.jaas.config=\
org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
unsecuredLoginStringClaim_sub="broker";
listener.name.login.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{username}="{password}";
listener.name.login.ssl.keystore.location={folder}/keys.p12
listener.name.login.ssl.keystore.password={password}
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
log.dirs={folder}/data
log.index.size.max.bytes=1048576
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=250
group.coordinator.append.linger.ms=0
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.retention.ms=-1
log.cleaner.backoff.ms=250
log.cleaner.dedupe.buffer.size=8388608
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
"""


def available():
    return bool(shutil.which("java") and (JARS.is_dir() or shutil.which("mvn")))


def wait_for(condition, what, seconds=300):
    """The condition's first true value. The limit is generous: it only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def answers(request):
    """The results of an admin request, asked again while a leader or a coordinator is starting."""

    def attempt():
        try:
            return [{asked: future.result() for asked, future in request().items()}]
        except KafkaException as error:
            if is_permanent(error):
                raise

    return wait_for(attempt, "the broker to answer")[0]


def free_ports(count):
    """Ports that stay free however late their server starts, or starts again."""
    return list(islice(filter(_claim, _PORTS), count))


def _claim(port):
    """Holding the UDP port of that number keeps other test processes from choosing it."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    try:
        claim.bind(("127.0.0.1", port))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
    except OSError:
        claim.close()
        return False
    atexit.register(claim.close)
    return True


def _fetch_jars():
    if JARS.is_dir():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        pom = shutil.copy(POM, folder)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
        if not JARS.is_dir():  # Another test process may have fetched them meanwhile.
            Path(folder, "jars").rename(JARS)


def _make_certificate(path):
    keytool = ["keytool", "-keystore", path.with_name("keys.p12"), "-storepass", PASSWORD]
    for action in (
        ["-genkeypair", "-keyalg", "EC", "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1"],
        ["-exportcert", "-rfc", "-file", path],
    ):
        subprocess.run([*keytool, *action], check=True, capture_output=True)


class Node:
    """One Kafka process, which keeps its data from one start to the next."""

    def __init__(self, folder, properties, java_options):
        self.java = ["java", *java_options, "-XX:+UseSerialGC", "-cp", f"{JARS}/*"]
        self.log = Path(folder, "broker.log")
        self.process = None
        self._properties = Path(folder, "server.properties")
        self._properties.write_text(properties)

    def format(self, cluster_id, *flags):
        _fetch_jars()
        tool = ["kafka.tools.StorageTool", "format", *flags, f"--cluster-id={cluster_id}"]
        subprocess.run([*self.java, *tool, "-c", self._properties], check=True, capture_output=True)

    def start(self):
        with self.log.open("ab") as log:
            command = [*self.java, "kafka.Kafka", self._properties]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()


def new_cluster_id():
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Administered:
    """What the tests ask of one broker or of several, through `servers` and `admin`."""

    def settings(self, **more):
        return {"bootstrap.servers": self.servers, "log_level": 0, **more}

    def create_topic(self, name, partitions, config=None):
        def created():
            new = NewTopic(name, partitions, config=config or {})
            error = self.admin.create_topics([new])[name].exception()
            # A broker that was frozen, or starved, is left out until its next heartbeat.
            assert error is None or "fenced" in str(error), error
            return error is None

        wait_for(created, "a broker that takes topics")
        wait_for(lambda: self.partitions(name) == partitions, f"topic {name}")
        self.ends(name)  # Partitions are listed a moment before they have leaders.

    def alter_topic(self, name, setting, value):
        change = ConfigEntry(setting, value, incremental_operation=AlterConfigOpType.SET)
        topic = ConfigResource(ResourceType.TOPIC, name, incremental_configs=[change])
        self.admin.incremental_alter_configs([topic])[topic].result()
        wait_for(lambda: self.topic_setting(name, setting) == value, f"{setting} of {name}")
        self._let_changes_take_effect()

    def allow(self, rights):
        """Give the login each (resource type, prefix of the name, operation)."""
        user, allow = f"User:{USERNAME}", AclPermissionType.ALLOW
        bindings = [
            AclBinding(kind, name, "prefixed", user, "*", operation, allow)
            for kind, name, operation in rights
        ]
        answers(lambda: self.admin.create_acls(bindings))
        self._let_changes_take_effect()

    def _let_changes_take_effect(self):
        """A broker confirms a change before it obeys it, but applies changes in their order."""
        self.create_topic(f"later-{uuid.uuid4().hex}", 1)

    def topic_setting(self, name, setting):
        topic = ConfigResource(ResourceType.TOPIC, name)
        return answers(lambda: self.admin.describe_configs([topic]))[topic][setting].value

    def partitions(self, name):
        topic = self.admin.list_topics(timeout=30).topics.get(name)
        return len(topic.partitions) if topic else 0

    def ends(self, name):
        """The end offset of each partition, open transactions included."""

        def request():
            numbers = range(self.partitions(name))  # which also tells the client of new leaders
            asked = {TopicPartition(name, number): OffsetSpec.latest() for number in numbers}
            return self.admin.list_offsets(asked, isolation_level=IsolationLevel.READ_UNCOMMITTED)

        ends = {place.partition: end.offset for place, end in answers(request).items()}
        return ends if min(ends.values(), default=0) >= 0 else self.ends(name)


class Broker(Administered):
    """One node in KRaft mode, with a plain listener and one that asks for TLS and a login."""

    def __init__(self, folder, java_options=("-Xmx512m", "-XX:TieredStopAtLevel=1")):
        plain, login, controller = free_ports(3)
        self.servers = f"127.0.0.1:{plain}"
        self.login_servers = f"127.0.0.1:{login}"
        self.certificate = Path(folder, "broker.pem")
        ports = {"plain": plain, "login": login, "controller": controller}
        properties = PROPERTIES.format(folder=folder, username=USERNAME, password=PASSWORD, **ports)
        self._node = Node(folder, properties, java_options)

    def __enter__(self):
        _make_certificate(self.certificate)
        self._node.format(new_cluster_id(), "--standalone")
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        self._node.start()
        self.admin = AdminClient(self.settings(**{"reconnect.backoff.max.ms": 200}))
        try:
            wait_for(self._is_up, "the broker to start")
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._node.kill()

    @contextmanager
    def frozen(self):
        self._node.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._node.process.send_signal(signal.SIGCONT)
            self._let_changes_take_effect()  # so that the next test finds it at work

    def _is_up(self):
        assert self._node.running, self._node.log.read_text()[-3000:]
        try:
            return bool(self.admin.list_topics(timeout=0.5).brokers)
        except KafkaException:
            return False
