# From simulated pumps to a page: Kafka, workers, Prometheus, Alertmanager and Grafana.
#   docker compose -f docker/compose.yaml up --build
# pump-3 leaks two minutes after the start, and the `pager` service prints the page.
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
      --create --if-not-exists --topic readings --partitions 2
    depends_on:
      kafka:
        condition: service_healthy

  fit:
    build: &image
      context: ..
      dockerfile: docker/Dockerfile
    entrypoint: [sh, -c]
    command:
      - >-
        python /feed.py > healthy.csv &&
        streamdepth fit healthy.csv --config /worker.toml --output pumps.model
    working_dir: /var/lib/streamdepth
    volumes:
      - ./feed.py:/feed.py:ro
      - ./worker.toml:/worker.toml:ro
      - models:/var/lib/streamdepth
    healthcheck:
      disable: true

  feed:
    build: *image
    entrypoint: [python, /feed.py, "kafka:19092", readings]
    volumes:
      - ./feed.py:/feed.py:ro
    init: true
    healthcheck:
      disable: true
    depends_on: &prepared
      input-topic:
        condition: service_completed_successfully
      fit:
        condition: service_completed_successfully

  worker:
    build: *image
    command: [consume, --config, /worker.toml]
    working_dir: /var/lib/streamdepth
    environment:
      STREAMDEPTH_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    volumes:
      - ./worker.toml:/worker.toml:ro
      - models:/var/lib/streamdepth:ro
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    deploy:
      replicas: 2
    depends_on: *prepared

  prometheus:
    image: prom/prometheus:v2.42.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
    ports:
      - 127.0.0.1:9090:9090

  alertmanager:
    image: prom/alertmanager:v0.25.0
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports:
      - 127.0.0.1:9093:9093

  pager:
    image: python:3.12-slim
    command: [python, /pager.py, 0.0.0.0, "8080"]
    volumes:
      - ./pager.py:/pager.py:ro
    init: true

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/streamdepth.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/streamdepth.json:ro
    ports:
      - 127.0.0.1:3000:3000

volumes:
  models:
