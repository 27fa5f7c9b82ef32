"""Runs waves."""
