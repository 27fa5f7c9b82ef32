"""NIR, the IR from which ACO selects instructions."""
