"""Spills and linear VGPRs."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "interpolation in a linear vgpr",
        """
        s1: %p:m0, v1: %i:v[0], v1: %j:v[1] = p_startpgm
        lv1: %l:v[2] = p_start_linear_vgpr; v1: %r:v[3] = p_interp_gfx11 %l:v[2], 0, 1, 0, %i:v[0], %j:v[1], %p:m0
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={"the result shares the register in which it works": {"%r:v[3] ": "%r:v[2] ", ", %r:v[3]": ", %r:v[2]"}},
        header=".target gfx11",
    ),
    Twins(
        "logged read of a linear vgpr",
        """
        v1: %x:v[0] = p_startpgm
        lv1: %l:v[2] = p_parallelcopy %x:v[0]; s1: %r:s[4] = v_readlane_b32_e64 %l:v[2], 5; p_unit_test 0, %r:s[4]
        """,
        right={},
        wrong={"an ordinary copy leaves out inactive lanes": {"lv1:": "v1:"}},
        header=".target gfx10.3; .shader cs-1",
        is_allocated_after=True,
    ),
    Twins(
        "permute in a linear vgpr",
        """
        v1: %a:v[0], v1: %b:v[1] = p_startpgm
        lv1: %l:v[2] = p_start_linear_vgpr
        v1: %r:v[3], s2: %t:s[0-1], s1: %0:scc = p_bpermute_permlane %l:v[2], %a:v[0], %b:v[1], %0:s[2-3]
        p_unit_test 0, %r:v[3]
        """,
        right={},
        wrong={
            "the result shares the register in which it works": {"%r:v[3], ": "%r:v[2], ", ", %r:v[3]": ", %r:v[2]"}
        },
        header=".target gfx11",
    ),
    Twins(
        "slots of a linear vgpr",
        "s1: %a:s[0], v1: %v:v[0] = p_startpgm; p_unit_test 0, %a:s[0], %v:v[0]",
        right="""
        s1: %a:s[0], v1: %v:v[0] = p_startpgm
        lv1: %l:v[1] = p_start_linear_vgpr; p_spill %l:v[1], 0, %a:s[0]; lv1: %k:v[2] = p_parallelcopy %l:v[1]
        s1: %b:s[0] = p_reload %k:v[2], 0; p_unit_test 0, %b:s[0], %v:v[0]
        """,
        wrong={
            "the VGPR is overwritten before the reload": {
                "s1: %b:s[0] = p_reload %k:v[2], 0": "v1: %x:v[2] = v_mov_b32 0; s1: %b:s[0] = p_reload %k:v[2], 0"
            },
            "an ordinary copy leaves out inactive lanes": {
                "lv1: %k:v[2] = p_parallelcopy %l:v[1]; s1: %b:s[0] = p_reload %k:v[2], 0": (
                    "v1: %c:v[2] = p_parallelcopy %l:v[1]; s1: %b:s[0] = p_reload %0:v[2], 0"
                )
            },
            "a spill overwrites a lane of %v": {
                "s1: %b:s[0] = p_reload %k:v[2], 0": "p_spill %0:v[0], 0, %a:s[0]; s1: %b:s[0] = p_reload %k:v[2], 0"
            },
        },
    ),
    Twins(
        "spill beside scratch",
        "v1: %x, v1: %y = p_startpgm; scratch_store_dword v1: undef, s1: undef, %x offset:16 storage:scratch",
        right="""
        v1: %x, v1: %y = p_startpgm
        scratch_store_dword v1: undef, s1: undef, %x offset:16 storage:scratch
        scratch_store_dword v1: undef, s1: undef, %y offset:20 storage:vgpr_spill
        """,
        wrong={"the spill overwrites what the shader has stored": {"offset:20": "offset:16"}},
        header=".target gfx11",
    ),
    Twins(
        "spill over a linear value",
        """
        s1: %a, v1: %v = p_startpgm
        lv1: %l = p_start_linear_vgpr %v; v1: %r = p_parallelcopy %l; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "a spill overwrites one of its lanes": {
                "v1: %r = p_parallelcopy %l": "p_spill %l, 0, %a; v1: %r = p_parallelcopy %l"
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
        "vgpr spill",
        """
        BB0 <-; s4: %d, s1: %o, v1: %a, v1: %x, s2: %m = p_startpgm
        v1: %y = v_not_b32 %x; s2: %e, s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec
        v1: %z = v_add_u32 1, %x; ds_write_b32 %a, %z; s2: %0:exec = p_parallelcopy %e; p_unit_test 0, %y
        """,
        right="""
        BB0 <-; s4: %d:s[0-3], s1: %o:s[4], v1: %a:v[0], v1: %x:v[1], s2: %m:s[6-7] = p_startpgm
        v1: %y:v[2] = v_not_b32 %x:v[1]
        buffer_store_dword %d:s[0-3], v1: undef, %o:s[4], %y:v[2] storage:vgpr_spill semantics:private
        s2: %e:s[8-9], s1: %cc0:scc, s2: %0:exec = s_and_saveexec_b64 %m:s[6-7], %0:exec
        v1: %z:v[2] = v_add_u32 1, %x:v[1]; ds_write_b32 %a:v[0], %z:v[2]; s2: %0:exec = p_parallelcopy %e:s[8-9]
        v1: %y2:v[2] = buffer_load_dword %d:s[0-3], v1: undef, %o:s[4] storage:vgpr_spill semantics:private
        p_unit_test 0, %y2:v[2]
        """,
    ),
    Twins(
        "vgpr spill bases",
        "v1: %x:v[0], s1: %o:s[0], s1: %p:s[1] = p_startpgm; p_unit_test 0, %x:v[0]",
        right={
            "p_unit_test 0, %x:v[0]": (
                "scratch_store_dword v1: undef, %o:s[0], %x:v[0] storage:vgpr_spill; "
                "v1: %y:v[0] = scratch_load_dword v1: undef, %o:s[0] storage:vgpr_spill; p_unit_test 0, %y:v[0]"
            )
        },
        wrong={
            "the reload has another base": {"%o:s[0] ": "%p:s[1] "},
            "only half is spilled": {"scratch_store_dword": "scratch_store_short"},
            "a spill at offset 2 overwrites half": {
                "v1: %y:v[0] = scratch_load_dword v1: undef, %o:s[0] storage:vgpr_spill": (
                    "scratch_store_dword v1: undef, %o:s[0], %x:v[0] offset:2 storage:vgpr_spill; "
                    "v1: %y:v[0] = scratch_load_dword v1: undef, %o:s[0] storage:vgpr_spill"
                )
            },
            "lanes may share an address that is in a VGPR": """
            v1: %x:v[0], s1: %o:s[0], s1: %p:s[1] = p_startpgm
            scratch_store_dword %x:v[0], s1: undef, %x:v[0] storage:vgpr_spill
            v1: %y:v[0] = scratch_load_dword %x:v[0], s1: undef storage:vgpr_spill; p_unit_test 0, %y:v[0]
            """,
        },
        header=".target gfx11",
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
