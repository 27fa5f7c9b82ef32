"""Wrong machine code that was once proved, as edits to the disassembly of real logs."""

import re
from pathlib import Path

import pytest

from ir.aco.reader import Overrides, parse
from ir.logs.sources import read_sources
from ir.machine.coherence import lost_scopes
from ir.machine.endings import broken_endings
from ir.machine.lift import paired
from ir.machine.waits.workgroup import Workgroup
from tests.ir.machine.snippets import read
from verify.checker import check
from verify.kernel.certificate import MismatchError
from verify.kernel.fragments import machine_for
from verify.results import Outcome
from verify.routes.shaders import attempt_proof
from verify.settings import Settings

LOGS = Path(__file__).parent / "logs"


def code(*instructions):
    """The text decides what an instruction is, so any word will do."""
    return "\n".join(x if x.endswith(":") else f"\t{x} ; bf800000" for x in instructions)


def edited(tmp_path, log, pattern, new):
    head, mark, rest = (LOGS / f"{log}.26.2.log").read_text().partition("disasm:")
    rest, count = re.subn(pattern, new, rest, count=1)
    assert count
    (path := tmp_path / "edited.log").write_text(head + mark + rest)
    (source,) = read_sources(str(path), Overrides(["navi21"], span="asm"))
    return source


def attempt(*edit):
    source = edited(*edit)
    return attempt_proof(source, machine_for(source, source.targets[0]), Settings(timeout=0.1))[0]


def checked(*edit):
    (result,) = check(edited(*edit), Settings())
    return result


@pytest.mark.parametrize(
    ("pattern", "new", "verdict"),
    [
        ("off done vm", "off done", "REFUTED"),
        ("off done vm", "off vm", "REFUTED"),
        ("v0 done vm", "v0 done", "REFUTED"),
        ("BB13:", code("BB13:", "s_code_end"), "REFUTED"),
        ("s_mov_b32 s4, 0 .*", code("s_mov_b32 ttmp3, 0", "s_mov_b32 s4, ttmp3"), "UNSUPPORTED"),
    ],
)
def test_exits_padding_and_reserved_registers(tmp_path, pattern, new, verdict):
    assert checked(tmp_path, "march", pattern, new).verdict.name == verdict


def test_an_early_exit_keeps_the_pixels_in_exec(tmp_path):
    end = ("exp null off, off, off, off done vm", "s_endpgm")
    for mask, verdict in (("exec", "PROVED"), ("vcc", "REFUTED")):
        test = ("v_cmp_lt_f32_e32 vcc, 0.5, v0", f"s_andn2_b64 {mask}, exec, vcc", "s_cbranch_scc0 BB1")
        new = code(*test, f"s_mov_b64 exec, {mask}", *end, "BB1:", *end)
        assert checked(tmp_path, "depth_only", r"(?s)v_cmpx.*", new + "\n").verdict.name == verdict


def test_an_interpolation_depends_on_the_rounding_mode(tmp_path):
    for mode in (0, 3):
        outcome = attempt(tmp_path, "depth_only", "BB0:", code("BB0:", f"s_round_mode {mode}"))
        assert isinstance(outcome, MismatchError if mode else Outcome)


@pytest.mark.parametrize("load", ["global_load_dword v9, v[4:5], off", "s_load_dword s30, s[2:3], null"])
def test_a_load_whose_result_is_unused_may_fault(tmp_path, load):
    assert "and fault" in str(attempt(tmp_path, "march", "BB13:", code("BB13:", load)))


def test_a_jump_into_the_middle_of_a_loop_is_read(tmp_path):
    assert edited(tmp_path, "march", "s_branch BB1 ", "s_branch BB12 ").after


@pytest.mark.parametrize(("scope", "lost"), [("CU", 1), ("SE", 1), ("DEV", 0), ("SYS", 0)])
def test_an_access_keeps_its_scope(scope, lost):
    before = parse(".target gfx12\nv1: %r = global_load_dword %a, s2: undef device").before
    machine = read(code(f"global_load_b32 v0, v[0:1], off scope:SCOPE_{scope}"), "gfx1201")
    assert len(list(lost_scopes(before, machine))) == lost


def test_only_a_workgroup_of_one_wave_needs_no_s_barrier():
    barrier = "p_barrier storage:shared semantics:acquire,release scope:workgroup exec_scope:workgroup"
    source, machine = parse(f".target navi21\n{barrier}\ns_endpgm"), read(code("s_endpgm"), "navi21")
    for several in (False, True, None):
        pair = paired(source, machine, Workgroup(several))
        assert (check(pair, Settings())[0].verdict.name == "PROVED") == (several is False)


def test_no_vgpr_is_used_once_they_are_given_up():
    store, release = "global_store_b32 v0, v1, s[0:1]", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
    for order, paths in (((store, "s_nop 0", release), []), ((release, "s_nop 0", store), [(0, 1, 2)])):
        assert [x.path for x in broken_endings(read(code(*order, "s_endpgm"), "navi31"), False)] == paths
