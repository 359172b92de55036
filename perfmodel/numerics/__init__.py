"""Number formats, MX groups and memory layouts."""
