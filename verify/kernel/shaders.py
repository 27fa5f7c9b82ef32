"""Check a certificate for a pair of whole programs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from emu.isa.machine import Machine
from ir.aco.liberties import LIBERTIES, NAN_BITS
from ir.aco.program import Source
from verify.kernel.bounds import Bounds
from verify.kernel.certificate import Guide, MismatchError
from verify.kernel.constraints import check_constraints
from verify.kernel.equality import Equality
from verify.kernel.events import Event, Events
from verify.kernel.lemmas import Proof
from verify.kernel.loops import Loop
from verify.kernel.values import Graph, Value
from verify.kernel.walk import Walk
from verify.kernel.wave import WaveFacts
from verify.settings import Settings


@dataclass(frozen=True, slots=True)
class Accepted:
    events: list[tuple[str, Event, Event]]
    lemmas: list[tuple[Value, Value, Proof]]
    unchecked: tuple[str, ...]
    """What the proof takes on trust."""


class Kernel:
    def __init__(self, source: Source, machine: Machine, guide: Callable[[Graph], Guide], settings: Settings) -> None:
        liberties = (NAN_BITS,) if settings.strict else LIBERTIES
        self.source, self.graph = source, Graph(machine.wave)
        facts = WaveFacts(self.graph, source.span == "asm")
        self.equality = Equality(facts, guide(self.graph), liberties, source.before.dialect, settings)
        self.equality.bounds = Bounds() if source.span == "isel" else None
        self.events, self.loops = Events(self.equality), list[Loop]()
        self.before, self.after = (Walk(source, machine, x, self.events, self.loops) for x in (True, False))

    def check(self) -> Accepted:
        """Raises RejectedError or UnsupportedError unless every output of `after` is one that `before` may give."""
        check_constraints(self.source, self.after.machine.target)
        self._check_inputs()
        self.after.run()
        for loop in (loop for loop in self.loops if loop.broken):
            raise MismatchError("the invariant that was guessed for this loop does not hold", (None, loop.line))
        self.equality.begin_before()
        self.before.run()
        self.events.finish()
        for loop in self.loops[self.graph.loop :]:
            raise MismatchError("this loop of after has no counterpart in before", (None, loop.line))
        return Accepted(self.events.paired, self.equality.proofs, tuple(self._unchecked()))

    def _unchecked(self) -> Iterator[str]:
        if self.after.spills_are_slots:
            yield "that VGPR spills lie within scratch, and apart from the shader's own"
        if self.before.has_forgotten:
            yield "values read from inactive lanes, which register allocation does not keep"

    def _check_inputs(self) -> None:
        """The hardware puts the inputs of a shader where `before` says."""
        if self.source.before.constant_data != self.after.program.constant_data:
            raise MismatchError("the sides differ in their constant data", (None, None))
        old, new = (program.start for program in self.source.programs)
        if old and new and self.source.before.stage:
            pairs = zip(old.writes(), new.writes(), strict=True)
            if any(a.register and b.register and a.register != b.register for a, b in pairs):
                raise MismatchError("the sides expect an input in different registers", (old.line, new.line))
