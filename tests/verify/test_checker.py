"""Verdicts, liberties and counterexamples. Each right pair stands beside a wrong twin."""

import numpy as np
import pytest

import ir
from emu.terms.floats import Rounding, fmul
from emu.terms.term import variable
from ir.isa.questions import QUESTIONS
from ir.isa.types import FORMATS
from tests import pairs
from verify import Settings, Verdict, check
from verify.testing.samples import sample

KEEP = "denorm32=keep"
PRESERVE = "preserve_signed_zero_inf_nan32=1"
MUL_ADD = "%t = v_mul_f32 %a, %b; %r = v_add_f32 %t, %c"
FMA = "%r = v_fma_f32 %a, %b, %c"


def run(before, after, mode="", target="gfx10.3", **settings):
    sides = [f"v1: %a, v1: %b, v1: %c = p_startpgm; {body}; p_unit_test 0, %r" for body in (before, after)]
    text = f".target {target}; {'.mode ' * bool(mode)}{mode}; .before; {sides[0]}; .after; {sides[1]}"
    (result,) = check(ir.parse(text.replace("; ", "\n")), Settings(**{"waves": 512, **settings}))
    return result


@pytest.mark.parametrize(
    "liberty, before, after, withdrawn_by",
    [
        ("signed-zero", "%t = v_add_f32 %a, %b; %r = v_mul_f32 2.0, %t", "%r = v_add_f32 %a, %b *2", PRESERVE),
        ("non-finite", "%r = v_mul_f32 |%a|, 0", "%r = v_mov_b32 0", PRESERVE),
        ("denormal", "%r = v_mul_f32 1.0, %a", "%r = v_mov_b32 %a", "must_flush_denorms32=1"),
    ],
)
def test_a_liberty_is_reported_and_can_be_withdrawn(liberty, before, after, withdrawn_by):
    result = run(before, after)
    assert (result.verdict, result.liberties) == (Verdict.PROVED, (liberty,))
    assert run(before, after, withdrawn_by).verdict == Verdict.REFUTED
    assert run(before, after, strict=True).verdict == Verdict.REFUTED


def test_contraction_needs_both_instructions_to_allow_it():
    assert run(MUL_ADD, FMA).liberties[-1] == "contract"
    for name in ("%t =", "%r ="):
        assert run(MUL_ADD.replace(name, f"(precise){name}"), FMA).verdict == Verdict.REFUTED


@pytest.mark.parametrize("answer", QUESTIONS["tininess"].answers)
def test_a_fused_add_judges_tininess_as_an_fma_does(answer):
    mode = f"must_flush_denorms32=1; .assume tininess={answer}"
    assert run(MUL_ADD, FMA, mode, timeout=1).verdict == Verdict.PROVED


def test_nan_bits_are_always_free_but_only_for_a_float_result():
    result = run("%r = v_add_f32 %a, %b", "%r = v_add_f32 %b, %a", strict=True)
    assert (result.verdict, result.liberties) == (Verdict.PROVED, ("nan-bits",))
    assert run("%r = v_mov_b32 -%a", "%r = v_mul_f32 -1.0, %a", KEEP).verdict == Verdict.REFUTED


def test_one_choice_serves_every_output():
    before = f"{MUL_ADD}; p_unit_test 1, %r"
    assert run(before, f"{FMA}; p_unit_test 1, %r").verdict == Verdict.PROVED
    result = run(before, f"%t = v_mul_f32 %a, %b; %u = v_add_f32 %t, %c; p_unit_test 1, %u; {FMA}")
    assert result.verdict == Verdict.REFUTED
    assert result.counterexample.together_with


def test_a_solver_finds_what_testing_misses_and_its_model_replays():
    after = "%t = v_mul_lo_u32 %a, 0x9e3779b1; %m = v_cmp_eq_u32 0x12345677, %t; %r = v_cndmask_b32 %a, 0, %m"
    assert run("%r = v_mov_b32 %a", after, method="test").verdict == Verdict.TESTED
    example = run("%r = v_mov_b32 %a", after).counterexample
    assert int(example.inputs["a"][example.lane], 16) * 0x9E3779B1 % 2**32 == 0x12345677


def test_an_approximation_is_unknown_within_its_bound_and_refuted_beyond():
    assert run("%r = v_rsq_f32 %a", "%r = v_rsq_f32 %a").verdict == Verdict.PROVED
    assert run("%r = v_rcp_f32 %a", "%r = v_rcp_iflag_f32 %a").verdict == Verdict.UNKNOWN
    assert run("%r = v_rcp_f32 3.0", "%r = v_mov_b32 0x3eaaaaaa").verdict == Verdict.UNKNOWN
    assert run("%r = v_rcp_f32 3.0", "%r = v_mov_b32 0x3eaaaa00").verdict == Verdict.REFUTED


def test_assumptions_hold_only_in_before():
    before, after = "%r = v_and_b32 0xffff, (is16bit)%a", "%r = v_mov_b32 %a"
    assert run(before, after).verdict == Verdict.PROVED
    assert run(after, before).verdict == Verdict.REFUTED
    assert "could not be proved" in run("%r = v_add_u32 %a, %b", "(nuw)%r = v_add_u32 %a, %b").warnings[0]
    assert run("%t = v_or_b32 0x10000, %a; %r = v_not_b32 (is16bit)%t", after).verdict == Verdict.VACUOUS


def test_what_is_not_modelled_is_never_refuted():
    unmodelled = "%r = v_cvt_sr_fp8_f32 %a, %c"
    assert run(unmodelled, unmodelled, target="gfx12").verdict == Verdict.PROVED
    assert run(unmodelled, unmodelled.replace("%a", "%b"), target="gfx12").verdict == Verdict.UNSUPPORTED
    assert run(FMA, "%r = v_mad_f32 %a, %b, %c").verdict == Verdict.UNSUPPORTED


def test_a_counterexample_is_shrunk_and_names_the_answer_that_lifts_it():
    mode = "must_flush_denorms32=1"
    example = run("%r = v_med3_f32 0, 1.0, %a", "%r = v_med3_f32 %a, 1.0, 0", mode, "gfx8").counterexample
    assert (example.exec, example.lane, example.inputs) == ("0x1", 0, {"a": ["0x00000001"]})
    assert (example.before, example.after) == ("0x00000000", "0x00000001")
    assert example.after_trace[-1].values == (("0x00000001", "1e-45 denormal"),)
    assert example.lifted_by == ("minmax_denormals=raw",)


def test_an_after_that_cannot_be_encoded_is_a_warning():
    result = run("%t = v_mov_b32 0x1234; %r = v_add3_u32 %a, %b, %t", "%r = v_add3_u32 %a, %b, 0x1234", target="gfx9")
    assert result.verdict == Verdict.PROVED
    assert "cannot be encoded" in result.warnings[0]


@pytest.mark.parametrize("bits", FORMATS)
def test_inputs_reach_the_rare_cases(bits):
    a, b, form = variable("a", bits, True), variable("b", bits, True), FORMATS[bits]
    down, up = (fmul(a, b, Rounding(mode)) for mode in ("ni", "pi"))
    waves = sample([down], 1024, 64, seed=0)
    size, masks = waves[a] & form.sign - 1, waves[waves.exec_term]
    low, high = waves.evaluate([down, up])
    shares = {
        "NaN": size > form.infinity,
        "infinity": size == form.infinity,
        "-0": waves[a] == form.sign,
        "denormal": (size > 0) & (size < form.min_normal),
        "equal": waves[a] == waves[b],
        "exact product": (low == high)
        & (low & form.sign - 1 > form.min_normal)
        & (low & form.sign - 1 < form.infinity),
        "partial exec": masks != 2**64 - 1,
        "one lane": np.bitwise_count(masks) == 1,
    }
    assert {name for name, found in shares.items() if found.mean() < 0.002} == set()
    assert masks.all()


def test_contraction_looks_through_a_legacy_negation_but_keeps_its_zero():
    before = "%t = v_mul_f32 %a, %b; %n = v_mul_legacy_f32 -1.0, %t; {}%r = v_add_f32 %n, %c"
    fused = "%r = v_fma_f32 -%a, %b, %c"
    assert run(before.format(""), fused, timeout=2).verdict in (Verdict.PROVED, Verdict.TESTED)
    assert run(before.format(""), "%r = v_fma_f32 %a, %b, %c").verdict == Verdict.REFUTED
    assert run(before.format("(precise)"), fused).verdict == Verdict.REFUTED
    keeps_zeros = before.format("(SzPreserve)").replace("%n =", "(SzPreserve)%n =").replace("%t =", "(SzPreserve)%t =")
    assert run(keeps_zeros, fused).verdict == Verdict.REFUTED


@pytest.mark.parametrize(("must_flush", "expected"), [(0, "proved"), (1, "refuted")])
def test_a_median_before_gfx9_may_keep_a_denormal_like_any_other(must_flush, expected):
    before = "%t = v_min_f32 %a, %b; %r = v_med3_f32 0, 1.0, %t"
    header = f".target gfx8; .mode must_flush_denorms32={must_flush}"
    assert pairs.verdict(before, "%r = v_min_f32 %a, %b clamp", header) == expected


def test_constants_in_a_vector_are_taken_to_keep_its_parts_aligned():
    start = "v1: %a, v2b: %h = p_startpgm; v3: %v = p_create_vector"
    wide, narrow = "s1: %w = p_parallelcopy 1", "v2b: %n = p_parallelcopy 2"
    named = start.replace("; ", f"; {wide}; {narrow}; ") + " %w, %a, %n, %h; p_unit_test 0, %v"
    assert pairs.verdict(named, f"{start} 1, %a, 2, %h; p_unit_test 0, %v") == "proved"
