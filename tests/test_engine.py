"""What the optimiser makes of programs. That its rewrites are right is `pytest verify/`'s business."""

import random
from itertools import pairwise

import pytest

import ir
import opt
from ir.lint import lint
from ir.printer import format_instruction
from verify import Settings, Verdict, check, prove

INPUTS = "v1: %a, v1: %b, v1: %c, s1: %s, s2: %m, v2: %x, v2: %y = p_startpgm"
DPP = "row_mirror bound_ctrl:1 fi"
MUST_FLUSH = "must_flush_denorms32=1 denorm16_64=flush must_flush_denorms16_64=1"


def source(body, target, mode=""):
    lines = body.replace("; ", "\n")
    return ir.parse(f".target {target}\n{'.mode ' * bool(mode)}{mode}\n{INPUTS}\n{lines}\np_unit_test 0, %r")


def body_of(program):
    lines = [format_instruction(i) for i in program.instructions()][1:-1]
    return "; ".join(line.replace("v1: ", "").replace("v2b: ", "").replace("v2: ", "") for line in lines)


# fmt: off
FIRES = [
    ("fold_clamp", "gfx9", "", "%t = v_add_f32 -%a, |%b|; %r = v_med3_f32 0, 1.0, %t", "%r = v_add_f32 -%a, |%b| clamp"),
    ("fold_clamp", "gfx11", "", "%t = v_interp_p2_f16_f32_inreg %a, %b, %c; %r = v_med3_f16 0, 1.0, %t", "%r = v_interp_p2_f16_f32_inreg %a, %b, %c clamp"),
    ("fold_omod", "gfx6", "", "s1: %k = p_parallelcopy 4.0; %t = v_rcp_f32 %a; %r = v_mul_f32 %t, %k", "%r = v_rcp_f32 %a *4"),
    ("fold_omod", "gfx9", "preserve_signed_zero_inf_nan32=1", "%t = v_add_f32 %a, %b; %r = v_mul_legacy_f32 2.0, %t", "%r = v_add_f32 %a, %b *2"),
    ("interp_omod", "gfx11", "", "%t = v_interp_p2_f32_inreg %a, %b, %c; %u = v_mul_f32 0.5, %t; %r = v_med3_f32 0, 1.0, %u", "%r = v_fma_f32 %a, %b, %c *0.5 clamp quad_perm:[2,2,2,2] fi"),
    ("narrow_to_mixlo", "gfx10", "", "%t = v_mul_f32 %a, %b; %u = v_med3_f32 0, 1.0, %t; %r = v_cvt_f16_f32 %u", "%r = v_fma_mixlo_f16 %a, %b, -0 clamp"),
    ("narrow_to_mixlo", "gfx10", "", "%t = v_sub_f32 %a, -%b; %u = v_cvt_f16_f32 %t; %r = v_med3_f16 0, 1.0, %u", "%r = v_fma_mixlo_f16 1.0, %a, %b clamp"),
    ("lower_fmin_fmax", "gfx8", MUST_FLUSH, "%r = nir_fmax_f32 %a, %b", "%1 = v_max_f32 %a, %b; %r = v_mul_f32 1.0, %1"),
    ("lower_fmin_fmax", "gfx8", MUST_FLUSH, "%r = nir_fmin_f16 %a, %b", "%1 = v_min_f16 %a, %b; %r = v_mul_f16 1.0, %1"),
    ("lower_fmin_fmax", "gfx6", MUST_FLUSH, "%r = nir_fmin_f64 %x, %y", "%1 = v_min_f64_e64 %x, %y; %r = v_mul_f64_e64 1.0, %1"),
    ("lower_fmin_fmax", "gfx9", MUST_FLUSH, "%r = nir_fmax_f32 %a, %b", "%r = v_max_f32 %a, %b"),
    ("lower_fmin_fmax", "gfx8", "", "%r = nir_fmax_f32 %a, %b", "%r = v_max_f32 %a, %b"),
    ("lower_fmin_fmax", "gfx9", "", "%r = nir_fmax_f64 %x, 0x40080000", "%1 = p_create_vector 0x0, 0x40080000; %r = v_max_f64_e64 %x, %1"),
    ("lower_float_trinary", "gfx8", MUST_FLUSH, "%r = nir_fmid3_f32 %a, %b, %c", "%1 = v_med3_f32 %a, %b, %c; %r = v_mul_f32 1.0, %1"),
    ("lower_fsat", "gfx8", MUST_FLUSH, "%r = nir_fsat_f32 %a", "%r = v_med3_f32 0, 1.0, %a"),
    ("lower_fsat", "gfx8", "", "%r = nir_fsat_f16 %a", "%r = v_add_f16 %a, 0 clamp"),
    ("expand_trinary", "gfx8", "", "%r = nir_umin3_u16 %a, %b, %c", "%1 = v_min_u16 %b, %c; %r = v_min_u16 %a, %1"),
    ("expand_trinary_constants", "gfx10", "", "%r = nir_imax3_i32 5, %a, %b", "%r = v_max3_i32 %b, 5, %a"),
    ("combine_min3_max3", "gfx9", "", "%t = v_max_f32 -%a, %b; %r = v_min_f32 %c, -%t", "%r = v_min3_f32 %a, -%b, %c"),
    ("combine_med3", "gfx9", "", "%r = nir_umid3_u32 %a, %b, %c", "%r = v_med3_u32 %a, %b, %c"),
    ("combine_med3_constants", "gfx9", "", "%r = nir_fmid3_f32 4.0, %a, -1.0", "%r = v_med3_f32 -1.0, 4.0, %a"),
    ("fold_dpp", "gfx10", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_sub_f32 %b, -%t", f"%r = v_subrev_f32 %a, %b {DPP}"),
    ("fold_dpp", "gfx10", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_mul_f32 |%t|, %b", f"%r = v_mul_f32 |%a|, %b {DPP}"),
    ("fold_dpp", "gfx9", "", "%t = v_mov_b32 %a wave_shr:1 bound_ctrl:1; %r = v_cmp_nle_f32 %b, %t", "s2: %r = v_cmp_nge_f32 %a, %b wave_shr:1 bound_ctrl:1"),
    ("fold_dpp", "gfx10", "", "%t = v_mov_b32 %a dpp8:[1,0,3,2,5,4,7,6]; %r = v_xor_b32 %b, %t", "%r = v_xor_b32 %a, %b dpp8:[1,0,3,2,5,4,7,6]"),
    ("fold_dpp", "gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_max3_f32 %b, -%c, %t clamp", f"%r = v_max3_f32 %a, -%c, %b clamp {DPP}"),
    ("fold_dpp", "gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_fma_mix_f32 %b, hi(%t), %c", f"%r = v_fma_mix_f32 hi(%a), %b, %c {DPP}"),
]
STAYS = [
    ("gfx9", "", "%t = v_add_f32 %a, %b; %u = v_mul_f32 2.0, %t; %r = v_add_f32 %t, %u"),
    ("gfx9", "", "%t = v_add_f32 %a, %b clamp; %r = v_mul_f32 2.0, %t"),
    ("gfx9", "denorm32=keep", "%t = v_add_f32 %a, %b; %r = v_mul_f32 2.0, %t"),
    ("gfx9", "", "%t = v_add_f32 %a, %b; (SzPreserve)%r = v_mul_f32 2.0, %t"),
    ("gfx9", "", "%t = v_add_f32 %a, 0x40400000; %r = v_mul_f32 2.0, %t"),
    ("gfx11", "denorm16_64=flush", "%t = v_interp_p2_f16_f32_inreg %a, %b, %c; %r = v_mul_f16 2.0, %t"),
    ("gfx10", "", "(precise)%t = v_mul_f32 %a, %b; %r = v_cvt_f16_f32 %t"),
    ("gfx9", "", "%t = v_max_i32 5, %a; %r = v_min_i32 -3, %t"),
    ("gfx10", "", f"%t = v_mov_b32 %a {DPP}; %r = v_sub_u32 %b, %t"),
    ("gfx10.3", "", f"%t = v_mov_b32 %a {DPP}; %r = v_fma_f32 %t, %b, %c"),
    ("gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_med3_f32 %b, %t, %c"),
    ("gfx11", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_add_f16 %t, %b"),
    ("gfx10", "", "%t = v_mov_b32 %a row_shl:1; %r = v_and_b32 %t, %b"),
    ("gfx9", "", "%t = v_mov_b32 %a row_mirror bound_ctrl:1; s2: %0:exec, s1: %f:scc = s_and_b64 %m, %0:exec; %r = v_add_u32 %t, %b"),
]
# fmt: on


@pytest.mark.parametrize("rule, target, mode, before, after", FIRES)
def test_rule_fires(rule, target, mode, before, after):
    result = opt.optimise(source(before, target, mode))
    assert result.fired[rule]
    assert body_of(result.source.after) == after
    assert [r.verdict for r in check(result.source, Settings(waves=256))] == [Verdict.PROVED]


def test_every_rule_is_seen_to_fire():
    assert {rule for rule, *_ in FIRES} == {rule.name for rule in opt.RULES}


@pytest.mark.parametrize("target, mode, body", STAYS)
def test_program_is_left_alone(target, mode, body):
    result = opt.optimise(source(body, target, mode))
    assert not result.fired
    assert result.source.after == result.source.before


def test_folding_dpp_across_a_change_of_exec_would_be_wrong():
    target, _, body = STAYS[-1]
    folded = source(body.replace("%t, %b", "%a, %b row_mirror bound_ctrl:1"), target).before
    assert check(ir.Source(source(body, target).before, folded, source(body, target).targets))[0].verdict == "refuted"


def test_dead_code_goes_but_effects_and_a_fragments_results_stay():
    text = "%d = v_not_b32 %a; %e = v_not_b32 %d; %t = v_not_b32 %b; ds_write_b32 %a, %t; %r = v_bfrev_b32 %c"
    assert body_of(opt.optimise(source(text, "gfx9")).source.after) == text.partition("%d; ")[2]
    fragment = ir.parse(".target gfx9\n%t = v_add_f32 %a, %b\n%r = v_mul_f32 2.0, %t")
    assert [format_instruction(i) for i in opt.optimise(fragment).source.after.instructions()] == [
        "v1: %r = v_add_f32 %a, %b *2"
    ]


def test_rules_that_undo_each_other_are_stopped():
    @opt.rule
    def commute():
        yield opt.rewrite("%r = v_and_b32 %a, %b => %r = v_and_b32 %b, %a")

    @opt.rule
    def grow():
        yield opt.rewrite("%r = v_not_b32 %a => %t = v_not_b32 %a; %u = v_not_b32 %t; %r = v_not_b32 %u")

    for rule in (commute, grow):
        result = opt.optimise(source("%t = v_not_b32 %a; %r = v_and_b32 %t, %b", "gfx9"), [rule])
        assert not result.settled
        assert check(result.source, Settings(waves=16))[0].verdict == Verdict.PROVED


@pytest.mark.parametrize(
    "text, guards",
    [
        ("%r = v_mul_f32 1.0, %a => %r = v_max_f32 %a, %a", [opt.when("signed", lambda c: c.has_sign_modifiers("a"))]),
        ("%t = v_rcp_f32 %a; %r = v_mul_f32 1.0, %t ... => %r = v_rcp_f32 %a ...", []),
        ("%r = v_add_u32 %a, %b => %r = v_sub_u32 %a, %b", [opt.when("mode", lambda c: c.rounding(64) == "tz")]),
        ("%r = v_mul_f32 %a, %b => %r = v_fma_f32 %a, %b, -0", []),
    ],
    ids=[
        "only with a modifier",
        "only with omod where denormals are kept",
        "only in a mode it ignores",
        "only rounding down",
    ],
)
def test_a_rule_that_is_wrong_in_one_corner_is_refuted(text, guards):
    rule = opt.Rule("wrong", "", lambda: [opt.rewrite(text, *guards)])
    assert prove(rule).verdict == Verdict.REFUTED


def test_a_rule_that_no_case_admits_is_vacuous():
    never = opt.rewrite("%r = v_not_b32 %a => %r = v_mov_b32 %a", opt.when("never", lambda case: False))
    assert prove(opt.Rule("never", "", lambda: [never])).verdict == Verdict.VACUOUS


@pytest.mark.parametrize("seed", range(4))
def test_rules_compose(seed):
    steps = [
        "v_add_f32 {0}, {1}", "v_mul_f32 {0}, {1}", "v_sub_f32 {0}, {1}", "v_min_f32 {0}, {1}", "v_max_f32 {1}, -{0}",
        "v_mul_f32 2.0, {0}", "v_med3_f32 0, 1.0, {0}", "v_mov_b32 {0} row_ror:3 bound_ctrl:1", "nir_fsat_f32 {0}",
        "nir_fmid3_f32 {0}, 0, 1.0", "nir_fmin3_f32 {0}, {1}, %c", "nir_fmax_f32 {0}, {1}",
    ]  # fmt: skip
    rng, fired = random.Random(seed), 0
    for _ in range(10):
        names = ["%a", "%t1", "%t2", "%t3", "%r"]
        body = [f"{new} = {rng.choice(steps).format(old, rng.choice(('%b', '%c')))}" for old, new in pairwise(names)]
        result = opt.optimise(
            source("; ".join(body), rng.choice(("gfx8", "gfx9", "gfx10.3", "gfx11")), rng.choice(("", MUST_FLUSH)))
        )
        fired += result.fired.total()
        pair = result.source
        assert not lint(ir.Source(pair.after, None, pair.targets))
        assert check(pair, Settings(method="test", waves=64))[0].verdict == Verdict.TESTED, ir.format_source(pair)
    assert fired > 10
