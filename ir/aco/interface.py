"""A program's inputs, and those of its outputs that are values."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ir.aco.printer import format_register
from ir.aco.program import NULL, Instruction, Operand, Program, RegClass, Register, Temp
from ir.isa.constants import Constant

_REGISTER_NAME = re.compile(r"[sv]\d+|vcc_(lo|hi)|exec_(lo|hi)|m0|scc")
_SHOWS = re.compile(r"^exp$|_(store|write|atomic)(?!lane)")
_DISCARDS = ("p_discard", "p_demote", "p_exit_early")


def register_name(is_vgpr: bool, number: int) -> str:
    return format_register(Register(is_vgpr, 4 * number, 4)).replace("[", "").replace("]", "")


def is_exec(temp: Temp) -> bool:
    return temp.register is not None and temp.register.is_exec


def bare_results(program: Program) -> dict[str, tuple[Instruction, Temp]]:
    """The bytes of registers whose last write has no name, and is read by nothing."""
    writers: dict[tuple[bool, int], tuple[Instruction, Temp]] = {}
    for instruction in program.instructions():
        for temp in (*instruction.reads(), *instruction.writes()):
            for byte in _bytes_of(temp):
                writers.pop(byte, None)
        for temp in instruction.writes() if instruction.opcode != "p_startpgm" else ():
            if not temp.name and not is_exec(temp) and not (temp.register and temp.register.is_special(NULL)):
                writers |= dict.fromkeys(_bytes_of(temp), (instruction, temp))
    found = {}
    for instruction, temp in dict.fromkeys(writers.values()):
        left = [byte for byte in _bytes_of(temp) if writers.get(byte) == (instruction, temp)]
        is_whole = left == _bytes_of(temp)
        for _, run in [(0, iter(left))] if is_whole else groupby(left, lambda byte: byte[1] // 4):
            (is_vgpr, start), *rest = run
            size = 1 + sum(at == start + count for count, (_, at) in enumerate(rest, 1))
            part = temp if is_whole else Temp(None, RegClass(is_vgpr, size), Register(is_vgpr, start, size))
            found[register_name(is_vgpr, start // 4) + f".{start % 4}" * bool(start % 4)] = (instruction, part)
    return found


def _bytes_of(temp: Temp) -> list[tuple[bool, int]]:
    register = temp.register
    return [(register.is_vgpr, register.start + at) for at in range(register.size)] if register else []


class Interface:
    """Of one program. In a pair, `peer` is the other side, and `first` says that this one is `before`."""

    def __init__(self, program: Program, peer: Program | None, first: bool) -> None:
        self.program, self.peer = program, peer or program
        both = [instruction for side in (program, peer) if side for instruction in side.instructions()]
        opcodes = {instruction.opcode for instruction in both}
        self._names_registers = any(temp.register for x in both for temp in (*x.reads(), *x.writes()))
        self.inputs = self._inputs(first)
        self.results: dict[str, tuple[Instruction, Temp]] = {}
        """In a fragment with no `p_unit_test`: what both sides define and `before` does not read."""
        self.discards = any(opcode.startswith(_DISCARDS) for opcode in opcodes)
        has_code = "machine code" in (program.language, self.peer.language)
        self.exits_export = has_code and bool(program.stage and program.stage.is_fragment)
        """Whether an early exit sends a null export, which keeps the pixels that are still in exec."""
        self.shows_survivors = self.discards and not has_code
        """Machine code leaves exec as it is once nothing reads it, so only its exports say which lanes are left."""
        self.exec_is_a_result = False
        has_other_outputs = program.start and any(_SHOWS.search(opcode) for opcode in opcodes)
        if not (program.stage or program.has_control_flow or has_other_outputs or "p_unit_test" in opcodes):
            before, after = (program, self.peer) if first else (self.peer, program)
            names = before.unread_temps().keys() & {temp.name for x in after.instructions() for temp in x.writes()}
            own = ((x, temp) for x in program.instructions() for temp in x.writes() if temp.name in names)
            self.results = {f"%{temp.name}": (x, temp) for x, temp in own}
            self.results |= self._bare(before, after, first)
            self.exec_is_a_result = any(is_exec(temp) for x in both if x.opcode != "p_startpgm" for temp in x.writes())

    @staticmethod
    def _bare(before: Program, after: Program, first: bool) -> dict[str, tuple[Instruction, Temp]]:
        """`after` must leave them in their registers. A carry or an scc counts only if it leaves one too."""
        theirs, ends = bare_results(after), [x for x in after.instructions() if x.definitions][-1:]
        return {
            name: (definer if first else last, temp)
            for name, (definer, temp) in bare_results(before).items()
            for last in ends
            if name in theirs or (after.is_allocated and all(temp is not d.temp for d in definer.definitions[1:]))
        }

    def _inputs(self, first: bool) -> dict[str, Temp]:
        """Those of `p_startpgm` go by position, under the names that `before` gives them."""
        program, peer, start = self.program, self.peer, self.program.start
        if start:
            pairs = zip(start.writes(), (start if first else peer.start or start).writes(), strict=True)
            named = {namer.name or f"input{position}": temp for position, (temp, namer) in enumerate(pairs)}
        else:
            # Where both sides have registers, a name that only one of them uses says less than its register.
            shared = peer.free_temps() if peer.is_allocated and program.is_allocated else program.free_temps()
            named = {name: temp for name, temp in program.free_temps().items() if name in shared}
        return {self._apart_from_registers(name): temp for name, temp in named.items() if not is_exec(temp)}

    def _apart_from_registers(self, name: str) -> str:
        return f"%{name}" if name == "exec" or (self._names_registers and _REGISTER_NAME.fullmatch(name)) else name


def unit_test_outputs(instruction: Instruction, counts: Counter[str]) -> Iterator[tuple[str, Operand]]:
    """The operands of a `p_unit_test`. A number that repeats is told apart by order: `1`, `1.1`, `1.2`."""
    key, operands = "_", instruction.operands
    if operands and isinstance(first := operands[0].source, Constant):
        key, operands = str(int(first.text, 0)) if first.kind != "float" else first.text, operands[1:]
    for operand in operands:
        yield f"{key}.{counts[key]}" if counts[key] else key, operand
        counts[key] += 1
