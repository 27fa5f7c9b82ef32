"""What each NIR opcode computes. `emu.isa.semantics.SEMANTICS` imports this package when it is first asked for one."""

from emu.isa.semantics import Semantics
from emu.nir.ops import arithmetic, bitwise, compare, convert, integer, pack, transcendental, vector  # noqa: F401
from emu.nir.registry import MEANINGS
from ir.nir.opcodes import decode_name


def semantics_of(name: str) -> Semantics | None:
    """For a name such as `nir_fadd_f32`."""
    found = decode_name(name)
    return MEANINGS[found[0].name] if found else None
