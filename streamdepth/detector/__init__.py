"""`DepthDetector` and `DepthMonitor`: depth in a window of independent rows."""
