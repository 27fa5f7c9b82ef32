"""Float sums, products, multiply-adds and the instructions that take a float apart."""

from functools import partial

from emu.isa.alu import Alu
from emu.isa.machine import Machine
from emu.isa.semantics import elementwise, implements
from emu.terms import floats
from emu.terms.bits import leading_zeros, select
from emu.terms.floats import fabs, fneg, is_finite, is_infinite, is_zero, layout, round_integral, sign_of
from emu.terms.term import Term
from ir.isa.target import Gfx


@elementwise("v_add_f{16,32,64} v_add_f64_e64 p_v_add_f64_rtne v_pk_add_f16 s_add_f{16,32} v_dual_add_f32")
def add(alu: Alu, a: Term, b: Term) -> Term:
    return alu.add(a, b)


@implements("{v,s}_sub_f{16,32} v_dual_sub_f32")
def sub(alu: Alu, a: Term, b: Term) -> Term:
    return alu.add(a, fneg(b))


@implements("v_subrev_f{16,32} v_dual_subrev_f32")
def subrev(alu: Alu, a: Term, b: Term) -> Term:
    return alu.add(fneg(a), b) if alu.machine.answer("subrev_nan") == "a_first" else alu.add(b, fneg(a))


@elementwise("v_mul_f{16,32,64} v_mul_f64_e64 v_pk_mul_f16 s_mul_f{16,32} v_dual_mul_f32")
def mul(alu: Alu, a: Term, b: Term) -> Term:
    return alu.mul(a, b)


def legacy_factors(a: Term, b: Term) -> tuple[Term, Term]:
    """A zero times anything is +0."""
    vanishes = is_zero(a) | is_zero(b)
    return select(vanishes, 0, a), select(vanishes, 0, b)


@implements("v_mul_legacy_f32 v_dual_mul_dx9_zero_f32")
def mul_legacy(alu: Alu, a: Term, b: Term) -> Term:
    return alu.pass_product_on(alu.mul(*legacy_factors(a, b)), a, b)


@elementwise(
    "v_fma_f{16,32,64} v_fma_legacy_f16 v_fm{ac,aak}_f{16,32} v_pk_fma{,c}_f16 s_fmac_f{16,32} s_fmaak_f32 "
    "v_dual_fm{ac,aak}_f32"
)
def fma(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return alu.fma(a, b, c)


@implements("v_fmamk_f{16,32} s_fmamk_f32 v_dual_fmamk_f32")
def fmamk(alu: Alu, a: Term, b: Term, literal: Term) -> Term:
    return alu.fma(a, literal, b)


def _mad_takes_omod(machine: Machine) -> bool:
    return machine.answer("mad_omod") == "acts"


@implements("v_{mad,mac,madak}_f32", flushing="always", omod_when_kept=_mad_takes_omod)
@implements("v_{mad,mac,madak,mad_legacy}_f16", flushing="always")
def mad(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return alu.fma(a, b, c, fused=False)


@implements("v_madmk_f{16,32}", flushing="always")
def madmk(alu: Alu, a: Term, b: Term, literal: Term) -> Term:
    return alu.fma(a, literal, b, fused=False)


@implements("v_{mad,mac,fma,fmac}_legacy_f32", flushing="always", omod_when_kept=_mad_takes_omod)
def mad_legacy(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    result = alu.fma(*legacy_factors(a, b), c, fused=alu.opcode.name.startswith("v_fma"))
    if alu.machine.answer("legacy_zero") == "unchanged":
        return select(is_zero(a) | is_zero(b), c, result)
    return result


@implements(
    "v_fma_mix_f32 v_fma_mix{lo,hi}_f16 p_v_fma_mix{lo,hi}_f16_rtz",
    flushing=lambda machine: "mode" if machine.fuses_mix() else "always",
)
def fma_mix(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return alu.fma(a, b, c, alu.machine.fuses_mix(), "tz" if alu.opcode.name.endswith("_rtz") else None)


def _rounds_to_integral(stem: str, mode: str) -> None:
    @implements(f"v_{stem}_f{{16,32,64}} s_{stem}_f{{16,32}}")
    def to_integral(alu: Alu, a: Term) -> Term:
        return alu.with_nan(round_integral(a, mode), a)


_rounds_to_integral("floor", "ni")
_rounds_to_integral("ceil", "pi")
_rounds_to_integral("trunc", "tz")
_rounds_to_integral("rndne", "ne")


@implements("v_fract_f{16,32,64} p_v_fract_f64_rtne")
def fract(alu: Alu, a: Term) -> Term:
    mode = "ne" if alu.opcode.name.endswith("_rtne") else None
    whole = fneg(round_integral(a, "ni"))
    rest = alu.round(a.width, lambda rounding: floats.fadd(a, whole, rounding), mode, exact_when_tiny=True)
    capped = alu.with_nan(select(is_finite(a), floats.fmin(fabs(rest), a.like(layout(a).one - 1)), rest), a)
    if a.width < 64 or alu.machine.since(Gfx.GFX7):
        return capped
    if alu.machine.answer("fract_f64") == "uncapped":
        return select(is_finite(a), fabs(rest), floats.approximate("unspecified", "v_fract_f64", 64, capped, a))
    return floats.approximate("unspecified", "v_fract_f64", 64, capped, a)


@implements("v_ldexp_f{16,32,64}")
def ldexp(alu: Alu, a: Term, exponent: Term) -> Term:
    if a.width == 16 and alu.machine.answer_before(Gfx.GFX11, "ldexp_f16_exponent") == "low16":
        exponent = exponent.resize(16).resize(32, signed=True)
    recipe = partial(floats.ldexp, a, exponent)
    result = alu.with_nan(alu.round(a.width, recipe), a)
    alu.recipes[result] = recipe
    return result


def _normalising_shift(a: Term) -> Term:
    """How far a denormal must move left for its leading bit to be the implicit one. 0 for other numbers."""
    return leading_zeros(fabs(a)).max(layout(a).exponent_bits) - layout(a).exponent_bits


@implements("v_frexp_mant_f{16,32,64}")
def frexp_mant(alu: Alu, a: Term) -> Term:
    form = layout(a)
    mantissa = sign_of(a) | form.one - form.min_normal | a << _normalising_shift(a) & form.min_normal - 1
    special = a if alu.machine.since(Gfx.GFX7) else select(is_infinite(a), form.generated_nan, a)
    return alu.with_nan(select(is_finite(a) & ~is_zero(a), mantissa, special), a)


@implements("v_frexp_exp_i16_f16 v_frexp_exp_i32_f{32,64}")
def frexp_exp(alu: Alu, a: Term) -> Term:
    exponent = floats.exponent_of(a).max(1) - _normalising_shift(a).resize(32) - (layout(a).bias - 1)
    non_finite = 0 if alu.machine.since(Gfx.GFX7) else -1
    return select(is_finite(a), select(is_zero(a), 0, exponent), non_finite).resize(alu.result_bits)


@implements("v_pack_b32_f16")
def pack(alu: Alu, a: Term, b: Term) -> tuple[Term, Term]:
    return alu.with_nan(a, a), alu.with_nan(b, b)
