"""Applies rules to programs."""
