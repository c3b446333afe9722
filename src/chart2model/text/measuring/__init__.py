"""Measurements from prose and from lab tables."""
