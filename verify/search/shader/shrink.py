"""Make a long program's counterexample plain: a low lane, few active lanes, and most inputs 0."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from emu.kernels.arrays import Array
from emu.terms.term import Term
from ir.isa.types import FORMATS
from verify.search.shader.refute import Search, Witness

_MOST_TRIALS = 120
_TERM_EVALUATIONS = 200_000
"""About how many shrinking may spend."""


def shrink(witness: Witness, search: Search) -> Witness:
    shrinker = _WitnessShrinker(witness, search)
    shrinker.run()
    return shrinker.best


class _WitnessShrinker:
    def __init__(self, witness: Witness, search: Search) -> None:
        self.best, self.search = witness, search
        self.masks = [term for term in search.memory.inputs if term in search.sweep.after.paths.choosing_lanes]
        self.inputs = [term for term in search.memory.inputs if term not in (*self.masks, witness.wave.exec_term)]
        self.trials = min(_MOST_TRIALS, max(_TERM_EVALUATIONS // sum(map(len, search.difference.cones)), 12))

    def _try(self, changes: Mapping[Term, Array], lane: int | None = None) -> bool:
        self.trials -= 1
        wave, lane = self.best.wave.with_values(changes), self.best.lane if lane is None else lane
        found = self.search.confirmed(wave, lane) if self.trials >= 0 else None
        self.best = found or self.best
        return found is not None

    def run(self) -> None:
        wave, lane = self.best.wave, self.best.lane
        exec_mask, full = wave.exec_term, (1 << wave.lanes) - 1
        varying = [term for term in self.inputs if term.varying]
        whole = {m: np.full_like(wave[m], full * (int(wave[m][0, 0]) >> lane & 1)) for m in self.masks}
        for low, is_full in product(dict.fromkeys((0, lane % 4, lane)), (True, False)):
            whole[exec_mask] = np.full_like(wave[exec_mask], full if is_full else 1 << low)
            if self._try(whole | {term: np.roll(wave[term], low - lane, axis=1) for term in varying}, low):
                break
        for size in (1, 4, 16):
            lane = self.best.lane
            kept = np.arange(wave.lanes) // size == lane // size
            if self._try({term: self.best.wave[term] * kept.astype(self.best.wave[term].dtype) for term in varying}):
                self._try({exec_mask: np.full_like(wave[exec_mask], (1 << size) - 1 << lane - lane % size)})
                break
        self._clear(self.inputs)
        for term in self.inputs:
            values = self.best.wave[term]
            for plain in (FORMATS[term.width].one, 1) if term.width in FORMATS and values.any() else ():
                if self._try({term: np.where(values != 0, values.dtype.type(plain), values)}):
                    break

    def _clear(self, terms: Sequence[Term]) -> None:
        terms = [term for term in terms if self.best.wave[term].any()]
        if terms and not self._try({term: np.zeros_like(self.best.wave[term]) for term in terms}) and len(terms) > 1:
            self._clear(terms[: len(terms) // 2])
            self._clear(terms[len(terms) // 2 :])
