"""Loops that all lanes leave together."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "counter spilled in a loop",
        """
        BB0 <-; s1: %n:s[0] = p_startpgm
        p_branch
        BB1 <- 0 2; s1: %i:s[1] = p_linear_phi 0, %j:s[1]; s1: %j:s[1], s1: %0:scc = s_add_u32 %i:s[1], 1
        s1: %c:scc = s_cmp_lt_u32 %j:s[1], %n:s[0]; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; p_unit_test 0, %j:s[1]
        """,
        right={
            "s1: %n:s[0] = p_startpgm": (
                "s1: %n:s[0] = p_startpgm; lv1: %l:v[0] = p_start_linear_vgpr; p_spill %l:v[0], 0, 0"
            ),
            "s1: %i:s[1] = p_linear_phi 0, %j:s[1]": "s1: %i:s[1] = p_reload %l:v[0], 0",
            "s1: %j:s[1], s1: %0:scc = s_add_u32 %i:s[1], 1": (
                "s1: %j:s[1], s1: %0:scc = s_add_u32 %i:s[1], 1; p_spill %l:v[0], 0, %j:s[1]"
            ),
        },
        wrong={
            "the counter is spilled to another slot": {"p_spill %l:v[0], 0, %j:s[1]": "p_spill %l:v[0], 1, %j:s[1]"}
        },
    ),
    Twins(
        "loop removed",
        "BB0 <-; s1: %n = p_startpgm; p_unit_test 0, %n; p_branch; BB1 <- 0 1; p_branch",
        wrong={"before never ends": {"BB1 <- 0 1; p_branch": "BB1 <- 0; s_endpgm"}},
    ),
    Twins(
        "phi that is undefined on entry",
        """
        BB0 <-; s1: %n, v1: %a, v1: %b = p_startpgm
        p_branch
        BB1 <- 0 2; v1: %x = p_phi v1: undef, %b; s1: %i = p_linear_phi 0, %j; ds_write_b32 %a, %x
        s1: %j, s1: %0:scc = s_add_u32 %i, 1; s1: %c:scc = s_cmp_lt_u32 %j, %n; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        wrong={"from the second trip on, the phi is %b": {"ds_write_b32 %a, %x": "ds_write_b32 %a, %a"}},
    ),
    Twins(
        "phi that keeps its value",
        """
        BB0 <-; s1: %n, v1: %a = p_startpgm
        p_branch
        BB1 <- 0 2; v1: %x = p_phi %a, %a; ds_write_b32 %a, %x; p_cbranch_z %n BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        right={},
        wrong={"the back edge brings an undefined value": {"v1: %x = p_phi %a, %a": "v1: %x = p_phi %a, v1: undef"}},
    ),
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
    Twins(
        "vgpr carried by a loop",
        """
        BB0 <-; s1: %n, v1: %a = p_startpgm
        p_branch
        BB1 <- 0 2; v1: %x = p_phi %a, %y; s1: %u = v_readfirstlane_b32 %x; v1: %y = v_add_u32 %u, %a
        ds_write_b32 %a, %y; s1: %c:scc = s_cmp_lt_u32 %u, %n; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        right={},
        wrong={
            "a phi of VGPRs is not uniform": {"v1: %y = v_add_u32 %u, %a": "v1: %y = v_add_u32 %x, %a"},
            "the back edge brings an undefined value": {"v1: %x = p_phi %a, %y": "v1: %x = p_phi %a, v1: undef"},
        },
    ),
    Twins(
        "vgpr spilled in a loop",
        """
        BB0 <-; s1: %n:s[0], v1: %a:v[0] = p_startpgm
        p_branch
        BB1 <- 0 2; v1: %x:v[0] = p_phi %a:v[0], %y:v[0]; v1: %y:v[0] = v_add_u32 1, %x:v[0]
        v1: %z:v[1] = global_load_dword %y:v[0], %0:s[2-3] storage:buffer; s1: %u:s[1] = v_readfirstlane_b32 %z:v[1]
        s1: %c:scc = s_cmp_lt_u32 %u:s[1], %n:s[0]; p_cbranch_z %c:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; p_unit_test 0, %y:v[0]
        """,
        right={
            "s1: %n:s[0], v1: %a:v[0] = p_startpgm": (
                "s1: %n:s[0], v1: %a:v[0] = p_startpgm; "
                "scratch_store_dword v1: undef, %n:s[0], %a:v[0] storage:vgpr_spill"
            ),
            "v1: %x:v[0] = p_phi %a:v[0], %y:v[0]": (
                "v1: %x:v[0] = scratch_load_dword v1: undef, %n:s[0] storage:vgpr_spill"
            ),
            "v1: %y:v[0] = v_add_u32 1, %x:v[0]": (
                "v1: %y:v[0] = v_add_u32 1, %x:v[0]; scratch_store_dword v1: undef, %n:s[0], %y:v[0] storage:vgpr_spill"
            ),
        },
        wrong={
            "the base of the spills changes from trip to trip": {
                "scratch_store_dword v1: undef, %n:s[0], %y:v[0] storage:vgpr_spill": (
                    "s1: %w:s[4] = v_readfirstlane_b32 %x:v[0]; "
                    "scratch_store_dword v1: undef, %w:s[4], %y:v[0] storage:vgpr_spill"
                )
            }
        },
        header=".target gfx11",
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
