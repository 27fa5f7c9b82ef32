"""Single instructions, from their text and from their words, against what ACO's IR has for them."""

from pathlib import Path

import pytest

from emu import run
from ir.aco.printer import format_instruction
from ir.aco.reader import parse
from ir.isa.target import parse_target
from ir.machine.reader import read_lowered
from tests.ir.machine.snippets import aco, one, undecoded


def examples():
    for group in Path(__file__).with_name("examples.txt").read_text().split("\n\n")[1:]:
        head, *lines = group.splitlines()
        yield pytest.param(*head.split(), list(zip(lines[::2], lines[1::2], strict=True)), id=head)


@pytest.mark.parametrize(("chip", "wave", "pairs"), list(examples()))
def test_real_code_reads_as_the_dump_after_lowering(chip, wave, pairs):
    for line, dumped in pairs:
        (lowered,) = read_lowered([(1, dumped.strip())], parse_target(chip), int(wave)).instructions
        assert not lowered.instruction.opcode.startswith("unknown_"), dumped
        assert one(line, chip, int(wave)).instruction == lowered.instruction, line
        # Before GFX10 the words do not tell how long an image's address is.
        if not (line.startswith("image_") and chip in ("polaris10", "vega10")):
            assert one(undecoded(line), chip, int(wave)).instruction == lowered.instruction, line


def rows(table):
    lines = table.strip().splitlines()
    for head, line, expected in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        chip, wave, why = head.split(" ", 2)
        yield pytest.param(chip, int(wave), line.strip(), expected.strip(), id=why)


IMPLICIT = """
gfx8 64 a carry that GFX8 does not name
    v_add_u32_e32 v4, vcc, v8, v12 ; 32081908
    v4, vcc = v_add_co_u32 v8, v12
gfx8 64 v_cmpx writes a mask as well before GFX10
    v_cmpx_ne_u32_e32 vcc, v8, v12 ; 7dba1908
    vcc, exec = v_cmpx_lg_u32 v8, v12
gfx10.3 32 v_cmpx writes only exec from GFX10 on
    v_cmpx_ne_u32_e32 v8, v12 ; 7daa1908
    exec_lo = v_cmpx_lg_u32 v8, v12
gfx11 64 saveexec
    s_and_not1_saveexec_b64 s[4:5], s[8:9] ; be843108
    s[4-5], scc, exec = s_andn2_saveexec_b64 s[8-9], exec
gfx9 64 a conditional move
    s_cmov_b32 s4, s8 ; be840208
    s4 = s_cmov_b32 s8, s4, scc
gfx12 32 an immediate is its raw bits
    s_addk_co_i32 s4, 0xfffe ; b784fffe
    s4, scc = s_addk_i32 s4 imm:65534
gfx10 64 the literal factor comes last
    v_fmamk_f32 v4, v8, 0x12345678, v12 ; 58081908 12345678
    v4 = v_fmamk_f32 v8, v12, 0x12345678
gfx10 64 v_div_fmas reads vcc
    v_div_fmas_f32 v4, v8, v12, v16 ; d56f0004 04421908
    v4 = v_div_fmas_f32 v8, v12, v16, vcc
gfx8 64 LDS needs m0 before GFX9
    ds_write_b32 v8, v12 offset:258 ; d81a0102 00000c08
    ds_write_b32 v8, v12, m0 offset0:258
gfx9 64 a geometry shader's message
    s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1) ; bf900122
    s_sendmsg m0 sendmsg(gs, emit, 1)
gfx12 64 a message with an answer
    s_sendmsg_rtn_b64 s[4:5], sendmsg(MSG_RTN_GET_REALTIME) ; be844d83
    s[4-5] = s_sendmsg_rtn_b64 3 sendmsg(rtn_get_realtime)
gfx9 64 the float mode
    s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), 48 ; ba003801 00000030
    s_setreg_imm32_b32 0x30 imm:14337
gfx12 64 an export of a row
    export pos0 v4, v5, v2, v3 done row_en ; f80028cf 03020504
    exp v4, v5, v2, v3, m0 done pos0
gfx12 64 a sparse load keeps its result
    image_sample v[30:34], [v8, v9], s[24:31], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D tfe ; e7c6c009 0800301e 00000908
    v[30-34] = image_sample s[24-31], s[16-19], v[30-34], v8, v9 dmask:xyzw 2d tfe
gfx9 64 a negative offset
    global_load_dword v4, v8, s[16:17] offset:-16 glc ; dc519ff0 04100008
    v4 = global_load_dword v8, s[16-17] offset:-16 glc
gfx10.3 64 a constant and an SGPR as offsets
    s_load_dword s16, s[8:9], s20 offset:-0x40 ; f4000404 281fffc0
    s16 = s_load_dword s[8-9], 0xffffffc0, s20
gfx9 64 a typed buffer
    tbuffer_load_format_x v4, v12, s[8:11], s20 format:[BUF_NUM_FORMAT_SNORM] idxen ; e8882000 1402040c
    v4 = tbuffer_load_format_x s[8-11], v12, s20 dfmt:8 nfmt:snorm idxen
vega10 64 the unfused mix
    v_mad_mix_f32 v4, -v8, |v24|, v40 op_sel:[1,0,0] op_sel_hi:[1,1,0] ; d3a00a04 3ca23108
    v4 = v_fma_mix_f32 -hi(v8), |lo(v24)|, v40
"""

MISPRINTED = """
gfx11 64 a high half as a VGPR from v128 on
    v_sub_f16_e32 v15, v13, v141/*Invalid register, operand has 'VGPR_32_Lo128' register class*/ ; 661f1b0d
    v15 = v_sub_f16 v13, hi(v13)
gfx11 64 in VOP3 such a VGPR is itself
    v_sub_f16_e64 v15, v13, v141 ; d533000f 00031b0d
    v15 = v_sub_f16 v13, v141
gfx11 64 an accumulator in the high half
    v_fmac_f16_e32 v133, v3, v6 ; 6d0a0d03
    v5 = v_fmac_f16 v3, v6, hi(v5) opsel_hi
gfx10.3 64 op_sel left out
    v_max_i16 v4, v8, v12 ; d70a5804 00021908
    v4 = v_max_i16_e64 hi(v8), hi(v12) opsel_hi
gfx10.3 64 an interpolation into the high half
    v_interp_p2_f16 v6, v1, attr1.z, v7 high ; d75a4006 041e0381
    v6 = v_interp_p2_hi_f16 v1, m0, v7 attr1.z high
gfx10.3 64 half of a literal left out
    v_fma_mix_f32 v4, 0x3456, v24, v40 op_sel:[1,0,0] op_sel_hi:[1,0,0] ; cc200804 0ca230ff 40003456
    v4 = v_fma_mix_f32 hi(0x40003456), v24, v40
gfx11 64 an inline float as the bits that an integer does not see
    v_mul_lo_u16 v4, 0x3c00, v12 ; d7050004 000218f2
    v4 = v_mul_lo_u16_e64 1.0, v12
gfx9 64 a literal as an inline constant
    v_add_f32_e32 v4, 1.0, v12 ; 020818ff 3f800000
    v4 = v_add_f32 0x3f800000, v12
gfx12 64 a marked literal
    v_min3_num_f16 v4.l, v8.h, -lit(0x1), v16.h op_sel:[1,0,1,0] ; d62b2804 4441ff08 00000001
    v4 = v_min3_f16 hi(v8), -0x1, hi(v16)
gfx10.3 64 the swizzle of a dot product left out
    v_dot4_i32_i8 v4, v8, v24, v40 ; cc160004 1ca23108
    v4 = v_dot4_i32_i8 v8, v24, v40.xx
gfx11 64 a matrix with the size of wave32
    v_wmma_i32_16x16x16_iu8 v[4:11], v[8:11], v[24:27], v[40:47] ; cc444004 1ca23108
    v[4-7] = v_wmma_i32_16x16x16_iu8 v[8-11], v[24-27], v[40-43]
gfx12 64 an address in v0 left out
    image_store v4, v1, s[8:15] dmask:0xf dim:SQ_RSRC_IMG_2D ; d3c18001 00001004 00000001
    image_store s[8-15], s4: undef, v[4-7], v1, v0 2d
gfx10.3 64 the VGPR of tfe left out
    buffer_load_format_xyzw v[4:7], v12, s[8:11], s20 offen tfe ; e00c1000 1482040c
    v[4-8] = buffer_load_format_xyzw s[8-11], v12, s20, v[4-8] offen tfe
gfx9 64 the stand-in for a clamped add
    integer addition + clamp ; d1348004 00021908
    v4 = v_add_u32 v8, v12 clamp
gfx10.3 32 the stand-in for a select
    v_cndmask_b32 + sdwa ; 020818f9 05061408
    v4 = v_cndmask_b32 v8, v12, vcc_lo dst_sel:uword0 dst_preserve src0_sel:dword src1_sel:uword1
"""

EDITED = """
gfx9 64 a register
    v_add_f32_e32 v4, v9, v12 ; 02081908
    v4 = v_add_f32 v9, v12
gfx9 64 a constant
    v_add_f16_e32 v4, 0x3457, v12 ; 3e0818ff 00003456
    v4 = v_add_f16 0x3457, v12
gfx11 64 a half
    v_fma_f16 v10, v2, v5, 1.0 ; d648080a 03ca0b02
    v10 = v_fma_f16 v2, v5, 1.0
gfx11 64 a sign
    v_fma_f16 v10, v2, v5, 1.0 ; d648010a 03ca0b02
    v10 = v_fma_f16 v2, v5, 1.0
gfx10.3 64 a wait
    s_waitcnt vmcnt(17) ; bf8c3f70
    s_waitcnt imm:32625
gfx9 64 a swizzle
    ds_swizzle_b32 v1, v10 offset:swizzle(SWAP,8) ; d87a401f 0100000a
    v1 = ds_swizzle_b32 v10 offset0:8223
"""


@pytest.mark.parametrize(("chip", "wave", "line", "expected"), [*rows(IMPLICIT), *rows(MISPRINTED)])
def test_text_and_words_give_what_aco_has(chip, wave, line, expected):
    assert one(line, chip, wave).instruction == aco(expected, chip, wave)
    assert one(undecoded(line), chip, wave).instruction == aco(expected, chip, wave)


@pytest.mark.parametrize(("chip", "wave", "line", "expected"), list(rows(EDITED)))
def test_where_the_words_differ_the_text_holds(chip, wave, line, expected):
    assert one(line, chip, wave).instruction == aco(expected, chip, wave)
    assert one(undecoded(line), chip, wave).instruction != aco(expected, chip, wave)


@pytest.mark.parametrize(
    ("chip", "line"),
    [
        ("gfx9", "v_frobnicate_b32 v4, v8 ; 7e080308"),
        ("gfx10.3", "v_mad_f32 v4, v8, v12, v16 ; d5410004 04421908"),
        ("gfx9", "v_add_f32_e32 v4, v8 ; 02081908"),
        ("gfx9", "v_add_f32_e32 v4, v8, v12 sideways ; 02081908"),
        ("gfx9", "v_add_f32_e32 v4, src_execz, v12 ; 020818fc"),
        ("gfx10.3", "v_cmp_lt_f32_e32 vcc_lo, v8, v12 ; 7c021908"),
        ("gfx9", "buffer_load_dword v12, s[8:11], s20 offen lds ; e0511000 1402000c"),
        ("gfx11", "v_dual_mov_b32 v4, v8 ; ca100108 04020109"),
        # The hardware has no op_sel here, and LLVM does not show the bit.
        ("gfx9", "v_add_f16_e64 v4, v8, v12 ; d11f0804 00021908"),
    ],
)
def test_what_is_not_understood_is_unknown_and_no_problem(chip, line):
    found = one(line, chip)
    assert found.instruction.opcode == f"unknown_{line.split()[0]}"
    assert found.problem is None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("v_swap_b16 v0.l, v1.h ; 7e00cd81", (0x11114444, 0x22223333)),
        ("v_swap_b16 v0.h, v1.l ; 7f00cd01", (0x33332222, 0x44441111)),
    ],
)
def test_a_swap_of_halves_runs_on_whole_registers(line, expected):
    swap = format_instruction(one(line, "gfx11").instruction)
    text = f""".target gfx11
        v1: %a:v[0], v1: %b:v[1] = p_startpgm
        {swap}
        p_unit_test 0, %0:v[0]
        p_unit_test 1, %0:v[1]"""
    outputs = run(parse(text), {"a": 0x11112222, "b": 0x44443333})
    assert tuple(int(value.bits.flat[0]) for value in outputs.values()) == expected
