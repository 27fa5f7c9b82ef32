"""What `after` computes, reads and shows, kept for `before` to be matched with."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from emu.freedom import Freedom
from emu.storage import Byte, Bytes, bytes_of, piece_sizes
from emu.terms.term import Term
from verify.shader.events import LoopPhi, Output, Position, Read, Value
from verify.shader.paths import Paths
from verify.shader.setting import Setting
from verify.shader.walk import Changing, Walk


@dataclass(frozen=True, slots=True, eq=False)
class Region:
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
    offset, rest = read.offset, []
    for term in read.summands:
        while term.op == "add" and any(arg.op == "const" for arg in term.args):
            constant, term = sorted(term.args, key=lambda arg: arg.op != "const")
            offset += constant.params[0]
        offset += term.value or 0
        rest += [term] * (term.op != "const")
    offset %= 1 << read.address.width
    key = (read.shape, read.operands.terms, *sorted(rest, key=lambda term: term.digest))
    return (key, offset) if read.is_bytewise else ((key, offset), 0)


class Record:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.values: dict[tuple[Term, ...], Value] = {}
        """By their terms. Of equal values, the first."""
        self.by_name: dict[str, Value] = {}
        self.outputs: dict[Hashable, Output] = {}
        self.reads: defaultdict[str, list[tuple[Read, Bytes]]] = defaultdict(list)
        """By shape."""
        self.regions: defaultdict[Hashable, list[Region]] = defaultdict(list)
        self.cells: dict[Term, Cell] = {}
        self.phis: defaultdict[int, list[tuple[LoopPhi, tuple[Term, ...]]]] = defaultdict(list)
        self._names: Counter[str] = Counter()

    def variables(self, name: str, size: int, varying: bool, node: int, by_dwords: bool = False) -> list[Term]:
        self._names[name] += 1
        name += "'" * (self._names[name] - 1)
        sizes = [4, 4] if size == 8 and by_dwords else piece_sizes(size)
        suffixes = [f".{i}" for i in range(len(sizes))] if len(sizes) > 1 else [""]
        return [self.paths.variable(name + x, 8 * n, varying, node) for x, n in zip(suffixes, sizes, strict=True)]

    def defined(self, value: Value) -> None:
        self.values.setdefault(value.terms, value)
        self.by_name.setdefault(value.name, value)

    def observed(self, output: Output) -> None:
        self.outputs[output.key] = output

    def read(self, read: Read, node: int) -> Bytes:
        key, start = located(read)
        region = next((region for region in self.regions[key] if region.position == read.position), None)
        if region is None:
            self.regions[key].append(region := Region(read.position))
        data = self.bytes_in(region, read, start, node)
        self.reads[read.shape].append((read, data))
        return data

    def bytes_in(self, region: Region, read: Read, start: int, node: int) -> Bytes:
        """What a read finds in a region. Bytes that nothing has read yet become variables."""
        if any(start + i not in region.held for i in range(read.size)):
            at = 0
            for term in self.variables(f"read:{read.operands.name}", read.size, read.varying, node, by_dwords=True):
                self.cells[term] = Cell(read, at, term)
                for byte in bytes_of(term):
                    region.held.setdefault(start + at, byte)
                    at += 1
        return [region.held[start + i] for i in range(read.size)]

    def carried(self, phi: LoopPhi) -> tuple[Term, ...]:
        terms = tuple(self.variables(f"phi:{phi.entry.name}", phi.reg_class.size, phi.reg_class.is_vgpr, phi.header))
        self.phis[phi.header].append((phi, terms))
        return terms

    def terms(self) -> Iterator[Term]:
        yield from self.paths.definitions.values()
        for value in (*self.values.values(), *(output.value for output in self.outputs.values())):
            yield from (*value.terms, value.lanes)
        for reads in self.reads.values():
            yield from (term for read, _ in reads for term in (*read.operands.terms, read.address))


def record(setting: Setting, first: bool) -> tuple[Record, Walk]:
    """Walk one side as hardware, again for as long as that finds more that its loops change."""
    changing: set[Changing] = set()
    while True:
        paths = Paths(setting.flows[not first], setting.wave)
        ledger = Record(paths)
        walk = Walk(setting, first, paths, Freedom(), ledger, frozenset(changing))
        walk.walk()
        if walk.found_changing <= changing:
            return ledger, walk
        changing |= walk.found_changing
