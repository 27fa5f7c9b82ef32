"""What each instruction means, as a function on terms."""
