"""What NIR's ALU opcodes mean, as functions on terms."""
