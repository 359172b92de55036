"""The parts of `sweep` and `tune`."""
