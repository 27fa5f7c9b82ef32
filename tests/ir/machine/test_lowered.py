"""The dump after lowering."""

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from ir.machine.reader import read_lowered
from ir.text import text_lines
from tests.ir.machine.snippets import aco

ROTATED_LOOP = """After lowering to hw instructions:
ACO shader stage: SW (CS), HW (COMPUTE_SHADER)
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, loop-preheader, */
    (  4 clk)   s_branch block:BB1
BB1
/* logical preds: BB0, BB2, / linear preds: BB0, BB2, / kind: uniform, loop-header, */
    (  4 clk)   s_cbranch_scc0 block:BB2
BB2
/* logical preds: BB1, / linear preds: BB1, / kind: uniform, loop-latch, */
    (  4 clk)   s0, scc = s_add_u32 s0, 1
BB3
/* logical preds: BB1, / linear preds: BB1, / kind: uniform, top-level, loop-exit, */
    (1000 clk)   s_endpgm

/* constant data */
[000000]  04030201

"""


def lowered(text, chip, wave=64):
    return read_lowered(list(text_lines(text)), parse_target(chip), wave)


def test_a_latch_falls_through_into_its_header():
    code = lowered(ROTATED_LOOP, "gfx9")
    assert [x.labels for x in code.instructions] == [("BB0",), ("BB2",), ("BB1",), ("BB3",)]
    assert [code.successors(index) for index in range(4)] == [(2,), (2,), (3, 1), ()]
    assert [(x.instruction.line, x.words) for x in code.instructions] == [(5, ()), (11, ()), (8, ()), (14, ())]
    assert code.constant_data == bytes([1, 2, 3, 4])


def test_a_branch_to_a_missing_block():
    with pytest.raises(InputError, match="goes to no block") as caught:
        lowered(ROTATED_LOOP.replace("block:BB2", "block:BB9"), "gfx9")
    assert caught.value.line == 8


@pytest.mark.parametrize(
    ("chip", "dumped", "expected"),
    [
        (
            "gfx11",
            "(precise)v1[16:32] = v_add_f16 hi(v2[16:32]), 0x0100 opsel_hi",
            "v1 = v_add_f16 hi(v2), 0x100 opsel_hi",
        ),
        ("gfx11", "v[46-47] = v_permlane64_b32 v4", "v46 = v_permlane64_b32 v4"),
        ("gfx11", "v[46-47] = ds_bpermute_b32 v5, v[46-47]", "v46 = ds_bpermute_b32 v5, v46"),
        ("gfx12", "s[0-3] = s_load_dwordx3 s[4-5], 0 semantics:reorder", "s[0-2] = s_load_dwordx3 s[4-5], 0"),
        ("gfx9", "s8, scc = p_constaddr_addlo s8, 16, 0x55", "s8, scc = s_add_u32 s8, 16"),
        ("gfx9", "v[0-1] = v_mul_f64 v[2-3], v[4-5]", "v[0-1] = v_mul_f64_e64 v[2-3], v[4-5]"),
        ("gfx10", "null = s_waitcnt_vscnt imm:0", "s_waitcnt_vscnt %0:null imm:0"),
        ("gfx12", "s_wait_loadcnt_dscnt loadcnt(1) dscnt(2)", "s_wait_loadcnt_dscnt imm:258"),
        (
            "gfx9",
            "v0 = image_load s[0-7], s4: undef, v1: undef, v1 2d da",
            "v0 = image_load s[0-7], s4: undef, v1: undef, v1 da",
        ),
        ("gfx11", "exp v0, v1, v2, v3 vm", "exp v0, v1, v2, v3 mrt21"),
        ("gfx11", "v0 = v_brand_new_b32 v1", "unknown_v_brand_new_b32"),
    ],
)
def test_only_what_is_encoded_is_kept(chip, dumped, expected):
    (found,) = lowered(dumped, chip).instructions
    assert found.instruction == aco(expected, chip)
