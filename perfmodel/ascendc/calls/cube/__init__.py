"""The cube: loads of fractals, Mmad and FixPipe."""

from perfmodel.ascendc.calls.cube import fixpipe, images, loads, mmad

__all__ = ["fixpipe", "images", "loads", "mmad"]
