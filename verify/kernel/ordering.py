"""Which accesses may pass which, as their printed storage and semantics say."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ir.aco.access import EXPORTS
from ir.aco.memory import MemorySemantics, Scope, StorageClass
from ir.aco.program import Instruction

ANY = "any"
"""The class of a side effect that names none. Nothing passes it."""
_BEHIND_CONTROL_BARRIERS = frozenset({"buffer", "image", "shared", "task_payload"})
_OWN_CLASSES = dict.fromkeys((*EXPORTS, "s_sendmsg"), "export") | {"p_init_scratch": "scratch"}
_CLASSES = (*StorageClass, "export", "barrier")


class Position(NamedTuple):
    """Where an access stands among those that it must not pass."""

    writes: tuple[int, ...] = ()
    above: tuple[int, ...] = ()
    """How many barriers lie above it, of each kind that it may sink below but not rise above."""
    below: tuple[int, ...] = ()
    """The same for those that it may only rise above."""

    def may_become(self, new: "Position") -> bool:
        if self.writes != new.writes or len(self.above) != len(new.above):
            return False
        return all(map(int.__le__, self.above, new.above)) and all(map(int.__ge__, self.below, new.below))


def _ordered(instruction: Instruction) -> frozenset[str]:
    """The classes whose barriers it obeys, or that it is a barrier of."""
    return frozenset(instruction.memory.storage) or classes_of(instruction)


def _aliased(classes: Iterable[str]) -> frozenset[str]:
    """An image may be a view of a buffer."""
    return frozenset("buffer" if name == "image" else name for name in classes)


def classes_of(instruction: Instruction) -> frozenset[str]:
    """Those in which it may read or write what another does."""
    name, fields = instruction.opcode, instruction.memory
    if name in _OWN_CLASSES or name.startswith("p_barrier"):
        return frozenset({_OWN_CLASSES.get(name, "barrier") if not fields.other else ANY})
    is_lds = name.startswith("ds_") and not fields.gds
    named = _aliased(fields.storage) or frozenset({"shared" if is_lds else ANY})
    return frozenset({ANY}) if fields.other else named | {"shared"} if fields.lds else named


def _acquired(instruction: Instruction) -> frozenset[str]:
    fields = instruction.memory
    waits = (fields.exec_scope or Scope.INVOCATION) > Scope.INVOCATION and instruction.opcode != "p_barrier_signal"
    own = frozenset[str](fields.storage) if MemorySemantics.ACQUIRE in fields.semantics else frozenset()
    return own | _BEHIND_CONTROL_BARRIERS if waits else own


class Order:
    """Counts one side's side effects and barriers, from the top of the text."""

    def __init__(self) -> None:
        self._writes: Counter[str] = Counter()
        self._acquires: Counter[str] = Counter()
        self._releases: Counter[str] = Counter()
        self.loops: Counter[str] = Counter()
        """For each class, the last loop that may change it."""

    def position(self, instruction: Instruction) -> tuple[Position, int]:
        """With the last loop from one iteration of which to the next the memory that it sees may change."""
        classes, fields = classes_of(instruction), instruction.memory

        def count(counter: Counter[str], own: frozenset[str]) -> tuple[int, ...]:
            return tuple([counter[name] for name in (_CLASSES if ANY in classes else sorted(own))])

        loop = max(self.loops.values() if ANY in classes else (self.loops[name] for name in (*classes, ANY)), default=0)
        writes = (*count(self._writes, classes), self._writes[ANY])
        above, below = (count(barriers, _ordered(instruction)) for barriers in (self._acquires, self._releases))
        is_position = (fields.target or "").startswith(("pos", "prim"))
        if MemorySemantics.ATOMIC in fields.semantics or instruction.opcode == "s_sendmsg" or is_position:
            # A barrier of any storage may be what an atomic, a message or the start of rasterisation synchronises.
            return Position(writes, (*above, self._releases.total()), (*below, self._acquires.total())), loop
        return Position(writes) if MemorySemantics.PRIVATE in fields.semantics else Position(writes, above, below), loop

    def passed(self, instruction: Instruction) -> None:
        """Of a side effect."""
        self._writes.update(classes_of(instruction))
        self._acquires.update(_acquired(instruction))
        self._releases.update(
            instruction.memory.storage if MemorySemantics.RELEASE in instruction.memory.semantics else ()
        )

    def crossed(self, effects: Iterable[Instruction], loop: int) -> None:
        """At each edge of a loop. In a loop, a side effect further down comes before an access too."""
        for name in {
            name for effect in effects for name in classes_of(effect) | _aliased(_acquired(effect) | _ordered(effect))
        }:
            self._writes[name] += 1
            self.loops[name] = loop
