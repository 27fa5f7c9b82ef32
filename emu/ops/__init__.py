"""What each opcode computes. Importing this package fills `emu.semantics.SEMANTICS`."""

from emu.ops import (  # noqa: F401
    arithmetic,
    bitwise,
    compare,
    convert,
    divide,
    dot,
    graphics,
    integer,
    lanes,
    minmax,
    scalar,
    transcendental,
)
