"""What a walk through a program reports, and to whom."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Protocol

from emu.isa.storage import Bytes
from emu.terms.bits import total
from emu.terms.term import TRUE, Term, const
from ir.aco.program import Instruction, RegClass
from verify.search.shader.ordering import Position


@dataclass(frozen=True, slots=True, eq=False)
class Computed:
    """Something that an instruction computes or reads."""

    instruction: Instruction
    name: str
    terms: tuple[Term, ...]
    lanes: Term = TRUE
    """Where it matters."""
    nonzero: Term | None = None
    """A lane mask that may be taken not to be empty."""
    is_mask: bool = False
    """It is a lane mask, of which only the bits of `lanes` matter."""
    runs: Term = TRUE
    """Whether the instruction is run at all."""

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(term.width for term in self.terms)

    def part(self, index: int) -> "Computed":
        return replace(self, name=f"{self.name}[{index}]", terms=self.terms[index : index + 1])


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    key: Hashable
    """Its counterpart on the other side has the same."""
    value: Computed
    shape: str = ""
    """Counterparts of different shapes differ in what is not modelled."""
    position: Position = field(default_factory=Position)
    everywhere: tuple[Term, ...] | None = None
    """The value on all lanes, for a counterpart that has other lanes active."""
    unmodelled: str | None = None


def address(base: Term | None, summands: tuple[Term, ...], offset: int, alignment: int) -> Term:
    parts = [term & -alignment for term in summands] or [const(0, 32)]
    distance = total(parts) + (offset & -alignment)
    return distance if base is None else (base & -alignment) + distance.resize(64)


@dataclass(frozen=True, slots=True, eq=False)
class Read:
    """A load, or anything else whose result is an uninterpreted function of its operands."""

    operands: Computed
    """All but the address."""
    shape: str
    position: Position
    summands: tuple[Term, ...]
    offset: int
    size: int
    is_bytewise: bool
    """Each byte is a function of its own address."""
    varying: bool
    alignment: int
    base: Term | None

    @property
    def address(self) -> Term:
        return address(self.base, self.summands, self.offset, self.alignment)

    @property
    def place(self) -> Computed:
        """Its operands, and last its address."""
        return replace(self.operands, terms=(*self.operands.terms, self.address))


@dataclass(frozen=True, slots=True, eq=False)
class LoopPhi:
    header: int
    reg_class: RegClass
    entry: Computed


@dataclass(frozen=True, slots=True)
class BackEdge:
    """The key of what a loop phi gets for the next iteration."""

    phi: tuple[Term, ...]
    header: int
    source: int


class Listener(Protocol):
    def defined(self, value: Computed) -> tuple[Term, ...] | None:
        """Returns what is to stand for the value from here on, if anything."""

    def observed(self, output: Observation) -> None: ...

    def read(self, read: Read, node: int) -> Bytes: ...

    def carried(self, phi: LoopPhi) -> tuple[Term, ...]:
        """The phi's value in any one iteration."""

    def gathered(self, leaving: Computed, header: int) -> tuple[Term, ...] | None:
        """A mask, if one is known, that ends with the bit of `leaving` which each lane had as it left a loop."""
