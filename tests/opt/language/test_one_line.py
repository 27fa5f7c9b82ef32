"""Rules in one line, as commit titles spell them."""

import pytest

import ir
import opt
from ir import InputError
from tests.commands import records, wavecheck
from verify import Verdict, prove

BFI = "v_and_b32(a, v_not_b32(b)) -> v_bfi_b32(b, 0, a)"
ZERO, OMOD = "mul(0, a) -> 0", "mul(mul(2.0, a), b) -> mul(a, b) *2"
ONE_MODE = "gfx12, denorm32=flush, round32=ne"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (BFI, "%t1 = v_not_b32 %b; %r = v_and_b32 %a, %t1 => %r = v_bfi_b32 %b, 0, %a"),
        (
            "/* or(a, not(b)) => bfi(b, a, -1) */",
            "%t1 = v_not_b32 %b; %r = v_or_b32 %a, %t1 => %r = v_bfi_b32 %b, %a, -1",
        ),
        ("aco: optimize v_and(r, r) -> r", "%result = v_and_b32 %r, %r => v1: %result = p_parallelcopy %r"),
        ("mul(a, 3.0) -> mul(neg(abs(a)), -0.0)", "%r = v_mul_f32 %a, 0x40400000 => %r = v_mul_f32 -|%a|, -0"),
        (
            "min(a, v_max_i16(a, b)) -> a",
            "%t1 = v_max_i16 %a, %b; %r = v_min_i16 %a, %t1 => v2b: %r = p_extract_vector %a, 0",
        ),
        ("sub(a, not(b)) -> 0", "%t1 = v_not_b32 %b; %r = v_sub_u32 %a, %t1 => v1: %r = p_parallelcopy 0"),
        ("add(a, b) -> clamp(add(b, a) * 2.0)", "%r = v_add_f32 %a, %b => %r = v_add_f32 %b, %a *2 clamp"),
        ("v_mul_f16(-1.0, a) -> -a", "%r = v_mul_f16 -1.0, %a => v2b: %r = v_xor_b32 0x8000, %a"),
        ("add(a, -b) -> sub(a, b)", "v1: %t1 = p_parallelcopy %b; %r = v_add_f32 %a, -%t1 => %r = v_sub_f32 %a, %b"),
        ("s_add_u32(a, #b) -> s_sub_u32(a, -b)", "%r, %t1 = s_add_u32 %a, $b => %r, %t2 = s_sub_u32 %a, $(-($b))"),
        ("%r = v_or_b32 %a, %a => %r = v_mov_b32 %a", "%r = v_or_b32 %a, %a => %r = v_mov_b32 %a"),
    ],
)
def test_how_a_line_is_read(line, text):
    assert list(map(str, opt.parse_rule(line).rewrites)) == [text]


def test_braces_make_a_family_and_equal_ones_vary_together():
    rule = opt.parse_rule("v_{min,max}_[iu]32(a, b) -> v_{min,max}_[iu]32(b, a)")
    assert len(rule.rewrites) == 4
    assert str(rule.rewrites[-1]) == "%r = v_max_u32 %a, %b => %r = v_max_u32 %b, %a"


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("aco: optimize v_and(a, v_subbrev_co(0, 0, vcc)) -> v_cndmask(0, a, vcc)", "proved"),
        ("v_and(a, not(b)) -> v_bfi_b32(a, 0, b)", "refuted"),
        ("s_and(exec, s_not(v_cmp_lt_u32(a, b))) -> v_cmp_ge_u32(a, b)", "proved"),
        ("s_not(v_cmp_lt_u32(a, b)) -> v_cmp_ge_u32(a, b)", "refuted"),
        ("v_bfe_u32(a, 0, n) -> v_and((1 << n) - 1, a)", "refuted"),
        ("v_bfe_u32(a, 0, n) -> v_and((1 << n) - 1, a) if n < 32", "proved"),
        ("v_min_u32(v_max_u32(a, lo), hi) -> v_med3_u32(a, lo, hi)", "refuted"),
        ("v_min_u32(v_max_u32(a, lo), hi) -> v_med3_u32(a, lo, hi) if ordered(lo, hi)", "proved"),
        ("mul(1.0, a) -> a if denorm32=keep", "proved"),
        ("mul(1.0, a) -> a if denorm32 != keep", "refuted"),
        ("mul(1.0, max(a, b)) -> max(a, b) if denorm32=flush|keep, round32=ne and gfx9+", "proved"),
        ("gfx8: mul(1.0, max(a, b)) -> max(a, b) if denorm32=flush", "refuted"),
        ("add(mul(a, b), c) -> fma(a, b, c) if !precise, round32=ne, gfx12", "proved"),
        ("v_xor(a, not(b)) -> v_xnor(a, b) if gfx < gfx10", "vacuous"),
        (f"{ZERO} if !(SzInfNaNPreserve), {ONE_MODE}", "proved"),
        (f"{ZERO} if preserve_signed_zero_inf_nan32=0, {ONE_MODE}", "proved"),
        (f"{ZERO} if InfPreserve=0, NaNPreserve=0, {ONE_MODE}", "refuted"),
        (f"{ZERO} if !SzPreserve, !NaNPreserve, {ONE_MODE}", "proved"),
        (f"{ZERO} if !SzPreserve, !InfPreserve, {ONE_MODE}", "refuted"),
        (f"add(mul(a, b), c) -> fma(a, b, c) if !no-contract, {ONE_MODE}", "proved"),
        (f"add(mul(a, b), c) -> fma(a, b, c) if !no-reassoc, {ONE_MODE}", "refuted"),
        (f"{OMOD} if no_reassoc=0, !SzPreserve, must_flush_denorms32=0, {ONE_MODE}", "proved"),
        (f"{OMOD} if !precise, !SzPreserve, must_flush_denorms32=0, {ONE_MODE}", "refuted"),
        ("mul(1.0, max(a, b)) -> max(a, b) if denorm32=flush|keep, round32=ne, gfx9+ or denorm32=keep", "proved"),
        ("mul(1.0, max(a, b)) -> max(a, b) if denorm32=flush|keep, round32=ne, gfx8+ or denorm32=keep", "refuted"),
        ("mul(1.0, a) -> a if gfx12 or round32=ne and denorm32=keep", "refuted"),
        ("mul(1.0, a) -> a if (gfx12 || round32=ne) && denorm32=keep", "proved"),
        ("v_bfe_u32(a, 0, width) -> v_and((1 << width) - 1, a) if width == 3 or width == 40 and width < 32", "proved"),
    ],
)
def test_verdicts(line, verdict):
    assert prove(opt.parse_rule(line)).verdict == Verdict(verdict)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("v_and(a, b) -", "in a shell, put it in single quotes"),
        ("v_and(a, b) -> v_and(a, c)", "c is not on the left side"),
        ("v_and(a, b -> a", "the brackets do not match"),
        ("v_and(a, ) -> a", "an operand is missing"),
        ("v_andd(a, b) -> a", "did you mean v_and_b32?"),
        ("v_and(a) -> a", "v_and_b32 takes 2 operands, not 1"),
        ("v_and(a, -b) -> a", "neg and abs are float modifiers"),
        ("a -> v_mov(a)", "the left side must be an instruction"),
        ("mul(2, a) -> add(a, a)", "write 2.0"),
        ("mul(a, b) -> mul(a, b) clump", "unknown modifier clump"),
        ("v_add_u32(v_mul_lo_u16) -> v_mad_u32_u16", "v_mul_lo_u16 needs its operands"),
        ("v_mul_f64 + v_add_f64 -> v_fma_f64", "an instruction is written as a call"),
        ("add/sub(a, b) -> a", "a family in braces"),
        ("v_and(a, a) -> a if fast", "cannot read the condition 'fast'"),
        ("v_and(a, a) -> a if denorm32=on", "denorm32 is one of"),
        ("v_and(a, a) -> a if precise=1", "can only ask for precise=0"),
        ("mul(a, b) -> a if SzPreserve", "can only ask for SzPreserve=0, or !SzPreserve"),
        ("mul(a, b) -> a if !NanPreserved", "did you mean NaNPreserve"),
        ("mul(a, b) -> a if gfx9+ or", "cannot read the condition"),
        ("mul(a, b) -> a if " + ", ".join(["gfx9 or gfx10"] * 7), "more than 64 ways"),
        (f"mul(a, b) -> a if {'(' * 2000}gfx9{')' * 2000}", "too many brackets"),
        ("v_and(a, a) -> v_cmp_eq_u32(a, a)", "must define the same values"),
        (f"{'not(' * 2000}a{')' * 2000} -> a", "nested too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_errors(line, message):
    with pytest.raises(InputError) as error:
        opt.parse_rule(line)
    assert message in str(error.value)


def test_the_command():
    result = wavecheck("prove -j1 --json", BFI)
    assert result.exit_code == 0
    assert [(r["name"], r["verdict"], r["condition"]) for r in records(result.stdout)] == [(BFI, "proved", None)]
    result = wavecheck("prove --json", "v_and(a) -> a")
    assert (result.exit_code, records(result.stdout)[0]["error"]) == (2, "v_and_b32 takes 2 operands, not 1")


def test_a_rule_that_no_guard_mends_gets_none():
    result = wavecheck("prove -j1 --json", "v_and(a, b) -> v_or(a, b)")
    [record] = records(result.stdout)
    assert (result.exit_code, record["condition"]["guard"]) == (1, None)
    assert record["condition"]["sentence"].startswith("Fails on every generation")
    assert record["failure"]["counterexample"]


def test_opt_takes_a_line(tmp_path):
    (file := tmp_path / "x.aco").write_text(".target gfx9\n%t = v_bfrev_b32 %a\n%r = v_bfrev_b32 %t\n")
    assert "v_bfrev" not in wavecheck("opt --rules", "bfrev(bfrev(a)) -> v_mov(a)", str(file)).stdout


@pytest.mark.parametrize(
    ("head", "flags", "fires"),
    [(".mesa 26.2", "(precise)", 1), (".mesa 26.2", "(InfPreserve)", 0), (".mesa 25.0", "", 0)],
)
def test_a_rule_in_mesa_26s_flags_fires_only_where_they_mean_so_much(head, flags, fires):
    source = ir.parse(f".target gfx12\n{head}\n{flags}%r = v_mul_f32 0, %a\n")
    assert opt.optimise(source, [opt.parse_rule(f"{ZERO} if !SzInfNaNPreserve")]).fired.total() == fires


def test_an_older_mesa_can_be_named():
    rule = opt.parse_rule(f"max(min(a, 1.0), 0) -> med3(a, 0, 1.0) if !SzInfNaNPreserve, {ONE_MODE}")
    assert [prove(rule, overrides=ir.Overrides(mesa=mesa)).verdict for mesa in (None, "25.0")] == ["proved", "refuted"]


@pytest.mark.parametrize("wrapping", ["{}", "Is this right?\n\n```text\n{}```\n", "{}83 proved, 1 refuted\n"])
def test_a_failure_is_saved_and_its_report_is_read_back(tmp_path, wrapping):
    report = wavecheck("prove -j1 --save-failing", str(tmp_path / "out"), "v_and(a, not(b)) -> v_bfi(a, 0, b)").stdout
    [saved] = (tmp_path / "out").iterdir()
    assert f"saved    {saved}" in report
    (pasted := tmp_path / "pasted").write_text(wrapping.format(report))
    assert ir.load(pasted).programs == ir.load(saved).programs
    assert wavecheck("check -j1", str(pasted)).exit_code == 1
    pasted.write_text(report * 2)
    assert "a second pair is listed here" in wavecheck("check -j1", str(pasted)).output
