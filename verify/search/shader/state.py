"""Registers, temporaries and spill slots, as they pass from block to block."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from emu.isa.freedom import Freedom
from emu.isa.storage import UNDEFINED_PREFIX, Byte, Bytes, Place, Storage, assemble, bytes_of, initial, map_terms
from emu.terms.bits import cases, lane_bit
from emu.terms.term import TRUE, Term, variable
from ir.aco.program import Instruction, Register, Temp
from verify.search.shader.events import Computed
from verify.search.shader.paths import Paths

Snapshot: TypeAlias = Mapping[Place, Byte]
DOUBTFUL_PREFIX = "lost:"
"""Names a value that the checker has lost track of. Nothing is refuted through one."""
_LINEAR_VGPR = f"{UNDEFINED_PREFIX}linear."


class FlowStorage(Storage):
    """With `forgets_inactive`, a lane that is inactive at a read is undefined: the allocator's copies skip it."""

    keeps_lanes = False

    def __init__(self, paths: Paths, allocated: bool, freedom: Freedom, forgets_inactive: bool, first: bool) -> None:
        self.paths, self.forgets_inactive = paths, forgets_inactive
        self.side = "before" if first else "after"
        self.node = 0
        self.logical_exec: Term | None = None
        """The exec of the node's logical code, or a part of it."""
        self.ignores_exec_writes = False
        self.ignored_exec: Bytes | None = None
        """What was last written to exec, and ignored."""
        super().__init__(paths.wave, allocated, freedom)

    def _store(self, register: Register, data: Bytes) -> None:
        if register.is_exec and self.ignores_exec_writes:
            self.ignored_exec = data
        else:
            super()._store(register, data)

    def start_logical(self, mask: Term) -> None:
        super()._store(self._exec, bytes_of(mask))
        self.logical_exec = mask

    @property
    def nonzero(self) -> Term | None:
        """A mask that is not empty here. Code with no logical predecessor runs on behalf of no lane."""
        is_logical = not self.node or self.paths.flow.nodes[self.node].logical
        return self.logical_exec if is_logical else None

    @property
    def runs(self) -> Term:
        mask, reached = self.nonzero, self.paths.reached(self.node)
        return reached if mask is None or mask is self.paths.exec(0) else reached & mask.ne(0)

    def value(self, instruction: Instruction, name: str, terms: tuple[Term, ...], lanes: Term = TRUE) -> Computed:
        return Computed(instruction, name, terms, lanes, self.nonzero, runs=self.runs)

    def on_active_lanes(self, data: Bytes) -> list[Byte]:
        if self.exec is not self.logical_exec:
            return super().on_active_lanes(data)
        has_shrunk = self.exec is not self.paths.exec(self.node)
        return _unwrapped(data, lambda lanes: lanes is self.active or self.paths.encloses(lanes, self.node, has_shrunk))

    def on_all_lanes(self, data: Bytes) -> Bytes:
        if not self.forgets_inactive:
            return data

        def forgotten(term: Term) -> Term:
            # Named for the value, so that all reads of it, on both sides, may find the same there.
            value = term
            while value.op in ("result", "assume"):
                value = value.args[0]
            name = f"inactive.{value.digest % (1 << 64):x}"
            return self.freedom.written(self.active, term, assemble(self.arbitrary(name, term.width // 8, True)))

        return map_terms(self.on_active_lanes(data), forgotten)

    def has_lost(self, temp: Temp) -> bool:
        return self.allocated and temp.name in self._temps and list(self.read(temp)) != list(self._temps[temp.name])

    def snapshot(self) -> Snapshot:
        return dict(self._registers)

    def read_from(self, source: int, state: Snapshot, temp: Temp, by_lane: bool) -> Bytes:
        """A temporary as it was at the end of a node; with `by_lane`, for the lanes that left that node."""
        register = self._in_register(temp)
        data = [_held(state, place) for place in places(register)] if register else self.read(temp)
        return self._leaving(source, data) if by_lane else data

    def enter(self, node: int, ends: Mapping[int, Snapshot]) -> None:
        """Scalars come along linear edges, and the active lanes of VGPRs along logical ones."""
        paths, here = self.paths, self.paths.flow.nodes[node]
        self.node, self.logical_exec, self.ignored_exec = node, None, None
        linear, logical = ([source for source in edges if source < node] for edges in (here.linear, here.logical))
        first = ends[linear[0]]
        self._registers = dict(first)
        super()._store(self._exec, self.register(self._exec))
        differing = {place for s in (*linear[1:], *logical) for place, _ in first.items() ^ ends[s].items()}
        for bank, dword in sorted({(bank, at // 4) for bank, at in differing}, key=str):
            own = [(bank, 4 * dword + i) for i in range(4)]
            held = {source: [_held(ends[source], place) for place in own] for source in (*linear, *logical)}
            if bank is True:
                merged = self._lanes_merged({s: held[s] for s in logical}, f"v{dword}.{here.label}")
            else:
                merged = _merged([(paths.taken(source, node), held[source]) for source in linear])
            self._registers |= {place: byte for place, byte in zip(own, merged, strict=True) if place in differing}

    def overwrite(self, written: Iterable[Place], ends: Mapping[int, Snapshot]) -> None:
        """These VGPRs were written without regard to the lanes that were waiting for this node."""
        linear = [source for source in self.paths.flow.nodes[self.node].linear if source < self.node]
        for place in written:
            held = {_held(ends[source], place) for source in linear}
            is_linear = len(held) == 1 and all(map(_slot_bank, held))
            self._registers[place] = held.pop() if is_linear else self._lost(place, "overwritten")

    def _lanes_merged(self, held: Mapping[int, Bytes], name: str) -> Bytes:
        paths = self.paths
        if not held:
            return self.arbitrary(name, 4, True)
        branches = [(paths.arrives(source, self.node), self._leaving(source, data)) for source, data in held.items()]
        return self._on_arriving_lanes(_merged(branches), name)

    def _leaving(self, source: int, data: Bytes) -> list[Byte]:
        return _unwrapped(data, lambda lanes: self.paths.encloses(lanes, source, True))

    def _on_arriving_lanes(self, data: Bytes, name: str) -> list[Byte]:
        active = lane_bit(self.paths.exec(self.node))

        def only_there(term: Term) -> Term:
            rest = self.arbitrary(f"{name}.{term.digest % (1 << 32):x}", term.width // 8, True)
            return self.freedom.written(active, term, assemble(rest))

        return map_terms(data, only_there)

    def _lost(self, place: Place, why: str) -> Byte:
        label, (bank, at) = self.paths.flow.nodes[self.node].label, place
        name = f"{DOUBTFUL_PREFIX}{why}.{label}.{bank}.{at // 4}.{self.side}"
        return self.paths.variable(name, 32, bank is True, self.node), at % 4

    def enter_loop(self, changing: Iterable[Place], written: Iterable[Place]) -> None:
        """What the loop changes is unknown. What it writes and restores is known only in the lanes that come round."""
        for place in self._ordinary_vgprs(written):
            inner = _unwrapped([_held(self._registers, place)], self._holds_on_entry)
            (self._registers[place],) = self._on_arriving_lanes(inner, f"v{place[1] // 4}.loop{self.node}")
        self._registers |= {place: self._lost(place, "loop") for place in changing}

    def _ordinary_vgprs(self, among: Iterable[Place]) -> list[Place]:
        return [place for place in among if place[0] is True and not _slot_bank(_held(self._registers, place))]

    def _holds_on_entry(self, lanes: Term, node: int | None = None) -> bool:
        node = self.node if node is None else node
        return lanes is lane_bit(self.paths.exec(node)) or self.paths.encloses(lanes, node, False)

    def changed(self, header: int, at_header: Snapshot, by_lane: bool) -> Iterator[Place]:
        """At the foot of a loop, the VGPRs or else the scalars that do not hold what they did at its head."""
        for place in {place for place, _ in at_header.items() ^ self._registers.items()}:
            old, new = [_held(at_header, place)], [_held(self._registers, place)]
            if by_lane:
                old = _unwrapped(old, lambda lanes: self._holds_on_entry(lanes, header))
                new = self._leaving(self.node, new)
            if (place[0] is True) == by_lane and old != new and place not in places(self._exec):
                yield place

    def leave_loop(self, header: int, registers: Iterable[Place], temps: Iterable[Temp]) -> None:
        """What each lane has of the VGPRs that a loop wrote."""

        def left(data: Bytes, name: str) -> list[Byte]:
            outside = map_terms(_unwrapped(data, self._holds_on_entry), lambda x: self.paths.after_loop(x, header))
            return self._on_arriving_lanes(outside, f"{name}.left{self.node}")

        for place in self._ordinary_vgprs(registers):
            (self._registers[place],) = left([_held(self._registers, place)], f"v{place[1] // 4}")
        for temp in temps:
            if temp.name in self._temps and temp.reg_class.is_vgpr and not temp.reg_class.linear:
                self._temps[temp.name] = left(self._temps[temp.name], temp.name)

    def start_linear_vgpr(self, temp: Temp, site: int) -> None:
        """A linear VGPR holds a mark that says which it is. Its lanes are kept apart, as slots under that mark."""
        marks = (variable(f"{_LINEAR_VGPR}{site}.{i}", 32, True) for i in range(temp.reg_class.size // 4))
        self.write(temp, bytes_of(*marks))

    def retire(self, temp: Temp, site: int) -> None:
        """A linear VGPR that was copied away no longer sees what is spilled."""
        if self.allocated:
            self.write(temp, self.arbitrary(f"moved{site}", temp.reg_class.size, True))

    def slots(self, vgpr: Temp, first: int, size: int) -> list[Place] | None:
        """Where a spill goes; None if something has overwritten the register."""
        marks = self.read(vgpr)[4 * (first // self.paths.wave) :][:4]
        banks = {_slot_bank(byte) for byte in marks}
        bank = banks.pop() if len(banks) == 1 else None
        return [(bank, 4 * (first % self.paths.wave) + i) for i in range(size)] if bank else None

    def spill(self, slots: Sequence[Place], data: Bytes) -> None:
        self._registers.update(zip(slots, data, strict=True))

    def reload(self, slots: Sequence[Place]) -> Bytes:
        return [_held(self._registers, place) for place in slots]


def places(register: Register) -> list[Place]:
    return [(register.is_vgpr, register.start + i) for i in range(register.size)]


def _slot_bank(byte: Byte) -> str | None:
    term = byte[0]
    is_mark = term.op == "input" and term.varying and term.params[0].startswith(_LINEAR_VGPR)
    return str(term.params[0]) if is_mark else None


def _held(state: Snapshot, place: Place) -> Byte:
    return state.get(place) or initial(place)


def _unwrapped(data: Bytes, holds: Callable[[Term], bool]) -> list[Byte]:
    def inner(term: Term) -> Term:
        while term.op == "select" and holds(term.args[0]):
            term = term.args[1]
        return term

    return map_terms(data, inner)


def _merged(branches: Sequence[tuple[Term, Bytes]]) -> list[Byte]:
    """A dword from whichever branch holds. Bytes that are the same in all stay as they are."""
    *others, (_, last) = branches
    if all(data == last for _, data in others):
        return list(last)
    chosen = cases(*((condition, assemble(data)) for condition, data in others), otherwise=assemble(last))
    return [byte if all(data[i] == byte for _, data in others) else (chosen, i) for i, byte in enumerate(last)]
