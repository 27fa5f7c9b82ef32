"""`--span asm`, on what Mesa 26 makes of small shaders, as it stands and with a fault put in."""

import re
from pathlib import Path

import pytest

from benchmarks.machine_mutants import run, shaders_in
from ir import Overrides, read_sources
from ir.isa.target import parse_target
from tests.commands import records, wavecheck
from tests.emu.interpreter.lavapipe.shaders import FRAME
from tests.radv import build_of, compiled
from verify import Settings, check
from verify.radv.driver.capture import Compiler, capture

MARCH = Path(__file__).with_name("logs") / "march.26.2.log"
KERNEL_ALONE = Settings(method="prove", cross_check=False, timeout=1)
TYPES = FRAME.replace("layout(local", "#extension GL_EXT_shader_explicit_arithmetic_types : enable\nlayout(local", 1)
BLEND = """#version 450
layout(location = 0) in vec4 v;
layout(location = 0, index = 0) out vec4 first;
layout(location = 0, index = 1) out vec4 second;
void main() { first = v * v; second = v.wzyx; }
"""
SWAP = "for (uint k = 0; k < a[99]; k++) { %s t = p; p = q; q = t; b[32 + k] = p; } r = uint(p) * 3 + uint(q);"
LOWERED = {
    "swap by xor": ("polaris10", 64, "uint p = x, q = y;" + SWAP % "uint", r"v_xor_b32", "v_or_b32"),
    "swap": ("navi21", 32, "uint p = x, q = y;" + SWAP % "uint", r"v_swap_b32", "v_mov_b32"),
    "bytes": (
        "navi31",
        32,
        "r = pack32(u8vec4(x >> 8, y, a[i + 7], y >> 24));",
        r"(v_perm_b32 \S+) (\S+) (\S+)",
        r"\1 \3 \2",
    ),
    "reduction": ("vega10", 64, "r = subgroupAdd(x);", "row_mirror", "row_half_mirror"),
    "identity": ("navi31", 64, "if (x > y) r = subgroupMin(x);", r"(v_cndmask_b32\S* v\d+), -1", r"\1, 0"),
    "scan": ("navi21", 32, "r = subgroupInclusiveAdd(x);", "row_shr:4", "row_shr:3"),
    "permute": ("navi31", 64, "r = subgroupShuffle(x, y & 63);", "v_permlane64_b32", "v_mov_b32"),
    "constant data": ("navi21", 64, "r = uint[](3, 1, 4, 1, 5, 9, 2, 6, 77, 1234567)[x % 10] * 65537;", "", ""),
    "two breaks": (
        "gfx1201",
        32,
        "for (;; r++) { if (x > y) { if (a[r] > x) break; } if (r > (y & 3)) break; b[32 + r] = x; }",
        r"s_cbranch_scc(\d)",
        lambda found: f"s_cbranch_scc{1 - int(found[1])}",
    ),
    "dual-source blending": ("navi31", 64, BLEND, "row_xmask:1", "row_xmask:2"),
}


def result_of(tmp_path, log, settings, chip="navi21"):
    (path := tmp_path / "shader.log").write_text(log)
    return check(next(read_sources(path, Overrides([chip], span="asm"))), settings)[0]


def with_fault(log, pattern, new, title="disasm:"):
    start = log.index(title)
    code, count = re.subn(pattern, new, log[start:], count=1)
    assert count, log[start:]
    return log[:start] + code


@pytest.mark.parametrize(("chip", "wave", "body", "pattern", "new"), LOWERED.values(), ids=LOWERED)
def test_a_lowering_is_proved_from_its_instructions(tmp_path, chip, wave, body, pattern, new):
    shader = compiled(body.encode(), "frag") if body is BLEND else compiled((TYPES % body).encode(), "comp")
    log = capture(shader, Compiler(parse_target(chip), wave, build_of("sid")), ["asm"])[0].printed
    assert result_of(tmp_path, log, Settings(), chip).verdict == "proved"
    wrong = with_fault(log, pattern, new) if pattern else with_fault(log, r"(\[000000\] )0", r"\g<1>1")
    assert result_of(tmp_path, wrong, KERNEL_ALONE, chip).verdict != "proved"


@pytest.mark.parametrize(
    ("pattern", "new"),
    [
        ("v_cmpx_lt_f32", "v_cmpx_gt_f32"),
        (r"s_mov_b64 exec, s\[6:7\]", "s_mov_b64 exec, s[0:1]"),
        ("s_cbranch_execz BB7", "s_cbranch_execnz BB7"),
        ("v_mov_b32_e32 v1, s4", "v_mov_b32_e32 v1, s5"),
        ("0x3e800000", "0x3e810000"),
        ("v0 done vm", "v0 vm"),
    ],
)
def test_a_fault_in_a_loop_or_an_export_is_refuted(tmp_path, pattern, new):
    wrong = with_fault(MARCH.read_text(), pattern, new)
    assert result_of(tmp_path, wrong, Settings(method="test", waves=64)).verdict == "refuted"


@pytest.mark.parametrize(("back", "is_right"), [("v9.h, {0}.l", True), ("{0}.l, v9.h", True), ("{0}.l, v9.l", False)])
def test_a_swap_of_halves_writes_the_half_that_it_read(tmp_path, back, is_right):
    shader = compiled((FRAME % "r = x + y;").encode(), "comp")
    log = capture(shader, Compiler(parse_target("navi31"), 32, build_of("sid")), ["asm"])[0].printed
    swaps = "".join(f"v_swap_b16 {operands} ; 7e08cd8a\n" for operands in ("{0}.l, v9.h", back))
    log = with_fault(log, r"buffer_store_b32 (v\d+)", lambda found: swaps.format(found[1]) + found[0])
    assert (result_of(tmp_path, log, KERNEL_ALONE, "navi31").verdict == "proved") == is_right


def test_the_command_names_the_span_and_what_it_leaves_unchecked():
    [found] = records(wavecheck(f"check {MARCH} --target navi21 --span asm --json").stdout)
    assert (found["verdict"], found["span"]) == ("proved", "asm")
    assert any("the driver gives the wave" in text for text in found["unchecked"])


def test_a_log_that_was_cut_in_its_machine_code_is_an_error(tmp_path):
    text = MARCH.read_text()
    (path := tmp_path / "cut.log").write_text(text[: text.index("BB13:\n")])
    result = wavecheck(f"check {path} --target navi21 --span asm")
    assert result.exit_code == 2
    assert "the log was cut" in " ".join(result.output.split())


def test_no_mutant_of_machine_code_is_proved_though_it_differs():
    tally, unsound = run(shaders_in(MARCH, Overrides(["navi21"])), 12)
    assert not unsound
    assert tally["not proved, and refuted"] > 2
