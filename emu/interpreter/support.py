"""How far each opcode is modelled."""

from typing import Literal

from emu.interpreter.interpreter import OWN_OPCODES, WITHOUT_EFFECT
from emu.interpreter.unmodelled import is_opaque
from emu.isa.lift import ENDS, MODE_WRITES
from emu.isa.pseudo import MOVES
from emu.isa.semantics import SEMANTICS

Support = Literal["exact", "approximate", "no effect", "opaque", "unsupported"]


def support(name: str) -> Support:
    """`no effect` is exact too: the instruction changes no value, and is run as that."""
    if name in SEMANTICS:
        return "approximate" if SEMANTICS[name].approximate else "exact"
    if name in MOVES or name in MODE_WRITES or name in OWN_OPCODES:
        return "exact"
    if name in WITHOUT_EFFECT or name in ENDS:
        return "no effect"
    return "opaque" if is_opaque(name) else "unsupported"
