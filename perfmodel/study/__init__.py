"""Scenarios, and the studies that are made of them."""
