"""What Mesa left unsaid until 2023, as in 22.3. Its stage line gives it away: `compute_cs`, not `SW (CS), HW (…)`."""

from dataclasses import replace

from ir.program import Instruction, Program, RegClass
from ir.target import Gfx

STAGE_LINE = "ACO shader stage:"


def is_old_stage_line(text: str) -> bool:
    return text.startswith(STAGE_LINE) and "SW (" not in text


def modernised(program: Program, gfx: Gfx) -> Program:
    """The program as Mesa 24.3 would print it."""
    lane_mask = RegClass(False, program.wave // 8)

    def respelt(instruction: Instruction) -> Instruction:
        if instruction.dpp and gfx >= Gfx.GFX10:
            return replace(instruction, fetch_inactive=True)
        if instruction.opcode == "p_phi" and [temp.reg_class for temp in instruction.writes()] == [lane_mask]:
            return replace(instruction, opcode="p_boolean_phi")
        return instruction

    blocks = (replace(block, instructions=tuple(map(respelt, block.instructions))) for block in program.blocks)
    return replace(program, blocks=tuple(blocks))
