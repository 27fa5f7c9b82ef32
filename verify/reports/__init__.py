"""What `wavecheck check` makes of its results, besides printing each."""
