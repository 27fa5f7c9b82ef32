"""Targets, float modes, the opcode table, and the open questions about the hardware."""
