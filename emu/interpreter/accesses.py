"""Loads, stores and atomics whose bytes are moved as they are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from emu.interpreter.atomics import ATOMICS, run_atomic
from emu.interpreter.memory import View
from emu.interpreter.ordering import PRIVATE_SPACES, is_private, is_volatile, scalar_view, space_of
from emu.interpreter.state import State, own_bytes
from emu.interpreter.templates import offset_of
from emu.interpreter.words import ALL, Word, any_loose, constant, dwords, in_any_lane, joined, merge, mix
from emu.isa.machine import Machine, UnsupportedError
from emu.kernels.arrays import Array
from ir.aco.memory import MemorySemantics
from ir.aco.program import Instruction, Undef
from ir.isa.constants import Constant
from ir.isa.target import Gfx

CONSTANT_DATA = 0x70DE_0000_0000
"""Where `p_constaddr` points."""
_SCRATCH_SIZE = 1 << 24
_SIZES = {"byte": 1, "short": 2, "dword": 4} | {f"dwordx{n}": 4 * n for n in (2, 3, 4, 8, 16)}
_SIZES |= {str(bits): bits // 8 for bits in (8, 16, 32, 64, 96, 128, 256, 512)}
_PLAIN = re.compile(
    r"(?P<kind>s|s_buffer|buffer|flat|global|scratch|ds)_(?P<verb>load|store|read|write)(?P<two>2(?:st64)?)?_"
    rf"(?P<sign>[usib]?)(?P<size>{'|'.join(_SIZES)})(?P<d16>_d16(?:_hi)?)?"
)
_ATOMIC = re.compile(r"(?P<kind>buffer|flat|global)_atomic_(?P<name>[a-z]+(_f(?=32|64))?)(32|(?P<wide>_x2|64))?")
_LDS_ATOMIC = re.compile(r"ds_(?P<name>[a-z]+)(_rtn)?_(?P<type>[buif])(?P<bits>32|64)")
_LDS_NAMES = {"wrxchg": "swap", "cmpst": "cmpswap", "min_i": "smin", "max_i": "smax", "min_u": "umin", "max_u": "umax"}
_LDS_NAMES |= {"add_f": "add_f", "min_f": "fmin", "max_f": "fmax", "cmpst_f": ""}
_FIRST_DATA = {"ds": 1, "buffer": 3, "flat": 2, "global": 2, "scratch": 2}


@dataclass(frozen=True, slots=True)
class Access:
    kind: str
    verb: str
    """`load`, `store`, or the name of an atomic."""
    size: int
    offsets: tuple[int, ...]
    """One for each stretch of `size` bytes."""
    signed: bool = False
    half: int | None = None
    """The byte at which a d16 form finds or puts its value."""


def decode(instruction: Instruction) -> Access | None:
    """None if it converts formats, or does anything else that has no model."""
    name, fields = instruction.opcode, instruction.memory
    if fields.lds or fields.tfe or fields.other:
        return None
    offsets: tuple[int, ...] = (fields.offset + fields.offset0 + (fields.offset1 << 8),)
    if found := _PLAIN.fullmatch(name):
        size, verb = _SIZES[found["size"]], "store" if found["verb"] in ("store", "write") else "load"
        if found["two"]:
            offsets = tuple(x * size * (64 if found["two"] == "2st64" else 1) for x in (fields.offset0, fields.offset1))
        half = 2 * found["d16"].endswith("hi") if found["d16"] else None
        is_scalar_store = verb == "store" and found["kind"] not in _FIRST_DATA
        return (
            None if is_scalar_store else Access(found["kind"], verb, size, offsets, found["sign"] in ("s", "i"), half)
        )
    if (found := _ATOMIC.fullmatch(name)) and found["name"] in ATOMICS:
        return Access(found["kind"], found["name"], 8 if found["wide"] else 4, offsets)
    if found := _LDS_ATOMIC.fullmatch(name):
        verb = _LDS_NAMES.get(f"{found['name']}_{found['type']}", _LDS_NAMES.get(found["name"], found["name"]))
        return Access("ds", verb, int(found["bits"]) // 8, offsets) if verb in ATOMICS else None
    return None


def buffer_base(descriptor: list[Array]) -> Array:
    """A descriptor's 48-bit base. The rest of it has no model, so it is hashed into the 16 bits above."""
    return _buffer_base(*(x.tobytes() for x in descriptor))


@lru_cache(64)
def _buffer_base(*dwords: bytes) -> Array:
    low, high, size, flags = (np.frombuffer(x, np.uint32).astype(np.uint64)[:, None] for x in dwords)
    rest = mix(mix(high >> 16, size), flags) ^ mix(mix(0, 0), 0)
    base: Array = low | (high & 0xFFFF) << 32 | rest << 48
    return base


class MemoryInstruction:
    def __init__(self, instruction: Instruction, access: Access, machine: Machine, has_fixed_phase: bool) -> None:
        self.instruction, self.access, self.machine = instruction, access, machine
        self.space, self.has_fixed_phase = space_of(instruction), has_fixed_phase
        # No barrier orders an access that names no storage, as the loads of descriptors do before Mesa 26.
        self.is_ordered = bool(instruction.memory.storage) or access.kind == "ds"
        self.has_phases = self.is_ordered and not (is_private(instruction) or self.space in PRIVATE_SPACES)
        self.is_scalar = access.kind in ("s", "s_buffer")
        self.result = next(instruction.writes(), None)
        self._check_operands()
        has_limit = self.space == "shared" and not machine.since(Gfx.GFX9) and access.kind == "ds"
        self.limit = next((x for x in instruction.operands[1:] if has_limit and x.temp and not x.is_vgpr), None)
        # The scalar cache does not see stores.
        self.is_stale = self.is_scalar or MemorySemantics.REORDER in instruction.memory.semantics
        question = {"ds": "lds", "s": "scalar", "s_buffer": "scalar", "buffer": "buffer"}.get(access.kind)
        question = "scratch" if self.space in PRIVATE_SPACES else question
        parts = sum(self._is_added(i) for i in self._offset_operands()) + any(access.offsets)
        self.is_splittable = bool(question) and access.size > (1 if access.verb == "load" else 4)
        """Its parts may become accesses of their own, whose offsets wrap round at 2^32 where its bytes would not."""
        self.negative = [i for i in self._offset_operands() if self._is_negative(i)]
        self.wraps = (
            bool(question) and parts > 1 and not self.negative and machine.answer(f"{question}_address_wrap") == "wraps"
        )

    def _check_operands(self) -> None:
        access, operands, result = self.access, self.instruction.operands, self.result
        data = 0 if access.verb == "load" else len(access.offsets) + (access.kind == "ds" and access.verb == "cmpswap")
        sizes = [0 if x.temp is None else x.temp.reg_class.size for x in operands]
        fits = len(operands) >= _FIRST_DATA.get(access.kind, 1) + data and len(self.instruction.definitions) <= 1
        fits = fits and sizes[0] == {"s": 8, "s_buffer": 16, "buffer": 16}.get(access.kind, sizes[0])
        if access.verb in ("load", "store"):
            fits = fits and (access.verb == "load") == bool(result)
        if result:
            padding = 4 if self.is_scalar and access.size == 12 else access.size * (access.verb == "cmpswap")
            fits = fits and result.reg_class.size <= max(4, access.size * len(access.offsets)) + padding
            fits = fits and result.reg_class.is_vgpr != self.is_scalar
        scalars = operands if self.is_scalar else operands[: access.kind == "buffer"]
        if not fits or any(x.is_vgpr for x in scalars):
            raise UnsupportedError(f"{self.instruction.opcode} with operands or results of these register classes")
        for operand in operands[_FIRST_DATA.get(access.kind, 1) :][:data]:
            if operand.temp and -(-operand.temp.reg_class.size // 4) * 4 < access.size:
                raise UnsupportedError(f"{self.instruction.opcode} of a narrower operand")

    def _offset_operands(self) -> list[int]:
        if self.is_scalar:
            return list(range(1, len(self.instruction.operands)))
        if self.access.kind == "buffer":
            return [1] * self.instruction.memory.offen + [2] * (self.space not in PRIVATE_SPACES)
        return {"ds": [0], "scratch": [0, 1]}.get(self.access.kind, [])

    def _is_negative(self, index: int) -> bool:
        """From GFX9 on, a scalar load's immediate is signed. Its SGPR is not."""
        source = self.instruction.operands[index].source
        is_signed = self.is_scalar and self.machine.since(Gfx.GFX9)
        return is_signed and isinstance(source, Constant) and source.copied_bits(4) >> 31 == 1

    def _is_added(self, index: int) -> bool:
        source = self.instruction.operands[index].source
        return not isinstance(source, Undef) and getattr(source, "text", "") != "0"

    def _addresses(self, state: State) -> tuple[list[Array], Array | None]:
        """That of each stretch, and the lanes in which they are loose."""
        fields, kind, used = self.instruction.memory, self.access.kind, list[Word]()

        def operand(index: int) -> list[Word]:
            given = self.instruction.operands[index]
            # An undefined operand that the encoding cannot leave out is some register.
            is_left_out = isinstance(given.source, Undef) and (kind == "scratch" or index > (kind == "buffer"))
            words = [constant(0)] if is_left_out else state.operand(given)
            used.extend(words)
            return words

        def number(words: list[Word]) -> Array:
            return joined(words[:2]).bits.astype(np.uint64)

        # Scalar loads of dwords ignore the two low bits of each part.
        low_bits = ~np.uint64(3 if self.is_scalar and self.access.size >= 4 else 0)
        base: Array = np.zeros((1, 1), np.uint64)
        total = base
        for index in self._offset_operands():
            total = total + (number(operand(index)[-1:]) & low_bits) - np.uint64((index in self.negative) << 32)
        if self.space in PRIVATE_SPACES:
            base = np.arange(state.wave, dtype=np.uint64)[None] << 40
            base = base + number(operand(2)) // state.wave if kind == "buffer" else base
        elif kind in ("buffer", "s_buffer"):
            descriptor = [word.bits for word in operand(0)]
            base = buffer_base(descriptor) & low_bits
            if fields.addr64:
                base = base + number(operand(1))
            elif fields.idxen:
                # A stride of 0 is taken as 2^14, so that the index shows.
                base = base + number(operand(1)[:1]) * (((descriptor[1] >> 16) - 1 & 0x3FFF) + 1)
        elif kind == "s":
            base = number(operand(0)) & low_bits
        elif kind in ("flat", "global"):
            base = number(operand(0)) + number(operand(1))
        sums = [total + (np.uint64(offset % (1 << 64)) & low_bits) for offset in self.access.offsets]
        loose = any_loose(used)
        if self.space == "scratch" and state.hardware.tracks_undefined:
            beyond = (sums[0] & ALL if self.wraps else sums[0]) >= _SCRATCH_SIZE
            loose = beyond if loose is None else loose | beyond
        if self.is_splittable and state.hardware.tracks_undefined:
            straddles = np.logical_or.reduce([x & ALL > ALL + 1 - self.access.size for x in sums])
            loose = straddles if loose is None else loose | straddles
        return [base + (x & ALL if self.wraps else x) for x in sums], loose

    def __call__(self, state: State) -> None:
        lanes = state.running if self.is_scalar else state.active
        if not lanes.any():
            return
        addresses, loose = self._addresses(state)
        if self.limit:
            # Before GFX9, m0 is the size of LDS. Only its plainest case is modelled: with 0, nothing is in range.
            limit = state.operand(self.limit)[0]
            state.lose(limit.loose)
            lanes = lanes & (limit.bits != 0)
        is_turn = self.has_phases and is_volatile(self.instruction) and not self.is_scalar
        if is_turn:
            state.memory.next_phase(self.space, in_any_lane(lanes))
        view = scalar_view(self.space) if self.is_scalar else self.space
        phases = state.memory.phase(view) if self.has_phases else state.memory.first_phase
        if self.access.verb == "load":
            words = [word for at in addresses for word in self._load(state, at, phases, lanes)]
        else:
            state.lose(None if loose is None else loose & lanes)
            words = self._store(state, addresses, phases, lanes)
        if self.has_phases and not self.has_fixed_phase and state.hardware.tracks_undefined:
            words = [word.loosened(state.environment.shared) for word in words]
        if self.limit:
            words = [merge(lanes, word, constant(0)) for word in words]
        if self.result:
            self._define(state, [word.loosened(loose) for word in words])

    def _steps(self, address: Array) -> list[tuple[Array, int]]:
        return [(address + np.uint64(start), min(4, self.access.size)) for start in range(0, self.access.size, 4)]

    def _load(self, state: State, address: Array, phases: Array, lanes: Array) -> list[Word]:
        words: list[Word] = []
        is_stale = self.is_stale or bool(state.program.stage and not self.is_ordered and self.access.verb == "load")
        view: View = "stale" if is_stale else "aliased" if self.has_phases and self.access.verb == "load" else "own"
        for at, size in self._steps(address):
            reader = (self.result.name or "" if self.result else "", len(words))
            word, was_stored = state.memory.load(self.space, at, phases, lanes, size, reader, view)
            if is_stale and state.hardware.tracks_undefined:
                word = word.loosened(was_stored)
            if data := state.program.constant_data:
                word = _with_constant_data(word, at, size, data)
            if self.access.signed:
                word = word.map(_extender(32 - 8 * size))
            words.append(word.map(lambda x: x[:, :1]) if self.is_scalar else word)
        return words

    def _store(self, state: State, addresses: list[Array], phases: Array, lanes: Array) -> list[Word]:
        access, line = self.access, self.instruction.line
        data = [
            state.read(operand.temp) if operand.temp else state.operand(operand, max(access.size, 4))
            for operand in self.instruction.operands[_FIRST_DATA[access.kind] :][:2]
        ]
        returned: list[Word] = []
        if access.verb != "store":
            count = access.size // 4
            # Before GFX11, the value that an LDS atomic compares comes first.
            is_reversed = access.kind == "ds" and access.verb == "cmpswap" and not self.machine.since(Gfx.GFX11)
            words = data[-1] + data[0] if is_reversed else data[0] + data[-1]
            old = joined(self._load(state, addresses[0], phases, lanes))
            keys = state.memory.keys(addresses[0], phases)
            seen, left = run_atomic(access.verb, keys, lanes, old, joined(words[:count]), joined(words[count:][:count]))
            data, returned = [dwords(left)], dwords(seen)
        for address, words in zip(addresses, data, strict=False):
            for (at, size), word in zip(
                self._steps(address), own_bytes(words, access.half or 0, access.size), strict=True
            ):
                state.memory.store(self.space, at, phases, lanes, size, word, line)
                if state.trace is not None:
                    state.stored.append((self.space, at, word))
        return returned

    def _define(self, state: State, words: list[Word]) -> None:
        """A load writes whole dwords. A d16 form writes a half, and with SRAM ECC clears the other."""
        result, half, lanes = self.result, self.access.half, None if self.is_scalar else state.active
        assert result
        padding = range(len(words), result.reg_class.size // 4)
        words = [*words, *(state.undefined(result.name or "", index, not self.is_scalar) for index in padding)]
        is_placed = bool(result.register) and (state.allocated or not result.name)
        if half is not None and (is_placed or result.reg_class.size > 2):
            moved = words[0].map(lambda x: (x & 0xFFFF) << 8 * half)
            state.write(result, [moved], lanes, [ALL if self.machine.target.has_sram_ecc else 0xFFFF << 8 * half])
        elif is_placed and not offset_of(result):
            state.write(result, words, lanes)
        else:
            state.define(result, words, lanes)


def _extender(distance: int) -> Callable[[Array], Any]:
    return lambda x: ((x << distance).view(np.int32) >> distance).view(np.uint32)


def _with_constant_data(word: Word, address: Array, size: int, data: bytes) -> Word:
    offset = (address & (1 << 48) - 1) - np.uint64(CONSTANT_DATA)
    inside = offset < len(data)
    if not inside.any():
        return word
    table = np.frombuffer(data + bytes(4), np.uint8).astype(np.uint32)
    value = sum(table[offset * inside + np.uint64(i)] << 8 * i for i in range(size))
    return word._replace(bits=np.where(inside, value, word.bits))
