"""Inputs, and running programs on them."""
