"""That terms of `after` refine terms of `before`, which have choices in them.

A solver is never asked whether some choice exists. The certificate names behaviours, each of which gives a term for
each choice that departs from the hardware, and the claim is that in every lane one of them matches.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from emu.isa.freedom import SIGNED_ZERO
from emu.terms.bits import all_of, any_of, ballot, cases, lane_bit, select
from emu.terms.floats import is_nan, is_zero
from emu.terms.term import TRUE, Term, postorder, rebuild
from ir.aco.liberties import NAN_BITS
from verify.kernel.normalise import normalise
from verify.kernel.prover import METHODS, Attempt, Prover

Behaviour: TypeAlias = Mapping[str, Term]
"""The value that each choice would like, by its name. It may use the choice's arguments, and no other choice."""


class RejectedError(Exception):
    """The certificate does not show that the pair is right."""


@dataclass(frozen=True, slots=True, eq=False)
class Comparison:
    name: str
    before: tuple[Term, ...]
    """With `choice` terms where it has a liberty."""
    after: tuple[Term, ...]
    compared: Term
    """The lanes on which they must agree. These too can depend on choices, by way of exec."""
    assumed: Term
    """What `before` promises of each lane, for the sake of this output."""

    @property
    def agreement(self) -> Term:
        pairs = list(zip(self.before, self.after, strict=True))
        if len(pairs) == 1 and self.compared is TRUE and all(map(_is_lane_mask, pairs[0])):
            # Bit by bit, each lane answers for itself, and the choices of the others stay out of it.
            pairs = [(lane_bit(self.before[0]), lane_bit(self.after[0]))]
        return ~self.compared | all_of(a.eq(b) for a, b in pairs)

    def excused(self, wave: int) -> Term:
        """An assumption must hold in every lane of a wave for the wave to count."""
        return ~(ballot(self.assumed, wave).eq(-1) if self.assumed.varying else self.assumed)


def _is_lane_mask(term: Term) -> bool:
    logic = postorder([term], lambda t: t.op not in ("and", "or", "xor", "not"))
    return not term.varying and any(t.op == "ballot" for t in logic)


def hardware(term: Term, args: list[Term]) -> Term:
    """A `rewrite` step that makes every choice as the hardware does."""
    return args[0] if term.op in ("choice", "result", "assume") else rebuild(term, args)


def permitted(choice: Term, actual: Term, wanted: Term) -> Term:
    """The value of a choice that would like to be `wanted`, as far as its liberty goes."""
    kind = choice.params[0]
    if kind == NAN_BITS:
        return select(is_nan(actual) & is_nan(wanted), wanted, actual)
    if kind == SIGNED_ZERO and choice.width > 1:
        return select(is_zero(actual) & is_zero(wanted), wanted, actual)
    return wanted


def behaving(roots: Sequence[Term], behaviour: Behaviour) -> list[Term]:
    """The terms with every choice made."""
    done: dict[Term, Term] = {}
    for term in postorder(roots):
        done[term] = hardware(term, [done[arg] for arg in term.args])
        if term.op == "choice" and (wanted := behaviour.get(term.params[1])) is not None:
            own = {arg: done[arg] for arg in term.args}
            for part in postorder([wanted], own.__contains__):
                if part.op == "choice" and part not in own:
                    raise RejectedError("one choice is made to depend on another")
                if part not in own:
                    own[part] = hardware(part, [own[arg] for arg in part.args])
            if wanted.width != term.width or (own[wanted].varying and not term.varying):
                raise RejectedError("a choice is given a value that it cannot have")
            done[term] = permitted(term, done[term], own[wanted])
    return [done[root] for root in roots]


class Claim:
    """That one behaviour of `before` serves all these comparisons."""

    def __init__(self, comparisons: Sequence[Comparison], wave: int) -> None:
        self.comparisons, self.wave = comparisons, wave
        self.agreements = [comparison.agreement for comparison in comparisons]

    @cached_property
    def choices(self) -> dict[str, Term]:
        terms = postorder(term for c in self.comparisons for term in (*c.before, c.compared))
        return {term.params[1]: term for term in terms if term.op == "choice"}

    @cached_property
    def _crossing(self) -> list[Term]:
        return [term for term in postorder(self.agreements) if term.op in ("read_lane", "ballot")]

    @cached_property
    def local(self) -> frozenset[str]:
        """The choices that each lane may make for itself without affecting another."""
        if not any(term.varying for term in (*self.agreements, *(c.assumed for c in self.comparisons))):
            return frozenset(self.choices)
        remote = set(postorder(self._crossing))
        return frozenset(name for name, choice in self.choices.items() if choice.varying and choice not in remote)

    def goals(self, behaviours: Sequence[Behaviour], excused: Sequence[Term]) -> list[Term]:
        """What must hold in every lane."""
        shared = ({name: x for name, x in each.items() if name not in self.local} for each in behaviours)
        if len({frozenset(each.items()) for each in shared}) != 1:
            raise RejectedError("lanes cannot differ in a choice that other lanes read")
        met = [list(map(Term.__or__, excused, behaving(self.agreements, each))) for each in behaviours]
        return met[0] if len(met) == 1 else [any_of(map(all_of, met))]

    def values(self, roots: Sequence[Term], behaviours: Sequence[Behaviour]) -> list[Term]:
        """Terms of `before`, where each lane takes the first behaviour that matches."""
        matches = [all_of(behaving(self.agreements, each)) for each in behaviours[:-1]]
        columns = zip(*(behaving(roots, each) for each in behaviours), strict=True)
        return [cases(*zip(matches, column[:-1], strict=True), otherwise=column[-1]) for column in columns]

    def prove(self, behaviours: Sequence[Behaviour], prover: Prover, cheaply: bool = False) -> Attempt:
        def shared() -> set[Term]:
            # What a choice would like is made of the terms of `after`, which must not count as shared for that.
            roots = [term for comparison in self.comparisons for term in comparison.before]
            flags = ({name: x for name, x in each.items() if x.width == 1} for each in behaviours)
            before = [normalise(value) for each in flags for value in behaving(roots, each)]
            after = (normalise(term) for comparison in self.comparisons for term in comparison.after)
            return set(postorder(before)) & set(postorder(after))

        # A lane's own assumption is a weaker hypothesis than the wave's, and enough unless lanes are crossed.
        excused = [c.excused(self.wave) if self._crossing else ~c.assumed for c in self.comparisons]
        methods = []
        for goal in self.goals(behaviours, excused):
            attempt = prover.prove(goal, shared, cheaply)
            if not attempt.proved_by:
                return attempt
            methods.append(attempt.proved_by)
        return Attempt(max(methods, key=METHODS.index))
