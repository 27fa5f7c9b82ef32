"""Loops that lanes leave one by one."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "loop",
        """
        BB0 <-; s4: %d, s1: %n, v1: %a, v1: %x, v1: %y = p_startpgm
        p_logical_start; v1: %k = v_and_b32 3, %x; p_logical_end; p_branch
        BB1 <- 0 9; s1: %i = p_linear_phi 0, %j; v1: %z = p_phi %y, %z2; p_logical_start; v1: %w = v_add_u32 %i, %z
        s2: %g = v_cmp_gt_i32 0, %w; s2: %c = v_cmp_ge_u32 %i, %k; p_logical_end; p_cbranch_z %c
        BB2 <- 1; p_logical_start; p_logical_end; p_branch
        BB3 <- / 2; p_branch
        BB4 <- / 2; p_branch
        BB5 <- / 1; p_branch
        BB6 <- / 4 5; p_branch
        BB7 <- 1 / 6; p_logical_start; p_logical_end; p_branch
        BB8 <- / 6; p_branch
        BB9 <- 7 / 7 8; p_logical_start; v1: %z2 = v_mul_lo_u32 %w, 5
        buffer_store_dword %d, %a, 0, %z2 offen offset:1024 storage:buffer; s1: %j, s1: %cc0:scc = s_add_u32 %i, 1
        p_logical_end; p_branch
        BB10 <- 2 / 3; v1: %r = p_phi %w; s2: %f = p_boolean_phi %g; p_logical_start; v1: %o = v_cndmask_b32 %r, %x, %f
        buffer_store_dword %d, %a, 0, %o offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        p_logical_start; v1: %k:v[3] = v_and_b32 3, %x:v[1]; p_logical_end; s2: %all:s[6-7] = p_parallelcopy %0:exec
        p_branch
        BB1 <- 0 9; s1: %i:s[5] = p_linear_phi 0, %j:s[5]; v1: %z:v[4] = p_phi %y:v[2], %z2:v[4]
        s2: %m:s[8-9] = p_linear_phi %all:s[6-7], %m3:s[8-9]; s2: %f0:s[14-15] = p_linear_phi s2: undef, %f3:s[14-15]
        s2: %0:exec = p_parallelcopy %m:s[8-9]; p_logical_start; v1: %w:v[5] = v_add_u32 %i:s[5], %z:v[4]
        s2: %g:s[12-13] = v_cmp_gt_i32 0, %w:v[5]; s2: %c:vcc = v_cmp_ge_u32 %i:s[5], %k:v[3]; p_logical_end
        s2: %sv:s[10-11], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec; p_cbranch_z %0:exec BB5, BB2
        BB2 <- 1; p_logical_start; s2: %f1:s[14-15], s1: %cc1:scc = s_andn2_b64 %f0:s[14-15], %0:exec
        s2: %g1:s[12-13], s1: %cc2:scc = s_and_b64 %g:s[12-13], %0:exec
        s2: %f2:s[14-15], s1: %cc3:scc = s_or_b64 %f1:s[14-15], %g1:s[12-13]; p_logical_end
        s2: %m1:s[8-9], s1: %more:scc = s_andn2_b64 %m:s[8-9], %0:exec; p_cbranch_nz %more:scc BB4, BB3
        BB3 <- / 2; p_branch
        BB4 <- / 2; p_branch
        BB5 <- / 1; p_branch
        BB6 <- / 4 5; s2: %m3:s[8-9] = p_linear_phi %m1:s[8-9], %m:s[8-9]
        s2: %f3:s[14-15] = p_linear_phi %f2:s[14-15], %f0:s[14-15]
        s2: %0:exec, s1: %cc4:scc = s_andn2_b64 %sv:s[10-11], %0:exec; p_cbranch_z %0:exec BB8, BB7
        BB7 <- 1 / 6; p_logical_start; p_logical_end; p_branch
        BB8 <- / 6; p_branch
        BB9 <- 7 / 7 8; s2: %0:exec = p_parallelcopy %m3:s[8-9]; p_logical_start; v1: %z2:v[4] = v_mul_lo_u32 %w:v[5], 5
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %z2:v[4] offen offset:1024 storage:buffer
        s1: %j:s[5], s1: %cc5:scc = s_add_u32 %i:s[5], 1; p_logical_end; p_branch
        BB10 <- 2 / 3; v1: %r:v[5] = p_phi %w:v[5]; s2: %f:s[14-15] = p_linear_phi %f2:s[14-15]
        s2: %0:exec = p_parallelcopy %all:s[6-7]; p_logical_start
        v1: %o:v[6] = v_cndmask_b32 %r:v[5], %x:v[1], %f:s[14-15]
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %o:v[6] offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        wrong={
            "v_writelane ignores exec, and overwrites the result of lane 0 after it has left": {
                "s1: %j:s[5], s1: %cc5:scc = s_add_u32 %i:s[5], 1": (
                    "v1: %wl:v[5] = v_writelane_b32_e64 %i:s[5], 0, %w:v[5]; "
                    "s1: %j:s[5], s1: %cc5:scc = s_add_u32 %i:s[5], 1"
                )
            }
        },
    ),
    Twins(
        "loop w32",
        """
        BB0 <-; s4: %d, s1: %n, v1: %a, v1: %x, v1: %y = p_startpgm
        p_logical_start; v1: %k = v_and_b32 3, %x; p_logical_end; p_branch
        BB1 <- 0 9; s1: %i = p_linear_phi 0, %j; v1: %z = p_phi %y, %z2; p_logical_start; v1: %w = v_add_u32 %i, %z
        s1: %g = v_cmp_gt_i32 0, %w; s1: %c = v_cmp_ge_u32 %i, %k; p_logical_end; p_cbranch_z %c
        BB2 <- 1; p_logical_start; p_logical_end; p_branch
        BB3 <- / 2; p_branch
        BB4 <- / 2; p_branch
        BB5 <- / 1; p_branch
        BB6 <- / 4 5; p_branch
        BB7 <- 1 / 6; p_logical_start; p_logical_end; p_branch
        BB8 <- / 6; p_branch
        BB9 <- 7 / 7 8; p_logical_start; v1: %z2 = v_mul_lo_u32 %w, 5
        buffer_store_dword %d, %a, 0, %z2 offen offset:1024 storage:buffer; s1: %j, s1: %cc0:scc = s_add_u32 %i, 1
        p_logical_end; p_branch
        BB10 <- 2 / 3; v1: %r = p_phi %w; s1: %f = p_boolean_phi %g; p_logical_start; v1: %o = v_cndmask_b32 %r, %x, %f
        buffer_store_dword %d, %a, 0, %o offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        p_logical_start; v1: %k:v[3] = v_and_b32 3, %x:v[1]; p_logical_end; s1: %all:s[6] = p_parallelcopy %0:exec_lo
        p_branch
        BB1 <- 0 9; s1: %i:s[5] = p_linear_phi 0, %j:s[5]; v1: %z:v[4] = p_phi %y:v[2], %z2:v[4]
        s1: %m:s[8] = p_linear_phi %all:s[6], %m3:s[8]; s1: %f0:s[14] = p_linear_phi s1: undef, %f3:s[14]
        s1: %0:exec_lo = p_parallelcopy %m:s[8]; p_logical_start; v1: %w:v[5] = v_add_u32 %i:s[5], %z:v[4]
        s1: %g:s[12] = v_cmp_gt_i32 0, %w:v[5]; s1: %c:vcc_lo = v_cmp_ge_u32 %i:s[5], %k:v[3]; p_logical_end
        s1: %sv:s[10], s1: %cc0:scc, s1: %0:exec_lo = s_and_saveexec_b32 %c:vcc_lo, %0:exec_lo
        p_cbranch_z %0:exec_lo BB5, BB2
        BB2 <- 1; p_logical_start; s1: %f1:s[14], s1: %cc1:scc = s_andn2_b32 %f0:s[14], %0:exec_lo
        s1: %g1:s[12], s1: %cc2:scc = s_and_b32 %g:s[12], %0:exec_lo
        s1: %f2:s[14], s1: %cc3:scc = s_or_b32 %f1:s[14], %g1:s[12]; p_logical_end
        s1: %m1:s[8], s1: %more:scc = s_andn2_b32 %m:s[8], %0:exec_lo; p_cbranch_nz %more:scc BB4, BB3
        BB3 <- / 2; p_branch
        BB4 <- / 2; p_branch
        BB5 <- / 1; p_branch
        BB6 <- / 4 5; s1: %m3:s[8] = p_linear_phi %m1:s[8], %m:s[8]; s1: %f3:s[14] = p_linear_phi %f2:s[14], %f0:s[14]
        s1: %0:exec_lo, s1: %cc4:scc = s_andn2_b32 %sv:s[10], %0:exec_lo; p_cbranch_z %0:exec_lo BB8, BB7
        BB7 <- 1 / 6; p_logical_start; p_logical_end; p_branch
        BB8 <- / 6; p_branch
        BB9 <- 7 / 7 8; s1: %0:exec_lo = p_parallelcopy %m3:s[8]; p_logical_start
        v1: %z2:v[4] = v_mul_lo_u32 %w:v[5], 5
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %z2:v[4] offen offset:1024 storage:buffer
        s1: %j:s[5], s1: %cc5:scc = s_add_u32 %i:s[5], 1; p_logical_end; p_branch
        BB10 <- 2 / 3; v1: %r:v[5] = p_phi %w:v[5]; s1: %f:s[14] = p_linear_phi %f2:s[14]
        s1: %0:exec_lo = p_parallelcopy %all:s[6]; p_logical_start
        v1: %o:v[6] = v_cndmask_b32 %r:v[5], %x:v[1], %f:s[14]
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %o:v[6] offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        header=".target gfx10.3; .wave 32",
    ),
    Twins(
        "nest",
        """
        BB0 <-; v1: %x, v1: %y, s1: %n = p_startpgm
        v1: %k = v_and_b32 3, %x; v1: %l = v_and_b32 3, %y; p_branch
        BB1 <- 0 7; s1: %i = p_linear_phi 0, %i2; v1: %s = p_phi %y, %s2; v1: %iv = v_mov_b32 %i
        s2: %c = v_cmp_ge_u32 %i, %k; p_cbranch_z %c
        BB2 <- 1; p_branch
        BB3 <- 1 / 2; p_branch
        BB4 <- 3 6; s1: %j = p_linear_phi 0, %j2; v1: %t = p_phi %s, %t2; v1: %jv = v_mov_b32 %j
        s2: %e = v_cmp_ge_u32 %j, %l; p_cbranch_z %e
        BB5 <- 4; p_branch
        BB6 <- 4 / 5; v1: %t2 = v_mad_u32_u24 %t, 3, %j; s1: %j2, s1: %cc0:scc = s_add_u32 %j, 1; p_branch
        BB7 <- 5; v1: %u = p_phi %t; v1: %jj = p_phi %jv; v1: %s2 = v_add_u32 %u, %jj
        s1: %i2, s1: %cc1:scc = s_add_u32 %i, 1; p_branch
        BB8 <- 2; v1: %r = p_phi %s; v1: %ii = p_phi %iv; s1: %f = p_as_uniform %ii; v1: %o = v_xor_b32 %r, %ii
        s1: %h = v_readfirstlane_b32 %r; v1: %o2 = v_add_u32 %h, %x; p_unit_test 0, %o, %o2
        """,
        right={"v1: %s2 = v_add_u32 %u, %jj": "v1: %s2 = v_add_u32 %jj, %u"},
    ),
    Twins(
        "result of lanes that left",
        """
        BB0 <-; v1: %x:v[0], v1: %a:v[1] = p_startpgm
        s2: %all:s[0-1] = p_parallelcopy %0:exec; p_branch
        BB1 <- 0 2; s1: %i:s[2] = p_linear_phi 0, %j:s[2]; v1: %0:v[2] = v_mov_b32 %i:s[2]
        s2: %c:vcc = v_cmp_lt_u32 %i:s[2], %x:v[0]; s1: %j:s[2], s1: %0:scc = s_add_u32 %i:s[2], 1
        s2: %0:exec, s1: %more:scc = s_and_b64 %c:vcc, %0:exec; p_cbranch_z %more:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s2: %0:exec = p_parallelcopy %all:s[0-1]; ds_write_b32 %a:v[1], %0:v[2]
        """,
        right={},
        wrong={
            "later trips clear the result of lanes that have left": {
                "v1: %0:v[2] = v_mov_b32 %i:s[2]": (
                    "v1: %0:v[2] = v_mov_b32 %i:s[2]; s2: %e:s[4-5] = p_parallelcopy %0:exec; "
                    "s2: %0:exec, s1: %0:scc = s_not_b64 %e:s[4-5]; v1: %0:v[2] = v_mov_b32 0; "
                    "s2: %0:exec = p_parallelcopy %e:s[4-5]"
                )
            },
            "every lane stores the counter of the last trip": {
                "ds_write_b32 %a:v[1], %0:v[2]": (
                    "s1: %k:s[2], s1: %0:scc = s_sub_u32 %j:s[2], 1; v1: %0:v[2] = v_mov_b32 %k:s[2]; "
                    "ds_write_b32 %a:v[1], %0:v[2]"
                )
            },
        },
    ),
    Twins(
        "two breaks",
        """
        BB0 <-; v1: %x, v1: %y, v1: %a = p_startpgm
        v1: %k = v_and_b32 3, %x; p_branch
        BB1 <- 0 5; s1: %i = p_linear_phi 0, %i2; s2: %c = v_cmp_ge_u32 %i, %k; p_cbranch_z %c
        BB2 <- 1; p_branch
        BB3 <- 1 / 2; s2: %e = v_cmp_gt_i32 0, %y; p_cbranch_z %e
        BB4 <- 3; p_branch
        BB5 <- 3 / 4; s1: %i2, s1: %cc0:scc = s_add_u32 %i, 1; p_branch
        BB6 <- 2 4; ds_write_b32 %a, %x
        """,
        right={
            "v1: %k = v_and_b32 3, %x": "v1: %k2 = v_and_b32 3, %x",
            "s2: %c = v_cmp_ge_u32 %i, %k": "s2: %c = v_cmp_ge_u32 %i, %k2",
        },
        wrong={
            "the second break has lost its logical edge, so its lanes never reach the store": {
                "BB6 <- 2 4": "BB6 <- 2 / 2 4"
            }
        },
    ),
    Twins(
        "waterfall sgpr mask",
        """
        BB0 <-; v1: %x, v1: %y = p_startpgm
        s2: %all = p_parallelcopy %0:exec; p_branch
        BB1 <- 0 2; s2: %todo = p_linear_phi %all, %rest; s2: %0:exec = s_mov_b64 %todo; s1: %u = v_readfirstlane_b32 %x
        s2: %c = v_cmp_eq_u32 %u, %x; s2: %0:exec = s_mov_b64 %c; v1: %t = v_add_u32 %u, %y
        s2: %0:exec = s_mov_b64 %all; s2: %rest, s1: %more:scc = s_andn2_b64 %todo, %c; p_cbranch_z %more:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; p_unit_test 0, %t
        """,
        wrong={
            "the add runs in all lanes, so every lane ends with the last trip's scalar": {
                "v1: %t = v_add_u32 %u, %y": "s2: %0:exec = s_mov_b64 %all; v1: %t = v_add_u32 %u, %y",
                "v1: %t = v_add_u32 %u, %y; s2: %0:exec = s_mov_b64 %all": "v1: %t = v_add_u32 %u, %y",
            },
            "the add has sunk below the loop, where the scalar is the last trip's": {
                "v1: %t = v_add_u32 %u, %y; ": "",
                "p_unit_test 0, %t": "v1: %t = v_add_u32 %u, %y; p_unit_test 0, %t",
            },
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
