"""The compiled stages of `SeriesMonitor`. Each declares the records that hold its state."""
