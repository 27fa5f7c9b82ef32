"""Prove that a condition holds in every lane of every wave."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from emu.kernels.arrays import UNSIGNED
from emu.terms.evaluate import Evaluator
from emu.terms.term import TRUE, Term, postorder, variable
from emu.terms.waves import Waves
from verify.kernel.abstraction import abstract_arithmetic
from verify.kernel.cuts import generalisations
from verify.kernel.deadline import remembered
from verify.kernel.exhaustive import InputSpace
from verify.kernel.lanes import SymbolicLane
from verify.kernel.normalise import forget, normalise
from verify.kernel.smt import Query, has_floats
from verify.kernel.solver import Answer, solve
from verify.settings import Limits, Settings

METHODS = ("identity", "z3", "bitwuzla", "every input")
_FEW_INPUTS, _AFFORDABLE_INPUTS, _MOST_INPUTS = 1 << 18, 1 << 26, 1 << 32
_FIRST_TURN_SECONDS = 1.0


def _lane(wave: int) -> Term:
    return variable("the lane", 8, False) & wave - 1


def _failure(goal: Term, wave: int) -> Term:
    return ~SymbolicLane(wave).at(goal, _lane(wave))


# These caches are keyed by the terms themselves, so a change of semantics cannot hit them.
@lru_cache(1 << 12)
def _abstract_failure(goal: Term, wave: int) -> Term:
    return abstract_arithmetic(_failure(goal, wave))


@remembered(1 << 12)
def _solve(condition: Term, lane: Term, limits: Limits, solver: str) -> Answer:
    return solve(Query(condition, (lane,), standard_sorts=solver == "bitwuzla"), limits, solver)


@dataclass(frozen=True, slots=True)
class Attempt:
    proved_by: str | None = None
    """One of `METHODS`."""
    witness: Waves | None = None
    """A wave on which the emulator finds the condition false."""
    reason: str = ""
    is_doubted: bool = False
    """A solver found the condition false, and the emulator does not."""


@dataclass(frozen=True, slots=True)
class Prover:
    wave: int
    settings: Settings

    def prove(self, goal: Term, shared: Callable[[], set[Term]] | None = None, cheaply: bool = False) -> Attempt:
        """Try ever more exact views of `goal`, for every non-zero exec.

        `shared` gives the normalised terms that are worth replacing by variables at first. With `cheaply`, no
        multiplier is given to a solver.
        """
        forget()
        normal = normalise(goal)
        if normal is TRUE:
            return Attempt("identity")
        for solver in filter(None, map(self._holds_for_any, generalisations(normal, shared()) if shared else ())):
            return Attempt(solver)
        reason, is_doubted = "", False
        for solver, answer in self._answers(normal, cheaply):
            if answer.status == "unsat":
                return Attempt(solver)
            if answer.status == "sat" and (witness := self._replay(goal, answer)):
                return Attempt(witness=witness)
            reason = answer.reason or "a solver found a difference that running both sides does not show"
            is_doubted = answer.status == "sat" and not cheaply
        return Attempt(reason=reason, is_doubted=is_doubted)

    def _solve(self, condition: Term, solver: str = "z3") -> Answer:
        return _solve(condition, _lane(self.wave), self.settings.limits, solver)

    def _holds_for_any(self, goal: Term) -> str | None:
        """The solver that says so. Bitwuzla is the quicker where no float is left."""
        failure = _abstract_failure(goal, self.wave)
        solver = "bitwuzla" if "bitwuzla" in self.settings.solvers and not has_floats(failure) else "z3"
        return solver if self._solve(failure, solver).status == "unsat" else None

    def _answers(self, goal: Term, cheaply: bool) -> Iterator[tuple[str, Answer]]:
        in_one_lane = _failure(goal, self.wave)
        failure = in_one_lane & variable("exec", self.wave, False).ne(0)
        abstract = abstract_arithmetic(failure)
        if abstract is not failure or cheaply:
            yield "z3", self._solve(abstract)
        if cheaply:
            return
        space, solvers = InputSpace(in_one_lane), self.settings.solvers
        tries_first = space.size <= (_MOST_INPUTS if self.settings.exhaustive else _FEW_INPUTS)
        if tries_first:
            yield "every input", self._try_all(space, failure)
        # z3 is the quicker on small problems, but must not keep Bitwuzla waiting on a large one.
        turns = [(solver, self) for solver in solvers]
        if len(solvers) > 1 and self.settings.timeout > _FIRST_TURN_SECONDS:
            hasty = Prover(self.wave, replace(self.settings, timeout=_FIRST_TURN_SECONDS))
            turns = [(solvers[0], hasty), *turns[1:], turns[0]]
        for solver, prover in turns:
            answer = prover._solve(failure, solver)
            yield solver, answer
            if answer.status != "unknown":
                return
        if not tries_first and space.size <= _AFFORDABLE_INPUTS:
            yield "every input", self._try_all(space, failure)

    def _try_all(self, space: InputSpace, failure: Term) -> Answer:
        found = space.search(self.settings.progress)
        if found is None:
            return Answer("unsat")
        # With every value given, a solver has only to say which lanes hold them.
        answer = self._solve(failure & found)
        return answer if answer.status == "sat" else Answer("unknown", reason="trying every input was inconclusive")

    def _replay(self, goal: Term, answer: Answer) -> Waves | None:
        """The model as a wave, if the terms as written agree that it breaks the goal."""
        model = answer.model
        cells: dict[str, dict[int, int]] = {}
        for term, value in model.items():
            if term.op == "apply":
                cells.setdefault(term.params[0].removeprefix("cell "), {})[model[term.args[0]]] = value
        exec_mask = variable("exec", self.wave, False)
        arrays, failing = {}, model[_lane(self.wave)]
        for term in postorder([goal, exec_mask]):
            if term.op == "input":
                known = cells.get(term.params[0], {}) if term.varying else {0: model.get(term, 0)}
                # Lanes that the model is silent on copy one that it speaks of, and so meet the same assumptions.
                filler = known.get(failing, next(iter(known.values()), 0))
                row = [known.get(lane, filler) for lane in range(self.wave if term.varying else 1)]
                arrays[term] = np.array([row], UNSIGNED[term.width])
        witness = Waves(arrays, self.wave)
        return None if witness.evaluate(Evaluator([goal], self.wave))[0].all() else witness
