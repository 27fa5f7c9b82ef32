"""From terms to a solver's answer."""
