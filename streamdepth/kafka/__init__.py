"""The Kafka service. Nothing outside this package imports confluent_kafka."""
