"""Concrete inputs for some waves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.evaluate import Evaluator
from emu.terms.term import Term, variable


@dataclass(frozen=True, slots=True, eq=False)
class Waves:
    """An array for each input term, exec among them. An input that has none is 0."""

    arrays: Mapping[Term, Array]
    lanes: int

    @property
    def exec_term(self) -> Term:
        return variable("exec", self.lanes, False)

    @property
    def count(self) -> int:
        return len(self.arrays[self.exec_term])

    def __getitem__(self, term: Term) -> Array:
        found = self.arrays.get(term)
        return (
            np.zeros((self.count, self.lanes if term.varying else 1), UNSIGNED[term.width]) if found is None else found
        )

    def pick(self, rows: Any) -> "Waves":
        """The waves that a list of indices or a slice selects."""
        return Waves({term: array[rows] for term, array in self.arrays.items()}, self.lanes)

    def with_values(self, changes: Mapping[Term, Array]) -> "Waves":
        return Waves({**self.arrays, **changes}, self.lanes)

    def followed_by(self, other: "Waves") -> "Waves":
        terms = dict.fromkeys([*self.arrays, *other.arrays])
        return Waves({term: np.concatenate([self[term], other[term]]) for term in terms}, self.lanes)

    def evaluate(self, terms: Evaluator | Iterable[Term]) -> list[Array]:
        """The values of the terms, each as (waves, lanes)."""
        evaluator = terms if isinstance(terms, Evaluator) else Evaluator(terms, self.lanes)
        results = evaluator({term: self[term] for term in evaluator.inputs}, self.count)
        return [np.broadcast_to(result, (self.count, self.lanes)) for result in results]
