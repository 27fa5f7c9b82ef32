"""Temporaries and registers, held byte by byte as parts of terms."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from emu.isa.freedom import Freedom
from emu.terms.bits import join, lane_bit, select
from emu.terms.term import TRUE, Term, const, variable
from ir.aco.printer import format_register
from ir.aco.program import EXEC, NULL, SCC, Register, Temp

Byte: TypeAlias = tuple[Term, int]
"""A term, and which of its bytes."""
Bytes: TypeAlias = Sequence[Byte]
Place: TypeAlias = tuple[bool | str, int]
"""A byte of the VGPRs (True), of the SGPRs (False), or of the spill slots with that name."""

UNDEFINED_PREFIX = "undef:"


def bytes_of(*terms: Term) -> list[Byte]:
    return [(term, index) for term in terms for index in range(term.width // 8)]


def piece_sizes(size: int) -> list[int]:
    """How a value of that many bytes is cut into terms: whole if it fits one, else by dwords and what is left."""
    return [size] if size in (1, 2, 4, 8) else [4] * (size // 4) + [2] * (size % 4 // 2) + [1] * (size % 2)


def runs(data: Sequence[Byte | None]) -> Iterator[tuple[int, int]]:
    """(start, size) of each longest aligned stretch that is one field of one term, or all missing."""
    start = 0
    while start < len(data):
        first = data[start]
        size = next(
            size
            for size in (8, 4, 2, 1)
            if (start % size == 0 or (first and first[0].width == 8 * size))
            and list(data[start : start + size]) == [first and (first[0], first[1] + i) for i in range(size)]
        )
        yield start, size
        start += size


def assemble(data: Bytes) -> Term:
    """One, two, four or eight bytes as a term."""
    term, index = data[0]
    if all(byte == (term, index + i) for i, byte in enumerate(data)):
        return term.field(8 * index, 8 * len(data))
    return join([assemble(data[: len(data) // 2]), assemble(data[len(data) // 2 :])])


def pieces(data: Bytes) -> tuple[Term, ...]:
    terms, start = [], 0
    for size in piece_sizes(len(data)):
        terms.append(assemble(data[start : start + size]))
        start += size
    return tuple(terms)


def map_terms(data: Bytes, change: Callable[[Term], Term]) -> list[Byte]:
    changed = {term: change(term) for term in dict.fromkeys(term for term, _ in data)}
    return [(changed[term], index) for term, index in data]


def input_terms(name: str, size: int, varying: bool) -> list[Term]:
    sizes = piece_sizes(size)
    return [variable(name if len(sizes) == 1 else f"{name}.{i}", 8 * n, varying) for i, n in enumerate(sizes)]


class Storage:
    """The state of a wave. Operands are found by register if `allocated`, else by name."""

    def __init__(self, wave: int, allocated: bool, freedom: Freedom) -> None:
        self.allocated = allocated
        self.freedom = freedom
        self._temps: dict[str, Bytes] = {}
        self._padding: dict[str, Bytes] = {}
        self._registers: dict[Place, Byte] = {}
        self._exec = Register(False, 4 * EXEC, wave // 8)
        self.set_exec(bytes_of(variable("exec", wave, False)))

    @property
    def runs(self) -> Term:
        """Whether the wave runs the code in hand."""
        return TRUE

    def set_exec(self, data: Bytes) -> None:
        self._store(self._exec, data)

    def arbitrary(self, name: str, size: int, varying: bool) -> Bytes:
        """Undefined bytes."""
        terms = input_terms(UNDEFINED_PREFIX + name, size, varying)
        return bytes_of(*(self.freedom.undefined(term, varying=varying) for term in terms))

    def _store(self, register: Register, data: Bytes) -> None:
        if not register.is_special(NULL):
            self._registers.update({(register.is_vgpr, register.start + i): byte for i, byte in enumerate(data)})
        if register.is_exec:
            self.exec = assemble(self.for_bits(self.register(self._exec)))
            self.active = lane_bit(self.exec)

    def register(self, register: Register) -> list[Byte]:
        """What a register holds. One that nothing has written is an input."""
        if register.is_special(NULL):
            return bytes_of(const(0, 8)) * register.size
        places = range(register.start, register.start + register.size)
        return [self._registers.get((register.is_vgpr, at)) or initial((register.is_vgpr, at)) for at in places]

    def _in_register(self, temp: Temp) -> Register | None:
        register = temp.register
        return register if register and (self.allocated or temp.name is None or register.is_exec) else None

    def read(self, temp: Temp) -> Bytes:
        """The temporary's own bytes."""
        register = self._in_register(temp)
        return self.register(register) if register else self._temps[temp.name or ""]

    def read_dwords(self, temp: Temp) -> Bytes:
        """The whole dwords that hold it, as an ALU instruction sees them."""
        offset = temp.register.start % 4 if temp.register else 0
        size = -(-(offset + temp.reg_class.size) // 4) * 4
        if register := self._in_register(temp):
            return self.register(Register(register.is_vgpr, register.start - offset, size))
        own = self.read(temp)
        if len(own) == size:
            return own
        name = temp.name or ""
        if name not in self._padding:
            self._padding[name] = self.arbitrary(f"{name}.rest", 4, True)
        padding = self._padding[name]
        return [*padding[:offset], *own, *padding[(offset + len(own)) % 4 or 4 :]]

    def on_active_lanes(self, data: Bytes) -> list[Byte]:
        """The same bytes for a reader that cares only about the active lanes."""
        return map_terms(data, lambda t: t.args[1] if t.op == "select" and t.args[0] is self.active else t)

    def on_all_lanes(self, data: Bytes) -> Bytes:
        """The same bytes for a reader that looks at inactive lanes too."""
        return data

    def for_bits(self, data: Bytes) -> list[Byte]:
        """The same bytes for a reader that can tell one NaN from another."""
        return map_terms(data, lambda term: self.freedom.read_bits(term, term))

    def _settled(self, data: Sequence[Byte | None]) -> list[Byte | None]:
        """A whole float result is stored with its NaN undecided. To keep only part of one is to look at its bits."""
        settled = list(data)
        for start, size in runs(data):
            if (first := data[start]) and first[0].width != 8 * size:
                settled[start : start + size] = self.for_bits([(first[0], first[1] + i) for i in range(size)])
        return settled

    def previous(self, temp: Temp, size: int, offset: int = 0) -> Bytes:
        """What a definition's place holds before it is written, from `offset` bytes below it."""
        if register := self._in_register(temp):
            return self.register(Register(register.is_vgpr, register.start - offset, size))
        return self._blank(temp, size)

    @staticmethod
    def _blank(temp: Temp, size: int) -> Bytes:
        names = [f"{UNDEFINED_PREFIX}{temp.name}{f'.{i}' if i else ''}" for i in range(-(-size // 4))]
        return bytes_of(*(variable(name, 32, temp.reg_class.is_vgpr) for name in names))[:size]

    def write(self, temp: Temp, data: Sequence[Byte | None], lanes: Term = TRUE, offset: int = 0) -> None:
        """Write on the given lanes. `data` starts `offset` bytes below the temporary, with None where it is silent.

        A write to a register may reach beyond the temporary, as a 32-bit result in a `v2b` does.
        """
        own = range(offset, offset + temp.reg_class.size)
        if temp.register and temp.register.is_special(SCC):
            data = bytes_of(assemble([byte for byte in data if byte]).ne(0).resize(32))
        if not self._in_register(temp):
            data, own, offset = data[own.start : own.stop], range(len(own)), 0
        merged = list(data := self._settled(data))
        if lanes is not TRUE or None in data:
            old = self.previous(temp, len(data), offset)
            for start, size in runs(data):
                before = old[start : start + size]
                # What a definition skips is undefined only in its own temporary. A bare register keeps its contents.
                is_open = temp.name is not None and start < own.stop and own.start < start + size
                if (first := data[start]) is not None:
                    new = first[0].field(8 * first[1], 8 * size)
                    if lanes is not TRUE and is_open:
                        new = self.freedom.written(
                            lanes, new, self.freedom.undefined(assemble(before), new, varying=True)
                        )
                    elif lanes is not TRUE:
                        new = select(lanes, *(assemble(self.for_bits(x)) for x in (bytes_of(new), before)))
                    before = bytes_of(new)
                elif is_open and start in own:
                    before = bytes_of(self.freedom.undefined(assemble(before), varying=temp.reg_class.is_vgpr))
                merged[start : start + size] = before
        complete = [byte for byte in merged if byte]
        if temp.name:
            self._temps[temp.name] = complete[own.start : own.stop]
        if register := temp.register:
            self._store(Register(register.is_vgpr, register.start - offset, len(complete)), complete)


def initial(place: Place) -> Byte:
    """What a place holds before anything is written to it."""
    is_vgpr, position = place
    if isinstance(is_vgpr, str):
        return variable(f"{is_vgpr}.slot{position // 4}", 32, False), position % 4
    register = Register(is_vgpr, position - position % 4, 4)
    name = format_register(register).replace("[", "").replace("]", "")
    term = variable(name, 1, False).resize(32) if register.is_special(SCC) else variable(name, 32, is_vgpr)
    return term, position % 4
