"""Pairs and rules at the edges of the contract, where a checker is tempted to say `proved` or `refuted` wrongly."""

from dataclasses import dataclass

import pytest

from ir import InputError, Overrides, parse
from ir.aco.liberties import Permit
from opt.engine.optimiser import Optimised, optimise
from opt.language.declaration import Rewrite, Rule, rewrite
from opt.language.guards import needs, when
from verify import Settings, Verdict, check, prove

SETTINGS = Settings(waves=512)
ABC = "v1: %a, v1: %b, v1: %c, s2: %m"
NARROW = "s2: %saved, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec"
UNFUSED = "v1: %t = v_mul_f32 %a, %b; v1: %u = v_add_f32 %t, %c"
FUSED = "v1: %u = v_fma_f32 %a, %b, %c"
MIRROR = "row_mirror bound_ctrl:1"


def program(inputs: str, body: str) -> str:
    """Instructions are separated by `;`. With inputs, the output is %r unless `out` names others."""
    if inputs:
        body = f"{inputs} = p_startpgm; {body}" + ("" if "; out " in body else "; out 0, %r")
    return "\n".join(line.strip() for line in body.replace("; out ", "; p_unit_test ").split(";")) + "\n"


@dataclass(frozen=True)
class Case:
    inputs: str
    before: str
    after: str
    directives: str = ".target gfx10"

    def verdict(self) -> Verdict:
        sides = f".before\n{program(self.inputs, self.before)}.after\n{program(self.inputs, self.after)}"
        (result,) = check(parse(f"{self.directives}\n{sides}"), SETTINGS)
        return result.verdict


RIGHT = {
    "fusing across a narrowed exec": Case(
        ABC,
        f"v1: %t = v_mul_f32 %a, %b; {NARROW}; v1: %r = v_add_f32 %t, %c",
        f"{NARROW}; v1: %r = v_fma_f32 %a, %b, %c",
    ),
    "fusing through p_as_uniform": Case(
        "s1: %a, s1: %b, v1: %c",
        "v1: %t = v_mul_f32 %a, %b; s1: %u = p_as_uniform %t; v1: %r = v_add_f32 %u, %c",
        "v1: %r = v_fma_f32 %a, %b, %c",
    ),
    "fusing into a mix that is an add": Case(
        "v1: %a, v1: %b, v2b: %c",
        "v1: %t = v_mul_f32 %a, %b; v1: %r = v_fma_mix_f32 1.0, %t, lo(%c)",
        "v1: %r = v_fma_mix_f32 %a, %b, lo(%c)",
    ),
    "a fused value decides exec": Case(
        "v1: %a, v1: %b, v1: %c",
        f"{UNFUSED}; s2: %m = v_cmp_lt_f32 0, %u; {NARROW}; v1: %r = v_mov_b32 %a",
        f"{FUSED}; s2: %m = v_cmp_lt_f32 0, %u; {NARROW}; v1: %r = v_mov_b32 %a",
    ),
    "a fused value is read by another lane": Case(
        ABC, f"{UNFUSED}; v1: %r = v_mov_b32 %u {MIRROR}", f"{FUSED}; v1: %r = v_mov_b32 %u {MIRROR}"
    ),
    "a fused value is read by the wave": Case(
        ABC, f"{UNFUSED}; s1: %r = v_readfirstlane_b32 %u", f"{FUSED}; s1: %r = v_readfirstlane_b32 %u"
    ),
    "a renamed omod is read by another lane": Case(
        ABC,
        f"v1: %t = v_add_f32 %a, %b; v1: %u = v_mul_f32 2.0, %t; v1: %r = v_mov_b32 %u {MIRROR}",
        f"v1: %w = v_add_f32 %a, %b *2; v1: %r = v_mov_b32 %w {MIRROR}",
    ),
    "omod on a function that never gives -0": Case(
        ABC, "v1: %t = v_exp_f32 %a; v1: %r = v_mul_f32 2.0, %t", "v1: %r = v_exp_f32 %a *2"
    ),
    "SDWA keeps part of a NaN": Case(
        ABC,
        "v1: %r = v_add_f32 %a, %b dst_sel:uword0 src0_sel:dword src1_sel:dword",
        "v1: %r = v_add_f32 %b, %a dst_sel:uword0 src0_sel:dword src1_sel:dword",
        ".target gfx9",
    ),
    "a NaN stays open in the lanes that a bare register keeps": Case(
        "v1: %a:v[0], v1: %b:v[1]",
        "v1: %0:v[2] = v_add_f32 %a:v[0], %b:v[1]; v1: %0:v[2] = v_mov_b32 %a:v[0] row_shr:1; out 0, %0:v[2]",
        "v1: %0:v[2] = v_add_f32 %b:v[1], %a:v[0]; v1: %0:v[2] = v_mov_b32 %a:v[0] row_shr:1; out 0, %0:v[2]",
    ),
    "an assumption holds in the lane that is read": Case(
        ABC,
        f"v1: (nuw)%t = v_add_u32 %a, %b; v1: %r = v_mov_b32 %t {MIRROR}",
        f"v1: %t = v_add_u32 %a, %b clamp; v1: %r = v_mov_b32 %t {MIRROR}",
    ),
}

WRONG = {
    "a lane mask in a VGPR has all its bits": Case(
        "v1: %a, v1: %b",
        "s2: %m = v_cmp_lt_u32 %a, %b; s2: %n, s1: %k:scc = s_not_b64 %m; v2: %r = p_parallelcopy %n",
        "s2: %n = v_cmp_ge_u32 %a, %b; v2: %r = p_parallelcopy %n",
    ),
    "a name is not a register": Case(
        "v1: %v1:v[0]",
        "v1: %r:v[2] = v_mov_b32 %v1:v[0]; out 0, %r:v[2]",
        "v1: %r:v[2] = v_mov_b32 %v1:v[1]; out 0, %r:v[2]",
    ),
    "a bare register keeps the lanes that DPP skips": Case(
        "v1: %a:v[0]",
        "v1: %0:v[1] = v_mov_b32 0; v1: %0:v[1] = v_mov_b32 %a:v[0] row_shr:1; out 0, %0:v[1]",
        "v1: %0:v[1] = v_mov_b32 %a:v[0] row_shr:1; out 0, %0:v[1]",
    ),
    "an integer that a float write skips is no NaN": Case(
        "v1: %a:v[0]",
        "v1: %0:v[1] = v_mov_b32 -1; v1: %0:v[1] = v_floor_f32 %a:v[0] row_shr:1; out 0, %0:v[1]",
        "v1: %0:v[1] = v_mov_b32 -2; v1: %0:v[1] = v_floor_f32 %a:v[0] row_shr:1; out 0, %0:v[1]",
    ),
    "a lane mask is an output in an SGPR and in a VGPR": Case(
        "v1: %a, v1: %b",
        "s1: %r = v_cmp_lt_u32 %a, %b",
        "s1: %m = v_cmp_lt_u32 %a, %b; s1: %n, s1: %k:scc = s_orn2_b32 %m, %0:exec_lo; v1: %r = v_mov_b32 %n",
        ".target gfx10\n.wave 32",
    ),
    "one choice serves an output and the exec of another": Case(
        "v1: %a, v1: %b",
        f"v1: %u = v_mul_f32 1.0, %a; out 0, %u; s2: %m = v_cmp_lg_u32 0, %u; {NARROW};"
        "v1: %r = v_mov_b32 %b; out 1, %r",
        f"v1: %u = v_mul_f32 1.0, %a; out 0, %a; s2: %m = v_cmp_lg_u32 0, %u; {NARROW};"
        "v1: %r = v_mov_b32 %b; out 1, %r",
        ".target gfx10\n.mode preserve_signed_zero_inf_nan32=1",
    ),
    "one choice serves two outputs": Case(
        ABC,
        f"{UNFUSED}; out 0, %u; out 1, %u",
        f"{UNFUSED}; v1: %f = v_fma_f32 %a, %b, %c; out 0, %u; out 1, %f",
    ),
    "one choice serves two lanes": Case(
        ABC,
        f"{UNFUSED}; v1: %d = v_mov_b32 %u {MIRROR}; out 0, %u; out 1, %d",
        f"{UNFUSED}; v1: %f = v_fma_f32 %a, %b, %c; v1: %d = v_mov_b32 %f {MIRROR}; out 0, %u; out 1, %d",
        ".target gfx10\n.wave 32\n.mode must_flush_denorms32=1 preserve_signed_zero_inf_nan32=1",
    ),
    "an undefined operand is not an undefined result": Case(
        ABC, "v1: %t = v_mov_b32 %a row_shr:1; v1: %r = v_and_b32 %t, %b", "v1: %r = v_and_b32 %a, %b row_shr:1"
    ),
    "an assumption is only for the outputs that depend on it": Case(
        ABC,
        "v1: (nuw)%t = v_add_u32 %a, %b; v1: %u = v_add_u32 %a, %b; v1: %r = v_max_u32 %u, %a; out 0, %t; out 1, %r",
        "v1: %r = v_add_u32 %a, %b; out 0, %r; out 1, %r",
    ),
    "an assumption needs a lane that executes it": Case(
        "s1: %a, s1: %b, v1: %c, s2: %m",
        f"{NARROW}; v1: (nuw)%t = v_add_u32 %a, %b; s2: %0:exec = s_mov_b64 %saved; v1: %r = v_cndmask_b32 %c, %t, %m",
        "v1: %t, s2: %y = v_add_co_u32_e64 %a, %b; v1: %q = v_cndmask_b32 %c, %t, %m; v1: %r = v_cndmask_b32 %q, 0, %y",
    ),
    "only before may take p_as_uniform for a copy": Case(
        ABC, "v1: %r = v_mov_b32 %a", "s1: %s = p_as_uniform %a; v1: %r = v_mov_b32 %s"
    ),
    "an add does not fuse through a saturate": Case(
        ABC,
        "v1: %t = v_mul_f32 %a, %b; v1: %s = v_med3_f32 0, 1.0, %t; v1: %r = v_add_f32 %s, %c",
        "v1: %r = v_fma_f32 %a, %b, %c",
    ),
    "a fragment's value counts though its register is reused": Case(
        "",
        "v1: %x:v[2] = v_not_b32 %a:v[0]; v1: %y:v[2] = v_bfrev_b32 %a:v[0]",
        "v1: %x:v[2] = v_mov_b32 %a:v[0]; v1: %y:v[2] = v_bfrev_b32 %a:v[0]",
    ),
    "a fragment's value counts on the lanes that defined it": Case(
        "",
        "v1: %r = v_not_b32 %a; s2: %0:exec = s_mov_b64 1",
        "v1: %r = v_not_b32 %a quad_perm:[0,1,2,3] row_mask:0x1; s2: %0:exec = s_mov_b64 1",
    ),
}

LOAD = "buffer_load_ushort %d:s[0-3], %p:v[2], 0 offen"
PACK = "v2b: %x:v[0][0:16] = v_cvt_sr_fp8_f32 %a:v[1], %a:v[1]; out 0, %x:v[0][0:16]; out 1, %h:v[0][16:32]"
NEVER = {
    "a conversion may keep the other half of its register": (
        Verdict.PROVED,
        Case(
            "v1: %a:v[1]",
            f"v2b: %h:v[0][16:32] = p_parallelcopy 1; {PACK}",
            f"v2b: %h:v[0][16:32] = p_parallelcopy 2; {PACK}",
            ".target gfx12",
        ),
    ),
    "a load overwrites the other half of its register": (
        Verdict.PROVED,
        Case(
            "v2b: %h:v[0][16:32], v1: %p:v[2], s4: %d:s[0-3]",
            f"v2b: %x:v[1][0:16] = {LOAD}; out 0, %x:v[1][0:16]; out 1, %h:v[0][16:32]",
            f"v2b: %x:v[0][0:16] = {LOAD}; out 0, %x:v[0][0:16]; out 1, %h:v[0][16:32]",
        ),
    ),
    "a load leaves the inactive lanes of a bare register": (
        Verdict.PROVED,
        Case(
            "v1: %p:v[2], s4: %d:s[0-3], s2: %m:s[4-5]",
            f"v1: %0:v[1] = v_mov_b32 0; s2: %0:exec = s_mov_b64 %m:s[4-5]; v1: %0:v[1] = {LOAD};"
            "s2: %0:exec = s_mov_b64 -1; out 0, %0:v[1]",
            f"s2: %0:exec = s_mov_b64 %m:s[4-5]; v1: %0:v[1] = {LOAD}; s2: %0:exec = s_mov_b64 -1; out 0, %0:v[1]",
        ),
    ),
    "a value that feeds a load may still be fused": (
        Verdict.REFUTED,
        Case(
            "v1: %a, v1: %b, v1: %c, s4: %d",
            f"{UNFUSED}; v1: %l = buffer_load_dword %d, %u, 0 offen; out 0, %l; out 1, %u",
            f"{FUSED}; v1: %l = buffer_load_dword %d, %u, 0 offen; out 0, %l; out 1, %u",
        ),
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_pair_is_proved(name: str) -> None:
    assert RIGHT[name].verdict() == Verdict.PROVED


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_pair_is_refuted(name: str) -> None:
    assert WRONG[name].verdict() == Verdict.REFUTED


def test_an_undefined_lane_has_one_value() -> None:
    """The kernel knows that. The interpreter marks each output as loose, so it cannot show the difference."""
    before = "v1: %t = v_mov_b32 %a row_shr:1; out 0, %t; out 1, %t"
    after = "v1: %t = v_mov_b32 %a row_shr:1; v1: %u = v_mov_b32 %a row_shr:1; out 0, %t; out 1, %u"
    assert Case(ABC, before, after).verdict() == Verdict.UNKNOWN


@pytest.mark.parametrize("name", NEVER)
def test_what_is_not_modelled_gives_no_wrong_verdict(name: str) -> None:
    wrong, case = NEVER[name]
    assert case.verdict() != wrong


# Each rewrite would break the program beside it: a target, a mode, and instructions over %a, %b and %wide.
RISKY_RULES: dict[str, tuple[Rewrite, str, str, str]] = {
    "a claim in the pattern": (
        rewrite("%t = v_add_u32 %a, %b; %r = v_and_b32 0xffff, (is16bit)%t => %r = v_add_u32 %a, %b"),
        "gfx9",
        "denorm32=flush",
        "v1: %t = v_add_u32 %a, %b; v1: %r = v_and_b32 0xffff, %t",
    ),
    "a negation moved across a directed rounding": (
        rewrite("%t = v_cvt_f32_f64 %a; %r = v_add_f32 ~%t, %c => %u = v_cvt_f32_f64 ~%a; %r = v_sub_f32 %u, -%c"),
        "gfx10",
        "round32=pi",
        "v1: %t = v_cvt_f32_f64 %wide; v1: %r = v_add_f32 -%t, %b",
    ),
    "an omod moved to an opcode on which it always acts": (
        rewrite("%t = v_rcp_f32 %a; %r = v_mul_f32 1.0, %t ... => %r = v_rcp_f32 %a ..."),
        "gfx10",
        "denorm32=keep",
        "v1: %t = v_rcp_f32 %a; v1: %r = v_mul_f32 1.0, %t *2",
    ),
    "a guard that admits only modified operands": (
        rewrite(
            "%r = v_mul_f32 1.0, %a => %r = v_max_f32 %a, %a", when("modified", lambda c: c.has_sign_modifiers("a"))
        ),
        "gfx8",
        "must_flush_denorms32=1",
        "v1: %r = v_mul_f32 1.0, -%a",
    ),
    "undefined lanes that another reader sees": (
        rewrite("%t = v_mov_b32 %a row_shr:1; %r = v_mov_b32 %t => %r = v_mov_b32 %a row_shr:1 bound_ctrl:1"),
        "gfx9",
        "denorm32=flush",
        "v1: %t = v_mov_b32 %a row_shr:1; v1: %r = v_mov_b32 %t; out 0, %r; out 1, %t",
    ),
    "a liberty of the operands' width": (
        rewrite(
            "%r = v_fma_mixlo_f16 0, %a, 1.0 => %r = v_cvt_f16_f32 1.0",
            needs(Permit.ZERO_PRODUCT, "%r"),
            when("one mode", lambda c: c.denorm(32) == "flush" and c.rounding(32) == c.rounding(16) == "ne"),
        ),
        "gfx10",
        "preserve_signed_zero_inf_nan32=1",
        "v2b: %r = v_fma_mixlo_f16 0, %a, 1.0",
    ),
    "a result that is defined on inactive lanes": (
        rewrite("%t = v_readlane_b32_e64 %a, 3; %r = v_writelane_b32_e64 %t, 3, %a => %r = v_mov_b32 %a"),
        "gfx9",
        "denorm32=flush",
        "s1: %t = v_readlane_b32_e64 %a, 3; v1: %w = v_writelane_b32_e64 %t, 3, %a; s1: %r = v_readlane_b32_e64 %w, 3",
    ),
}


REFUSED = {"a claim in the pattern": "has no flags", "a result that is defined on inactive lanes": "cannot use"}
LEFT_ALONE = ("undefined lanes that another reader sees", "a liberty of the operands' width")


def applied(name: str) -> tuple[Verdict, Optimised]:
    """The rule's verdict, and what it makes of its program."""
    risky, target, mode, body = RISKY_RULES[name]
    rule = Rule("risky", name, lambda: [risky])
    source = parse(f".target {target}\n.mode {mode}\n{program('v1: %a, v1: %b, v2: %wide', body)}")
    return prove(rule, SETTINGS, Overrides(targets=("gfx12", target))).verdict, optimise(source, [rule])


@pytest.mark.parametrize("name", REFUSED)
def test_a_rule_whose_proof_would_not_cover_its_use_is_refused(name: str) -> None:
    with pytest.raises(InputError, match=REFUSED[name]):
        RISKY_RULES[name][0].pattern(64)


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_a_proved_rule_leaves_alone_a_program_that_it_would_break(name: str) -> None:
    verdict, optimised = applied(name)
    assert (verdict, optimised.fired) == (Verdict.PROVED, {})


@pytest.mark.parametrize("name", [name for name in RISKY_RULES if name not in (*REFUSED, *LEFT_ALONE)])
def test_a_rule_that_breaks_a_program_is_refuted(name: str) -> None:
    verdict, optimised = applied(name)
    assert (verdict, check(optimised.source, SETTINGS)[0].verdict) == (Verdict.REFUTED, Verdict.REFUTED)
