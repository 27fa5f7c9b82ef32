"""What register allocation must respect."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "as uniform half",
        """
        v1: %a:v[0], v1: %c:v[2] = p_startpgm
        v2b: %lo:v[4][0:16], v2b: %hi:v[4][16:32] = p_split_vector %a:v[0]
        v2b: %h:v[5][0:16] = p_parallelcopy %hi:v[4][16:32]; s1: %u:s[4] = p_as_uniform %h:v[5][0:16]
        v1: %r:v[3] = v_and_b32 %u:s[4], 0xffff; ds_write_b32 %c:v[2], %r:v[3]
        """,
        right={},
        wrong={
            "p_as_uniform is a v_readfirstlane of the whole register, so its operand must be in the low half": {
                "s1: %u:s[4] = p_as_uniform %h:v[5][0:16]": "s1: %u:s[4] = p_as_uniform %hi:v[4][16:32]"
            }
        },
        is_allocated_after=True,
    ),
    Twins(
        "cselect sgpr",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        s1: %f:scc = s_cmp_lt_u32 %n:s[2], 9; s1: %g:s[5] = p_parallelcopy %f:scc
        s1: %z:s[6], s1: %cc0:scc = s_not_b32 %n:s[2]; s1: %h:scc = p_parallelcopy %g:s[5]
        s1: %k:s[4] = s_cselect_b32 1, 2, %h:scc; v1: %r:v[3] = v_mov_b32 %k:s[4]; p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "s_cselect reads scc, not s[5]": {
                "s1: %h:scc = p_parallelcopy %g:s[5]; s1: %k:s[4] = s_cselect_b32 1, 2, %h:scc": (
                    "s1: %k:s[4] = s_cselect_b32 1, 2, %g:s[5]"
                )
            }
        },
    ),
    Twins(
        "d16 image in a bare register",
        """
        s8: %d:s[0-7], v1: %a:v[0] = p_startpgm
        v1: %0:v[1] = v_mov_b32 0; v1: %0:v[1] = image_load %d:s[0-7], s4: undef, v1: undef, %a:v[0] dmask:x 1d d16
        p_unit_test 0, %0:v[1]
        """,
        right={},
        wrong={"the half that is kept differs": {"v1: %0:v[1] = v_mov_b32 0": "v1: %0:v[1] = v_mov_b32 -1"}},
    ),
    Twins(
        "d16 load into the high half",
        """
        v1: %a:v[0] = p_startpgm
        v2b: %x:v[1][0:16] = ds_read_u16_d16 %a:v[0]; p_unit_test 0, %x:v[1][0:16]
        """,
        right="""
        v1: %a:v[0] = p_startpgm
        v2b: %x:v[1][16:32] = ds_read_u16_d16_hi %a:v[0]; p_unit_test 0, %x:v[1][16:32]
        """,
        wrong={
            "only the _hi form writes there": {
                "v2b: %x:v[1][16:32] = ds_read_u16_d16_hi %a:v[0]": "v2b: %x:v[1][16:32] = ds_read_u16_d16 %a:v[0]"
            }
        },
    ),
    Twins(
        "div fmas vcc",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        s2: %v:vcc = p_parallelcopy %m:s[0-1]; v1: %r:v[3] = v_div_fmas_f32 %a:v[0], %b:v[1], %c:v[2], %v:vcc
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={"v_div_fmas reads vcc": {"%v:vcc ": "%v:s[4-5] ", "%v:vcc; ": "%v:s[4-5]; "}},
    ),
    Twins(
        "dpp old not tied",
        """
        v1: %0:v[2] = v_mov_b32 1; v1: %0:v[2] = v_mov_b32 %0:v[0] row_shr:1
        ds_write_b32 %0:v[1], %0:v[2] storage:shared
        """,
        right={},
        wrong={
            "lanes that row_shr skips keep the bare register, which after sets to another value": {
                "v1: %0:v[2] = v_mov_b32 1": "v1: %0:v[2] = v_mov_b32 2"
            }
        },
    ),
    Twins(
        "input registers",
        """
        ACO shader stage: SW (CS), HW (COMPUTE_SHADER); v1: %v:v[0], v1: %a:v[1] = p_startpgm
        ds_write_b32 %v:v[0], %a:v[1]
        """,
        right={},
        is_allocated_after=True,
    ),
    Twins(
        "input registers fixed",
        """
        ACO shader stage: SW (CS), HW (COMPUTE_SHADER); v1: %v:v[0], v1: %a:v[1] = p_startpgm
        ds_write_b32 %v:v[0], %a:v[1]
        """,
        right={},
        wrong={
            "the hardware puts %a in v[1]": {
                "v1: %v:v[0], v1: %a:v[1] = p_startpgm; ds_write_b32 %v:v[0], %a:v[1]": (
                    "v1: %v:v[0], v1: %a:v[2] = p_startpgm; ds_write_b32 %v:v[0], %a:v[2]"
                )
            }
        },
    ),
    Twins(
        "m0 interp",
        """
        s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
        s1: %p2:m0 = p_parallelcopy %p:s[0]; v1: %r:v[1] = v_interp_p1_f32 %i:v[0], %p2:m0 attr0.x
        p_unit_test 0, %r:v[1]
        """,
        right={},
        wrong={
            "the hardware reads m0, but the operand is in s[5]": {"%p2:m0 =": "%p2:s[5] =", ", %p2:m0": ", %p2:s[5]"}
        },
    ),
    Twins(
        "m0 interp mov",
        """
        s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
        s1: %p2:m0 = p_parallelcopy %p:s[0]; v1: %r:v[1] = v_interp_mov_f32 2, %p2:m0 attr0.x; p_unit_test 0, %r:v[1]
        """,
        right={},
        wrong={
            "the hardware reads m0, but the operand is in s[5]": """
            s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
            s1: %p2:s[5] = p_parallelcopy %p:s[0]; v1: %r:v[1] = v_interp_mov_f32 2, %p2:s[5] attr0.x
            p_unit_test 0, %r:v[1]
            """
        },
    ),
    Twins(
        "m0 p interp",
        """
        s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
        s1: %p2:m0 = p_parallelcopy %p:s[0]; lv1: %l:v[9] = p_start_linear_vgpr
        v1: %r:v[1] = p_interp_gfx11 %l:v[9], 0, 1, 0, %i:v[0], %j:v[2], %p2:m0; p_unit_test 0, %r:v[1]
        """,
        right={},
        wrong={
            "m0 is overwritten before it is read": {
                "s1: %p2:m0 = p_parallelcopy %p:s[0]": (
                    "s1: %p2:m0 = p_parallelcopy %p:s[0]; s1: %w:m0 = s_mov_b32 %q:s[1]"
                )
            },
            "the hardware reads m0, but the operand is in s[5]": {"%p2:m0 ": "%p2:s[5] ", "%p2:m0; ": "%p2:s[5]; "},
        },
        header=".target gfx11",
    ),
    Twins(
        "m0 sendmsg",
        """
        s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
        s1: %p2:m0 = p_parallelcopy %p:s[0]; s_sendmsg %p2:m0 sendmsg(gs_alloc_req)
        """,
        right={},
        wrong={
            "the hardware reads m0, but the operand is in s[5]": """
            s1: %p:s[0], s1: %q:s[1], v1: %i:v[0], v1: %j:v[2] = p_startpgm
            s1: %p2:s[5] = p_parallelcopy %p:s[0]; s_sendmsg %p2:s[5] sendmsg(gs_alloc_req)
            """
        },
    ),
    Twins(
        "mqsad late kill",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        v2: %p:v[4-5] = p_create_vector %a:v[0], %b:v[1]; v4: %z:v[8-11] = p_create_vector 0, 0, 0, 0
        v4: %q:v[12-15] = v_mqsad_u32_u8 %p:v[4-5], %a:v[0], %z:v[8-11]; v1: %r:v[3] = p_extract_vector %q:v[12-15], 2
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "v_mqsad_u32_u8 must not overlap its sources": {
                "%q:v[12-15] ": "%q:v[4-7] ",
                "%q:v[12-15], ": "%q:v[4-7], ",
            }
        },
    ),
    Twins(
        "null register",
        """
        s1: %a:s[0], v1: %v:v[0] = p_startpgm
        v1: %r:v[1] = v_mov_b32 %a:s[0]; ds_write_b32 %v:v[0], %r:v[1]
        """,
        right={},
        wrong={
            "null keeps nothing": {
                "v1: %r:v[1] = v_mov_b32 %a:s[0]": "s1: %0:null = s_mov_b32 %a:s[0]; v1: %r:v[1] = v_mov_b32 %0:null"
            }
        },
    ),
    Twins(
        "odd pair",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        s2: %v:s[4-5], s1: %cc0:scc = s_not_b64 %m:s[0-1]; v1: %r:v[3] = v_cndmask_b32 %a:v[0], %b:v[1], %v:s[4-5]
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={"a pair of SGPRs must be aligned": {"%v:s[4-5], ": "%v:s[5-6], ", "%v:s[4-5]; ": "%v:s[5-6]; "}},
    ),
    Twins(
        "one register defined twice",
        """
        v2: %a:v[0-1] = p_startpgm
        v1: %x:v[2], v1: %y:v[3] = p_split_vector %a:v[0-1]; p_unit_test 0, %y:v[3]
        """,
        right={},
        wrong={"the lowering may write them in either order": {"%x:v[2]": "%x:v[3]"}},
    ),
    Twins(
        "registers at the end",
        "v1: %a:v[0] = p_startpgm; v1: %r:v[1] = v_not_b32 %a:v[0]; p_end_with_regs %r:v[1]",
        right={},
        wrong={
            "the next part of the shader looks in v[1]": {
                "v1: %r:v[1] = v_not_b32 %a:v[0]; p_end_with_regs %r:v[1]": (
                    "v1: %r:v[2] = v_not_b32 %a:v[0]; p_end_with_regs %r:v[2]"
                )
            }
        },
    ),
    Twins(
        "scan tmp is vtmp",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        lv1: %l:v[8] = p_start_linear_vgpr; lv1: %l2:v[9] = p_start_linear_vgpr; v1: %k:v[4] = v_not_b32 %b:v[1]
        v1: %u:v[5], s2: %t:s[4-5], s1: %si:s[6], s1: %cc0:scc = \
        p_exclusive_scan %a:v[0], %l:v[8], %l2:v[9] op:imul32 cluster_size:64; v1: %w:v[6] = v_add_u32 %n:s[2], %u:v[5]
        v1: %r:v[3] = v_cndmask_b32 %w:v[6], %k:v[4], %m:s[0-1]; p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "both linear VGPRs of the scan are one register, though its lowering needs two": {
                "%l2:v[9] =": "%l2:v[8] =",
                ", %l2:v[9]": ", %l2:v[8]",
            }
        },
    ),
    Twins(
        "scan tmp undef",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        lv1: %l:v[8] = p_start_linear_vgpr; lv1: %l2:v[9] = p_start_linear_vgpr; v1: %k:v[4] = v_not_b32 %b:v[1]
        v1: %u:v[5], s2: %t:s[4-5], s1: %si:s[6], s1: %cc0:scc = \
        p_exclusive_scan %a:v[0], %l:v[8], %l2:v[9] op:imul32 cluster_size:64; v1: %w:v[6] = v_add_u32 %n:s[2], %u:v[5]
        v1: %r:v[3] = v_cndmask_b32 %w:v[6], %k:v[4], %m:s[0-1]; p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={"the scan has no linear VGPR to work in": {"%l:v[8], %l2:v[9]": "lv1: undef, lv1: undef"}},
    ),
    Twins(
        "scan vtmp",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        lv1: %l:v[8] = p_start_linear_vgpr; lv1: %l2:v[9] = p_start_linear_vgpr; v1: %k:v[4] = v_not_b32 %b:v[1]
        v1: %u:v[5], s2: %t:s[4-5], s1: %si:s[6], s1: %cc0:scc = \
        p_exclusive_scan %a:v[0], %l:v[8], %l2:v[9] op:imul32 cluster_size:64; v1: %w:v[6] = v_add_u32 %n:s[2], %u:v[5]
        v1: %r:v[3] = v_cndmask_b32 %w:v[6], %k:v[4], %m:s[0-1]; p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={"the scan's second linear VGPR holds a live value": {"%k:v[4] ": "%k:v[9] ", "%k:v[4], ": "%k:v[9], "}},
    ),
    Twins(
        "scc def in sgpr",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        s1: %f:scc = s_cmp_lt_u32 %n:s[2], 9; s1: %g:s[5] = p_parallelcopy %f:scc; v1: %r:v[3] = v_mov_b32 %g:s[5]
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "s_cmp writes scc, not s[5]": {
                "s1: %f:scc = s_cmp_lt_u32 %n:s[2], 9; s1: %g:s[5] = p_parallelcopy %f:scc": (
                    "s1: %f:s[5] = s_cmp_lt_u32 %n:s[2], 9; s1: %g:s[5] = p_parallelcopy %f:s[5]"
                )
            }
        },
    ),
    Twins(
        "tied writelane",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        v1: %k:v[3] = v_not_b32 %c:v[2]; v1: %r:v[3] = v_writelane_b32_e64 %n:s[2], 1, %k:v[3]; p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "v_writelane keeps the other lanes of its destination": {
                "v1: %r:v[3] = v_writelane_b32_e64 %n:s[2], 1, %k:v[3]; p_unit_test 0, %r:v[3]": (
                    "v1: %r:v[4] = v_writelane_b32_e64 %n:s[2], 1, %k:v[3]; p_unit_test 0, %r:v[4]"
                )
            }
        },
    ),
    Twins(
        "two class load between swapped stores",
        """
        v2: %p, v1: %v, v1: %x = p_startpgm
        ds_write_b32 %v, %x storage:shared; v1: %r = flat_load_dword %p, s1: undef storage:buffer,shared
        flat_store_dword %p, s1: undef, %x storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "the load names buffer and shared; the stores around it trade places": """
            v2: %p, v1: %v, v1: %x = p_startpgm
            flat_store_dword %p, s1: undef, %x storage:buffer
            v1: %r = flat_load_dword %p, s1: undef storage:buffer,shared; ds_write_b32 %v, %x storage:shared
            p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "u16 gfx9",
        """
        v1: %a:v[0], v1: %b:v[1], v1: %c:v[2], s2: %m:s[0-1], s1: %n:s[2] = p_startpgm
        v2b: %lo:v[4][0:16], v2b: %hi:v[4][16:32] = p_split_vector %a:v[0]
        v2b: %s:v[5][0:16] = v_add_u16 %b:v[1], %c:v[2]; v1: %r:v[3] = p_create_vector %s:v[5][0:16], %hi:v[4][16:32]
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "on GFX9 v_add_u16 zeroes the high half, where %hi lives": {
                "v2b: %s:v[5][0:16] = v_add_u16 %b:v[1], %c:v[2]; "
                "v1: %r:v[3] = p_create_vector %s:v[5][0:16], %hi:v[4][16:32]": (
                    "v2b: %s:v[4][0:16] = v_add_u16 %b:v[1], %c:v[2]; "
                    "v1: %r:v[3] = p_create_vector %s:v[4][0:16], %hi:v[4][16:32]"
                )
            }
        },
        header=".target gfx9",
    ),
    Twins(
        "undefined register at the end",
        "v1: %a:v[0] = p_startpgm; p_end_with_regs s1: undef, %a:v[0]",
        right={},
    ),
    Twins(
        "unnamed load between swapped stores",
        """
        s4: %d, v1: %v, v1: %x = p_startpgm
        ds_write_b32 %v, %x storage:shared; v1: %r = buffer_load_dword %d, %v, 0 offen
        buffer_store_dword %d, %v, 0, %x offen storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "the load names no storage; the two stores around it trade places, so it now sees the buffer store": """
            s4: %d, v1: %v, v1: %x = p_startpgm
            buffer_store_dword %d, %v, 0, %x offen storage:buffer; v1: %r = buffer_load_dword %d, %v, 0 offen
            ds_write_b32 %v, %x storage:shared; p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "vgpr descriptor",
        """
        v4: %w, v1: %v = p_startpgm
        s4: %d = p_as_uniform %w; v1: %r = buffer_load_dword %d, %v, 0 offen storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "p_as_uniform is dropped, which leaves a descriptor in VGPRs": """
            v4: %w, v1: %v = p_startpgm
            v1: %r = buffer_load_dword %w, %v, 0 offen storage:buffer; p_unit_test 0, %r
            """
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
