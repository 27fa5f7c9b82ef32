"""The state of some waves: exec, and temporaries or registers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from emu.interpreter.environment import Environment
from emu.interpreter.memory import Memory
from emu.interpreter.templates import Template, offset_of
from emu.interpreter.words import (
    ALL,
    Word,
    any_loose,
    constant,
    dwords,
    in_any_lane,
    joined,
    lanes_of,
    merge,
    pick,
    splice,
)
from emu.kernels.arrays import Array
from ir.aco.helper_lanes import is_fragment
from ir.aco.interface import register_name
from ir.aco.program import EXEC, NULL, SCC, Instruction, Operand, Program, Temp, Undef
from ir.isa.constants import Constant


class Hardware:
    """Computes as the hardware does. `emu.interpreter.liberties` has the ways to run a `before`."""

    tracks_undefined = False
    """Whether what the program leaves undefined is loose, rather than plain garbage."""

    def compute(self, template: Template, inputs: Sequence[Word], state: "State", name: str) -> Sequence[Word | Array]:
        """The value in each slot. `name` is that of the result."""
        return template.run([word.bits for word in inputs])

    def doubts(self, shape: str) -> bool:
        """Whether the results of such an instruction, which has no model, are loose."""
        return False


@dataclass(slots=True)
class Event:
    """An output other than memory: an operand of `p_unit_test`, an export, a message, an image store."""

    instruction: Instruction
    happened: Array
    """In which waves."""
    lanes: Array
    words: list[Word]
    width: int
    is_vgpr: bool
    is_effect: bool
    """Whether its lanes are part of what it does."""
    temp: Temp | None = None
    position: int = 0
    """In the trace, if there is one."""


@dataclass(slots=True)
class Traced:
    """An instruction that ran, with the bytes of each definition and the lanes that were active."""

    instruction: Instruction
    values: list[list[Word]]
    lanes: Array
    stored: list[tuple[str, Array, Word]] = field(default_factory=list)


def dword_count(temp: Temp) -> int:
    return -(-(offset_of(temp) + temp.reg_class.size) // 4)


class State:
    """All waves hold all values, but an instruction changes only those that are `running`."""

    def __init__(self, program: Program, allocated: bool, environment: Environment, hardware: Hardware) -> None:
        self.program, self.allocated, self.environment, self.hardware = program, allocated, environment, hardware
        self.waves, self.wave = len(environment.exec), program.wave
        self.exec: Array = environment.exec
        self.exact: Array = ~np.zeros_like(self.exec)
        """Where the interpreter itself adds helper lanes: the lanes that are none."""
        self.launched: Array = self.exec
        self.in_wqm = False
        self.with_helpers: Array | None = None
        """While an instruction runs without the helper lanes: the lanes that were active before."""
        self.alive: Array = np.ones((self.waves, 1), np.bool_)
        self.lost: Array = ~self.alive
        """The waves in which a branch, exec or the address of a store was loose."""
        self.had_dead_quad: Array = ~self.alive
        """The waves in which a whole quad was demoted, which may then run on for a while or stop."""
        self.broken: Array = np.zeros((self.waves, self.wave), np.bool_)
        """The lanes that broke a promise, such as `(nuw)`."""
        self.memory = Memory(environment)
        self.events: dict[tuple[str, int], Event] = {}
        self.trace: list[Traced] | None = None
        self.stored: list[tuple[str, Array, Word]] = []
        """If there is a trace: the space, addresses and data of each dword that this instruction stored."""
        self._temps: dict[str, list[Word]] = {}
        self._registers: dict[tuple[bool, int], Word] = {}
        self._written: dict[str, Array] = {}
        self._counts: dict[str, Array] = {}
        self._running_key = b""
        self._active: Array | None = None
        self.set_running(self.alive)

    @cached_property
    def is_fragment(self) -> bool:
        return is_fragment(self.program)

    def set_running(self, running: Array) -> None:
        if (key := running.tobytes()) != self._running_key:
            self.running, self._running_key = running, key
            self._all_run, self.has_ended = b"\0" not in key, b"\1" not in key
            self._active = None

    def set_exec(self, mask: Array) -> None:
        self.exec = mask if self._all_run and len(mask) == self.waves else pick(self.running, mask, self.exec)
        self._active = None

    @property
    def active(self) -> Array:
        """The lanes of exec, in the running waves."""
        if self._active is None:
            mask = self.exec if self._all_run else self.exec * self.running
            self._active, self._all_active = lanes_of(mask), not mask.tobytes().strip(b"\xff")
        return self._active

    def stop(self, waves: Array) -> None:
        """End those of the running waves, with no lane left."""
        self.set_exec(self.exec * ~waves)
        self.alive = self.alive & ~(waves & self.running)
        self.set_running(self.running & self.alive)

    def lose(self, where: Array | None) -> None:
        if where is not None:
            self.lost = self.lost | self.running & in_any_lane(where)

    def undefined(self, name: str, index: int, varying: bool) -> Word:
        loose = constant(ALL).bits if self.hardware.tracks_undefined else None
        return Word(self.environment.undefined(name, index, varying), loose)

    def register(self, is_vgpr: bool, number: int) -> Word:
        """One that nothing has written is an input."""
        if not is_vgpr and number == NULL:
            return constant(0)
        if not is_vgpr and 0 <= number - EXEC < self.wave // 32:
            return dwords(Word(self.exec))[number - EXEC]
        if (is_vgpr, number) not in self._registers:
            bits = self.environment.read(register_name(is_vgpr, number), 0, is_vgpr)
            self._registers[is_vgpr, number] = Word(bits & 1 if not is_vgpr and number == SCC else bits)
        return self._registers[is_vgpr, number]

    def _is_in_register(self, temp: Temp) -> bool:
        return temp.register is not None and (self.allocated or temp.name is None or temp.register.is_exec)

    def held(self, temp: Temp) -> list[Word]:
        """The whole dwords of a temporary's place."""
        is_vgpr = temp.reg_class.is_vgpr
        if temp.register and self._is_in_register(temp):
            return [self.register(is_vgpr, temp.register.number + i) for i in range(dword_count(temp))]
        name = temp.name or ""
        return self._temps.get(name) or [self.undefined(name, i, is_vgpr) for i in range(dword_count(temp))]

    def read(self, temp: Temp, across: bool = False) -> list[Word]:
        """The same for an operand. `across` says that the reader looks at other lanes than its own."""
        words = self.held(temp)
        if not self.hardware.tracks_undefined:
            return words
        if temp.name in self._written:
            words = [word.loosened(~self._written[temp.name]) for word in words]
        if across and self.program.stage and temp.reg_class.is_vgpr and not temp.reg_class.linear:
            # No shading language defines an inactive lane, and the register allocator keeps none.
            present = self.active if self.with_helpers is None else self.with_helpers
            words = [word.loosened(~present) for word in words]
        if len(words) > 1 and (loose := any_loose(words)) is not None and temp.reg_class.is_vgpr:
            words = [word.loosened(loose & self.broken) for word in words]
        return words

    def operand(self, operand: Operand, size: int = 4, across: bool = False) -> list[Word]:
        """An operand's own bytes, from the foot of a dword and padded with zeros. `size` is that of a constant."""
        source = operand.source
        if isinstance(source, Constant):
            bits = source.copied_bits(min(size, 8))
            return [constant(bits >> shift) for shift in range(0, 8 * size, 32)]
        if isinstance(source, Undef):
            words = [self.undefined("operand", i, operand.is_vgpr) for i in range(-(-source.reg_class.size // 4))]
            return own_bytes(words, 0, source.reg_class.size)
        return own_bytes(self.read(source, across), offset_of(source), source.reg_class.size)

    def write(self, temp: Temp, words: Sequence[Word], lanes: Array | None, masks: Sequence[int] = ()) -> None:
        """Write whole dwords, or the bits of `masks`, in the given lanes or else in all."""
        is_vgpr, register = temp.reg_class.is_vgpr, temp.register
        where = None if self._all_run else self.running
        if lanes is not None and not (lanes is self.active and self._all_active):
            where = lanes if where is None or lanes is self.active else lanes & where

        def combined(index: int, old: Word) -> Word:
            new = (
                words[index] if not masks or masks[index] == ALL else splice(np.uint32(masks[index]), words[index], old)
            )
            return new if where is None else merge(where, new, old)

        is_whole = where is None and all(mask == ALL for mask in masks)
        if temp.name and not self._is_in_register(temp):
            self._temps[temp.name] = (
                list(words) if is_whole else list(map(combined, range(len(words)), self.held(temp)))
            )
        elif temp.name and is_vgpr and self.hardware.tracks_undefined:
            self._written[temp.name] = self._written.get(temp.name, False) | (self.alive if where is None else where)
        if register is None or register.is_special(NULL):
            return
        if register.is_exec:
            halves = dwords(Word(self.exec))
            halves[register.number - EXEC : register.number - EXEC + len(words)] = words
            mask = joined(halves[: self.wave // 32])
            self.lose(mask.loose)
            self.set_exec(mask.bits)
            return
        for index, word in enumerate(words):
            number = register.number + index
            self._registers[is_vgpr, number] = word if is_whole else combined(index, self.register(is_vgpr, number))

    def define(self, temp: Temp, words: Sequence[Word], lanes: Array | None) -> None:
        """Write a temporary's own bytes, which `words` hold from the foot of the first."""
        offset, size = offset_of(temp), temp.reg_class.size
        if offset == size % 4 == 0:
            self.write(temp, words[: size // 4], lanes)
            return
        count, own = dword_count(temp), (1 << 8 * size) - 1 << 8 * offset
        moved = own_bytes([constant(0), *words, constant(0)], 4 - offset, 4 * count)
        self.write(temp, moved, lanes, [own >> 32 * i & ALL for i in range(count)])

    def clobber(self, temp: Temp) -> None:
        count, is_vgpr = dword_count(temp), temp.reg_class.is_vgpr
        words = [self.undefined(temp.name or "scratch", i, is_vgpr) for i in range(count)]
        is_scc = temp.register and temp.register.is_special(SCC)
        self.write(temp, [words[0].map(lambda x: x & 1)] if is_scc else words, None)

    def emit(self, name: str, event: Event) -> None:
        """Record an output in the waves where it happened, under the number of times that it has before."""
        counts = self._counts.get(name, np.zeros((self.waves, 1), np.int64))
        self._counts[name] = counts + event.happened
        for count in np.unique(counts[event.happened]).tolist():
            now = event.happened & (counts == count)
            if (old := self.events.get((name, count))) is None:
                old = Event(event.instruction, np.zeros_like(now), event.lanes, [], 0, False, False)
            size = max(len(event.words), len(old.words))
            new_words, old_words = ([*x, *[constant(0)] * (size - len(x))] for x in (event.words, old.words))
            self.events[name, count] = Event(
                event.instruction,
                old.happened | now,
                pick(now, event.lanes, old.lanes) if old.words else event.lanes,
                [merge(now, *pair) for pair in zip(new_words, old_words, strict=True)] if old.words else new_words,
                max(event.width, old.width),
                event.is_vgpr or old.is_vgpr,
                event.is_effect,
                event.temp,
                len(self.trace or ()),
            )


def own_bytes(words: Sequence[Word], offset: int, size: int) -> list[Word]:
    """`size` bytes from `offset`, moved to the foot of a dword and padded with zeros."""
    words, offset = words[offset // 4 :], offset % 4
    if offset:
        pairs = zip(words, [*words[1:], constant(0)], strict=True)
        moved = [joined(pair).map(lambda x: (x >> 8 * offset).astype(np.uint32)) for pair in pairs]
        words = [new._replace(sources=old.sources) for new, old in zip(moved, words, strict=True)]
    result = list(words[: -(-size // 4)])
    if size % 4:
        result[-1] = result[-1].map(lambda x: x & (1 << 8 * (size % 4)) - 1)
    return result
