"""Certificates as files: the search's answers are written down, and later given to the kernel again."""
