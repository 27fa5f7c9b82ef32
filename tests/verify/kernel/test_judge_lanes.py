"""Values that depend on other lanes or on exec, and instructions with no model."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "across exec load tr",
        """
        v1: %x, v1: %y, s2: %m, s2: %p = p_startpgm
        v1: %r = global_load_tr_b64 %x, %p storage:buffer; s2: %0:exec, s1: %cc0:scc = s_and_b64 %m, %0:exec
        v1: %o = v_not_b32 %r; ds_write_b32 %y, %o
        """,
        right={"v1: %o = v_not_b32 %r; ds_write_b32 %y, %o": "v1: %o2 = v_not_b32 %r; ds_write_b32 %y, %o2"},
        wrong={
            "it reads other lanes, and has sunk below a write of exec that switches some off": """
            v1: %x, v1: %y, s2: %m, s2: %p = p_startpgm
            s2: %0:exec, s1: %cc0:scc = s_and_b64 %m, %0:exec; v1: %r = global_load_tr_b64 %x, %p storage:buffer
            v1: %o2 = v_not_b32 %r; ds_write_b32 %y, %o2
            """
        },
        header=".target gfx12",
    ),
    Twins(
        "ballot for bool w32",
        """
        v1: %a, v1: %b, s4: %d, v1: %v = p_startpgm
        s1: %m = v_cmp_lt_u32 %a, %b; v1: %r = v_mov_b32 %m; buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={"v1: %r = v_mov_b32 %m": "v1: %r = p_parallelcopy %m"},
        wrong={
            "before puts the whole ballot in each lane; after puts 0 or -1 by the lane's own bit": {
                "v1: %r = p_parallelcopy %m": "v1: %r = v_cndmask_b32 0, -1, %m"
            },
            "after stores the ballot with only the lane's own bit kept": {
                "v1: %r = p_parallelcopy %m": (
                    "v1: %l = v_mbcnt_lo_u32_b32 -1, 0; v1: %o = v_lshlrev_b32 %l, 1; v1: %r = v_and_b32 %m, %o"
                )
            },
        },
        header=".target gfx10.3; .wave 32",
    ),
    Twins(
        "ballot for bool w64",
        """
        v1: %a, v1: %b, s4: %d, v1: %v = p_startpgm
        s2: %m = v_cmp_lt_u32 %a, %b; v2: %w = p_parallelcopy %m; v2: %r = v_lshlrev_b64 %a, %w
        buffer_store_dwordx2 %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "before puts the whole ballot in each lane; after 0 or -1 by the lane's own bit": {
                "v2: %w = p_parallelcopy %m": "v1: %h = v_cndmask_b32 0, -1, %m; v2: %w = p_create_vector %h, %h"
            }
        },
    ),
    Twins(
        "ballot popcount w32",
        """
        v1: %a, v1: %b, v1: %v = p_startpgm
        s1: %m = v_cmp_lt_u32 %a, %b; v1: %r = v_bcnt_u32_b32 %m, %a; ds_write_b32 %v, %r storage:shared
        """,
        right={},
        wrong={
            "the bit count of a ballot is taken of the lane's own bit only": {
                "v1: %r = v_bcnt_u32_b32 %m, %a": "v1: %h = v_cndmask_b32 0, -1, %m; v1: %r = v_bcnt_u32_b32 %h, %a"
            }
        },
        header=".target gfx10.3; .wave 32",
    ),
    Twins(
        "bpermute fi",
        """
        v1: %x, v1: %y, s2: %m = p_startpgm
        v1: %u = v_not_b32 %x; s2: %0:exec, s1: %cc0:scc = s_and_b64 %m, %0:exec; v1: %r = ds_bpermute_fi_b32 %y, %u
        p_unit_test 0, %r
        """,
        right={},
        wrong={
            "ds_bpermute_fi fetches inactive lanes, in which after never computed the source": """
            v1: %x, v1: %y, s2: %m = p_startpgm
            s2: %0:exec, s1: %cc0:scc = s_and_b64 %m, %0:exec; v1: %u = v_not_b32 %x; v1: %r = ds_bpermute_fi_b32 %y, %u
            p_unit_test 0, %r
            """
        },
        header=".target gfx12",
    ),
    Twins(
        "dpp fi readlane index",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        v1: %x = v_mov_b32 %a row_mirror bound_ctrl:1 fi; s1: %u = v_readlane_b32_e64 %x, 3; v1: %r = v_mov_b32 %u
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={"lane 3 and lane 4 of a permuted VGPR differ": {"3; v1:": "4; v1:"}},
        header=".target gfx10.3; .launch full",
    ),
    Twins(
        "dpp fi second dropped",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        v1: %x = v_mov_b32 %a quad_perm:[1,0,3,2] bound_ctrl:1 fi; v1: %r = v_mov_b32 %x row_mirror bound_ctrl:1 fi
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "two permutes in a row; after drops the second": {
                "v1: %r = v_mov_b32 %x row_mirror bound_ctrl:1 fi": "v1: %r = v_mov_b32 %x"
            }
        },
        header=".target gfx10.3; .launch full",
    ),
    Twins(
        "dpp fi taken as uniform",
        """
        s4: %d:s[0-3], v1: %v:v[0], v1: %a:v[1] = p_startpgm
        v1: %x:v[2] = v_mov_b32 %a:v[1] quad_perm:[1,0,3,2] bound_ctrl:1 fi; s1: %u:s[4] = v_readfirstlane_b32 %x:v[2]
        v1: %r:v[3] = v_mov_b32 %u:s[4]; buffer_store_dword %d:s[0-3], %v:v[0], 0, %r:v[3] offen storage:buffer
        """,
        right={},
        wrong={
            "a quad permute of a VGPR is not uniform, so the readfirstlane cannot be dropped": {
                "s1: %u:s[4] = v_readfirstlane_b32 %x:v[2]; v1: %r:v[3] = v_mov_b32 %u:s[4]": (
                    "v1: %r:v[3] = v_mov_b32 %x:v[2]"
                )
            }
        },
    ),
    Twins(
        "gs emit under other exec",
        """
        s1: %w, s2: %m = p_startpgm
        s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec; s_sendmsg %w:m0 sendmsg(gs, emit, 0)
        s2: %0:exec = p_parallelcopy %e; p_unit_test 0, %w
        """,
        right={},
        wrong={
            "an emit message sends exec, and moves across a write of exec": """
            s1: %w, s2: %m = p_startpgm
            s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec; s2: %0:exec = p_parallelcopy %e
            s_sendmsg %w:m0 sendmsg(gs, emit, 0); p_unit_test 0, %w
            """
        },
    ),
    Twins(
        "permlane64 taken as uniform",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        v1: %x = v_permlane64_b32 %a; s1: %u = v_readfirstlane_b32 %x; v1: %r = v_add_u32 %u, %a
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "the swap of halves is not uniform, so the readfirstlane cannot be dropped": {
                "s1: %u = v_readfirstlane_b32 %x; v1: %r = v_add_u32 %u, %a": "v1: %r = v_add_u32 %x, %a"
            }
        },
        header=".target gfx11; .launch full",
    ),
    Twins(
        "permlanex16 taken as uniform",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        v1: %x = v_permlanex16_b32 %a, 0x76543210, 0xfedcba98 bound_ctrl:1 fi; s1: %u = v_readfirstlane_b32 %x
        v1: %r = v_mov_b32 %u; buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "a permlanex16 with fi is not uniform": {
                "s1: %u = v_readfirstlane_b32 %x; v1: %r = v_mov_b32 %u": "v1: %r = v_mov_b32 %x"
            }
        },
        header=".target gfx10.3; .launch full",
    ),
    Twins(
        "reduce other byte",
        """
        s4: %d:s[0-3], v1: %v:v[0], v1b: %x:v[1][8:16], v1b: %y:v[1][16:24] = p_startpgm
        lv1: %l:v[9] = p_start_linear_vgpr
        v1: %r:v[2], s2: %t:s[4-5], s1: %j:scc = p_reduce %x:v[1][8:16], %l:v[9], lv1: undef op:umax8 cluster_size:4
        buffer_store_byte %d:s[0-3], %v:v[0], 0, %r:v[2] offen storage:buffer
        """,
        right={},
        wrong={
            "the reduction reads another byte of the register": {"%x:v[1][8:16], %l:v[9]": "%y:v[1][16:24], %l:v[9]"}
        },
    ),
    Twins(
        "wmma taken as uniform",
        """
        s4: %d, v1: %v, v8: %a, v8: %b = p_startpgm
        v8: %c = p_create_vector 0, 0, 0, 0, 0, 0, 0, 0; v8: %p = v_wmma_f32_16x16x16_f16 %a, %b, %c
        v1: %x = p_extract_vector %p, 0; s1: %u = v_readfirstlane_b32 %x; v1: %r = v_mov_b32 %u
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "a matrix product with a zero accumulator is not uniform": {
                "s1: %u = v_readfirstlane_b32 %x; v1: %r = v_mov_b32 %u": "v1: %r = v_mov_b32 %x"
            }
        },
        header=".target gfx11; .wave 32; .launch full",
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
