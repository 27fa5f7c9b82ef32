"""Branches and phis."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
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
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
