"""The data and results of instructions, and those that have side effects."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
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
        "d16 ecc format",
        """
        s4: %d:s[0-3], v1: %a:v[0], v2b: %x:v[1][16:32] = p_startpgm
        v2b: %l:v[2][0:16] = buffer_load_format_d16_x %d:s[0-3], %a:v[0], 0 idxen storage:buffer
        p_unit_test 0, %l:v[2][0:16], %x:v[1][16:32]
        """,
        right={"%l:v[2][0:16] ": "%l:v[3][0:16] ", "%l:v[2][0:16], ": "%l:v[3][0:16], "},
        wrong={
            "with SRAM ECC a d16 format load wipes the other half": {
                "%l:v[3][0:16] ": "%l:v[1][0:16] ",
                "%l:v[3][0:16], ": "%l:v[1][0:16], ",
            }
        },
        header=".target vega20",
    ),
    Twins(
        "extract into store",
        "v1: %v, v1: %x = p_startpgm; v1: %h = v_lshrrev_b32 16, %x; ds_write_b16 %v, %h storage:shared",
        right={
            "v1: %h = v_lshrrev_b32 16, %x; ds_write_b16 %v, %h storage:shared": (
                "ds_write_b16_d16_hi %v, %x storage:shared"
            )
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
        "function of a load",
        "v1: %v = p_startpgm; v1: %x = ds_read_b32 %v; v1: %r = v_not_b32 %x; ds_write_b32 %v, %r",
        right={},
        wrong={"the load itself is stored": {"ds_write_b32 %v, %r": "ds_write_b32 %v, %x"}},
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
        "lds read2 units",
        """
        v1: %v = p_startpgm
        v1: %a = v_add_u32 8, %v; v2: %r = ds_read2_b32 %a offset0:1 offset1:3 storage:shared; p_unit_test 0, %r
        """,
        right="v1: %v = p_startpgm; v2: %r = ds_read2_b32 %v offset0:3 offset1:5 storage:shared; p_unit_test 0, %r",
    ),
    Twins(
        "load narrowed",
        """
        v1: %v = p_startpgm
        v1b: %b = ds_read_u8_d16 %v storage:shared; v1: %r = p_extract %b, 0, 8, 1; p_unit_test 0, %r
        """,
        right={
            "v1b: %b = ds_read_u8_d16 %v storage:shared; v1: %r = p_extract %b, 0, 8, 1": (
                "v1: %r = ds_read_i8 %v storage:shared"
            )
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
        "sload x2 split",
        "s2: %p, s1: %o = p_startpgm; s2: %r = s_load_dwordx2 %p, %o; p_unit_test 0, %r",
        right={
            "s2: %r = s_load_dwordx2 %p, %o": (
                "s1: %a = s_load_dword %p, %o; s1: %b = s_load_dword %p, 4, %o; s2: %r = p_create_vector %a, %b"
            )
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
        "unmodelled dpp old",
        """
        v1: %0:v[2] = v_mov_b32 1; v1: %0:v[2] = v_screen_partition_4se_b32 %0:v[0] row_shr:1
        ds_write_b32 %0:v[1], %0:v[2] storage:shared
        """,
        right={},
        wrong={
            "lanes that row_shr skips keep the bare register, which after sets to another value": {
                "v1: %0:v[2] = v_mov_b32 1": "v1: %0:v[2] = v_mov_b32 2"
            }
        },
        header=".target gfx9",
    ),
    Twins(
        "unmodelled effects",
        "v1: %v = p_startpgm; s1: %a = s_getreg_b32 imm:29; s1: %b = s_getreg_b32 imm:29; p_unit_test 0, %b",
        right={},
        wrong={
            "a hardware register may change between two reads": {
                "s1: %b = s_getreg_b32 imm:29": "s1: %b = p_parallelcopy %a"
            }
        },
    ),
    Twins(
        "unmodelled f16 constant",
        """
        v1: %a, v1: %c, s4: %d, v1: %v = p_startpgm
        s1: %k = s_mov_b32 1.0; v1: %r = v_dot2_f32_f16 %k, %a, %c clamp
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "to an f16 operand the inline 1.0 is 0x3c00, but the SGPR's low half is 0": {
                "s1: %k = s_mov_b32 1.0; v1: %r = v_dot2_f32_f16 %k, %a, %c clamp": (
                    "v1: %r = v_dot2_f32_f16 1.0, %a, %c clamp"
                )
            }
        },
    ),
    Twins(
        "unmodelled narrow result",
        """
        v1: %v:v[0], v2b: %h:v[1][16:32] = p_startpgm
        v2b: %r:v[2][0:16] = v_screen_partition_4se_b32 %v:v[0]; p_unit_test 0, %r:v[2][0:16], %h:v[1][16:32]
        """,
        right={},
        wrong={
            "it may overwrite the other half of its register": """
            v1: %v:v[0], v2b: %h:v[1][16:32] = p_startpgm
            v2b: %r:v[1][0:16] = v_screen_partition_4se_b32 %v:v[0]; p_unit_test 0, %r:v[1][0:16], %h:v[1][16:32]
            """
        },
        header=".target gfx9",
    ),
    Twins(
        "unmodelled negative constant",
        """
        v1: %v = p_startpgm
        s1: %k = s_mov_b32 -1; v1: %r = v_dot2_f32_f16 %k, %v, %v clamp; p_unit_test 0, %r
        """,
        right={},
        wrong={"an inline -1 need not be the same bits at every width": {"%k, %v": "-1, %v"}},
    ),
    Twins(
        "unmodelled pkrtz constant",
        """
        v1: %a, v1: %c, s4: %d, v1: %v = p_startpgm
        s1: %k = s_mov_b32 1.0; v1: %r = v_fma_mix_f32 lo(%k), %a, %c *2
        buffer_store_dword %d, %v, 0, %r offen storage:buffer
        """,
        right={},
        wrong={
            "the same with a half: the f16 operand of a mix with omod": {
                "s1: %k = s_mov_b32 1.0; v1: %r = v_fma_mix_f32 lo(%k), %a, %c *2": (
                    "v1: %r = v_fma_mix_f32 lo(1.0), %a, %c *2"
                )
            }
        },
    ),
    Twins(
        "ushort wipes neighbour",
        """
        s4: %d:s[0-3], v1: %a:v[0], v2b: %x:v[1][16:32] = p_startpgm
        v2b: %l:v[2][0:16] = buffer_load_ushort %d:s[0-3], %a:v[0], 0 offen storage:buffer
        p_unit_test 0, %l:v[2][0:16], %x:v[1][16:32]
        """,
        right="""
        s4: %d:s[0-3], v1: %a:v[0], v2b: %x:v[1][16:32] = p_startpgm
        v2b: %l:v[1][0:16] = buffer_load_short_d16 %d:s[0-3], %a:v[0], 0 offen storage:buffer
        p_unit_test 0, %l:v[1][0:16], %x:v[1][16:32]
        """,
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
