"""Find by simulation which of `after`'s values may be one of `before`'s."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from zlib import crc32

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.evaluate import Evaluator
from emu.terms.term import Term, postorder
from ir.isa.types import FORMATS
from verify.search.shader.events import Computed
from verify.search.shader.inputs import Runnable, with_assumptions_met
from verify.search.shader.record import Record
from verify.search.shader.sides import Sides
from verify.search.shader.walk import computes
from verify.testing.waves import Waves

_WAVES = 8
_BANDS = 8
_MOST_IN_BUCKET = 64


class Candidates:
    """Fusing changes the last bits of a value, so values are also hashed by their leading bits, in several bands."""

    def __init__(self, sides: Sides, after: Record, promises: list[Term]) -> None:
        """`promises` are what the flags of `after` say, for the inputs to meet."""
        self.sides, self.after = sides, after
        self._promises, self._runnable = promises, Runnable(after.paths)
        names = {temp.name for instruction in sides.before.instructions() for temp in instruction.writes()}
        kept = {value.terms for name, value in after.by_name.items() if name in names and sides.keeps_names}
        computed = (terms for terms, value in after.values.items() if computes(value.instruction))
        self._has_strays = any(terms not in kept and terms[0].args for terms in computed)
        self._samples: dict[Term, Array] = {}

    def of(self, value: Computed, plain: tuple[Term, ...], names_failed: bool) -> Iterator[Computed]:
        """The likeliest first. `plain` is the value as the hardware computes it."""
        # While names hold, a value that has lost its name is gone.
        self._has_strays = self._has_strays or names_failed
        if not self._has_strays or len(plain) > 1:
            return
        buckets = self._buckets
        (samples,) = self._simulate(list(plain))
        votes = Counter(counterpart for key in _keys(samples) for counterpart in buckets.get(key, ()))
        yield from (
            counterpart
            for counterpart, count in votes.most_common()
            if count >= _BANDS // 2 and counterpart.widths == value.widths
        )

    @cached_property
    def _buckets(self) -> dict[bytes, list[Computed]]:
        values = [value for terms, value in self.after.values.items() if len(terms) == 1 and terms[0].op != "const"]
        promises = self._runnable(self._promises)
        inputs = {term: self._input(term) for term in postorder(promises) if term.op == "input"}
        exec_mask = self.after.paths.exec(0)
        waves = Waves({**inputs, exec_mask: self._input(exec_mask)}, self.sides.wave)
        self._samples |= with_assumptions_met(waves, promises)[0].arrays
        buckets: defaultdict[bytes, list[Computed]] = defaultdict(list)
        for value, samples in zip(values, self._simulate([value.terms[0] for value in values]), strict=True):
            for key in _keys(samples):
                buckets[key] += [value] * (len(buckets[key]) < _MOST_IN_BUCKET)
        return buckets

    def _input(self, term: Term) -> Array:
        """Floats near 1, at every width that they could be read at. Most lanes are active."""
        rng = np.random.default_rng(crc32(term.params[0].encode()))
        shape = (_WAVES, self.sides.wave if term.varying else 1)
        if term.width == 1:
            return rng.random(shape) < 0.5
        bits = rng.integers(0, 1 << term.width, shape, UNSIGNED[term.width])
        if term is self.after.paths.exec(0) or term.width not in FORMATS:
            return np.full_like(bits, (1 << term.width) - 1) if term.width > 8 else bits
        for shift in range(0, term.width, 16) if term not in self.after.paths.choosing_lanes else ():
            half = bits.dtype.type(0x3F00 if shift % 32 else 0x3800)
            bits = bits & ~(bits.dtype.type(0x7F00 if shift % 32 else 0x7800) << shift) | half << shift
        return bits

    def _simulate(self, terms: list[Term]) -> list[Array]:
        roots = self._runnable(terms)
        evaluator = Evaluator(roots, self.sides.wave, self._samples)
        self._samples |= {term: self._input(term) for term in evaluator.inputs if term not in self._samples}
        results = evaluator(self._samples, _WAVES)
        self._samples |= zip(roots, results, strict=True)
        return results


def _keys(samples: Array) -> Iterator[bytes]:
    """For each band, its exact bits and then its leading ones."""
    lanes = np.broadcast_to(samples, (_WAVES, 32)) if samples.shape[1] == 1 else samples
    bits = 8 * samples.itemsize
    picked = np.stack(
        [lanes[(np.arange(_BANDS) + i) % _WAVES, (np.arange(_BANDS) * 3 + 11 * i) % 32] for i in range(3)], axis=1
    )
    yield from (bytes([band, 0]) + row.tobytes() for band, row in enumerate(picked))
    if bits in FORMATS:
        form = FORMATS[bits]
        size = picked & form.sign - 1
        rough = np.where(size > form.infinity, 1, np.where(size == 0, 0, picked >> form.fraction_bits // 2))
        is_small_integer = ((size > 0) & (size < form.min_normal)).any(axis=1)
        yield from (bytes([band, 1]) + row.tobytes() for band, row in enumerate(rough) if not is_small_integer[band])
