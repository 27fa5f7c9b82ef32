"""Wrong machine code that was once proved, as edits to the disassembly of real logs."""

import re
from pathlib import Path

import pytest

from ir.aco.reader import Overrides
from ir.logs.sources import read_sources
from ir.machine.endings import broken_endings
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
        ("BB13:", code("BB13:", "global_load_dword v9, v[4:5], off"), "UNKNOWN"),
        ("BB0:", code("BB0:", "s_load_dword s30, s[2:3], null", "s_waitcnt lgkmcnt(0)"), "UNKNOWN"),
    ],
)
def test_exits_padding_and_loads_that_may_fault(tmp_path, pattern, new, verdict):
    assert checked(tmp_path, "march", pattern, new).verdict.name == verdict


def test_an_early_exit_keeps_the_pixels_in_exec(tmp_path):
    end = ("exp null off, off, off, off done vm", "s_endpgm")
    for mask, verdict in (("exec", "PROVED"), ("vcc", "REFUTED")):
        test = ("v_cmp_lt_f32_e32 vcc, 0.5, v0", f"s_andn2_b64 {mask}, exec, vcc", "s_cbranch_scc0 BB1")
        new = code(*test, f"s_mov_b64 exec, {mask}", *end, "BB1:", *end)
        assert checked(tmp_path, "depth_only", r"(?s)v_cmpx.*", new + "\n").verdict.name == verdict


def test_an_interpolation_depends_on_the_rounding_mode(tmp_path):
    for mode in (0, 3):
        source = edited(tmp_path, "depth_only", "BB0:", code("BB0:", f"s_round_mode {mode}"))
        outcome, _ = attempt_proof(source, machine_for(source, source.targets[0]), Settings(timeout=0.1))
        assert isinstance(outcome, MismatchError if mode else Outcome)


def test_no_vgpr_is_used_once_they_are_given_up():
    store, release = "global_store_b32 v0, v1, s[0:1]", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"
    for order, paths in (((store, "s_nop 0", release), []), ((release, "s_nop 0", store), [(0, 1, 2)])):
        assert [x.path for x in broken_endings(read(code(*order, "s_endpgm"), "navi31"), False)] == paths
