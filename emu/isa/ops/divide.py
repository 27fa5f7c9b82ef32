"""The steps of a division, and of reducing an angle.

AMD's pseudocode for the division steps does not reproduce its own hardware. These follow the behaviour that AMD's
rocjitsu emulator reports from gfx1100 and gfx1201.
"""

from functools import cache

from emu.isa.alu import Alu
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import cases, join, select, table
from emu.terms.floats import Rounding, exponent_of, fabs, is_finite, is_infinite, is_nan, is_zero, layout, sign_of
from emu.terms.term import Term, const

_SCALES = {32: 64, 64: 128}
_EXTREME_QUOTIENTS = {32: 96, 64: 768}
_TINY_NUMERATORS = {32: 24, 64: 53}


@implements("v_div_scale_f{32,64}")
def div_scale(alu: Alu, a: Term, denominator: Term, numerator: Term) -> tuple[Term, Term]:
    """Scale a, which is one of the other two, away from the ends of the range. The mask says: the quotient is too."""
    bits, form = a.width, layout(a)
    below, above = exponent_of(denominator), exponent_of(numerator)
    huge = (above - below).ge(_EXTREME_QUOTIENTS[bits], signed=True)
    tiny = (below - above).ge(_EXTREME_QUOTIENTS[bits], signed=True)
    is_denominator, up = a.eq(denominator), const(_SCALES[bits], 32)
    power = cases(
        (huge, select(is_denominator, up, 0)),
        (below.eq(0), up),
        (below.ge(2 * form.bias - 1), select(tiny & ~is_denominator, 0, -up)),
        (tiny, select(is_denominator, 0, up)),
        (above.le(_TINY_NUMERATORS[bits]), up),
        otherwise=up.like(0),
    )
    scaled = alu.with_nan(alu.round(bits, lambda rounding: floats.ldexp(a, power, rounding)), a)
    return select(is_zero(denominator) | is_zero(numerator), form.generated_nan, scaled), huge | tiny


@implements("v_div_fmas_f{32,64}", flushing="never")
def div_fmas(alu: Alu, a: Term, b: Term, c: Term, was_scaled: Term) -> Term:
    """An fma that undoes `v_div_scale` before its one rounding. It never flushes its operands."""
    up = const(_SCALES[a.width], 32)
    power = select(was_scaled, select(exponent_of(c).gt(layout(c).bias), up, -up), 0)
    result = alu.round(a.width, lambda r: floats.fma(a, b, c, Rounding(r.mode, r.flush, power)))
    return alu.with_nan(result, a, b, c, fused=True)


@implements("v_div_fixup_f{16,32,64} v_div_fixup_legacy_f16", flushing="never")
def div_fixup(alu: Alu, quotient: Term, denominator: Term, numerator: Term) -> Term:
    """Give the quotient its sign, and replace it in the special cases. Only the other two operands are flushed."""
    bits, form = quotient.width, layout(quotient)
    if alu.machine.flushes_inputs(bits):
        denominator, numerator = floats.flush(denominator), floats.flush(numerator)
    sign = sign_of(denominator ^ numerator)
    mode = alu.machine.rounding(bits)
    # Only rounding away from zero keeps an underflow from vanishing, and only rounding toward it spares an overflow.
    away = {"pi": sign.eq(0), "ni": sign.ne(0)}.get(mode, const(0, 1))
    smallest = sign if alu.machine.flushes_results(bits) else sign | away.resize(bits)
    largest = sign | (form.infinity if mode == "ne" else away.resize(bits) + (form.infinity - 1))
    gap = exponent_of(denominator) - exponent_of(numerator)
    return cases(
        (is_nan(numerator), numerator | form.quiet),
        (is_nan(denominator), denominator | form.quiet),
        (fabs(numerator).eq(fabs(denominator)) & (is_zero(numerator) | is_infinite(numerator)), form.generated_nan),
        (is_zero(denominator) | is_infinite(numerator), sign | form.infinity),
        (is_zero(numerator) | is_infinite(denominator), sign),
        (gap.gt(form.bias + form.fraction_bits, signed=True) & int(bits > 16), smallest),
        (~is_finite(quotient), largest),
        otherwise=sign | fabs(quotient),
    )


_FRACTION_BITS = 1201


@cache
def _two_over_pi() -> list[int]:
    """The bits of 2/pi that the hardware holds, in dwords from the binary point down. By Machin's formula."""
    unit = 1 << _FRACTION_BITS + 64

    def arccotangent(x: int) -> int:
        return sum((-1) ** k * (unit // x ** (2 * k + 1) // (2 * k + 1)) for k in range(300))

    fraction = (2 * unit << _FRACTION_BITS) // (16 * arccotangent(5) - 4 * arccotangent(239))
    count = _FRACTION_BITS // 32 + 2
    return [fraction << 32 * (i + 1) >> _FRACTION_BITS & 0xFFFFFFFF for i in range(count)]


@implements("v_trig_preop_f64")
def trig_preop(alu: Alu, a: Term, segment: Term) -> Term:
    """53 bits of 2/pi, starting further down for a later segment or a larger angle."""
    exponent = exponent_of(a)
    start = (segment & 31) * 53 + exponent.max(1077) - 1077
    first, second, third = (table(_two_over_pi(), (start >> 5).resize(8) + i, 32) for i in range(3))
    window = (join([second, first]) << (start & 31) | third.resize(64) >> 32 - (start & 31)) >> 11
    low, high = (floats.from_integer(half, False, 64, "ne") for half in window.split(32))
    digits = floats.fadd(floats.fmul(high, floats.number(2.0**32, 64), Rounding()), low, Rounding())
    power = select(exponent.ge(1968), const(128, 32), 0) - start - 53
    return alu.round(64, lambda rounding: floats.ldexp(digits, power, rounding), "tz")
