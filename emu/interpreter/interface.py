"""A program's inputs, and those of its outputs that are values."""

import re
from collections import Counter

from emu.interpreter.loose import apply
from emu.interpreter.state import Event, State, own_bytes, register_name
from emu.interpreter.templates import offset_of
from emu.interpreter.words import Word, constant, dwords, joined
from emu.kernels.arrays import Array
from ir.aco.program import SCC, Instruction, Operand, Program, Temp
from ir.isa.constants import Constant

_REGISTER_NAME = re.compile(r"[sv]\d+|vcc_(lo|hi)|exec_(lo|hi)|m0|scc")
_HAS_OTHER_OUTPUTS = re.compile(r"^(p_unit_test|s_endpgm|exp)$|_store|^ds_write")
_DISCARDS = re.compile(r"p_(discard|demote|exit_early)")


def _is_exec(temp: Temp) -> bool:
    return bool(temp.register and temp.register.is_exec)


def bare_results(program: Program) -> dict[str, tuple[Instruction, Temp]]:
    """The registers whose last write has no name, and is read by nothing."""
    found: dict[str, tuple[Instruction, Temp]] = {}
    for instruction in program.instructions():
        for temp in (*instruction.reads(), *instruction.writes()):
            for index in range(-(-temp.reg_class.size // 4) if temp.register else 0):
                assert temp.register
                found.pop(register_name(temp.register.is_vgpr, temp.register.number + index), None)
        for temp in instruction.writes() if instruction.opcode != "p_startpgm" else ():
            if temp.register and not temp.name and not _is_exec(temp):
                found[register_name(temp.register.is_vgpr, temp.register.number)] = (instruction, temp)
    return found


class Interface:
    def __init__(self, program: Program, peer: Program | None, first: bool) -> None:
        self.program = program
        both = [instruction for side in (program, peer) if side for instruction in side.instructions()]
        opcodes = {instruction.opcode for instruction in both}
        self._names_registers = any(temp.register for x in both for temp in (*x.reads(), *x.writes()))
        self.inputs = self._inputs(peer, first)
        self.unit_tests = self._unit_tests()
        """For each `p_unit_test`, by its `id`: the name of each operand."""
        self.results: dict[str, tuple[Instruction, Temp]] = {}
        """In a fragment with no `p_unit_test`: what both sides define and neither reads."""
        self._shows_exec = any(map(_DISCARDS.match, opcodes)) and not opcodes & {"exp", "p_jump_to_epilog"}
        if not (program.stage or program.has_control_flow or any(map(_HAS_OTHER_OUTPUTS.search, opcodes))):
            names = program.unread_temps().keys() & (peer or program).unread_temps().keys()
            own = ((x, temp) for x in program.instructions() for temp in x.writes() if temp.name in names)
            self.results = {f"%{temp.name}": (x, temp) for x, temp in own}
            shared = bare_results(peer or program)
            self.results |= {name: found for name, found in bare_results(program).items() if name in shared}
            self._shows_exec |= any(_is_exec(temp) for x in both if x.opcode != "p_startpgm" for temp in x.writes())
        self._shows_exec &= "p_unit_test" not in opcodes

    def _inputs(self, peer: Program | None, first: bool) -> dict[str, Temp]:
        """Those of `p_startpgm` go by position, under the names that `before` gives them."""
        program, start = self.program, self.program.start
        if start:
            namers = (peer.start if peer and peer.start and not first else start).writes()
            named = {
                namer.name or f"input{position}": temp
                for position, (temp, namer) in enumerate(zip(start.writes(), namers, strict=True))
            }
        else:
            # Where both sides have registers, a name that only one of them uses says less than its register.
            shared = peer.free_temps() if peer and peer.is_allocated and program.is_allocated else None
            named = {name: temp for name, temp in program.free_temps().items() if shared is None or name in shared}
        return {self._apart_from_registers(name): temp for name, temp in named.items() if not _is_exec(temp)}

    def _apart_from_registers(self, name: str) -> str:
        return f"%{name}" if name == "exec" or (self._names_registers and _REGISTER_NAME.fullmatch(name)) else name

    def _unit_tests(self) -> dict[int, list[tuple[str, Operand]]]:
        """A number that repeats is told apart by order: `1`, `1.1`, `1.2`."""
        found: dict[int, list[tuple[str, Operand]]] = {}
        counts: Counter[str] = Counter()
        for instruction in (x for x in self.program.instructions() if x.opcode == "p_unit_test"):
            key, operands = "_", instruction.operands
            if operands and isinstance(first := operands[0].source, Constant):
                key, operands = str(int(first.text, 0)) if first.kind != "float" else first.text, operands[1:]
            names = [f"{key}.{n}" if n else key for n in range(counts[key], counts[key] + len(operands))]
            found[id(instruction)] = list(zip(names, operands, strict=True))
            counts[key] += len(operands)
        return found

    def start(self, state: State) -> None:
        for name, temp in self.inputs.items():
            count, is_vgpr = -(-temp.reg_class.size // 4), temp.reg_class.is_vgpr
            words = [Word(state.environment.read(name, index, is_vgpr)) for index in range(count)]
            is_scc = temp.register and temp.register.is_special(SCC)
            state.define(temp, [Word(words[0].bits & 1)] if is_scc else words, None)

    def unit_test(self, instruction: Instruction, state: State) -> None:
        for name, operand in self.unit_tests[id(instruction)]:
            width = 32 if isinstance(operand.source, Constant) else 8 * operand.source.reg_class.size
            words = state.operand(operand)
            state.emit(
                name,
                Event(instruction, state.running, state.active, words, width, operand.is_vgpr, False, operand.temp),
            )

    def defined(self, instruction: Instruction, state: State, active: Array) -> None:
        """A fragment's result is an output as soon as it is defined."""
        for name, (definer, temp) in self.results.items():
            if definer is instruction:
                size, is_vgpr = temp.reg_class.size, temp.reg_class.is_vgpr
                words = own_bytes(state.read(temp), offset_of(temp), size)
                state.emit(name, Event(instruction, state.running, active, words, 8 * size, is_vgpr, False, temp))

    def finish(self, state: State) -> None:
        """The running waves end. One that ended early has no such output, and no lanes."""
        if self._shows_exec:
            *_, last = self.program.instructions()
            live = state.exec & state.exact
            event = Event(last, state.running & (live != 0), state.running, dwords(Word(live)), state.wave, False, True)
            state.emit("exec", event)


def branch_as_output(instruction: Instruction, state: State) -> None:
    """In a fragment, whether a branch is taken is an output. With no operand it tests exec."""
    tested = joined(state.operand(instruction.operands[0])[:2]) if instruction.operands else Word(state.exec)
    is_zero = apply("eq", 1, (), tested, Word(tested.bits[:1] & 0))
    taken = {"p_cbranch_z": is_zero, "p_cbranch_nz": apply("not", 1, (), is_zero)}.get(instruction.opcode, constant(1))
    name = " ".join(("branch", *instruction.fields)).replace(",", "")
    state.emit(name, Event(instruction, state.running, state.active, dwords(taken), 8, False, False))
    for temp in instruction.writes():
        state.clobber(temp)
