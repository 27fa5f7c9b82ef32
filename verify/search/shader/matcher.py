"""Show that a value of `before` can be one of `after`'s, and keep to the choices that make it so."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from emu.isa.freedom import FUSE, site_of
from emu.terms.bits import all_of, lane_bit
from emu.terms.term import TRUE, Term, postorder, rebuild
from ir.aco.flow import is_phi
from verify.results import Verdict
from verify.search.shader.events import Computed
from verify.search.shader.local import Abstraction, Claim, Solution, abstractions, solve
from verify.search.shader.record import Record, cut_points
from verify.settings import Settings

IDENTICAL = Solution(Verdict.PROVED, "identity")
_UNMATCHED = Solution(Verdict.UNKNOWN)
_MOST_OPEN_TERMS = 1200
_VIEWS_OF_A_GUESS = 2


class Matcher:
    def __init__(self, after: Record, settings: Settings) -> None:
        self.after, self.settings = after, settings
        self.known = set(postorder(after.terms()))
        """The terms of `after`, which hold no choice."""
        self.liberties: set[str] = set()
        self.lanes = 0
        self.assumptions: list[Term] = []
        """What proofs have relied on."""
        self.suspects: list[dict[Term, int]] = []
        """Values of cut points on which a solver found a difference that tests had missed."""
        self._cuts: set[Term] = set()
        self._fixed: dict[Term, Term | None] = {}
        """The value of each choice that has been made; None for the hardware's."""
        self._counterparts = {name: value.terms[0] for name, value in after.by_name.items() if len(value.terms) == 1}

    def cut_at(self, terms: Iterable[Term]) -> None:
        self._cuts.update(cut_points(terms))

    def open_terms(self, roots: Iterable[Term]) -> list[Term]:
        """The terms that only `before` has, arguments first."""
        return [term for term in postorder(roots, self.known.__contains__) if term not in self.known]

    def few_open_terms(self, roots: Iterable[Term]) -> list[Term] | None:
        """The same, or None if they are too many to prove anything of."""
        count = 0

        def is_end(term: Term) -> bool:
            nonlocal count
            count += 1
            return count > _MOST_OPEN_TERMS or term in self.known

        cone = postorder(roots, is_end)
        return None if count > _MOST_OPEN_TERMS else [term for term in cone if term not in self.known]

    def _resolved(self, cone: list[Term], leave_open: bool) -> dict[Term, Term]:
        """With the choices that have been made. The others stay open, or go as on the hardware."""
        new: dict[Term, Term] = {}
        for term in cone:
            args = [new.get(arg, arg) for arg in term.args]
            if term.op == "choice" and (term in self._fixed or not leave_open):
                new[term] = args[0] if (chosen := self._fixed.get(term)) is None else chosen
            else:
                new[term] = args[0] if term.op in ("result", "assume") else rebuild(term, args)
        return new

    def as_hardware(self, roots: Sequence[Term], cone: list[Term] | None = None) -> tuple[Term, ...]:
        new = self._resolved(self.open_terms(roots) if cone is None else cone, leave_open=False)
        return tuple(new.get(root, root) for root in roots)

    def fix(self, cone: list[Term], chosen: dict[Term, Term] | None = None) -> None:
        """Make for good the choices that are still open: as given, or else as the hardware does."""
        for term in cone:
            if term.op == "choice":
                self._fixed.setdefault(term, chosen.get(term) if chosen else None)

    def can_fuse(self, cone: list[Term]) -> bool:
        return any(term.op == "choice" and term.params[2] == FUSE and term not in self._fixed for term in cone)

    def _views(self, claim: Claim, follows_paths: bool = False) -> Iterator[Abstraction]:
        return abstractions(claim, self._cuts, self.after.paths, self._counterparts, follows_paths)

    def holds(self, condition: Term) -> bool:
        """Whether a condition on `after`'s values is easily proved."""
        views = self._views(Claim((TRUE,), (condition,), TRUE))
        return any(solve(view.problem, self.settings, cheaply=True).verdict == Verdict.PROVED for view in views)

    def match(self, value: Computed, counterpart: tuple[Term, ...], is_guess: bool = False) -> Solution:
        cone = self.few_open_terms([*value.terms, value.lanes])
        if cone is None:
            return _UNMATCHED
        if self.as_hardware(value.terms, cone) == counterpart:
            self.fix(cone)
            return IDENTICAL
        new = self._resolved(cone, leave_open=True)
        pairs = [(new.get(old, old), other) for old, other in zip(value.terms, counterpart, strict=True)]
        before, after = zip(*((old, other) for old, other in pairs if old is not other), strict=True)
        if value.is_mask:
            before, after = tuple(map(lane_bit, before)), tuple(map(lane_bit, after))
        promises = self.as_hardware([term.args[1] for term in cone if term.op == "assume"], cone)
        assumed = all_of([*promises, value.runs]) if promises else TRUE
        claim = Claim(before, after, new.get(value.lanes, value.lanes), assumed, value.nonzero)
        view, solution = self._best(
            islice(self._views(claim, is_phi(value.instruction)), _VIEWS_OF_A_GUESS if is_guess else None)
        )
        if view:
            values = view.in_program(solution)
            chosen = {term: values[new[term]] for term in cone if term.op == "choice" and new[term] in values}
            if not all(self.after.paths.is_known_at(site_of(choice), x) for choice, x in chosen.items()):
                return _UNMATCHED
            self.fix(cone, chosen)
            self.liberties |= solution.liberties
            self.lanes += solution.lanes
            self.assumptions += promises
        return replace(solution, chosen=())

    def _best(self, views: Iterable[Abstraction]) -> tuple[Abstraction | None, Solution]:
        """Only one view that passes its tests is worth exact arithmetic, as the later ones are larger."""
        best: tuple[Abstraction | None, Solution] = (None, _UNMATCHED)
        for view in views:
            solution = solve(view.problem, self.settings, cheaply=True)
            if solution.verdict == Verdict.TESTED and self.settings.method == "test":
                return view, solution
            if solution.verdict == Verdict.TESTED and best[0] is None:
                solution = solve(view.problem, self.settings, cheaply=False)
                best = (view, solution) if solution.verdict == Verdict.TESTED else best
            self.suspects += filter(None, [view.suspect(solution)])
            if solution.verdict in (Verdict.PROVED, Verdict.VACUOUS):
                return view if solution.holds else None, solution
        return best
