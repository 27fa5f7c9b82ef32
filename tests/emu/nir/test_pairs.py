"""NIR against the instructions that ACO selects for it, and against NIR. Each runs both ways of checking a pair."""

from dataclasses import replace

import pytest

from emu.isa.machine import Machine
from tests.pairs import pair, result
from verify import Settings, Verdict
from verify.routes.shaders import attempt_proof
from verify.testing.differential import compare

ALL = "(precise)(SzInfNaNPreserve)"
MUST_FLUSH = "gfx8; .mode must_flush_denorms32=1"
KEEP = "gfx9; .mode denorm32=keep"
FIND_MSB = "%t = v_ffbh_u32 %a; %m, %c = v_sub_co_u32 31, %t; %r = v_cndmask_b32 %m, %t, %c"
CARRY_CHAIN = (
    "v1: %x0, v1: %x1 = p_split_vector %x; v1: %y0, v1: %y1 = p_split_vector %y; %lo, %c = v_add_co_u32 %x0, %y0; "
    "%hi, %d = v_addc_co_u32 %x1, %y1, %c; v2: %r = p_create_vector %lo, %hi"
)
SCALED = (
    "%d = v_cmp_class_f32 -|%a|, 16; %s = v_cndmask_b32 1.0, 0x4b800000, %d; %k = v_cndmask_b32 1.0, {}, %d; "
    "%t = v_mul_f32 %s, %a; %v = v_{}_f32 %t; %r = v_mul_f32 %k, %v"
)
THEN_MULTIPLY = "; %r = nir_imul_i32 %t, %b"

# The target, `before`, `after`, and the edits that make `after` wrong. A `!` stands for all the flags.
SELECTED = {
    "fmax must flush": (MUST_FLUSH, "!%r = nir_fmax_f32 %a, %b", "%t = v_max_f32 %a, %b; %r = v_mul_f32 1.0, %t",
                        {"v_mul_f32 1.0,": "v_mov_b32"}),
    "fneg must flush": (MUST_FLUSH, "!%r = nir_fneg_f32 %a", "%r = v_mul_f32 -1.0, %a",
                        {"v_mul_f32 -1.0": "v_xor_b32 0x80000000"}),
    "fneg may flush": ("gfx8", "!%r = nir_fneg_f32 %a", "%r = v_xor_b32 0x80000000, %a", {"xor": "or"}),
    "fadd": ("gfx12", "!%r = nir_fadd_f32 %a, %b", "%r = v_add_f32 %b, %a", {"add": "sub"}),
    "f2i32": ("gfx9", "%r = nir_f2i32_f32 %a", "%r = v_cvt_i32_f32 %a", {"i32": "u32"}),
    "f2i32 by other means": ("gfx9", "!%r = nir_f2i32_f32 %a",
                             "%t = v_cvt_u32_f32 |%a|; %n = v_sub_u32 0, %t; %c = v_cmp_gt_i32 0, %a; "
                             "%r = v_cndmask_b32 %t, %n, %c", {"|%a|": "%a"}),
    "ufind_msb": ("gfx9", "%r = nir_ufind_msb_u32 %a", FIND_MSB, {"31": "32"}),
    "iadd of 64 bits": ("gfx9", "%r = nir_iadd_i64 %x, %y", CARRY_CHAIN, {"%y1, %c": "%y1, 0"}),
    "iadd of 8 bits": ("gfx9", "%r = nir_iadd_i8 %a, %b", "v1b: %r = v_add_u16 %a, %b", {"add": "sub"}),
    "bcsel": ("gfx9", "!%c = nir_flt_f32 %a, %b; %r = nir_bcsel_u32 %c, %a, %b",
              "%c = v_cmp_lt_f32 %a, %b; %r = v_cndmask_b32 %b, %a, %c", {"lt": "nge"}),
    "booleans": ("gfx9", "%c = nir_ieq_i1 %p, %q; %r = nir_b2i32_b1 %c",
                 "%c, %s:scc = s_xnor_b64 %p, %q; %r = v_cndmask_b32 0, 1, %c", {"xnor": "and"}),
    "a relaxed multiply": ("gfx9", "%r = nir_imul24_relaxed %a, %b", "%r = v_mul_lo_u32 %a, %b",
                           {"v_mul_lo_u32": "v_mul_u32_u24"}),
    "several results": ("gfx9", "%l, %h = nir_unpack_32_2x16 %a; %r = nir_pack_32_2x16_split %h, %l",
                        "%r = v_alignbit_b32 %a, %a, 16", {"16": "8"}),
    "fsign": ("gfx9", "!%r = nir_fsign_f32 %a", "%t = v_mul_legacy_f32 0x7f800000, %a; %r = v_med3_f32 1.0, %t, -1.0",
              {"0x7f800000": "2.0"}),
    "ffract": ("gfx9", "!%r = nir_ffract_f32 %a", "%r = v_fract_f32 %a", {"%a": "|%a|"}),
    "pack_half": ("gfx10", "!%r = nir_pack_half_2x16_split %a, %b", "%r = v_cvt_pkrtz_f16_f32 %a, %b",
                  {"%a, %b": "%b, %a"}),
    "frcp": ("gfx9", "!%r = nir_frcp_f32 %a", "%r = v_rcp_f32 %a", {"rcp": "rsq"}),
    "frcp on the scalar unit": ("gfx12", "!%r = nir_frcp_f32 %u", "%t = v_s_rcp_f32 %u; %r = v_mov_b32 %t",
                                {"rcp": "rsq"}),
    "frsq of a denormal": (KEEP, "!%r = nir_frsq_f32 %a", SCALED.format("0x45800000", "rsq"),
                           {"0x45800000": "0x4b800000"}),
    "fsin before GFX9": ("gfx8", "!%r = nir_fsin_normalized_2_pi_f32 %a", "%t = v_fract_f32 %a; %r = v_sin_f32 %t",
                         {"sin": "cos"}),
}  # fmt: skip
REWRITTEN = {
    "poison is kept": ("gfx9", "!%t = nir_f2u32_f32 %a" + THEN_MULTIPLY,
                       "!%n = nir_f2u32_f32 %a; %r = nir_imul_i32 %b, %n", {"f2u32": "f2i32"}),
    "poison is brought in": ("gfx9", "%r = nir_ubfe %a, %b, 4",
                             "%o = nir_iand_u32 %b, 31; %t = nir_ushr_u32 %a, %o; "
                             "%r = nir_ubitfield_extract_u32 %t, 0, 4", {"%t, 0, 4": "%a, %o, 4"}),
    "the sign of a zero": ("gfx9", "!%r = nir_fmin_f32 %a, %b", "!%r = nir_fmin_f32 %b, %a",
                           {"!": "(InfNaNPreserve)"}),
    "no flags": ("gfx9", "%r = nir_fmin_f32 %a, %b", "%r = nir_fmin_f32 %b, %a", {"min": "max"}),
    "NaN in a compare": ("gfx9", "(InfPreserve)%c = nir_flt_f32 %a, %b; %r = nir_inot_i1 %c",
                         "(InfPreserve)%r = nir_fge_f32 %a, %b", {"(InfPreserve)": ""}),
    "a weak multiply-add": ("gfx9", "!%r = nir_ffma_weak_f16 %a, %b, %a",
                            "!%t = nir_fmul_f16 %a, %b; !%r = nir_fadd_f16 %t, %a", {"%t, %a": "%t, %b"}),
    "contraction through fneg": ("gfx9", "(SzInfNaNPreserve)%t = nir_fmul_f32 %a, %b; !%n = nir_fneg_f32 %t; "
                                 "(SzInfNaNPreserve)%r = nir_fadd_f32 %n, %b",
                                 "!%n = nir_fneg_f32 %a; !%r = nir_ffma_f32 %n, %b, %b", {"fneg": "fabs"}),
    "a bfloat dot": ("gfx9", "%l, %h = nir_unpack_32_2x16 %a; %r = nir_bfdot2 %l, %h, %h, %h",
                     "%l, %h = nir_unpack_32_2x16 %a; %t = nir_bfmul %l, %h; %r = nir_bffma %h, %h, %t",
                     {"nir_bfmul %l": "nir_bfmul %h"}),
    "division": ("gfx9", "%r = nir_udiv_u32 %a, 8", "%r = nir_ushr_u32 %a, 3", {"ushr_u32": "ishr_i32"}),
}  # fmt: skip
PAIRS = SELECTED | REWRITTEN


def programs(name, wrong=False):
    target, before, after, edits = PAIRS[name]
    for old, new in edits.items() if wrong else ():
        assert old in after
        after = after.replace(old, new)
    start = "v1: %a, v1: %b, v2: %x, v2: %y, s1: %u, s2: %p, s2: %q = p_startpgm"
    sides = (f"{start}; {text.replace('!', ALL)}; p_unit_test 0, %r" for text in (before, after))
    return *sides, f".mesa 26.2; .target {target}"


@pytest.mark.parametrize("name", PAIRS)
def test_proved(name):
    assert result(*programs(name), waves=64).verdict == Verdict.PROVED


@pytest.mark.parametrize("name", PAIRS)
def test_wrong_twin_is_refuted(name):
    assert result(*programs(name, wrong=True), waves=64).verdict == Verdict.REFUTED


def proved_as_a_shader(source):
    machine = Machine(source.targets[0], source.before.blocks[0].mode, source.before.wave, {})
    outcome, _ = attempt_proof(source, machine, Settings(waves=64))
    return getattr(outcome, "verdict", None) == Verdict.PROVED


@pytest.mark.parametrize("name", PAIRS)
def test_the_kernel_for_whole_shaders_agrees(name):
    assert proved_as_a_shader(pair(*programs(name)))


@pytest.mark.parametrize("name", ["poison is brought in", "the sign of a zero", "NaN in a compare", "f2i32"])
def test_the_kernel_for_whole_shaders_rejects(name):
    assert not proved_as_a_shader(pair(*programs(name, wrong=True)))


@pytest.mark.parametrize("name", ["fadd", "f2i32", "bcsel", "frcp"])
def test_the_usual_instruction_needs_no_solver(name):
    assert [o.detail for o in result(*programs(name), waves=64).obligations] == ["identity"]


def test_only_the_undefined_lanes_are_loose():
    """In every wave, some lanes are out of range. A fault in the others must still show."""
    before = "(InfPreserve)%c = nir_flt_f32 %n, 0; %r = nir_b2i32_b1 %c"
    odd_lanes_get_nan = "%l = v_mbcnt_lo_u32_b32 -1, 0; %m = v_bfe_i32 %l, 0, 1; %n = v_or_b32 %m, %a"
    for test, verdict in (("nge", "agreed"), ("le", "differs")):
        after = f"%c = v_cmp_{test}_f32 %n, 0; %r = v_cndmask_b32 0, 1, %c"
        source = pair(*(f"{odd_lanes_get_nan}; {x}" for x in (before, after)), ".mesa 26.2; .target gfx9")
        sides = (replace(side, launch="full") for side in source.programs)
        assert compare(*sides, source.targets[0], {}, waves=32, explains=False).verdict == verdict


def test_any_answer_about_tininess_is_admitted():
    header = f".mesa 26.2; .target {MUST_FLUSH}; .assume tininess=after_ieee"
    assert result(f"{ALL}%r = nir_fmul_f32 %a, %b", "%r = v_mul_f32 %a, %b", header).verdict == Verdict.PROVED
