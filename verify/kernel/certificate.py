"""What the kernel asks as it walks a pair. The answers, in order, are the certificate.

No answer is believed: each is checked before anything rests on it. The search answers by guessing, and a saved
certificate by repeating what the search said.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, Protocol

from ir.aco.program import Instruction
from verify.kernel.masks import Mask
from verify.kernel.refinement import Behaviour, RejectedError
from verify.kernel.state import Place
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.lemmas import Lemma
    from verify.kernel.loops import Iteration


@dataclass(frozen=True, slots=True)
class Relation:
    """What some bytes hold each time the wave comes to a loop's header."""

    places: tuple[Place, ...]
    offset: int
    size: int
    by_lane: bool
    """It speaks only of the lanes that are still in the loop: of their part of a VGPR, or their bits of a mask."""
    kind: Literal["kept", "variable", "shrinks"]
    """What they held on entry; a variable; or the mask that they held, less the lanes that some conditions drop."""
    names: tuple[int, ...] = ()
    """Of the variable or the conditions. Relations of either side that name the same one share it."""


@dataclass(frozen=True, slots=True)
class Invariant:
    relations: tuple[Relation, ...]
    active: tuple[int, ...] = ()
    """The conditions under which a lane is still in the loop. This and what follows is asked only for `after`."""
    has_lanes: bool = False
    """Some lane always is."""


class Cut(IntEnum):
    """How a lemma sees a value."""

    VARIABLE = 0
    OPENED = 1
    IGNORED = 2
    """Of a condition in a formula: the formula is to hold whether or not this does."""


class Plan(Protocol):
    def stand_in(self, value: Value) -> Value | bool | None:
        """Whether a `p_as_uniform` acts as a copy, or a value of `after` for one that is partly undefined."""

    def is_wide(self) -> bool:
        """Whether the lemma sees what registers hold in all lanes, with the lanes that are compared as a hypothesis."""

    def cut(self, value: Value) -> Cut: ...

    def behaviours(self, lemma: "Lemma") -> Sequence[Behaviour] | None:
        """The choices under which the lemma holds, or None to give it up."""


class Guide(Protocol):
    def invariant(self, loop: "Iteration") -> Invariant: ...

    def counterparts(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        """Values of `after` that may equal what `before` has just put at that byte of that temporary."""

    def plans(self, before: Value, after: Value, lanes: Mask) -> Iterator[Plan]:
        """Lemmas that may show two values equal from how they are computed."""

    def drops_quads(self, node: int, with_them: Mask, without: Mask) -> bool:
        """Whether quads of nothing but helper lanes stop running here."""

    def note(self, name: str, values: Sequence[Value], offset: int, instruction: Instruction | None) -> None:
        """Is told what `after` puts in a temporary, from that byte on."""

    def begins_before(self) -> None:
        """Is told that `after` has been walked."""

    def closed(self, loop: "Iteration") -> None:
        """Is told how an invariant has fared."""


class MismatchError(RejectedError):
    """Something that the sides must agree on was not shown to be the same."""

    def __init__(self, what: str, lines: tuple[int | None, int | None], values: Sequence[Value] = ()) -> None:
        super().__init__(what)
        self.lines, self.values = lines, values


class OrderError(MismatchError):
    """Other waves may see a side effect too early or too late. No run of one wave need show that."""
