"""A pair in the forms that Mesa takes: a test for src/amd/compiler/tests, and the text of a bug report."""
