"""Two guides for the kernel: one writes down what the search answers, and the other says it again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ir.aco.program import Instruction
from verify.certificates.files import Certificate, SavedPlan
from verify.certificates.names import Names
from verify.kernel.certificate import Cut, Invariant, Plan
from verify.kernel.lemmas import Lemma
from verify.kernel.loops import Iteration
from verify.kernel.masks import Mask
from verify.kernel.refinement import Behaviour
from verify.kernel.values import Graph, Value
from verify.search.guide import Search
from verify.search.lemmas import behaviours_of
from verify.search.plans import CutPlan


@dataclass(frozen=True, slots=True)
class _Recorded:
    plan: CutPlan
    names: Names
    saved: SavedPlan
    kept: list[SavedPlan]

    def stand_in(self, value: Value) -> Value | bool | None:
        if isinstance(answer := self.plan.stand_in(value), Value):
            self.saved.stand_ins[self.names.digest(value)] = self.names.write(answer)
        elif answer:
            self.saved.copies.append(self.names.digest(value))
        return answer

    def is_wide(self) -> bool:
        self.saved.is_wide = self.plan.is_wide()
        return self.saved.is_wide

    def cut(self, value: Value) -> Cut:
        if answer := self.plan.cut(value):
            self.saved.cuts[self.names.digest(value)] = answer
        return answer

    def behaviours(self, lemma: Lemma) -> Sequence[Behaviour] | None:
        if strategy := self.plan.solve(lemma):
            self.saved.strategy = strategy
            self.kept.append(self.saved)
        return behaviours_of(lemma, strategy) if strategy else None


class Recorder:
    def __init__(self, search: Search, graph: Graph) -> None:
        self.search, self.certificate = search, Certificate(1)
        self.names = Names(graph, self.certificate.recipes)
        self.begins_before, self.closed = search.begins_before, search.closed

    def note(self, name: str, values: Sequence[Value], offset: int, instruction: Instruction | None) -> None:
        self.names.noted.update(values)
        self.search.note(name, values, offset, instruction)

    def invariant(self, loop: Iteration) -> Invariant:
        self.certificate.invariants.append(answer := self.search.invariant(loop))
        self.names.restart()
        return answer

    def drops_quads(self, node: int, with_them: Mask, without: Mask) -> bool:
        self.certificate.drops.append(answer := self.search.drops_quads(node, with_them, without))
        return answer

    def counterparts(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        self.certificate.counterparts.append(given := [])
        for other in self.search.counterparts(value, lanes, name, offset):
            given += [] if other.is_open else [self.names.write(other)]
            yield other

    def plans(self, before: Value, after: Value, lanes: Mask) -> Iterator[Plan]:
        kept = self.certificate.plans.setdefault(self.names.question(before, after), [])
        for plan in self.search.plans(before, after, lanes):
            yield _Recorded(plan, self.names, SavedPlan(), kept)


@dataclass(frozen=True, slots=True)
class _Replayed:
    saved: SavedPlan
    names: Names

    def stand_in(self, value: Value) -> Value | bool | None:
        digest, saved = self.names.digest(value), self.saved
        return self.names.read(saved.stand_ins[digest]) if digest in saved.stand_ins else digest in saved.copies

    def is_wide(self) -> bool:
        return self.saved.is_wide

    def cut(self, value: Value) -> Cut:
        return self.saved.cuts.get(self.names.digest(value), Cut.VARIABLE)

    def behaviours(self, lemma: Lemma) -> Sequence[Behaviour] | None:
        return behaviours_of(lemma, self.saved.strategy)


class Replay:
    """Where a certificate has run out, it says as little as can be said."""

    def __init__(self, certificate: Certificate, graph: Graph) -> None:
        self.names, self._plans = Names(graph, certificate.recipes), certificate.plans
        self._invariants, self._drops = iter(certificate.invariants), iter(certificate.drops)
        self._counterparts = iter(certificate.counterparts)

    def note(self, name: str, values: Sequence[Value], offset: int, instruction: Instruction | None) -> None:
        pass

    def begins_before(self) -> None:
        pass

    def closed(self, loop: Iteration) -> None:
        pass

    def invariant(self, loop: Iteration) -> Invariant:
        self.names.restart()
        return next(self._invariants, Invariant(()))

    def drops_quads(self, node: int, with_them: Mask, without: Mask) -> bool:
        return next(self._drops, False)

    def counterparts(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        return map(self.names.read, next(self._counterparts, []))

    def plans(self, before: Value, after: Value, lanes: Mask) -> Iterator[Plan]:
        saved = self._plans.get(self.names.question(before, after), [])
        return (_Replayed(plan, self.names) for plan in saved)
