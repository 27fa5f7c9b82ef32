"""How far each opcode is modelled."""

from typing import Literal

from emu.isa.lift import ENDS, MODE_WRITES, NO_EFFECT
from emu.isa.pseudo import MOVES
from emu.isa.semantics import SEMANTICS

Support = Literal["exact", "approximate", "no effect", "unsupported"]


def support(name: str) -> Support:
    """`no effect` is exact too: the instruction changes no value, and is run as that."""
    if name in SEMANTICS:
        return "approximate" if SEMANTICS[name].approximate else "exact"
    if name in MOVES or name in MODE_WRITES or name in ("p_startpgm", "p_unit_test"):
        return "exact"
    return "no effect" if name in NO_EFFECT or name in ENDS else "unsupported"
