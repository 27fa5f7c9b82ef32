"""Every opcode: its encoding, generations and types.

A row is `FORMAT GENERATIONS results <- operands : names`, and goes on in the indented lines below it. Braces in a
name expand as in a shell, and `?` stands for operands that are not checked. Names and operand order are ACO's.
The operands of WMMA and SWMMAC depend on the generation and the wave size: `ir.isa.matrix` has them.
"""

_FLOAT_TESTS = "{lt,eq,le,gt,lg,ge,o,u,nlt,neq,nle,ngt,nlg,nge}"
_INTEGER_TESTS = "{lt,eq,le,gt,lg,ge}"
_LOGIC = "{and,or,xor,andn2,orn2,nand,nor,xnor}"

_SCALAR = f"""
SOP1 6-12 b32 <- b32 : s_{{mov,brev}}_b32 s_{{ff1,flbit}}_i32_b32 s_flbit_i32 s_sext_i32_i{{8,16}}
SOP1 6-12 b64 <- b64 : s_{{mov,brev,swappc}}_b64
SOP1 6-12 b32 <- b64 : s_{{ff1,flbit}}_i32_b64
SOP1 6-12 b32 <- i64 : s_flbit_i32_i64
SOP1 6-10.3 b32 <- b32 : s_ff0_i32_b32
SOP1 6-10.3 b32 <- b64 : s_ff0_i32_b64
SOP1 6,7,10,10.3 <- : s_mov_fed_b32
SOP1 6-12 b32 scc <- b32 : s_abs_i32 s_bcnt{{0,1}}_i32_b32 s_{{not,quadmask,wqm}}_b32
SOP1 6-12 b32 scc <- b64 : s_bcnt{{0,1}}_i32_b64
SOP1 6-12 b64 scc <- b64 : s_{{not,quadmask,wqm}}_b64
SOP1 9-12 b64 <- b32 : s_bitreplicate_b64_b32
SOP1 6-12 b32 <- b32 b32 : s_bitset{{0,1}}_b32 s_movrel{{s,d}}_b32
SOP1 6-12 b64 <- b32 b64 : s_bitset{{0,1}}_b64
SOP1 6-12 b32 <- b32 b32 scc : s_cmov_b32
SOP1 6-12 b64 <- b64 b64 scc : s_cmov_b64
SOP1 6-12 b64 scc b64 <- b64 b64 : s_{_LOGIC}_saveexec_b64
SOP1 9-12 b64 scc b64 <- b64 b64 : s_{{andn1,orn1}}_saveexec_b64 s_andn{{1,2}}_wrexec_b64
SOP1 10-12 b32 scc b32 <- b32 b32 : s_{_LOGIC}_saveexec_b32 s_{{andn1,orn1}}_saveexec_b32 s_andn{{1,2}}_wrexec_b32
SOP1 11.5-12 f32 <- f32 : s_{{ceil,floor,rndne,trunc}}_f32
SOP1 11.5-12 f16 <- f16 : s_{{ceil,floor,rndne,trunc}}_f16
SOP1 11.5-12 f16 <- f32 : s_cvt_f16_f32 p_s_cvt_f16_f32_rtne
SOP1 11.5-12 f32 <- f16 : s_cvt_f32_f16 s_cvt_hi_f32_f16
SOP1 11.5-12 f32 <- i32 : s_cvt_f32_i32
SOP1 11.5-12 f32 <- u32 : s_cvt_f32_u32
SOP1 11.5-12 i32 <- f32 : s_cvt_i32_f32
SOP1 11.5-12 u32 <- f32 : s_cvt_u32_f32
SOP1 6-12 b64 <- : s_getpc_b64
SOP1 6-12 <- b64 : s_{{setpc,rfe}}_b64
SOP1 6-12 b64 <- b64 b32 : s_movrel{{s,d}}_b64
SOP1 10-12 b32 <- b32 b32 : s_movrelsd_2_b32
SOP1 6-9 <- : s_cbranch_join
SOP1 8-9 b32 <- b32 b32 : s_set_gpr_idx_idx
SOP1 11-12 b32 <- b32 : s_sendmsg_rtn_b32
SOP1 11-12 b64 <- b32 : s_sendmsg_rtn_b64
SOP1 12 <- b32 : s_barrier_{{init,join,signal}} s_sleep_var s_wakeup_barrier
SOP1 12 scc <- b32 : s_barrier_signal_isfirst
SOP1 12 b32 <- b32 : s_get_barrier_state
SOP1 6-12 ? <- ? : p_{{const,resume}}addr_getpc p_load_symbol
SOP2 6-12 ? <- ? : p_{{const,resume}}addr_addlo
SOP2 6-12 u32 scc <- u32 u32 : s_{{add,sub,min,max,bfe}}_u32 s_{_LOGIC}_b32 s_{{lshl,lshr}}_b32
SOP2 6-12 i32 scc <- i32 i32 : s_{{add,sub,min,max,bfe,ashr,absdiff}}_i32
SOP2 6-12 u32 scc <- u32 u32 scc : s_{{addc,subb}}_u32
SOP2 9-12 u32 scc <- u32 u32 : s_lshl{{1,2,3,4}}_add_u32
SOP2 6-12 b64 scc <- b64 b64 : s_{_LOGIC}_b64
SOP2 6-12 u64 scc <- u64 u32 : s_{{lshl,lshr}}_b64 s_bfe_u64
SOP2 6-12 i64 scc <- i64 u32 : s_{{ashr,bfe}}_i64
SOP2 6-12 b32 <- b32 b32 : s_bfm_b32 s_mul_i32
SOP2 6-12 b64 <- b32 b32 : s_bfm_b64
SOP2 6-12 b32 <- b32 b32 scc : s_cselect_b32
SOP2 6-12 b64 <- b64 b64 scc : s_cselect_b64
SOP2 9-12 u32 <- u32 u32 : s_mul_hi_u32 s_pack_{{ll,lh,hh}}_b32_b16
SOP2 9-12 i32 <- i32 i32 : s_mul_hi_i32
SOP2 11-12 b32 <- b32 b32 : s_pack_hl_b32_b16
SOP2 12 u64 <- u64 u64 : s_{{add,sub,mul}}_u64
SOP2 11.5-12 f32 <- f32 f32 : s_{{add,sub,mul,min,max}}_f32
SOP2 11.5-12 f16 <- f16 f16 : s_{{add,sub,mul,min,max}}_f16
SOP2 11.5-12 f32 <- f32 f32 f32 : s_fm{{aak,amk,ac}}_f32
SOP2 11.5-12 f16 <- f16 f16 f16 : s_fmac_f16
SOP2 11.5-12 2f16 <- f32 f32 : s_cvt_pk_rtz_f16_f32
SOP2 12 f32 <- f32 f32 : s_{{minimum,maximum}}_f32
SOP2 12 f16 <- f16 f16 : s_{{minimum,maximum}}_f16
SOP2 6-9 <- : s_cbranch_g_fork
SOP2 8-9 <- : s_rfe_restore_b64
SOPK 6-12 b32 <- : s_movk_i32 s_getreg_b32
SOPK 6-12 i32 <- i32 scc : s_cmovk_i32
SOPK 6-12 i32 scc <- i32 : s_addk_i32
SOPK 6-12 i32 <- i32 : s_mulk_i32
SOPK 6-11.7 scc <- i32 : s_cmpk_{_INTEGER_TESTS}_i32
SOPK 6-11.7 scc <- u32 : s_cmpk_{_INTEGER_TESTS}_u32
SOPK 6-12 <- b32 : s_setreg_b32 s_setreg_imm32_b32
SOPK 8-12 b64 <- : s_call_b64
SOPK 6-9 <- : s_cbranch_i_fork
SOPK 10-11.7 <- : s_subvector_loop_{{begin,end}}
SOPK 10-11.7 <- ? : s_waitcnt_{{exp,lgkm,vm,vs}}cnt
SOPK 10-12 <- : s_version
SOPC 6-12 scc <- i32 i32 : s_cmp_{_INTEGER_TESTS}_i32
SOPC 6-12 scc <- u32 u32 : s_cmp_{_INTEGER_TESTS}_u32 s_bitcmp{{0,1}}_b32
SOPC 6-12 scc <- b64 u32 : s_bitcmp{{0,1}}_b64
SOPC 8-12 scc <- u64 u64 : s_cmp_{{eq,lg}}_u64
SOPC 11.5-12 scc <- f16 f16 : s_cmp_{_FLOAT_TESTS}_f16
SOPC 11.5-12 scc <- f32 f32 : s_cmp_{_FLOAT_TESTS}_f32
SOPC 8-9 b32 <- b32 b32 b32 : s_set_gpr_idx_on
SOPC 6-9 <- b32 b32 : s_setvskip
SOPP 6-12 <- ? : s_{{nop,endpgm,barrier,branch,waitcnt,sleep,setprio,sethalt,trap,icache_inv,ttracedata}}
    s_cbranch_{{scc0,scc1,vccz,vccnz,execz,execnz}} s_{{inc,dec}}perflevel s_sendmsg s_sendmsghalt
SOPP 7-12 <- : s_cbranch_cdbg{{sys,user,sys_and_user,sys_or_user}} s_setkill
SOPP 8-12 <- : s_endpgm_saved s_wakeup
SOPP 8-9 <- : s_set_gpr_idx_off
SOPP 8-9 b32 <- b32 : s_set_gpr_idx_mode
SOPP 9-10.3 <- : s_endpgm_ordered_ps_done
SOPP 10-12 <- : s_{{clause,code_end,denorm_mode,round_mode,inst_prefetch,ttracedata_imm,wait_idle,waitcnt_depctr}}
SOPP 11-12 <- : s_{{delay_alu,singleuse_vdst,wait_event}}
SOPP 12 <- : s_barrier_{{leave,wait}} s_wait_{{bvh,ds,exp,km,load,sample,store}}cnt s_wait_{{load,store}}cnt_dscnt
"""

_VECTOR = """
VOP1 6-12 <- : v_nop
VOP1 6-10.3 <- : v_clrexcp
VOP1 10-12 <- : v_pipeflush
VOP1 6-12 m32 <- m32 : v_mov_b32
VOP1 11-12 m16 <- m16 : v_mov_b16
VOP1 6-12 b32 <- b32 : v_{not,bfrev,ffbl,readfirstlane}_b32 v_ffbh_{i,u}32
VOP1 11-12 b16 <- b16 : v_not_b16
VOP1 11-12 b32 <- b32 : v_permlane64_b32
VOP1 9-12 b32 b32 <- b32 b32 : v_swap_b32
VOP1 11-12 b16 b16 <- b16 b16 : v_swap_b16
VOP1 9-12 b16 <- b32 : v_sat_pk_u8_i16
VOP1 9 b32 <- b32 : v_screen_partition_4se_b32
VOP1 6-8,10-12 b32 <- b32 b32 : v_movrel{s,d,sd}_b32
VOP1 10-12 b32 <- b32 b32 : v_movrelsd_2_b32
VOP1 10-12 b32 b32 <- b32 b32 b32 : v_swaprel_b32
VOP1 8-12 f16 <- f16 : v_{ceil,floor,rndne,trunc,fract,frexp_mant,rcp,rsq,sqrt,exp,log,sin,cos}_f16
VOP1 6-12 f32 <- f32 : v_{ceil,floor,rndne,trunc,fract,frexp_mant,rcp,rcp_iflag,rsq,sqrt,exp,log,sin,cos}_f32
VOP1 6-12 f64 <- f64 : v_{fract,frexp_mant,rcp,rsq,sqrt}_f64
VOP1 7-12 f64 <- f64 : v_{ceil,floor,rndne,trunc}_f64
VOP1 7-9 f32 <- f32 : v_{exp,log}_legacy_f32
VOP1 6-7 f32 <- f32 : v_{log,rcp,rsq}_clamp_f32 v_{rcp,rsq}_legacy_f32
VOP1 6-7 f64 <- f64 : v_{rcp,rsq}_clamp_f64
VOP1 6-12 f16 <- f32 : v_cvt_f16_f32 p_v_cvt_f16_f32_{rtne,rtpi,rtni}
VOP1 6-12 f32 <- f16 : v_cvt_f32_f16
VOP1 6-12 f32 <- f64 : v_cvt_f32_f64
VOP1 6-12 f64 <- f32 : v_cvt_f64_f32
VOP1 8-12 f16 <- i16 : v_cvt_f16_i16
VOP1 8-12 f16 <- u16 : v_cvt_f16_u16
VOP1 6-12 f32 <- i32 : v_cvt_f32_i32 v_cvt_off_f32_i4
VOP1 6-12 f32 <- u32 : v_cvt_f32_u32 v_cvt_f32_ubyte{0,1,2,3}
VOP1 6-12 f64 <- i32 : v_cvt_f64_i32
VOP1 6-12 f64 <- u32 : v_cvt_f64_u32
VOP1 8-12 i16 <- f16 : v_cvt_i16_f16 v_frexp_exp_i16_f16
VOP1 8-12 u16 <- f16 : v_cvt_u16_f16
VOP1 9-12 i16 <- f16 : v_cvt_norm_i16_f16
VOP1 9-12 u16 <- f16 : v_cvt_norm_u16_f16
VOP1 6-12 i32 <- f32 : v_cvt_{,flr_,rpi_}i32_f32 v_frexp_exp_i32_f32
VOP1 6-12 u32 <- f32 : v_cvt_u32_f32
VOP1 6-12 i32 <- f64 : v_cvt_i32_f64 v_frexp_exp_i32_f64
VOP1 6-12 u32 <- f64 : v_cvt_u32_f64
VOP1 11-12 i32 <- i16 : v_cvt_i32_i16
VOP1 11-12 u32 <- u16 : v_cvt_u32_u16
VOP1 11.7-12 b32 <- b32 : v_cvt_f32_{bf8,fp8}
VOP1 11.7-12 b64 <- b16 : v_cvt_pk_f32_{bf8,fp8}
VOP2 8-12 f16 <- f16 f16 : v_{add,sub,subrev,mul,min,max}_f16
VOP2 6-12 f32 <- f32 f32 : v_{add,sub,subrev,mul,mul_legacy,min,max}_f32
VOP2 6-7 f32 <- f32 f32 : v_{min,max}_legacy_f32
VOP2 12 f64 <- f64 f64 : v_{add,mul,min,max}_f64
VOP2 8-9 f16 <- f16 f16 f16 : v_{mac,madak,madmk}_f16
VOP2 6-10 f32 <- f32 f32 f32 : v_{mac,madak,madmk}_f32
VOP2 6,7,10 f32 <- f32 f32 f32 : v_mac_legacy_f32
VOP2 10-12 f16 <- f16 f16 f16 : v_fm{ac,aak,amk}_f16
VOP2 10-12 f32 <- f32 f32 f32 : v_fm{ac,aak,amk}_f32
VOP2 10.3-11.7 f32 <- f32 f32 f32 : v_fmac_legacy_f32
VOP2 10-12 2f16 <- 2f16 2f16 2f16 : v_pk_fmac_f16
VOP2 9-11.5 f32 <- 2f16 2f16 f32 : v_dot2c_f32_f16
VOP2 9-10.3 i32 <- i32 i32 i32 : v_dot4c_i32_i8
VOP2 8-12 f16 <- f16 i32 : v_ldexp_f16
VOP2 6,7,10-12 2f16 <- f32 f32 : v_cvt_pkrtz_f16_f32
VOP2 6-12 m32 <- m32 m32 mask : v_cndmask_b32
VOP2 6-9 u32 mask <- u32 u32 : v_{add,sub,subrev}_co_u32
VOP2 6-12 u32 mask <- u32 u32 mask : v_{addc,subb,subbrev}_co_u32
VOP2 9-12 u32 <- u32 u32 : v_{add,sub,subrev}_u32
VOP2 8-9 u16 <- u16 u16 : v_{add,sub,subrev,mul_lo,min,max}_u16 v_{lshl,lshr}rev_b16
VOP2 8-9 i16 <- i16 i16 : v_{min,max,ashrrev}_i16
VOP2 6-12 u32 <- u32 u32 : v_{and,or,xor,lshlrev,lshrrev}_b32 v_{min,max}_u32 v_mul_{,hi_}u32_u24
VOP2 6-12 i32 <- i32 i32 : v_{min,max,ashrrev}_i32 v_mul_{,hi_}i32_i24
VOP2 10-12 b32 <- b32 b32 : v_xnor_b32
VOP2 6-7 b32 <- b32 b32 : v_{lshl,lshr,readlane}_b32 v_ashr_i32 v_mbcnt_hi_u32_b32
VOP2 6-7 b32 <- b32 b32 b32 : v_writelane_b32
VOP2 12 u64 <- u32 u64 : v_lshlrev_b64
VOP3 9-12 f16 <- f16 f16 f16 : v_{fma,min3,max3,med3,div_fixup}_f16
VOP3 9 f16 <- f16 f16 f16 : v_mad_f16
VOP3 8-9 f16 <- f16 f16 f16 : v_{mad,fma,div_fixup}_legacy_f16
VOP3 6-12 f32 <- f32 f32 f32 : v_{fma,min3,max3,med3,div_fixup}_f32 v_cube{id,sc,tc,ma}_f32
VOP3 6-10 f32 <- f32 f32 f32 : v_mad_f32 v_mad_legacy_f32
VOP3 10.3-12 f32 <- f32 f32 f32 : v_fma_legacy_f32
VOP3 6,7,10-12 f32 <- f32 f32 f32 : v_mullit_f32
VOP3 6-12 f64 <- f64 f64 : v_{add,mul,min,max}_f64_e64
VOP3 6-12 f64 <- f64 f64 f64 : v_{fma,div_fixup}_f64
VOP3 11-12 f16 <- f16 f16 f16 : v_{minmax,maxmin}_f16
VOP3 11-12 f32 <- f32 f32 f32 : v_{minmax,maxmin}_f32
VOP3 11.7-12 f16 <- f16 f16 : v_{minimum,maximum}_f16
VOP3 11.7-12 f32 <- f32 f32 : v_{minimum,maximum}_f32
VOP3 11.7-12 f64 <- f64 f64 : v_{minimum,maximum}_f64
VOP3 11.7-12 f16 <- f16 f16 f16 : v_{minimum3,maximum3,minimummaximum,maximumminimum}_f16
VOP3 11.7-12 f32 <- f32 f32 f32 : v_{minimum3,maximum3,minimummaximum,maximumminimum}_f32
VOP3 12 f16 <- f16 : v_s_{rcp,rsq,sqrt,exp,log}_f16
VOP3 12 f32 <- f32 : v_s_{rcp,rsq,sqrt,exp,log}_f32
VOP3 6-12 f32 <- f32 i32 : v_ldexp_f32
VOP3 6-12 f64 <- f64 i32 : v_ldexp_f64 v_trig_preop_f64
VOP3 6-12 f32 mask <- f32 f32 f32 : v_div_scale_f32
VOP3 6-12 f64 mask <- f64 f64 f64 : v_div_scale_f64
VOP3 6-12 f32 <- f32 f32 f32 mask : v_div_fmas_f32
VOP3 6-12 f64 <- f64 f64 f64 mask : v_div_fmas_f64
VOP3 11-12 f16 <- 2f16 2f16 f16 : v_dot2_f16_f16
VOP3 11-12 bf16 <- 2bf16 2bf16 bf16 : v_dot2_bf16_bf16
VOP3 8-9 2f16 <- f32 f32 : v_cvt_pkrtz_f16_f32_e64
VOP3 9-12 2f16 <- f16 f16 : v_pack_b32_f16
VOP3 9-12 2i16 <- f16 f16 : v_cvt_pknorm_i16_f16
VOP3 9-12 2u16 <- f16 f16 : v_cvt_pknorm_u16_f16
VOP3 6-12 2i16 <- f32 f32 : v_cvt_pknorm_i16_f32
VOP3 6-12 2u16 <- f32 f32 : v_cvt_pknorm_u16_f32
VOP3 11-12 2i16 <- f32 f32 : v_cvt_pk_i16_f32
VOP3 11-12 2u16 <- f32 f32 : v_cvt_pk_u16_f32
VOP3 6-12 2i16 <- i32 i32 : v_cvt_pk_i16_i32
VOP3 6-12 2u16 <- u32 u32 : v_cvt_pk_u16_u32
VOP3 6-12 u32 <- f32 u32 u32 : v_cvt_pk_u8_f32
VOP3 6-9 u32 <- f32 u32 u32 : v_cvt_pkaccum_u8_f32
VOP3 11.7-12 b16 <- f32 f32 : v_cvt_pk_{bf8,fp8}_f32 p_v_cvt_pk_fp8_f32_ovfl
VOP3 11.7-12 b32 <- f32 b32 : v_cvt_sr_{bf8,fp8}_f32
VOP3 11-12 m16 <- m16 m16 mask : v_cndmask_b16
VOP3 11-12 b16 <- b16 b16 : v_{and,or,xor}_b16
VOP3 10-12 u16 <- u16 u16 : v_{add,sub,mul_lo,min,max}_u16_e64 v_{lshl,lshr}rev_b16_e64
VOP3 10-12 i16 <- i16 i16 : v_{min,max,ashrrev}_i16_e64
VOP3 9-12 i16 <- i16 i16 : v_{add,sub}_i16
VOP3 9-12 i32 <- i32 i32 : v_{add,sub}_i32
VOP3 10-12 u32 mask <- u32 u32 : v_{add,sub,subrev}_co_u32_e64
VOP3 9-12 u16 <- u16 u16 u16 : v_{mad,min3,max3,med3}_u16
VOP3 9-12 i16 <- i16 i16 i16 : v_{mad,min3,max3,med3}_i16
VOP3 8-9 u16 <- u16 u16 u16 : v_mad_legacy_u16
VOP3 8-9 i16 <- i16 i16 i16 : v_mad_legacy_i16
VOP3 9-12 u32 <- u16 u16 u32 : v_mad_u32_u16
VOP3 9-12 i32 <- i16 i16 i32 : v_mad_i32_i16
VOP3 7-12 u64 mask <- u32 u32 u64 : v_mad_u64_u32
VOP3 7-12 i64 mask <- i32 i32 i64 : v_mad_i64_i32
VOP3 6-12 u32 <- u32 u32 : v_mul_{lo,hi}_u32 v_bfm_b32 v_{bcnt,mbcnt_lo}_u32_b32
VOP3 6-12 i32 <- i32 i32 : v_mul_{lo,hi}_i32
VOP3 8-12 b32 <- b32 b32 : v_mbcnt_hi_u32_b32_e64 v_readlane_b32_e64
VOP3 6-12 u32 <- u32 u32 u32 : v_{min3,max3,med3,bfe}_u32 v_mad_u32_u24 v_{bfi,alignbit,alignbyte}_b32
    v_sad_{u8,hi_u8,u16,u32} v_{msad,lerp}_u8
VOP3 6-12 i32 <- i32 i32 i32 : v_{min3,max3,med3,bfe}_i32 v_mad_i32_i24
VOP3 8-12 b32 <- b32 b32 b32 : v_perm_b32 v_writelane_b32_e64
VOP3 9-12 u32 <- u32 u32 u32 : v_{add3,add_lshl,lshl_add,xad}_u32 v_{and_or,lshl_or,or3}_b32
VOP3 10-12 b32 <- b32 b32 b32 : v_xor3_b32 v_permlane{,x}16_b32
VOP3 12 b32 <- b32 b32 : v_permlane{,x}16_var_b32
VOP3 11-12 u32 <- u32 u32 u32 : v_{minmax,maxmin}_u32
VOP3 11-12 i32 <- i32 i32 i32 : v_{minmax,maxmin}_i32
VOP3 6-7 u64 <- u64 u32 : v_{lshl,lshr}_b64
VOP3 6-7 i64 <- i64 u32 : v_ashr_i64
VOP3 8-12 u64 <- u32 u64 : v_lshlrev_b64_e64 v_lshrrev_b64
VOP3 8-12 i64 <- u32 i64 : v_ashrrev_i64
VOP3 6-12 b64 <- b64 b32 b64 : v_{,m}qsad_pk_u16_u8
VOP3 7-12 b128 <- b64 b32 b128 : v_mqsad_u32_u8
VOP3 8-10.3 f32 <- f32 b32 : v_interp_p1ll_f16
VOP3 8-10.3 f32 <- f32 b32 f16 : v_interp_p1lv_f16
VOP3 9-10.3 f16 <- f32 b32 f32 : v_interp_p2_{,hi_}f16
VOP3 8-9 f16 <- f32 b32 f32 : v_interp_p2_legacy_f16
VINTRP 6-10.3 f32 <- b32 b32 : v_interp_mov_f32
VINTRP 6-10.3 f32 <- f32 b32 : v_interp_p1_f32
VINTRP 6-10.3 f32 <- f32 b32 f32 : v_interp_p2_f32
VINTERP_INREG 11-12 f32 <- f32 f32 f32 : v_interp_{p10,p2}_f32_inreg
VINTERP_INREG 11-12 f32 <- f16 f32 f16 : v_interp_p10_{,rtz_}f16_f32_inreg
VINTERP_INREG 11-12 f16 <- f16 f32 f32 : v_interp_p2_{,rtz_}f16_f32_inreg
VOP3P 9-12 f32 <- f32 f32 f32 : v_fma_mix_f32
VOP3P 9-12 f16 <- f32 f32 f32 : v_fma_mix{lo,hi}_f16
VOP3P 9-12 2f16 <- 2f16 2f16 : v_pk_{add,mul,min,max}_f16
VOP3P 11.7-12 2f16 <- 2f16 2f16 : v_pk_{minimum,maximum}_f16
VOP3P 9-12 2f16 <- 2f16 2f16 2f16 : v_pk_fma_f16
VOP3P 9-12 2u16 <- 2u16 2u16 : v_pk_{add,sub,mul_lo,min,max}_u16 v_pk_{lshl,lshr}rev_b16
VOP3P 9-12 2i16 <- 2i16 2i16 : v_pk_{add,sub,min,max,ashrrev}_i16
VOP3P 9-12 2u16 <- 2u16 2u16 2u16 : v_pk_mad_u16
VOP3P 9-12 2i16 <- 2i16 2i16 2i16 : v_pk_mad_i16
VOP3P 9-12 f32 <- 2f16 2f16 f32 : v_dot2_f32_f16
VOP3P 11-12 f32 <- 2bf16 2bf16 f32 : v_dot2_f32_bf16
VOP3P 9-10.3 u32 <- 2u16 2u16 u32 : v_dot2_u32_u16
VOP3P 9-10.3 i32 <- 2i16 2i16 i32 : v_dot2_i32_i16
VOP3P 9-10.3 i32 <- i32 i32 i32 : v_dot4_i32_i8 v_dot8_i32_i4
VOP3P 9-12 u32 <- u32 u32 u32 : v_dot4_u32_u8 v_dot8_u32_u4
VOP3P 11-12 i32 <- iu32 iu32 i32 : v_dot4_i32_iu8 v_dot8_i32_iu4
VOP3P 11.7-12 f32 <- b32 b32 f32 : v_dot4_f32_{bf8,fp8}_{bf8,fp8}
VOP3P 11-12 ? <- ? : v_wmma_{f32,f16}_16x16x16_f16 v_wmma_{f32,bf16}_16x16x16_bf16 v_wmma_i32_16x16x16_iu{4,8}
VOP3P 11.7-12 ? <- ? : v_wmma_f32_16x16x16_{bf8,fp8}_{bf8,fp8} v_wmma_i32_16x16x32_iu4
    v_swmmac_f32_16x16x32_{bf8,fp8}_{bf8,fp8}
    v_swmmac_{f32,f16}_16x16x32_f16 v_swmmac_{f32,bf16}_16x16x32_bf16 v_swmmac_i32_16x16x32_iu{4,8}
    v_swmmac_i32_16x16x64_iu4
VOPD 11-12 f32 <- f32 f32 : v_dual_{add,sub,subrev,mul,mul_dx9_zero,min,max}_f32
VOPD 11-12 f32 <- f32 f32 f32 : v_dual_fm{ac,aak,amk}_f32
VOPD 11-12 u32 <- u32 u32 : v_dual_add_nc_u32 v_dual_{and,lshlrev}_b32
VOPD 11-12 b32 <- b32 : v_dual_mov_b32
VOPD 11-12 b32 <- b32 b32 mask : v_dual_cndmask_b32
VOPD 11-12 f32 <- 2f16 2f16 f32 : v_dual_dot2acc_f32_f16
VOPD 11-12 f32 <- 2bf16 2bf16 f32 : v_dual_dot2acc_f32_bf16
"""


def _compares() -> str:
    rows = []
    for stem, result in (("v_cmp", "mask"), ("v_cmpx", "exec")):
        for bits in (16, 32, 64):
            first = 8 if bits == 16 else 6
            rows.append(f"VOPC {first}-12 {result} <- f{bits} u{min(bits, 32)} : {stem}_class_f{bits}")
            for type_ in (f"f{bits}", f"i{bits}", f"u{bits}"):
                tests = _FLOAT_TESTS if type_[0] == "f" else _INTEGER_TESTS
                row = f"{result} <- {type_} {type_} : {stem}"
                last = 9 if type_ in ("i16", "u16") else 11.7
                rows += [f"VOPC {first}-12 {row}_{tests}_{type_}", f"VOPC {first}-{last} {row}_{{f,tru}}_{type_}"]
    return "\n".join(rows)


_PSEUDO = """
PSEUDO 6-12 ? <- ? : p_{startpgm,unit_test,parallelcopy,as_uniform,extract,insert,elect,wqm,end_wqm,is_helper}
    p_{create,split,extract}_vector p_{,linear_,boolean_}phi p_logical_{start,end} p_{start,end}_linear_vgpr
    p_{branch,cbranch,cbranch_z,cbranch_nz,return,barrier,spill,reload} p_{reduce,inclusive_scan,exclusive_scan}
    p_{discard_if,demote_to_helper,exit_early_if,exit_early_if_not} p_bpermute{,_readlane,_shared_vgpr,_permlane}
    p_bpermute_gfx{6,10w64,11w64} p_barrier_{signal,wait} p_{call,callee_stack_ptr,reload_preserved,debug_info}
    p_{constaddr,resume_shader_address,init_scratch,jump_to_epilog,end_with_regs,shader_cycles_hi_lo_hi}
    p_{interp,dual_src_export}_gfx11 p_pops_gfx9_{add_exiting_wave_id,overlapped_wave_wait_done,ordered_section_done}
PSEUDO 10-10.3 b32 <- b32 : p_permlane64_shared_vgpr
PSEUDO 10-10.3 b32 b32 <- b32 b32 : p_shared_vgpr
PSEUDO 10-11.7 b32 <- b32 b32 mask : p_bpermute_wave64
PSEUDO 6-12 b32 <- b32 b32 b32 : p_{swizzle,rotate}_lanes
VOP3 6-12 f64 <- f64 f64 : p_v_add_f64_rtne
VOP1 6-12 f64 <- f64 : p_v_fract_f64_rtne
VOP3P 9-12 f16 <- f32 f32 f32 : p_v_fma_mix{lo,hi}_f16_rtz
"""


def _source_operations() -> str:
    """Those of NIR's opcodes that rules lower, as `ir.nir.opcodes` has them."""
    rows = []
    for t in ("f16", "f32", "f64"):
        rows += [f"SOURCE 6-12 {t} <- {t} : nir_fsat_{t}", f"SOURCE 6-12 {t} <- {t} {t} : nir_f{{min,max}}_{t}"]
    for t in ("f16", "f32", "f64", "i16", "i32", "u16", "u32"):
        rows.append(f"SOURCE 6-12 {t} <- {t} {t} {t} : nir_{t[0]}{{min,max,mid}}3_{t}")
    return "\n".join(rows)


ROWS = "\n".join((_SCALAR, _VECTOR, _compares(), _PSEUDO, _source_operations()))
