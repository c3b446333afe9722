"""Solvers, spline bases, sampling designs and folds, on plain arrays."""
