"""Depth's own pictures, drawn with Matplotlib for the report and for `streamdepth.plots`."""
