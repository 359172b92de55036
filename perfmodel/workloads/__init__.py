"""Whole models and profiles, as lists of the library's operators."""
