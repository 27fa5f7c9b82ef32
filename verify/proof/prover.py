"""Prove that a condition holds in every lane of every wave."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from emu.kernels.arrays import UNSIGNED
from emu.terms.evaluate import Evaluator
from emu.terms.term import TRUE, Term, postorder, variable
from verify.proof.abstraction import abstract_arithmetic, cut_shared
from verify.proof.lanes import SymbolicLane
from verify.proof.normalise import forget, normalise
from verify.proof.smt import Query
from verify.proof.solver import INSTALLED, Answer, solve
from verify.waves import Waves

_proved: dict[tuple[Term, int], bool] = {}
"""Whether each cut-down obligation holds. The key is the term itself, so a change of semantics cannot hit it."""


@dataclass(frozen=True, slots=True)
class Attempt:
    proved_by: str | None = None
    """`identity`, or a solver's name."""
    witness: Waves | None = None
    """A wave on which the emulator finds the condition false."""
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Prover:
    wave: int
    timeout: float
    solvers: Sequence[str] = field(default=INSTALLED)

    def prove(self, goal: Term, shared: Callable[[], set[Term]] = set, cheaply: bool = False) -> Attempt:
        """Try ever more exact views of `goal`, for every non-zero exec.

        `shared` gives the normalised terms that are worth replacing by variables at first. With `cheaply`, no
        multiplier is given to a solver.
        """
        forget()
        normal = normalise(goal)
        if normal is TRUE:
            return Attempt("identity")
        if (common := shared()) and self._holds_for_any(cut_shared(normal, common)):
            return Attempt("z3")
        reason = ""
        for solver, answer in self._answers(normal, cheaply):
            if answer.status == "unsat":
                return Attempt(solver)
            if answer.status == "sat" and (witness := self._replay(goal, answer)):
                return Attempt(witness=witness)
            reason = answer.reason or "the solver's counterexample does not replay on the emulator"
        return Attempt(reason=reason)

    def _failure(self, goal: Term) -> Term:
        return ~SymbolicLane(self.wave).at(goal, self._lane())

    def _lane(self) -> Term:
        return variable("the lane", 8, False) & self.wave - 1

    def _holds_for_any(self, goal: Term) -> bool:
        key = (goal, self.wave)
        if key not in _proved:
            answer = solve(Query(abstract_arithmetic(self._failure(goal))), self.timeout)
            if answer.status == "unknown":
                return False
            if len(_proved) > 10_000:
                _proved.clear()
            _proved[key] = answer.status == "unsat"
        return _proved[key]

    def _answers(self, goal: Term, cheaply: bool) -> Iterator[tuple[str, Answer]]:
        failure = self._failure(goal) & variable("exec", self.wave, False).ne(0)
        abstract = abstract_arithmetic(failure)
        if abstract is not failure or cheaply:
            yield "z3", solve(Query(abstract, (self._lane(),)), self.timeout)
        if not cheaply:
            query = Query(failure, (self._lane(),))
            for solver in self.solvers:
                answer = solve(query, self.timeout, solver)
                yield solver, answer
                if answer.status != "unknown":
                    return

    def _replay(self, goal: Term, answer: Answer) -> Waves | None:
        """The model as a wave, if the terms as written agree that it breaks the goal."""
        model = answer.model
        cells: dict[str, dict[int, int]] = {}
        for term, value in model.items():
            if term.op == "apply":
                cells.setdefault(term.params[0].removeprefix("cell "), {})[model[term.args[0]]] = value
        exec_mask = variable("exec", self.wave, False)
        arrays = {}
        for term in postorder([goal, exec_mask]):
            if term.op == "input":
                known = cells.get(term.params[0], {}) if term.varying else {0: model.get(term, 0)}
                # Lanes that the model is silent on copy one that it speaks of, and so meet the same assumptions.
                filler = known.get(model[self._lane()], next(iter(known.values()), 0))
                row = [known.get(lane, filler) for lane in range(self.wave if term.varying else 1)]
                arrays[term] = np.array([row], UNSIGNED[term.width])
        witness = Waves(arrays, self.wave)
        return None if witness.evaluate(Evaluator([goal], self.wave))[0].all() else witness
