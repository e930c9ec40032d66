"""Prometheus as a source of rows: its history, and the steps that follow."""
