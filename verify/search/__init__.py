"""Finds proofs, and inputs on which a pair may differ."""
