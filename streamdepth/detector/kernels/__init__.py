"""Kernels behind the streaming models."""
