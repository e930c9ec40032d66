"""The stages of `SeriesMonitor`."""
