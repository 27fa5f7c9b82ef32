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
        "load hoisted",
        """
        BB0 <-; s4: %d, v1: %v, v1: %a, v1: %b, v1: %c, s1: %n = p_startpgm
        p_branch BB1
        BB1 <- 0 2; s1: %i = p_linear_phi 0, %next; v1: %x = buffer_load_dword %d, %v, 0 offen storage:buffer
        v1: %y = v_add_u32 %i, %x; ds_write_b32 %v, %y storage:shared; s1: %next, s1: %carry:scc = s_add_u32 %i, 1
        s1: %more:scc = s_cmp_lt_u32 %next, 3; p_cbranch_z %more:scc BB3, BB2
        BB2 <- 1; p_branch BB1
        BB3 <- 1; s_endpgm
        """,
        right={
            "s4: %d, v1: %v, v1: %a, v1: %b, v1: %c, s1: %n = p_startpgm": (
                "s4: %d, v1: %v, v1: %a, v1: %b, v1: %c, s1: %n = p_startpgm; "
                "v1: %x = buffer_load_dword %d, %v, 0 offen storage:buffer"
            ),
            "s1: %i = p_linear_phi 0, %next; v1: %x = buffer_load_dword %d, %v, 0 offen storage:buffer": (
                "s1: %i = p_linear_phi 0, %next"
            ),
        },
    ),
    Twins(
        "load in a loop that spills",
        """
        BB0 <-; s1: %n, v1: %v = p_startpgm
        p_branch
        BB1 <- 0 2; v1: %x = ds_read_b32 %v storage:shared; v1: %y = v_add_u32 1, %x; ds_write_b32 %v, %y storage:shared
        p_cbranch_z %n BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; s_endpgm
        """,
        right={
            "s1: %n, v1: %v = p_startpgm": (
                "s1: %n, v1: %v = p_startpgm; scratch_store_dword v1: undef, %n, %v storage:vgpr_spill"
            )
        },
        wrong={
            "the load is hoisted over the store of the trip before": {
                "scratch_store_dword v1: undef, %n, %v storage:vgpr_spill; ": (
                    "scratch_store_dword v1: undef, %n, %v storage:vgpr_spill; v1: %x = ds_read_b32 %v storage:shared; "
                ),
                "BB1 <- 0 2; v1: %x = ds_read_b32 %v storage:shared": "BB1 <- 0 2",
            }
        },
        header=".target gfx11",
    ),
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
        "long loop",
        """
        BB0 <-; s1: %n:s[0], v1: %x:v[0] = p_startpgm
        s1: %k:s[1], s1: %cc0:scc = s_and_b32 %n:s[0], 63; p_branch
        BB1 <- 0 2; s1: %i:s[2] = p_linear_phi 0, %j:s[2]; v1: %p:v[1] = p_phi %x:v[0], %q:v[1]
        v1: %q:v[1] = v_add_u32 %i:s[2], %p:v[1]; s1: %j:s[2], s1: %cc1:scc = s_add_u32 %i:s[2], 1
        s1: %g:scc = s_cmp_le_u32 %j:s[2], %k:s[1]; p_cbranch_z %g:scc BB3, BB2
        BB2 <- 1; p_branch
        BB3 <- 1; p_unit_test 0, %q:v[1]
        """,
        right={
            "v1: %p:v[1] = p_phi %x:v[0], %q:v[1]; v1: %q:v[1] = v_add_u32 %i:s[2], %p:v[1]": (
                "v1: %p:v[3] = p_phi %x:v[0], %q:v[3]; v1: %q:v[3] = v_add_u32 %i:s[2], %p:v[3]"
            ),
            "p_unit_test 0, %q:v[1]": "p_unit_test 0, %q:v[3]",
        },
    ),
    Twins(
        "loop of one block",
        """
        BB0 <-; s1: %n = p_startpgm
        p_branch
        BB1 <- 0 1; s1: %i = p_linear_phi 0, %j; s1: %j, s1: %0:scc = s_add_u32 %i, 1; s1: %c:scc = s_cmp_lt_u32 %j, %n
        p_cbranch_z %c:scc BB2, BB1
        BB2 <- 1; p_unit_test 0, %j
        """,
        right={},
        wrong={"the counter of the trip before is shown": {"p_unit_test 0, %j": "p_unit_test 0, %i"}},
    ),
    Twins(
        "loop removed",
        "BB0 <-; s1: %n = p_startpgm; p_unit_test 0, %n; p_branch; BB1 <- 0 1; p_branch",
        wrong={"before never ends": {"BB1 <- 0 1; p_branch": "BB1 <- 0; s_endpgm"}},
    ),
    Twins(
        "loop undef per trip",
        """
        BB0 <-; s4: %d, v1: %v, v1: %a, v1: %b, v1: %c, s1: %n = p_startpgm
        v1: %u = p_parallelcopy v1: undef; p_branch BB1
        BB1 <- 0 2; s1: %i = p_linear_phi 0, %next; s1: %at, s1: %z:scc = s_lshl_b32 %i, 12
        buffer_store_dword %d, %v, %at, %u offen storage:buffer; s1: %next, s1: %carry:scc = s_add_u32 %i, 1
        s1: %more:scc = s_cmp_lt_u32 %next, 3; p_cbranch_z %more:scc BB3, BB2
        BB2 <- 1; p_branch BB1
        BB3 <- 1; s_endpgm
        """,
        right={},
        wrong={
            "one undefined value above the loop is the counter in each trip": {
                "; v1: %u = p_parallelcopy v1: undef": "",
                "s1: %i = p_linear_phi 0, %next": "s1: %i = p_linear_phi 0, %next; v1: %u = v_mov_b32 %i",
            }
        },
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
        "stores in a loop of one block",
        """
        BB0 <-; s1: %n, v1: %v = p_startpgm
        p_branch
        BB1 <- 0 1; v1: %x = ds_add_rtn_u32 %v, %v; s1: %j = v_readfirstlane_b32 %x; s1: %c:scc = s_cmp_lt_u32 %j, %n
        p_cbranch_z %c:scc BB2, BB1
        BB2 <- 1; s_endpgm
        """,
        right={},
        wrong={
            "it also goes round when they are equal": {
                "s1: %c:scc = s_cmp_lt_u32 %j, %n": "s1: %c:scc = s_cmp_le_u32 %j, %n"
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
