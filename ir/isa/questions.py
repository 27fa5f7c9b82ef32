"""Open hardware questions. The first answer of each is its default: a measurement on a GPU changes one line."""

from collections.abc import Mapping
from dataclasses import dataclass

from ir.errors import InputError, unknown


@dataclass(frozen=True, slots=True)
class Question:
    name: str
    topic: str
    answers: Mapping[str, str]
    """Each answer, with what it means."""

    @property
    def default(self) -> str:
        return next(iter(self.answers))


def _question(name: str, topic: str, /, **answers: str) -> tuple[str, Question]:
    return name, Question(name, topic, answers)


_CLAMP = {"saturates": "saturates", "ignored": "has no effect"}
_HIGH_HALF = {"arbitrary": "undefined", "zero": "zero", "kept": "the register's old contents"}
_DPP_OPERAND = {"a": "the first", "b": "the second"}
_WRAP = {"wraps": "wraps as a 32-bit add does", "never": "does not wrap"}

# fmt: off
QUESTIONS = dict((
    _question("tininess", "When a result counts as denormal for flushing, before GFX11",
              after_rounding="after rounding to full precision", after_ieee="after IEEE denormal rounding",
              before_rounding="before any rounding"),
    _question("omod_order", "omod before GFX10, and in SDWA",
              after_rounding="scales the rounded, flushed result",
              before_rounding="scales the exact result, except in fract, cubema and the division helpers"),
    _question("omod_underflow", "An underflow in omod before GFX10, and in SDWA",
              signed_zero="keeps the sign", plus_zero="gives +0"),
    _question("mad_omod", "omod on always-flushing f32 multiply-adds when denormals are kept, before GFX12",
              acts="acts", ignored="has no effect"),
    _question("clamp_mul24", "clamp on `v_mul_u32_u24` and `v_mul_i32_i24`", **_CLAMP),
    _question("clamp_mul_lo_u16", "clamp on `v_mul_lo_u16`", **_CLAMP),
    _question("clamp_sad", "clamp on the sums of absolute differences", **_CLAMP),
    _question("clamp_mad64", "clamp on `v_mad_u64_u32` and `v_mad_i64_i32`", **_CLAMP),
    _question("clamp_dot4", "clamp on four-element integer dot products, on GFX12", **_CLAMP),
    _question("nan_choice", "The NaN that arithmetic returns before GFX10.3",
              first="the first among the operands", first_quieted="that one, quieted", last="the last",
              last_quieted="that one, quieted", generated="the NaN of an invalid operation"),
    _question("subrev_nan", "The NaN of float `v_subrev`", a_first="as (-a) + b", b_first="as b + (-a)"),
    _question("minmax_two_nans", "min and max of two NaNs before GFX10.3",
              usual="b before GFX10, a on it", other="a before GFX10, b on it"),
    _question("minimum_two_nans", "minimum and maximum of a quiet NaN and a signalling one",
              first="the first, quieted", signalling="the signalling one, quieted, as in AMD's pseudocode"),
    _question("med3_zeros", "med3 of zeros with mixed signs",
              median="the median, with -0 below +0", search="as AMD's pseudocode finds it, with `==`",
              position="the first zero among the operands"),
    _question("minmax_denormals", "min, max and med3 of denormals in flush mode before GFX9",
              med3_flushed="min and max compare raw bits; med3 gives the first operand that flushes to the median",
              raw="all compare raw bits", flushed="all compare flushed values, and the first operand wins a tie"),
    _question("minmax_keep_in", "A denormal result of min, max or med3 under `keep_in`, from GFX9",
              kept="is kept", flushed="is flushed"),
    _question("legacy_zero", "A legacy multiply-add with a zero factor",
              added="gives (+0) + c", unchanged="gives c, as in AMD's pseudocode"),
    _question("mixlo_rounding", "The f16 result of fused mixlo, mixhi and VINTERP",
              once="is rounded once", twice="is rounded to f32 first"),
    _question("mad_mixlo_rounding", "The f16 result of unfused mixlo and mixhi",
              twice="the sum is rounded to f32 first", once="the sum is rounded once"),
    _question("float_dot", "The float `v_dot2` instructions",
              uninterpreted="approximate", exact="the exact sum, rounded once", chained="two fmas, low halves first"),
    _question("byte_float_nan", "The fp8 or bf8 that a NaN is converted to",
              signed="the quiet NaN of the same sign", uninterpreted="any quiet NaN"),
    _question("pkrtz_modifiers", "clamp and omod on `v_cvt_pkrtz_f16_f32`",
              reject="unsupported", clamp="clamp acts on each half, omod does not", ignored="have no effect"),
    _question("fract_f64", "`v_fract_f64` on GFX6",
              uninterpreted="approximate", uncapped="x - floor(x), which can reach 1.0"),
    _question("ldexp_f16_exponent", "The exponent of `v_ldexp_f16` before GFX11",
              low16="is the low 16 bits, signed", all32="is all 32 bits"),
    _question("sin_cos_denormals", "f32 sin and cos of a denormal that the mode keeps",
              uninterpreted="approximate", flushed="as of a zero"),
    _question("sin_range", "sin beyond 256 turns, before GFX9", uninterpreted="any value", zero="+0"),
    _question("row_bcast_no_source", "`row_bcast` in rows with no source",
              own_lane="reads the lane itself", out_of_range="is out of range"),
    _question("dpp_rev_shift", "The operand that DPP permutes in reversed shifts, from GFX11", **_DPP_OPERAND),
    _question("dpp_float_subrev", "The operand that DPP permutes in float `v_subrev`", **_DPP_OPERAND),
    _question("dpp_unwritten_bit", "The compare or carry bit of a lane whose DPP source is missing",
              zero="is 0", kept="is kept", zero_for_cmpx="is 0 for `v_cmpx` and otherwise kept"),
    _question("sdwa_float_sext", "SDWA sign extension of a float operand",
              extends="acts as on integers", ignored="has no effect"),
    _question("salu_f16_high", "The high half of a scalar f16 result", **_HIGH_HALF),
    _question("sdwa_dword_high", "The high half of a 16-bit result under `dst_sel:dword`", **_HIGH_HALF),
    _question("cvt_f16_inline", "A float inline constant in `v_cvt_f32_f16` before GFX8",
              f32="is the low half of its f32 bits", f16="is its f16 bits"),
    _question("dot_inline", "A float inline constant as a packed operand of a float dot product",
              both_halves="fills both halves", f32="is its f32 bits", low_half="fills the low half"),
    _question("buffer_address_wrap", "The sum of a buffer access's registers and offset", **_WRAP),
    _question("scalar_address_wrap", "The sum of a scalar load's offsets", **_WRAP),
    _question("lds_address_wrap", "The sum of an LDS or GDS access's register and offset", **_WRAP),
    # Mesa commit 381de3c8 stopped folding adds that wrap into scratch offsets.
    _question("scratch_address_wrap", "The sum of a scratch access's registers and offset",
              never=_WRAP["never"], wraps=_WRAP["wraps"]),
    _question("s_max_equal_scc", "SCC of `s_max` with equal operands, before GFX11", zero="is 0", one="is 1"),
))
# fmt: on

_ADDRESS_WRAP = Question("address_wrap", "The sum of any memory access's registers and offsets", _WRAP)
"""Answers at once for every kind of access that has no answer of its own."""


def answer_to(name: str, answers: Mapping[str, str]) -> str:
    """The answer in force, given the `answers` that the user chose."""
    shared = answers.get(_ADDRESS_WRAP.name) if name.endswith(_ADDRESS_WRAP.name) else None
    return answers.get(name) or shared or QUESTIONS[name].default


def check_answers(answers: Mapping[str, str]) -> None:
    """Raise unless every name is an open question and every answer one of its own."""
    known = QUESTIONS | {_ADDRESS_WRAP.name: _ADDRESS_WRAP}
    for name, answer in answers.items():
        if name not in known:
            raise unknown("hardware question", name, known)
        if answer not in known[name].answers:
            raise InputError(f"{name} is one of {', '.join(known[name].answers)}, not {answer}")
