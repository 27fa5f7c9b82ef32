"""Check a long program: sweep it, and then look into the outputs that were not proved."""

from collections.abc import Iterator
from functools import cached_property

from emu.isa.freedom import Permissive
from emu.isa.machine import Machine
from emu.terms.term import TRUE
from ir.aco.liberties import LIBERTIES, NAN_BITS
from ir.aco.program import Source
from verify.results import Obligation, Outcome, Verdict
from verify.search.shader.candidates import Candidates
from verify.search.shader.describe import describe
from verify.search.shader.excerpt import Keys
from verify.search.shader.inputs import Runnable, with_assumptions_met
from verify.search.shader.matcher import Matcher
from verify.search.shader.promises import promises_of, unproved_promises
from verify.search.shader.record import record
from verify.search.shader.refute import Search, Witness
from verify.search.shader.shrink import shrink
from verify.search.shader.sides import Sides
from verify.search.shader.sweep import Sweep, Unproved
from verify.search.shader.walk import Walk
from verify.settings import Settings
from verify.testing.samples import sample

_MOST_SEARCHES = 24
_SEARCHES_AFTER_A_FIND = 3


def check_shader(source: Source, machine: Machine, settings: Settings, explains: bool = True) -> Outcome:
    """If not `explains`, there are only verdicts: no counterexample is described, and no warning looked for."""
    sides = Sides(source, machine)
    if obstacles := list(sides.obstacles()):
        return Outcome(list(_unsupported(obstacles)))
    return _Check(sides, settings).run(explains)


def _unsupported(obstacles: list[tuple[int, str]]) -> Iterator[Obligation]:
    return (Obligation("", Verdict.UNSUPPORTED, f"line {line}: {what}") for line, what in dict.fromkeys(obstacles))


class _Check:
    def __init__(self, sides: Sides, settings: Settings) -> None:
        self.settings = settings
        after, second = record(sides, first=False)
        changing = record(sides, first=True)[1].changing if sides.flows[0].loops else frozenset()
        self.sweep = Sweep(sides, Matcher(after, settings), Candidates(sides, after, promises_of(second)))
        freedom = Permissive((NAN_BITS,) if settings.strict else LIBERTIES, sides.before.dialect)
        self.walks = (Walk(sides, True, after.paths, freedom, self.sweep, changing), second)
        self.found: tuple[Witness, Search] | None = None

    @cached_property
    def runnable(self) -> Runnable:
        return Runnable(self.sweep.after.paths)

    def run(self, explains: bool) -> Outcome:
        sweep = self.sweep
        self.walks[0].walk()
        sweep.finish()
        obstacles = [problem for walk in self.walks for problem in walk.lifted.unsupported]
        obligations = [*sweep.obligations, *self._failures(), *_unsupported(obstacles), *self._vacuity()]
        outcome = Outcome(obligations, sweep.matcher.liberties, sweep.matcher.lanes, tuple(sweep.sides.unchecked()))
        if explains:
            outcome.warnings += unproved_promises(sweep.matcher, *self.walks)
        if explains and self.found:
            witness, search = self.found
            outcome.counterexample, outcome.excerpt = describe(shrink(witness, search), search, self.walks)
        return outcome

    def _vacuity(self) -> Iterator[Obligation]:
        """Each proof has seen its own assumptions met, but they must all hold at once."""
        if relied_on := [term for term in Keys(self.runnable)(self.sweep.matcher.assumptions) if term is not TRUE]:
            waves = sample(relied_on, 64, self.sweep.sides.wave, self.settings.seed)
            if not with_assumptions_met(waves, relied_on)[1].any():
                yield Obligation("", Verdict.UNKNOWN, "no input was found that meets all the assumptions at once")

    def _failures(self) -> Iterator[Obligation]:
        is_trusted = all(walk.lifted.trusted_until == float("inf") for walk in self.walks)
        searches = _MOST_SEARCHES
        for failure in self.sweep.failures:
            found = (failure.verdict, failure.detail) if failure.verdict else None
            if not (found or is_trusted):
                found = Verdict.UNSUPPORTED, "something that is not modelled may have changed it"
            if not found and searches:
                found = self._searched(self._search(failure))
                searches = min(searches - 1, _SEARCHES_AFTER_A_FIND if self.found else searches)
            verdict, detail = found or (Verdict.UNKNOWN, self._where(failure))
            lines = (failure.before.instruction.line, failure.after.instruction.line)
            yield Obligation(failure.before.name, verdict, detail, *lines)

    def _search(self, failure: Unproved) -> Search:
        """Any path counts, unless only one side asks which was taken: the other may have the condition instead."""
        promises = promises_of(self.walks[0])
        search = Search(self.sweep, failure, self.runnable, promises)
        ours, theirs = search.difference.cones
        if (ours ^ theirs).isdisjoint(self.sweep.after.paths.ties):
            return search
        return Search(self.sweep, failure, Runnable(self.sweep.after.paths, follows_branches=True), promises)

    def _where(self, failure: Unproved) -> str:
        before, after = next(iter(self.sweep.mismatches_under(failure.before)), (failure.before, failure.after))
        lines = f"line {before.instruction.line} may differ from line {after.instruction.line}"
        return f"{lines}, but no input was found on which the output must"

    def _searched(self, search: Search) -> tuple[Verdict, str] | None:
        if (free := search.unmodelled()) is not None:
            shape = search.runnable.opaque[free].params[0]
            line, what = next(walk.lifted.unmodelled[shape] for walk in self.walks if shape in walk.lifted.unmodelled)
            return Verdict.UNSUPPORTED, f"line {line}: {what} is not modelled, and the sides differ around it"
        if search.reads_differ_in_kind():
            return Verdict.UNSUPPORTED, "the sides read memory in ways whose relation is not modelled"
        if any(map(self.sweep.is_doubtful, search.memory.inputs)):
            return (
                Verdict.UNKNOWN,
                "it depends on a loop phi with no sure counterpart, or on a register that may be lost",
            )
        if witness := search.run(self.settings):
            self.found = self.found or (witness, search)
            return Verdict.REFUTED, ""
        return None
