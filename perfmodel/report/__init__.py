"""Results as terminal tables, plots and files."""
