"""Flat files as people save them: read as text, then typed by the role of each column."""
