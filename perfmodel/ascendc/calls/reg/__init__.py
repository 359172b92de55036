"""Vector functions on registers."""

from perfmodel.ascendc.calls.reg import accesses, arithmetic, casts, dumps, functions, lanes, masks, unaligned

__all__ = ["accesses", "arithmetic", "casts", "dumps", "functions", "lanes", "masks", "unaligned"]
