"""The addresses, data and results of memory instructions."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "address alignment",
        "v1: %v = p_startpgm; v1: %a = v_and_b32 -4, %v; ds_write_b32 %v, %a",
        right={},
        wrong={"only scalar loads ignore the low bits of an address": {"ds_write_b32 %v, %a": "ds_write_b32 %a, %a"}},
    ),
    Twins(
        "atomic glc clobbers data",
        """
        s4: %d:s[0-3], v1: %v:v[0], v1: %x:v[1] = p_startpgm
        v1: %y:v[2] = p_parallelcopy %x:v[1]
        buffer_atomic_add %d:s[0-3], %v:v[0], 0, %x:v[1] offen glc storage:buffer semantics:volatile,atomic,rmw
        p_unit_test 0, %y:v[2]
        """,
        wrong={
            "with glc the atomic returns into its data register, which after reads": {
                "; v1: %y:v[2] = p_parallelcopy %x:v[1]": "",
                "p_unit_test 0, %y:v[2]": "p_unit_test 0, %x:v[1]",
            }
        },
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
        "branch in straight code",
        """
        s1: %a, s1: %b = p_startpgm
        s1: %c:scc = s_cmp_lt_u32 %a, %b; p_unit_test 0, %a; p_cbranch_z %c:scc
        """,
        right={"s1: %c:scc = s_cmp_lt_u32 %a, %b": "s1: %c:scc = s_cmp_gt_u32 %b, %a"},
        wrong={
            "it is taken when they are equal too": {
                "s1: %c:scc = s_cmp_gt_u32 %b, %a": "s1: %c:scc = s_cmp_ge_u32 %b, %a"
            },
            "it is gone": {"; p_cbranch_z %c:scc": ""},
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
        "constant data differs",
        """
        s1: %i = p_startpgm
        s2: %p, s1: %k:scc = p_constaddr 0; s1: %r = s_load_dword %p, 0; p_unit_test 0, %r; /* constant data */
        [000000] 00000001 00000002
        """,
        right={},
        wrong={"the two sides have other constant data": {"[000000] 00000001 00000002": "[000000] 00000007 00000002"}},
    ),
    Twins(
        "d16 pair bare",
        """
        v1: %0:v[1] = ds_read_u16_d16 %0:v[0] storage:shared
        v1: %0:v[1] = ds_read_u16_d16_hi %0:v[0] offset0:8 storage:shared; p_unit_test 0, %0:v[1]
        """,
        right={},
        wrong={
            "two d16 loads fill one bare register; after loads the low half from another address": {
                "v1: %0:v[1] = ds_read_u16_d16 %0:v[0] storage:shared": (
                    "v1: %0:v[1] = ds_read_u16_d16 %0:v[0] offset0:64 storage:shared"
                )
            }
        },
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
        "f64 commuted renamed",
        """
        s4: %d, v1: %v, v2: %a, v2: %b = p_startpgm
        v2: %s = v_add_f64_e64 %a, %b; buffer_store_dwordx2 %d, %v, 0, %s offen storage:buffer
        """,
        right="""
        s4: %d, v1: %v, v2: %a, v2: %b = p_startpgm
        v2: %t = v_add_f64_e64 %b, %a; buffer_store_dwordx2 %d, %v, 0, %t offen storage:buffer
        """,
        wrong={
            "each dword of the stored f64 is a slice of another whole NaN, and together they are infinity": {
                "v2: %t = v_add_f64_e64 %b, %a": (
                    "v2: %s = v_add_f64_e64 %a, %b; s2: %n = v_cmp_u_f64 %s, %s; "
                    "v1: %lo, v1: %hi = p_split_vector %s; v1: %l1 = v_cndmask_b32 %lo, 0, %n; "
                    "v1: %h1 = v_cndmask_b32 %hi, 0x7ff80000, %n; v2: %j1 = p_create_vector %l1, %h1; "
                    "v2: %t1 = v_lshlrev_b64 0, %j1; v1: %l2 = v_cndmask_b32 %lo, 1, %n; "
                    "v1: %h2 = v_cndmask_b32 %hi, 0x7ff00000, %n; v2: %j2 = p_create_vector %l2, %h2; "
                    "v2: %t2 = v_lshlrev_b64 0, %j2; v1: %l = p_extract_vector %t1, 0; "
                    "v1: %h = p_extract_vector %t2, 1; v2: %t = p_create_vector %l, %h"
                )
            },
            "each dword of the stored f64 comes from another NaN, and together they are infinity": {
                "v2: %t = v_add_f64_e64 %b, %a": (
                    "v2: %s = v_add_f64_e64 %a, %b; s2: %n = v_cmp_u_f64 %s, %s; "
                    "v1: %lo, v1: %hi = p_split_vector %s; v1: %l = v_cndmask_b32 %lo, 0, %n; "
                    "v1: %h = v_cndmask_b32 %hi, 0x7ff00000, %n; v2: %t = p_create_vector %l, %h"
                )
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
        "function of a load",
        "v1: %v = p_startpgm; v1: %x = ds_read_b32 %v; v1: %r = v_not_b32 %x; ds_write_b32 %v, %r",
        right={},
        wrong={"the load itself is stored": {"ds_write_b32 %v, %r": "ds_write_b32 %v, %x"}},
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
        "half of a load",
        """
        v1: %v, v1: %w = p_startpgm
        v1: %x = ds_read_b32 %v; v2b: %h = p_extract_vector %x, 1; ds_write_b16 %w, %h
        """,
        right={"v1: %x = ds_read_b32 %v; v2b: %h = p_extract_vector %x, 1": "v2b: %h = ds_read_u16_d16 %v offset0:2"},
        wrong={"the other half is loaded": {" offset0:2": ""}},
    ),
    Twins(
        "halves of two vgprs",
        """
        v1: %a, v1: %b = p_startpgm
        v2b: %l = p_extract_vector %a, 0; v2b: %h = p_extract_vector %b, 1; v1: %r = p_create_vector %l, %h
        ds_write_b32 %a, %r
        """,
        right={},
        wrong={"they do not make up the first": {"ds_write_b32 %a, %r": "ds_write_b32 %a, %a"}},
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
        "pair of sgprs from one opcode",
        """
        s1: %a, s1: %b = p_startpgm
        s1: %x = s_brev_b32 %a; s1: %y = s_brev_b32 %b; s2: %w = p_create_vector %x, %y
        s2: %r, s1: %0:scc = s_lshl_b64 %w, %a; p_unit_test 0, %r
        """,
        right={},
    ),
    Twins(
        "pieces of a vector",
        """
        v1: %a, v1: %b, v1: %v = p_startpgm
        v2b: %h = p_extract_vector %a, 1; v1: %x = p_create_vector 7, %h; v1b: %p = p_extract_vector %a, 0
        v1b: %q = p_extract_vector %a, 2; v2b: %y = p_create_vector %p, %q; v2b: %l = p_extract_vector %b, 0
        ds_write_b32 %v, %x; ds_write_b16 %v, %y; ds_write_b16 %v, %l
        """,
        right={},
        wrong={
            "the offset of a half is no constant": {
                "v1: %x = p_create_vector 7, %h": "v1: %x = p_parallelcopy 0x20007"
            },
            "bytes 0 and 2 are not the low half": {
                "v1b: %q = p_extract_vector %a, 2": "v1b: %q = p_extract_vector %a, 1"
            },
            "the low half is that of another VGPR": {"%b, 0": "%a, 0"},
        },
    ),
    Twins(
        "sample result wider than named",
        """
        s8: %t:s[0-7], s4: %s:s[8-11], v1: %c:v[0], v1: %x:v[2] = p_startpgm
        v1: %r:v[4] = image_sample_lz %t:s[0-7], %s:s[8-11], v1: undef, %c:v[0] dmask:xyzw 1d
        p_unit_test 0, %r:v[4], %x:v[2]
        """,
        wrong={
            "a sample of four channels defines a v1, and in after overwrites %x beside it": {
                "%r:v[4] ": "%r:v[1] ",
                "%r:v[4], ": "%r:v[1], ",
            }
        },
    ),
    Twins(
        "scalar load of a byte",
        """
        s2: %p, s1: %o = p_startpgm
        s1: %a, s1: %0:scc = s_and_b32 -4, %o; s1: %r = s_load_ubyte %p, %o; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "only loads of dwords ignore the low bits of an offset": {
                "s1: %r = s_load_ubyte %p, %o": "s1: %r = s_load_ubyte %p, %a"
            }
        },
        header=".target gfx12",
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
        "store data wider than named",
        """
        s4: %d:s[0-3], v1: %v:v[0], v1: %x:v[1] = p_startpgm
        v1: %y:v[2] = v_mov_b32 1; buffer_store_format_xy %d:s[0-3], %v:v[0], 0, %x:v[1] idxen storage:buffer
        """,
        wrong={
            "a format store of four channels names a v1; the registers above it differ": {
                "v1: %y:v[2] = v_mov_b32 1": "v1: %y:v[2] = v_mov_b32 2"
            }
        },
    ),
    Twins(
        "stores",
        "v1: %v, v1: %a = p_startpgm; ds_write_b32 %v, %a",
        right={},
        wrong={
            "after stores once more": {"ds_write_b32 %v, %a": "ds_write_b32 %v, %a; ds_write_b32 %a, %v"},
            "after ends before the store": {"ds_write_b32 %v, %a": "s_endpgm; ds_write_b32 %v, %a"},
            "after ends early if some lane has 0": {
                "ds_write_b32 %v, %a": "s2: %c = v_cmp_eq_u32 0, %a; p_exit_early_if %c; ds_write_b32 %v, %a"
            },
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
