"""Who defines and who reads each temporary."""

import re
from collections import Counter
from dataclasses import replace

from ir.constants import Constant
from ir.opcodes import find_opcode
from ir.program import Instruction, Operand, Program
from ir.types import Type

_PURE_PSEUDO = re.compile(r"p_(parallelcopy|(create|split|extract)_vector|extract|insert|as_uniform)")
_LEAVES_STATE_ALONE = re.compile(r"p_(startpgm|unit_test|logical_start|logical_end)|s_(nop|wait\w*|delay_alu|clause)")
_IMPURE_ALU = re.compile(r"cmpx|exec|movrel|swaprel|barrier|sendmsg|gpr_idx|swappc|call|setreg")


def is_pure(instruction: Instruction) -> bool:
    """Whether it does nothing but define its temporaries."""
    opcode = find_opcode(instruction.opcode)
    computes = (opcode.results and not _IMPURE_ALU.search(opcode.name)) or _PURE_PSEUDO.fullmatch(opcode.name)
    return bool(computes) and all(t.name and not (t.register and t.register.is_exec) for t in instruction.writes())


def _may_change_exec(instruction: Instruction) -> bool:
    if is_pure(instruction) or _LEAVES_STATE_ALONE.fullmatch(instruction.opcode):
        return False
    return find_opcode(instruction.opcode).format != "MEMORY"


def _has_one_behaviour(instruction: Instruction) -> bool:
    """A move that leaves no active lane undefined."""
    dpp = instruction.dpp
    is_complete = not dpp or (dpp.row_mask & dpp.bank_mask == 0xF and (instruction.bound_ctrl or dpp.is_dpp8))
    return instruction.opcode == "v_mov_b32" and is_complete


class Dataflow:
    """Follows a walk through a program, to tell the matcher what lies above the instruction that it has reached."""

    def __init__(self, program: Program, results: frozenset[str], symbolic: frozenset[str] = frozenset()) -> None:
        """`results` count as read. `symbolic` are inputs that a proof takes for constants."""
        self.uses = Counter([*results, *(temp.name for i in program.instructions() for temp in i.reads())])
        self._symbolic = symbolic
        self._near: dict[str | None, Instruction] = {}
        self._copies: dict[str | None, tuple[Constant, int]] = {}

    def leave_block(self) -> None:
        self._near.clear()

    def visit(self, instruction: Instruction) -> None:
        """Step over an instruction. Nothing is ever absorbed across a change of exec."""
        if _may_change_exec(instruction):
            self._near.clear()
            return
        self._near.update((temp.name, instruction) for temp in instruction.writes())
        if instruction.opcode == "p_parallelcopy":
            for temp, operand in zip(instruction.writes(), instruction.operands, strict=True):
                if isinstance(operand.source, Constant) and temp.reg_class.size in (2, 4, 8) and not temp.register:
                    self._copies[temp.name] = (operand.source, temp.reg_class.size)

    def replace(self, old: Instruction, new: list[Instruction]) -> None:
        self.uses.update(temp.name for instruction in new for temp in instruction.reads())
        released = [old]
        while released:
            for temp in released.pop().reads():
                self.uses[temp.name] -= 1
                producer = self._near.get(temp.name)
                if producer and is_pure(producer) and not any(self.uses[t.name] for t in producer.writes()):
                    released.append(producer)

    def producer(self, name: str) -> Instruction | None:
        """A result with other readers stays, and they must see the value that this one does."""
        found = self._near.get(name)
        if found and (_has_one_behaviour(found) or sum(self.uses[t.name] for t in found.writes()) == 1):
            return found
        return None

    def constant(self, operand: Operand, type_: Type) -> int | None:
        # In a mix, a half is read from the constant's f16 pattern.
        if operand.half or not type_.bits:
            return None
        bits = type_.bits * type_.count
        if isinstance(operand.source, Constant):
            return operand.source.bits(type_) % (1 << bits)
        constant, size = self._copies.get(operand.name, (None, 0))
        if constant is None or 8 * size < bits or (operand.is_vgpr and operand.name not in self._near):
            return None
        return constant.copied_bits(size) % (1 << bits)

    def is_constant(self, operand: Operand, type_: Type) -> bool:
        return operand.name in self._symbolic or self.constant(operand, type_) is not None


def without_dead_code(program: Program, results: frozenset[str]) -> Program:
    uses = Dataflow(program, results).uses
    blocks = []
    for block in reversed(program.blocks):
        kept = []
        for instruction in reversed(block.instructions):
            # Something may read a register that an unread temporary was put in.
            is_unread = not any(uses[t.name] or (t.register and uses[None]) for t in instruction.writes())
            if is_pure(instruction) and is_unread:
                uses.subtract(temp.name for temp in instruction.reads())
            else:
                kept.append(instruction)
        blocks.append(replace(block, instructions=tuple(reversed(kept))))
    return replace(program, blocks=tuple(reversed(blocks)))
