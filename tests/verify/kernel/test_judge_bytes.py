"""Bare registers, and values that are taken apart and put together."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "bare half beside names",
        """
        v1: %a = p_startpgm
        v1: %0:v[1] = v_mov_b32 %a; v2b: %0:v[1][0:16] = v_add_u16 1, %a; p_unit_test 0, %0:v[1]
        """,
        right={},
        wrong={
            "on GFX8 the add clears the high half, and a copy keeps it": {
                "v2b: %0:v[1][0:16] = v_add_u16 1, %a": (
                    "v2b: %h = v_add_u16 1, %a; v2b: %0:v[1][0:16] = p_parallelcopy %h"
                )
            }
        },
        header=".target gfx8",
    ),
    Twins(
        "bare registers beside names",
        """
        v1: %a, v1: %b = p_startpgm
        v1: %0:v[1] = v_mov_b32 %a; v1: %0:v[2] = v_mov_b32 %b; ds_write_b32 %a, %0:v[1]
        """,
        right={},
        wrong={"another register is stored": {"ds_write_b32 %a, %0:v[1]": "ds_write_b32 %a, %0:v[2]"}},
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
        "high dword of an operand",
        """
        v2: %p, v1: %a, v1: %b = p_startpgm
        v4: %z = p_create_vector 0, %a, 0, 0; v4: %q = v_mqsad_u32_u8 %p, %a, %z; v1: %r = p_extract_vector %q, 1
        ds_write_b32 %b, %r
        """,
        right={},
        wrong={"the second accumulator differs": {"%a, 0": "%b, 0"}},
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
        "pair written under two execs",
        """
        v1: %v, s2: %m = p_startpgm
        v2: %0:v[0-1] = p_parallelcopy 0; s2: %0:exec = p_parallelcopy %m; v2: %0:v[0-1] = p_parallelcopy -1
        s2: %0:exec = p_parallelcopy -1; v2: %w = v_lshlrev_b64 1, %0:v[0-1]; v1: %x = p_extract_vector %w, 0
        s1: %u = v_readfirstlane_b32 %x; v1: %r = v_mov_b32 %u; ds_write_b32 %v, %r
        """,
        right={},
        wrong={
            "it differs from lane to lane, though both constants are uniform": {
                "v1: %r = v_mov_b32 %u": "v1: %r = v_mov_b32 %x"
            }
        },
        header=".target gfx10.3; .launch full",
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
        "results of side effects",
        """
        v1: %v = p_startpgm
        v1: %x = ds_read_u8 %v semantics:volatile; v1: %y = ds_add_rtn_u32 %v, %x; p_unit_test 0, %x, %y
        """,
        right={},
        wrong={
            "a volatile load extends the sign": {
                "v1: %x = ds_read_u8 %v semantics:volatile": "v1: %x = ds_read_i8 %v semantics:volatile"
            },
            "the result of the atomic is not used": {"p_unit_test 0, %x, %y": "p_unit_test 0, %x, %x"},
        },
    ),
    Twins(
        "undefined dword twice in a pair",
        """
        v1: %v = p_startpgm
        s1: %u = p_parallelcopy s1: undef; s2: %w = p_create_vector %u, %u; s2: %r = s_mov_b64 %w; p_unit_test 0, %r
        """,
        right={"%u, %u": "1, 1"},
        wrong={"both dwords are one temporary": {"s2: %w = p_create_vector 1, 1": "s2: %w = p_create_vector 1, 2"}},
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
