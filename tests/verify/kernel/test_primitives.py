"""Each primitive is written twice, for numpy and for SMT. The two must agree."""

from itertools import product

import numpy as np
import pytest

from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED
from emu.terms import bits, floats
from emu.terms.floats import Rounding
from emu.terms.term import Term, const, make, postorder, variable
from ir.isa.types import FORMATS
from tests.effort import amount
from tests.verify.kernel.smt_values import disagreements
from verify.kernel.smt import PRIMITIVES
from verify.settings import INSTALLED
from verify.testing.samples import sample, special_floats, special_integers

ROUNDINGS = ("ne", "pi", "ni", "tz", "odd")
SCALE = variable("k", 32, True)


def inputs(width):
    return [variable(name, width, True) for name in "abc"]


def integer_terms(width):
    a, b, c = inputs(width)
    terms = [a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, a << b, a >> b, a.ashr(b), a.eq(b), bits.popcount(a)]
    terms += [bits.divide(a, b), bits.remainder(a, b)]
    terms += [f(a, b, signed) for f in (Term.lt, Term.min, Term.max) for signed in (False, True)]
    terms += [
        a << (b & 63),
        a.ashr(b & 63),
        bits.select(c.sign, a, b),
        a.field(3, 1),
        bits.select(a.sign, b.sign, c.sign),
    ]
    terms += [a.sign.resize(width, signed) for signed in (False, True)]
    if width < 64:
        terms += [bits.join([a, b]), a.resize(64), a.resize(64, signed=True)]
    if width > 8:
        terms += [*a.split(8), a.field(width // 4, width // 2), bits.table((3, 1, 4, 1, 5), a.resize(8) & 7, width)]
    return terms


def bit_level_float_terms(width):
    a, b, c = inputs(width)
    unary = (floats.fneg, floats.fabs, floats.is_nan, floats.flush, floats.clamp, floats.nan_from)
    binary = (floats.less, floats.equal, floats.same_float, floats.fmin, floats.fmax, floats.nan_from)
    terms = [f(a) for f in unary] + [f(a, b) for f in binary]
    terms += [floats.nan_from(a ^ b, a, b, c, fused=fused) for fused in (False, True)]
    terms += [floats.nan_from(c | FORMATS[width].generated_nan, a, b, c, fused=True)]
    return terms + [floats.to_integer(a, n, signed) for n, signed in product((8, 16, 32), (False, True))]


def rounded_terms(width, mode):
    a, b, c = inputs(width)
    terms = [floats.widen(a, wider) for wider in FORMATS if wider > width]
    for flush in (False, True):
        rounding = Rounding(mode, flush)
        terms += [floats.fadd(a, b, rounding), floats.fmul(a, b, rounding), floats.fma(a, b, c, rounding)]
        terms += [floats.ldexp(a, SCALE, rounding), floats.fma(a, b, c, Rounding(mode, flush, SCALE))]
        terms += [floats.convert(a, narrower, rounding) for narrower in FORMATS if narrower < width]
    if mode != "odd":
        terms += [floats.round_integral(a, mode)]
        terms += [floats.from_integer(a.resize(32), signed, width, mode) for signed in (False, True)]
    return terms


def lane_terms(wave):
    a, mask, index = variable("a", 32, True), variable("mask", wave, False), variable("index", 8, False)
    reads = [bits.read_lane(a, lane, wave) for lane in (index, a, bits.lane_id(wave) ^ 5, const(9, 8))]
    varying_mask = bits.lane_bit(mask ^ a.resize(wave) + 1)
    return [*reads, bits.lane_id(wave), bits.lane_bit(mask), varying_mask, bits.ballot(a.sign, wave)]


def compare(terms, width, count, solver="z3", blasted=False):
    """On special values, on the edge of flushing, and on the test generator's mixture with random bits."""
    waves = sample(terms, count, 64, seed=width)
    rng = np.random.default_rng(width)
    arrays = {term: array.copy() for term, array in waves.arrays.items()}
    special = special_floats(width) if width in FORMATS else ()
    a, b, c = inputs(width)
    for term in {a, b, c} & arrays.keys():
        pool = np.array([*special, *special, *special_integers(width)], UNSIGNED[width])
        arrays[term][::2, 0] = np.random.default_rng(ord(term.params[0])).choice(pool, len(arrays[term][::2]))
    if SCALE in arrays:
        form = FORMATS[width]
        arrays[SCALE][2:, 0] = (
            rng.integers(-2 * form.bias, 2 * form.bias, count - 2) % 2**32 * (rng.random(count - 2) < 0.7)
        )
        for term, value in ((a, 2 * form.min_normal - 1), (b, form.encode(0.5)), (c, 0), (SCALE, 2**32 - 1)):
            arrays[term][0, 0] = value
        if width > 16:
            # Just under the next narrower format's smallest normal, by less than its denormals' spacing.
            narrow = FORMATS[width // 2]
            arrays[a][1, 0] = form.encode(2.0 ** (1 - narrow.bias) * (1 - 2.0 ** -(narrow.fraction_bits + 1)))
    assert not disagreements(terms, waves.with_values(arrays), [(row, 0) for row in range(count)], solver, blasted)


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integer_primitives(width):
    compare(integer_terms(width), width, amount(60, 150))


@pytest.mark.parametrize("width", FORMATS)
def test_bit_level_float_primitives(width):
    compare(bit_level_float_terms(width), width, amount(100, 300))


@pytest.mark.parametrize("solver", INSTALLED)
@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("width", FORMATS)
def test_rounding_primitives(width, mode, solver):
    compare(rounded_terms(width, mode), width, amount(20 if solver == "z3" else 8, 40), solver)


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_rounding_primitives_as_circuits(mode):
    compare(rounded_terms(16, mode), 16, amount(3, 12), blasted=True)


@pytest.mark.parametrize("wave", [32, 64])
def test_lane_primitives(wave):
    terms = lane_terms(wave)
    assert not disagreements(terms, sample(terms, 6, wave, seed=1), [(row, (row * 13 + 31) % wave) for row in range(6)])


def test_every_primitive_is_compared():
    terms = [*integer_terms(32), *bit_level_float_terms(32), *rounded_terms(32, "ne"), *lane_terms(64)]
    # An approximate function has a value in numpy, and is uninterpreted in SMT.
    assert {term.op for term in postorder(terms)} - {"input", "const"} == KERNELS.keys() - {"approximate"}
    assert KERNELS.keys() - PRIMITIVES == {"lane_id", "lane_bit", "read_lane", "ballot"}


def test_a_wrong_kernel_is_noticed(monkeypatch):
    monkeypatch.setitem(KERNELS, "fmin", KERNELS["fmax"])
    with pytest.raises(AssertionError):
        compare([floats.fmin(*inputs(32)[:2])], 32, 20)


@pytest.mark.parametrize("width", FORMATS)
def test_what_is_marked_flushed_is_never_denormal(width):
    a, b, _ = (floats.flush(x) for x in inputs(width))
    derived = [floats.fneg(a), floats.clamp(a), floats.fmin(a, b), bits.select(b.sign, a, b), floats.nan_from(a, b)]
    terms = [t for t in (*derived, *rounded_terms(width, "ne"), *rounded_terms(width, "pi")) if t.flushed]
    assert len(terms) > 15
    for term, values in zip(terms, sample(terms, 1024, 64, seed=0).evaluate(terms), strict=True):
        magnitudes = values & FORMATS[term.width].sign - 1
        assert not ((magnitudes > 0) & (magnitudes < FORMATS[term.width].min_normal)).any(), term


def test_shortcuts_keep_the_value(monkeypatch):
    def build():
        a, b, _ = inputs(32)
        low, mask = a.resize(16), variable("mask", 64, False)
        pair, logic = bits.join([a, b]), ~bits.ballot(a.sign, 64) & mask | bits.ballot(b.sign, 64) ^ mask
        fields = [x.field(at, 16) for x in (pair, low.resize(64), low.resize(64, signed=True)) for at in (0, 8, 24, 48)]
        joined = [
            bits.join(a.split(16)),
            bits.join(a.split(16)[::-1]),
            bits.join([low, low.like(0)]),
            bits.join(pair.split(8)[1:3]),
        ]
        neutral = [
            a & 0,
            a & -1,
            a | 0,
            a | -1,
            a & a,
            a | a,
            a ^ 0,
            a + 0,
            a - 0,
            0 - a,
            a << 0,
            a >> 0,
            a.ashr(0),
            ~~a,
        ]
        signs = [floats.fneg(floats.fneg(a)), floats.fabs(floats.fneg(a)), floats.flush(floats.flush(a))]
        tests = [a.eq(a), a.sign.resize(32).eq(0), bits.select(a.sign, const(1, 1), 0), bits.select(a.sign, b, b)]
        odd = mask.field(0, 1)
        tests += [bits.lane_bit(bits.select(odd, logic, mask)), bits.lane_bit(odd.resize(64, signed=True))]
        return [*fields, *joined, *neutral, *signs, *tests, bits.lane_bit(logic), bits.read_lane(mask, a, 64)]

    short = build()
    monkeypatch.setattr("emu.terms.term.SHORTCUTS", {})
    written = build()
    assert sum(a is not b for a, b in zip(short, written, strict=True)) > 30
    waves = sample(written, 64, 64, seed=0)
    for a, b in zip(waves.evaluate(short), waves.evaluate(written), strict=True):
        assert np.array_equal(a, b)


def test_equal_terms_are_one_object_and_have_no_truth_value():
    a, b, _ = inputs(32)
    assert a + b is make("add", 32, (a, b))
    with pytest.raises(TypeError):
        bool(a.eq(b))
