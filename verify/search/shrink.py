"""Shrink a difference to the fewest active lanes and the plainest values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from emu.kernels.arrays import Array
from emu.terms.evaluate import Evaluator
from emu.terms.term import Term, postorder
from ir.isa.types import FORMATS, Type
from verify.search.comparison import Pair
from verify.search.refinement import Difference, Refinement
from verify.search.residual import can_match, seems_unmatched
from verify.settings import Settings
from verify.testing.waves import Waves

_MOST_TRIALS = 1500


def shrink(difference: Difference, pair: Pair, types: Mapping[str, Type], settings: Settings) -> Difference:
    """Shrinks under a quick test, then confirms the result; failing that, shrinks again under the full one."""
    for thorough in (False, True):
        shrinker = _Shrinker(difference, Refinement(pair, difference.comparisons, settings), types, thorough)
        smaller = shrinker.run()
        if shrinker.is_refuted(smaller.wave, smaller.lane):
            return smaller
    return difference


class _Shrinker:
    def __init__(self, difference: Difference, group: Refinement, types: Mapping[str, Type], thorough: bool) -> None:
        self.group, self.types, self.thorough = group, types, thorough
        behaviours, wave = group.behaviours, difference.wave
        self.evaluator = Evaluator([behaviours.agreements({})[0], *group.excused], wave.lanes)
        used = [term for term in self.evaluator.inputs if term is not wave.exec_term]
        used += [
            t for t in postorder(behaviours.agreements({})) if t.op == "input" and t not in (*used, wave.exec_term)
        ]
        self.inputs = used
        self.best = replace(difference, wave=Waves({t: wave[t] for t in (wave.exec_term, *used)}, wave.lanes))
        self.trials = _MOST_TRIALS // (10 if thorough else 1)

    def _lanes(self, wave: Waves, lane: int) -> range:
        return range(wave.lanes) if self.best.whole_wave else range(lane, lane + 1)

    def _differs(self, wave: Waves, lane: int) -> bool:
        agrees, *excused = wave.evaluate(self.evaluator)
        return bool(wave[wave.exec_term].any() and not agrees[0, lane] and not any(x.any() for x in excused))

    def is_refuted(self, wave: Waves, lane: int) -> bool:
        agreements, limits = self.group.behaviours.free_agreements, self.group.settings.limits
        return self._differs(wave, lane) and can_match(agreements, wave, self._lanes(wave, lane), limits) == "no"

    def _try(self, changes: Mapping[Term, Array], lane: int | None = None) -> bool:
        wave, lane = self.best.wave.with_values(changes), self.best.lane if lane is None else lane
        self.trials -= 1
        if self.trials < 0 or not self._differs(wave, lane):
            return False
        if not seems_unmatched(self.group.behaviours.open_agreements, wave, self._lanes(wave, lane)):
            return False
        if self.thorough and not self.is_refuted(wave, lane):
            return False
        self.best = replace(self.best, wave=wave, lane=lane)
        return True

    def run(self) -> Difference:
        self._move_down()
        self._clear_bits(self.best.wave.exec_term)
        for term in self.inputs:
            if term.varying:
                self._clear_lanes(term, 0, self.best.wave.lanes)
        for _ in range(2):
            for term in self.inputs:
                for lane in np.flatnonzero(self.best.wave[term][0])[:8]:
                    self._simplify(term, int(lane))
        return self.best

    def _move_down(self) -> None:
        """Rotate the whole wave, lane masks included, to bring the lane as near to 0 as it will go."""
        wave, lane = self.best.wave, self.best.lane
        for distance in dict.fromkeys(lane - lane % step for step in (1, 4, 8, 16, 32) if lane >= step):
            for masks_too in (False, True):
                changes = {term: np.roll(wave[term], -distance, axis=1) for term in self.inputs if term.varying}
                masks = [t for t in self.inputs if not t.varying and t.width == wave.lanes and masks_too]
                for mask in (wave.exec_term, *masks):
                    changes[mask] = wave[mask] >> distance | wave[mask] << wave.lanes - distance
                if self._try(changes, lane - distance):
                    return

    def _set(self, term: Term, lanes: slice | int, value: int) -> bool:
        array = self.best.wave[term].copy()
        array[0, lanes] = value
        return not np.array_equal(array, self.best.wave[term]) and self._try({term: array})

    def _clear_lanes(self, term: Term, first: int, count: int) -> None:
        lanes = slice(first, first + count)
        if self.best.wave[term][0, lanes].any() and not self._set(term, lanes, 0) and count > 1:
            self._clear_lanes(term, first + count // 2, count // 2)
            self._clear_lanes(term, first, count // 2)

    def _clear_bits(self, term: Term, lane: int = 0, first: int = 0, count: int = 0) -> None:
        count = count or term.width
        value, mask = int(self.best.wave[term][0, lane]), (1 << count) - 1 << first
        if value & mask and not self._set(term, lane, value & ~mask) and count > 1:
            self._clear_bits(term, lane, first + count // 2, count - count // 2)
            self._clear_bits(term, lane, first, count // 2)

    def _simplify(self, term: Term, lane: int) -> None:
        type_ = self.types.get(term.params[0])
        for value in _plain_values(term.width, type_):
            if value == int(self.best.wave[term][0, lane]) or self._set(term, lane, value):
                return
        if not (type_ and type_.is_float and type_.bits == term.width):
            self._clear_bits(term, lane)
            return
        form = FORMATS[term.width]
        self._clear_bits(term, lane, term.width - 1, 1)
        self._set(term, lane, int(self.best.wave[term][0, lane]) & ~form.infinity | form.one)
        self._clear_bits(term, lane, 0, form.fraction_bits)


def _plain_values(width: int, type_: Type | None) -> Iterator[int]:
    yield 0
    if type_ and type_.is_float and type_.bits <= width:
        form = FORMATS[type_.bits]
        numbers = [form.encode(x) for x in (1.0, 2.0, -1.0, 0.5, 3.0, 4.0, -2.0, -0.0)]
        plain = [*numbers, 1, form.sign | 1, form.infinity, form.infinity | form.quiet, form.infinity - 1]
        yield from (x << shift for shift in range(0, width, type_.bits) for x in plain)
    if width > 1:
        yield from (1, 2, 3, (1 << width) - 1, 1 << width - 1)
