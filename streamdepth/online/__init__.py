"""The streaming models. Nothing outside this package imports river."""
