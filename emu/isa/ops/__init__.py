"""What each opcode computes. Importing this package fills `emu.isa.semantics.SEMANTICS`."""

from emu.isa.ops import (  # noqa: F401
    arithmetic,
    bitwise,
    byte_floats,
    compare,
    convert,
    divide,
    dot,
    graphics,
    integer,
    lanes,
    matrix,
    minmax,
    scalar,
    transcendental,
)
