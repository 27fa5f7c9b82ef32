"""Whether a right rewrite is worth making."""

from collections.abc import Sequence

from ir.encoding.abilities import is_short
from ir.encoding.operands import literals
from ir.opcodes import find_opcode
from ir.program import Instruction
from ir.target import Gfx


def _literal_count(instruction: Instruction, gfx: Gfx) -> int:
    opcode = find_opcode(instruction.opcode)
    return len(literals(instruction, opcode, gfx)) if opcode.typed else 0


def adds_no_literal(old: Instruction, new: Sequence[Instruction], gfx: Gfx) -> bool:
    """A literal rules out SDWA, DPP and, before GFX10, VOP3. So it goes in last."""
    return _literal_count(new[-1], gfx) <= _literal_count(old, gfx)


def needs_literal(old: Instruction, new: Sequence[Instruction], gfx: Gfx) -> bool:
    """Whether the last operand would be a literal in any case."""
    last = new[-1]
    return 2 in literals(last, find_opcode("v_fma_f16" if last.opcode.endswith("16") else "v_fma_f32"), gfx)


def frees_short_encoding(old: Instruction, new: Sequence[Instruction], gfx: Gfx) -> bool:
    """VOP2 and VOPC take a scalar or a literal only as their first operand."""
    first, second, *_ = new[-1].operands
    is_plain = not (old.omod or old.clamp or first.has_modifiers or second.has_modifiers)
    return is_plain and is_short(find_opcode(old.opcode)) and second.is_vgpr and not old.operands[1].is_vgpr


def fma_is_fast(old: Instruction, new: Sequence[Instruction], gfx: Gfx) -> bool:
    """Before GFX9 most chips run v_fma_f32 at a fraction of the rate of a multiply."""
    return gfx >= Gfx.GFX9 or new[-1].opcode != "v_fma_f32"
