"""Cohorts, features and outcomes, worked out from one shard of records at a time."""
