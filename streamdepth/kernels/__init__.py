"""Compiled loops over arrays. Nothing outside this package imports numba."""
