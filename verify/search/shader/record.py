"""What `after` computes, reads and shows, kept for `before` to be matched with."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from emu.isa.freedom import Freedom
from emu.isa.storage import Byte, Bytes, bytes_of, piece_sizes
from emu.terms.term import Term, postorder
from verify.search.shader.events import BackEdge, Computed, LoopPhi, Observation, Read
from verify.search.shader.ordering import Position
from verify.search.shader.paths import Paths
from verify.search.shader.sides import Sides
from verify.search.shader.walk import Changing, Walk


@dataclass(frozen=True, slots=True, eq=False)
class MemoryRegion:
    """Bytes of memory whose addresses differ by constants, as they are at one position."""

    position: Position
    held: dict[int, Byte] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Cell:
    """A variable that stands for part of a read's result."""

    read: Read
    start: int
    variable: Term


def located(read: Read) -> tuple[Hashable, int]:
    """A key that reads share if their addresses differ by a constant, and this one's constant."""
    limit = 1 << (read.summands[0].width if read.summands else 32)
    aligning = limit - read.alignment
    offset, rest = read.offset & aligning, []
    for term in read.summands:
        while term.op in ("add", "and") and any(arg.op == "const" for arg in term.args):
            constant, inner = sorted(term.args, key=lambda arg: arg.op != "const")
            bits = constant.params[0]
            if bits % read.alignment if term.op == "add" else bits & aligning != aligning:
                break
            offset, term = offset + bits * (term.op == "add"), inner
        offset += (term.value or 0) & aligning
        rest += [term] * (term.op != "const")
    offset %= limit
    key = (read.shape, read.base, read.operands.terms, *sorted(rest, key=lambda term: term.digest))
    return (key, offset) if read.is_bytewise else ((key, offset), 0)


def cut_points(terms: Iterable[Term]) -> Iterator[Term]:
    """Where to cut a value. What readers look through, as they do through a lane mask, stays in view."""
    is_wrapper = {"concat", "zext", "sext", "ballot", "extract", "fneg", "fabs"}
    for term in postorder(terms, lambda term: term.op not in is_wrapper):
        if term.op == "nan_from":
            yield from cut_points(term.args[:1])
        elif term.op == "and" and term.width == 1 and term.args[0].op == "lane_bit":
            yield term.args[1]
        elif term.op not in is_wrapper and term.op != "const":
            yield term


class Record:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.values: dict[tuple[Term, ...], Computed] = {}
        """By their terms. Of equal values, the first."""
        self.by_name: dict[str, Computed] = {}
        self.masks: dict[str, Computed] = {}
        """By name, all that may be lane masks. One that is only read bit by bit is no part of any output's term."""
        self.outputs: dict[Hashable, Observation] = {}
        self.reads: defaultdict[str, list[tuple[Read, Bytes]]] = defaultdict(list)
        """By shape."""
        self.regions: defaultdict[Hashable, list[MemoryRegion]] = defaultdict(list)
        self.cells: dict[Term, Cell] = {}
        self.phis: defaultdict[int, list[tuple[LoopPhi, tuple[Term, ...]]]] = defaultdict(list)
        self._names: Counter[str] = Counter()

    def variables(self, name: str, size: int, varying: bool, node: int, by_dwords: bool = False) -> list[Term]:
        self._names[name] += 1
        name += "'" * (self._names[name] - 1)
        sizes = [4, 4] if size == 8 and by_dwords else piece_sizes(size)
        suffixes = [f".{i}" for i in range(len(sizes))] if len(sizes) > 1 else [""]
        return [self.paths.variable(name + x, 8 * n, varying, node) for x, n in zip(suffixes, sizes, strict=True)]

    def defined(self, value: Computed) -> None:
        self.values.setdefault(value.terms, value)
        self.by_name.setdefault(value.name, value)
        if value.widths == (self.paths.wave,) and not value.terms[0].varying:
            self.masks.setdefault(value.name, value)

    def observed(self, output: Observation) -> None:
        self.outputs[output.key] = output

    def read(self, read: Read, node: int) -> Bytes:
        key, start = located(read)
        region = next((region for region in self.regions[key] if region.position == read.position), None)
        if region is None:
            self.regions[key].append(region := MemoryRegion(read.position))
        data = self.bytes_in(region, read, start, node)
        self.reads[read.shape].append((read, data))
        return data

    def bytes_in(self, region: MemoryRegion, read: Read, start: int, node: int) -> Bytes:
        """What a read finds in a region. Bytes that nothing has read yet become variables."""
        if any(start + i not in region.held for i in range(read.size)):
            at = 0
            for term in self.variables(f"read:{read.operands.name}", read.size, read.varying, node, by_dwords=True):
                self.cells[term] = Cell(read, at, term)
                self.paths.varies_with(term, read.place.terms, read.position.writes is not None)
                for byte in bytes_of(term):
                    region.held.setdefault(start + at, byte)
                    at += 1
        return [region.held[start + i] for i in range(read.size)]

    def carried(self, phi: LoopPhi) -> tuple[Term, ...]:
        terms = tuple(self.variables(f"phi:{phi.entry.name}", phi.reg_class.size, phi.reg_class.is_vgpr, phi.header))
        self.phis[phi.header].append((phi, terms))
        return terms

    def gathered(self, leaving: Computed, header: int) -> None:
        return None

    @cached_property
    def flushed_phis(self) -> set[Term]:
        """The variables of loop phis that are never given a denormal."""
        given = [(terms, phi.entry.terms) for phis in self.phis.values() for phi, terms in phis]
        given += [(key.phi, output.value.terms) for key, output in self.outputs.items() if isinstance(key, BackEdge)]
        pairs = [pair for terms, operands in given for pair in zip(terms, operands, strict=True)]
        return {term for term, _ in pairs} - {term for term, operand in pairs if not operand.flushed}

    def drop_unused(self) -> None:
        """A value that no output depends on must not decide a choice."""
        shown = [term for output in self.outputs.values() for term in (*output.value.terms, output.value.lanes)]
        entries = [term for phis in self.phis.values() for phi, _ in phis for term in phi.entry.terms]
        places = [term for reads in self.reads.values() for read, _ in reads for term in read.place.terms]
        used = set(postorder([*shown, *entries, *places]))
        is_used = {terms: not used.isdisjoint((*terms, *cut_points(terms))) for terms in self.values}
        self.values = {terms: value for terms, value in self.values.items() if is_used[terms]}
        self.by_name = {name: value for name, value in self.by_name.items() if is_used[value.terms]}

    def terms(self) -> Iterator[Term]:
        yield from self.paths.definitions.values()
        for value in (*self.values.values(), *(output.value for output in self.outputs.values())):
            yield from (*value.terms, value.lanes)
        for reads in self.reads.values():
            yield from (term for read, _ in reads for term in read.place.terms)


def record(sides: Sides, first: bool) -> tuple[Record, Walk]:
    """Walk one side as hardware, again for as long as that finds more that its loops change."""
    changing: set[Changing] = set()
    while True:
        paths = Paths(sides.flows[not first], sides.wave)
        listener = Record(paths)
        walk = Walk(sides, first, paths, Freedom(), listener, frozenset(changing))
        walk.walk()
        if walk.found_changing <= changing:
            listener.drop_unused()
            return listener, walk
        changing |= walk.found_changing
