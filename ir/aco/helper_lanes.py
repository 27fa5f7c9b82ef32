"""Whether a fragment shader that has no exec masks yet runs with helper lanes."""

import re

from ir.aco.access import EXPORTS, TAKES_DERIVATIVES
from ir.aco.interface import is_exec
from ir.aco.program import Instruction, Program

_WRITES = re.compile(r"(t?buffer|image|global|flat)_(store|atomic)")
_DERIVATIVE_SOURCES = {(0, 0, 2, 2), (1, 1, 3, 3), (0, 1, 0, 1), (2, 3, 2, 3), *((lane,) * 4 for lane in range(3))}
_DERIVATIVE_SWIZZLES = {0x8000 | sum(lane << 2 * i for i, lane in enumerate(lanes)) for lanes in _DERIVATIVE_SOURCES}


def _needs_quads(instruction: Instruction) -> bool:
    name, dpp, fields = instruction.opcode, instruction.dpp, instruction.memory
    if name == "ds_swizzle_b32":
        return fields.offset0 | fields.offset1 << 8 in _DERIVATIVE_SWIZZLES
    is_derivative = dpp is not None and dpp.control == "quad_perm" and dpp.arguments in _DERIVATIVE_SOURCES
    return is_derivative or name.endswith("_param_load") or bool(TAKES_DERIVATIVES.match(name))


def needs_exact(instruction: Instruction) -> bool:
    """Whether helper lanes must not run it. They may write only to memory of their own."""
    name, fields = instruction.opcode, instruction.memory
    is_write = bool(_WRITES.match(name)) and fields.storage.isdisjoint(("scratch", "vgpr_spill"))
    return is_write or fields.disable_wqm or name in EXPORTS or name == "p_jump_to_epilog"


def is_fragment(program: Program) -> bool:
    """With no stage named, an export of a colour tells."""
    if program.stage:
        return program.stage.is_fragment
    return any((instruction.memory.target or "").startswith("mrt") for instruction in program.instructions())


def starts_in_wqm(program: Program, peer: Program | None) -> bool:
    """A shader that never has to leave WQM has no `p_end_wqm`, and ACO does not print that it needs helper lanes.

    They do no harm there, so such a shader also has them if the other side of its pair does.
    """
    instructions = list(program.instructions())
    if any(instruction.opcode in ("p_end_wqm", "p_wqm") for instruction in instructions):
        return True
    if not is_fragment(program):
        return False
    if any(x.memory.disable_wqm for x in instructions):
        return any(TAKES_DERIVATIVES.match(x.opcode) for x in instructions)
    both = [*instructions, *(peer.instructions() if peer else ())]
    enters_wqm = any(is_exec(temp) for x in both if x.opcode.startswith("s_wqm_") for temp in x.writes())
    return enters_wqm or any(map(_needs_quads, both))
