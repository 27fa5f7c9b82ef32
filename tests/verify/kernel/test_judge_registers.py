"""What register allocation must respect, spills, and results that are bare registers."""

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
        "bare result high half",
        """
        v2b: %0:v[2][0:16] = v_add_u16 %0:v[0][0:16], %0:v[1][0:16]; v2b: %0:v[2][16:32] = p_parallelcopy %0:v[0][0:16]
        """,
        right={},
        wrong={"the two bare halves of one register: the first is wrong": {"v_add_u16": "v_sub_u16"}},
        header=".target gfx9",
    ),
    Twins(
        "bare result high overwritten",
        "v2: %0:v[2-3] = v_lshlrev_b64 1, %0:v[0-1]",
        right={},
        wrong={
            "after overwrites the high dword of a bare pair": {
                "v2: %0:v[2-3] = v_lshlrev_b64 1, %0:v[0-1]": (
                    "v2: %0:v[2-3] = v_lshlrev_b64 1, %0:v[0-1]; v1: %0:v[3] = v_mov_b32 0"
                )
            }
        },
    ),
    Twins(
        "bare result other register",
        "v1: %0:v[5] = v_mov_b32 %0:v[0]; v1: %0:v[2] = v_add_u32 %0:v[0], %0:v[1]",
        right={},
        wrong={
            "after leaves the result in another register, beside one that agrees": {
                "v1: %0:v[2] = v_add_u32 %0:v[0], %0:v[1]": "v1: %0:v[3] = v_sub_u32 %0:v[0], %0:v[1]"
            }
        },
    ),
    Twins(
        "bare result second dword",
        "v2: %0:v[2-3] = v_lshlrev_b64 1, %0:v[0-1]; v1: %0:v[2] = v_mov_b32 0",
        right={},
        wrong={
            "the low dword of a bare pair is overwritten later, and the high dword differs": {
                "v2: %0:v[2-3] = v_lshlrev_b64 1, %0:v[0-1]": "v2: %0:v[2-3] = v_lshlrev_b64 2, %0:v[0-1]"
            }
        },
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
        wrong={"the hardware reads m0, but the operand is in s[5]": {"%p2:m0 ": "%p2:s[5] ", "%p2:m0; ": "%p2:s[5]; "}},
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
        "result read by after",
        "v1: %r = v_add_u32 %a, %b; v1: %s = v_sub_u32 %a, %b",
        right={},
        wrong={
            "%s is wrong, and a dead reader hides it from the results": {
                "v1: %s = v_sub_u32 %a, %b": "v1: %s = v_xor_b32 %a, %b; v1: %t = v_mov_b32 %s"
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
        "spill over own scratch",
        """
        v1: %x, v1: %y = p_startpgm
        scratch_store_dword v1: undef, s1: undef, %x offset:16 storage:scratch semantics:private
        v1: %r = scratch_load_dword v1: undef, s1: undef offset:16 storage:scratch semantics:private; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "the spill goes to the very dword of scratch that the shader stored, at a constant address": {
                "v1: %r = scratch_load_dword v1: undef, s1: undef offset:16 storage:scratch semantics:private": (
                    "scratch_store_dword v1: undef, s1: undef, %y offset:16 storage:vgpr_spill semantics:private; "
                    "v1: %r = scratch_load_dword v1: undef, s1: undef offset:16 storage:scratch semantics:private"
                )
            }
        },
        header=".target gfx11",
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
        "undef linear sub",
        """
        s4: %d, v1: %v, v1: %a, v1: %b = p_startpgm
        lv1: %l = p_start_linear_vgpr; v1: %x = p_parallelcopy %l; v1: %r = v_sub_u32 %x, %x
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "x - x is 0 whatever x is; after gives a - b": {
                "lv1: %l = p_start_linear_vgpr; v1: %x = p_parallelcopy %l; v1: %r = v_sub_u32 %x, %x": (
                    "v1: %r = v_sub_u32 %a, %b"
                )
            }
        },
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
