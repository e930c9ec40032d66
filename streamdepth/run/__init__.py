"""The one engine under files and Kafka, and what a run tells its user."""
