"""Who defines and who reads each temporary, kept up to date as the engine walks through a program."""

import re
from collections import defaultdict
from functools import cache

from ir.aco.program import Block, Instruction, Program, Temp
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode
from opt.language.pattern import MOVES

_LEAVES_STATE_ALONE = re.compile(
    r"p_(startpgm|unit_test|logical_start|logical_end|barrier|branch|init_scratch|constaddr)"
    r"|s_(nop|wait\w*|delay_alu|clause|setprio)"
)
_IMPURE_ALU = re.compile(r"cmpx|exec|movrel|swaprel|barrier|sendmsg|gpr_idx|swappc|call|setreg|getreg|getpc")
_OUTSIDE = ""
"""In place of a reader's opcode, for a read that no operand shows."""


@cache
def _computes(name: str) -> bool:
    return bool((find_opcode(name).results and not _IMPURE_ALU.search(name)) or name in MOVES)


@cache
def _keeps_exec(name: str) -> bool:
    return _computes(name) or bool(_LEAVES_STATE_ALONE.fullmatch(name)) or find_opcode(name).format == "MEMORY"


@cache
def _ignores_exec_and_mode(name: str) -> bool:
    opcode = find_opcode(name)
    is_integer = opcode.is_salu and not any(type_.is_float for type_ in (*opcode.results, *opcode.operands))
    return is_integer or name in MOVES


def _writes_exec(instruction: Instruction) -> bool:
    return any(temp.register and temp.register.is_exec for temp in instruction.writes())


def is_pure(instruction: Instruction) -> bool:
    """Whether it does nothing but define its temporaries."""
    for definition in instruction.definitions:
        temp = definition.temp
        if temp.name is None or (temp.register and temp.register.is_exec):
            return False
    return _computes(instruction.opcode) and not instruction.dual


def _is_scalar(instruction: Instruction) -> bool:
    """Whether it computes the same wherever its operands are in reach."""
    if instruction.definitions[0].temp.reg_class.is_vgpr or not _ignores_exec_and_mode(instruction.opcode):
        return False
    return all(temp.name and not temp.reg_class.is_vgpr for temp in (*instruction.writes(), *instruction.reads()))


def _results(program: Program) -> list[str]:
    """With no `p_unit_test`, what nothing reads is a result, unless this is a whole shader that stores or exports."""
    opcodes = {instruction.opcode for instruction in program.instructions()}
    has_effects = any(
        re.search(r"^exp$|store|ds_write|atomic|p_jump_to_epilog|p_end_with_regs", name) for name in opcodes
    )
    return [] if "p_unit_test" in opcodes or (has_effects and "p_startpgm" in opcodes) else list(program.unread_temps())


class Dataflow:
    """Tells the matcher what lies above the instruction that a walk has reached, and finds what has become dead."""

    def __init__(self, program: Program, symbolic: frozenset[str] = frozenset()) -> None:
        """`symbolic` are inputs that a proof takes for constants."""
        self.readers: defaultdict[str | None, list[str]] = defaultdict(list)
        """The opcode of each read."""
        self._symbolic = symbolic
        self._definers: dict[str | None, Instruction] = {}
        self._near: dict[str | None, Instruction] = {}
        self._scalars: dict[str | None, Instruction] = {}
        self._constants: dict[str | None, int] = {}
        self._counts: dict[str | None, int] = {}
        """How many readers there were at the top, of the temporaries whose readers have changed."""
        self._previous: Block | None = None
        instructions = list(program.instructions())
        for instruction in instructions:
            self._add(instruction)
        for name in (*_results(program), *self._read_unnamed(program)):
            self.readers[name].append(_OUTSIDE)
        self._release(instructions)

    def _read_unnamed(self, program: Program) -> list[str | None]:
        """The temporaries that something may read by way of their registers."""
        bare = (temp.register for i in program.instructions() for temp in i.reads() if temp.name is None)
        if all(register and register.is_exec for register in bare):
            return []
        return [temp.name for i in program.instructions() for temp in i.writes() if temp.register]

    def _add(self, instruction: Instruction) -> None:
        for temp in instruction.reads():
            readers = self.readers[temp.name]
            self._counts.setdefault(temp.name, len(readers))
            readers.append(instruction.opcode)
        for temp in instruction.writes():
            self._definers[temp.name] = instruction

    def _may_remove(self, instruction: Instruction) -> bool:
        return is_pure(instruction)

    def _release(self, suspects: list[Instruction]) -> None:
        while suspects:
            instruction = suspects.pop()
            for definition in instruction.definitions:
                if self.readers[definition.temp.name]:
                    break
            else:
                if self._may_remove(instruction) and self.is_live(instruction):
                    suspects += self._remove(instruction)

    def _remove(self, instruction: Instruction) -> list[Instruction]:
        """Returns the instructions with a result that only it read."""
        for temp in instruction.writes():
            if self._definers.get(temp.name) is instruction:
                del self._definers[temp.name]
        unread = []
        for temp in instruction.reads():
            readers = self.readers[temp.name]
            self._counts.setdefault(temp.name, len(readers))
            readers.remove(instruction.opcode)
            if not readers and temp.name in self._definers:
                unread.append(self._definers[temp.name])
        return unread

    def is_live(self, instruction: Instruction) -> bool:
        name = instruction.definitions[0].temp.name if instruction.definitions else None
        return name is None or self._definers.get(name) is instruction

    def replace(self, old: Instruction, new: list[Instruction]) -> None:
        for instruction in new:
            self._add(instruction)
        self._release([*self._remove(old), *new])

    def restart(self) -> list[str | None]:
        """Go back to the top. Returns the results of computations that have lost a reader since the last time."""
        self._previous = None
        self._scalars.clear()
        thinned = [name for name, count in self._counts.items() if len(self.readers[name]) < count]
        self._counts.clear()
        return [name for name in thinned if name in self._definers and self._definers[name].opcode not in MOVES]

    def enter(self, block: Block) -> None:
        """exec stays as it is into a block that only follows the one above."""
        previous, self._previous = self._previous, block
        follows = previous and block.linear_predecessors == block.logical_predecessors == (previous.label,)
        if not (previous and follows and previous.mode == block.mode and self._shows_exec(previous)):
            self._near.clear()

    def _shows_exec(self, block: Block) -> bool:
        """Whether exec is the same at its end as its instructions say. A divergent branch has yet to get its masks."""
        return "uniform" in block.kind

    def visit(self, instruction: Instruction) -> None:
        """Step over an instruction. What depends on exec is never absorbed across a change of it."""
        if not is_pure(instruction):
            if _writes_exec(instruction) or not _keeps_exec(instruction.opcode):
                self._near.clear()
            return
        reach = self._scalars if _is_scalar(instruction) else self._near
        for definition in instruction.definitions:
            reach[definition.temp.name] = instruction
        if instruction.opcode == "p_parallelcopy":
            for temp, operand in zip(instruction.writes(), instruction.operands, strict=True):
                if isinstance(operand.source, Constant) and not temp.register and not temp.reg_class.linear:
                    self._constants[temp.name] = operand.source.copied_bits(temp.reg_class.size)

    def producer(self, temp: Temp) -> Instruction | None:
        return self._near.get(temp.name) or self._scalars.get(temp.name)

    def constant(self, temp: Temp) -> int | None:
        return self._constants.get(temp.name) if temp.name in self._constants and self.producer(temp) else None

    def is_symbolic(self, temp: Temp) -> bool:
        return temp.name in self._symbolic

    def can_stay(self, instruction: Instruction) -> bool:
        """Whether a reader may take over its operands while it is still there."""
        return True
