"""Which accesses may pass which, as their printed storage and semantics say."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from emu.terms.term import Term
from ir.aco.access import ANY_STORAGE, Ordering, is_access, storage_of, writes_in
from ir.aco.flow import Flow
from ir.aco.program import Instruction

_BEHIND_CONTROL_BARRIERS = frozenset({"buffer", "shared", "task_payload"})


@dataclass(frozen=True, slots=True)
class Quads:
    """The lanes whose coordinates a sample takes derivatives from."""

    exec: Term
    node: int
    dominators: int


@dataclass(frozen=True, slots=True)
class Position:
    """Where an access stands among those that it must not pass."""

    writes: Hashable = None
    above: tuple[int, ...] = ()
    """How many barriers lie above it, of each kind that it may sink below but not rise above."""
    below: tuple[int, ...] = ()
    """The same for those that it may only rise above."""
    quads: Quads | None = None

    def may_become(self, new: "Position") -> bool:
        if self.writes != new.writes or (len(self.above), len(self.below)) != (len(new.above), len(new.below)):
            return False
        if self.quads and new.quads and self.quads.exec is not new.quads.exec:
            is_from_above = new.quads.node != self.quads.node and self.quads.dominators >> new.quads.node & 1
            if not is_from_above:
                return False
        return all(map(int.__le__, self.above, new.above)) and all(map(int.__ge__, self.below, new.below))


class Order:
    """Counts one side's writes and barriers, from the top of the text."""

    def __init__(self, flow: Flow) -> None:
        self._writes: Counter[str] = Counter()
        self._acquires: Counter[str] = Counter()
        self._releases: Counter[str] = Counter()
        self.discards = 0
        self.unknown = 0
        """The side effects so far that are not modelled."""
        self._loops = [
            (body, {name for i in body for name in _touched(list(flow.nodes[i].instructions()))})
            for body in flow.loops.values()
        ]

    def position(self, instruction: Instruction, node: int, has_effect: bool) -> Position:
        classes, semantics = storage_of(instruction), Ordering.of(instruction).semantics
        named = classes - {ANY_STORAGE}

        def count(counter: Counter[str]) -> int:
            return sum(counter[name] for name in named) if named else counter.total()

        # In a loop, a write further down comes before it too.
        loops = [
            body.start
            for body, names in self._loops
            if node in body and names and (not named or names & {*named, ANY_STORAGE})
        ]
        writes = (count(self._writes), self._writes[ANY_STORAGE], self.discards * has_effect, *loops)
        above, below = (count(self._acquires),), (count(self._releases),)
        if "atomic" in semantics or any("gs_done" in field for field in instruction.fields):
            # A barrier of any storage may be what an atomic or a message synchronises.
            return Position(writes, (*above, self._releases.total()), (*below, self._acquires.total()))
        return Position(writes) if "private" in semantics else Position(writes, above, below)

    def passed(self, instruction: Instruction, has_effect: bool) -> None:
        ordering = Ordering.of(instruction)
        self._writes.update(storage_of(instruction) if has_effect else ())
        self._acquires.update(_acquired(instruction))
        self._releases.update(ordering.storage if "release" in ordering.semantics else ())


def _acquired(instruction: Instruction) -> frozenset[str]:
    ordering = Ordering.of(instruction)
    waits = (instruction.memory.exec_scope or 1) > 1
    own = ordering.storage if "acquire" in ordering.semantics else frozenset()
    return own | _BEHIND_CONTROL_BARRIERS if waits else own


def _touched(instructions: list[Instruction]) -> set[str]:
    written = {name for instruction, _, _ in writes_in(instructions) for name in storage_of(instruction)}
    return written.union(*map(_acquired, filter(is_access, instructions)))
