"""Machine code, read from the disassembly in a driver's log."""
