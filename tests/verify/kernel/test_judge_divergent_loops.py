"""Loops that lanes leave one by one."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "load sunk into releasing loop",
        """
        BB0 <-; s4: %d, v1: %v, v1: %f = p_startpgm
        v1: %x = buffer_load_dword %d, %v, 0 offen glc storage:buffer; p_branch BB1
        BB1 <- 0 2; s1: %i = p_linear_phi 0, %next
        p_barrier storage:buffer semantics:release scope:workgroup exec_scope:invocation
        ds_add_u32 %f, %x storage:shared semantics:volatile,atomic,rmw; s1: %next, s1: %carry:scc = s_add_u32 %i, 1
        s1: %more:scc = s_cmp_lt_u32 %next, 2; p_cbranch_z %more:scc BB3, BB2
        BB2 <- 1; p_branch BB1
        BB3 <- 1; s_endpgm
        """,
        right={},
        wrong={
            "in the loop the load follows a release, after which another wave may write": {
                "; v1: %x = buffer_load_dword %d, %v, 0 offen glc storage:buffer": "",
                "s1: %i = p_linear_phi 0, %next": (
                    "s1: %i = p_linear_phi 0, %next; v1: %x = buffer_load_dword %d, %v, 0 offen glc storage:buffer"
                ),
            }
        },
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
        "waterfall sgpr mask all lanes",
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
