"""Test a rule over the reals, by running it on numbers with so few bits that little or nothing is rounded."""

from dataclasses import dataclass

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.bits import all_of
from emu.terms.floats import equal, is_finite
from emu.terms.term import Term, make, postorder, rewrite
from emu.terms.waves import Waves
from ir.isa.types import FORMATS
from verify.kernel.refinement import hardware
from verify.rules.nir.cases import WAVE, Case
from verify.testing.samples import sample

_COUNT = 2048
_NUMBERS = np.array([0, 1, 1, 2, 3, 4, 5, 6, 8, 0.5, 0.5, 0.25, 0.75, 1.5, 2.5, 0.125])
_LARGEST_INTEGER = 40
_TOLERANCE = {16: 2.0**-4, 32: 2.0**-10, 64: 2.0**-10}
_ROUNDED = frozenset({"fadd", "fmul", "fma", "ldexp", "convert", "from_integer"})


@dataclass(frozen=True, slots=True)
class Trial:
    compared: int
    difference: Waves | None = None
    is_certain: bool = False
    """Nothing was rounded or approximated on the way to the difference."""


def _with_mode(term: Term, mode: str) -> Term:
    return make(term.op, term.width, term.args, (mode, *term.params[1:]))


def _is_exact(term: Term) -> Term:
    """Whether a step gives the true result, if its operands are true."""
    if term.op == "approximate":
        return equal(*(make(term.op, term.width, term.args, (*term.params[:2], side)) for side in (-1, 1)))
    return equal(_with_mode(term, "pi"), _with_mode(term, "ni"))


def _differ(old: Array, new: Array, bits: int, is_float: bool) -> Array:
    if not is_float:
        return np.asarray(old != new)
    with np.errstate(all="ignore"):
        x, y = (np.ascontiguousarray(value).view(f"f{bits // 8}").astype(float) for value in (old, new))
        return np.asarray((old != new) & ~(abs(x - y) <= _TOLERANCE[bits] * (1 + abs(x))))


def over_the_reals(case: Case, seed: int) -> Trial:
    """Inputs count only where every float on both sides is finite."""
    comparison, sides = case.comparison, (case.search, case.replacement)
    before, after = rewrite(comparison.before, hardware), list(comparison.after)
    floats = rewrite([x for side in sides for _, x, _ in side.floats], hardware)
    waves, rng = sample([*before, *after, comparison.compared], _COUNT, WAVE, seed), np.random.default_rng(seed)
    widths, tame = {x.width for x in floats}, {}
    read_as_float = set(postorder(floats, lambda x: x.op not in ("select", "fneg", "fabs")))
    for x in waves.arrays:
        if x in read_as_float and x.width in widths:
            numbers = rng.choice(_NUMBERS, (_COUNT, 1)) * rng.choice([1, 1, -1], (_COUNT, 1)) + 0.0
            tame[x] = numbers.astype(f"f{x.width // 8}").view(UNSIGNED[x.width])
        elif x.width > 1 and x is not waves.exec_term:
            tame[x] = rng.integers(0, _LARGEST_INTEGER, (_COUNT, 1), UNSIGNED[x.width])
    waves = waves.with_values(tame)
    steps = (x for x in postorder([*before, *after]) if x.op in _ROUNDED or x.op == "approximate")
    counts, is_exact = waves.evaluate(
        [all_of(map(is_finite, floats)) & comparison.compared, all_of(map(_is_exact, steps))]
    )
    is_float = before[0].width in FORMATS and before[0].width in widths
    pairs = zip(waves.evaluate(before), waves.evaluate(after), strict=True)
    differs = np.logical_or.reduce([_differ(old, new, before[0].width, is_float) for old, new in pairs]) & counts
    compared = int(counts[:, 0].sum())
    for rows, is_certain in (((differs & is_exact)[:, 0], True), (differs[:, 0], False)):
        # Rounding alone can tip a compare or a floor, but only now and then.
        if rows.sum() > (0 if is_certain else compared // 8):
            return Trial(compared, waves.pick([int(rows.argmax())]), is_certain)
    return Trial(compared)
