"""Plumbing that knows nothing of chips or kernels: errors, schemas and files."""
