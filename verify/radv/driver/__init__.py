"""Compile shaders with a real RADV, which needs no GPU, and keep what ACO prints."""
