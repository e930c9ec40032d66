"""What all monitors share: their protocol, features, times and verdicts."""
