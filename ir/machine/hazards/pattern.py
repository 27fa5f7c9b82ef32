"""The form of a row of the table: instructions that must not follow each other, and what may part them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ir.isa.target import Gfx
from ir.machine.hazards.facts import Facts

Role: TypeAlias = Callable[[Facts], int]
"""The registers for which an instruction plays a part: 0 for none, and `ALL` if the part concerns no register."""
Count: TypeAlias = Callable[[Facts], int]


@dataclass(frozen=True, slots=True)
class Then:
    """The next instruction of a hazard. It must play its role for a register for which all before it played theirs."""

    role: Role
    within: Mapping[Count, int] = field(default_factory=dict)
    """The hazard is over once the instructions in between add up to one of these counts."""
    unless: tuple[Role, ...] = ()
    """An instruction in between that plays one of these roles ends it, for those registers."""
    counts_on: bool = False
    """Whether the counts go on from the step before, whose `within` is the same."""
    needs: Count | None = None
    """For the last step: the count of `within` that this very instruction needs."""
    is_other_register: bool = False
    """This instruction writes another register instead, and the last one must read both."""


@dataclass(frozen=True, slots=True)
class Hazard:
    name: str
    """LLVM's or ACO's, where they have one."""
    generations: frozenset[Gfx]
    source: str
    cause: str
    """`{}` stands for the register."""
    first: Role
    steps: tuple[Then, ...] = ()
    waves: tuple[int, ...] = (32, 64)
    is_certain: bool = True
    """If not, ACO guards against it, but neither LLVM nor a guide does."""
