"""Writes simulated pumps to a topic until stopped: python feed.py SERVERS TOPIC"""

import json
import sys
import time

from confluent_kafka import Producer

from streamdepth.kafka import pumps

servers, topic = sys.argv[1:]
producer = Producer({"bootstrap.servers": servers})
for step in pumps.steps():
    for pump, reading in step:
        producer.produce(topic, json.dumps(reading), pump)
    producer.flush()
    time.sleep(0.02)
