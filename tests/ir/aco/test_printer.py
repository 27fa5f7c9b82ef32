"""What is printed reads back as the same program."""

import math

import pytest

from ir import InputError, Overrides, format_source, load, parse
from ir.aco.printer import format_program
from tests.effort import amount
from tests.shared import shared


@pytest.mark.parametrize(
    "line",
    [
        "v1: (precise)(nuw)(noCSE)%r = v_mad_u32_u24 (is16bit)%a, (is24bit)(kill)%b, 0x12345",
        "v1: (no-contract)(SzInfNaNPreserve)%r = v_fma_f32 -|%a|, neg(1.0), neg(-1) *0.5 clamp",
        "v1: %r = v_fma_f32 -0, -1.0, -0x40400000",
        "v1: %r = v_mul_f32 1/(2*PI), -|2.0|",
        "v2b: %r:v[1][16:32] = v_add_f16 hi(%a:v[0]), %b:v[2][0:16] opsel_hi",
        "v1: %r = v_fma_mix_f32 lo(%a), -|hi(%b)|, %c",
        "v1: %r = v_pk_fma_f16 %a.yx*[-1,1], -%b.xx, 1.0.xx*[1,-1]",
        "v1: %r = v_mov_b32 %a quad_perm:[3,2,1,0] row_mask:0x1 bank_mask:0xe bound_ctrl:1 fi",
        "v1: %r = v_mov_b32 %a dpp8:[7,6,5,4,3,2,1,0] fi",
        "v1b: %r = v_add_u32 %a, %b dst_sel:ubyte2 dst_preserve src0_sel:sword1 src1_sel:dword",
        "s2: %r:vcc = v_cmp_lt_u32 %a, %b src0_sel:ubyte1 src1_sel:sbyte3",
        "s2: %r = v_cmp_lt_u32 %a, %b dst_sel:uword1 src0_sel:dword src1_sel:dword",
        "s1: %r:m0, s1: %c:scc = s_add_u32 %0:exec_hi, %0:null",
        "s1: %r = s_movk_i32 imm:-5",
        "v1: %x = v_dual_mov_b32 %a :: v1: %y = v_dual_add_f32 %a, %b",
        "v1: %r = v_interp_p1_f32 %a, %m:m0 attr3.w",
        "v3: %r:v[4-6] = p_create_vector %a, v1: undef, 7",
        "buffer_store_dword %d:s[0-3], %a, 0, %b offset:16 offen storage:buffer",
        "s_waitcnt vmcnt(0) lgkmcnt(1)",
    ],
)
def test_a_line_is_printed_as_it_was_written(line: str) -> None:
    assert format_program(parse(line, Overrides(["gfx11"])).before) == f"{line}\n"


def test_a_file_is_printed_as_it_was_written() -> None:
    text = """\
.target gfx10.3 navi31
.wave 32
.mode denorm32=keep denorm16_64=keep round32=tz fused_mad_mix=0
.assume mixlo_rounding=twice
.before
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, */
v1: %a = p_startpgm
BB1
/* logical preds: BB0, BB1, / linear preds: BB0, BB1, / kind: loop-header, */
.mode round32=ne
v1: %i = p_phi %a, %n
v1: %n = v_add_f32 1.0, %i
.after
.mode denorm32=flush
v1: %a = p_startpgm
.mode denorm32=keep
p_unit_test 0, %a
"""
    assert format_source(parse(text)) == text


def test_the_corpus_reads_back() -> None:
    corpus, refused, count = shared("corpus"), set(), 0
    for path in corpus.rglob("*.aco"):
        if path.stat().st_size > amount(15_000, math.inf):
            continue
        try:
            source = load(path)
        except InputError:
            refused.add(path.relative_to(corpus).as_posix())
            continue
        assert parse(format_source(source), file=source.file) == source, path
        count += 1
    assert {name for name in refused if not name.startswith("inputs/bad-")} == {"inputs/test-patterns.aco"}
    assert count >= amount(400, 625)
