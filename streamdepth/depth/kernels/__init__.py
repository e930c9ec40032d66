"""Kernels behind the depth of points in a data set."""
