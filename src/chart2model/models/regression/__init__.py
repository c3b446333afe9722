"""Regressions: their terms, selection, inference and saved forms."""
