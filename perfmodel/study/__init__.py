"""Scenario files, one run, and its result."""
