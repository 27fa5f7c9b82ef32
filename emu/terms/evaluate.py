"""Run terms on numpy arrays, a block of waves at a time."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED, Array
from emu.kernels.floating import ANY_NAN_KERNELS
from emu.terms.floats import BLIND_TO_NAN_BITS
from emu.terms.term import Term, postorder

_PASS_NANS_ON = frozenset({"fneg", "fabs", "flush", "fmin", "fmax", "nan_from"})
BLOCK_LANES = 1 << 16
"""Enough to hide the cost of a numpy call, and few enough that the values alive at one time stay in the cache."""


# Once glibc has seen a large block freed, it stops handing memory back to the system after each of our temporaries,
# which would then be paged in afresh. Nothing touches this one, so it costs no memory.
np.empty(1 << 24, np.uint8)


def seen_bit_for_bit(roots: list[Term], order: list[Term]) -> set[Term]:
    """The terms for which it matters which NaN they give."""
    exact = set(roots)
    for term in reversed(order):
        if term in exact or term.op not in _PASS_NANS_ON:
            exact.update(term.args[BLIND_TO_NAN_BITS.get(term.op, 0) :])
    return exact


class Evaluator:
    """Terms compiled to a list of kernel calls.

    An input is an array of shape (waves, lanes) if its term is varying, else (waves, 1). So is each result.
    The `known` terms are inputs too.
    """

    def __init__(self, roots: Iterable[Term], lanes: int, known: Collection[Term] = ()) -> None:
        self.roots = list(roots)
        self.lanes = lanes
        order = postorder(self.roots, known.__contains__ if known else None)
        exact_nans = seen_bit_for_bit(self.roots, order)
        slot = {term: index for index, term in enumerate(order)}
        self.inputs = [term for term in order if term.op == "input" or term in known]
        self._input_slots = [slot[term] for term in self.inputs]
        self._root_slots = [slot[term] for term in self.roots]
        self._constants = [np.array(t.value, UNSIGNED[t.width]) if t.op == "const" else None for t in order]

        per_wave = self.lanes if any(term.varying or term.op == "ballot" for term in order) else 1
        is_wide = any(term.width == 64 and (term.varying or per_wave == 1) for term in order)
        self._block_waves = BLOCK_LANES // per_wave // (4 if is_wide else 1)

        kept = set(self.roots)
        last_reader = {arg: term for term in order if term not in known for arg in term.args}
        self._steps = []
        for term in order:
            if term.op not in ("input", "const") and term not in known:
                kernel = KERNELS[term.op] if term in exact_nans else ANY_NAN_KERNELS.get(term.op, KERNELS[term.op])
                # Dropping a value as soon as it is dead lets the allocator hand its warm memory to the next.
                dead = [slot[arg] for arg in term.args if last_reader[arg] is term and arg not in kept]
                call = partial(kernel, term.width, *term.params)
                self._steps.append((slot[term], call, [slot[arg] for arg in term.args], dead))

    def __call__(self, inputs: Mapping[Term, Array], waves: int) -> list[Array]:
        results = [np.empty((waves, self.lanes if t.varying else 1), UNSIGNED[t.width]) for t in self.roots]
        arrays = [inputs[term] for term in self.inputs]
        step = self._block_waves
        with np.errstate(all="ignore"):
            for first in range(0, waves, step):
                block = slice(first, first + step)
                values: list[Any] = self._constants.copy()
                for index, array in zip(self._input_slots, arrays, strict=True):
                    values[index] = np.ascontiguousarray(array[block])
                for index, call, sources, dead in self._steps:
                    values[index] = call(*[values[source] for source in sources])
                    for source in dead:
                        values[source] = None
                for result, index in zip(results, self._root_slots, strict=True):
                    result[block] = values[index]
        return results
