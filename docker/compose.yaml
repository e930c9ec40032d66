# Apache Kafka, a feed of simulated pumps, and workers.
#   docker compose -f docker/compose.yaml up --build --scale worker=3
name: streamdepth

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports:
      - 127.0.0.1:9092:9092
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 10s
      retries: 12

  input-topic:
    image: apache/kafka:4.1.0
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic readings --partitions 6
    depends_on:
      kafka:
        condition: service_healthy

  feed:
    build: &image
      context: ..
      dockerfile: docker/Dockerfile
    entrypoint: [python, /feed.py, "kafka:19092", readings]
    volumes:
      - ./feed.py:/feed.py:ro
    init: true
    healthcheck:
      disable: true
    depends_on: &topic-exists
      input-topic:
        condition: service_completed_successfully

  worker:
    build: *image
    environment:
      STREAMDEPTH_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
      STREAMDEPTH_INPUT__TIME: step
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    deploy:
      replicas: 2
    depends_on: *topic-exists
