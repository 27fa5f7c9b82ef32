"""Proof by trying every input on the emulator."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from emu.kernels.arrays import UNSIGNED
from emu.terms.bits import all_of
from emu.terms.evaluate import Evaluator
from emu.terms.term import FALSE, Term, const, postorder, rebuild, rewrite, variable
from verify.settings import Progress

_BATCH = 1 << 20
_MOST_SWITCHES = 6


class InputSpace:
    """The inputs of a condition without lanes.

    Whatever is not computed counts as an input of its own: a lane's value, its bit of a mask, the result of an
    approximate function. That can only add inputs, so a condition that none of them meets is never met.
    """

    def __init__(self, condition: Term) -> None:
        self._stands_for: dict[Term, Term] = {}
        (free,) = rewrite([condition], self._freed)
        switches = [term for term in postorder([free]) if term.op == "input" and term.width == 1][:_MOST_SWITCHES]
        # A lane that is off, say, leaves nothing to try, and so does not double the work.
        settings = (dict(zip(switches, bits, strict=True)) for bits in product((0, 1), repeat=len(switches)))
        cases = (_Case(free, setting) for setting in settings)
        self._cases = [case for case in cases if case.condition is not FALSE]
        self.size = sum(case.size for case in self._cases)

    def _freed(self, term: Term, args: list[Term]) -> Term:
        is_bit_of_mask = term.op == "extract" and term.width == 1 and term.args[0].op == "lshr"
        if term.op in ("input", "apply", "approximate") or (is_bit_of_mask and term.args[0].args[0].op == "input"):
            free = variable(f"tried {len(self._stands_for)}", term.width, False)
            self._stands_for[free] = term
            return free
        return rebuild(term, args)

    def search(self, progress: Progress | None = None) -> Term | None:
        """A description of the first input that meets the condition, or None if none does."""
        done = 0
        for case in self._cases:
            for count, found in case.batches():
                done = self.size if found is not None else done + count
                if progress and self.size > _BATCH:
                    progress(done, self.size)
                if found is not None:
                    return all_of(self._stands_for[term].eq(value) for term, value in found.items())
        return None


class _Case:
    def __init__(self, condition: Term, setting: dict[Term, int]) -> None:
        self.setting = setting
        (self.condition,) = rewrite(
            [condition], lambda term, args: const(setting[term], 1) if term in setting else rebuild(term, args)
        )
        self.read = _bits_read(self.condition)
        self.size = 1 << sum(count for runs in self.read.values() for _, count in runs)

    def batches(self) -> Iterator[tuple[int, dict[Term, int] | None]]:
        evaluator = Evaluator([self.condition], 1)
        for first in range(0, self.size, _BATCH):
            numbers = np.arange(first, min(first + _BATCH, self.size), dtype=np.uint64)[:, None]
            arrays, used = {}, 0
            for term, runs in self.read.items():
                value = np.zeros_like(numbers)
                for offset, count in runs:
                    value |= (numbers >> used & (1 << count) - 1) << offset
                    used += count
                arrays[term] = value.astype(UNSIGNED[term.width])
            (met,) = evaluator(arrays, len(numbers))
            found = {term: int(array[met.argmax(), 0]) for term, array in arrays.items()} | self.setting
            yield len(numbers), found if met.any() else None


def _bits_read(root: Term) -> dict[Term, list[tuple[int, int]]]:
    """For each input, the offset and length of each run of bits that anything reads."""
    masks = {root: 1} if root.op == "input" else {}
    for term in postorder([root]):
        for arg in term.args:
            if arg.op == "input":
                read = (1 << term.width) - 1 << term.params[0] if term.op == "extract" else (1 << arg.width) - 1
                if term.op == "and" and (others := [x.value for x in term.args if x.value is not None]):
                    read = others[0]
                masks[arg] = masks.get(arg, 0) | read
    return {term: list(_runs(mask)) for term, mask in masks.items()}


def _runs(mask: int) -> Iterator[tuple[int, int]]:
    while mask:
        lowest = mask & -mask
        run = mask & ~(mask + lowest)
        yield lowest.bit_length() - 1, run.bit_count()
        mask ^= run
