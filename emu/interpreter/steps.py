"""What ALU instructions, and the pseudo instructions that change exec, do to the state."""

from emu.interpreter.lanes import Step, attribute
from emu.interpreter.state import Event, State
from emu.interpreter.templates import template_for
from emu.interpreter.words import Word, constant, dwords, joined, pick, whole_quads
from emu.isa.machine import Machine
from emu.kernels.arrays import Array
from ir.aco.program import Instruction, RegClass, Temp
from ir.isa.constants import Constant
from ir.isa.matrix import is_matrix
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.types import Type


def _is_dword(type_: Type, opcode: Opcode) -> bool:
    return type_.bits == 32 and type_.count == 1 and not opcode.is_mix


class _Computation:
    def __init__(self, instruction: Instruction, machine: Machine, allocated: bool) -> None:
        self.instruction, self.reads, operands = instruction, list[Temp | Word](), list(instruction.operands)
        opcode = find_opcode(instruction.opcode)
        takes_any = opcode.typed and not (opcode.name.startswith("v_interp") or is_matrix(opcode.name))
        for index, source in enumerate(operand.source for operand in instruction.operands):
            if isinstance(source, Temp):
                self.reads.append(source)
            elif isinstance(source, Constant) and takes_any and _is_dword(opcode.operands[index], opcode):
                # It acts as an SGPR that holds it does, so one template serves all constants.
                self.reads.append(constant(source.copied_bits(4)))
                operands[index] = operands[index].with_source(Temp(f" {index}", RegClass(False, 4)))
        general = instruction.with_values(instruction.definitions, tuple(operands))
        self.template = template_for(general, machine, allocated)
        self.writes = [definition.temp for definition in instruction.definitions]
        self.name = next((temp.name for temp in self.writes if temp.name), "")

    def _input(self, state: State, operands: list[list[Word]], kind: str, position: int, index: int) -> Word:
        match kind:
            case "operand":
                return operands[position][index]
            case "active":
                return Word(state.active)
            case "exec":
                return Word(state.exec)
            case "old":
                old = state.held(self.writes[position])[index]
                return old.loosened(state.running) if state.hardware.tracks_undefined else old
            case "undefined":
                return state.undefined(f"{self.name}.operand", index, bool(position))
        m0 = next((x for x in self.instruction.operands if x.temp and not x.is_vgpr), None)
        return attribute(state, kind, m0) if m0 else Word(state.environment.read(kind, 0, True))

    def compute(self, state: State) -> list[tuple[Temp, list[Word], Array | None, tuple[int, ...]]]:
        template = self.template
        operands = [state.read(x, template.crosses_lanes) if isinstance(x, Temp) else [x] for x in self.reads]
        inputs = [self._input(state, operands, *source) for _, source in template.inputs]
        slots = state.hardware.compute(template, inputs, state, self.name)

        def word(slot: int) -> Word:
            value = slots[slot]
            return value if isinstance(value, Word) else Word(value)

        if template.claim is not None and not (holds := word(template.claim).bits).all():
            state.broken = state.broken | ~holds & state.running
        results = []
        for write in template.writes:
            lanes = None if write.lanes is None else word(write.lanes)
            words = [word(slot) for slot in write.words]
            if lanes and lanes.loose is not None:
                state.lose(lanes.loose)
            results.append((self.writes[write.definition], words, lanes.bits if lanes else None, write.masks))
        return results


def computing(instruction: Instruction, machine: Machine, allocated: bool) -> Step:
    """Both halves of a VOPD pair read before either writes. Raises UnsupportedError if it has no model."""
    computations = [_Computation(part, machine, allocated) for part in instruction.parts]

    def run(state: State) -> None:
        for write in [write for computation in computations for write in computation.compute(state)]:
            state.write(*write)

    return run


class Deferred:
    """As `computing`, for an instruction that may never run."""

    def __init__(self, instruction: Instruction, machine: Machine, allocated: bool) -> None:
        self._arguments = instruction, machine, allocated
        self._step: Step | None = None

    def __call__(self, state: State) -> None:
        self._step = self._step or computing(*self._arguments)
        self._step(state)


def _mask(state: State, instruction: Instruction, index: int = 0) -> Array:
    """A lane mask that decides which lanes run."""
    operands = (*instruction.operands, *instruction.masks)
    mask = joined(state.operand(operands[index], state.wave // 8)[:2])
    state.lose(mask.loose if mask.loose is None or instruction.masks else mask.loose & state.exec)
    return mask.bits.astype(state.exec.dtype)


def with_masks(instruction: Instruction, step: Step, state: State) -> None:
    """Run an instruction without the helper lanes."""
    if instruction.masks:
        exact, whole = _mask(state, instruction, -2), _mask(state, instruction, -1)
    else:
        exact, whole = state.exec & state.exact, state.exec
    state.with_helpers = state.active
    state.set_exec(exact)
    step(state)
    state.with_helpers = None
    state.set_exec(whole)


def _remove(instruction: Instruction, state: State) -> Array:
    """Take the lanes of the operand out of the live ones, and end the waves that have none left."""
    removed = _mask(state, instruction) & state.exec
    state.exact = pick(state.running, state.exact & state.launched & ~removed, state.exact)
    state.stop(state.exact == 0)
    return removed


def discard(instruction: Instruction, state: State) -> None:
    removed = _remove(instruction, state)
    state.set_exec(state.exec & ~removed)


def demote(instruction: Instruction, state: State) -> None:
    """A quad runs on while it has a live lane. When a dead one stops differs between versions of Mesa."""
    removed = _remove(instruction, state)
    if not state.in_wqm:
        state.set_exec(state.exec & ~removed)
        return
    if state.hardware.tracks_undefined:
        state.had_dead_quad = state.had_dead_quad | state.running & (removed & ~whole_quads(state.exact) != 0)
    state.set_exec(state.exec & whole_quads(state.exact))


def end_wqm(_: Instruction, state: State) -> None:
    state.in_wqm = False
    state.set_exec(state.exec & state.exact)


def is_helper(instruction: Instruction, state: State) -> None:
    state.write(instruction.definitions[0].temp, dwords(Word(state.exec & ~state.exact)), None)


def exit_early(instruction: Instruction, state: State, exports: bool = False) -> None:
    """Under both of its names, it ends the wave if its operand is 0."""
    tested = joined(state.operand(instruction.operands[0])[:2]) if instruction.operands else Word(state.exec)
    state.lose(None if tested.loose is None else (tested.loose != 0) & (tested.bits & ~tested.loose == 0))
    if exports:
        kept = state.exec & state.launched
        happens = state.running & (tested.bits == 0) & (kept != 0)
        event = Event(instruction, happens, state.running, dwords(Word(kept)), state.wave, False, True)
        state.emit("pixels kept by an early exit", event)
    state.stop(tested.bits == 0)
