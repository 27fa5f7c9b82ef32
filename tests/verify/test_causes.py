"""Every undecided result has a cause and a next step. Each cause is seen on a real pair, through the command."""

import html
import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ir.aco.printer import format_source
from tests import logs
from tests.commands import records, wavecheck
from tests.pairs import block, pair
from tests.shared import ROOT
from verify import Settings, Verdict
from verify.causes import Cause
from verify.cli import common
from verify.results import Obligation


def aco(before, after):
    start = "v1: %a, v1: %b, s4: %d, s1: %n = p_startpgm"
    return format_source(pair(before.replace("START", start), after))


def computing(before, after):
    return aco(f"START; {before}; p_unit_test 0, %r", {before: after})


def log(before, after):
    selected = logs.dump("Instruction Selection", f"{before};p_unit_test 0, %4")
    return selected + logs.dump("RA", f"{after};p_unit_test 0, %4:v[0]")


STORE = "buffer_store_dword %d, %a, 0, %b offen storage:buffer"
BARRIER = "; p_barrier storage:buffer semantics:release scope:device"
ADD = computing("%r = v_add_u32 %a, %b", "%r = v_add_u32 %b, %a")
HARD = computing(
    "%r = v_mul_lo_u32 %a, %b",
    "%o = v_or_b32 %a, %b; %m = v_and_b32 %a, %b; %x = v_xor_b32 %a, %m; %y = v_xor_b32 %b, %m; "
    "%t = v_mul_lo_u32 %o, %m; %u = v_mul_lo_u32 %x, %y; %r = v_add_u32 %t, %u",
)
FOREVER = (
    f"{block(0)}; START; p_branch; {block(1, (0, 1), kind='loop-header')}; s1: %c:scc = s_cmp_eq_u32 %n, %n; "
    f"p_cbranch_z %c:scc BB2, BB1; {block(2, (1,), kind='loop-exit')}; p_unit_test 0, %a"
)
NEVER = "START; %x = v_or_b32 0x80000000, %a; (nuw)%r = v_add_u32 %x, %x; p_unit_test 0, %r"
ZERO = "START; %z = v_mov_b32 0; ds_write_b32 %a, %z; v1: %l = ds_read_b32 %a; %r = v_add_u32 %l, %b; p_unit_test 0, %r"
SHIFTED = "%r = v_mov_b32 %a row_shr:1"
DOUBLED = log(
    " v2b: %3 = v_add_f16 %1, %2; v2b: %5 = v_mul_f16 2.0, %3; v1: %4 = v_cvt_f32_f16 %5",
    " v2b: %5:v[0][0:16] = v_add_f16 %1:v[0], %2:v[1] *2; v1: %4:v[0] = v_cvt_f32_f16 %5:v[0][0:16]",
)
UNENDING = logs.shader().replace("s_endpgm    ; bf810000", "s_setpc_b64 s[0:1]    ; be802000")
WRITES = logs.dump("Instruction Selection", "ds_write_b32 %1, %2") + logs.dump("RA", "ds_write_b32 %1:v[0], %2:v[1]")
HAZARD = WRITES + logs.DISASSEMBLY.replace(
    "v_mov_b32_e32 v0, v1    ; 7e000301",
    "ds_write_b32 v0, v1    ; d8340000 00000100\n\ts_and_saveexec_b64 s[0:1], exec    ; be80247e",
)

# The verdict, some words of the detail, the flags, and the file.
CASES = {
    Cause.NO_MODEL: ("unsupported", "no model of buffer_store_dword with lds", "",
                     aco(f"START; {STORE}", {"offen": "offen lds"})),
    Cause.NO_PROOF_MODEL: ("unsupported", "the prover has no model of a p_constaddr", "",
                           aco(f"START; {STORE}; v2: %q = p_constaddr 0", {})),
    Cause.ILLEGAL: ("unsupported", "v_add3_u32, which gfx8 lacks", "--target gfx8",
                    computing("%r = v_mov_b32 %a", "%r = v_add3_u32 %a, 0, 0")),
    Cause.NO_TRANSLATION: ("unsupported", "another part of the shader", "--target navi21 --span asm", UNENDING),
    Cause.UNSETTLED_RULE: ("unknown", "overwrites exec", "--target navi10 --span asm", HAZARD),
    Cause.MISSING_SETTING: ("unknown", "default float mode", "--target navi21", DOUBLED),
    Cause.REORDERED: ("unknown", "different barriers", "", aco(f"START; {STORE}{BARRIER}", {BARRIER: ""})),
    Cause.LOCAL_DIFFERENCE: ("unknown", "may differ", "", aco(ZERO, {"v_add_u32": "v_xor_b32"})),
    # Three times an undefined lane can be anything, but the search does not divide by three.
    Cause.SUSPECT: ("unknown", "no one choice", "",
                    computing("%t = v_mov_b32 %a row_shr:1; %r = v_mul_lo_u32 3, %t",
                              "%t = v_mul_lo_u32 3, %a; %r = v_mov_b32 %t row_shr:1")),
    Cause.APPROXIMATION: ("unknown", "approximate instruction", "",
                          computing("%r = v_rcp_f32 %a", "%r = v_rcp_iflag_f32 %a")),
    Cause.ENDLESS_LOOP: ("unknown", "no wave ran to its end", "--method test", aco(FOREVER, {})),
    Cause.NOT_REACHED: ("unknown", "no test reached an output", "",
                        aco(f"{NEVER}; ds_write_b32 %r, %r", {"%x, %x": "0, %x"})),
    Cause.NOTHING_COMPARED: ("vacuous", "meets its assumptions", "", aco(NEVER, {})),
    Cause.CERTIFICATE: ("unknown", "no certificate was accepted", "--proof .", ADD),
    Cause.UNCONFIRMED: ("unknown", "could not confirm", "",
                        aco(f"START; {SHIFTED}; p_unit_test 0, %r; p_unit_test 1, %r",
                            {"p_unit_test 1, %r": f"{SHIFTED.replace('%r', '%s')}; p_unit_test 1, %s"})),
    Cause.NO_MATCH: ("tested", "no counterpart in after", "", aco(f"START; {STORE}; {STORE}", {f"{STORE}; ": ""})),
    Cause.SOLVER_LIMIT: ("tested", "gave no answer", "--timeout 0.3 --solver z3", HARD),
    Cause.TIME_LIMIT: ("unknown", "the time ran out", "--time-limit 1e-9", HARD),
    Cause.NOT_ASKED: ("tested", "no proof was asked for", "--method test", ADD),
}  # fmt: skip
RULES = [
    (Cause.NOT_ASKED, "--method test --target gfx9", "v_add_u32(a, b) -> v_add_u32(b, a)"),
    (Cause.NO_CASES, "--target gfx8", "v_mov_b32(a) -> v_add3_u32(a, 0, 0)"),
    (Cause.NOT_ASKED, "--method test", "(('iadd', 'a@8', 0), a)"),
    (Cause.NO_RULE_MODEL, "", "(('fsin_agx', a), a)"),
    (Cause.INEXACT, "--mode denorm32=flush", "(('~fadd', ('fadd', 'a@32', b), ('fneg', b)), a)"),
]


def test_no_cause_lacks_an_example():
    assert {*CASES, *(cause for cause, *_ in RULES)} == set(Cause)


@pytest.mark.parametrize("cause", CASES)
def test_a_real_result_gives_its_cause_and_step_in_every_report(cause, tmp_path, monkeypatch):
    verdict, words, flags, text = CASES[cause]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(common, "Settings", partial(Settings, waves=32))
    Path("input").write_text(text)
    [found] = records(wavecheck(f"check input -j1 --json --html out.html --junit out.xml {flags}").stdout)
    assert (found["verdict"], found["cause"], found["next_step"]) == (verdict, cause, cause.next_step)
    assert any(words in output["detail"] for output in found["outputs"])
    assert cause.next_step in html.unescape(Path("out.html").read_text())
    assert cause.next_step in ElementTree.parse("out.xml").findtext(".//system-out")


@pytest.mark.parametrize("verdict", Verdict)
def test_an_obligation_has_a_cause_just_if_it_is_undecided(verdict):
    is_decided = verdict in (Verdict.PROVED, Verdict.REFUTED)
    assert (Obligation("0", verdict).cause is None) == is_decided
    assert Obligation("0", verdict, cause=Cause.TIME_LIMIT).cause == (None if is_decided else Cause.TIME_LIMIT)


@pytest.mark.parametrize("folder", ["right/omod.aco", "wrong/omod_keeps_denormals.aco"])
def test_a_decided_result_has_no_step(folder):
    [found] = records(wavecheck("check -j1 --json", str(ROOT / "examples" / folder)).stdout)
    assert (found["cause"], found["next_step"]) == (None, None)


@pytest.mark.parametrize(("cause", "flags", "rule"), RULES)
def test_an_undecided_rule_gives_its_cause_and_step(cause, flags, rule):
    [found] = records(wavecheck(f"prove -j1 --json {flags}", rule).stdout)
    assert (found["cause"], found["next_step"]) == (cause, cause.next_step)
    assert f"  next     {cause.next_step}" in wavecheck(f"prove -j1 {flags}", rule).stdout


def test_the_steps_name_flags_that_exist():
    named = {flag for cause in Cause for flag in re.findall(r"--[\w-]+", cause.next_step)}
    assert named and named <= set(re.findall(r"--[\w-]+", wavecheck("check --help").stdout))


def test_the_manual_lists_each_cause_and_its_example_is_current(monkeypatch):
    monkeypatch.chdir(ROOT)
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    assert [cause for cause in Cause if f"| `{cause}` | {cause.meaning} |" not in manual] == []
    command, shown = re.search(r"\$ wavecheck (check examples/approximate.aco)\n(.*?)```", manual, re.S).groups()
    assert wavecheck(command).stdout == shown
