"""Loops that all lanes leave together."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "spill in loop",
        """
        BB0 <-; s4: %d, s1: %n, v1: %a, v1: %b = p_startpgm
        v1: %x = v_not_b32 %b; p_branch
        BB1 <- 0 2; s1: %i = p_linear_phi 0, %j; buffer_store_dword %d, %a, %i, %x offen storage:buffer
        s1: %j, s1: %cc0:scc = s_add_u32 %i, 0x1000; s1: %c:scc = s_cmp_lt_u32 %j, 0x3000; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %n:s[4], v1: %a:v[0], v1: %b:v[1] = p_startpgm
        lv1: %l:v[9] = p_start_linear_vgpr; v1: %x:v[2] = v_not_b32 %b:v[1]; p_branch
        BB1 <- 0 2; s1: %i:s[5] = p_linear_phi 0, %j:s[5]
        buffer_store_dword %d:s[0-3], %a:v[0], %i:s[5], %x:v[2] offen storage:buffer; p_spill %l:v[9], 0, %i:s[5]
        s1: %i2:s[6] = p_reload %l:v[9], 0; s1: %j:s[5], s1: %cc0:scc = s_add_u32 %i2:s[6], 0x1000
        s1: %c:scc = s_cmp_lt_u32 %j:s[5], 0x3000; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        wrong={
            "%x shares v[9] with the linear VGPR, so from the second trip lane 0 stores the spilled counter": {
                "%x:v[2] =": "%x:v[9] =",
                ", %x:v[2]": ", %x:v[9]",
            }
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
