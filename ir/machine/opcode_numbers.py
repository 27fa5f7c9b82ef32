"""The number of every opcode in its encoding, as AMD's ISA guides give it.

`4,7,1e,-:` gives in hex the number of the next name on GFX8 and GFX9, on GFX10, on GFX11 and on GFX12. The names that
follow count up from there. Braces expand as in a shell.
"""

from collections.abc import Mapping
from functools import cache

from ir.isa.opcodes import expand, find_opcode
from ir.isa.target import Gfx

_NUMBERS = {
    "SOP1": """
0,3,0,0:s_mov_{b32,b64} s_cmov_{b32,b64} 4,7,1e,1e:s_not_{b32,b64} 6,9,1c,1c:s_wqm_{b32,b64} 8,b,4,4:s_brev_{b32,b64}
a,d,16,16:s_bcnt0_i32_{b32,b64} s_bcnt1_i32_{b32,b64} e,11,-,-:s_ff0_i32_{b32,b64} 10,13,8,8:s_ff1_i32_{b32,b64}
s_flbit_{i32_b32,i32_b64,i32,i32_i64} s_sext_i32_{i8,i16} s_bitset0_{b32,b64} s_bitset1_{b32,b64}
1c,1f,47,47:s_{getpc,setpc,swappc,rfe}_b64 20,24,21,21:s_and_saveexec_b64 21,25,23,23:s_or_saveexec_b64
22,26,25,25:s_xor_saveexec_b64 23,27,31,31:s_andn2_saveexec_b64 24,28,33,33:s_orn2_saveexec_b64
25,29,27,27:s_nand_saveexec_b64 26,2a,29,29:s_nor_saveexec_b64 27,2b,2b,2b:s_xnor_saveexec_b64
28,2c,1a,1a:s_quadmask_{b32,b64} 2a,2e,40,40:s_movrels_{b32,b64} s_movreld_{b32,b64} 2e,-,-,-:s_cbranch_join
30,34,15,15:s_abs_i32 32,-,-,-:s_set_gpr_idx_idx 33,37,2d,2d:s_andn1_saveexec_b64 34,38,2f,2f:s_orn1_saveexec_b64
35,39,35,35:s_andn1_wrexec_b64 36,3a,37,37:s_andn2_wrexec_b64 37,3b,14,14:s_bitreplicate_b64_b32 -,35,-,-:s_mov_fed_b32
-,3c,20,20:s_and_saveexec_b32 -,3d,22,22:s_or_saveexec_b32 -,3e,24,24:s_xor_saveexec_b32 -,3f,30,30:s_andn2_saveexec_b32
-,40,32,32:s_orn2_saveexec_b32 -,41,26,26:s_nand_saveexec_b32 -,42,28,28:s_nor_saveexec_b32
-,43,2a,2a:s_xnor_saveexec_b32 -,44,2c,2c:s_andn1_saveexec_b32 -,45,2e,2e:s_orn1_saveexec_b32
-,46,34,34:s_andn1_wrexec_b32 -,47,36,36:s_andn2_wrexec_b32 -,49,44,44:s_movrelsd_2_b32
-,-,4c,4c:s_sendmsg_rtn_{b32,b64} -,-,60,60:s_{ceil,floor,trunc,rndne}_f32 s_cvt_f32_{i32,u32} s_cvt_{i32,u32,f16}_f32
s_{cvt_f32,cvt_hi_f32,ceil,floor,trunc,rndne}_f16 -,-,-,4e:s_barrier_{signal,signal_isfirst} s_get_barrier_state
s_barrier_{init,join} -,-,-,57:s_wakeup_barrier s_sleep_var
""",
    "SOP2": """
0,0,0,0:s_{add,sub}_u32 s_{add,sub}_i32 s_{addc,subb}_u32 6,6,12,12:s_min_{i32,u32} s_max_{i32,u32}
a,a,30,30:s_cselect_{b32,b64} c,e,16,16:s_and_{b32,b64} s_or_{b32,b64} s_xor_{b32,b64} 12,14,22,22:s_andn2_{b32,b64}
s_orn2_{b32,b64} 16,18,1c,1c:s_nand_{b32,b64} s_nor_{b32,b64} s_xnor_{b32,b64} 1c,1e,8,8:s_lshl_{b32,b64}
s_lshr_{b32,b64} s_ashr_{i32,i64} 22,24,2a,2a:s_bfm_{b32,b64} s_mul_i32 25,27,26,26:s_bfe_{u32,i32,u64,i64}
29,-,-,-:s_cbranch_g_fork 2a,2c,6,6:s_absdiff_i32 2b,-,-,-:s_rfe_restore_b64 2c,35,2d,2d:s_mul_hi_{u32,i32}
2e,2e,e,e:s_{lshl1,lshl2,lshl3,lshl4}_add_u32 32,32,32,32:s_pack_{ll,lh,hh}_b32_b16 -,-,35,35:s_pack_hl_b32_b16
-,-,40,40:s_{add,sub,min,max,mul,fmaak,fmamk,fmac,cvt_pk_rtz_f16}_f32 s_{add,sub,min,max,mul,fmac}_f16
-,-,-,4f:s_{minimum,maximum}_f32 s_{minimum,maximum}_f16 s_{add,sub,mul}_u64
""",
    "SOPK": """
0,0,0,0:s_movk_i32 1,2,2,2:s_cmovk_i32 2,3,3,-:s_cmpk_{eq,lg,gt,ge,lt,le}_i32 s_cmpk_{eq,lg,gt,ge,lt,le}_u32
e,f,f,f:s_{addk,mulk}_i32 10,-,-,-:s_cbranch_i_fork 11,12,11,11:s_{getreg,setreg}_b32 14,15,13,13:s_setreg_imm32_b32
s_call_b64 -,1,1,1:s_version -,17,18,-:s_waitcnt_{vscnt,vmcnt,expcnt,lgkmcnt} -,1b,16,-:s_subvector_loop_{begin,end}
""",
    "SOPC": """
0,0,0,0:s_cmp_{eq,lg,gt,ge,lt,le}_i32 s_cmp_{eq,lg,gt,ge,lt,le}_u32 s_{bitcmp0,bitcmp1}_b32 s_{bitcmp0,bitcmp1}_b64
10,-,-,-:s_setvskip s_set_gpr_idx_on 12,12,10,10:s_cmp_{eq,lg}_u64
-,-,41,41:s_cmp_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f32
-,-,51,51:s_cmp_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f16
""",
    "SOPP": """
0,0,0,0:s_nop 1,1,30,30:s_endpgm 2,2,20,20:s_branch 3,3,34,34:s_wakeup
4,4,21,21:s_cbranch_{scc0,scc1,vccz,vccnz,execz,execnz} a,a,3d,3d:s_barrier b,b,1,1:s_setkill c,c,9,9:s_waitcnt
d,d,2,2:s_sethalt s_sleep f,f,35,35:s_setprio s_sendmsg s_sendmsghalt 12,12,10,10:s_trap 13,13,3c,3c:s_icache_inv
14,14,38,38:s_incperflevel s_decperflevel s_ttracedata
17,17,27,27:s_cbranch_{cdbgsys,cdbguser,cdbgsys_or_user,cdbgsys_and_user} 1b,1b,31,31:s_endpgm_saved
1c,-,-,-:s_set_gpr_idx_{off,mode} 1e,1e,-,-:s_endpgm_ordered_ps_done -,1f,1f,1f:s_code_end -,20,4,4:s_inst_prefetch
s_clause -,22,a,a:s_wait_idle -,23,8,8:s_waitcnt_depctr -,24,11,11:s_{round,denorm}_mode -,28,3b,3b:s_ttracedata_imm
-,-,7,7:s_delay_alu -,-,b,b:s_wait_event -,-,13,13:s_singleuse_vdst -,-,-,14:s_barrier_{wait,leave}
-,-,-,40:s_wait_{loadcnt,storecnt,samplecnt,bvhcnt,expcnt} -,-,-,46:s_wait_{dscnt,kmcnt,loadcnt_dscnt,storecnt_dscnt}
""",
    "VOP1": """
0,0,0,0:v_nop v_{mov,readfirstlane}_b32 v_cvt_{i32_f64,f64_i32,f32_i32,f32_u32,u32_f32,i32_f32}
a,a,a,a:v_cvt_{f16_f32,f32_f16,rpi_i32_f32,flr_i32_f32,off_f32_i4,f32_f64,f64_f32}
v_cvt_f32_{ubyte0,ubyte1,ubyte2,ubyte3} v_cvt_{u32_f64,f64_u32} v_{trunc,ceil,rndne,floor}_f64
1b,20,20,20:v_{fract,trunc,ceil,rndne,floor,exp}_f32 21,27,27,27:v_log_f32 22,2a,2a,2a:v_rcp_{f32,iflag_f32}
24,2e,2e,2e:v_rsq_f32 v_rcp_f64 26,31,31,31:v_rsq_f64 27,33,33,33:v_sqrt_{f32,f64} v_{sin,cos}_f32 v_{not,bfrev}_b32
v_ffbh_u32 v_ffbl_b32 v_ffbh_i32 v_{frexp_exp_i32,frexp_mant,fract}_f64 v_frexp_{exp_i32,mant}_f32 35,41,-,-:v_clrexcp
36,42,42,42:v_{movreld,movrels,movrelsd}_b32 37,-,-,-:v_screen_partition_4se_b32 39,50,50,50:v_cvt_f16_{u16,i16}
v_{cvt_u16,cvt_i16,rcp,sqrt,rsq,log,exp,frexp_mant,frexp_exp_i16,floor,ceil,trunc,rndne,fract,sin,cos}_f16
4b,-,-,-:v_{exp,log}_legacy_f32 4d,63,63,63:v_cvt_norm_{i16,u16}_f16 4f,62,62,62:v_sat_pk_u8_i16 51,65,65,65:v_swap_b32
-,1b,1b,1b:v_pipeflush -,48,48,48:v_movrelsd_2_b32 -,68,68,68:v_swaprel_b32 -,-,1c,1c:v_mov_b16 -,-,66,66:v_swap_b16
v_permlane64_b32 -,-,69,69:v_not_b16 v_cvt_{i32_i16,u32_u16} -,-,-,6c:v_cvt_f32_{fp8,bf8} v_cvt_pk_f32_{fp8,bf8}
""",
    "VOP2": """
0,1,1,1:v_cndmask_b32 1,3,3,3:v_{add,sub,subrev}_f32
4,7,7,7:v_mul_{legacy_f32,f32,i32_i24,hi_i32_i24,u32_u24,hi_u32_u24} a,f,f,15:v_{min,max}_f32 c,11,11,11:v_{min,max}_i32
v_{min,max}_u32 10,16,19,19:v_lshrrev_b32 11,18,1a,1a:v_ashrrev_i32 12,1a,18,18:v_lshlrev_b32
13,1b,1b,1b:v_{and,or,xor}_b32 16,1f,-,-:v_{mac,madmk,madak}_f32 19,-,-,-:v_{add,sub,subrev}_co_u32
1c,28,20,20:v_{addc,subb,subbrev}_co_u32 1f,32,32,32:v_{add,sub,subrev,mul}_f16 23,-,-,-:v_{mac,madmk,madak}_f16
v_{add,sub,subrev,mul_lo}_u16 v_{lshlrev,lshrrev}_b16 v_ashrrev_i16 2d,39,39,31:v_max_f16 2e,3a,3a,30:v_min_f16
2f,-,-,-:v_max_{u16,i16} v_min_{u16,i16} 33,3b,3b,3b:v_ldexp_f16 34,25,25,25:v_{add,sub,subrev}_u32
37,2,2,-:v_dot2c_f32_f16 39,d,-,-:v_dot4c_i32_i8 -,6,6,-:v_fmac_legacy_f32 -,6,-,-:v_mac_legacy_f32
-,1e,1e,1e:v_xnor_b32 -,2b,2b,2b:v_{fmac,fmamk,fmaak}_f32 -,2f,2f,2f:v_cvt_pkrtz_f16_f32
-,36,36,36:v_{fmac,fmamk,fmaak}_f16 -,3c,3c,3c:v_pk_fmac_f16 -,-,-,2:v_add_f64 -,-,-,6:v_mul_f64 -,-,-,d:v_{min,max}_f64
-,-,-,1f:v_lshlrev_b64
""",
    "VOPC": """
10,88,7e,7e:v_cmp_class_f32 11,98,fe,fe:v_cmpx_class_f32 12,a8,7f,7f:v_cmp_class_f64 13,b8,ff,ff:v_cmpx_class_f64
14,8f,7d,7d:v_cmp_class_f16 15,9f,fd,fd:v_cmpx_class_f16 20,c8,0,-:v_cmp_f_f16 21,c9,1,1:v_cmp_{lt,eq,le,gt,lg,ge,o}_f16
28,e8,8,8:v_cmp_{u,nge,nlg,ngt,nle,neq,nlt}_f16 2f,ef,f,-:v_cmp_tru_f16 30,d8,80,-:v_cmpx_f_f16
31,d9,81,81:v_cmpx_{lt,eq,le,gt,lg,ge,o}_f16 38,f8,88,88:v_cmpx_{u,nge,nlg,ngt,nle,neq,nlt}_f16
3f,ff,8f,-:v_cmpx_tru_f16 40,0,10,-:v_cmp_f_f32 41,1,11,11:v_cmp_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f32
4f,f,1f,-:v_cmp_tru_f32 50,10,90,-:v_cmpx_f_f32 51,11,91,91:v_cmpx_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f32
5f,1f,9f,-:v_cmpx_tru_f32 60,20,20,-:v_cmp_f_f64 61,21,21,21:v_cmp_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f64
6f,2f,2f,-:v_cmp_tru_f64 70,30,a0,-:v_cmpx_f_f64 71,31,a1,a1:v_cmpx_{lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt}_f64
7f,3f,af,-:v_cmpx_tru_f64 a0,-,-,-:v_cmp_f_i16 a1,89,31,31:v_cmp_{lt,eq,le,gt,lg,ge}_i16 a7,-,-,-:v_cmp_{tru_i16,f_u16}
a9,a9,39,39:v_cmp_{lt,eq,le,gt,lg,ge}_u16 af,-,-,-:v_cmp_tru_u16 v_cmpx_f_i16 b1,99,b1,b1:v_cmpx_{lt,eq,le,gt,lg,ge}_i16
b7,-,-,-:v_cmpx_{tru_i16,f_u16} b9,b9,b9,b9:v_cmpx_{lt,eq,le,gt,lg,ge}_u16 bf,-,-,-:v_cmpx_tru_u16
c0,80,40,-:v_cmp_f_i32 c1,81,41,41:v_cmp_{lt,eq,le,gt,lg,ge}_i32 c7,87,47,-:v_cmp_tru_i32 c8,c0,48,-:v_cmp_f_u32
c9,c1,49,49:v_cmp_{lt,eq,le,gt,lg,ge,tru}_u32 d0,90,c0,-:v_cmpx_f_i32 d1,91,c1,c1:v_cmpx_{lt,eq,le,gt,lg,ge}_i32
d7,97,c7,-:v_cmpx_tru_i32 d8,d0,c8,-:v_cmpx_f_u32 d9,d1,c9,c9:v_cmpx_{lt,eq,le,gt,lg,ge,tru}_u32 e0,a0,50,-:v_cmp_f_i64
e1,a1,51,51:v_cmp_{lt,eq,le,gt,lg,ge}_i64 e7,a7,57,-:v_cmp_tru_i64 e8,e0,58,-:v_cmp_f_u64
e9,e1,59,59:v_cmp_{lt,eq,le,gt,lg,ge,tru}_u64 f0,b0,d0,-:v_cmpx_f_i64 f1,b1,d1,d1:v_cmpx_{lt,eq,le,gt,lg,ge}_i64
f7,b7,d7,-:v_cmpx_tru_i64 f8,f0,d8,-:v_cmpx_f_u64 f9,f1,d9,d9:v_cmpx_{lt,eq,le,gt,lg,ge,tru}_u64
""",
    "VOP3": """
1c0,140,-,-:v_mad_{legacy_f32,f32} 1c2,142,20a,20a:v_mad_{i32_i24,u32_u24} v_{cubeid,cubesc,cubetc,cubema}_f32
v_bfe_{u32,i32} v_bfi_b32 v_fma_{f32,f64} v_lerp_u8 v_{alignbit,alignbyte}_b32 1d0,151,219,229:v_min3_f32
1d1,152,21a,21a:v_min3_{i32,u32} 1d3,154,21c,22a:v_max3_f32 1d4,155,21d,21d:v_max3_{i32,u32} 1d6,157,21f,231:v_med3_f32
1d7,158,220,220:v_med3_{i32,u32} v_sad_{u8,hi_u8,u16,u32} v_cvt_pk_u8_f32 v_div_fixup_{f32,f64}
1e0,16d,2fc,2fc:v_div_scale_{f32,f64} 1e2,16f,237,237:v_div_fmas_{f32,f64} v_msad_u8 v_{qsad,mqsad}_pk_u16_u8
1e7,175,23d,23d:v_mqsad_u32_u8 1e8,176,2fe,2fe:v_mad_{u64_u32,i64_i32} 1ea,-,-,-:v_mad_legacy_{f16,u16,i16}
1ed,344,244,244:v_perm_b32 1ee,-,-,-:v_{fma,div_fixup}_legacy_f16 v_cvt_pkaccum_u8_f32 1f1,373,259,259:v_mad_u32_u16
1f2,375,25a,25a:v_mad_i32_i16 1f3,345,245,245:v_xad_u32 1f4,351,249,22b:v_min3_f16 1f5,352,24a,24a:v_min3_{i16,u16}
1f7,354,24c,22c:v_max3_f16 1f8,355,24d,24d:v_max3_{i16,u16} 1fa,357,24f,232:v_med3_f16 1fb,358,250,250:v_med3_{i16,u16}
1fd,346,246,246:v_{lshl_add,add_lshl}_u32 1ff,36d,255,255:v_add3_u32 200,36f,256,256:v_lshl_or_b32
201,371,257,257:v_{and_or,or3}_b32 203,-,-,-:v_mad_f16 204,340,241,241:v_mad_u16 205,35e,253,253:v_mad_i16
206,34b,248,248:v_fma_f16 207,35f,254,254:v_div_fixup_f16 274,342,-,-:v_interp_{p1ll,p1lv}_f16
276,-,-,-:v_interp_p2_legacy_f16 277,35a,-,-:v_interp_p2_f16 280,164,327,-:v_{add,mul,min,max}_f64_e64
284,168,32b,32b:v_ldexp_f64 v_mul_{lo,hi}_u32 287,16c,32e,32e:v_mul_hi_i32 288,362,31c,31c:v_ldexp_f32
289,360,360,360:v_{readlane,writelane}_b32_e64 28b,364,31e,31e:v_{bcnt,mbcnt_lo}_u32_b32 v_mbcnt_hi_u32_b32_e64
28f,2ff,33c,-:v_lshlrev_b64_e64 290,300,33d,33d:v_lshrrev_b64 v_ashrrev_i64 292,174,32f,32f:v_trig_preop_f64
293,363,31d,31d:v_bfm_b32 294,368,321,321:v_cvt_pknorm_{i16,u16}_f32 296,-,-,-:v_cvt_pkrtz_f16_f32_e64
297,36a,323,323:v_cvt_pk_{u16_u32,i16_i32} 299,312,312,312:v_cvt_pknorm_{i16,u16}_f16 29c,37f,326,326:v_add_i32
29d,376,325,325:v_sub_i32 29e,30d,30d,30d:v_{add,sub}_i16 2a0,311,311,311:v_pack_b32_f16 -,140,209,209:v_fma_legacy_f32
-,150,218,218:v_mullit_f32 -,16b,-,-:v_mul_lo_i32 -,178,240,240:v_xor3_b32 -,303,303,303:v_{add,sub,mul_lo}_u16_e64
-,307,339,339:v_{lshrrev_b16,ashrrev_i16}_e64 -,309,309,309:v_{max_u16,max_i16,min_u16,min_i16}_e64
-,30f,300,300:v_{add,sub}_co_u32_e64 -,314,338,338:v_lshlrev_b16_e64 -,319,302,302:v_subrev_co_u32_e64
-,377,25b,25b:v_{permlane16,permlanex16}_b32 -,-,25d,25d:v_cndmask_b16 -,-,25e,269:v_maxmin_f32 -,-,25f,268:v_minmax_f32
-,-,260,26b:v_maxmin_f16 -,-,261,26a:v_minmax_f16 -,-,262,262:v_{maxmin,minmax}_u32 v_{maxmin,minmax}_i32
v_dot2_{f16_f16,bf16_bf16} -,-,306,306:v_cvt_pk_{i16,u16}_f32 -,-,362,362:v_{and,or,xor}_b16
-,-,-,22d:v_{minimum3,maximum3}_f32 v_{minimum3,maximum3}_f16 -,-,-,26c:v_{minimummaximum,maximumminimum}_f32
v_{minimummaximum,maximumminimum}_f16 -,-,-,280:v_s_exp_{f32,f16} v_s_log_{f32,f16} v_s_rcp_{f32,f16} v_s_rsq_{f32,f16}
v_s_sqrt_{f32,f16} -,-,-,30f:v_{permlane16,permlanex16}_var_b32 -,-,-,341:v_{minimum,maximum}_f64
-,-,-,365:v_{minimum,maximum}_f32 v_{minimum,maximum}_f16 v_cvt_{pk_fp8,pk_bf8,sr_fp8,sr_bf8}_f32
""",
    "VOP3P": """
0,0,0,0:v_pk_{mad_i16,mul_lo_u16,add_i16,sub_i16,lshlrev_b16,lshrrev_b16,ashrrev_i16,max_i16,min_i16}
v_pk_{mad,add,sub,max,min}_u16 v_pk_{fma,add,mul}_f16 11,11,11,1b:v_pk_{min,max}_f16
20,20,20,20:v_fma_{mix_f32,mixlo_f16,mixhi_f16} 23,13,13,13:v_dot2_f32_f16 26,14,-,-:v_dot2_{i32_i16,u32_u16}
v_dot4_i32_i8 29,17,17,17:v_dot4_u32_u8 2a,18,-,-:v_dot8_i32_i4 2b,19,19,19:v_dot8_u32_u4 -,-,16,16:v_dot4_i32_iu8
-,-,18,18:v_dot8_i32_iu4 -,-,1a,1a:v_dot2_f32_bf16 -,-,40,40:v_wmma_f32_16x16x16_{f16,bf16}
v_wmma_{f16_16x16x16_f16,bf16_16x16x16_bf16} v_wmma_i32_16x16x16_{iu8,iu4} -,-,-,1d:v_pk_{minimum,maximum}_f16
-,-,-,24:v_dot4_f32_{fp8_bf8,bf8_fp8,fp8_fp8,bf8_bf8} -,-,-,46:v_wmma_f32_16x16x16_{fp8_fp8,fp8_bf8,bf8_fp8,bf8_bf8}
v_wmma_i32_16x16x32_iu4 -,-,-,50:v_swmmac_f32_16x16x32_{f16,bf16}
v_swmmac_{f16_16x16x32_f16,bf16_16x16x32_bf16,i32_16x16x32_iu8,i32_16x16x32_iu4,i32_16x16x64_iu4}
v_swmmac_f32_16x16x32_{fp8_fp8,fp8_bf8,bf8_fp8,bf8_bf8}
""",
    "VOPD": """
-,-,0,0:v_dual_{fmac,fmaak,fmamk,mul,add,sub,subrev,mul_dx9_zero}_f32 v_dual_{mov_b32,cndmask_b32,max_f32,min_f32}
v_dual_dot2acc_f32_{f16,bf16} -,-,10,10:v_dual_{add_nc_u32,lshlrev_b32,and_b32}
""",
    "VINTRP": """
0,0,-,-:v_interp_{p1,p2,mov}_f32
""",
    "VINTERP_INREG": """
-,-,0,0:v_interp_{p10,p2,p10_f16,p2_f16,p10_rtz_f16,p2_rtz_f16}_f32_inreg
""",
    "SMEM": """
0,0,0,0:s_load_{dword,dwordx2,dwordx4,dwordx8,dwordx16} 5,5,-,-:s_scratch_load_{dword,dwordx2,dwordx4}
8,8,8,10:s_buffer_load_{dword,dwordx2,dwordx4,dwordx8,dwordx16} 10,10,-,-:s_store_{dword,dwordx2,dwordx4}
15,15,-,-:s_scratch_store_{dword,dwordx2,dwordx4} s_buffer_store_{dword,dwordx2,dwordx4} 1f,1f,20,-:s_gl1_inv
20,20,21,21:s_dcache_inv 21,21,-,-:s_dcache_wb 22,-,-,-:s_dcache_{inv,wb}_vol 24,24,-,-:s_memtime s_memrealtime
26,26,22,22:s_atc_{probe,probe_buffer} 28,28,-,-:s_dcache_{discard,discard_x2}
40,40,-,-:s_buffer_atomic_{swap,cmpswap,add,sub,smin,umin,smax,umax,and,or,xor,inc,dec}
60,60,-,-:s_buffer_atomic_{swap,cmpswap,add,sub,smin,umin,smax,umax,and,or,xor,inc,dec}_x2
80,80,-,-:s_atomic_{swap,cmpswap,add,sub,smin,umin,smax,umax,and,or,xor,inc,dec}
a0,a0,-,-:s_atomic_{swap,cmpswap,add,sub,smin,umin,smax,umax,and,or,xor,inc,dec}_x2 -,2a,-,-:s_get_waveid_in_workgroup
-,-,-,5:s_load_dwordx3 -,-,-,8:s_load_{sbyte,ubyte,sshort,ushort} -,-,-,15:s_buffer_load_dwordx3
-,-,-,18:s_buffer_load_{sbyte,ubyte,sshort,ushort} -,-,-,24:s_prefetch_{inst,inst_pc_rel,data} s_buffer_prefetch_data
s_prefetch_data_pc_rel
""",
    "DS": """
0,0,0,0:ds_{add,sub,rsub,inc,dec}_u32 ds_{min,max}_i32 ds_{min,max}_u32
ds_{and,or,xor,mskor,write,write2,write2st64,cmpst}_b32 11,11,11,-:ds_cmpst_f32 12,12,12,12:ds_{min,max}_f32 ds_nop
ds_add_f32 1d,b0,b0,b0:ds_write_addtid_b32 1e,1e,1e,1e:ds_write_{b8,b16} ds_{add,sub,rsub,inc,dec}_rtn_u32
ds_{min,max}_rtn_i32 ds_{min,max}_rtn_u32 ds_{and,or,xor,mskor,wrxchg,wrxchg2,wrxchg2st64,cmpst}_rtn_b32
31,31,31,-:ds_cmpst_rtn_f32 32,32,32,32:ds_{min,max}_rtn_f32 34,34,34,-:ds_wrap_rtn_b32 35,55,79,79:ds_add_rtn_f32
36,36,36,36:ds_{read,read2,read2st64}_b32 ds_read_{i8,u8,i16,u16} 3d,35,35,35:ds_swizzle_b32
3e,b2,b2,b2:ds_{permute,bpermute}_b32 40,40,40,40:ds_{add,sub,rsub,inc,dec}_u64 ds_{min,max}_i64 ds_{min,max}_u64
ds_{and,or,xor,mskor,write,write2,write2st64,cmpst}_b64 51,51,51,-:ds_cmpst_f64 52,52,52,52:ds_{min,max}_f64
54,a0,a0,a0:ds_write_{b8,b16}_d16_hi ds_read_{u8_d16,u8_d16_hi,i8_d16,i8_d16_hi,u16_d16,u16_d16_hi}
60,60,60,60:ds_{add,sub,rsub,inc,dec}_rtn_u64 ds_{min,max}_rtn_i64 ds_{min,max}_rtn_u64
ds_{and,or,xor,mskor,wrxchg,wrxchg2,wrxchg2st64,cmpst}_rtn_b64 71,71,71,-:ds_cmpst_rtn_f64
72,72,72,72:ds_{min,max}_rtn_f64 76,76,76,76:ds_{read,read2,read2st64}_b64 7e,7e,7e,7e:ds_condxchg32_rtn_b64
80,80,-,-:ds_{add,sub,rsub,inc,dec}_src2_u32 ds_{min,max}_src2_i32 ds_{min,max}_src2_u32 ds_{and,or,xor}_src2_b32
8d,8d,-,-:ds_write_src2_b32 92,92,-,-:ds_{min,max}_src2_f32 95,95,-,-:ds_add_src2_f32
98,18,18,-:ds_gws_{sema_release_all,init,sema_v,sema_br,sema_p,barrier} b6,b1,b1,b1:ds_read_addtid_b32
bd,3d,3d,3d:ds_consume ds_append bf,3f,3f,-:ds_ordered_count c0,c0,-,-:ds_{add,sub,rsub,inc,dec}_src2_u64
ds_{min,max}_src2_i64 ds_{min,max}_src2_u64 ds_{and,or,xor}_src2_b64 cd,cd,-,-:ds_write_src2_b64
d2,d2,-,-:ds_{min,max}_src2_f64 de,de,de,de:ds_write_{b96,b128} fd,-,-,-:ds_condxchg32_rtn_b128
fe,fe,fe,fe:ds_read_{b96,b128} -,-,7a,-:ds_{add,sub}_gs_reg_rtn -,-,ad,e0:ds_bvh_stack_push4_pop1_rtn_b32
-,-,-,98:ds_{cond_sub,sub_clamp}_u32 ds_pk_add_{f16,bf16} -,-,-,a8:ds_cond_sub_rtn ds_sub_clamp_rtn_u32
ds_pk_add_rtn_{f16,bf16} -,-,-,e1:ds_bvh_stack_push8_{pop1_rtn_b32,pop2_rtn_b64}
""",
    "LDSDIR": """
-,-,0,0:lds_{param,direct}_load
""",
    "MUBUF": """
0,0,0,0:buffer_load_format_{x,xy,xyz,xyzw} buffer_store_format_{x,xy,xyz,xyzw}
8,80,8,8:buffer_load_format_d16_{x,xy,xyz,xyzw} buffer_store_format_d16_{x,xy,xyz,xyzw}
10,8,10,10:buffer_load_{ubyte,sbyte,ushort,sshort,dword,dwordx2} 16,f,16,16:buffer_load_dwordx3
17,e,17,17:buffer_load_dwordx4 18,18,18,18:buffer_store_byte 19,19,24,24:buffer_store_byte_d16_hi
1a,1a,19,19:buffer_store_short 1b,1b,25,25:buffer_store_short_d16_hi 1c,1c,1a,1a:buffer_store_{dword,dwordx2}
1e,1f,1c,1c:buffer_store_dwordx3 1f,1e,1d,1d:buffer_store_dwordx4 20,20,1e,1e:buffer_load_ubyte_d16
21,21,21,21:buffer_load_ubyte_d16_hi 22,22,1f,1f:buffer_load_sbyte_d16 23,23,22,22:buffer_load_sbyte_d16_hi
24,24,20,20:buffer_load_short_d16 25,25,23,23:buffer_load_short_d16_hi 26,26,26,26:buffer_{load,store}_format_d16_hi_x
3d,-,-,-:buffer_{store_lds_dword,wbinvl1,wbinvl1_vol} 40,30,33,33:buffer_atomic_{swap,cmpswap,add,sub}
44,35,38,38:buffer_atomic_{smin,umin,smax,umax,and,or,xor,inc,dec} 60,50,41,41:buffer_atomic_{swap,cmpswap,add,sub}_x2
64,55,45,45:buffer_atomic_{smin,umin,smax,umax,and,or,xor,inc,dec}_x2 -,34,37,37:buffer_atomic_csub
-,3e,50,-:buffer_atomic_fcmpswap -,3f,51,51:buffer_atomic_{fmin,fmax} -,5e,-,-:buffer_atomic_{fcmpswap,fmin,fmax}_x2
-,71,2b,-:buffer_{gl0,gl1}_inv -,-,56,56:buffer_atomic_add_f32 -,-,-,59:buffer_atomic_pk_add_{f16,bf16}
""",
    "MTBUF": """
0,0,0,0:tbuffer_load_format_{x,xy,xyz,xyzw} tbuffer_store_format_{x,xy,xyz,xyzw} tbuffer_load_format_d16_{x,xy,xyz,xyzw}
tbuffer_store_format_d16_{x,xy,xyz,xyzw}
""",
    "MIMG": """
0,0,0,0:image_load image_load_{mip,pck,pck_sgn,mip_pck,mip_pck_sgn} 8,8,6,6:image_store image_store_{mip,pck,mip_pck}
e,e,17,17:image_get_resinfo 10,f,a,a:image_atomic_{swap,cmpswap,add,sub}
14,14,e,e:image_atomic_{smin,umin,smax,umax,and,or,xor,inc,dec} 20,20,1b,1b:image_sample 21,21,40,40:image_sample_cl
22,22,1c,1c:image_sample_d 23,23,41,41:image_sample_d_cl 24,24,1d,1d:image_sample_{l,b} 26,26,42,42:image_sample_b_cl
27,27,1f,1f:image_sample_{lz,c} 29,29,43,43:image_sample_c_cl 2a,2a,21,21:image_sample_c_d
2b,2b,44,44:image_sample_c_d_cl 2c,2c,22,22:image_sample_c_{l,b} 2e,2e,45,45:image_sample_c_b_cl
2f,2f,24,24:image_sample_{c_lz,o} 31,31,46,46:image_sample_cl_o 32,32,26,26:image_sample_d_o
33,33,47,47:image_sample_d_cl_o 34,34,27,27:image_sample_{l,b}_o 36,36,48,48:image_sample_b_cl_o
37,37,29,29:image_sample_{lz,c}_o 39,39,49,49:image_sample_c_cl_o 3a,3a,2b,2b:image_sample_c_d_o
3b,3b,4a,4a:image_sample_c_d_cl_o 3c,3c,2c,2c:image_sample_c_{l,b}_o 3e,3e,4b,4b:image_sample_c_b_cl_o
3f,3f,2e,2e:image_{sample_c_lz_o,gather4} 41,41,60,60:image_gather4_cl 44,44,30,30:image_gather4_{l,b}
46,46,61,61:image_gather4_b_cl 47,47,32,32:image_gather4_{lz,c} 49,49,62,62:image_gather4_c_cl
4c,4c,63,63:image_gather4_c_{l,b,b_cl} 4f,4f,34,34:image_gather4_{c_lz,o} 51,51,-,-:image_gather4_cl_o
54,54,-,-:image_gather4_{l,b,b_cl}_o 57,57,36,36:image_gather4_lz_o 58,58,-,-:image_gather4_c_{o,cl_o}
5c,5c,-,-:image_gather4_c_{l,b,b_cl}_o 5f,5f,37,37:image_{gather4_c_lz_o,get_lod}
68,68,-,-:image_sample_{cd,cd_cl,c_cd,c_cd_cl,cd_o,cd_cl_o,c_cd_o,c_cd_cl_o} -,1d,-,-:image_atomic_fcmpswap
-,1e,-,84:image_atomic_{fmin,fmax} -,80,18,18:image_msaa_load -,a2,39,39:image_sample_d_g16
-,a3,5f,5f:image_sample_d_cl_g16 -,aa,3a,3a:image_sample_c_d_g16 -,ab,54,54:image_sample_c_d_cl_g16
-,b2,3b,3b:image_sample_d_o_g16 -,b3,55,55:image_sample_d_cl_o_g16 -,ba,3c,3c:image_sample_c_d_o_g16
-,bb,56,56:image_sample_c_d_cl_o_g16 -,e6,19,19:image_{bvh,bvh64}_intersect_ray
-,-,-,80:image_{bvh_dual,bvh8}_intersect_ray -,-,-,83:image_atomic_add_flt -,-,-,86:image_atomic_pk_add_{f16,bf16}
""",
    "GLOBAL": """
10,8,10,10:global_load_{ubyte,sbyte,ushort,sshort,dword,dwordx2} 16,f,16,16:global_load_dwordx3
17,e,17,17:global_load_dwordx4 18,18,18,18:global_store_byte 19,19,24,24:global_store_byte_d16_hi
1a,1a,19,19:global_store_short 1b,1b,25,25:global_store_short_d16_hi 1c,1c,1a,1a:global_store_{dword,dwordx2}
1e,1f,1c,1c:global_store_dwordx3 1f,1e,1d,1d:global_store_dwordx4 20,20,1e,1e:global_load_ubyte_d16
21,21,21,21:global_load_ubyte_d16_hi 22,22,1f,1f:global_load_sbyte_d16 23,23,22,22:global_load_sbyte_d16_hi
24,24,20,20:global_load_short_d16 25,25,23,23:global_load_short_d16_hi 40,30,33,33:global_atomic_{swap,cmpswap,add,sub}
44,35,38,38:global_atomic_{smin,umin,smax,umax,and,or,xor,inc,dec} 60,50,41,41:global_atomic_{swap,cmpswap,add,sub}_x2
64,55,45,45:global_atomic_{smin,umin,smax,umax,and,or,xor,inc,dec}_x2 -,16,28,28:global_{load,store}_dword_addtid
-,34,37,37:global_atomic_csub -,3e,50,-:global_atomic_fcmpswap -,3f,51,51:global_atomic_{fmin,fmax}
-,5e,-,-:global_atomic_{fcmpswap,fmin,fmax}_x2 -,-,56,56:global_atomic_add_f32 -,-,-,2b:global_{inv,wb}
-,-,-,4f:global_{wbinv,atomic_cond_sub_u32} -,-,-,57:global_load_tr_{b128,b64} global_atomic_pk_add_{f16,bf16}
-,-,-,73:global_atomic_ordered_add_b64
""",
}
"""Flat and scratch instructions have the numbers of the global ones."""

COLUMNS = {Gfx.GFX8: 0, Gfx.GFX9: 0, Gfx.GFX10: 1, Gfx.GFX10_3: 1, Gfx.GFX11: 2, Gfx.GFX11_5: 2, Gfx.GFX12: 3}


@cache
def opcode_names(encoding: str, gfx: Gfx) -> Mapping[int, str]:
    """By number. Where a column serves two generations, a memory opcode that only one has is listed for both."""
    names: dict[int, str] = {}
    number: int | None = None
    for word in _NUMBERS[encoding].split():
        numbers, _, pattern = word.rpartition(":")
        if numbers:
            first = numbers.split(",")[COLUMNS[gfx]]
            number = None if first == "-" else int(first, 16)
        if number is not None:
            for name in expand(pattern):
                if gfx in find_opcode(name).generations:
                    names[number] = name
                number += 1
    return names
