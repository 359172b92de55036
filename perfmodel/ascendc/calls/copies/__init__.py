"""Copies, fills and atomics."""

from perfmodel.ascendc.calls.copies import atomics, blocks, fills, fractals, padded, slices

__all__ = ["atomics", "blocks", "fills", "fractals", "padded", "slices"]
