"""Float arithmetic. Every opcode that reads a float flushes it if the mode says so, fneg and fabs too."""

from collections.abc import Callable
from functools import partial, reduce

from emu.isa.ops.arithmetic import frexp_exp, frexp_mant, legacy_factors
from emu.nir.alu import NirAlu
from emu.nir.registry import defines
from emu.terms import floats
from emu.terms.bits import cases, select
from emu.terms.floats import (
    Rounding,
    fabs,
    flush,
    fmax,
    fmin,
    fneg,
    is_finite,
    is_nan,
    is_tiny,
    is_zero,
    layout,
    number,
)
from emu.terms.term import Term

_SIGN_STEPS: dict[str, Callable[[Term], Term]] = {"fcanonicalize": lambda a: a, "fneg": fneg, "fabs": fabs}
_INTEGRAL = {"ffloor": "ni", "fceil": "pi", "ftrunc": "tz", "fround_even": "ne"}


@defines(" ".join(_SIGN_STEPS))
def with_sign(alu: NirAlu, a: Term) -> Term:
    value = _SIGN_STEPS[alu.name](a)
    result = alu.flushed(value)
    if origin := alu.freedom.origin(value):
        alu.origins[result] = origin
    return result


@defines("fsign")
def sign(alu: NirAlu, a: Term) -> Term:
    """NIR only prefers that a zero keep its sign and that a NaN give +0. SPIR-V lets a NaN give any of ±0 and ±1."""
    one = a.like(layout(a).one)
    usual = cases((is_nan(a), select(alu.either(), one, 0)), (is_zero(a), a), otherwise=floats.sign_of(a) | one)
    return floats.negate_if((is_nan(a) | is_zero(a)) & alu.either(), usual)


@defines("fadd")
def add(alu: NirAlu, a: Term, b: Term) -> Term:
    return alu.add(a, b)


@defines("fsub")
def sub(alu: NirAlu, a: Term, b: Term) -> Term:
    return alu.add(a, fneg(b))


@defines("fmul fmul_rtz")
def mul(alu: NirAlu, a: Term, b: Term) -> Term:
    return alu.mul(a, b, "tz" if alu.name == "fmul_rtz" else None)


@defines("fmulz")
def mul_zero_wins(alu: NirAlu, a: Term, b: Term) -> Term:
    return alu.pass_product_on(alu.mul(*legacy_factors(a, b)), a, b)


@defines("ffma{,z} fmad{,z}")
def multiply_add(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    factors = legacy_factors(a, b) if alu.name.endswith("z") else (a, b)
    return alu.fma(*factors, c, fused=alu.name.startswith("ffma"))


@defines("ffma_weak")
def fused_or_not(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    return select(alu.either(), alu.fma(a, b, c, fused=False), alu.fma(a, b, c))


@defines("flrp")
def interpolate(alu: NirAlu, a: Term, b: Term, t: Term) -> Term:
    return alu.add(alu.product(a, alu.add(number(1.0, t.width), fneg(t))), alu.product(b, t))


@defines("f{min,max}{,3}", picks_operand=True)
def extreme(alu: NirAlu, *operands: Term) -> Term:
    """-0 is below +0, and a number beats a NaN."""
    pick = fmin if alu.name.startswith("fmin") else fmax
    return alu.flushed(reduce(lambda best, x: pick(x, best), operands))


@defines("fmid3")
def middle(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    """With a NaN among the operands, SPIR-V leaves open which of them is the result."""

    def precedes(x: Term, y: Term) -> Term:
        return floats.less(x, y) | (is_zero(x) & is_zero(y) & x.sign & ~y.sign)

    a_b, b_c, a_c = precedes(a, b), precedes(b, c), precedes(a, c)
    result = cases((a_b.eq(b_c), b), (a_b.eq(a_c), c), otherwise=a)
    unordered = is_nan(a) | is_nan(b) | is_nan(c)
    return alu.flushed(cases(*((unordered & alu.either(), x) for x in (a, b, c)), otherwise=result))


@defines("fsat")
def saturate(alu: NirAlu, a: Term) -> Term:
    """A NaN and -0 give +0."""
    return alu.flushed(floats.clamp(a))


@defines("fsat_signed")
def saturate_signed(alu: NirAlu, a: Term) -> Term:
    return alu.flushed(fmin(fmax(a, number(-1.0, a.width)), number(1.0, a.width)))


@defines("fclamp_pos")
def at_least_zero(alu: NirAlu, a: Term) -> Term:
    return alu.flushed(fmax(a, a.like(0)))


@defines(" ".join(_INTEGRAL))
def to_integral(alu: NirAlu, a: Term) -> Term:
    return alu.with_nan(floats.round_integral(a, _INTEGRAL[alu.name]), a)


@defines("ffract")
def fract(alu: NirAlu, a: Term) -> Term:
    """a - floor(a), which rounds to 1.0 just below zero. APIs ask for less than 1.0, and `v_fract` gives that."""
    whole = fneg(floats.round_integral(a, "ni"))
    rest = alu.round(a.width, partial(floats.fadd, a, whole), exact_when_tiny=True)
    return alu.or_also(alu.with_nan(rest, a), alu.hardware(f"v_fract_f{a.width}", a))


@defines("ldexp")
def ldexp(alu: NirAlu, a: Term, exponent: Term) -> Term:
    """Mesa's constant folding gives a zero for every result that is not normal, so an implementation may."""
    result = alu.with_nan(alu.round(a.width, partial(floats.ldexp, a, exponent)), a)
    return alu.or_also(result, select(is_finite(result) & ~is_tiny(result), result, floats.sign_of(a)))


defines("frexp_sig")(frexp_mant)


@defines("frexp_exp")
def exponent(alu: NirAlu, a: Term) -> Term:
    """C and SPIR-V give an infinity or a NaN no exponent."""
    return alu.undefined(~is_finite(a), frexp_exp(alu, a))


@defines("fquantize2f16")
def quantize(alu: NirAlu, a: Term) -> Term:
    """What is too small for a normal f16 becomes zero. SPIR-V lets it be rounded first."""
    rounded = floats.widen(flush(floats.convert(a, 16, Rounding())), 32)
    is_small = fabs(a).lt(number(2.0**-14, 32))
    return alu.with_nan(alu.or_also(select(is_small, floats.sign_of(a), rounded), rounded), a)
