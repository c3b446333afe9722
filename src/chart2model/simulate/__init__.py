"""Synthetic data with a known truth. Scores on it are never real accuracy."""
