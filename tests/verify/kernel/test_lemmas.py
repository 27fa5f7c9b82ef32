"""Each step by which the prover simplifies a term is a lemma, proved here with no such help.

Identities of multipliers are beyond both solvers even in f16. They hold in every IEEE format alike, so they are proved
in an 8-bit one by trying every input, and tested on the real ones.
"""

import numpy as np
import pytest

from emu.kernels import KERNELS
from emu.kernels.floating import ANY_NAN_KERNELS
from emu.terms import floats
from emu.terms.bits import select
from emu.terms.floats import (
    BLIND_TO_NAN_BITS,
    Rounding,
    fabs,
    fadd,
    flush,
    fma,
    fmax,
    fmin,
    fmul,
    fneg,
    is_nan,
    nan_from,
)
from emu.terms.term import const, make, postorder, variable
from ir.isa.types import FORMATS
from tests.effort import amount
from tests.verify.kernel import small_floats
from tests.verify.kernel.small_floats import SMALL, differs_somewhere
from verify.kernel import normalise as steps
from verify.kernel.abstraction import EXPANSIONS, expand_scaling
from verify.kernel.cuts import generalisations
from verify.kernel.smt import Query
from verify.kernel.solver import solve
from verify.settings import INSTALLED, Limits
from verify.testing.samples import sample

ROUNDINGS = [Rounding(mode, flush) for mode in ("ne", "pi", "ni", "tz", "odd") for flush in (False, True)]


@pytest.fixture
def tiny(monkeypatch):
    """numpy has no kernels for the small format, so it gets tables, and no float is folded."""
    monkeypatch.setitem(FORMATS, SMALL.bits, SMALL)
    monkeypatch.setattr("emu.terms.term._FOLDABLE", set())
    for op in EXPANSIONS:
        monkeypatch.setitem(KERNELS, op, small_floats.kernel(op))
        monkeypatch.setitem(ANY_NAN_KERNELS, op, small_floats.kernel(op))

    def beside_unit(a, b):
        """The real one folds constants to recognise 1.0 and -1.0."""
        units = ((x, y) for x, y in ((a, b), (b, a)) if x.value in (SMALL.one, SMALL.sign | SMALL.one))
        return next((fneg(y) if x.value & SMALL.sign else y for x, y in units), None)

    monkeypatch.setattr(steps, "beside_unit", beside_unit)
    return SMALL.bits


def free(width, varying=False):
    return [variable(name, width, varying) for name in "abcd"]


def is_identity(left, right, solver="z3"):
    answer = solve(Query(left.ne(right)), Limits(240), solver)
    assert answer.status != "unknown", answer.reason
    return answer.status == "unsat"


def arithmetic_redexes(width, rounding, varying=False):
    a, b, c, d = free(width, varying)
    form = FORMATS[width]
    one, minus_one = const(form.one, width), const(form.sign | form.one, width)
    chosen = select(d.sign, 0, a), select(d.sign, 0, b)
    return {
        steps.fma_plus_zero: [fma(a, b, floats.neutral_zero(width, rounding.mode), rounding)],
        steps.fma_by_one: [fma(one, a, b, rounding), fma(a, minus_one, b, rounding)],
        steps.one_factor_negated: [
            product
            for x, y in ((fneg(a), b), (a, fneg(b)), (fneg(a), fneg(b)), (fneg(a), one + one), (a, minus_one + 1))
            for product in (fmul(x, y, rounding), fma(x, y, c, rounding))
        ],
        steps.multiply_by_one: [fmul(one, a, rounding), fmul(a, minus_one, rounding)],
        steps.select_outward: [fmul(*chosen, rounding), fma(*chosen, d.like(form.one), rounding)],
        steps.order_operands: [
            f(*xy, *z, rounding) for xy in ((a, b), (b, a)) for f, z in ((fadd, ()), (fmul, ()), (fma, (c,)))
        ],
        steps.ignore_nan_bits: [
            fadd(nan_from(a, d), b, rounding),
            fmul(a, nan_from(b, d), rounding),
            fma(a, b, nan_from(c, a), rounding),
        ],
    }


def bit_level_redexes(width, varying=False):
    a, b, c, d = free(width, varying)
    form, wrapped = FORMATS[width], nan_from(a, d)
    hidden = [wrapped, fneg(wrapped), fabs(wrapped), flush(wrapped), select(c.sign, wrapped, b)]
    hidden += [f(*xy) for f in (fmin, fmax) for xy in ((wrapped, b), (b, wrapped))]
    readers = [
        is_nan(wrapped),
        floats.clamp(wrapped),
        floats.less(b, wrapped),
        floats.equal(wrapped, b),
        nan_from(wrapped, b),
    ]
    readers += [floats.to_integer(wrapped, 32, True), floats.round_integral(wrapped, "ni")]
    readers += [
        floats.ldexp(wrapped, variable("k", 32, varying), Rounding()),
        floats.widen(wrapped, 64) if width < 64 else floats.convert(wrapped, 32, Rounding()),
    ]
    readers += [fabs(wrapped).eq(form.infinity), fabs(wrapped).lt(form.infinity), floats.is_zero(wrapped)]
    both_nan = steps.order_operands(is_nan(a) & is_nan(b))
    swapped = [
        make(op, 1 if op in ("eq", "feq", "same_float") else width, xy)
        for op in sorted(steps._COMMUTATIVE - EXPANSIONS.keys())
        for xy in ((a, b), (b, a))
    ]
    return {
        steps.ignore_nan_bits: [*readers, *(floats.same_float(x, c) for x in hidden)],
        steps.signs_outward: [flush(fneg(a)), flush(fabs(a))],
        steps.equal_or_both_nan: [
            select(both_nan, b, wrapped).eq(b),
            select(both_nan, nan_from(b, c), a).eq(nan_from(b, c)),
        ],
        steps.order_operands: swapped,
    }


def changed(redexes):
    pairs = [(term, step(term)) for step, terms in redexes.items() for term in terms]
    assert all(any(step(term) is not term for term in terms) for step, terms in redexes.items())
    return [(old, new) for old, new in pairs if old is not new]


def expansions(width, rounding, varying=False):
    a, b, c, _ = free(width, varying)
    operations = {"fadd": fadd, "fmul": fmul, "fma": fma}

    def itself(op, how, args):
        return operations[op](*args, how)

    operands = {"fadd": (a, b), "fmul": (a, b), "fma": (a, b, c)}
    form = FORMATS[width]
    powers = (form.min_normal, form.one - form.min_normal, form.one + form.min_normal, form.infinity - form.min_normal)
    factors = [const(sign | power, width) for power in powers for sign in (0, form.sign)] * rounding.flush
    return [
        (itself(op, rounding, operands[op]), expand(itself, rounding, *operands[op]))
        for op, expand in EXPANSIONS.items()
    ] + [(fmul(flush(a), factor, rounding), expand_scaling(rounding, flush(a), factor)) for factor in factors]


@pytest.mark.parametrize("width", FORMATS)
def test_bit_level_steps_are_proved_at_full_size(width):
    solver = "bitwuzla" if "bitwuzla" in INSTALLED else "z3"
    for old, new in changed(bit_level_redexes(width)):
        if old.op != "ldexp":
            assert is_identity(old, new, solver), old
        elif width == 16:
            # ldexp needs a sort that only z3 has, and z3 takes minutes over the wider ones.
            assert is_identity(old, new), old
        else:
            left, right = sample([old, new], 1 << 16, 64, seed=0).evaluate([old, new])
            assert np.array_equal(left, right)


@pytest.mark.parametrize("rounding", ROUNDINGS, ids=repr)
def test_arithmetic_steps_and_expansions_are_proved(rounding, tiny):
    for old, new in changed(arithmetic_redexes(tiny, rounding)) + expansions(tiny, rounding):
        assert not differs_somewhere(old, new), old


@pytest.mark.parametrize("rounding", ROUNDINGS, ids=repr)
def test_the_small_format_rounds_as_the_emulator_does(rounding):
    """Its arithmetic, given f16's layout, on operands whose exact result fits a double."""
    a, b, c, _ = free(16, True)
    terms = [fadd(a, b, rounding), fmul(a, b, rounding), fma(a, b, c, rounding)]
    waves, form = sample(terms, 256, 64, seed=0), FORMATS[16]
    x, y, z = (small_floats.decode(waves[term], form) for term in (a, b, c))
    with np.errstate(all="ignore"):
        fits = ~np.isfinite(x * y + z) | ((x * y + z) - z == x * y) & ((x * y + z) - x * y == z)
        for term, expected in zip(terms, waves.evaluate(terms), strict=True):
            exact = small_floats.exactly(term.op, rounding.mode, x, y, z)
            found = small_floats.encode(exact, rounding.mode, rounding.flush, form)
            assert fits.mean() > 0.9
            assert np.array_equal(found[fits], expected[fits]), term.op


@pytest.mark.parametrize("width", FORMATS)
def test_arithmetic_steps_and_expansions_hold_at_full_size(width):
    for rounding in ROUNDINGS:
        pairs = changed(arithmetic_redexes(width, rounding, True)) + expansions(width, rounding, True)
        terms = [term for pair in pairs for term in pair]
        values = sample(terms, amount(256, 1024), 64, seed=0).evaluate(terms)
        for (old, _), left, right in zip(pairs, values[::2], values[1::2], strict=True):
            assert np.array_equal(left, right), (old, rounding)


def test_every_step_and_blind_primitive_has_a_lemma():
    arithmetic, bit_level = arithmetic_redexes(32, Rounding()), bit_level_redexes(32)
    assert arithmetic.keys() | bit_level.keys() == set(steps.STEPS)
    blind = {term.op for term in (*arithmetic[steps.ignore_nan_bits], *bit_level[steps.ignore_nan_bits])}
    assert blind >= BLIND_TO_NAN_BITS.keys()


def test_a_false_lemma_is_not_proved(tiny):
    a, b, _, _ = free(tiny)
    down = Rounding("ni")
    assert differs_somewhere(fma(a, b, const(FORMATS[tiny].sign, tiny), down), fmul(a, b, down))


def test_a_cut_forgets_what_is_shared_but_not_that_it_is_flushed():
    a, b, _, _ = free(32)
    flushed, kept = fmul(a, b, Rounding(flush=True)), fmul(a, b, Rounding())
    for shared, holds in ((flushed, True), (kept, False)):
        never_denormal = ~floats.is_tiny(shared) | floats.is_zero(shared)
        (general,) = generalisations(never_denormal, {shared})
        assert all(term.op != "fmul" for term in postorder([general]))
        assert is_identity(general, const(1, 1)) == holds
