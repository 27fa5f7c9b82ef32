"""What the engine does beyond a single rule: blocks, registers, shared values and whole shaders."""

import json

import pytest

import ir
import opt
from ir.aco.printer import format_instruction
from ir.legality.lint import lint
from opt.engine.statistics import count
from tests.commands import wavecheck
from tests.shared import shared
from verify import Settings, Verdict, check

QUICK = Settings(waves=64)
DPP = "row_mirror bound_ctrl:1 fi"
REGISTERS = "v1: %a:v[0], v1: %b:v[1], s2: %m:s[0-1] = p_startpgm"
MOVE = f"v1: %t:v[2] = v_mov_b32 %a:v[0] {DPP}"
IN_PLACE = f"v1: %t:v[0] = v_mov_b32 %a:v[0] {DPP}"
ADD = "v1: %r:v[3] = v_add_f32 %b:v[1], %t:v[2]; p_unit_test 0, %r:v[3]"


def optimised(text, target="gfx10.3", rules=opt.RULES):
    pair = opt.optimise(ir.parse(f".target {target}\n" + text.replace("; ", "\n")), rules).source
    assert not lint(ir.Source(pair.after, None, pair.targets))
    return pair, [format_instruction(i) for i in pair.after.instructions()]


def is_proved(pair):
    return [result.verdict for result in check(pair, QUICK)] == [Verdict.PROVED]


@pytest.mark.parametrize(
    "body",
    [
        f"{MOVE}; {ADD}",
        f"{MOVE}; v1: %k:v[4] = v_not_b32 %b:v[1]; {ADD}, %k:v[4]",
        f"{IN_PLACE}; {ADD.replace('v[2]', 'v[0]')}",
        f"{MOVE}; {ADD}; p_unit_test 1, %0:v[5]",
        f"{MOVE}; v1: %q:v[4] = v_max_f32 %t:v[2], %b:v[1]; {ADD}, %q:v[4]",
    ],
)
def test_dpp_is_folded_after_register_allocation(body):
    pair, lines = optimised(f"{REGISTERS}; {body}")
    assert not any("v_mov_b32" in line for line in lines)
    assert f"v1: %r:v[3] = v_add_f32 %a:v[0], %b:v[1] {DPP}" in lines
    assert is_proved(pair)


CLOBBERS = {
    "the source is overwritten": f"{MOVE}; v1: %k:v[0] = v_not_b32 %b:v[1]; {ADD}, %k:v[0]",
    "half of the source is": f"{MOVE}; v2b: %k:v[0][16:32] = p_parallelcopy 0; {ADD}, %k:v[0][16:32]",
    "a vector covers the source": f"v1: %t:v[2] = v_mov_b32 %a:v[0] {DPP}; v2: %k:v[0-1] = p_parallelcopy 0; "
    "v1: %r:v[3] = v_not_b32 %t:v[2]; p_unit_test 0, %r:v[3], %k:v[0-1]",
    "a bare register is written": f"{MOVE}; v1: %0:v[0] = v_not_b32 %b:v[1]; {ADD}",
    "the result is overwritten": f"{MOVE}; v1: %k:v[2] = v_not_b32 %b:v[1]; {ADD}",
    "the operand is in another register": f"{MOVE}; {ADD.replace('%t:v[2]', '%t:v[1]')}, %t:v[2]",
    "a move in place has another reader": f"{IN_PLACE}; v1: %q:v[4] = v_max_f32 %t:v[0], %b:v[1]; "
    f"{ADD.replace('v[2]', 'v[0]')}, %q:v[4]",
    "a move in place is read twice": f"{IN_PLACE}; v1: %r:v[3] = v_add_f32 %t:v[0], %t:v[0]; p_unit_test 0, %r:v[3]",
    "the register is read by no name": f"{MOVE}; {ADD}, %0:v[2]",
    "the register is read by another name": f"{MOVE}; {ADD}, %b:v[2]",
    "exec changes": f"{MOVE}; s2: %0:exec, s1: %f:scc = s_and_b64 %m:s[0-1], %0:exec; {ADD}",
    "no mask in vcc": f"{MOVE}; v1: %r:v[3] = v_cndmask_b32 %t:v[2], %b:v[1], %m:s[0-1]; p_unit_test 0, %r:v[3]",
}


@pytest.mark.parametrize("body", CLOBBERS.values(), ids=CLOBBERS)
def test_a_clobber_keeps_the_move(body):
    pair, _ = optimised(f"{REGISTERS}; {body}")
    assert pair.after == pair.before


def test_only_dpp_is_combined_after_register_allocation():
    pair, _ = optimised(f"{REGISTERS}; v1: %t:v[2] = v_mul_f32 %a:v[0], %b:v[1]; {ADD}")
    assert pair.after == pair.before


BLOCKS = """
BB0
/* logical preds: / linear preds: / kind: {kind}, */
v1: %a, v1: %b, s1: %s = p_startpgm
s1: %k = p_parallelcopy 2
s1: %u, s1: %f:scc = s_lshl_b32 %s, %k
v1: %t = v_mul_f32 %a, %b
s2: %j = p_branch BB1
BB1
/* logical preds: BB0, / linear preds: BB0, / kind: uniform, */
{mode}
v1: %r = v_add_f32 %t, %b
v1: %q = v_add_u32 %u, %a
p_unit_test 0, %r, %q
"""


@pytest.mark.parametrize(
    "kind, mode, fused", [("uniform", "", True), ("branch", "", False), ("uniform", ".mode round32=tz", False)]
)
def test_scalars_reach_every_block_and_vectors_only_where_exec_and_mode_stay(kind, mode, fused):
    _, lines = optimised(BLOCKS.format(kind=kind, mode=mode))
    assert "v1: %q = v_lshl_add_u32 %s, 2, %a" in lines
    assert ("v1: %r = v_fma_f32 %a, %b, %b" in lines) == fused


def test_a_value_that_now_runs_twice_takes_no_liberty():
    """One reader has the exact -0 of the product. Were the other to get +0, no one choice would explain both."""

    @opt.rule(shared=True)
    def absorb():
        yield opt.rewrite("%t = v_mul_f32 %a, %b; %r = v_mov_b32 %t => %r = v_mul_f32 %a, %b")

    @opt.rule(stage="select")
    def drop_zero_sign():
        free = opt.needs(opt.Permit.SIGNED_ZERO, "%r")
        yield opt.rewrite("%r = v_mul_f32 %a, %b => %r = v_fma_f32 %a, %b, 0", free)

    start = "v1: %a, v1: %b = p_startpgm; %t = v_mul_f32 %a, %b; %r = v_mov_b32 %t"
    assert "v_fma_f32" in optimised(f"{start}; p_unit_test 0, %r", rules=[absorb, drop_zero_sign])[1][1]
    text = f"{start}; %q = v_mov_b32 %t row_mirror bound_ctrl:1; p_unit_test 0, %r, %q"
    _, lines = optimised(text, rules=[absorb, drop_zero_sign])
    assert sum("v_mul_f32" in line for line in lines) == 2


@pytest.mark.parametrize(
    "between, reader, fused",
    [
        ("%u = v_mul_f32 -1.0, %t", "v_add_f32 %u, %c", True),
        ("%u = v_mov_b32 %t", "v_add_f32 %u, %c", True),
        ("v2: %v = p_create_vector %c, %t; v1: %x, v1: %u = p_split_vector %v", "v_add_f32 %u, %c", True),
        ("%u = v_xor_b32 0x80000000, %t", "v_add_f32 %u, %c", False),
        ("%u = v_med3_f32 %t, 0, 1.0", "v_cvt_f16_f32 %u", True),
        ("%v = v_max_f32 0, %t; %u = v_min_f32 1.0, %v", "v_cvt_f16_f32 %u", False),
        ("%u = nir_fsat_f32 %t", "v_cvt_f16_f32 %u", False),
        ("%h = v_mul_f16 %a, %b; v1: %u = p_extract %h, 0, 16, 1", "v_add_f16 %u, %c", None),
        (
            "%h = v_pk_mul_f16 %a, %b; v2b: %x, v2b: %y = p_split_vector %h; v1: %u = p_create_vector %y, %x",
            "v_pk_add_f16 %u, %c",
            None,
        ),
    ],
)
def test_fusion_stays_within_what_the_program_allowed(between, reader, fused):
    start = "v1: %a, v1: %b, v1: %c = p_startpgm; %t = v_mul_f32 %a, %b"
    pair, lines = optimised(f"{start}; {between}; %r = {reader}; p_unit_test 0, %r")
    assert fused is None or ("_fma" in lines[-2]) == fused
    assert is_proved(pair)


def test_floats_are_left_alone_where_the_mode_is_written():
    body = "s_round_mode imm:3; %t = v_mul_f32 %a, %a; %u = v_add_f32 %t, %a; %v = v_not_b32 %a; %r = v_and_b32 %u, %v"
    _, lines = optimised(f"v1: %a = p_startpgm; {body}; p_unit_test 0, %r")
    assert lines[3:5] == ["v1: %u = v_add_f32 %t, %a", "v1: %r = v_bfi_b32 %a, 0, %u"]


def test_a_rule_applies_once_another_reader_has_gone():
    text = "v1: %a, v1: %b = p_startpgm; %t = v_add_f32 %a, %b; %r = v_mul_f32 2.0, %t; %z = v_mul_legacy_f32 0, %t"
    assert "v1: %r = v_add_f32 %a, %b *2" in optimised(f"{text}; p_unit_test 0, %r, %z")[1]


def test_an_overfilled_constant_bus_is_mended():
    text = "v1: %a, s1: %s, s2: %m = p_startpgm; %r = v_cndmask_b32 %s, %a, %m; p_unit_test 0, %r"
    pair, lines = optimised(text, "gfx9")
    assert lines[1:3] == ["v1: %1 = p_parallelcopy %s", "v1: %r = v_cndmask_b32 %1, %a, %m"]
    assert is_proved(pair)


@pytest.mark.parametrize("name", ["blend_rgba8.gfx9", "fc_denorm32.gfx8", "loop_mandelbrot.gfx11", "pbr_point.gfx10_3"])
def test_a_real_shader_comes_out_legal_and_about_as_short_as_from_aco(name):
    source = ir.load(shared(f"corpus/shaders/pairs/{name}.aco"))
    ours, gfx = opt.optimise(source).source.after, source.targets[0].gfx
    assert not lint(ir.Source(ours, None, source.targets))
    assert count(ours, gfx)["VALU"] <= 1.05 * count(source.after, gfx)["VALU"] + 1


def test_statistics(tmp_path):
    programs = {
        "fused": "%t = v_mul_f32 %a, %b\n%r = v_add_f32 %t, %c",
        "mended": "s1: %s, s2: %m = p_startpgm\n%r = v_cndmask_b32 %s, 0, %m",
        "copied": "v1: %t = p_parallelcopy %a\nv1: %u = p_parallelcopy %t\n%r = v_not_b32 %u",
        "same": "%r = v_not_b32 %a",
    }
    for name, text in programs.items():
        (tmp_path / f"{name}.aco").write_text(f".target gfx9\n{text}\np_unit_test 0, %r\n")
    assert wavecheck("opt --stats", str(tmp_path)).stdout.splitlines() == [
        "Totals from 3 (75.00% of 4) affected shaders:",
        "Instrs: 4 -> 3 (-25.00%)",
        "VALU: 4 -> 3 (-25.00%)",
        "Copies: 2 -> 1 (-50.00%); split: -100.00%, +50.00%",
        "",
        "Rules fired:",
        "propagate_copy: 2",
        "mul_add_to_mad: 1",
    ]
    (tmp_path / "broken.aco").write_text(".target gfx9\n%r = v_nonsense %a\n")
    result = wavecheck("opt --stats --json", str(tmp_path))
    error, totals = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, error["line"], totals["totals"]["VALU"]) == (2, 2, {"before": 4, "after": 3})
