"""The helpers for division and for argument reduction."""

import math
from functools import partial

import gmpy2
import pytest

from ir.isa.opcodes import expand
from tests.effort import amount
from tests.emu.isa.reference.float_model import read, write
from tests.emu.isa.reference.harness import Gpu, Single, as_array, every_mode, generations, seeded
from tests.emu.isa.reference.ieee import EXACT, F32, F64, FORMATS, real, scaled
from tests.emu.isa.reference.samples import cases, ordinary, quotient_cases

FIXUPS = expand("v_div_fixup_{f16,legacy_f16,f32,f64}")
COVERED = {*FIXUPS, *expand("v_div_{scale,fmas}_f{32,64} v_trig_preop_f64")}

# What LLVM emits for `fdiv` when denormals are kept.
SEQUENCES = {
    32: """
        v1: %n, v1: %d = p_startpgm
        v1: %ds, s2: %unused = v_div_scale_f32 %d, %d, %n
        v1: %ns, s2: %scaled = v_div_scale_f32 %n, %d, %n
        v1: %r0 = v_rcp_f32 %ds
        v1: %e0 = v_fma_f32 -%ds, %r0, 1.0
        v1: %r1 = v_fma_f32 %e0, %r0, %r0
        v1: %q0 = v_mul_f32 %ns, %r1
        v1: %e1 = v_fma_f32 -%ds, %q0, %ns
        v1: %q1 = v_fma_f32 %e1, %r1, %q0
        v1: %e2 = v_fma_f32 -%ds, %q1, %ns
        v1: %q2 = v_div_fmas_f32 %e2, %r1, %q1, %scaled:vcc
        v1: %q = v_div_fixup_f32 %q2, %d, %n
        p_unit_test 0, %q""",
    64: """
        v2: %n, v2: %d = p_startpgm
        v2: %ds, s2: %unused = v_div_scale_f64 %d, %d, %n
        v2: %ns, s2: %scaled = v_div_scale_f64 %n, %d, %n
        v2: %r0 = v_rcp_f64 %ds
        v2: %e0 = v_fma_f64 -%ds, %r0, 1.0
        v2: %r1 = v_fma_f64 %r0, %e0, %r0
        v2: %e1 = v_fma_f64 -%ds, %r1, 1.0
        v2: %r2 = v_fma_f64 %r1, %e1, %r1
        v2: %q0 = v_mul_f64 %ns, %r2
        v2: %e2 = v_fma_f64 -%ds, %q0, %ns
        v2: %q1 = v_div_fmas_f64 %e2, %r2, %q0, %scaled:vcc
        v2: %q = v_div_fixup_f64 %q1, %d, %n
        p_unit_test 0, %q""",
}


def quotient(f, n, d):
    if f.is_nan(n) or f.is_nan(d):
        return (n if f.is_nan(n) else d) | f.quiet
    return f.round(EXACT["ne"].div(f.value(n), f.value(d)), "ne")


@pytest.mark.parametrize("gen", [9, 10.3, 12])
@pytest.mark.parametrize("f", [F32, F64], ids=str)
def test_llvm_division_is_correctly_rounded(f, gen):
    rows = quotient_cases(seeded(f, gen), f, 200 * 64)
    n, d = (as_array(column, f.bits).reshape(-1, 64) for column in zip(*rows, strict=True))
    (result,) = Gpu(gen, denorm32="keep").run(SEQUENCES[f.bits], {"n": n, "d": d})
    wrong = [
        f"{a:#x} / {b:#x} gives {got:#x}, not {wanted:#x}"
        for (a, b), got in zip(rows, result.bits.ravel().tolist(), strict=True)
        if got != (wanted := quotient(f, a, b))
    ]
    assert not wrong, "\n".join([f"{len(wrong)} of {len(rows)} differ", *wrong[:: len(wrong) // 8 + 1]])


def fixup(f, gpu, estimate, d, n):
    """The pseudocode, with what rocjitsu adds: the estimate is never flushed, and overflows if it is not finite."""
    d, n = read(f, gpu, d), read(f, gpu, n)
    sign, top, bottom = (n ^ d) & f.sign, f.magnitude(n), f.magnitude(d)
    if f.is_nan(n) or f.is_nan(d):
        return (n if f.is_nan(n) else d) | f.quiet
    if top == bottom and top in (0, f.inf):
        return f.invalid
    if bottom == 0 or top == f.inf:
        return sign | f.inf
    if bottom == f.inf or top == 0:
        return sign
    unit = real(-1 if sign else 1)
    if f.bits > 16 and f.exponent(n) - f.exponent(d) < 1 - f.bias - f.precision:
        return f.round(scaled(unit, -5000), gpu.rounding(f), not gpu.keeps_results(f))
    if f.magnitude(estimate) >= f.inf:
        return f.round(scaled(unit, 5000), gpu.rounding(f))
    return sign | f.magnitude(estimate)


@pytest.mark.parametrize("name", FIXUPS)
def test_fixup(name):
    rng, f = seeded(name), FORMATS[int(name[-2:])]
    for gpu in every_mode(name, rng):
        Single(name, gpu).check(cases(name, rng, 300), partial(fixup, f, gpu))


@pytest.mark.parametrize("f", [F32, F64], ids=str)
def test_fmas_scales_before_its_one_rounding(f):
    """By 2^64 or 2^128, upward if c is 2 or more in size. It keeps denormal operands in every mode."""
    name, rng = f"v_div_fmas_{f}", seeded(f)

    def model(gpu, a, b, c, was_scaled):
        exact = EXACT[gpu.rounding(f)].fma(f.value(a), f.value(b), f.value(c))
        exponent = was_scaled * 2 * f.bits * (1 if f.exponent(c) > f.bias else -1)
        return f.nans if gmpy2.is_nan(exact) else write(f, gpu, scaled(exact, exponent))

    for gpu in every_mode(name, rng):
        rows = [(*row, rng.getrandbits(1)) for row in cases(f"v_fma_{f}", rng, 400)]
        Single(name, gpu).check(rows, partial(model, gpu))


@pytest.mark.parametrize("f", [F32, F64], ids=str)
def test_scale_leaves_ordinary_operands_alone(f):
    name, rng = f"v_div_scale_{f}", seeded(f)
    rows = [(rng.choice((d, n)), d, n) for _, d, n in cases(name, rng, amount(300, 500), [ordinary])]
    for gen in generations(name):
        Single(name, Gpu(gen)).check(rows, lambda a, d, n: (a, 0))


@pytest.mark.parametrize(
    ("f", "exponents", "powers"),
    [
        (F32, (195, 100), (0, 0)),
        (F32, (196, 100), (0, 64)),
        (F32, (100, 195), (0, 0)),
        (F32, (100, 196), (64, 0)),
        (F32, (25, 100), (0, 0)),
        (F32, (24, 100), (64, 64)),
        (F32, (50, 0), (64, 64)),
        (F32, (200, 252), (0, 0)),
        (F32, (200, 253), (-64, -64)),
        (F32, (157, 253), (0, -64)),
        (F64, (1267, 500), (0, 0)),
        (F64, (1268, 500), (0, 128)),
        (F64, (500, 1267), (0, 0)),
        (F64, (500, 1268), (128, 0)),
        (F64, (54, 500), (0, 0)),
        (F64, (53, 500), (128, 128)),
        (F64, (500, 0), (128, 128)),
        (F64, (2000, 2044), (0, 0)),
        (F64, (2000, 2045), (-128, -128)),
        (F64, (1277, 2045), (0, -128)),
    ],
    ids=str,
)
def test_scale_at_its_thresholds(f, exponents, powers):
    """Biased exponents of the numerator and denominator, and the power of two that each gains, as rocjitsu reports
    them from gfx1100 and gfx1201. The mask is set where the quotient is changed."""
    n, d = (exponent * f.normal + 5 for exponent in exponents)
    wanted = [
        (f.encode(math.ldexp(f.value(x), p)), powers[0] != powers[1]) for x, p in zip((n, d), powers, strict=True)
    ]
    assert Single(f"v_div_scale_{f}", Gpu(11, denorm32="keep"))([(n, d, n), (d, d, n)]) == wanted


def test_trig_preop_gives_the_bits_of_two_over_pi():
    exact = EXACT["tz"]
    table = int(exact.floor(exact.mul_2exp(exact.div(2, exact.const_pi()), 1201)))

    def segment(a, b):
        exponent = F64.exponent(a)
        shift = b % 32 * 53 + max(exponent - 1077, 0)
        bits = (table << shift + 53 >> 1201) % 2**53
        return F64.round(scaled(real(bits), 128 * (exponent >= 1968) - 53 - shift), "tz")

    assert F64.value(segment(F64.one, 0)) == pytest.approx(2 / math.pi, rel=1e-15)
    rng = seeded("trig_preop")
    rows = [(rng.getrandbits(1) << 63 | e << 52 | rng.getrandbits(52), b) for e in range(1070, 2048) for b in range(4)]
    rows += [(e << 52, b) for e in (0, 1, 1023, 1077, 1078, 1500, 1967, 1968, 2046) for b in range(35)]
    for gen in (6, 12):
        Single("v_trig_preop_f64", Gpu(gen)).check(rows, segment)
