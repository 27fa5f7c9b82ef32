"""Gives a wave its inputs, and records those of its outputs that are values."""

from collections import Counter

from emu.interpreter.loose import apply
from emu.interpreter.state import Event, State, own_bytes
from emu.interpreter.templates import offset_of
from emu.interpreter.words import Word, constant, dwords, joined
from emu.kernels.arrays import Array
from ir.aco.interface import Interface, unit_test_outputs
from ir.aco.program import SCC, Instruction, Program
from ir.isa.constants import Constant


class WaveInterface(Interface):
    def __init__(self, program: Program, peer: Program | None, first: bool) -> None:
        super().__init__(program, peer, first)
        counts: Counter[str] = Counter()
        tests = (x for x in program.instructions() if x.opcode == "p_unit_test")
        self.unit_tests = {id(x): list(unit_test_outputs(x, counts)) for x in tests}
        """For each `p_unit_test`, by its `id`: the name of each operand."""
        opcodes = (x.opcode for side in (program, self.peer) for x in side.instructions())
        self._shows_exec = self.exec_is_a_result or (
            self.shows_survivors and {"exp", "p_jump_to_epilog", "p_unit_test"}.isdisjoint(opcodes)
        )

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
    """In a block with no successor, whether a branch is taken is an output. With no operand it tests exec."""
    tested = joined(state.operand(instruction.operands[0])[:2]) if instruction.operands else Word(state.exec)
    is_zero = apply("eq", 1, (), tested, Word(tested.bits[:1] & 0))
    taken = {"p_cbranch_z": is_zero, "p_cbranch_nz": apply("not", 1, (), is_zero)}.get(instruction.opcode, constant(1))
    name = " ".join(("branch", *instruction.fields)).replace(",", "")
    state.emit(name, Event(instruction, state.running, state.active, dwords(taken), 8, False, False))
    for temp in instruction.writes():
        state.clobber(temp)
