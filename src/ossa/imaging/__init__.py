"""Sampling, pyramids and warps."""
