"""Rows in the order of time, whatever their order in the input."""
