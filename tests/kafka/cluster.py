"""Three real brokers on loopback, with three replicas of everything."""

import time
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.kafka.broker import Administered, Node, free_ports, new_cluster_id, wait_for

PROPERTIES = """
process.roles=broker,controller
node.id={number}
controller.quorum.voters={voters}
listeners=PLAINTEXT://127.0.0.1:{plain},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
log.dirs={folder}/data
log.index.size.max.bytes=1048576
auto.create.topics.enable=false
default.replication.factor=3
min.insync.replicas=2
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.dedupe.buffer.size=8388608
broker.heartbeat.interval.ms=1000
leader.imbalance.check.interval.seconds=30
"""
SMALL_JVM = ["-Xmx320m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
GROUP_COORDINATOR, TRANSACTION_COORDINATOR = "__consumer_offsets", "__transaction_state"


class ThreeBrokers(Administered):
    """Each node is a controller too, so with two of them down there is no quorum either."""

    def __init__(self, folder):
        ports = free_ports(6)
        plain, controllers = dict(enumerate(ports[:3], 1)), dict(enumerate(ports[3:], 1))
        self.servers = ",".join(f"127.0.0.1:{port}" for port in plain.values())
        voters = ",".join(f"{number}@127.0.0.1:{port}" for number, port in controllers.items())
        self.nodes, self._archive = {}, Path(folder, "classes.jsa")
        for number in plain:
            (own := Path(folder, f"node-{number}")).mkdir()
            properties = PROPERTIES.format(
                number=number,
                voters=voters,
                folder=own,
                plain=plain[number],
                controller=controllers[number],
            )
            self.nodes[number] = Node(own, properties, SMALL_JVM)

    def __enter__(self):
        cluster_id = new_cluster_id()
        try:
            for node in self.nodes.values():
                node.format(cluster_id)
            self.heal()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for node in self.nodes.values():
            node.kill()

    def share_classes(self):
        """Make later starts cheaper, at the price of two now."""
        node = self.nodes[1]
        node.kill()
        node.java.insert(1, f"-XX:ArchiveClassesAtExit={self._archive}")
        self.heal()
        self.shut_down(1)
        del node.java[1]
        for node in self.nodes.values():
            node.java.insert(1, f"-XX:SharedArchiveFile={self._archive}")
        self.heal()

    def shut_down(self, number):
        """As in a rolling restart: the broker hands its partitions over first."""
        self.nodes[number].process.terminate()
        self.nodes[number].process.wait(300)

    def heal(self):
        """Start the nodes that are down, and wait until every replica is in sync."""

        def whole():
            for node in self.nodes.values():
                if not node.running:  # One that finds no quorum for a minute gives up.
                    node.start()
            time.sleep(0.5)
            if (found := self._metadata()) is None or len(found.brokers) < len(self.nodes):
                return False
            partitions = [p for topic in found.topics.values() for p in topic.partitions.values()]
            return all(p.leader > 0 and len(p.isrs) == len(p.replicas) for p in partitions)

        wait_for(whole, "three brokers in sync", seconds=600)

    def leader(self, topic, partition=0):
        """Each internal topic has one partition, whose leader is that coordinator."""

        def known():
            found = self._metadata()
            return found and max(0, found.topics[topic].partitions[partition].leader)

        return wait_for(known, f"a leader of {topic}")

    def _metadata(self):
        self.admin = AdminClient(self.settings())  # An old one may wait for a broker that left.
        try:
            return self.admin.list_topics(timeout=3)
        except KafkaException:
            return None
