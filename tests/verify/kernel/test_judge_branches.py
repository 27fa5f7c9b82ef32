"""Branches and phis."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "and dropped",
        """
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        p_logical_start; s2: %c:vcc = v_cmp_lt_u32 %y:v[2], %x:v[1]; p_logical_end
        s2: %sv:s[6-7], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec; p_cbranch_z %0:exec BB2, BB1
        BB1 <- 0; p_logical_start; v1: %t:v[4] = v_not_b32 %x:v[1]
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %t:v[4] offen offset:64 storage:buffer; p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- 0 1 / 1 2; s2: %0:exec = p_parallelcopy %sv:s[6-7]; p_logical_start
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %y:v[2] offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        right={
            "s2: %sv:s[6-7], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec": (
                "s2: %sv:s[6-7] = p_parallelcopy %0:exec; s2: %0:exec = p_parallelcopy %c:vcc"
            )
        },
        wrong={
            "the inverse of a compare has inactive lanes set": {
                "s2: %c:vcc = v_cmp_lt_u32 %y:v[2], %x:v[1]": (
                    "s2: %c0:vcc = v_cmp_ge_u32 %y:v[2], %x:v[1]; s2: %c:vcc, s1: %cc0:scc = s_not_b64 %c0:vcc"
                )
            }
        },
    ),
    Twins(
        "blocks with no branch",
        "BB0 <-; v1: %a, v1: %v = p_startpgm; ds_write_b32 %v, %a; BB1 <- 0; BB2 <- 1; s_endpgm",
        right={},
        wrong={"the last instruction of a block differs": {"ds_write_b32 %v, %a": "ds_write_b32 %a, %a"}},
    ),
    Twins(
        "branch on a number",
        """
        BB0 <-; s1: %n, v1: %v = p_startpgm
        p_cbranch_z %n BB2, BB1
        BB1 <- 0; ds_write_b32 %v, %v; p_branch
        BB2 <- 0 1; s_endpgm
        """,
        right={"p_cbranch_z %n BB2, BB1": "s1: %c:scc = s_cmp_lg_u32 %n, 0; p_cbranch_z %c:scc BB2, BB1"},
        wrong={
            "the branch is always taken": {"p_cbranch_z %c:scc BB2, BB1": "p_cbranch_z 0 BB2, BB1"},
            "the targets are swapped": {"p_cbranch_z %c:scc BB2, BB1": "p_cbranch_z %c:scc BB1, BB2"},
        },
    ),
    Twins(
        "branch scc",
        """
        BB0 <-; s1: %a:s[0], s1: %b:s[1] = p_startpgm
        s1: %c:scc = s_cmp_lt_u32 %a:s[0], %b:s[1]; s1: %c2:s[3] = p_parallelcopy %c:scc
        s1: %z:s[2], s1: %cc0:scc = s_and_b32 %a:s[0], 1; s1: %c3:scc = p_parallelcopy %c2:s[3]
        p_cbranch_z %c3:scc BB2, BB1
        BB1 <- 0; p_branch
        BB2 <- 0; p_branch
        BB3 <- 1 2; s1: %r:s[0] = p_linear_phi %a:s[0], %z:s[2]; p_unit_test 0, %r:s[0]
        """,
        right={},
        wrong={
            "a branch can test only scc, vcc or exec. Its condition was left in s[3], and scc holds something else": (
                {"s1: %c3:scc = p_parallelcopy %c2:s[3]; p_cbranch_z %c3:scc BB2, BB1": "p_cbranch_z %c2:s[3] BB2, BB1"}
            )
        },
        is_allocated_after=True,
    ),
    Twins(
        "branch with a definition",
        "BB0 <-; s1: %n:s[0] = p_startpgm; s2: %t:s[2-3] = p_branch; BB1 <- 0; p_unit_test 0, %n:s[0]",
        right={},
        wrong={
            "the branch may overwrite its definition, which holds %n": {
                "s2: %t:s[2-3] = p_branch": "s2: %t:s[0-1] = p_branch"
            }
        },
    ),
    Twins(
        "empty done",
        """
        BB0 <-; s1: %n:s[0], v1: %x:v[0], s4: %d:s[8-11] = p_startpgm
        p_logical_start; s2: %c:vcc = v_cmp_lt_u32 7, %x:v[0]; p_logical_end
        s2: %e:s[2-3], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec; p_cbranch_z %0:exec BB2, BB1
        BB1 <- 0; p_logical_start; exp %x:v[0], %x:v[0], %x:v[0], %x:v[0] done pos0; p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- 0 1 / 1 2; s2: %0:exec = p_parallelcopy %e:s[2-3]; p_logical_start; p_unit_test 0, %x:v[0]; p_logical_end
        s_endpgm
        """,
        right={"%c:vcc ": "%c:s[4-5] ", "%c:vcc, ": "%c:s[4-5], "},
        wrong={
            "the branch that skips the block when it has no lanes is never taken, so a wave with none does it too": (
                {"p_cbranch_z %0:exec BB2, BB1": "s1: %one:scc = s_cmp_eq_u32 0, 0; p_cbranch_z %one:scc BB2, BB1"}
            )
        },
    ),
    Twins(
        "exec masks left out",
        """
        BB0 <-; v1: %v = p_startpgm
        s2: %c = v_cmp_lt_u32 5, %v; p_cbranch_z %c
        BB1 <- 0; ds_write_b32 %v, %v; p_branch
        BB2 <- 0 / 1; p_branch
        BB3 <- 1 2 / 2; s_endpgm
        """,
        wrong={
            "with registers, nothing but a write of exec turns lanes off": """
            BB0 <-; v1: %v:v[0] = p_startpgm
            s2: %c:vcc = v_cmp_lt_u32 5, %v:v[0]; p_cbranch_z %c:vcc
            BB1 <- 0; ds_write_b32 %v:v[0], %v:v[0]; p_branch
            BB2 <- 0 / 1; p_branch
            BB3 <- 1 2 / 2; s_endpgm
            """
        },
    ),
    Twins(
        "if",
        """
        BB0 <-; s4: %d, s1: %n, v1: %a, v1: %x, v1: %y = p_startpgm
        p_logical_start; v1: %k = v_add_u32 3, %x; s2: %c = v_cmp_lt_u32 %y, %x; p_logical_end; p_cbranch_z %c
        BB1 <- 0; p_logical_start; s1: %s = s_mul_i32 %n, 3; v1: %t = v_add_u32 %s, %x; s2: %p = v_cmp_gt_i32 0, %t
        p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- / 1 2; p_branch
        BB4 <- 0 / 3; p_logical_start; v1: %e = v_not_b32 %y; s2: %q = v_cmp_gt_i32 0, %e; p_logical_end; p_branch
        BB5 <- / 3; p_branch
        BB6 <- 1 4 / 4 5; v1: %r = p_phi %t, %e; s2: %b = p_boolean_phi %p, %q; p_logical_start
        v1: %o = v_cndmask_b32 %r, %k, %b; buffer_store_dword %d, %a, 0, %o offen offset:0 storage:buffer; p_logical_end
        s_endpgm
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2] = p_startpgm
        p_logical_start; v1: %k:v[3] = v_add_u32 3, %x:v[1]; s2: %c:vcc = v_cmp_lt_u32 %y:v[2], %x:v[1]; p_logical_end
        s2: %sv:s[6-7], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec; p_cbranch_z %0:exec BB2, BB1
        BB1 <- 0; p_logical_start; s1: %s:s[8] = s_mul_i32 %n:s[4], 3; v1: %t:v[4] = v_add_u32 %s:s[8], %x:v[1]
        s2: %p:s[10-11] = v_cmp_gt_i32 0, %t:v[4]; p_logical_end; p_branch
        BB2 <- / 0; p_branch
        BB3 <- / 1 2; s2: %p1:s[10-11] = p_linear_phi %p:s[10-11], 0
        s2: %0:exec, s1: %cc1:scc = s_andn2_b64 %sv:s[6-7], %0:exec; p_cbranch_z %0:exec BB5, BB4
        BB4 <- 0 / 3; p_logical_start; v1: %e:v[4] = v_not_b32 %y:v[2]; s2: %q:s[12-13] = v_cmp_gt_i32 0, %e:v[4]
        s2: %q1:s[14-15], s1: %cc2:scc = s_andn2_b64 %p1:s[10-11], %0:exec
        s2: %q2:s[12-13], s1: %cc3:scc = s_and_b64 %q:s[12-13], %0:exec
        s2: %q3:s[10-11], s1: %cc4:scc = s_or_b64 %q1:s[14-15], %q2:s[12-13]; p_logical_end; p_branch
        BB5 <- / 3; p_branch
        BB6 <- 1 4 / 4 5; v1: %r:v[4] = p_phi %t:v[4], %e:v[4]
        s2: %b:s[10-11] = p_linear_phi %q3:s[10-11], %p1:s[10-11]; s2: %0:exec = p_parallelcopy %sv:s[6-7]
        p_logical_start; v1: %o:v[5] = v_cndmask_b32 %r:v[4], %k:v[3], %b:s[10-11]
        buffer_store_dword %d:s[0-3], %a:v[0], 0, %o:v[5] offen offset:0 storage:buffer; p_logical_end; s_endpgm
        """,
        wrong={
            "the boolean phi forgets the then": {
                "s2: %b:s[10-11] = p_linear_phi %q3:s[10-11], %p1:s[10-11]": (
                    "s2: %b:s[10-11] = p_linear_phi %q2:s[12-13], %p1:s[10-11]"
                )
            }
        },
    ),
    Twins(
        "linear vgpr under a narrow exec",
        """
        BB0 <-; v1: %a:v[0], s2: %m:s[0-1] = p_startpgm
        lv1: %l:v[1] = p_start_linear_vgpr; v1: %x:v[2] = v_not_b32 %a:v[0]
        s2: %e:s[2-3], s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %m:s[0-1], %0:exec; p_branch
        BB1 <- 0; lv1: %p:v[3] = p_linear_phi %l:v[1]; lv1: %q:v[4] = p_parallelcopy %p:v[3]
        lv1: %r:v[5] = p_create_vector %q:v[4]; v1: %y:v[2] = v_mov_b32 0; s2: %0:exec = p_parallelcopy %e:s[2-3]
        ds_write_b32 %a:v[0], %0:v[2]
        """,
        right={},
        wrong={
            "a linear phi overwrites the inactive lanes of v[2] too": {
                "lv1: %p:v[3] = p_linear_phi %l:v[1]; lv1: %q:v[4] = p_parallelcopy %p:v[3]": (
                    "lv1: %p:v[2] = p_linear_phi %l:v[1]; lv1: %q:v[4] = p_parallelcopy %p:v[2]"
                )
            },
            "a linear copy does": {
                "lv1: %q:v[4] = p_parallelcopy %p:v[3]; lv1: %r:v[5] = p_create_vector %q:v[4]": (
                    "lv1: %q:v[2] = p_parallelcopy %p:v[3]; lv1: %r:v[5] = p_create_vector %q:v[2]"
                )
            },
            "a linear vector does": {"%r:v[5]": "%r:v[2]"},
        },
    ),
    Twins(
        "loop added",
        "BB0 <-; s1: %n = p_startpgm; p_unit_test 0, %n; p_branch; BB1 <- 0; s_endpgm",
        right={},
        wrong={"after never ends": {"BB1 <- 0; s_endpgm": "BB1 <- 0 1; p_branch"}},
    ),
    Twins(
        "pair of two phis",
        """
        BB0 <-; s1: %a, s1: %b, v1: %v = p_startpgm
        p_cbranch_z %a BB2, BB1
        BB1 <- 0; p_branch
        BB2 <- 0 1; s1: %x = p_linear_phi 1, 2; p_cbranch_z %b BB4, BB3
        BB3 <- 2; p_branch
        BB4 <- 2 3; s1: %y = p_linear_phi 3, 4; s2: %w = p_create_vector %x, %y; s2: %r, s1: %0:scc = s_lshl_b64 %w, %a
        v1: %o = v_cndmask_b32 0, 1, %r; ds_write_b32 %v, %o
        """,
        right={},
        wrong={"the high dword follows the wrong condition": {"p_cbranch_z %b BB4, BB3": "p_cbranch_z %a BB4, BB3"}},
    ),
    Twins(
        "pending phi",
        """
        BB0 <-; s1: %n:s[0], v1: %x:v[0] = p_startpgm
        v1: %y:v[1] = v_not_b32 %x:v[0]; s1: %u:scc = s_cmp_lt_u32 %n:s[0], 9; p_cbranch_z %u:scc BB2, BB1
        BB1 <- 0; v1: %p:v[1] = p_phi %x:v[0]; s_endpgm
        BB2 <- 0; p_unit_test 0, %y:v[1]
        """,
        right={},
        wrong={"after computes another %y": {"v1: %y:v[1] = v_not_b32 %x:v[0]": "v1: %y:v[1] = v_bfrev_b32 %x:v[0]"}},
    ),
    Twins(
        "phi before restore",
        """
        BB0 <-; v1: %x:v[0], s2: %m:s[0-1] = p_startpgm
        p_logical_start; p_logical_end; s2: %e:s[2-3], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %m:s[0-1], %0:exec
        p_branch
        BB1 <- 0; p_logical_start; v1: %t:v[1] = v_not_b32 %x:v[0]; p_logical_end; p_branch
        BB2 <- / 1; s2: %0:exec, s1: %cc1:scc = s_andn2_b64 %e:s[2-3], %0:exec; p_branch
        BB3 <- 0 / 2; p_logical_start; v1: %f:v[1] = v_add_u32 1, %x:v[0]; p_logical_end; p_branch
        BB4 <- 1 3 / 3; v1: %r:v[1] = p_phi %t:v[1], %f:v[1]; p_branch
        BB5 <- 4; s2: %0:exec = p_parallelcopy %e:s[2-3]; p_logical_start; s1: %u:s[4] = v_readfirstlane_b32 %r:v[1]
        p_unit_test 0, %u:s[4]; p_logical_end
        """,
        right={},
        wrong={
            "the then computes another value, which readfirstlane reads when the first lane took the then": {
                "v1: %t:v[1] = v_not_b32 %x:v[0]": "v1: %t:v[1] = v_bfrev_b32 %x:v[0]"
            }
        },
    ),
    Twins(
        "scalar phi of a vgpr",
        "BB0 <-; v1: %a, v1: %b = p_startpgm; p_branch; BB1 <- 0; s1: %r = p_phi %a; p_unit_test 0, %r",
        right={
            "v1: %a, v1: %b = p_startpgm": "v1: %a, v1: %b = p_startpgm; s1: %u = p_as_uniform %a",
            "s1: %r = p_phi %a": "s1: %r = p_phi %u",
        },
        wrong={"it is the first lane of another VGPR": {"s1: %u = p_as_uniform %a": "s1: %u = p_as_uniform %b"}},
    ),
    Twins(
        "vcc branch",
        """
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %x:v[1], v1: %y:v[2], s2: %m:s[10-11] = p_startpgm
        p_logical_start; s2: %c:vcc = v_cmp_lt_u32 %y:v[2], %x:v[1]
        s2: %k:s[8-9], s1: %f:scc = s_and_b64 %c:vcc, %0:exec; p_logical_end; p_cbranch_z %f:scc BB2, BB1
        BB1 <- 0; p_logical_start; buffer_store_dword %d:s[0-3], %a:v[0], 0, %x:v[1] offen offset:0 storage:buffer
        p_logical_end; p_branch
        BB2 <- 0; p_branch
        BB3 <- 1 2; s_endpgm
        """,
        right={
            "s2: %k:s[8-9], s1: %f:scc = s_and_b64 %c:vcc, %0:exec; p_logical_end; p_cbranch_z %f:scc BB2, BB1": (
                "p_logical_end; p_cbranch_z %c:vcc BB2, BB1"
            )
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
