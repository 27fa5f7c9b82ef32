"""What keeps a series of rewrites right, each of which is proved on its own.

An absorbed instruction that has other readers runs twice: on its own, and within the replacement. A liberty other
than `nan-bits` is chosen once for all readers of a value, so from then on both must compute just what the hardware
does. And a rewrite may bring together a multiply and an add that, with an xor between them, had no right to fuse.
"""

import re
from functools import cache

from ir.aco.liberties import Permit
from ir.aco.program import Instruction
from ir.isa.opcodes import find_opcode
from opt.engine.dataflow import Dataflow
from opt.engine.match import Match, Needed
from opt.language.pattern import CARRIED, MOVES

_FUSING = (Permit.CONTRACT, Permit.FUSE_POWER_OF_TWO)
_COPIES = re.compile(r"^any_|v_mov_b32|_mul_f")
_ARITHMETIC = re.compile(r"_(add|sub|subrev|mul|mad|fma|med3)\w*_f\d|interp|cvt_f(16|32)_f")


class Liberties:
    """Which instructions have lost liberties that their flags still grant."""

    def __init__(self) -> None:
        self._exact: set[str | None] = set()
        self._unfusable: set[str | None] = set()

    def allow(self, match: Match, needed: Needed, shared: list[Instruction]) -> bool:
        if not needed:
            return True
        if any(permit in _FUSING for permit, _ in needed) and not self._unfusable.isdisjoint(_names(match)):
            return False
        doubled = set(map(_name, _computing(shared)))
        return not any(name in self._exact or name in doubled for name in map(_name, _choosers(match, needed)))

    def note(self, match: Match, shared: list[Instruction], new: list[Instruction]) -> None:
        names, doubled, is_read = _names(match), _computing(shared), match.position is not None
        if doubled or not self._exact.isdisjoint(names):
            # A stand-in's instruction takes in an operand, and with it nothing that its own liberties could change.
            self._exact.update(map(_name, (*doubled, *new[: len(new) - is_read])))
        fuses = all(_fusion_passes(instruction.opcode, is_read) for instruction in match.producers.values())
        if not (fuses and self._unfusable.isdisjoint(names)):
            self._unfusable.update(map(_name, new))


def _name(instruction: Instruction) -> str | None:
    return instruction.definitions[0].temp.name if instruction.definitions else None


def _names(match: Match) -> list[str | None]:
    """Of the matched instructions. A stand-in is none."""
    stand_in = match.pattern.root.definitions[0].temp.name if match.position is not None else None
    return [_name(instruction) for name, instruction in match.producers.items() if name != stand_in]


def _computing(instructions: list[Instruction]) -> list[Instruction]:
    return [instruction for instruction in instructions if instruction.opcode not in MOVES]


@cache
def _fusion_passes(opcode: str, as_operand: bool) -> bool:
    """Whether `contract` looks through it or, unless it becomes part of an operand, applies to it."""
    return opcode in MOVES or bool(_COPIES.search(opcode) or (not as_operand and _ARITHMETIC.search(opcode)))


def staying(match: Match, flow: Dataflow) -> list[Instruction]:
    """The matched instructions that something else will still read."""
    written = match.pattern.before.blocks[0].instructions
    *inner, root = [match.producers[instruction.definitions[0].temp.name or ""] for instruction in written]
    going = [operand.name for operand in root.operands]
    # What a variable stands for is read by the replacement too.
    passed_on = [operand.name for name, operand in match.operands.items() if name != CARRIED]
    found = []
    for instruction in {id(instruction): instruction for instruction in reversed(inner)}.values():
        names = [definition.temp.name for definition in instruction.definitions]
        if any(name in passed_on or len(flow.readers[name]) > going.count(name) for name in names):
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


def _choosers(match: Match, needed: Needed) -> list[Instruction]:
    """The instructions whose own choices the rewrite makes.

    Whether to fuse is up to each reader of a multiply. The denormal liberty comes with the mode, so a proof grants it
    to every instruction.
    """
    if any(permit is Permit.DENORMAL for permit, _ in needed):
        return list(match.producers.values())
    asked = ((permit, match.producers[name]) for permit, name in needed)
    return [i for permit, i in asked if not (permit is Permit.CONTRACT and "_mul_" in i.opcode)]
