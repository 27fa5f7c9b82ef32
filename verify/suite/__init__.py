"""What `pytest verify/` runs: a property test and a proof for each rule."""
