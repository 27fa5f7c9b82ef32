"""Instructions that move values between lanes, other than those of the ALU: reductions, swizzles, permutes, spills."""

from collections.abc import Callable

import numpy as np

from emu.interpreter.loose import apply, either, spanning
from emu.interpreter.state import State
from emu.interpreter.words import Word, constant, dwords, joined, lanes_of, merge, whole_quads
from emu.isa.machine import Machine, UnsupportedError
from emu.kernels.arrays import UNSIGNED, Array
from ir.aco.binding import operand_sizes
from ir.aco.program import Instruction, Operand
from ir.isa.constants import Constant
from ir.isa.dpp import swizzle_source
from ir.isa.reductions import Reduction
from ir.isa.types import FORMATS

Step = Callable[[State], None]
ATTRIBUTE = "attribute"
"""The reader of every parameter."""
_INTEGER_OPERATIONS = {"iadd": "add", "imul": "mul", "imin": "smin", "imax": "smax", "umin": "umin", "umax": "umax"}
_INTEGER_OPERATIONS |= {"iand": "and", "ior": "or", "ixor": "xor"}


def _from_lane(value: Word, source: Array, wave: int) -> Word:
    return apply("read_lane", 8 * value.bits.itemsize, (wave,), value, Word(source))


def uniform(state: State, value: Word) -> Word:
    """The value in the first active lane. In `before` it is loose in the bits in which the active lanes differ, as
    `p_as_uniform` may also act as a copy."""
    first = _from_lane(value, state.active.argmax(axis=1)[:, None], state.wave)
    if not state.hardware.tracks_undefined:
        return first
    spread = np.bitwise_or.reduce(either(value, first) * state.active, axis=1, keepdims=True)
    return first._replace(sources=value.sources).loosened(spread)


def as_uniform(instruction: Instruction, machine: Machine) -> Step:
    result, operand = instruction.definitions[0].temp, instruction.operands[0]

    def run(state: State) -> None:
        words = state.read(operand.temp) if operand.temp else state.operand(operand, result.reg_class.size)
        if 4 * len(words) < result.reg_class.size:
            raise UnsupportedError("p_as_uniform of a narrower operand", line=instruction.line)
        state.define(result, [uniform(state, word) for word in words] if operand.is_vgpr else words, None)

    return run


def start_linear(instruction: Instruction, machine: Machine) -> Step:
    """Its operands are copied in the active lanes, and the rest is garbage."""
    sizes = operand_sizes(instruction) if instruction.operands else ()
    if any(size % 4 for size in sizes):
        raise UnsupportedError("p_start_linear_vgpr with operands that are not whole dwords")

    def run(state: State) -> None:
        words = [word for x, size in zip(instruction.operands, sizes, strict=True) for word in state.operand(x, size)]
        for temp in instruction.writes():
            state.clobber(temp)
            state.write(temp, [*words, *state.held(temp)[len(words) :]], state.active)

    return run


def clobber_scratch(state: State, instruction: Instruction) -> None:
    """The lowering of a pseudo instruction uses its later definitions and its linear VGPRs as it likes."""
    for temp in [*instruction.writes()][1:]:
        if not (temp.register and temp.register.is_exec):
            state.clobber(temp)
    for temp in instruction.reads():
        if temp.reg_class.linear:
            state.clobber(temp)


def _in_any_order(operation: str, operands: Word, result: Word) -> Word:
    """Loose in the bits that could be otherwise if floats were combined in another order."""
    dtype, form = np.dtype(f"f{result.bits.itemsize}"), FORMATS[8 * result.bits.itemsize]
    values, got = (x.bits.view(dtype).astype(np.float64) for x in (operands, result))
    limits, sizes = np.finfo(dtype), np.abs(values)
    if operation == "fadd":
        error = 64 * (float(limits.eps) * sizes.sum(axis=1, keepdims=True) + float(limits.tiny))
        is_wild = ~(sizes.sum(axis=1, keepdims=True) < float(limits.max) / 2)
    elif operation == "fmul":
        error = 128 * float(limits.eps) * np.abs(got)
        is_wild = ~(np.abs(np.log2(sizes)).sum(axis=1, keepdims=True) < form.bias - 2)
    else:
        error, is_wild = np.zeros_like(got), np.isnan(values).any(axis=1, keepdims=True)
    ends = ((got + side * error).astype(dtype).view(result.bits.dtype) for side in (-1, 1))
    return result.loosened(spanning(*ends)).loosened(is_wild | (np.abs(got) < float(limits.tiny)))


def reduction(instruction: Instruction, machine: Machine, keeps_order: bool = True) -> Step:
    """Inactive lanes count as the identity. Floats are combined as a balanced tree."""
    cluster, wave = instruction.number("cluster_size") or machine.wave, machine.wave
    if not (found := Reduction.parse(instruction.fields)):
        raise UnsupportedError(f"{instruction.opcode} with this operation")
    operation, bits, result = found.name, found.bits, instruction.definitions[0].temp
    params = (machine.rounding(bits), machine.flushes_results(bits)) if operation in ("fadd", "fmul") else ()
    identity, lane = Word(np.full((1, 1), found.identity, UNSIGNED[bits])), np.arange(wave)[None]

    def combine(a: Word, b: Word) -> Word:
        return apply(_INTEGER_OPERATIONS.get(operation, operation), bits, params, a, b)

    def run(state: State) -> None:
        value = joined(state.operand(instruction.operands[0], -(-bits // 32) * 4))
        value = merge(state.active, value.map(lambda x: x.astype(UNSIGNED[bits])), identity)
        if operation.startswith("f") and machine.mode.flushes_inputs(bits):
            value = apply("flush", bits, (), value)
        operands = value
        if instruction.opcode == "p_exclusive_scan":
            value = merge(lane > 0, _from_lane(value, lane - 1, wave), identity)
        for distance in (1 << step for step in range(min(cluster, wave).bit_length() - 1)):
            if instruction.opcode == "p_reduce":
                value = combine(_from_lane(value, lane & ~distance, wave), _from_lane(value, lane | distance, wave))
            else:
                value = merge(lane >= distance, combine(_from_lane(value, lane - distance, wave), value), value)
        if operation.startswith("f") and state.hardware.tracks_undefined and not keeps_order:
            value = _in_any_order(operation, operands, value)
        clobber_scratch(state, instruction)
        words = dwords(value if result.reg_class.is_vgpr else value.map(lambda x: x[:, -1:]))
        if bits < 32 and result.reg_class.size == 4:
            rest = state.undefined(result.name or "", 0, result.reg_class.is_vgpr).map(lambda x: x >> bits << bits)
            words = [apply("or", 32, (), words[0], rest)]
        state.define(result, words, state.active if result.reg_class.is_vgpr else None)

    return run


def _from_active_lane(state: State, data: Operand, source: Word) -> Word:
    """An inactive lane gives 0."""
    value = merge(state.active, state.read(data.temp)[0] if data.temp else state.operand(data)[0], constant(0))
    return apply("read_lane", 32, (state.wave,), value, source)


def swizzle(instruction: Instruction, machine: Machine) -> Step:
    fields = instruction.memory
    lanes = [swizzle_source(fields.offset0 | fields.offset1 << 8, lane) for lane in range(machine.wave)]
    if None in lanes:
        raise UnsupportedError("ds_swizzle_b32 in FFT mode")
    source = Word(np.array([lanes]))
    result, data = instruction.definitions[0].temp, instruction.operands[0]
    return lambda state: state.define(result, [_from_active_lane(state, data, source)], state.active)


def permute(instruction: Instruction, machine: Machine) -> Step:
    """`ds_bpermute_b32` stays within 32 lanes on GFX10 to GFX11.5. The pseudo instructions reach the whole wave."""
    name, wave, result = instruction.opcode, machine.wave, instruction.definitions[0].temp
    operands = [x for x in instruction.operands if isinstance(x.source, Constant) or not x.source.reg_class.linear]
    if len(operands) < 2:
        raise UnsupportedError(f"{name} with fewer than two operands")
    index, data, *same_half = operands
    by_readlane = name in ("p_bpermute_readlane", "p_bpermute_gfx6") or (name == "p_bpermute" and not same_half)
    in_halves = wave == 64 and (100 <= machine.target.gfx < 120 if name.startswith("ds_") else bool(same_half))
    half = Word(np.arange(wave, dtype=np.uint32)[None] & 32)

    def run(state: State) -> None:
        source = state.operand(index)[0]
        if not by_readlane:
            source = apply("add", 32, (), source, constant(instruction.memory.offset0)).map(lambda x: x >> 2)
        source = source.map(lambda x: x & (31 if in_halves else wave - 1))
        if in_halves:
            source = apply("or", 32, (), source, half)
        if in_halves and name.startswith("p_"):
            crosses = apply("not", 1, (), apply("lane_bit", 1, (), joined(state.operand(same_half[0], 8))))
            source = apply("xor", 32, (), source, crosses.map(lambda x: x.astype(np.uint32) << 5))
        if name.startswith("ds_"):
            value = _from_active_lane(state, data, source)
        elif by_readlane and state.allocated and data.temp and data.temp.register == result.register:
            # It serves the readers of one lane after another, so a lane may have been overwritten when its turn comes.
            value = state.operand(data)[0]
            for lane in range(wave):
                value = merge(state.active & (source.bits == lane), _from_lane(value, np.array([[lane]]), wave), value)
            clobber_scratch(state, instruction)
        else:
            own = merge(state.active, state.operand(data)[0], state.undefined(result.name or "", 0, True))
            value = apply("read_lane", 32, (wave,), own, source)
            clobber_scratch(state, instruction)
        state.define(result, [value], state.active)

    return run


def load_parameter(instruction: Instruction, machine: Machine) -> Step:
    """Lanes 0 to 2 of each quad that has an active lane get P0, P10 and P20."""
    if not (instruction.memory.attribute and instruction.operands):
        raise UnsupportedError(f"{instruction.opcode} without an attribute and m0")
    (number, channel), result = instruction.memory.attribute, instruction.definitions[0].temp
    place = np.arange(machine.wave)[None] & 3

    def run(state: State) -> None:
        value = constant(0)
        for position, name in enumerate(("p0", "p10", "p20")):
            loaded = attribute(state, f"attr{number}.{'xyzw'[channel]}.{name}", instruction.operands[0])
            value = merge(place == position, loaded, value)
        state.define(result, [value], lanes_of(whole_quads(state.exec)))

    return run


def attribute(state: State, name: str, m0: Operand) -> Word:
    """A parameter of the primitive that m0 points to."""
    address = state.operand(m0)[0]
    first = state.memory.first_phase
    bits = state.environment.load(name, address.bits.astype(np.uint64) << 2, first, state.running, (ATTRIBUTE, 0))
    return Word(bits).loosened(None if address.loose is None else address.loose != 0)


def spill(instruction: Instruction, machine: Machine) -> Step:
    """An SGPR goes to, or comes from, lanes of a linear VGPR."""
    operands, is_spill = instruction.operands, instruction.opcode == "p_spill"
    if len(operands) != 2 + is_spill or not (home := operands[0].temp) or not isinstance(operands[1].source, Constant):
        raise UnsupportedError(f"{instruction.opcode} with no slot in a linear VGPR")
    slot, wave = operands[1].source.copied_bits(4), machine.wave

    def store(state: State) -> None:
        value = state.held(home)[0]
        for index, word in enumerate(state.operand(operands[2])):
            value = merge(np.arange(wave)[None] == (slot + index) % wave, word, value)
        state.write(home, [value], None)

    def load(state: State) -> None:
        result, value = instruction.definitions[0].temp, state.held(home)[0]
        lanes = range(slot, slot + result.reg_class.size // 4)
        state.write(result, [_from_lane(value, np.array([[lane]]), wave) for lane in lanes], None)

    return store if is_spill else load
