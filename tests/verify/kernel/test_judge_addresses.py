"""The addresses of memory instructions."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "address alignment",
        "v1: %v = p_startpgm; v1: %a = v_and_b32 -4, %v; ds_write_b32 %v, %a",
        right={},
        wrong={"only scalar loads ignore the low bits of an address": {"ds_write_b32 %v, %a": "ds_write_b32 %a, %a"}},
    ),
    Twins(
        "bpermute fi offset",
        "v1: %i, v1: %a = p_startpgm; v1: %r = ds_bpermute_fi_b32 %i, %a; p_unit_test 0, %r",
        right={},
        wrong={
            "another offset in a permute": {
                "v1: %r = ds_bpermute_fi_b32 %i, %a": "v1: %r = ds_bpermute_fi_b32 %i, %a offset0:4"
            }
        },
        header=".target gfx12; .wave 32",
    ),
    Twins(
        "bpermute offset folded",
        """
        s4: %d, v1: %v, v1: %a, v1: %i = p_startpgm
        v1: %j = v_add_u32 4, %i; v1: %x = ds_bpermute_b32 %j, %a; buffer_store_dword %d, %v, 0, %x offen storage:buffer
        """,
        right={
            "v1: %j = v_add_u32 4, %i; v1: %x = ds_bpermute_b32 %j, %a": "v1: %x = ds_bpermute_b32 %i, %a offset0:4"
        },
    ),
    Twins(
        "buffer offen undef",
        """
        s4: %d = p_startpgm
        v1: %z = v_mov_b32 0; v1: %r = buffer_load_dword %d, %z, 0 offen storage:buffer; p_unit_test 0, %r
        """,
        right={
            "v1: %z = v_mov_b32 0; v1: %r = buffer_load_dword %d, %z, 0 offen storage:buffer": (
                "v1: %r = buffer_load_dword %d, v1: undef, 0 storage:buffer"
            )
        },
        wrong={"a zero VGPR offset becomes undef, but offen stays": {"storage:buffer": "offen storage:buffer"}},
    ),
    Twins(
        "dword at an odd offset",
        """
        v2b: %h, v1: %a, v2: %w = p_startpgm
        v2: %x = p_create_vector %h, %a, %h; v2b: %p, v1: %y, v2b: %q = p_split_vector %w
        v1: %r = p_extract_vector %x, 0; ds_write_b32 %r, %y
        """,
        right={},
        wrong={
            "the dword does not begin the vector": {"v1: %r = p_extract_vector %x, 0": "v1: %r = p_parallelcopy %a"},
            "the dword does not begin the operand of the split": {
                "v2b: %p, v1: %y, v2b: %q = p_split_vector %w": "v1: %y, v2b: %p, v2b: %q = p_split_vector %w"
            },
        },
    ),
    Twins(
        "flat offset gfx8",
        """
        v2: %p = p_startpgm
        v1: %lo, v1: %hi = p_split_vector %p; v1: %l, s2: %c = v_add_co_u32 16, %lo
        v1: %h, s2: %k = v_addc_co_u32 0, %hi, %c; v2: %q = p_create_vector %l, %h
        v1: %r = flat_load_dword %q, s1: undef storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "FLAT has no offset field on GFX8": """
            v2: %p = p_startpgm
            v1: %r = flat_load_dword %p, s1: undef offset:16 storage:buffer; p_unit_test 0, %r
            """
        },
        header=".target gfx8",
    ),
    Twins(
        "global nuw folded",
        """
        s2: %p, v1: %v, v1: %x = p_startpgm
        v1: (nuw)%a = v_add_u32 16, %v; global_store_dword %a, %p, %x storage:buffer
        v2: %r = global_load_dwordx2 %a, %p offset:64 storage:buffer; p_unit_test 0, %r
        """,
        right="""
        s2: %p, v1: %v, v1: %x = p_startpgm
        global_store_dword %v, %p, %x offset:16 storage:buffer
        v2: %r = global_load_dwordx2 %v, %p offset:80 storage:buffer; p_unit_test 0, %r
        """,
    ),
    Twins(
        "global offset undef",
        "s2: %p, v1: %x = p_startpgm; v1: %z = v_mov_b32 0; global_store_dword %z, %p, %x storage:buffer",
        right={},
        wrong={
            "a zero VGPR offset becomes undef; a global access always reads its VGPR": {
                "v1: %z = v_mov_b32 0; global_store_dword %z, %p, %x storage:buffer": (
                    "global_store_dword v1: undef, %p, %x storage:buffer"
                )
            }
        },
    ),
    Twins(
        "global saddr with v2",
        """
        s2: %p, v2: %w = p_startpgm
        v1: %lo, v1: %hi = p_split_vector %w; s1: %pl, s1: %ph = p_split_vector %p
        v1: %l, s2: %c = v_add_co_u32_e64 %pl, %lo; v1: %pv = v_mov_b32 %ph; v1: %h, s2: %k = v_addc_co_u32 %pv, %hi, %c
        v2: %q = p_create_vector %l, %h; v1: %r = global_load_dword %q, s1: undef storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "with an SGPR base the hardware reads only the low dword of the VGPR pair": """
            s2: %p, v2: %w = p_startpgm
            v1: %r = global_load_dword %w, %p storage:buffer; p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "global vaddr64 negative",
        """
        v2: %p = p_startpgm
        v1: %lo, v1: %hi = p_split_vector %p; v1: %l, s2: %c = v_add_co_u32_e64 -32, %lo
        v1: %h, s2: %k = v_addc_co_u32 -1, %hi, %c; v2: %q = p_create_vector %l, %h
        v2: %r = global_load_dwordx2 %q, s1: undef storage:buffer; p_unit_test 0, %r
        """,
        right="""
        v2: %p = p_startpgm
        v2: %r = global_load_dwordx2 %p, s1: undef offset:-32 storage:buffer; p_unit_test 0, %r
        """,
        header=".target gfx11",
    ),
    Twins(
        "lds address undef",
        """
        v1: %x = p_startpgm
        v1: %z = v_mov_b32 0; v1: %r = ds_read_b32 %z offset0:16 storage:shared; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "a zero address becomes undef, which is any register": {
                "v1: %z = v_mov_b32 0; v1: %r = ds_read_b32 %z offset0:16 storage:shared": (
                    "v1: %r = ds_read_b32 v1: undef offset0:16 storage:shared"
                )
            }
        },
    ),
    Twins(
        "scratch both on gfx10",
        """
        s1: %s, v1: %v = p_startpgm
        v1: (nuw)%a = v_add_u32 %s, %v; v1: %r = scratch_load_dword %a, s1: undef storage:scratch semantics:private
        p_unit_test 0, %r
        """,
        right={},
        wrong={
            "before GFX11 a scratch access with an SGPR ignores its VGPR": """
            s1: %s, v1: %v = p_startpgm
            v1: %r = scratch_load_dword %v, %s storage:scratch semantics:private; p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "scratch mubuf wrap",
        """
        s4: %d, s1: %w, v1: %i = p_startpgm
        v1: %b = v_and_b32 28, %i; v1: %n, s2: %c = v_sub_co_u32 0, %b; v1: %a, s2: %k = v_add_co_u32 48, %n
        v1: %r = buffer_load_dword %d, %a, %w offen swizzled storage:scratch semantics:private; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "an add that wraps goes into the offset of a swizzled scratch buffer load": """
            s4: %d, s1: %w, v1: %i = p_startpgm
            v1: %b = v_and_b32 28, %i; v1: %n, s2: %c = v_sub_co_u32 0, %b
            v1: %r = buffer_load_dword %d, %n, %w offen offset:48 swizzled storage:scratch semantics:private
            p_unit_test 0, %r
            """
        },
        header=".target gfx8",
    ),
    Twins(
        "scratch nuw",
        """
        v1: %i = p_startpgm
        v1: (nuw)%a = v_add_u32 48, %i; v4: %r = scratch_load_dwordx4 %a, s1: undef storage:scratch semantics:private
        p_unit_test 0, %r
        """,
        right="""
        v1: %i = p_startpgm
        v4: %r = scratch_load_dwordx4 %i, s1: undef offset:48 storage:scratch semantics:private; p_unit_test 0, %r
        """,
    ),
    Twins(
        "smem literal gfx7",
        """
        s2: %p, s1: %o = p_startpgm
        s1: %lo, s1: %hi = p_split_vector %p; s1: %l, s1: %c:scc = s_add_u32 %lo, -16
        s1: %h, s1: %k:scc = s_addc_u32 %hi, -1, %c:scc; s2: %q = p_create_vector %l, %h; s1: %r = s_load_dword %q, 0
        p_unit_test 0, %r
        """,
        right={},
        wrong={
            "on GFX7 the literal offset is unsigned, so it is not the 64-bit subtraction": (
                "s2: %p, s1: %o = p_startpgm; s1: %r = s_load_dword %p, 0xfffffff0; p_unit_test 0, %r"
            )
        },
        header=".target gfx7",
    ),
    Twins(
        "smem negative sgpr to immediate",
        "s2: %p = p_startpgm; s1: %o = s_mov_b32 -16; s1: %r = s_load_dword %p, %o; p_unit_test 0, %r",
        right={},
        wrong={
            "an SGPR offset is unsigned and an immediate is signed: before reads p + 4 GiB - 16, after p - 16": {
                "s1: %o = s_mov_b32 -16; s1: %r = s_load_dword %p, %o": "s1: %r = s_load_dword %p, -16"
            }
        },
    ),
    Twins(
        "smem negative wide to sgpr",
        """
        s2: %p = p_startpgm
        s2: %w = s_load_dwordx2 %p, -16; s1: %r = p_extract_vector %w, 1; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "the second dword at p - 12 is read through an unsigned SGPR offset, 4 GiB away": {
                "s2: %w = s_load_dwordx2 %p, -16; s1: %r = p_extract_vector %w, 1": (
                    "s1: %o = s_mov_b32 -12; s1: %r = s_load_dword %p, %o"
                )
            }
        },
    ),
    Twins(
        "smem negative wide to sgpr sum",
        "s2: %p, s1: %o = p_startpgm; s1: %r = s_load_dword %p, -12; p_unit_test 0, %r",
        right={},
        wrong={
            "the same with an SGPR offset beside it: o - 12 in 64 bits against 32": {
                "s1: %r = s_load_dword %p, -12": (
                    "s1: %k = s_mov_b32 -16; s2: %w = s_load_dwordx2 %p, %k; s1: %r = p_extract_vector %w, 1"
                )
            }
        },
    ),
    Twins(
        "smem offset is unsigned on gfx7",
        "s2: %p = p_startpgm; s1: %o = s_mov_b32 0xfffffff0; s1: %r = s_load_dword %p, %o; p_unit_test 0, %r",
        right={"s1: %r = s_load_dword %p, %o": "s1: %r = s_load_dword %p, 0xfffffff0"},
        header=".target gfx7",
    ),
    Twins(
        "smem offset too wide",
        """
        s4: %d, s1: %o = p_startpgm
        s1: (nuw)%a, s1: %c:scc = s_add_u32 %o, 0x400000; s1: %r = s_buffer_load_dword %d, %a; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "the immediate of a scalar load has 21 bits on GFX10, so 0x400000 cannot go there beside an SGPR offset": (
                {
                    "s1: (nuw)%a, s1: %c:scc = s_add_u32 %o, 0x400000; s1: %r = s_buffer_load_dword %d, %a": (
                        "s1: %r = s_buffer_load_dword %d, 0x400000, %o"
                    )
                }
            )
        },
    ),
    Twins(
        "soffset literal",
        """
        s4: %d, v1: %v = p_startpgm
        s1: %o = s_mov_b32 0x12340; v1: %r = buffer_load_dword %d, %v, %o offen storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "a buffer's soffset cannot hold a literal": """
            s4: %d, v1: %v = p_startpgm
            v1: %r = buffer_load_dword %d, %v, 0x12340 offen storage:buffer; p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "swizzle offset word",
        "v1: %a = p_startpgm; v1: %r = ds_swizzle_b32 %a offset:1055; p_unit_test 0, %r",
        right={},
        wrong={
            "the two swizzles have other patterns, spelt with offset:": {
                "v1: %r = ds_swizzle_b32 %a offset:1055": "v1: %r = ds_swizzle_b32 %a offset:2079"
            }
        },
    ),
    Twins(
        "transposed load offset",
        "s2: %p, v1: %v = p_startpgm; v2: %r = global_load_tr_b64 %v, %p storage:buffer; p_unit_test 0, %r",
        right={},
        wrong={
            "another offset in a transposing load": {
                "v2: %r = global_load_tr_b64 %v, %p storage:buffer": (
                    "v2: %r = global_load_tr_b64 %v, %p offset:64 storage:buffer"
                )
            }
        },
        header=".target gfx12; .wave 32",
    ),
    Twins(
        "vgpr offset in scalar load",
        """
        s4: %d, v1: %v = p_startpgm
        s1: %u = p_as_uniform %v; s1: %r = s_buffer_load_dword %d, %u; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "p_as_uniform is dropped, which leaves a VGPR in a scalar load": {
                "s1: %u = p_as_uniform %v; s1: %r = s_buffer_load_dword %d, %u": "s1: %r = s_buffer_load_dword %d, %v"
            }
        },
        header=".target gfx10.3; .launch full",
    ),
    Twins(
        "write2 same offset",
        """
        v1: %v, v1: %x, v1: %y = p_startpgm
        ds_write_b32 %v, %x offset0:4 storage:shared; ds_write_b32 %v, %y offset0:4 storage:shared
        """,
        right={},
        wrong={
            "with equal offsets ds_write2 writes only its first data, but the second store must win": """
            v1: %v, v1: %x, v1: %y = p_startpgm
            ds_write2_b32 %v, %x, %y offset0:1 offset1:1 storage:shared
            """
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
