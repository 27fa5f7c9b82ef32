"""With the inputs of one wave fixed, what can `before` still do?

Most choices then make no difference and fold away. What is left of a value is a decision tree over the others, with
constants for leaves; only a choice of many bits, such as a NaN's, leaves work for a solver.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from emu.isa.freedom import SIGNED_ZERO
from emu.terms.bits import all_of, select, table
from emu.terms.floats import fmax, fmin, is_nan
from emu.terms.term import FALSE, TRUE, Term, const, fold, make, rebuild, variable
from emu.terms.waves import Waves
from verify.kernel.deadline import cut_short
from verify.kernel.lanes import LaneView
from verify.kernel.refinement import permitted
from verify.kernel.smt import Query
from verify.kernel.solver import solve
from verify.settings import Limits

_TREE_BUDGET = 40_000
_BOTH = variable("a", 1, False) & variable("b", 1, False)


class _Residual(LaneView):
    def __init__(self, wave: Waves) -> None:
        super().__init__(wave.lanes)
        self.inputs = wave
        self.levels: dict[Term, int] = {}
        self._trees: dict[Term, tuple[Term, Term, Term]] = {}
        self._combined: dict[tuple[Term, ...], Term] = {}

    def bit(self, name: str) -> Term:
        term = variable(name, 1, False)
        self.levels.setdefault(term, len(self.levels))
        self._trees[term] = (term, TRUE, FALSE)
        return term

    def input(self, term: Term, lane: Term) -> Term:
        row = self.inputs[term][0]
        if lane.value is not None:
            return const(int(row[lane.value]), term.width)
        lookup = table(map(int, row), variable("index", 8, False), term.width)
        return self.combine(lookup, [lane]) if lookup.args else lookup

    def leaf(self, term: Term, args: list[Term]) -> Term:
        return fold(term.op, term.width, term.params, tuple(args))

    def combine(self, term: Term, args: list[Term]) -> Term:
        if all(arg.op == "const" for arg in args):
            return self.leaf(term, args)
        key = (term, *args)
        if key not in self._combined:
            if len(self._combined) > _TREE_BUDGET or not all(a.op == "const" or a in self._trees for a in args):
                return rebuild(term, args)
            top = min((self._trees[arg][0] for arg in args if arg in self._trees), key=self.levels.__getitem__)
            yes, no = (self.combine(term, [self._given(arg, top, branch) for arg in args]) for branch in (1, 2))
            tree = self._combined[key] = select(top, yes, no)
            if yes is not no and all(x.op == "const" or x in self._trees for x in (yes, no)):
                self._trees[tree] = (top, yes, no)
        return self._combined[key]

    def _given(self, tree: Term, bit: Term, branch: int) -> Term:
        node = self._trees.get(tree)
        return node[branch] if node and node[0] is bit else tree

    def everywhere(self, conditions: Iterable[Term], lanes: Iterable[int], deadline: float = math.inf) -> Term:
        goal, result = all_of(conditions), TRUE
        for lane in lanes:
            if result is not TRUE and time.monotonic() > deadline:
                raise TimeoutError
            result = self.combine(_BOTH, [result, self.at(goal, const(lane, 8))])
            if result is FALSE:
                break
        return result

    def cheapest(self, root: Term, cost: Callable[[str, bool], float]) -> dict[str, bool] | None:
        """The least costly setting of the bits under which a tree is true."""
        best: dict[Term, tuple[float, dict[str, bool]]] = {TRUE: (0, {})}

        def search(tree: Term) -> tuple[float, dict[str, bool]]:
            if tree not in best:
                best[tree] = (math.inf, {})
                if tree in self._trees:
                    bit, yes, no = self._trees[tree]
                    for branch, setting in ((no, False), (yes, True)):
                        price, path = search(branch)
                        price += cost(bit.params[0], setting)
                        if price < best[tree][0]:
                            best[tree] = (price, {bit.params[0]: setting, **path})
            return best[tree]

        price, path = search(root)
        return path if price < math.inf else None


def _bound(term: Term, side: int) -> Term:
    return make("approximate", term.width, term.args, (*term.params[:2], side))


class _Options(_Residual):
    """The named options are the only freedom; and, if asked, the ends of each approximation's range."""

    def __init__(self, wave: Waves, approximations: bool) -> None:
        super().__init__(wave)
        self.approximations = approximations

    def input(self, term: Term, lane: Term) -> Term:
        return self.bit(term.params[0]) if term.params[0].startswith("pick ") else super().input(term, lane)

    def visit(self, term: Term, lane: Term) -> Term:
        if term.op != "approximate" or term.params[2] or not self.approximations:
            return super().visit(term, lane)
        args = [self.at(arg, lane) for arg in term.args]
        value = self.combine(term, args)
        name = f"pick approximate@{term.params[1].replace(' ', '-')}.{hash(tuple(arg.digest for arg in args))}"
        either = select(variable("c", 1, False), variable("a", term.width, False), variable("b", term.width, False))
        for side in (-1, 1):
            value = self.combine(either, [self.bit(f"{name} {side}"), self.combine(_bound(term, side), args), value])
        return value


class _Anything(_Residual):
    """Every permitted behaviour, and every value that an approximation's error bound allows."""

    def __init__(self, wave: Waves, approximations: bool) -> None:
        super().__init__(wave)
        self.approximations = approximations
        self._numbers: dict[tuple[object, ...], int] = {}

    def _name(self, *key: object) -> str:
        return f"free {self._numbers.setdefault(key, len(self._numbers))}"

    def input(self, term: Term, lane: Term) -> Term:
        if not term.params[0].startswith("free "):
            return super().input(term, lane)
        name = self._name(term, lane)
        return self.bit(name) if term.width == 1 else variable(name, term.width, False)

    def visit(self, term: Term, lane: Term) -> Term:
        if term.op in ("result", "assume"):
            return self.at(term.args[0], lane)
        if term.op == "choice":
            is_sign = term.params[0] == SIGNED_ZERO
            target = variable(f"free {term.params[1]}", 1 if is_sign else term.width, term.varying)
            return self.at(permitted(term, term.args[0], target.resize(term.width) << term.width - target.width), lane)
        if term.op != "approximate" or term.params[2] or not self.approximations:
            return super().visit(term, lane)
        args = [self.at(arg, lane) for arg in term.args]
        anything = variable(self._name(term.params, term.width, *args), term.width, False)
        low, high = (self.combine(_bound(term, side), args) for side in (-1, 1))
        # A bound that is a NaN bounds nothing; so does one that is itself unknown, as the solver reads it.
        return select(is_nan(low), anything, fmin(fmax(anything, low), high))


def find_picks(
    agreements: Sequence[Term], wave: Waves, lane: int, cost: Callable[[str, str, bool], float]
) -> dict[tuple[str, str], bool] | None:
    """Which of the options that matter are to be on, for the agreements to hold in a lane. None if there is no way."""
    residual = _Options(wave, approximations=False)

    def price(name: str, on: bool) -> float:
        _, choice, label = name.split()
        return cost(choice, label, on)

    path = residual.cheapest(residual.everywhere(agreements, [lane]), price)
    return None if path is None else {(name.split()[1], name.split()[2]): on for name, on in path.items()}


def seems_unmatched(agreements: Sequence[Term], wave: Waves, lanes: Iterable[int]) -> bool:
    """A quick sign of a refutation: no option matches, even at the ends of each approximation's range."""
    return _Options(wave, approximations=True).everywhere(agreements, lanes) is FALSE


def can_match(
    agreements: Sequence[Term], wave: Waves, lanes: Iterable[int], limits: Limits, approximations: bool = True
) -> Literal["yes", "no", "unknown"]:
    """Whether any permitted behaviour of `before` makes the agreements hold in all these lanes."""
    residual = _Anything(wave, approximations)
    try:
        condition = residual.everywhere(agreements, lanes, time.monotonic() + limits.seconds)
    except TimeoutError:
        cut_short()
        return "unknown"
    if condition is FALSE:
        return "no"
    if residual.cheapest(condition, lambda *_: 0) is not None:
        return "yes"
    status = solve(Query(condition), limits, expects_model=True).status
    return "yes" if status == "sat" else "no" if status == "unsat" else "unknown"
