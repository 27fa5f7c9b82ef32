"""The value that a solver gives a term on concrete inputs."""

import numpy as np

from emu.terms.bits import all_of, select
from emu.terms.term import const, variable
from verify.kernel.lanes import LaneView
from verify.kernel.smt import Query
from verify.kernel.solver import solve
from verify.settings import Limits


class _Pinned(LaneView):
    """Inputs are variables that an assertion pins, so that our own constant folding has no part in the result."""

    def __init__(self, waves, row, blasted):
        super().__init__(waves.lanes)
        self.waves, self.row, self.blasted, self.pins = waves, row, blasted, []

    def input(self, term, lane):
        values = self.waves[term][self.row]
        if lane.value is None:
            result = self.at(term, const(0, 8))
            for index in range(1, self.wave):
                result = select(lane.eq(index), self.at(term, const(index, 8)), result)
            return result
        pinned = variable(f"{term.params[0]} {self.row} {lane.value}", term.width, False)
        value = int(values[lane.value])
        self.pins.append(~pinned.lt(value) & ~pinned.gt(value) if self.blasted else pinned.eq(value))
        return pinned


def disagreements(roots, waves, places, solver="z3", blasted=False):
    """Where the solver's value for a term, at a (wave, lane), is not numpy's.

    `blasted` hides the inputs from the solver's simplifier, so that its circuits are what is compared.
    """
    expected = waves.evaluate(roots)
    pins, wanted = [], []
    for row, lane in places:
        view = _Pinned(waves, row, blasted)
        wanted += [
            (view.at(root, const(lane, 8)), int(x[row, lane]), row, lane)
            for root, x in zip(roots, expected, strict=True)
        ]
        pins += view.pins
    query = Query(all_of(pins), tuple(term for term, *_ in wanted), standard_sorts=solver == "bitwuzla")
    answer = solve(query, Limits(300), solver, expects_model=True)
    assert answer.status == "sat", answer.reason
    return [
        (
            {t.params[0]: hex(np.broadcast_to(x[row], waves.lanes)[lane]) for t, x in waves.arrays.items()},
            hex(value),
            hex(answer.model[term]),
        )
        for term, value, row, lane in wanted
        if answer.model[term] != value
    ]
