"""How a rule is written."""
