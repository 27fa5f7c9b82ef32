"""The real driver: `capture` and `hunt`."""
