"""Searches of the design space: `sweep` and `tune`."""
