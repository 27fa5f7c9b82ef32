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
        "as uniform of a scalar",
        "s1: %a, s1: %b = p_startpgm; s1: %u = p_as_uniform %a; p_unit_test 0, %u",
        right={"s1: %u = p_as_uniform %a": "s1: %u = p_parallelcopy %a"},
    ),
    Twins(
        "as uniform through salu",
        """
        s4: %d, v1: %v, v1: %a = p_startpgm
        s1: %u = p_as_uniform %a; s1: %w, s1: %j:scc = s_lshl_b32 %u, 2; v1: %x = v_add_u32 %w, %v
        buffer_store_dword %d, %v, 0, %x offen storage:buffer
        """,
        right={
            "s1: %u = p_as_uniform %a; s1: %w, s1: %j:scc = s_lshl_b32 %u, 2; v1: %x = v_add_u32 %w, %v": (
                "v1: %x = v_lshl_add_u32 %a, 2, %v"
            )
        },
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
        "ballot in a vgpr",
        "v1: %a, v1: %b = p_startpgm; s1: %m = v_cmp_lt_u32 %a, %b; v1: %r = v_mov_b32 %m; p_unit_test 0, %r",
        right={},
        wrong={
            "the bits of inactive lanes are set": {
                "v1: %r = v_mov_b32 %m": "s1: %n, s1: %0:scc = s_orn2_b32 %m, %0:exec_lo; v1: %r = v_mov_b32 %n"
            }
        },
        header=".target gfx10.3; .wave 32",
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
        "ballots written under two execs",
        """
        v1: %v, s1: %k = p_startpgm
        s1: %m = v_cmp_lt_u32 5, %v; v1: %0:v[0] = v_mov_b32 0; s1: %0:exec_lo = p_parallelcopy %k
        v1: %0:v[0] = v_mov_b32 %m; s1: %0:exec_lo = p_parallelcopy -1; ds_write_b32 %v, %0:v[0]
        """,
        right={},
        wrong={
            "each lane has a whole ballot or none, and not its own bit of one": {
                "ds_write_b32 %v, %0:v[0]": (
                    "s1: %n, s1: %0:scc = s_and_b32 %m, %k; v1: %0:v[0] = v_mov_b32 %n; ds_write_b32 %v, %0:v[0]"
                )
            }
        },
        header=".target gfx10.3; .wave 32; .launch full",
    ),
    Twins(
        "boolean beside its ballot",
        """
        v1: %a, v1: %v = p_startpgm
        s1: %m = v_cmp_lt_u32 %a, %v; v1: %r = v_cndmask_b32 0, -1, %m; ds_write_b32 %a, %r; ds_write_b32 %v, %r
        """,
        right={},
        wrong={
            "the ballot is stored for the lane's own boolean": {
                "ds_write_b32 %v, %r": "v1: %w = v_mov_b32 %m; ds_write_b32 %v, %w"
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
        "empty ballot",
        """
        v1: %a, v1: %v = p_startpgm
        s2: %m = v_cmp_lt_u32 %a, %v; s1: %n, s1: %0:scc = s_bcnt1_i32_b64 %m; s1: %r, s1: %0:scc = s_min_u32 1, %n
        v1: %w = v_mov_b32 %r; ds_write_b32 %v, %w
        """,
        right={},
        wrong={"a ballot may have no lane": {"%n; v1:": "5; v1:"}},
    ),
    Twins(
        "exec as a result",
        "s2: %m, s2: %n = p_startpgm; s2: %0:exec, s1: %0:scc = s_and_b64 %m, %0:exec",
        right={},
        wrong={"other lanes are left": {"%m, %0:exec": "%n, %0:exec"}},
    ),
    Twins(
        "exec of a merged shader",
        "v1: %v = p_startpgm; s2: %0:exec = p_parallelcopy -1; exp %v, %v, %v, %v param0",
        right={},
        wrong={
            "it starts with any lanes, which must be replaced": {
                "s2: %0:exec = p_parallelcopy -1": "s2: %0:exec = p_parallelcopy %0:exec"
            }
        },
        header=".target gfx10.3; .launch merged",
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
        "half of as uniform",
        """
        v1: %a, v1: %v = p_startpgm
        s1: %u = p_as_uniform %a; v2b: %h = p_extract_vector %u, 1; ds_write_b16 %v, %h
        """,
        right={"%u, 1": "%a, 1"},
        wrong={"the other half is stored": {"v2b: %h = p_extract_vector %a, 1": "v2b: %h = p_extract_vector %a, 0"}},
    ),
    Twins(
        "interpolation under exec",
        """
        s1: %p, v1: %i, v1: %j, s2: %m = p_startpgm
        lv1: %l = p_start_linear_vgpr; v1: %r = p_interp_gfx11 %l, 0, 1, 0, %i, %j, %p:m0; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "it runs in fewer lanes": """
            s1: %p, v1: %i, v1: %j, s2: %m = p_startpgm
            lv1: %l = p_start_linear_vgpr; s2: %e, s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec
            v1: %r = p_interp_gfx11 %l, 0, 1, 0, %i, %j, %p:m0; s2: %0:exec = p_parallelcopy %e; p_unit_test 0, %r
            """
        },
        header=".target gfx11",
    ),
    Twins(
        "lane mask compared",
        """
        v1: %a, v1: %v, s2: %k = p_startpgm
        s2: %m = v_cmp_lt_u32 %a, %v; s1: %x:scc = s_cmp_eq_u64 %m, 0; s1: %p = p_parallelcopy %x:scc
        s1: %y:scc = s_cmp_lg_u64 %m, %k; v1: %r = v_add_u32 %p, %v; v1: %s = v_mov_b32 %y; ds_write_b32 %r, %s
        """,
        right={},
        wrong={
            "equal is not unequal": {"s1: %x:scc = s_cmp_eq_u64 %m, 0": "s1: %x:scc = s_cmp_lg_u64 %m, 0"},
            "it is compared with %k, not with 0": {
                "s1: %y:scc = s_cmp_lg_u64 %m, %k": "s1: %y:scc = s_cmp_lg_u64 %m, 0"
            },
        },
    ),
    Twins(
        "logged read of a lane that exec had",
        """
        v1: %x:v[0] = p_startpgm
        s2: %e:s[2-3] = p_parallelcopy %0:exec; s2: %0:exec = p_parallelcopy -1; v1: %u:v[2] = v_not_b32 %x:v[0]
        s2: %0:exec = p_parallelcopy %e:s[2-3]; s1: %r:s[4] = v_readlane_b32_e64 %u:v[2], 5; p_unit_test 0, %r:s[4]
        """,
        right={},
        wrong={"%u is written in the active lanes only": {"; s2: %0:exec = p_parallelcopy -1": ""}},
        header=".target gfx10.3; .shader cs-1",
        is_allocated_after=True,
    ),
    Twins(
        "logged read of an inactive lane",
        "v1: %x, v1: %y = p_startpgm; s1: %r = v_readlane_b32_e64 %x, 1; p_unit_test 0, %r",
        right={},
        wrong={
            "with no register allocation between, inactive lanes are kept": {
                "s1: %r = v_readlane_b32_e64 %x, 1": "v1: %c = v_mov_b32 %x; s1: %r = v_readlane_b32_e64 %c, 1"
            }
        },
        header=".target gfx10.3; .shader cs-1",
    ),
    Twins(
        "mask of all lanes or none",
        """
        v1: %a, v1: %v = p_startpgm
        s2: %m = v_cmp_lt_u32 %a, %v; s2: %n = v_cmp_eq_u32 5, %a; s2: %x, s1: %some:scc = s_and_b64 %n, %0:exec
        s2: %u = s_cselect_b64 -1, 0, %some:scc; s2: %y, s1: %r:scc = s_or_b64 %u, %m; v1: %w = v_mov_b32 %r
        ds_write_b32 %v, %w
        """,
        right={"%u, %m": "%m, %u"},
        wrong={
            "an or is not an and with the inverse": {
                "s2: %y, s1: %r:scc = s_or_b64 %m, %u": "s2: %y, s1: %r:scc = s_andn2_b64 %m, %u"
            }
        },
    ),
    Twins(
        "masks of a store",
        """
        s4: %d, v1: %v, s2: %m, s2: %n = p_startpgm
        buffer_store_dword %d, %v, 0, %v, %m, %n offen disable_wqm storage:buffer; ds_write_b32 %v, %v
        """,
        right={},
        wrong={
            "the store leaves another exec": {"%n offen": "%m offen"},
            "the store runs with another mask": {"%m, %n": "%n, %n"},
        },
        header=".target gfx10.3; .mesa 26.2",
    ),
    Twins(
        "named exec",
        """
        v1: %v, s2: %m = p_startpgm
        s2: %e:exec, s1: %0:scc = s_and_b64 %m, %0:exec; ds_write_b32 %v, %v; s2: %0:exec = p_parallelcopy -1
        """,
        right={},
        wrong={
            "the store runs in the other lanes": {
                "s2: %e:exec, s1: %0:scc = s_and_b64 %m, %0:exec": "s2: %e:exec, s1: %0:scc = s_andn2_b64 %0:exec, %m"
            }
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
        "reduce across exec",
        """
        s4: %d, v1: %v, v1: %a, s2: %m = p_startpgm
        v1: %x, s2: %t, s1: %j:scc = p_reduce %a, lv1: undef, lv1: undef op:iadd32 cluster_size:4
        s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec
        buffer_store_dword %d, %v, 0, %x offen storage:buffer
        """,
        right={
            "buffer_store_dword %d, %v, 0, %x offen storage:buffer": (
                "s_nop; buffer_store_dword %d, %v, 0, %x offen storage:buffer"
            )
        },
        wrong={
            "a reduction moves below a narrowing of exec": {
                "s4: %d, v1: %v, v1: %a, s2: %m = p_startpgm": (
                    "s4: %d, v1: %v, v1: %a, s2: %m = p_startpgm; "
                    "s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec"
                ),
                "s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec; s_nop; ": "",
            }
        },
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
        "shifted lane mask",
        """
        v1: %a, v1: %v = p_startpgm
        s2: %m = v_cmp_lt_u32 %a, %v; s2: %n = s_brev_b64 %m; v1: %r = v_cndmask_b32 0, 1, %n; ds_write_b32 %v, %r
        """,
        right={},
        wrong={
            "each lane has its own bit, not that of another": {
                "v1: %r = v_cndmask_b32 0, 1, %n": "v1: %r = v_cndmask_b32 0, 1, %m"
            }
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
