"""Rows, the recipes that are fitted to them, and the models that result."""
