"""Retention: what `ingest prune` may remove, and its removal."""
