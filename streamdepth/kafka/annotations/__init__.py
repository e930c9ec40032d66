"""Annotations for a running service, which travel through `kafka.annotation_topic`."""
