"""Simulated pumps, with one reading a second from each.

python feed.py                 prints two healthy hours as CSV
python feed.py SERVERS TOPIC   writes to Kafka until stopped, with a leak every half hour
"""

import csv
import json
import math
import random
import sys
import time
from datetime import UTC, datetime
from itertools import count

from confluent_kafka import Producer

PUMPS = ["pump-1", "pump-2", "pump-3", "pump-4"]
HISTORY_SECONDS = 7200
LEAKING_PUMP, LEAK_SECONDS, LEAK_EVERY = "pump-3", range(120, 270), 1800
LEAK_BAR = 1.0

# sensor -> (level, change with the load, noise)
SENSORS = {"flow": (120, 3, 1), "pressure": (4, 0.1, 0.03), "current": (18, 0.4, 0.12)}


def readings(second, leak=False):
    """Each pump's record at a Unix time."""
    for pump in PUMPS:
        noise = random.Random(f"{pump} {second}")
        load = math.sin(2 * math.pi * second / 300) + noise.gauss(0, 0.3)
        values = {
            sensor: level + slope * load + noise.gauss(0, spread)
            for sensor, (level, slope, spread) in SENSORS.items()
        }
        if leak and pump == LEAKING_PUMP:
            values["pressure"] -= LEAK_BAR
        when = datetime.fromtimestamp(second, UTC).isoformat()
        yield {"time": when, "pump": pump} | {name: round(x, 3) for name, x in values.items()}


def write_history(file, until):
    writer = csv.DictWriter(file, ["time", "pump", *SENSORS])
    writer.writeheader()
    for second in range(until - HISTORY_SECONDS, until):
        writer.writerows(readings(second))


def produce(servers, topic, start):
    producer = Producer({"bootstrap.servers": servers})
    for second in count(start):
        time.sleep(max(0, second - time.time()))
        for record in readings(second, leak=(second - start) % LEAK_EVERY in LEAK_SECONDS):
            producer.produce(topic, json.dumps(record), record["pump"])
        producer.flush()


if __name__ == "__main__":
    if sys.argv[1:]:
        produce(*sys.argv[1:], start=int(time.time()))
    else:
        write_history(sys.stdout, until=int(time.time()))
