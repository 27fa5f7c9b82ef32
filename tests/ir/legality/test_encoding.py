"""Each rule of encoding, as an illegal instruction and the nearest legal one; and real compiler output."""

import csv
import re

import pytest

from ir import load, parse
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.legality import takes_dpp, takes_opsel
from ir.legality.abilities import takes_clamp, takes_sign_modifiers
from ir.legality.lint import Problem, lint
from tests.shared import SHARED

INPUTS = "v1: %a, v1: %b, v1: %c, v2: %d, v2b: %h, v1b: %byte, s1: %s, s1: %t, s1: %u, s2: %m, s4: %desc = p_startpgm"

# Rows are `target | instruction | words of the message`. `[illegal/legal]` marks where the twins differ; square
# brackets with no slash are the IR's own. `w32` asks for wave32, and `%r =` is short for `v1: %r =`.
TWINS = """
[gfx10.3/gfx10] | %r = v_mad_f32 %a, %b, %c | does not exist on gfx10.3
[vega10/vega20] | %r = v_dot4_u32_u8 %a, %b, %c | does not exist on vega10
gfx9 | %r = [nir_fmin_f32/v_min_f32] %a, %b | must be lowered

[gfx9/gfx10] | %r = v_add_f32 %s, %t | reads 2 scalar values (%s, %t)
gfx9 | %r = v_fma_f32 %s, [%t/%s], 1.0 | constant bus
gfx9 | %r = v_add_f32 %0:s[1], %0:s[[2/1]] | constant bus
gfx10 | %r = v_fma_f32 %s, %t, [0x1234/64] | a literal); the constant bus
gfx10 | %r = v_fma_f32 %s, %t, %0:[m0/null] | constant bus
gfx9 | %r = v_cndmask_b32 [%s/1.0], %b, %m | constant bus
gfx9 | %r = v_madak_f32 [%s/%a], %b, 1.0 | constant bus
gfx10 | v2: %r = [v_lshrrev_b64 %s, %m/v_ldexp_f64 %m, %s] | constant bus
gfx10 | v2: %r = v_lshrrev_b64 0x1234, [0x1234/%d] | constant bus
gfx9 | %r = v_div_fmas_f32 [%s/%a], %b, %c, %m | constant bus
gfx9 | %r:v[0] = v_writelane_b32_e64 %s:s[0], %t:[s[1]/m0], %c:v[0] | constant bus

[gfx9/gfx10] | %r = v_fma_f32 %a, %b, 0x1234 | VOP3 takes no literal
[gfx9/gfx10] | %r = v_pk_add_f16 %a, 0x1234 | VOP3P takes no literal
gfx9 | %r = v_add_f32 [%a, 0x1234/0x1234, %a] | VOP2 needs a VGPR as operand 1; VOP3 takes no literal
gfx9 | %r = v_fma_f32 %a, %b, [0x3f800001/0x3f800000] | takes no literal
gfx9 | v2b: %r = v_fma_f16 %a, %b, [hi(0x3c00)/0x3c00] | takes no literal
[gfx7/gfx8] | %r = v_fma_f32 %a, %b, 1/(2*PI) | takes no literal
[gfx7/gfx8] | v2: %r = v_rcp_f64 1/(2*PI) | 64 bits do not fit
gfx10 | %r = v_fma_f32 %a, 0x1234, [0x4321/0x1234] | one literal, not 0x1234 and 0x4321
gfx10 | %r = v_fmaak_f32 0x1234, %b, [1.0/0x1234] | one literal
gfx10 | %r = v_fmaak_f32 %a, %b, [%c/0x1234] | operand 2 of v_fmaak_f32 must be a constant
gfx10 | %r = v_fmamk_f32 [%a, %s/%s, %a], 0x1234 | VOP2 needs a VGPR as operand 1
gfx10 | %r = v_fmaak_f32 %a, %b, 0x1234 [clamp/] | VOP2 has no clamp
gfx9 | %r = v_add_f32 %a, [v1: undef/%b] | cannot be undef

gfx9 | s1: %r = s_mul_i32 %s, [%a/%t] | is a VGPR
gfx9 | s1: %r = s_mul_i32 0x1234, [0x4321/0x1234] | one literal
gfx12 | s1: %r = s_fmaak_f32 [0x4321/%s], %t, 0x1234 | one literal
gfx9 | s1: %r = s_movk_i32 imm:[65536/65535] | has 16 bits
gfx9 | s1: %r = s_movk_i32 imm:[-32769/-32768] | has 16 bits
gfx9 | s1: %r:scc = s_cmpk_eq_i32 [1/%s] imm:4 | must be an SGPR
gfx9 | s1: %r = s_mulk_i32 [1/%s] imm:4 | must be an SGPR
gfx9 | s1: %r:s[0] = s_mulk_i32 %s:s[[1/0]] imm:4 | in the register of the result
gfx9 | s1: %r = s_cselect_b32 1, 2, %s:[s[0]/scc] | must be in scc
gfx9 | s1: %r, s1: %f:[s[0]/scc] = s_not_b32 %s | definition 1 of s_not_b32 must be in scc
gfx9 | s1: %r:[scc/m0] = s_mov_b32 %s | cannot be in scc
gfx9 | s2: %r, s1: %f:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:[vcc/exec] | must be exec
gfx9 | s2: %r, s1: %f:scc, s2: %0:[vcc/exec] = s_and_saveexec_b64 %m, %0:exec | must be in exec

gfx9 | %r = [v_add_u32/v_add_f32] -%a, %b | takes no abs or neg
gfx9 | %r = v_ldexp_f32 [%a, -%b/-%a, %b] | operand 1 of v_ldexp_f32 takes no abs or neg
[gfx9/gfx10] | %r = v_mov_b32 -%a | takes no abs or neg
gfx9 | %r, s2: %k = v_div_scale_f32 [|%a|/-%a], %b, %c | VOP3B has no abs
[gfx7/gfx8] | %r, s2: %k = v_div_scale_f32 %a, %b, %c clamp | VOP3B has no clamp
gfx9 | %r = [v_cvt_i32_f32/v_cvt_f32_i32] %a *2 | has no omod
gfx9 | %r = v_cndmask_b32 [%a, %b, %m clamp/-%a, |%b|, %m] | has no clamp
[gfx7/gfx8] | %r, s2: %k = v_add_co_u32 %a, %b clamp | has no clamp on gfx7
gfx9 | %r = [v_lshl_add_u32/v_mad_u32_u24] %a, %b, %c clamp | has no clamp
gfx9 | s2: %r = [v_cmp_lt_i32/v_cmp_lt_f32] %a, %b clamp | has no clamp
gfx10 | %r = v_fmac_f32 [%a, %b, -%c/-%a, %b, %c] | operand 2 of v_fmac_f32 takes no abs or neg
gfx10 | %r = v_fmac_f32 [%a, %b, %s/%a, %s, %c] | shares the register of the result
gfx10 | %r:v[0] = v_fmac_f32 %a:v[1], %b:v[2], %c:v[[3/0]] | in the register of the result

[gfx10.3/gfx11] | v2b: %r = v_add_f16 hi(%a), %b | has no opsel on gfx10.3
[gfx10.3/gfx11] | %r = v_add_f16 %a, %b opsel_hi | no opsel for its result
gfx9 | v2b: %r = [v_fma_legacy_f16/v_fma_f16] hi(%a), %b, %c | has no opsel
gfx9 | %r = v_mad_u32_u16 [%a, %b, hi(%c)/%a, hi(%b), %c] | operand 2 of v_mad_u32_u16 has no opsel
gfx9 | %r = v_pack_b32_f16 hi(%a), %b [opsel_hi/] | no opsel for its result
gfx11 | v2b: %r = [v_fmaak_f16/v_fma_f16] hi(%s), %b, 0x1234 | opsel only on VGPRs
gfx11 | v2b: %r = v_fmaak_f16 %a:v[[128/127]], %b, 0x1234 | only v0 to v127
gfx11 | %r = v_fmac_f16 %a, %b, [%c/hi(%c)] opsel_hi | the same opsel
gfx9 | %r = [v_fma_f32/v_fma_mix_f32] lo(%a), %b, %c | takes no lo()
gfx9 | %r = v_fma_mix_f32 -|hi(%a)|, %b, %c [*2/clamp] | VOP3P has no omod
gfx9 | %r = [v_add_f16/v_pk_add_f16] %a.yx, %b | takes no swizzle
gfx9 | %r = v_fma_mix_f32 [%a*[-1,1]/-%a], %b, %c | no neg for one half
gfx9 | %r = v_pk_add_f16 [hi(%a)/%a.yy], %b | not with hi()
gfx9 | %r = v_pk_add_f16 [|%a|/-%a], %b | VOP3P has no abs
gfx9 | %r = v_pk_add_f16 %a, %b [*2/clamp] | has no omod
gfx9 | %r = [v_pk_add_u16/v_pk_add_f16] %a*[-1,1], %b | takes no abs or neg
gfx11 | %r = [v_dot4_u32_u8/v_dot4_i32_iu8] %a*[-1,1], %b, %c | takes no abs or neg
gfx10 | %r = v_pk_fmac_f16 [%a, %s/%s, %a], %c | VOP2 needs a VGPR as operand 1

[gfx7/gfx8] | %r = v_add_f32 %a, %b src0_sel:uword1 | gfx7 has no SDWA
[gfx11/gfx10.3] | %r = v_add_f32 %a, %b src0_sel:uword1 | gfx11 has no SDWA
[gfx8/gfx9] | %r = v_add_f32 %s, %b src0_sel:uword1 | SDWA needs a VGPR as operand 0
[gfx8/gfx9] | %r = v_add_f32 %a, %b *2 src0_sel:uword1 | SDWA has no omod
[gfx9/gfx8] | s2: %r = v_cmp_lt_f32 %a, %b clamp src0_sel:uword1 | SDWA has no clamp
[gfx8/gfx9] | s2: %r:s[0-1] = v_cmp_lt_f32 %a, %b src0_sel:uword1 | writes its lane mask to vcc
gfx8 | s2: %r[:s[0-1]/] = v_cmp_lt_f32 %a, %b src0_sel:uword1 | writes its lane mask to vcc
gfx9 | %r, s2: %k:[s[0-1]/vcc] = v_add_co_u32 %a, %b src0_sel:uword1 | writes its lane mask to vcc
gfx9 | %r = v_cndmask_b32 %a, %b, %m:[s[0-1]/vcc] src0_sel:uword1 | reads its lane mask from vcc
gfx10 | %r = v_add_f32 [0x1234/1.0], %b src1_sel:uword1 | SDWA takes no literal
gfx9 | %r = [v_mul_lo_u32/v_mul_u32_u24] %a, %b src0_sel:uword1 | no SDWA encoding
gfx9 | %r = [v_cvt_f32_f64 %d/v_cvt_f32_u32 %a] src0_sel:uword1 | no SDWA encoding
[gfx9/gfx8] | %r = v_mac_f32 %a, %b, %c src0_sel:uword1 | no SDWA encoding
gfx8 | %r = v_mac_f32 %a, %b, %c dst_sel:[uword1/dword] | needs dst_sel:dword
gfx9 | %r = v_add_f32 %a, %b row_mirror [src0_sel:uword1/] | exclude each other

[gfx7/gfx8] | %r = v_mov_b32 %a row_mirror | no DPP control row_mirror
[gfx10/gfx9] | %r = v_mov_b32 %a row_bcast:15 | no DPP control row_bcast
[gfx9/gfx10] | %r = v_mov_b32 %a row_share:1 | no DPP control row_share
[gfx9/gfx10] | %r = v_mov_b32 %a dpp8:[0,0,0,0,0,0,0,0] | no DPP control dpp8
[gfx9/gfx10] | %r = v_mov_b32 %a row_mirror fi | no fi
gfx10 | %r = v_mov_b32 %a dpp8:[0,0,0,0,0,0,0,0] [bound_ctrl:1/fi] | DPP8 has no bound_ctrl
gfx10 | %r = v_add_f32 |%a|, %b [dpp8:[0,0,0,0,0,0,0,0]/row_mirror] | DPP8 has no abs
[gfx10.3/gfx11] | %r = v_add_f32 %a, %b clamp row_mirror | DPP16 has no clamp; VOP3 has no DPP before gfx11
[gfx10.3/gfx11] | s2: %r:s[0-1] = v_cmp_lt_f32 %a, %b row_mirror | writes its lane mask to vcc
[gfx10.3/gfx11] | %r = v_fma_mix_f32 %a, %b, %c row_mirror | no DPP encoding
[gfx11/gfx11.5] | %r = v_add_f32 %a, %s row_mirror | VOP3 with DPP16 needs a VGPR as operand 1
gfx12 | %r = [v_fma_mix_f32/v_fma_f32] %a, %s, %c row_mirror | VOP3P with DPP16 needs a VGPR as operand 1
gfx12 | %r = v_add_f32 [%s, %a/%a, %s] row_mirror | needs a VGPR as operand 0
gfx11 | %r = v_fma_f32 %a, %b, [0x1234/%s] row_mirror | takes no literal
gfx11 | %r = [v_mul_lo_u32/v_mul_u32_u24] %a, %b row_mirror | no DPP encoding
gfx11 | [v2: %r = v_cvt_f64_i32/v1: %r = v_cvt_f32_i32] %a row_mirror | no DPP encoding
gfx11 | %r = [v_pk_fma_f16/v_dot2_f32_f16] %a, %b, %c row_mirror | no DPP encoding
[gfx11/gfx10.3] | %r = v_pk_fmac_f16 %a, %b, %c row_mirror | no DPP encoding

gfx11 | %r = v_interp_p2_f32_inreg %a, [1.0/%b], %c | must be a VGPR
gfx11 | %r = v_interp_p2_f32_inreg [|%a|/-%a], %b, %c | VINTERP has no abs
gfx11 | %r = v_interp_p2_f32_inreg %a, %b, %c [*2/clamp] | VINTERP has no omod
gfx11 | %r = v_interp_p10_f16_f32_inreg [%a, hi(%b), %c/hi(%a), %b, hi(%c)] | has no opsel
gfx9 | %r = v_interp_p1_f32 %a, %s:[s[0]/m0] attr0.x | must be in m0
gfx9 | s1: %r = v_readfirstlane_b32 [%s/%a] | must be a VGPR
gfx9 | s1: %r:[m0/s[0]] = v_readfirstlane_b32 %a | cannot write m0
gfx10 | s1: %r = v_readlane_b32_e64 %a, [%b/%s] | must be an SGPR or an inline constant
gfx10 | s1: %r = v_readlane_b32_e64 %a, [65/64] | must be an SGPR or an inline constant
gfx9 | %r = v_writelane_b32_e64 [%a/%s], %t, %c | must be an SGPR or a constant
gfx10 | %r = v_permlane16_b32 %a, %s, [%c/%t] fi | must be an SGPR or a constant
gfx10 | %r = v_permlanex16_b32 [%a, %s, hi(%t)/hi(%h), hi(%s), %t] | has no opsel
gfx12 | s1: %r = v_s_rcp_f32 [%a/%s] | must be an SGPR or a constant
gfx9 | %r = v_cndmask_b32 %a, %b, [-1/%m] | must be a lane mask
gfx9 | %r = v_div_fmas_f32 %a, %b, %c, %m:[s[0-1]/vcc] | reads its lane mask from vcc
[gfx10/gfx9] | s2: %r, s2: %0:exec = v_cmpx_lt_f32 %a, %b | writes only exec

gfx9 | s2: %r = s_mov_b64 %m:s[[1-2/2-3]] | multiple of 2
gfx9 | s1: %r = s_buffer_load_dword %desc:s[[2-5/4-7]], 0 | multiple of 4
[gfx9/gfx10] | s1: %0:null = s_mov_b32 %s | no null register
gfx9 | s1: %r = s_mov_b32 %s:s[[130/100]] | is no register

gfx9 | v2b: %r = v_fma_f16 hi([%h/%a]), %b, %c | reads at byte 2, but the v2b %h has no register yet
gfx9 | v2b: %r = v_fma_f16 hi(%h:v[0][[0:16/16:32]]), %b, %c | reads at byte 2
gfx9 | v2b: %r = v_fma_f16 [%h:v[0][16:32]/hi(%h:v[0][16:32])], %b, %c | reads at byte 0
gfx9 | %r = v_pk_add_f16 [%h/%h.xx], %b | reads at byte 2
gfx9 | %r = v_add_u32 %h, %b src0_sel:[ubyte2/ubyte1] | reads at byte 2
gfx9 | %r = v_add_u32 %h:v[0][8:24], %b src0_sel:[uword1/ubyte2] | reads at byte 2
gfx9 | %r = [v_cvt_f32_ubyte0/v_cvt_f32_ubyte3] %byte:v[0][24:32] | reads at byte 0
gfx9 | v2b: %r[/:v[0][16:32]] = v_fma_f16 %a, %b, %c opsel_hi | writes at byte 2
gfx9 | v2b: %r:v[0][16:32] = v_add_f16 %a, %b [/dst_sel:uword1 dst_preserve] | writes at byte 0
gfx9 | v2b: %r:v[0][16:32] = [v_fma_mixlo_f16/v_fma_mixhi_f16] %a, %b, %c | writes at byte 0

gfx11 [/w32] | %r = v_dual_mov_b32 %a :: v1: %q = v_dual_mov_b32 %b | needs wave32
gfx11 w32 | %r = [v_dual_and_b32/v_dual_mul_f32] %a, %b :: v1: %q = v_dual_and_b32 %a, %b | second half
gfx11 w32 | %r = v_dual_mov_b32 %a :: v1: %q = v_dual_mul_f32 [-%a/%a], %b | VOPD has no neg
gfx11 w32 | %r = v_dual_mov_b32 %a [row_mirror/] :: v1: %q = v_dual_mov_b32 %b | no DPP encoding
gfx11 w32 | %r = v_dual_mov_b32 %a :: v1: %q = v_dual_mul_f32 [%a, %s/%s, %a] | VOPD needs a VGPR as operand 1
gfx11 w32 | %r = v_dual_mov_b32 0x1234 :: v1: %q = v_dual_mov_b32 [0x4321/0x1234] | one literal
gfx11 w32 | %r = v_dual_mov_b32 %s :: v1: %q = v_dual_cndmask_b32 [%t/%s], %b, %u | constant bus
gfx11 w32 | %r = v_dual_mov_b32 %a :: v1: %q = v_dual_cndmask_b32 %a, %b, %u:[s[0]/vcc_lo] | from vcc
gfx11 w32 | %r:v[0] = v_dual_mov_b32 1 :: v1: %q:v[[2/3]] = v_dual_mov_b32 2 | one even and one odd
[gfx11/gfx12] w32 | %r = v_dual_mov_b32 %a:v[0] :: v1: %q = v_dual_mov_b32 %b:v[4] | same bank
[gfx11/gfx12] w32 | %r = v_dual_mov_b32 %a:v[0] :: v1: %q = v_dual_mul_f32 %a:v[0], %b | same bank
gfx12 w32 | %r = v_dual_add_f32 1, %a:v[1] :: v1: %q = v_dual_mul_f32 2, %b:v[[5/3]] | as source 1
gfx11 w32 | %r = v_dual_fmac_f32 1, %a, %c:v[0] :: v1: %q = v_dual_fmamk_f32 2, %b:v[[2/1]], 0x1234 | as source 2

gfx9 | [s1: %r = p_parallelcopy %a/v1: %r = p_parallelcopy %s] | cannot copy a VGPR to an SGPR
gfx9 | s1: %r, v1: %q = p_parallelcopy [%a, %s/%s, %a] | cannot copy a VGPR to an SGPR
gfx9 | s2: %r = p_create_vector %s, [%a/0] | cannot copy a VGPR to an SGPR
gfx9 | v1: %r, s1: %q = p_split_vector [%d/%m] | cannot copy a VGPR to an SGPR
gfx9 | s1: %r = p_extract_vector [%d/%m], 1 | cannot copy a VGPR to an SGPR
gfx9 | s1: %r, s1: %f:scc = p_extract [%a/%s], 1, 8, 0 | cannot copy a VGPR to an SGPR
[gfx8/gfx9] | v2b: %r = p_extract_vector %s, 1 | part of a dword from an SGPR
gfx9 | [v1/s1]: %r = p_as_uniform %a | must define an SGPR

gfx9 | s1: %r = s_buffer_load_dword %desc, [%a/%s] | cannot be a VGPR
gfx9 | %r = buffer_load_dword %desc, [%s/v1: undef], 0 | must be a VGPR
gfx9 | [s1/v1]: %r = ds_read_b32 %a | must define a VGPR
gfx9 | v1: %r = buffer_load_dword %desc, %a, 0 offen offset:[4096/4095] | from 0 to 4095
gfx9 | v2: %r = ds_read2_b32 %a offset1:[256/255] | from 0 to 255
gfx10 | v1: %r = scratch_load_dword %a, s1: undef offset:[2048/2047] | from -2048 to 2047
gfx8 | v1: %r = ds_read_b32 %a, %s:[s[3]/m0] | must be in m0
gfx9 | v1: %r:v[[2/1]] = buffer_atomic_add %desc, %a, 0, %b:v[1] offen glc | register of its data
"""
_CHOICE = re.compile(r"\[((?:[^][/]|\[[^][/]*\])*)/((?:[^][/]|\[[^][/]*\])*)\]")


def messages(row: str) -> list[str]:
    where, instruction, _ = row.split(" | ")
    target, *wave32 = where.split()
    instruction = re.sub(r"^%r", "v1: %r", instruction)
    source = parse(f".target {target}\n.wave {32 if wave32 else 64}\n{INPUTS}\n{instruction}")
    return [problem.message for problem in lint(source)]


@pytest.mark.parametrize("row", [row for row in TWINS.splitlines() if row])
def test_twins(row: str) -> None:
    illegal, legal = (messages(_CHOICE.sub(side, row)) for side in (r"\1", r"\2"))
    assert len(illegal) == 1
    assert row.split(" | ")[2] in illegal[0]
    assert legal == []


def test_lint_names_the_line_and_target_on_both_sides() -> None:
    source = parse(
        ".target gfx9 navi21 polaris10\n.before\nv1: %r = v_add_u32 %a, %b\n.after\nv1: %r = v_xor3_b32 %a, %b, 0\n"
    )
    assert lint(source) == [
        Problem(3, "polaris10", "v_add_u32 does not exist on polaris10"),
        Problem(5, "gfx9", "v_xor3_b32 does not exist on gfx9"),
        Problem(5, "polaris10", "v_xor3_b32 does not exist on polaris10"),
    ]


def test_every_independent_problem_is_reported() -> None:
    assert len(messages("gfx9 | %r = v_add3_u32 -%s, %t, 0x1234 clamp | ")) == 4


def test_old_spelling_of_an_opcode_takes_the_rules_of_its_encoding() -> None:
    assert messages("gfx9 | v2: %r = v_mul_f64 %d, %m | ") == []
    assert "VOP3 takes no literal" in messages("gfx9 | v2: %r = v_mul_f64 0x40080000, %d | ")[0]


@pytest.mark.parametrize(
    ("name", "gfx", "places"),
    [
        ("v_fma_f16", Gfx.GFX8, []),
        ("v_fma_f16", Gfx.GFX9, [-1, 0, 1, 2]),
        ("v_fma_f32", Gfx.GFX12, []),
        ("v_add_f16", Gfx.GFX10_3, []),
        ("v_add_f16", Gfx.GFX11, [-1, 0, 1]),
        ("v_ldexp_f16", Gfx.GFX11, [-1, 0, 1]),
        ("v_fmaak_f16", Gfx.GFX11, [-1, 0, 1]),
        ("v_cvt_f32_f16", Gfx.GFX11, [0]),
        ("v_cvt_f16_f32", Gfx.GFX11, [-1]),
        ("v_cmp_lt_f16", Gfx.GFX11, [0, 1]),
        ("v_cmp_class_f16", Gfx.GFX11, [0, 1]),
        ("v_cndmask_b16", Gfx.GFX11, [-1, 0, 1]),
        ("v_pack_b32_f16", Gfx.GFX9, [0, 1]),
        ("v_dot2_f16_f16", Gfx.GFX11, [-1, 2]),
        ("v_interp_p2_f16_f32_inreg", Gfx.GFX11, [-1, 0]),
        ("v_fma_mixlo_f16", Gfx.GFX11, []),
        ("s_add_f16", Gfx.GFX12, []),
    ],
)
def test_takes_opsel(name: str, gfx: Gfx, places: list[int]) -> None:
    assert [index for index in range(-1, 4) if takes_opsel(find_opcode(name), index, gfx)] == places


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("v_add_f32", Gfx.GFX8),
        ("v_cmp_lt_f32", Gfx.GFX8),
        ("v_fma_f32", Gfx.GFX11),
        ("v_fma_mix_f32", Gfx.GFX11),
        ("v_cmp_lt_f64", None),
        ("v_fmaak_f32", None),
        ("v_readfirstlane_b32", None),
        ("v_interp_p2_f32_inreg", None),
        ("s_mov_b32", None),
        ("p_parallelcopy", None),
    ],
)
def test_takes_dpp(name: str, first: Gfx | None) -> None:
    assert [gfx for gfx in Gfx if takes_dpp(find_opcode(name), gfx)] == [gfx for gfx in Gfx if first and gfx >= first]


needs_corpus = pytest.mark.skipif(not (SHARED / "corpus").is_dir(), reason=f"there is no corpus in {SHARED}")

REASONS = {
    "add3-clamp": "v_add3_u32 has no clamp",
    "cndmask-literal": "(%m, a literal); the constant bus",
    "dpp-sgpr-first": "DPP16 needs a VGPR as operand 0",
    "dpp-sgpr-second": "DPP16 needs a VGPR as operand 1",
    "dpp8-neg-gfx10": "DPP8 has no neg",
    "pk-fma-three-sgprs": "reads 3 scalar values",
    "salu-two-literals": "room for one literal",
    "sdwa-constant-gfx8": "SDWA needs a VGPR as operand 0",
    "sdwa-on-packed": "v_pk_add_u16 has no SDWA encoding",
    "vinterp-sgpr": "operand 1 of v_interp_p2_f32_inreg must be a VGPR",
    "vop3-dpp-gfx10": "v_fma_f32 has no DPP encoding",
    "vop3-literal-gfx9": "VOP3 takes no literal",
}


@needs_corpus
@pytest.mark.parametrize("name", REASONS)
def test_bugs_that_mesa_fixed(name: str) -> None:
    folder = SHARED / "corpus" / "encoding"
    (problem,) = lint(load(folder / f"{name}.illegal.aco"))
    assert REASONS[name] in problem.message
    assert lint(load(folder / f"{name}.legal.aco")) == []


@needs_corpus
def test_compiler_output_is_legal_but_for_one_bug() -> None:
    """Mesa 24.3 gives v_cndmask_b32 two SGPRs in a square root with denormals; its own validator objects too."""
    files = sorted((SHARED / "corpus" / "shaders").glob("pairs*/*.aco"))
    assert len(files) > 100
    found = {(file.name, problem.message.split(" (")[0]) for file in files for problem in lint(load(file))}
    assert found == {(f"fc_denorm32.{gfx}.aco", "v_cndmask_b32 reads 2 scalar values") for gfx in ("gfx8", "gfx9")}


@needs_corpus
def test_modifiers_that_mesa_folds_are_accepted() -> None:
    with (SHARED / "opcodes.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["name"].startswith("v_")]
    inputs, outputs = ([find_opcode(r["name"]) for r in rows if r[key] == "1"] for key in ("input_mods", "output_mods"))
    assert min(len(inputs), len(outputs)) > 100
    assert [o.name for o in inputs if o.typed and not takes_sign_modifiers(o, 0, max(o.generations))] == []
    assert [o.name for o in outputs if o.typed and not takes_clamp(o, max(o.generations))] == []
