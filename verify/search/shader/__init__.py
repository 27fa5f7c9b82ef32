"""Long programs, with control flow and memory: checked value by value, from cut points."""
