"""What the optimiser makes of programs. That its rewrites are right is `pytest verify/`'s business."""

import random
import re
from itertools import pairwise

import pytest

import ir
import opt
from ir.aco.printer import format_instruction
from ir.legality.lint import lint
from verify import Settings, Verdict, check, prove

INPUTS = "v1: %a, v1: %b, v1: %c, s1: %s, s1: %z, s2: %m, v2: %x, v2: %y = p_startpgm"
DPP = "row_mirror bound_ctrl:1 fi"
MUST_FLUSH = "must_flush_denorms32=1 denorm16_64=flush must_flush_denorms16_64=1"


def source(body, target, mode=""):
    lines = body.replace("; ", "\n")
    return ir.parse(f".target {target}\n{'.mode ' * bool(mode)}{mode}\n{INPUTS}\n{lines}\np_unit_test 0, %r")


def body_of(program):
    lines = [format_instruction(i) for i in program.instructions()][1:-1]
    return "; ".join(re.sub(r"\b[sv]\db?: ", "", line) for line in lines)


# fmt: off
FIRES = [
    ("fold_clamp", "gfx9", "", "%t = v_add_f32 -%a, |%b|; %r = v_med3_f32 0, 1.0, %t", "%r = v_add_f32 -%a, |%b| clamp"),
    ("fold_clamp", "gfx11", "", "%t = v_interp_p2_f16_f32_inreg %a, %b, %c; %r = v_med3_f16 0, 1.0, %t", "%r = v_interp_p2_f16_f32_inreg %a, %b, %c clamp"),
    ("order_saturate", "gfx9", "", "%t = v_rcp_f32 %a; %r = v_med3_f32 %t, 0, 1.0", "%r = v_rcp_f32 %a clamp"),
    ("widen_to_mix", "gfx10", "", "%t = v_cvt_f32_f16 %a; %u = v_mul_f32 %t, %b; %v = v_sub_f32 %c, %u; %r = v_cvt_f16_f32 %v", "%r = v_fma_mixlo_f16 lo(%a), -%b, %c"),
    ("fold_omod", "gfx6", "", "s1: %k = p_parallelcopy 4.0; %t = v_rcp_f32 %a; %r = v_mul_f32 %t, %k", "%r = v_rcp_f32 %a *4"),
    ("fold_omod", "gfx9", "preserve_signed_zero_inf_nan32=1", "%t = v_add_f32 %a, %b; %r = v_mul_legacy_f32 2.0, %t", "%r = v_add_f32 %a, %b *2"),
    ("interp_omod", "gfx11", "", "%t = v_interp_p2_f32_inreg %a, %b, %c; %u = v_mul_f32 0.5, %t; %r = v_med3_f32 0, 1.0, %u", "%r = v_fma_f32 %a, %b, %c *0.5 clamp quad_perm:[2,2,2,2] fi"),
    ("narrow_to_mixlo", "gfx10", "", "%t = v_mul_f32 %a, %b; %u = v_med3_f32 0, 1.0, %t; %r = v_cvt_f16_f32 %u", "%r = v_fma_mixlo_f16 %a, %b, -0 clamp"),
    ("narrow_to_mixlo", "gfx10", "", "%t = v_sub_f32 %a, -%b; %u = v_cvt_f16_f32 %t; %r = v_med3_f16 0, 1.0, %u", "%r = v_fma_mixlo_f16 1.0, %a, %b clamp"),
    ("lower_fmin_fmax", "gfx8", MUST_FLUSH, "%r = nir_fmax_f32 %a, %b", "%1 = v_max_f32 %a, %b; %r = v_mul_f32 1.0, %1"),
    ("lower_fmin_fmax", "gfx8", MUST_FLUSH, "%r = nir_fmin_f16 %a, %b", "%1 = v_min_f16 %a, %b; %r = v_mul_f16 1.0, %1"),
    ("lower_fmin_fmax", "gfx6", MUST_FLUSH, "%r = nir_fmin_f64 %x, %y", "%1 = v_min_f64_e64 %x, %y; %r = v_mul_f64_e64 1.0, %1"),
    ("lower_fmin_fmax", "gfx9", MUST_FLUSH, "%r = nir_fmax_f32 %a, %b", "%r = v_max_f32 %a, %b"),
    ("lower_fmin_fmax", "gfx8", "", "%r = nir_fmax_f32 %a, %b", "%r = v_max_f32 %a, %b"),
    ("lower_fmin_fmax", "gfx9", "", "%r = nir_fmax_f64 %x, 0x40080000", "%1 = p_create_vector 0x0, 0x40080000; %r = v_max_f64_e64 %x, %1"),
    ("lower_float_trinary", "gfx8", MUST_FLUSH, "%r = nir_fmid3_f32 %a, %b, %c", "%1 = v_med3_f32 %a, %b, %c; %r = v_mul_f32 1.0, %1"),
    ("lower_fsat", "gfx8", MUST_FLUSH, "%r = nir_fsat_f32 %a", "%r = v_med3_f32 0, 1.0, %a"),
    ("lower_fsat", "gfx8", "", "%r = nir_fsat_f16 %a", "%r = v_add_f16 %a, 0 clamp"),
    ("expand_trinary", "gfx8", "", "%r = nir_umin3_u16 %a, %b, %c", "%1 = v_min_u16 %b, %c; %r = v_min_u16 %a, %1"),
    ("expand_trinary_constants", "gfx10", "", "%r = nir_imax3_i32 5, %a, %b", "%r = v_max3_i32 %b, 5, %a"),
    ("combine_min3_max3", "gfx9", "", "%t = v_max_f32 -%a, %b; %r = v_min_f32 %c, -%t", "%r = v_min3_f32 %a, -%b, %c"),
    ("combine_med3", "gfx9", "", "%r = nir_umid3_u32 %a, %b, %c", "%r = v_med3_u32 %a, %b, %c"),
    ("combine_med3_constants", "gfx9", "", "%r = nir_fmid3_f32 4.0, %a, -1.0", "%r = v_med3_f32 -1.0, 4.0, %a"),
    ("fold_dpp", "gfx10", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_sub_f32 %b, -%t", f"%r = v_subrev_f32 %a, %b {DPP}"),
    ("fold_dpp", "gfx10", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_mul_f32 |%t|, %b", f"%r = v_mul_f32 |%a|, %b {DPP}"),
    ("fold_dpp", "gfx9", "", "%t = v_mov_b32 %a wave_shr:1 bound_ctrl:1; %r = v_cmp_nle_f32 %b, %t", "%r = v_cmp_nge_f32 %a, %b wave_shr:1 bound_ctrl:1"),
    ("fold_dpp", "gfx10", "", "%t = v_mov_b32 %a dpp8:[1,0,3,2,5,4,7,6]; %r = v_xor_b32 %b, %t", "%r = v_xor_b32 %a, %b dpp8:[1,0,3,2,5,4,7,6]"),
    ("fold_dpp", "gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_max3_f32 %b, -%c, %t clamp", f"%r = v_max3_f32 %a, %b, -%c clamp {DPP}"),
    ("fold_dpp", "gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_fma_mix_f32 %b, hi(%t), %c", f"%r = v_fma_mix_f32 hi(%a), %b, %c {DPP}"),
    ("fold_dpp", "gfx10", "", f"%t = v_mov_b32 %a {DPP}; %u = v_add_f32 %b, %t; %r = v_max_f32 %t, %u", f"%u = v_add_f32 %a, %b {DPP}; %r = v_max_f32 %a, %u {DPP}"),
    ("propagate_constant", "gfx9", "", "s1: %k = p_parallelcopy 0x3c00; %r = v_add_f16 %k, %a", "%r = v_add_f16 1.0, %a"),
    ("propagate_literal", "gfx9", "", "s1: %k = p_parallelcopy 0x1234; %t = v_mul_lo_u32 %k, %a; %r = v_sub_u32 %k, %t", "%k = p_parallelcopy 0x1234; %t = v_mul_lo_u32 %k, %a; %r = v_sub_u32 0x1234, %t"),
    ("propagate_sgpr", "gfx9", "", "v1: %t = p_parallelcopy %s; v1: %u = p_parallelcopy %z; %r = v_fma_f32 %t, %u, %t", "%u = p_parallelcopy %z; %r = v_fma_f32 %s, %u, %s"),
    ("propagate_copy", "gfx9", "", "v2: %t = p_parallelcopy %x; %r = v_rcp_f64 -%t", "%r = v_rcp_f64 -%x"),
    ("propagate_mov", "gfx9", "", "%t = v_mov_b32 %a; %r = v_bfrev_b32 %t", "%r = v_bfrev_b32 %a"),
    ("drop_as_uniform", "gfx9", "", "v1: %t = p_parallelcopy %s; s1: %u = p_as_uniform %t; %r = s_brev_b32 %u", "%r = s_brev_b32 %s"),
    ("split_of_create", "gfx9", "", "v3: %v = p_create_vector %a, 7, %s; v1: %i, v1: %j, v1: %k = p_split_vector %v; %r = v_bfe_u32 %i, %j, %k", "%r = v_bfe_u32 %a, 7, %s"),
    ("extract_of_create", "gfx9", "", "v2: %v = p_create_vector %a, %b; v1: %t = p_extract_vector %v, 1; %r = v_not_b32 %t", "%r = v_not_b32 %b"),
    ("create_of_split", "gfx9", "", "v1: %i, v1: %j = p_split_vector %x; v2: %v = p_create_vector %i, %j; %r = v_rcp_f64 %v", "%r = v_rcp_f64 %x"),
    ("read_low_half", "gfx9", "", "v2b: %l, v2b: %h = p_split_vector %a; %r = v_rcp_f16 -%l", "%r = v_rcp_f16 -%a"),
    ("mul_by_zero", "gfx9", "", "%t = v_mul_f32 %a, 0; %r = v_bfe_u32 %b, %t, %c", "%r = v_bfe_u32 %b, 0, %c"),
    ("neg_into_user", "gfx9", MUST_FLUSH, "%t = v_mul_f32 %a, -1.0; %r = v_cmp_lt_f32 -%t, %t", "%r = v_cmp_lt_f32 %a, -%a"),
    ("abs_into_user", "gfx8", MUST_FLUSH, "%t = v_mul_f32 1.0, |%a|; %r = v_sqrt_f32 -%t", "%r = v_sqrt_f32 -|%a|"),
    ("sign_into_select", "gfx9", "denorm32=keep", "%t = v_mul_f32 -1.0, |%a|; %r = v_cndmask_b32 %t, %b, %m", "%r = v_cndmask_b32 -|%a|, %b, %m"),
    ("sign_bit_to_modifier", "gfx9", "", "s1: %k = p_parallelcopy 0x7fffffff; %t = v_and_b32 %a, %k; %r = v_rcp_f32 %t", "%r = v_rcp_f32 |%a|"),
    ("neg_into_product", "gfx9", "", "%t = v_mul_f32 %a, %b; %r = v_mul_f32 -1.0, %t", "%r = v_mul_f32 -%a, %b"),
    ("abs_into_product", "gfx9", "", "%t = v_mul_f32 -%a, %b; %r = v_mul_f32 1.0, |%t|", "%r = v_mul_f32 |%a|, |%b|"),
    ("drop_canonicalize", "gfx9", MUST_FLUSH, "%t = v_min_f32 %a, %b; %r = v_mul_f32 1.0, %t", "%r = v_min_f32 %a, %b"),
    ("packed_swizzle", "gfx9", "", "v2b: %l, v2b: %h = p_split_vector %a; v1: %t = p_create_vector %h, %l; %r = v_pk_sub_u16 %t.xx, %t", "%r = v_pk_sub_u16 %a.yy, %a.yx"),
    ("packed_neg", "gfx9", "", "s1: %k = p_parallelcopy 0x3c00bc00; %t = v_pk_mul_f16 %a, %k; %r = v_pk_max_f16 %t.yx, %b", "%r = v_pk_max_f16 %a.yx*[1,-1], %b"),
    ("packed_clamp", "gfx9", "", "%t = v_pk_add_f16 %a, %b; %r = v_pk_mul_f16 %t, 1.0.xx clamp", "%r = v_pk_add_f16 %a, %b clamp"),
    ("packed_fma", "gfx9", "", "%t = v_pk_mul_f16 %a.yx, %b; %r = v_pk_add_f16 %c, %t.yy", "%r = v_pk_fma_f16 %a.xx, %b.yy, %c"),
    ("packed_mad", "gfx9", "", "%t = v_pk_mul_lo_u16 %a, %b; %r = v_pk_add_u16 %c, %t", "%r = v_pk_mad_u16 %a, %b, %c"),
    ("combine_minmax", "gfx11", "", "%t = v_min_f32 %a, %b; %r = v_max_f32 %c, %t", "%r = v_minmax_f32 %a, %b, %c"),
    ("b2f_mul", "gfx9", "", "%t = v_cndmask_b32 0, 1.0, %m; %r = v_mul_f32 %a, %t", "%r = v_cndmask_b32 0, %a, %m"),
    ("mul_add_to_mad", "gfx9", "", "(precise)%t = v_mul_f32 %a, %b; %r = v_subrev_f32 %t, %c", "(precise)%r = v_mad_f32 -%a, %b, %c"),
    ("mul_add_to_fma", "gfx11", "", "%t = v_mul_f32 %a, %b; %u = v_add_f32 %c, %t; %r = v_sub_f32 %t, %u", "%u = v_fma_f32 %a, %b, %c; %r = v_fma_f32 %a, %b, -%u"),
    ("legacy_mul_add", "gfx10.3", "", "%t = v_mul_legacy_f32 %a, %b; %r = v_add_f32 %t, %c", "%r = v_fma_legacy_f32 %a, %b, %c"),
    ("scale_add_to_fma", "gfx11", "", "(precise)%t = v_mul_f32 2.0, %a; %r = v_add_f32 %t, %c", "(precise)%r = v_fma_f32 2.0, %a, %c"),
    ("widen_to_mix", "gfx10", "", "%t = v_cvt_f32_f16 -%a; %r = v_add_f32 %b, %t", "%r = v_fma_mix_f32 1.0, -lo(%a), %b"),
    ("widen_into_mix", "gfx11", "", "%t = v_cvt_f32_f16 -hi(%a); %r = v_fma_mix_f32 %b, %t, lo(%c)", "%r = v_fma_mix_f32 -hi(%a), %b, lo(%c)"),
    ("sign_into_widening", "gfx10", "", "%t = v_cvt_f32_f16 -%a; %u = v_mul_f32 -1.0, |%t|; %r = v_fma_f32 %b, %c, %u", "%r = v_fma_mix_f32 %b, %c, -|lo(%a)|"),
    ("b2i_add", "gfx9", "", "%t = v_cndmask_b32 0, 1, %m; %r = v_add_u32 %a, %t", "%r, %1 = v_addc_co_u32 0, %a, %m"),
    ("b2i_sub", "gfx8", "", "%t = v_cndmask_b32 0, 1, %m; %r, %k = v_sub_co_u32 %a, %t", "%r, %k = v_subbrev_co_u32 0, %a, %m"),
    ("b2i_mask", "gfx9", "", "%t = v_cndmask_b32 0, 1, %m; %u = v_sub_u32 0, %t; %r = v_and_b32 %a, %u", "%r = v_cndmask_b32 0, %a, %m"),
    ("b2i_test", "gfx9", "", "%t = v_cndmask_b32 0, 1, %m; %r = v_cmp_lg_u32 %t, 0", "%r, %1:scc = s_and_b64 %m, %0:exec"),
    ("invert_compare", "gfx9", "", "%t = v_cmp_lt_f32 %a, %b; %u, %f:scc = s_not_b64 %t; %r, %g:scc = s_and_b64 %u, %0:exec", "%r = v_cmp_nlt_f32 %a, %b"),
    ("drop_exec_mask", "gfx9", "", "%t = v_cmp_lt_i32 %a, %b; %r, %g:scc = s_and_b64 %0:exec, %t", "%r = v_cmp_lt_i32 %a, %b"),
    ("merge_to_bfi", "gfx9", "", "%n = v_not_b32 %a; %t = v_and_b32 %n, %b; %u = v_and_b32 %c, %a; %r = v_or_b32 %t, %u", "%r = v_bfi_b32 %a, %c, %b"),
    ("not_to_bfi", "gfx6", "", "%t = v_not_b32 %b; %r = v_or_b32 %t, %a", "%r = v_bfi_b32 %b, %a, -1"),
    ("combine_xnor", "gfx10", "", "%t = v_xor_b32 %a, %b; %r = v_not_b32 %t", "%r = v_xnor_b32 %a, %b"),
    ("combine_bcnt", "gfx9", "", "%t = v_bcnt_u32_b32 %a, 0; %r = v_add_u32 %s, %t", "%r = v_bcnt_u32_b32 %a, %s"),
    ("combine_mad24", "gfx8", "", "%t = v_mul_u32_u24 %a, %b; %r, %k = v_add_co_u32 %c, %t", "%r = v_mad_u32_u24 %a, %b, %c"),
    ("combine_mad16", "gfx8", "", "%t = v_mul_lo_u16 %a, %b; %r = v_add_u16 %c, %t", "%r = v_mad_legacy_u16 %a, %b, %c"),
    ("combine_xad", "gfx9", "", "%t = v_xor_b32 %a, %b; %r = v_add_u32 %c, %t", "%r = v_xad_u32 %a, %b, %c"),
    ("combine_add3", "gfx9", "", "%t = v_add_u32 %a, %b; %r = v_add_u32 %c, %t", "%r = v_add3_u32 %a, %b, %c"),
    ("combine_or3", "gfx9", "", "%t = v_or_b32 %a, %b; %r = v_or_b32 %c, %t", "%r = v_or3_b32 %a, %b, %c"),
    ("combine_xor3", "gfx10", "", "%t, %f:scc = s_xor_b32 %s, %z; %r = v_xor_b32 %t, %c", "%r = v_xor3_b32 %s, %z, %c"),
    ("combine_lshl_add", "gfx9", "", "%t, %f:scc = s_lshl_b32 %s, 6; %r = v_add_u32 %t, %c", "%r = v_lshl_add_u32 %s, 6, %c"),
    ("shift_add_to_mad24", "gfx8", "", "%t = v_lshlrev_b32 4, (is16bit)%a; %r, %k = v_add_co_u32 %t, %c", "%r = v_mad_u32_u24 (is16bit)%a, 16, %c"),
    ("combine_add_lshl", "gfx9", "", "%t = v_add_u32 %a, %b; %r = v_lshlrev_b32 %c, %t", "%r = v_add_lshl_u32 %a, %b, %c"),
    ("combine_and_or", "gfx9", "", "%t = v_and_b32 %a, %b; %r = v_or_b32 %c, %t", "%r = v_and_or_b32 %a, %b, %c"),
    ("combine_lshl_or", "gfx9", "", "%t = v_lshlrev_b32 %b, %a; %r = v_or_b32 %c, %t", "%r = v_lshl_or_b32 %a, %b, %c"),
    ("shift_mask_to_bfe", "gfx6", "", "%t = v_lshrrev_b32 %b, %a; %r = v_and_b32 0x3ff, %t", "%r = v_bfe_u32 %a, %b, 10"),
    ("scalar_lshl_add", "gfx9", "", "%t, %f:scc = s_lshl_b32 %s, 3; %r, %g:scc = s_add_u32 %z, %t", "%r, %1:scc = s_lshl3_add_u32 %s, %z"),
    ("scalar_andn2", "gfx6", "", "%t, %f:scc = s_not_b32 %s; %u, %r:scc = s_or_b32 %t, %z", "%u, %r:scc = s_orn2_b32 %z, %s"),
    ("scalar_nand", "gfx6", "", "%t, %f:scc = s_and_b32 %s, %z; %r, %g:scc = s_not_b32 %t", "%r, %g:scc = s_nand_b32 %s, %z"),
    ("scalar_absdiff", "gfx6", "", "%t, %f:scc = s_sub_i32 %s, %z; %r, %g:scc = s_abs_i32 %t", "%r, %g:scc = s_absdiff_i32 %s, %z"),
    ("scalar_pack", "gfx11", "", "s1: %t, s1: %f:scc = p_extract %s, 1, 16, 0; %r = s_pack_ll_b32_b16 %t, %t", "%r = s_pack_hh_b32_b16 %s, %s"),
    ("extract_to_ubyte", "gfx6", "", "v1: %t = p_extract %a, 2, 8, 0; %r = v_cvt_f32_u32 %t", "%r = v_cvt_f32_ubyte2 %a"),
    ("extract_shifted_out", "gfx11", "", "v1: %t = p_extract %a, 0, 16, 1; %r = v_lshlrev_b32 16, %t", "%r = v_lshlrev_b32 16, %a"),
    ("extract_of_extract", "gfx11", "", "v1: %t = p_extract %a, 1, 16, 0; v1: %r = p_extract %t, 1, 8, 1", "%r = p_extract %a, 3, 8, 1"),
    ("extract_to_opsel", "gfx11", "", "v2b: %l, v2b: %h = p_split_vector %a; %r = v_sub_f16 %b, -%h", "%r = v_sub_f16 %b, -hi(%a)"),
    ("extract_to_sdwa", "gfx9", "", "v1: %t = p_extract %a, 1, 8, 1; v1: %u = p_extract %b, 1, 16, 0; %r = v_sub_u32 %t, %u", "%r = v_sub_u32 %a, %b dst_sel:dword src0_sel:sbyte1 src1_sel:uword1"),
    ("extract_to_sdwa", "gfx8", "", "v2b: %l, v2b: %h = p_split_vector %a; %r = v_sub_f16 %l, |%h|", "%r = v_sub_f16 %a, |%a| dst_sel:uword0 dst_preserve src0_sel:dword src1_sel:uword1"),
    ("insert_to_sdwa", "gfx9", "", "%t = v_min_i32 %a, %b; v1: %r = p_insert %t, 1, 16", "%r = v_min_i32 %a, %b dst_sel:uword1 src0_sel:dword src1_sel:dword"),
    ("insert_to_lshl_or", "gfx11", "", "v1: %t = p_insert %a, 1, 16; %r = v_or_b32 %b, %t", "%r = v_lshl_or_b32 %a, 16, %b"),
    ("literal_addend", "gfx9", "", "s1: %k = p_parallelcopy 0x40400000; %t = v_mul_f32 %a, %b; %r = v_add_f32 %k, %t", "%r = v_madak_f32 %a, %b, 0x40400000"),
    ("literal_factor", "gfx10", "", "%r = v_fma_f16 0x4200, %a, %b", "%r = v_fmamk_f16 %a, %b, 0x4200"),
    ("swap_operands", "gfx11", "", "%r = v_cmp_ge_f32 %a, 16", "%r = v_cmp_le_f32 16, %a"),
    ("swap_operands", "gfx9", "", "s1: %k = p_parallelcopy 0x1234; %r = v_cmp_lt_u32 %a, %k", "%r = v_cmp_gt_u32 0x1234, %a"),
]
STAYS = [
    ("gfx9", "", "%t = v_add_f32 %a, %b; %u = v_mul_f32 2.0, %t; %r = v_max_f32 %t, %u"),
    ("gfx9", "", "%t = v_add_f32 %a, %b clamp; %r = v_mul_f32 2.0, %t"),
    ("gfx9", "denorm32=keep", "%t = v_add_f32 %a, %b; %r = v_mul_f32 2.0, %t"),
    ("gfx9", "", "%t = v_add_f32 %a, %b; (SzPreserve)%r = v_mul_f32 2.0, %t"),
    ("gfx9", "", "%t = v_add_f32 0x40400000, %a; %r = v_mul_f32 2.0, %t"),
    ("gfx11", "denorm16_64=flush", "%t = v_interp_p2_f16_f32_inreg %a, %b, %c; %r = v_mul_f16 2.0, %t"),
    ("gfx10", "", "(precise)%t = v_mul_f32 %a, %b; %r = v_cvt_f16_f32 %t"),
    ("gfx9", "", "%t = v_max_i32 5, %a; %r = v_min_i32 -3, %t"),
    ("gfx10", "", f"%t = v_mov_b32 %a {DPP}; %r = v_sub_u32 %b, %t"),
    ("gfx10.3", "", f"%t = v_mov_b32 %a {DPP}; %r = v_fma_f32 %t, %b, %c"),
    ("gfx11", "", f"%t = v_mov_b32 %a {DPP}; %r = v_med3_f32 %b, %t, %c"),
    ("gfx11", "", f"%t = v_mov_b32 -%a {DPP}; %r = v_add_f16 %t, %b"),
    ("gfx9", "", "%t = v_mul_u32_u24 %a, %b; %u, %r = v_add_co_u32 %t, %c"),
    ("gfx9", "", "%t, %f:scc = s_lshl_b32 %s, 2; %u, %r:scc = s_add_u32 %t, %z"),
    ("gfx8", "", "%t = v_lshlrev_b32 4, %a; %r, %k = v_add_co_u32 %t, %c"),
    ("gfx8", MUST_FLUSH, "%t = v_mul_f32 -1.0, %a; %r = v_min_f32 %t, %b"),
    ("gfx9", MUST_FLUSH, "%t = v_mul_f32 -1.0, %a; %r = v_cmp_class_f32 %t, %b"),
    ("gfx9", "", "%t = v_mul_f16 -1.0, %a; %r = v_rcp_f32 %t"),
    ("gfx9", "", "%t = v_xor_b32 0x80000000, %a; %r = v_rcp_f16 %t"),
    ("gfx9", "", "%t = v_mul_f32 %a, %b; %u = v_add_f32 %t, %c; %r = v_max_f32 %t, %u"),
    ("gfx9", "", "v1: %t = p_parallelcopy 1; %r = v_mov_b32 %t row_shl:1 bound_ctrl:1"),
    ("gfx9", "", "s1: %t:scc = p_parallelcopy %s; %r = s_brev_b32 %t"),
    ("gfx11", "", "v1: %t = p_parallelcopy %a; v4: %r = image_sample s8: undef, s4: undef, v1: undef, %t 1d"),
    ("gfx9", "", "v1: %t = p_extract %a, 1, 8, 0; v1: %r = v_add_u16 %t, %b"),
    ("gfx10", "", "%t = v_mov_b32 %a row_shl:1; %r = v_and_b32 %t, %b"),
    ("gfx9", "", "%t = v_mov_b32 %a row_mirror bound_ctrl:1; s2: %0:exec, s1: %f:scc = s_and_b64 %m, %0:exec; %r = v_add_u32 %t, %b"),
]
# fmt: on


@pytest.mark.parametrize("rule, target, mode, before, after", FIRES)
def test_rule_fires(rule, target, mode, before, after):
    result = opt.optimise(source(before, target, mode))
    assert result.fired[rule] and result.settled
    assert body_of(result.source.after) == after
    assert [r.verdict for r in check(result.source, Settings(waves=256))] == [Verdict.PROVED]


def test_every_rule_is_seen_to_fire():
    assert {rule for rule, *_ in FIRES} == {rule.name for rule in opt.RULES}


@pytest.mark.parametrize("target, mode, body", STAYS)
def test_program_is_left_alone(target, mode, body):
    result = opt.optimise(source(body, target, mode))
    assert not result.fired
    assert result.source.after == result.source.before


def test_folding_dpp_across_a_change_of_exec_would_be_wrong():
    target, _, body = STAYS[-1]
    folded = source(body.replace("%t, %b", "%a, %b row_mirror bound_ctrl:1"), target).before
    assert check(ir.Source(source(body, target).before, folded, source(body, target).targets))[0].verdict == "refuted"


def test_dead_code_goes_but_effects_and_a_fragments_results_stay():
    text = "%d = v_not_b32 %a; %e = v_not_b32 %d; %t = v_not_b32 %b; ds_write_b32 %a, %t; %r = v_bfrev_b32 %c"
    assert body_of(opt.optimise(source(text, "gfx9")).source.after) == text.partition("%d; ")[2]
    fragment = ir.parse(".target gfx9\n%t = v_add_f32 %a, %b\n%r = v_mul_f32 2.0, %t")
    assert [format_instruction(i) for i in opt.optimise(fragment).source.after.instructions()] == [
        "v1: %r = v_add_f32 %a, %b *2"
    ]


def test_rules_that_undo_each_other_are_stopped():
    @opt.rule
    def commute():
        yield opt.rewrite("%r = v_and_b32 %a, %b => %r = v_and_b32 %b, %a")

    @opt.rule
    def grow():
        yield opt.rewrite("%r = v_not_b32 %a => %t = v_not_b32 %a; %u = v_not_b32 %t; %r = v_not_b32 %u")

    for rule in (commute, grow):
        result = opt.optimise(source("%t = v_not_b32 %a; %r = v_and_b32 %t, %b", "gfx9"), [rule])
        assert not result.settled
        assert check(result.source, Settings(waves=16))[0].verdict == Verdict.PROVED


@pytest.mark.parametrize(
    "text, guards",
    [
        ("%r = v_mul_f32 1.0, %a => %r = v_max_f32 %a, %a", [opt.when("signed", lambda c: c.has_sign_modifiers("a"))]),
        ("%t = v_rcp_f32 %a; %r = v_mul_f32 1.0, %t ... => %r = v_rcp_f32 %a ...", []),
        ("%r = v_add_u32 %a, %b => %r = v_sub_u32 %a, %b", [opt.when("mode", lambda c: c.rounding(64) == "tz")]),
        ("%r = v_mul_f32 %a, %b => %r = v_fma_f32 %a, %b, -0", []),
    ],
    ids=[
        "only with a modifier",
        "only with omod where denormals are kept",
        "only in a mode it ignores",
        "only rounding down",
    ],
)
def test_a_rule_that_is_wrong_in_one_corner_is_refuted(text, guards):
    rule = opt.Rule("wrong", "", lambda: [opt.rewrite(text, *guards)])
    assert prove(rule).verdict == Verdict.REFUTED


def test_a_rule_that_no_case_admits_is_vacuous():
    never = opt.rewrite("%r = v_not_b32 %a => %r = v_mov_b32 %a", opt.when("never", lambda case: False))
    assert prove(opt.Rule("never", "", lambda: [never])).verdict == Verdict.VACUOUS


@pytest.mark.parametrize("seed", range(4))
def test_rules_compose(seed):
    steps = [
        "v_add_f32 {0}, {1}", "v_mul_f32 {0}, {1}", "v_sub_f32 {0}, {1}", "v_min_f32 {0}, {1}", "v_max_f32 {1}, -{0}",
        "v_mul_f32 2.0, {0}", "v_med3_f32 0, 1.0, {0}", "v_mov_b32 {0} row_ror:3 bound_ctrl:1", "nir_fsat_f32 {0}",
        "nir_fmid3_f32 {0}, 0, 1.0", "nir_fmin3_f32 {0}, {1}, %c", "nir_fmax_f32 {0}, {1}",
    ]  # fmt: skip
    rng, fired = random.Random(seed), 0
    for _ in range(10):
        names = ["%a", "%t1", "%t2", "%t3", "%r"]
        body = [f"{new} = {rng.choice(steps).format(old, rng.choice(('%b', '%c')))}" for old, new in pairwise(names)]
        result = opt.optimise(
            source("; ".join(body), rng.choice(("gfx8", "gfx9", "gfx10.3", "gfx11")), rng.choice(("", MUST_FLUSH)))
        )
        fired += result.fired.total()
        pair = result.source
        assert not lint(ir.Source(pair.after, None, pair.targets))
        assert check(pair, Settings(method="test", waves=64))[0].verdict == Verdict.TESTED, ir.format_source(pair)
    assert fired > 10
