"""Tags against a gold standard."""
