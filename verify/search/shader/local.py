"""A comparison in a long program, as a small problem over variables for the cut points above it.

A variable can take every value that its term could, so a proof of the problem holds of the program. A difference in
it may be none that the program can show. Problems that differ only in their names are solved once.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import lru_cache

from emu.terms.bits import all_of
from emu.terms.floats import flush, layout, nan_from
from emu.terms.term import TRUE, Term, make, rebuild, rewrite, variable
from verify.results import Verdict
from verify.search.comparison import Comparison, hardware
from verify.search.refinement import Refinement, with_fewest_liberties
from verify.search.shader.paths import LEFT, Paths
from verify.settings import Settings

_UNINTERPRETED = frozenset({"opaque", LEFT})
_FLOAT_ARITHMETIC = frozenset({"fadd", "fmul", "fma"})
_MOST_TERMS = 1500
_MOST_PATH_VARIABLES = (40, 200)
_QUICK_WAVES = 96


@dataclass(frozen=True, slots=True)
class Claim:
    """That `before` can be `after` on some lanes."""

    before: tuple[Term, ...]
    after: tuple[Term, ...]
    lanes: Term
    assumed: Term = TRUE
    nonzero: Term | None = None

    @property
    def terms(self) -> list[Term]:
        return [*self.before, *self.after, self.lanes, self.assumed]


@dataclass(frozen=True, slots=True)
class LocalProblem:
    claim: Claim
    counterparts: tuple[Term, ...]
    """What `after` computes on the way."""
    wave: int

    @property
    def after_values(self) -> dict[str, Term]:
        return {str(i): term for i, term in enumerate(self.counterparts)}


@dataclass(frozen=True, slots=True)
class Solution:
    verdict: Verdict
    detail: str = ""
    liberties: frozenset[str] = frozenset()
    lanes: int = 0
    chosen: tuple[tuple[Term, Term], ...] = ()
    """The value of each choice that departs from the hardware."""
    suspect: tuple[tuple[Term, int], ...] = ()
    """Values of the variables for which no match was found."""

    @property
    def holds(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.TESTED)


@lru_cache(1 << 14)
def solve(problem: LocalProblem, settings: Settings, cheaply: bool) -> Solution:
    """`unknown` means that the problem has a difference, or one that could not be repaired."""
    claim = problem.claim
    comparisons = [Comparison("a cut point", claim.before, claim.after, claim.lanes, claim.assumed)]
    is_quick = cheaply and settings.method != "test"
    effort = replace(settings, waves=min(settings.waves, _QUICK_WAVES if is_quick else 1024))
    group = Refinement(problem, comparisons, effort)
    finding = with_fewest_liberties(group.decide(patient=False, cheaply=cheaply), problem, effort, cheaply)
    if finding.suspect:
        wave, lane = finding.suspect
        values = ((term, int(array[0, lane * term.varying])) for term, array in wave.arrays.items())
        return Solution(finding.verdict, suspect=tuple(values))
    if finding.verdict not in (Verdict.PROVED, Verdict.TESTED) or finding.strategy is None:
        return Solution(finding.verdict, finding.detail)
    chosen = tuple(group.behaviours.chosen(finding.strategy).items())
    return Solution(finding.verdict, finding.detail, frozenset(finding.strategy.kinds), finding.lanes, chosen)


class Frontier:
    """The terms at which a claim's cone is cut."""

    def __init__(self, claim: Claim, cuts: Set[Term], definitions: Mapping[Term, Term]) -> None:
        self.claim, self.cuts, self.definitions = claim, cuts, definitions
        self.opened: set[Term] = set()

    def is_leaf(self, term: Term) -> bool:
        is_cut = term.op == "input" or term.op in _UNINTERPRETED or term in self.cuts
        return is_cut and term not in self.opened

    def below(self, term: Term) -> tuple[Term, ...]:
        if term in self.definitions:
            return (self.definitions[term],)
        if term.op == "nan_from" and self.is_leaf(term.args[0]):
            # Which NaN a cut point has is of no interest, so long as it is the same on both sides.
            return term.args[:1]
        return () if term.op in _UNINTERPRETED else term.args

    def cone(self, roots: Iterable[Term]) -> list[Term]:
        """Arguments first, down to the leaves."""
        order: list[Term] = []
        seen: set[Term] = set()
        stack = [(root, False) for root in reversed(list(roots))]
        while stack:
            term, is_done = stack.pop()
            if is_done:
                order.append(term)
            elif term not in seen:
                seen.add(term)
                stack.append((term, True))
                stack += () if self.is_leaf(term) else ((arg, False) for arg in reversed(self.below(term)))
        return order

    def _leaves(self, roots: Iterable[Term]) -> set[Term]:
        return {term for term in self.cone(roots) if self.is_leaf(term)}

    def _chain_to(self, leaf: Term, others: Set[Term], depth: int) -> set[Term]:
        """The cut points to open so that a leaf shows how it depends on others."""
        beneath = self._leaves(self.below(leaf))
        if beneath & others:
            return {leaf}
        deeper = [self._chain_to(term, others, depth - 1) for term in beneath] if depth > 1 else []
        return {leaf}.union(*deeper) if any(deeper) else set()

    def _relate(self, depth: int, only_one_sided: bool) -> None:
        claim = self.claim
        for _ in range(3):
            old, new = self._leaves(claim.before), self._leaves(claim.after)
            every = old | new | self._leaves([claim.lanes, claim.assumed])
            candidates = (old ^ new) - self.definitions.keys() if only_one_sided else every
            opening = set().union(*(self._chain_to(leaf, every - {leaf}, depth) for leaf in candidates))
            if not opening:
                return
            self.opened |= opening

    def widenings(self) -> Iterator[bool]:
        """Moves the frontier up, step by step. Yields whether constants are best kept."""
        self._relate(2, only_one_sided=True)
        yield False
        self._relate(3, only_one_sided=False)
        yield True
        for _ in range(2):
            self.opened |= {leaf for leaf in self._leaves(self.claim.terms) if self.below(leaf)}
            self._relate(2, only_one_sided=False)
            yield True

    def along_paths(self) -> Iterator[bool]:
        """The same for a claim about which lanes went which way: it opens what paths are defined as, nearest first."""
        for most in _MOST_PATH_VARIABLES:
            while len(self.opened) < most and (found := self._leaves(self.claim.terms) & self.definitions.keys()):
                self.opened |= found
            self._relate(2, only_one_sided=True)
            yield True


class Abstraction:
    def __init__(
        self, frontier: Frontier, keep_constants: bool, counterparts: Mapping[str, Term], paths: Paths
    ) -> None:
        """`counterparts` are `after`'s values, by the name that `before` has for each."""
        claim = frontier.claim
        self._frontier, self._counterparts = frontier, counterparts
        self._new: dict[Term, Term] = {}
        self._real: dict[Term, Term] = {}
        after = set(frontier.cone(claim.after))
        cone = frontier.cone(claim.terms)
        self.size = len(cone)
        owners = (counterparts.get(term.params[2]) for term in cone if term.op == "choice")
        self._own = list(dict.fromkeys([*(t for t in owners if t in after), *claim.after]))
        self._literals = set() if keep_constants else _plain_literals(cone)
        for term in cone:
            self._new[term] = self._abstract(term)
        assumed = [self._new[claim.assumed]]
        if (
            claim.nonzero in self._new
            and not frontier.is_leaf(claim.nonzero)
            and paths.emptied.isdisjoint(frontier.opened)
        ):
            assumed.append(self._new[claim.nonzero].ne(0))
        before, new = (tuple(self._new[term] for term in side) for side in (claim.before, claim.after))
        small = Claim(before, new, self._new[claim.lanes], all_of(assumed))
        self.problem = LocalProblem(small, tuple(self._new[term] for term in self._own), paths.wave)

    def _variable(self, term: Term) -> Term:
        if term is self._frontier.claim.nonzero:
            name = "exec"
        else:
            is_undefined = term.op == "input" and term.params[0].startswith("undef:")
            name = f"{'undef:' * is_undefined}cut{len(self._real):03}"
        free = variable(name, term.width, term.varying)
        self._real[free] = term
        return free

    def _abstract(self, term: Term) -> Term:
        frontier = self._frontier
        if frontier.is_leaf(term) or term in self._literals:
            free = self._variable(term)
            return flush(free) if term.flushed else free
        args = [self._new[arg] for arg in frontier.below(term)]
        if term in frontier.definitions or term.op in ("result", "assume"):
            return args[0]
        if len(args) < len(term.args):
            return nan_from(args[0], self._variable(term))
        if term.op != "choice":
            return rebuild(term, args)
        kind, _, owner = term.params
        if term.width > 1:
            counterpart = self._counterparts.get(owner)
            owner = str(self._own.index(counterpart)) if counterpart in self._own else ""
        choice = make("choice", term.width, tuple(args), (kind, f"{kind}@{len(self._real)}", owner), term.varying)
        self._real[choice] = term
        return choice

    def suspect(self, solution: Solution) -> dict[Term, int]:
        """What the cut points hold when the problem goes wrong."""
        return {self._real[term]: value for term, value in solution.suspect if term in self._real}

    def in_program(self, solution: Solution) -> dict[Term, Term]:
        """The program's choices that depart from the hardware, with their values."""

        def restored(term: Term, args: list[Term]) -> Term:
            return self._real[term] if term.op == "input" else hardware(term, args)

        values = rewrite([value for _, value in solution.chosen], restored)
        return {self._real[choice]: value for (choice, _), value in zip(solution.chosen, values, strict=True)}


def _plain_literals(cone: list[Term]) -> set[Term]:
    """Constants that only arithmetic reads, and on whose value no rewrite is likely to rest."""
    arithmetic = (*_FLOAT_ARITHMETIC, "nan_from")
    found = {arg for term in cone if term.op in _FLOAT_ARITHMETIC for arg in term.args[:3] if arg.op == "const"}
    found -= {arg for term in cone if term.op not in (*arithmetic, "select") for arg in term.args}
    return {term for term in found if term.params[0] % layout(term).min_normal}


def abstractions(
    claim: Claim, cuts: Set[Term], paths: Paths, counterparts: Mapping[str, Term], follows_paths: bool
) -> Iterator[Abstraction]:
    """Ever more exact views of a claim, while they stay small."""
    seen: set[LocalProblem] = set()

    def views(frontier: Frontier, steps: Iterator[bool]) -> Iterator[Abstraction]:
        for keep_constants in steps:
            abstraction = Abstraction(frontier, keep_constants, counterparts, paths)
            if abstraction.size > _MOST_TERMS:
                return
            if abstraction.problem not in seen:
                seen.add(abstraction.problem)
                yield abstraction

    for definitions in (paths.definitions, ChainMap(paths.rejoined, paths.definitions)):
        frontier = Frontier(claim, cuts, definitions)
        if seen and paths.rejoined.keys().isdisjoint(frontier.cone(claim.terms)):
            break
        yield from views(frontier, frontier.widenings())
    if follows_paths:
        frontier = Frontier(claim, cuts, paths.definitions)
        yield from views(frontier, frontier.along_paths())
