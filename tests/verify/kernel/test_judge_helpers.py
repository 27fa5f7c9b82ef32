"""Helper lanes, discards and derivatives."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "as uniform dpp wqm",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        s1: %u = p_as_uniform %a; s2: %e = p_parallelcopy %0:exec; s2: %0:exec, s1: %k:scc = s_wqm_b64 %0:exec
        v1: %y = v_mov_b32 %u; v1: %x = v_mov_b32 %y quad_perm:[1,0,3,2] bound_ctrl:1; s2: %0:exec = p_parallelcopy %e
        buffer_store_dword %d, %v, 0, %x offen storage:buffer
        """,
        right={},
        wrong={
            "as a copy, the scalar speaks for active lanes only, but helper lanes read it": {
                "; s1: %u = p_as_uniform %a": "",
                "v1: %y = v_mov_b32 %u": "v1: %y = v_mov_b32 %a",
            }
        },
    ),
    Twins(
        "demote w32",
        """
        s8: %t, s4: %s, s4: %d, v1: %a, v1: %x, v1: %y = p_startpgm
        p_logical_start; v1: %u = v_xor_b32 %x, %y; s1: %c = v_cmp_lt_u32 %x, %y; p_demote_to_helper %c
        v1: %v = v_not_b32 %u; v1: %r = image_sample %t, %s, v1: undef, %v 1d
        v1: %dx = v_sub_u32 %r, %r quad_perm:[1,1,3,3] bound_ctrl:1; p_end_wqm
        buffer_store_dword %d, %a, 0, %dx offen offset:0 storage:buffer disable_wqm; exp %dx, %dx, %r, %r mrt0
        p_logical_end; s_endpgm
        """,
        right="""
        s8: %t:s[16-23], s4: %s:s[24-27], s4: %d:s[0-3], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        s1: %live:s[6] = p_parallelcopy %0:exec_lo; s1: %0:exec_lo, s1: %cc0:scc = s_wqm_b32 %0:exec_lo; p_logical_start
        v1: %u:v[3] = v_xor_b32 %x:v[1], %y:v[2]; s1: %c:vcc_lo = v_cmp_lt_u32 %x:v[1], %y:v[2]
        s1: %l2:s[6], s1: %any:scc = s_andn2_b32 %live:s[6], %c:vcc_lo; p_exit_early_if %any:scc
        s1: %0:exec_lo, s1: %cc1:scc = s_wqm_b32 %l2:s[6]; v1: %v:v[4] = v_not_b32 %u:v[3]
        v1: %r:v[5] = image_sample %t:s[16-23], %s:s[24-27], v1: undef, %v:v[4] 1d
        v1: %dx:v[6] = v_sub_u32 %r:v[5], %r:v[5] quad_perm:[1,1,3,3] bound_ctrl:1
        s1: %0:exec_lo = p_parallelcopy %l2:s[6]
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %dx:v[6] offen offset:0 storage:buffer disable_wqm
        exp %dx:v[6], %dx:v[6], %r:v[5], %r:v[5] mrt0; p_logical_end; s_endpgm
        """,
        header=".target gfx10.3; .wave 32",
    ),
    Twins(
        "demote with no helpers",
        "v1: %v, s2: %m = p_startpgm; p_demote_to_helper %m; ds_write_b32 %v, %v",
        right={"p_demote_to_helper %m": "p_discard_if %m"},
        wrong={"demoted lanes store": {"p_discard_if %m; ds_write_b32 %v, %v": "ds_write_b32 %v, %v; p_discard_if %m"}},
    ),
    Twins(
        "discard among helpers",
        """
        s8: %t, s4: %s, v1: %x, s2: %m = p_startpgm
        p_discard_if %m; v1: %r = image_sample %t, %s, v1: undef, %x 1d; s1: %u = v_readfirstlane_b32 %r; p_end_wqm
        p_unit_test 0, %u
        """,
        right={},
        wrong={"demoted lanes go on running, and one may be the first": {"p_discard_if %m": "p_demote_to_helper %m"}},
    ),
    Twins(
        "discard and nothing else",
        "v1: %a, v1: %b = p_startpgm; s2: %c = v_cmp_lt_u32 %a, %b; p_discard_if %c",
        right={"s2: %c = v_cmp_lt_u32 %a, %b": "s2: %c = v_cmp_gt_u32 %b, %a"},
        wrong={"other lanes are discarded": {"s2: %c = v_cmp_gt_u32 %b, %a": "s2: %c = v_cmp_ge_u32 %b, %a"}},
    ),
    Twins(
        "discard beside a write of exec",
        """
        v1: %v, s2: %m, s2: %n = p_startpgm
        s2: %0:exec, s1: %0:scc = s_and_b64 %m, %0:exec; p_discard_if %n; ds_write_b32 %v, %v
        """,
        right={},
    ),
    Twins(
        "discard in if in loop",
        """
        BB0 <-; s1: %n, v1: %x = p_startpgm
        p_branch
        BB1 <- 0 4; s1: %i = p_linear_phi 0, %j; s1: %u:scc = s_cmp_eq_u32 %i, %n; p_cbranch_z %u:scc BB3, BB2
        BB2 <- 1; s2: %c = v_cmp_lt_u32 7, %x; p_discard_if %c; p_branch
        BB3 <- 1 2; s1: %j, s1: %cc0:scc = s_add_u32 %i, 1; s1: %g:scc = s_cmp_lt_u32 %j, 3; p_cbranch_z %g:scc BB5, BB4
        BB4 <- 3; p_branch
        BB5 <- 3; exp %x, %x, %x, %x mrt0; s_endpgm
        """,
        right={},
        wrong={
            "after kills the whole wave where before discards only the lanes with x > 7": {
                "p_discard_if %c": "s2: %0:exec = p_parallelcopy 0; s_endpgm"
            }
        },
    ),
    Twins(
        "discard loop w32",
        """
        BB0 <-; s4: %d, s1: %n, v1: %a, v1: %x, v1: %y = p_startpgm
        p_logical_start; p_logical_end; p_branch
        BB1 <- 0 2; s1: %i = p_linear_phi 0, %j; v1: %z = p_phi %y, %z2; p_logical_start
        buffer_store_dword %d, %a, 0, %z offen offset:512 storage:buffer; s1: %c = v_cmp_eq_u32 %i, %x; p_discard_if %c
        v1: %z2 = v_add_u32 7, %z; s1: %j, s1: %cc0:scc = s_add_u32 %i, 1; s1: %g:scc = s_cmp_lt_u32 %j, 3
        p_logical_end; p_cbranch_z %g:scc BB3, BB2
        BB2 <- 1; p_logical_start; p_logical_end; p_branch
        BB3 <- 1; p_logical_start; exp %z2, %z2, %z2, %z2 mrt0; p_logical_end; s_endpgm
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        p_logical_start; p_logical_end; p_branch
        BB1 <- 0 2; s1: %i:s[5] = p_linear_phi 0, %j:s[5]; v1: %z:v[4] = p_phi %y:v[2], %z2:v[4]; p_logical_start
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %z:v[4] offen offset:512 storage:buffer
        s1: %c:vcc_lo = v_cmp_eq_u32 %i:s[5], %x:v[1]; s1: %0:exec_lo, s1: %any:scc = s_andn2_b32 %0:exec_lo, %c:vcc_lo
        p_exit_early_if %any:scc; v1: %z2:v[4] = v_add_u32 7, %z:v[4]; s1: %j:s[5], s1: %cc0:scc = s_add_u32 %i:s[5], 1
        s1: %g:scc = s_cmp_lt_u32 %j:s[5], 3; p_logical_end; p_cbranch_z %g:scc BB3, BB2
        BB2 <- 1; p_logical_start; p_logical_end; p_branch
        BB3 <- 1; p_logical_start; exp %z2:v[4], %z2:v[4], %z2:v[4], %z2:v[4] mrt0; p_logical_end; s_endpgm
        """,
        header=".target gfx10.3; .wave 32",
    ),
    Twins(
        "fs disable wqm",
        """
        s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm
        p_logical_start; v1: %u = v_not_b32 %x; v1: %r = image_sample %t, %s, v1: undef, %u 1d
        buffer_store_dword %d, %a, 0, %r offen disable_wqm storage:buffer; exp %r, %r, %r, %r mrt0; p_logical_end
        s_endpgm
        """,
        right={
            "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm": (
                "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm; s2: %e = p_parallelcopy %0:exec; "
                "s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %e"
            ),
            "v1: %r = image_sample %t, %s, v1: undef, %u 1d": (
                "v1: %r = image_sample %t, %s, v1: undef, %u 1d; s2: %0:exec = p_parallelcopy %e"
            ),
        },
        wrong={
            "after has masks, but never enters WQM for the sample": {"; s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %e": ""}
        },
    ),
    Twins(
        "fs needs no wqm",
        """
        s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm
        p_logical_start; v1: %r = v_not_b32 %x; buffer_store_dword %d, %a, 0, %r offen storage:buffer
        exp %r, %r, %r, %r mrt0; p_logical_end; s_endpgm
        """,
        right={},
        wrong={
            "before needs no helpers. After enters WQM and stores in helper lanes": {
                "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm": (
                    "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm; s2: %e = p_parallelcopy %0:exec; "
                    "s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %e"
                ),
                "exp %r, %r, %r, %r mrt0": "s2: %0:exec = p_parallelcopy %e; exp %r, %r, %r, %r mrt0",
            }
        },
    ),
    Twins(
        "fs no end wqm",
        """
        s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm
        p_logical_start; v1: %r = image_sample %t, %s, v1: undef, %x 1d
        buffer_store_dword %d, %a, 0, %r offen storage:buffer; exp %r, %r, %r, %r mrt0; p_logical_end; s_endpgm
        """,
        right={
            "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm": (
                "s8: %t, s4: %s, s4: %d, v1: %x, v1: %a = p_startpgm; s2: %e = p_parallelcopy %0:exec; "
                "s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %e"
            ),
            "v1: %r = image_sample %t, %s, v1: undef, %x 1d": (
                "v1: %r = image_sample %t, %s, v1: undef, %x 1d; s2: %0:exec = p_parallelcopy %e"
            ),
        },
        wrong={
            "after is still in WQM at the store, so helper lanes store": {
                "s2: %0:exec = p_parallelcopy %e": (
                    "buffer_store_dword %d, %a, 0, %r offen storage:buffer; s2: %0:exec = p_parallelcopy %e"
                ),
                "s2: %0:exec = p_parallelcopy %e; buffer_store_dword %d, %a, 0, %r offen storage:buffer": (
                    "s2: %0:exec = p_parallelcopy %e"
                ),
            }
        },
    ),
    Twins(
        "helper unallocated",
        """
        s8: %t:s[0-7], s4: %s:s[8-11], v1: %x:v[0], v1: %y:v[1] = p_startpgm
        s2: %e:s[12-13] = p_parallelcopy %0:exec; s2: %0:exec, s1: %k:scc = s_wqm_b64 %e:s[12-13]
        v1: %u:v[2] = v_add_f32 %x:v[0], %y:v[1]; s2: %0:exec = p_parallelcopy %e:s[12-13]
        v4: %r:v[4-7] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[2] 1d; p_unit_test 0, %r:v[4-7]
        """,
        right={},
        wrong={
            "the coordinate is computed after the helpers are switched off": {
                "v1: %u:v[2] = v_add_f32 %x:v[0], %y:v[1]": (
                    "s2: %0:exec = p_parallelcopy %e:s[12-13]; v1: %u:v[2] = v_add_f32 %x:v[0], %y:v[1]"
                ),
                "v1: %u:v[2] = v_add_f32 %x:v[0], %y:v[1]; s2: %0:exec = p_parallelcopy %e:s[12-13]": (
                    "v1: %u:v[2] = v_add_f32 %x:v[0], %y:v[1]"
                ),
            },
            "the coordinate is copied in exact mode, so its helper lanes are lost": {
                "v4: %r:v[4-7] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[2] 1d": (
                    "v1: %u2:v[3] = p_parallelcopy %u:v[2]; "
                    "v4: %r:v[4-7] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u2:v[3] 1d"
                )
            },
        },
        is_allocated_after=True,
    ),
    Twins(
        "is helper",
        """
        s4: %d, v1: %a, v1: %x = p_startpgm
        p_logical_start; s2: %h, s1: %cc0:scc = p_is_helper; v1: %v = v_cndmask_b32 0, 1, %h
        v1: %q = v_mov_b32 %v quad_perm:[1,1,3,3] bound_ctrl:1; p_end_wqm; exp %q, %q, %q, %q mrt0; p_logical_end
        s_endpgm
        """,
        right="""
        s4: %d:s[0-3], v1: %a:v[0], v1: %x:v[1] = p_startpgm
        s2: %live:s[6-7] = p_parallelcopy %0:exec; s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %0:exec; p_logical_start
        s2: %h:s[8-9], s1: %cc1:scc = s_andn2_b64 %0:exec, %live:s[6-7]; v1: %v:v[2] = v_cndmask_b32 0, 1, %h:s[8-9]
        v1: %q:v[3] = v_mov_b32 %v:v[2] quad_perm:[1,1,3,3] bound_ctrl:1; s2: %0:exec = p_parallelcopy %live:s[6-7]
        exp %q:v[3], %q:v[3], %q:v[3], %q:v[3] mrt0; p_logical_end; s_endpgm
        """,
        wrong={"no lane is reported as a helper": {", %live:s[6-7]": ", %0:exec"}},
    ),
    Twins(
        "linear coordinate of a load",
        """
        s8: %t, v1: %x, v1: %y = p_startpgm
        lv1: %l = p_start_linear_vgpr %x; v1: %r = image_load %t, s4: undef, v1: undef, %l 1d; p_unit_test 0, %r
        """,
        right={},
        wrong={"it holds another value": {"lv1: %l = p_start_linear_vgpr %x": "lv1: %l = p_start_linear_vgpr %y"}},
    ),
    Twins(
        "logged coordinate with masks",
        """
        s8: %t:s[0-7], s4: %s:s[8-11], v1: %x:v[0] = p_startpgm
        s2: %e:s[12-13] = p_parallelcopy %0:exec; s2: %0:exec, s1: %0:scc = s_wqm_b64 %e:s[12-13]
        v1: %u:v[1] = v_not_b32 %x:v[0]; s2: %0:exec = p_parallelcopy %e:s[12-13]
        v1: %r:v[0] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[1] 1d; p_unit_test 0, %r:v[0]
        """,
        right={},
        wrong={
            "it is not computed in helper lanes": {
                "s2: %0:exec, s1: %0:scc = s_wqm_b64 %e:s[12-13]": (
                    "s2: %0:exec, s1: %0:scc = s_and_b64 %e:s[12-13], -1"
                )
            }
        },
        header=".target gfx10.3; .shader fs-1",
        is_allocated_after=True,
    ),
    Twins(
        "logged linear coordinate",
        """
        s8: %t, s4: %s, v1: %x, v1: %y = p_startpgm
        lv1: %l = p_start_linear_vgpr %x; v1: %r = image_sample %t, %s, v1: undef, %l 1d; p_unit_test 0, %r
        """,
        wrong={
            "it holds another value": """
            s8: %t:s[0-7], s4: %s:s[8-11], v1: %x:v[0], v1: %y:v[1] = p_startpgm
            lv1: %l:v[9] = p_start_linear_vgpr %y:v[1]
            v1: %r:v[2] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %l:v[9] 1d; p_unit_test 0, %r:v[2]
            """
        },
        header=".target gfx10.3; .shader fs-1",
    ),
    Twins(
        "sample in branch",
        """
        BB0 <-; s8: %t, s4: %s, v1: %x, v1: %y = p_startpgm
        p_logical_start; v1: %u = v_not_b32 %x; s2: %c = v_cmp_lt_u32 %x, %y; p_logical_end; p_cbranch_z %c
        BB1 <- 0; p_logical_start; v1: %r = image_sample %t, %s, v1: undef, %u 1d; p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- 0 1 / 1 2; v1: %p = p_phi 0, %r; p_logical_start; p_end_wqm; exp %p, %p, %p, %p mrt0; p_logical_end
        s_endpgm
        """,
        right="""
        BB0 <-; s8: %t:s[0-7], s4: %s:s[8-11], v1: %x:v[0], v1: %y:v[1] = p_startpgm
        s2: %live:s[12-13] = p_parallelcopy %0:exec; s2: %0:exec, s1: %cc0:scc = s_wqm_b64 %0:exec; p_logical_start
        v1: %u:v[2] = v_not_b32 %x:v[0]; v1: %z:v[3] = v_mov_b32 0; s2: %c:vcc = v_cmp_lt_u32 %x:v[0], %y:v[1]
        p_logical_end; s2: %sv:s[14-15], s1: %cc1:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec
        p_cbranch_z %0:exec BB2, BB1
        BB1 <- 0; p_logical_start; v1: %r:v[3] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[2] 1d
        p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- 0 1 / 1 2; v1: %p:v[3] = p_phi %z:v[3], %r:v[3]; s2: %0:exec = p_parallelcopy %live:s[12-13]
        p_logical_start; exp %p:v[3], %p:v[3], %p:v[3], %p:v[3] mrt0; p_logical_end; s_endpgm
        """,
        wrong={
            "the coordinate is computed inside the branch, so the neighbours that skip it have none": {
                "; v1: %u:v[2] = v_not_b32 %x:v[0]": "",
                "; v1: %r:v[3] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[2] 1d": (
                    "; v1: %u:v[2] = v_not_b32 %x:v[0]; "
                    "v1: %r:v[3] = image_sample %t:s[0-7], %s:s[8-11], v1: undef, %u:v[2] 1d"
                ),
            }
        },
    ),
    Twins(
        "undefined coordinate",
        """
        s8: %t, v1: %x = p_startpgm
        v1: %r = image_load %t, s4: undef, v1: undef, v1: undef, %x 2d; p_unit_test 0, %r
        """,
        right={"v1: undef, %x": "%x, %x"},
        wrong={"the coordinate that is defined has changed places": {"%x 2d": "v1: undef 2d"}},
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
