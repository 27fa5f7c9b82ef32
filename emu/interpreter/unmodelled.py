"""Instructions with no model. A result is a hash of all that the instruction reads, and a side effect is an output."""

import re
from dataclasses import replace

import numpy as np

from emu.interpreter.lanes import Step, clobber_scratch
from emu.interpreter.loose import apply, is_surely_nan
from emu.interpreter.ordering import is_private, is_volatile, space_of
from emu.interpreter.state import Event, State, dword_count, own_bytes
from emu.interpreter.templates import offset_of
from emu.interpreter.words import ALL, Word, any_loose, constant, in_any_lane, lanes_of, merge, mix
from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.kernels.arrays import Array
from ir.aco.memory import MemoryFields
from ir.aco.printer import format_instruction
from ir.aco.program import Definition, Instruction, Operand, Temp, Undef
from ir.isa.opcodes import find_opcode

_UPSETS_STATE = re.compile(
    r"^s_(c?branch|set(?!prio)|swappc|call|rfe|trap|subvector|mov_fed|(round|denorm)_mode)|movrel|swaprel|^v_cmpx"
    r"|^p_(call|return|cbranch|reload_preserved|unit_test)|^unknown_"
)
TAKES_DERIVATIVES = re.compile(r"image_(get_lod|(sample|gather4)(?!.*_(l|lz|d|cd)(_|$)))")
_EXPORTS = ("p_dual_src_export_gfx11", "p_jump_to_epilog")
_STORES_HALF = re.compile(r"store_(?:format_d16|d16)(_hi)?(?:_format)?_x$")
_TAKES_FLOATS = re.compile(r"image_(get_lod|sample|gather4)|p_interp")
_ONLY_READS = re.compile(r"_(load|read|sample|gather|get_|bvh(?!_stack)|msaa)|^p_(interp|init_scratch|resume|callee)")


def is_opaque(name: str) -> bool:
    """Whether it is taken as some function of its operands, or as an output that has them all."""
    is_special = _ONLY_READS.search(name) or name.startswith((*_EXPORTS, "s_sendmsg", "s_barrier", "p_end_with_regs"))
    return bool(is_special) and not _UPSETS_STATE.search(name)


def _fields(instruction: Instruction) -> MemoryFields:
    """Less those that say when it runs, and not what it does."""
    return replace(instruction.memory, disable_wqm=False, done=False, vm=False, wait_vdst=None, wait_vsrc=None)


def _shape(instruction: Instruction, is_alu: bool) -> str:
    if not is_alu:
        result = next(instruction.writes(), None)
        # The forms that move a high half do what the others do, if the value lies there.
        name = instruction.opcode if result and not offset_of(result) else instruction.opcode.replace("d16_hi", "d16")
        return " ".join((name, *instruction.fields, *_fields(instruction).words()))
    blank = Temp("_", instruction.definitions[0].temp.reg_class)
    operands = tuple(replace(x, source=blank, flags=frozenset()) for x in instruction.operands)
    return format_instruction(replace(instruction, definitions=(Definition(blank),), operands=operands, dual=None))


def _covered(state: State) -> Array:
    """The lanes that export. One that covers no sample writes no pixel, whatever exec says."""
    return state.active & lanes_of(state.launched) if state.is_fragment else state.active


def _canonical(word: Word) -> Word:
    """A sampler is taken to tell neither one NaN from another nor -0 from 0."""
    is_zero = (word.bits | word.open_bits) << 1 == 0
    return merge(is_surely_nan(word), constant(ALL), merge(is_zero, constant(0), word))


class Unmodelled:
    def __init__(self, instruction: Instruction, machine: Machine, reason: str, has_fixed_phase: bool) -> None:
        name, opcode = instruction.opcode, find_opcode(instruction.opcode, machine.target.gfx)
        if _UPSETS_STATE.search(name) or any(t.register and t.register.is_exec for t in instruction.writes()):
            raise UnsupportedError(reason)
        self.instruction, self.reason, self.has_fixed_phase = instruction, reason, has_fixed_phase
        self.is_memory = opcode.format == "MEMORY"
        self.is_alu = bool(instruction.definitions) and not (self.is_memory or is_opaque(name))
        self.shape = _shape(instruction, self.is_alu)
        only_reads = instruction.definitions and _ONLY_READS.search(name) and not instruction.memory.lds
        self.has_effect = not self.is_alu and (not only_reads or is_volatile(instruction))
        self.is_scalar = name.startswith("s_") or name == "p_init_scratch"
        self.sees_writes = self.is_memory and bool(instruction.memory.storage) and not is_private(instruction)
        self.names_order = bool(instruction.memory.storage or instruction.memory.semantics)
        self.space = space_of(instruction)
        self.clears_rest = machine.target.has_sram_ecc and self.is_memory and ("_d16" in name or instruction.memory.d16)
        """With SRAM ECC, a d16 load writes whole dwords."""
        data, result = next(iter(instruction.operands[2:3]), None), next(instruction.writes(), None)
        places = {temp.register.start for temp in (data and data.temp, result) if temp and temp.register}
        if name.startswith("image_atomic") and len(places) > 1:
            raise IllegalError(f"{name} returns its result in the register of its data")

    def _operand(self, state: State, operand: Operand, across: bool = False) -> list[Word]:
        if isinstance(operand.source, Undef):
            return []
        words = state.operand(operand, across=across)
        return list(map(_canonical, words)) if operand.is_vgpr and _TAKES_FLOATS.match(self.shape) else words

    def _operands(self, state: State) -> list[Word]:
        name, operands = self.instruction.opcode, self.instruction.operands
        if (found := _STORES_HALF.search(name)) and len(operands) == 4 and (data := operands[3].temp):
            half = own_bytes(state.read(data), 2 * bool(found[1]), 2)
            return [word for operand in operands[:3] for word in self._operand(state, operand)] + half
        if not name.startswith("image_"):
            kept = [x for x in operands if not (x.temp and x.temp.reg_class.linear)]
            return [word for operand in kept for word in self._operand(state, operand)]
        takes_derivatives = bool(TAKES_DERIVATIVES.match(name))
        words = [word for operand in operands[:3] for word in self._operand(state, operand)]
        shared = [word for operand in operands[3:] for word in self._operand(state, operand, takes_derivatives)]
        if len(operands) > 3 and (temp := operands[3].temp) and temp.reg_class.linear:
            # The other address operands are copied over the first dwords of the linear VGPR.
            own = [word for operand in operands[4:] for word in self._operand(state, operand)]
            words, shared = words + own, shared[len(own) : dword_count(temp)]
        quad = np.arange(state.wave)[None] & ~3
        for corner in range(3 * takes_derivatives):
            words += [apply("read_lane", 32, (state.wave,), word, Word(quad + corner)) for word in shared]
        return words + shared

    def __call__(self, state: State) -> None:
        instruction, memory = self.instruction, state.memory
        words, lanes = self._operands(state), state.running if self.is_scalar else state.active
        if instruction.opcode in _EXPORTS:
            lanes = _covered(state)
        happens = in_any_lane(lanes)
        is_doubted = state.hardware.doubts(self.shape)
        if self.sees_writes:
            unfixed = state.environment.shared & (not self.has_fixed_phase and state.hardware.tracks_undefined)
            words += [Word(memory.phase(self.space)).loosened(unfixed), Word(memory.count(self.space))]
        elif self.shape.startswith("image_load") and not (self.names_order or state.program.stage):
            # In the compiler's output, a load that names no storage reads constants. A person may have left it out.
            words.append(Word(memory.count(self.space)))
        words = [Word(mix(0, self.shape).astype(np.uint32)), *words]
        if self.has_effect:
            if is_doubted:
                words = [word.loosened(happens) for word in words]
            channel = f"{self.space} write" if self.is_memory else instruction.opcode
            event = Event(instruction, happens, lanes, words, 32 * len(words), not self.is_scalar, not self.is_scalar)
            state.emit(channel, event)
            if self.is_memory:
                memory.note(self.space, happens)
        digest, loose = mix(0, 0), any_loose(words)
        for word in words:
            digest = mix(digest, word.bits)
        if instruction.opcode == "p_interp_gfx11":
            clobber_scratch(state, instruction)
        for position, temp in enumerate(instruction.writes()):
            if position and instruction.opcode.startswith("p_"):
                state.clobber(temp)
                continue
            results = []
            for index in range(dword_count(temp)):
                address = (digest >> 24 << 8) + np.uint64(64 * position + 4 * index)
                reader = (temp.name or "", index)
                bits = state.environment.load(instruction.opcode, address, memory.first_phase, lanes, reader)
                word = Word(bits).loosened(state.running if is_doubted else loose)
                results.append(word if temp.reg_class.is_vgpr else word.map(lambda x: x[:, :1]))
            if self.clears_rest and temp.register and (state.allocated or not temp.name):
                state.write(temp, [constant(0)] * len(results), lanes)
            state.define(temp, results, lanes if temp.reg_class.is_vgpr else None)


def last_export(instruction: Instruction, step: Step, may_end_early: bool, state: State) -> None:
    """The hardware waits for one marked `done`, even if it has no lanes. A wave that ends early sends its own."""
    happens = in_any_lane(_covered(state)) if may_end_early else state.running
    step(state)
    state.emit("exp done", Event(instruction, happens, happens, [constant(1)], 32, False, True))


def export(instruction: Instruction, state: State) -> None:
    """Each channel is an output. An export with none still says which lanes are left."""
    lanes = _covered(state)
    fields, happens = _fields(instruction), in_any_lane(lanes)
    name = " ".join(("exp", *replace(fields, en=None).words()))
    enabled = 15 if fields.en is None else fields.en
    state.emit(name, Event(instruction, happens, lanes, [constant(enabled)], 32, True, True))
    for channel, operand in enumerate(instruction.operands[:4]):
        if enabled >> channel * (1 + fields.compr) & (3 if fields.compr else 1):
            words = state.operand(operand)
            event = Event(instruction, happens, lanes, words, 32, True, True, operand.temp)
            state.emit(f"{name}.{'xyzw'[channel]}", event)
