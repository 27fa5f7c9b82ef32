"""Every answer to every open hardware question, on a case whose result was derived from the answer's wording."""

from dataclasses import dataclass, field, replace

import pytest

import emu
from ir.isa.questions import QUESTIONS
from tests.emu.isa.reference.harness import Gpu

UNDEFINED, APPROXIMATE, UNSUPPORTED = "undefined", "approximate", "unsupported"
ONE, TWO, HALF, MINUS = 0x3F800000, 0x40000000, 0x3F000000, 0x80000000


@dataclass(frozen=True)
class Case:
    """`results` has one entry for each answer, in the question's order."""

    gpu: Gpu
    line: str
    operands: tuple
    results: tuple
    output: str = "%r"
    settled_on: float | None = None
    """A generation on which the first result holds whatever the answer."""
    also: dict = field(default_factory=dict)

    def outcome(self, gpu, question, answer):
        registers = [f":v[{i}]" * ("]" in self.output or "vcc" in self.output) for i in range(3)]
        start = ", ".join(f"v1: %{name}{register}" for name, register in zip("abc", registers, strict=True))
        text = f"{start} = p_startpgm\n{self.line}\np_unit_test 0, {self.output}"
        try:
            (value,) = gpu.run(text, dict(zip("abc", self.operands, strict=False)), **self.also, **{question: answer})
        except emu.UnsupportedError:
            return UNSUPPORTED
        bits = int(value.bits[0, 0]) if value.defined[0, 0] else UNDEFINED
        # The flag covers all inputs, so it stays set where an answer fixes the result for this one.
        fixed = answer not in (QUESTIONS[question].default, "uninterpreted") and bits in self.results
        return APPROXIMATE if value.approximate and not fixed else bits


def valu(opcode, count, suffix="", result="v1"):
    return f"{result}: %r = {opcode} {', '.join(('%a', '%b', '%c')[:count])} {suffix}"


KEEP = Gpu(9, denorm32="keep")
MUL, MED3 = valu("v_mul_f32", 2), valu("v_med3_f32", 3)
SDWA = "dst_sel:dword src0_sel:dword src1_sel:dword"
LANES = list(range(1, 65))
OLD_VCC = "s2: %0:vcc = s_mov_b64 -1\n"
# 1 + 2^-11 is a tie in f16, and the product 2^-30 breaks it.
MIXLO = (valu("v_fma_mixlo_f16", 3, result="v2b"), (ONE, 0x30800000, 0x3F801000))

CASES = {
    "tininess": [
        # (1 - 2^-24) * 2^-126 fits 24 bits, and is a tie among denormals.
        Case(Gpu(10.3), MUL, (HALF, 0x00FFFFFF), (0, 0x00800000, 0), settled_on=11),
        # (1 - 2^-46) * 2^-126 rounds up at any precision.
        Case(Gpu(9), MUL, (0x3F7FFFFE, 0x00800001), (0x00800000, 0x00800000, 0), settled_on=12),
    ],
    "omod_order": [
        Case(Gpu(9), valu("v_mul_f32", 2, "*0.5"), (TWO, 0x7F000000), (0x7F800000, 0x7F000000), settled_on=10),
        Case(Gpu(9), valu("v_mul_f32", 2, "*2"), (HALF, 0x00800000), (0, 0x00800000)),
        Case(Gpu(10), valu("v_mul_f32", 2, f"*2 {SDWA}"), (HALF, 0x00800000), (0, 0x00800000)),
        Case(Gpu(9), valu("v_add_f32", 2, "*0.5"), (0x7F000000, 0x7F000000), (0x7F800000, 0x7F000000)),
        Case(Gpu(9), valu("v_ldexp_f32", 2, "*0.5"), (ONE, 128), (0x7F800000, 0x7F000000), settled_on=10),
    ],
    "omod_underflow": [
        Case(Gpu(9), valu("v_mul_f32", 2, "*0.5"), (ONE, 0x80800000), (MINUS, 0), settled_on=10),
        Case(Gpu(10), valu("v_mul_f32", 2, f"*0.5 {SDWA}"), (ONE, 0x80800000), (MINUS, 0)),
    ],
    "mad_omod": [
        Case(KEEP, valu("v_mad_f32", 3, "*2"), (ONE, ONE, ONE), (0x40800000, TWO)),
        Case(replace(KEEP, gen=11), valu("v_fma_legacy_f32", 3, "*2"), (ONE,) * 3, (0x40800000, TWO), settled_on=12),
    ],
    "clamp_mul24": [
        Case(Gpu(9), valu("v_mul_u32_u24", 2, "clamp"), (0x10001, 0x10000), (0xFFFFFFFF, 0x10000)),
        Case(Gpu(9), valu("v_mul_i32_i24", 2, "clamp"), (0x800000, 0x201), (MINUS, 0xFF800000)),
    ],
    "clamp_mul_lo_u16": [
        Case(Gpu(9), valu("v_mul_lo_u16", 2, "clamp", "v2b"), (0x101, 0x100), (0xFFFF, 0x100)),
        Case(Gpu(10), valu("v_mul_lo_u16_e64", 2, "clamp", "v2b"), (0x101, 0x100), (0xFFFF, 0x100)),
    ],
    "clamp_sad": [Case(Gpu(9), valu("v_sad_u8", 3, "clamp"), (5, 2, 0xFFFFFFFF), (0xFFFFFFFF, 2))],
    "clamp_mad64": [Case(Gpu(9), "v2: %r, s2: %m = v_mad_u64_u32 %a, %b, -1 clamp", (2, 3), (2**64 - 1, 5))],
    "clamp_dot4": [
        Case(Gpu(12), valu("v_dot4_u32_u8", 3, "clamp"), (2, 3, 0xFFFFFFFF), (0xFFFFFFFF, 5), settled_on=11),
    ],
    "nan_choice": [
        Case(
            Gpu(10),
            valu("v_add_f32", 2),
            (0x7F800001, 0xFF800002),
            (0x7F800001, 0x7FC00001, 0xFF800002, 0xFFC00002, 0xFFC00000),
            settled_on=10.3,
        ),
        Case(
            Gpu(9),
            valu("v_fma_f32", 3),
            (ONE, 0x7F800001, 0x7F800002),
            (0x7F800001, 0x7FC00001, 0x7F800002, 0x7FC00002, 0xFFC00000),
        ),
    ],
    "subrev_nan": [Case(Gpu(11), valu("v_subrev_f32", 2), (0x7FC00001, 0x7FC00002), (0xFFC00001, 0x7FC00002))],
    "minmax_two_nans": [
        Case(Gpu(9), valu("v_min_f32", 2), (0x7FC00001, 0x7FC00002), (0x7FC00002, 0x7FC00001)),
        Case(Gpu(10), valu("v_max_f32", 2), (0x7FC00001, 0x7FC00002), (0x7FC00001, 0x7FC00002), settled_on=10.3),
    ],
    "minimum_two_nans": [
        Case(Gpu(12), valu("v_minimum_f32", 2), (0x7FC00001, 0x7F800002), (0x7FC00001, 0x7FC00002)),
        Case(Gpu(12), valu("v_maximum_f32", 2), (0x7F800001, 0x7F800002), (0x7FC00001, 0x7FC00001)),
        Case(Gpu(12), valu("v_maximum_f32", 2), (0x7FC00001, 0x7FC00002), (0x7FC00001, 0x7FC00001)),
    ],
    "med3_zeros": [
        Case(Gpu(9), MED3, (MINUS, 0, MINUS), (MINUS, 0, MINUS)),
        Case(Gpu(11), MED3, (MINUS, 0, MINUS | ONE), (MINUS, 0, MINUS)),
        Case(Gpu(9), MED3, (0, MINUS, MINUS), (MINUS, MINUS, 0)),
    ],
    "minmax_denormals": [
        Case(Gpu(8), MED3, (0, ONE, 5), (0, 5, 0), settled_on=9),
        Case(Gpu(8), MED3, (5, ONE, 0), (5, 5, 5)),
        Case(Gpu(8), valu("v_max_f32", 2), (3, 5), (5, 5, 3)),
    ],
    "minmax_keep_in": [Case(Gpu(9, denorm32="keep_in"), valu("v_max_f32", 2), (3, 5), (5, 0))],
    "legacy_zero": [
        Case(Gpu(9), valu("v_mad_legacy_f32", 3), (0, ONE, MINUS), (0, MINUS)),
        Case(Gpu(10.3), valu("v_fma_legacy_f32", 3), (0x7F800000, 0, MINUS), (0, MINUS)),
        Case(Gpu(11), valu("v_fma_legacy_f32", 3), (0, ONE, MINUS), (0, MINUS)),
        Case(Gpu(12), valu("v_fma_legacy_f32", 3), (0, ONE, MINUS), (0, MINUS)),
    ],
    "mixlo_rounding": [
        Case(Gpu(10.3), *MIXLO, (0x3C01, 0x3C00)),
        Case(Gpu(11), valu("v_interp_p2_f16_f32_inreg", 3, result="v2b"), (0x3C00, *MIXLO[1][1:]), (0x3C01, 0x3C00)),
        # Only the step to f16 is toward zero: in f32, 1 - 2^-30 rounds to 1.
        Case(Gpu(11), valu("p_v_fma_mixlo_f16_rtz", 3, result="v2b"), (ONE, 0xB0800000, ONE), (0x3BFF, 0x3C00)),
    ],
    "byte_float_nan": [
        Case(Gpu(12), valu("v_cvt_pk_fp8_f32", 2, result="v2b"), (0xFF800001, ONE), (0x38FF, APPROXIMATE)),
        Case(Gpu(12), valu("v_cvt_pk_bf8_f32", 2, result="v2b"), (0x7FFFFFFF, ONE), (0x3C7E, APPROXIMATE)),
    ],
    "mad_mixlo_rounding": [Case(Gpu(9, chip="vega10"), *MIXLO, (0x3C00, 0x3C01))],
    # 2^24 + 1*1 + 1*2: one at a time, the 1 is lost to a tie. In the other order the result would be 2^24 + 4.
    "float_dot": [
        Case(
            Gpu(11),
            valu("v_dot2_f32_f16", 3),
            (0x3C003C00, 0x40003C00, 0x4B800000),
            (APPROXIMATE, 0x4B800002, 0x4B800001),
        ),
        # The same at 2^8, in bfloats.
        Case(
            Gpu(11),
            valu("v_dot2_bf16_bf16", 3, result="v2b"),
            (0x3F803F80, 0x40003F80, 0x4380),
            (APPROXIMATE, 0x4382, 0x4381),
        ),
    ],
    "pkrtz_modifiers": [
        Case(Gpu(10), valu("v_cvt_pkrtz_f16_f32", 2, "*2 clamp"), (TWO, HALF), (UNSUPPORTED, 0x38003C00, 0x38004000))
    ],
    "fract_f64": [
        Case(Gpu(6), "v2: %r = v_fract_f64 0xb0000000", (), (APPROXIMATE, 0x3FF0000000000000)),
        Case(Gpu(7), "v2: %r = v_fract_f64 0xb0000000", (), (0x3FEFFFFFFFFFFFFF,) * 2),
    ],
    "ldexp_f16_exponent": [
        Case(Gpu(9), valu("v_ldexp_f16", 2, result="v2b"), (0x3C00, 0x10001), (0x4000, 0x7C00), settled_on=11)
    ],
    "sin_cos_denormals": [Case(KEEP, valu("v_sin_f32", 1), (0x80000100,), (APPROXIMATE, MINUS))],
    "sin_range": [Case(Gpu(8), valu("v_sin_f32", 1), (0x43962000,), (APPROXIMATE, 0))],
    "row_bcast_no_source": [
        Case(Gpu(9), valu("v_mov_b32", 1, "row_bcast:15 bound_ctrl:1"), (LANES,), (1, 0)),
        Case(Gpu(9), valu("v_mov_b32", 1, "row_bcast:31"), (LANES,), (1, UNDEFINED)),
    ],
    "dpp_rev_shift": [
        Case(Gpu(11), valu("v_lshlrev_b32", 2, "row_shl:2"), (LANES, LANES), (1 << 3, 3 << 1)),
        Case(Gpu(10.3), valu("v_lshlrev_b32", 2, "row_shl:2"), (LANES, LANES), (3 << 1, 3 << 1)),
    ],
    "dpp_float_subrev": [Case(KEEP, valu("v_subrev_f32", 2, "row_shl:2"), (LANES, LANES), (MINUS | 2, 2))],
    # The first lane of each row has no source, and the test is true in all others.
    "dpp_unwritten_bit": [
        Case(
            Gpu(11),
            OLD_VCC + "s2: %r:vcc = v_cmp_eq_u32 %a:v[0], %b:v[1] row_shr:1",
            (),
            (0xFFFEFFFEFFFEFFFE, 2**64 - 1, 2**64 - 1),
            "%r:vcc",
        ),
        Case(
            Gpu(9),
            OLD_VCC + "v1: %x:v[2], s2: %r:vcc = v_add_co_u32 %a:v[0], %b:v[1] row_shr:1",
            (),
            (0, 0x0001000100010001, 0x0001000100010001),
            "%r:vcc",
        ),
        Case(
            Gpu(11),
            "s2: %0:exec = v_cmpx_eq_u32 %a, %b row_shr:1",
            (),
            (0xFFFEFFFEFFFEFFFE, 2**64 - 1, 0xFFFEFFFEFFFEFFFE),
            "%0:exec",
        ),
    ],
    "sdwa_float_sext": [
        Case(
            KEEP,
            "v1: %r = v_add_f32 %a, %b dst_sel:dword src0_sel:sword0 src1_sel:dword",
            (0x8001,),
            (0xFFFF8001, 0x8001),
        )
    ],
    "salu_f16_high": [
        Case(
            Gpu(11.5),
            "s1: %0:s[0] = s_mov_b32 0x12345678\ns1: %r:s[0] = s_add_f16 1.0, 1.0",
            (),
            (UNDEFINED, 0x00004000, 0x12344000),
            "%r:s[0]",
        )
    ],
    "sdwa_dword_high": [
        Case(
            Gpu(10),
            f"v1: %r:v[2] = v_add_f16 %a:v[0], %b:v[1] {SDWA}",
            (0x3C00, 0x3C00, 0x12345678),
            (UNDEFINED, 0x00004000, 0x12344000),
            "%r:v[2]",
        )
    ],
    "cvt_f16_inline": [
        Case(Gpu(7), "v1: %r = v_cvt_f32_f16 1.0", (), (0, ONE)),
        Case(Gpu(8), "v1: %r = v_cvt_f32_f16 1.0", (), (ONE, ONE)),
    ],
    # The halves of a are 1 and 8. The high half of 1.0 in f32 is 1.875 in f16.
    "dot_inline": [
        Case(
            Gpu(11),
            "v1: %r = v_dot2_f32_f16 1.0, %a, 0",
            (0x48003C00,),
            (0x41100000, 0x41700000, ONE),
            also={"float_dot": "exact"},
        )
    ],
    "s_max_equal_scc": [
        Case(Gpu(10.3), "s1: %x, s1: %r:scc = s_max_u32 3, 3", (), (0, 1)),
        Case(Gpu(11), "s1: %x, s1: %r:scc = s_max_i32 3, 3", (), (1, 1)),
    ],
}


def test_the_cases_tell_every_answer_apart():
    # Memory is only checked, never run: tests/verify/test_memory.py has that one.
    assert CASES.keys() == {name for name in QUESTIONS if not name.endswith("_address_wrap")}
    for question, cases in CASES.items():
        signatures = set(zip(*(case.results for case in cases), strict=True))
        assert len(signatures) == len(QUESTIONS[question].answers), question


@pytest.mark.parametrize(("question", "index"), [(name, i) for name, cases in CASES.items() for i in range(len(cases))])
def test_answers_take_effect(question, index):
    case, answers = CASES[question][index], QUESTIONS[question].answers
    wanted = dict(zip(answers, case.results, strict=True))
    assert {answer: case.outcome(case.gpu, question, answer) for answer in answers} == wanted
    if case.settled_on:
        settled = replace(case.gpu, gen=case.settled_on)
        assert {case.outcome(settled, question, answer) for answer in answers} == {case.results[0]}
