"""What `consume` and `watch` share: the probes, the metrics and the page."""
