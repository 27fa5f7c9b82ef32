"""Absorbing an instruction that has other readers.

It then runs twice: on its own, and within the replacement. A liberty other than `nan-bits` is chosen once for all
readers of a value, so from then on both must compute just what the hardware does.
"""

from ir.liberties import Permit
from ir.opcodes import find_opcode
from ir.program import Instruction
from opt.dataflow import Dataflow
from opt.match import Match, Needed


def staying(match: Match, flow: Dataflow) -> list[Instruction]:
    """The matched instructions that something else will still read."""
    written = match.pattern.before.blocks[0].instructions
    *inner, root = [match.producers[instruction.definitions[0].temp.name or ""] for instruction in written]
    going = [operand.name for operand in root.operands]
    found = []
    for instruction in {id(instruction): instruction for instruction in reversed(inner)}.values():
        names = [definition.temp.name for definition in instruction.definitions]
        if any(len(flow.readers[name]) > going.count(name) for name in names):
            found.append(instruction)
        else:
            going += [operand.name for operand in instruction.operands]
    return found


def has_one_behaviour(instruction: Instruction) -> bool:
    """Whether, its liberties apart, it leaves nothing open in the active lanes."""
    opcode, dpp = find_opcode(instruction.opcode), instruction.dpp
    is_complete = not dpp or (dpp.row_mask & dpp.bank_mask == 0xF and (instruction.bound_ctrl or dpp.is_dpp8))
    if not opcode.typed:
        return opcode.name != "p_as_uniform" or not instruction.operands[0].is_vgpr
    is_narrow = opcode.results[0].bits * opcode.results[0].count == 16 or bool(instruction.sdwa)
    has_gaps = is_narrow and instruction.definitions[0].temp.reg_class.size > 2
    return is_complete and not has_gaps and opcode.format != "SOURCE" and "permlane" not in opcode.name


def choosers(match: Match, needed: Needed) -> list[Instruction]:
    """The instructions whose own choices the rewrite makes.

    Whether to fuse is up to each reader of a multiply. The denormal liberty comes with the mode, so a proof grants it
    to every instruction.
    """
    if any(permit is Permit.DENORMAL for permit, _ in needed):
        return list(match.producers.values())
    asked = ((permit, match.producers[name]) for permit, name in needed)
    return [i for permit, i in asked if not (permit is Permit.CONTRACT and "_mul_" in i.opcode)]
