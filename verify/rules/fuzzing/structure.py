"""Branches, loops, phis and memory around the instructions of a straight-line program.

A structure names places by number, and counts round where there are fewer. So it fits any body, and the two shrink
apart. The blocks are laid out as ACO's instruction selection lays them out, before exec masks are inserted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal, get_args

from hypothesis import strategies as st

from ir.aco.memory import MemoryFields, StorageClass
from ir.aco.program import SPECIAL_REGISTERS, Block, Definition, Instruction, Operand, RegClass, Temp, Undef
from ir.isa.constants import Constant
from ir.isa.mode import FloatMode
from ir.isa.target import Gfx

Kind = Literal["store", "reload", "uniform if", "divergent if", "uniform loop", "divergent loop"]
_S1, _V1 = RegClass(False, 4), RegClass(True, 4)
_SCALAR, _VECTOR = Temp("flow_s", _S1), Temp("flow_v", _V1)
_DESCRIPTOR, _ADDRESS = Temp("flow_buffer", RegClass(False, 16)), Temp("flow_at", _V1)
STRUCTURE_INPUTS = (_SCALAR, _VECTOR, _DESCRIPTOR, _ADDRESS)


@dataclass(frozen=True, slots=True)
class Region:
    """A branch or a loop around some instructions, or an access below them."""

    kind: Kind
    skipped: int
    """How many instructions lie between it and the region before."""
    length: int
    variant: int
    """Picks its condition or offset, and what its phis are for."""
    inner: tuple["Region", ...] = ()


def _regions(inner: st.SearchStrategy[tuple[Region, ...]]) -> st.SearchStrategy[tuple[Region, ...]]:
    kinds = st.sampled_from(get_args(Kind))
    region = st.builds(Region, kinds, st.integers(0, 3), st.integers(1, 4), st.integers(0, 15), inner)
    return st.lists(region, max_size=2).map(tuple)


structures = _regions(_regions(st.just(())))


def simpler(regions: tuple[Region, ...]) -> Iterator[tuple[Region, ...]]:
    """With one region fewer."""
    for place, region in enumerate(regions):
        rest = regions[place + 1 :]
        if rest:
            yield (
                *regions[:place],
                replace(rest[0], skipped=rest[0].skipped + region.skipped + region.length),
                *rest[1:],
            )
        yield (*regions[:place], *rest)
        if region.inner:
            first, *others = region.inner
            yield (*regions[:place], replace(first, skipped=first.skipped + region.skipped), *others, *rest)
        yield from ((*regions[:place], replace(region, inner=inner), *rest) for inner in simpler(region.inner))


def _instruction(opcode: str, results: Sequence[Temp], *sources: Temp | Undef | int) -> Instruction:
    operands = (Operand(Constant(str(x)) if isinstance(x, int) else x) for x in sources)
    return Instruction(opcode, tuple(map(Definition, results)), tuple(operands))


class Layout:
    """The blocks of `body` within `regions`, and then of `ends`."""

    def __init__(self, gfx: Gfx, wave: int, mode: FloatMode) -> None:
        self.gfx, self.mode, self.mask = gfx, mode, RegClass(False, wave // 8)
        self.blocks: list[Block] = []
        self._names = (f"flow{number}" for number in count(1))
        self._renamed: dict[str | None, str | None] = {}

    def lay_out(
        self, start: Instruction, body: Sequence[Instruction], ends: Sequence[Instruction], regions: Sequence[Region]
    ) -> tuple[Block, ...]:
        self._begin((), ())
        self._add(start)
        self._sequence(body, regions, ends)
        self._add(*ends)
        return tuple(self.blocks)

    def _temp(self, reg_class: RegClass, scc: bool = False) -> Temp:
        return Temp(next(self._names), reg_class, SPECIAL_REGISTERS["scc"] if scc else None)

    def _now(self, temp: Temp) -> Temp:
        """What stands for a value of the body here."""
        return replace(temp, name=self._renamed.get(temp.name, temp.name))

    def _add(self, *instructions: Instruction) -> None:
        for instruction in instructions:
            operands = tuple(x.with_source(self._now(x.temp)) if x.temp else x for x in instruction.operands)
            added = (*self.blocks[-1].instructions, replace(instruction, operands=operands))
            self.blocks[-1] = replace(self.blocks[-1], instructions=added)

    def _compute(self, opcode: str, reg_class: RegClass, *sources: Temp | int) -> Temp:
        is_compare = opcode.startswith(("s_cmp", "s_bitcmp"))
        result = self._temp(reg_class, is_compare)
        carry = [self._temp(_S1, True)] if opcode.startswith("s_") and not is_compare else []
        self._add(_instruction(opcode, [result, *carry], *sources))
        return result

    def _begin(self, logical: Sequence[int], linear: Sequence[int], *kind: str) -> int:
        labels = [tuple(f"BB{number}" for number in numbers) for numbers in (logical, linear)]
        self.blocks.append(Block((), self.mode, f"BB{len(self.blocks)}", labels[0], labels[1], kind))
        return len(self.blocks) - 1

    def _end(self, condition: Temp | None = None) -> int:
        self._add(_instruction("p_cbranch_z", [], condition) if condition else _instruction("p_branch", []))
        return len(self.blocks) - 1

    def _empty(self, logical: Sequence[int], linear: Sequence[int], *kind: str) -> int:
        self._begin(logical, linear, *kind)
        return self._end()

    def _sequence(self, body: Sequence[Instruction], regions: Sequence[Region], later: Sequence[Instruction]) -> None:
        for region in regions:
            start = region.skipped % max(len(body), 1)
            self._add(*body[:start])
            own, body = body[start : start + region.length], body[start + region.length :]
            if region.kind in ("store", "reload"):
                self._sequence(own, region.inner, [*body, *later, *map(self._reader, own)])
                self._access(region, own)
            else:
                (self._branch if region.kind.endswith("if") else self._loop)(region, own, [*body, *later])
        self._add(*body)

    @staticmethod
    def _reader(instruction: Instruction) -> Instruction:
        return _instruction("p_unit_test", [], *instruction.writes())

    @staticmethod
    def _escaping(own: Sequence[Instruction], later: Sequence[Instruction]) -> list[Temp]:
        read = {temp.name for instruction in later for temp in instruction.reads()}
        return [replace(t, register=None) for instruction in own for t in instruction.writes() if t.name in read]

    def _access(self, region: Region, own: Sequence[Instruction]) -> None:
        values = [temp for instruction in own for temp in instruction.writes() if temp.reg_class == _V1] or [_VECTOR]
        value, loaded, offset = values[-1], self._temp(_V1), 4 * (region.variant & 3)
        if region.variant & 4 and self.gfx >= Gfx.GFX9:
            fields = MemoryFields(offset0=offset, storage=frozenset({StorageClass.SHARED}))
            store, load = (
                _instruction("ds_write_b32", [], _ADDRESS, value),
                _instruction("ds_read_b32", [loaded], _ADDRESS),
            )
        else:
            fields = MemoryFields(offset=offset, offen=True, storage=frozenset({StorageClass.BUFFER}))
            store = _instruction("buffer_store_dword", [], _DESCRIPTOR, _ADDRESS, 0, value)
            load = _instruction("buffer_load_dword", [loaded], _DESCRIPTOR, _ADDRESS, 0)
        self._add(replace(store, memory=fields))
        if region.kind == "reload" and value is not _VECTOR:
            self._add(replace(load, memory=fields))
            self._renamed[value.name] = loaded.name

    def _branch(self, region: Region, own: Sequence[Instruction], later: Sequence[Instruction]) -> None:
        is_divergent, bit = region.kind == "divergent if", region.variant & 3
        if is_divergent:
            condition = self._compute("v_cmp_lg_u32", self.mask, 0, self._compute("v_and_b32", _V1, 1 << bit, _VECTOR))
        else:
            condition = self._compute("s_bitcmp1_b32", _S1, _SCALAR, bit)
        top = self._end(condition)
        self._begin([top], [top])
        self._sequence(own, region.inner, later)
        then = self._end()
        if is_divergent:
            invert = self._empty((), [then, self._empty((), [top])], "invert")
            otherwise = self._empty([top], [invert])
            self._begin([then, otherwise], [otherwise, self._empty((), [invert])], "merge")
        else:
            otherwise = self._empty([top], [top])
            self._begin([then, otherwise], [then, otherwise])
        for temp in self._escaping(own, later):
            is_boolean = is_divergent and temp.reg_class == self.mask
            is_zero = temp.reg_class.size <= 8 and (is_boolean or not is_divergent or temp.reg_class.is_vgpr)
            merged = self._temp(temp.reg_class)
            other = 0 if is_zero else Undef(temp.reg_class)
            self._add(_instruction("p_boolean_phi" if is_boolean else "p_phi", [merged], temp, other))
            self._renamed[temp.name] = merged.name

    def _loop(self, region: Region, own: Sequence[Instruction], later: Sequence[Instruction]) -> None:
        """It makes one to four trips. One value that it reads from above changes from each trip to the next."""
        is_divergent = region.kind == "divergent loop"
        trips = (
            self._compute("v_and_b32", _V1, 3, _VECTOR) if is_divergent else self._compute("s_and_b32", _S1, 3, _SCALAR)
        )
        defined = {temp.name for instruction in own for temp in instruction.writes()}
        read = [
            t for x in own for t in x.reads() if t.name not in defined and t.reg_class in (_S1, _V1) and not t.register
        ]
        carried = read[region.variant % len(read)] if read else _VECTOR
        first, changing, counter = self._now(carried), self._temp(carried.reg_class), self._temp(_S1)
        above = self._end()
        header = self._begin([above], [above], "loop-header")
        self._renamed[carried.name] = changing.name
        self._sequence(own, region.inner, later)
        is_done = self._compute(
            *(("v_cmp_ge_u32", self.mask) if is_divergent else ("s_cmp_ge_u32", _S1)), counter, trips
        )
        test = self._end(is_done)
        leaves = exit_ = self._empty([test], [test], "break")
        if is_divergent:
            exit_ = self._empty((), [leaves])
            invert = self._empty((), [self._empty((), [leaves]), self._empty((), [test])], "invert")
            stays = self._empty([test], [invert])
            self._begin([stays], [stays, self._empty((), [invert])], "merge", "continue")
        else:
            self._begin([test], [test], "continue")
        step = ("v_xor_b32", _V1, counter, changing) if carried.reg_class == _V1 else ("s_add_u32", _S1, 1, changing)
        phis = (
            _instruction(
                "p_phi" if carried.reg_class == _V1 else "p_linear_phi", [changing], first, self._compute(*step)
            ),
            _instruction("p_linear_phi", [counter], 0, self._compute("s_add_u32", _S1, 1, counter)),
        )
        edges, old = (f"BB{above}", f"BB{self._end()}"), self.blocks[header]
        self.blocks[header] = replace(
            old, instructions=(*phis, *old.instructions), logical_predecessors=edges, linear_predecessors=edges
        )
        self._begin([leaves], [exit_], "loop-exit")
        self._renamed[carried.name] = first.name
        for temp in self._escaping(own, later) if is_divergent else ():
            if temp.reg_class == self.mask or (temp.reg_class.is_vgpr and region.variant & 8):
                left = self._temp(temp.reg_class)
                self._add(_instruction("p_phi" if temp.reg_class.is_vgpr else "p_boolean_phi", [left], temp))
                self._renamed[temp.name] = left.name
