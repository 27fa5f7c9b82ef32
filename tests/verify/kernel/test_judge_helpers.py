"""Helper lanes, discards and derivatives."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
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
