"""Answer the kernel's questions about a pair of whole programs, by guessing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from emu.isa.machine import Machine
from ir.aco.program import Instruction, Source
from verify.kernel.certificate import Guide, Invariant, MismatchError
from verify.kernel.lemmas import Lemma
from verify.kernel.loops import Iteration
from verify.kernel.masks import Mask
from verify.kernel.refinement import RejectedError
from verify.kernel.shaders import Accepted, Kernel
from verify.kernel.values import Graph, Site, Value
from verify.results import Verdict
from verify.search.choices import Strategy
from verify.search.invariants import Invariants
from verify.search.lemmas import Solution, solve
from verify.search.matching import Matcher
from verify.search.plans import CutPlan, Cutter
from verify.settings import Settings

_MOST_MISMATCHES = 3
_WEIGHT_OF_A_GUESS = 0.125
_MOST_MISSES = 24
"""Below a fault nothing matches, and to go on trying would cost far more than the walk."""
_MOST_WALKS = 64
_MOST_TO_RENAME = 1000


class Search:
    def __init__(self, source: Source, machine: Machine, settings: Settings) -> None:
        self.source, self.machine, self.settings = source, machine, settings
        self.invariants = Invariants(source)
        self.failures: dict[tuple[Value, Value], Solution] = {}
        self.has_given_up = False
        """A solver gave no answer."""
        self._walk: tuple[Kernel, Matcher] | None = None

    @property
    def kernel(self) -> Kernel:
        assert self._walk
        return self._walk[0]

    @property
    def matcher(self) -> Matcher:
        assert self._walk
        return self._walk[1]

    def prove(self, wrap: Callable[["Search", Graph], Guide] = lambda search, _: search) -> Accepted:
        """Raises what the kernel does. The kernel puts its questions through `wrap`."""
        inputs = [[temp.name for temp in side.start.writes()] if side.start else [] for side in self.source.programs]
        try:
            return self._prove(wrap, keeps_names=inputs[0] == inputs[1] and self.source.span != "asm")
        except RejectedError:
            if self.source.provenance or inputs[0] != inputs[1] or self.matcher.limit > _MOST_TO_RENAME:
                raise
            # People, unlike the compiler, may give a name to another value.
            by_name = self._walk, dict(self.failures)
            with suppress(RejectedError):
                return self._prove(wrap, keeps_names=False)
            self._walk, self.failures = by_name
            raise

    def _prove(self, wrap: Callable[["Search", Graph], Guide], keeps_names: bool) -> Accepted:
        for _ in range(_MOST_WALKS):
            kernel = Kernel(self.source, self.machine, partial(wrap, self), self.settings)
            self.invariants.has_learnt, self._walk, self.failures = False, (kernel, Matcher(kernel, keeps_names)), {}
            try:
                return kernel.check()
            except RejectedError:
                self.invariants.strengthen()
                if not self.invariants.has_learnt:
                    raise
        raise RejectedError("no invariants were found that relate the loops of the two sides")

    def progress(self) -> str:
        if not (self._walk and self.matcher.limit):
            return "while it was still reading the side after the pass"
        control = self.kernel.before.control
        done = sum(site.same is not None for site in self.kernel.graph.values if isinstance(site, Site))
        return f"in block {control.node + 1} of {len(control.flow.nodes)}, with {done:,} values matched"

    def suspects(self, values: Sequence[Value]) -> Iterator[tuple[Value, Value, tuple[int, int]]]:
        """Values that may differ, with their lines: first those on the way to `values`, from the top."""
        if not self._walk:
            return
        matcher, above, pending = self.matcher, set(), list(values[:1])
        while pending:
            if (value := pending.pop()) not in above and value.is_open:
                above.add(value)
                pending += self.kernel.graph.below(value)
        failed = [
            (old, new)
            for old, new in self.failures
            if isinstance(old, Site) and old.same is not new and old not in matcher.explained
            if new in matcher.computed and (matcher.mismatched.get(old) is new or not matcher.keeps_names)
        ]
        for old, new in sorted(failed, key=lambda pair: (pair[0] not in above, pair[0].serial))[:_MOST_MISMATCHES]:
            yield old, new, (old.instruction.line, matcher.computed[new].instruction.line)

    def begins_before(self) -> None:
        if self.invariants.has_learnt:
            raise RejectedError("the invariants have been improved")
        self.matcher.begin()

    def note(self, name: str, values: Sequence[Value], offset: int, instruction: Instruction | None) -> None:
        self.matcher.note(name, values, offset, instruction)

    def invariant(self, loop: Iteration) -> Invariant:
        return self.invariants.of_before(loop, self.matcher) if loop.walk.is_before else self.invariants.of_after(loop)

    def closed(self, loop: Iteration) -> None:
        if not loop.walk.is_before:
            self.invariants.learn(loop)

    def drops_quads(self, node: int, with_them: Mask, without: Mask) -> bool:
        return without != with_them and without in self.matcher.execs[node]

    def counterparts(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        misses = self.matcher.misses
        try:
            yield from self.matcher.counterparts(value, lanes, name, offset)
        finally:
            self.matcher.is_guess = False
            if isinstance(value, Site):
                self.matcher.settled(value)
                self.matcher.misses = min(misses, self.matcher.misses) if value.same else self.matcher.misses

    def plans(self, before: Value, after: Value, lanes: Mask) -> Iterator[CutPlan]:
        matcher = self.matcher
        if not matcher.limit or (before.op == "select" and self.source.span != "isel"):
            return
        if matcher.misses > _MOST_MISSES:
            line = next(
                (x.instruction.line for x, _ in self.failures if isinstance(x, Site) and x not in matcher.explained),
                None,
            )
            raise MismatchError(
                "this value of before has no match in after, nor have many that depend on it",
                (line, None),
                (before, after),
            )
        cutter, is_guess, is_hard = Cutter(self.kernel.graph, before, after, lanes), matcher.is_guess, False
        selected = cutter.down_to(matcher.claimed) if self.source.span == "isel" and before.op != "bit" else ()
        for old, new in chain(selected, cutter.widenings(1 if is_guess else 4)):
            mismatches = sum(site in matcher.mismatched for site in old.unsettled)
            if not (old.is_possible and new.is_possible) or mismatches >= _MOST_MISMATCHES:
                break
            shared = old.constants & new.constants
            try:
                for general in [shared] * bool(shared and not cutter.is_wide) + [set()]:
                    yield CutPlan(cutter, general, partial(self._solve, before, after, True))
                    failure = self.failures.get((before, after))
                    if failure and failure.verdict == Verdict.TESTED and not is_hard:
                        is_hard = True
                        yield CutPlan(cutter, general, partial(self._solve, before, after, False))
                        self.has_given_up |= self.failures[before, after].verdict == Verdict.TESTED
            except GeneratorExit:
                # The kernel has accepted one. A name may stand for another value on the way to the same result.
                matcher.explained.update(old.unsettled)
                matcher.misses = 0
                raise
        matcher.misses += _WEIGHT_OF_A_GUESS if is_guess else 1

    def _solve(self, before: Value, after: Value, cheaply: bool, lemma: Lemma) -> Strategy | None:
        solution = solve(lemma, self.settings, cheaply)
        if not solution.strategy:
            self.failures[before, after] = solution
        return solution.strategy
