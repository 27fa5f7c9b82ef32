"""Undefined values and the other choices of `before`, each of which is made once."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "as uniform padding twice",
        """
        v1: %v, v2b: %h, v1: %a = p_startpgm
        s1: %u = p_as_uniform %h; v1: %r = v_xor_b32 %u, %u; ds_write_b32 %v, %r storage:shared
        """,
        right={},
        wrong={
            "x ^ x is 0 whatever the padding of the scalar is": {
                "s1: %u = p_as_uniform %h; v1: %r = v_xor_b32 %u, %u": (
                    "v1: %x = p_create_vector %h, 1; v1: %y = p_create_vector %h, 2; v1: %r = v_xor_b32 %x, %y"
                )
            }
        },
    ),
    Twins(
        "flush of kept sum",
        """
        v1: %v, v1: %a, v1: %b = p_startpgm
        v1: %s = v_add_f32 %a, %b; s_denorm_mode imm:12; v1: %r = v_mul_f32 1.0, %s; ds_write_b32 %v, %r storage:shared
        """,
        right={},
        wrong={
            "the sum was made while denormals were kept, so the multiply is not redundant": {
                "v1: %r = v_mul_f32 1.0, %s": "v1: %r = p_parallelcopy %s"
            }
        },
        header=".target gfx10.3; .mode denorm32=keep must_flush_denorms32=1",
    ),
    Twins(
        "lds float atomic across mode",
        """
        v1: %v, v1: %x = p_startpgm
        ds_add_f32 %v, %x storage:shared semantics:volatile,atomic,rmw; s_denorm_mode imm:12
        """,
        right={},
        wrong={
            "ds_add_f32 obeys the denormal mode, and moves across a change of it": {
                "p_startpgm": "p_startpgm; s_denorm_mode imm:12",
                "rmw; s_denorm_mode imm:12": "rmw",
            }
        },
        header=".target gfx10.3; .mode denorm32=keep must_flush_denorms32=1",
    ),
    Twins(
        "preserved zero sign",
        "v1: %a, v1: %v = p_startpgm; v1: (SzPreserve)%s = v_add_f32 0, %a; ds_write_b32 %v, %s",
        right={},
        wrong={"0 + -0 is 0": {"v1: (SzPreserve)%s = v_add_f32 0, %a": "v1: (SzPreserve)%s = v_mul_f32 1.0, %a"}},
    ),
    Twins(
        "sdwa sign fill two ways",
        """
        v1: %v, v2b: %a = p_startpgm
        v1: %r = v_mul_f16 0, %a dst_sel:sword0 src0_sel:uword0 src1_sel:uword0; ds_write_b32 %v, %r storage:shared
        """,
        right={},
        wrong={
            "the sign fill of an f16 zero comes from one zero, the half from the other": """
            v1: %v, v2b: %a = p_startpgm
            v1: %x = v_mul_f16 0, %a dst_sel:uword0 src0_sel:uword0 src1_sel:uword0; v1: %r = v_or_b32 0xffff0000, %x
            ds_write_b32 %v, %r storage:shared
            """
        },
        header=".target gfx9",
    ),
    Twins(
        "summand beside a shift",
        "v1: %v, v1: %a, v1: %b = p_startpgm; v1: %r = p_parallelcopy %a; ds_write_b32 %v, %r",
        wrong={"a shifted value is added": {"v1: %r = p_parallelcopy %a": "v1: %r = v_lshl_add_u32 %v, %b, %a"}},
    ),
    Twins(
        "sums",
        """
        v1: %v, v1: %a, v1: %b, v1: %c = p_startpgm
        v1: %x = v_and_b32 %a, %b; v1: %y = v_lshl_add_u32 %a, %b, %c; v1: %z = v_add_u32 %a, %b; ds_write_b32 %v, %x
        ds_write_b32 %v, %y; ds_write_b32 %v, %z
        """,
        right={"v1: %z = v_add_u32 %a, %b": "v1: %z = v_add_u32 %b, %a"},
        wrong={
            "an and is no difference": {"v1: %x = v_and_b32 %a, %b": "v1: %x = v_sub_u32 %a, %b"},
            "a shifted summand is lost": {"v1: %y = v_lshl_add_u32 %a, %b, %c": "v1: %y = v_mov_b32 %c"},
            "a summand is lost": {"v1: %z = v_add_u32 %b, %a": "v1: %z = v_mov_b32 %a"},
        },
    ),
    Twins(
        "undef d16 half xor",
        """
        s4: %d, v1: %v, v1: %g = p_startpgm
        v1: %x = buffer_load_short_d16 %d, %v, 0 offen storage:buffer; v1: %r = v_xor_b32 %x, %x; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "x ^ x is 0 whatever the undefined half of x is; after gives garbage there": {
                "v1: %r = v_xor_b32 %x, %x": (
                    "v2b: %lo = p_extract_vector %x, 0; v2b: %gl = p_extract_vector %g, 0; "
                    "v1: %y = p_create_vector %lo, %gl; v1: %r = v_xor_b32 %x, %y"
                )
            }
        },
    ),
    Twins(
        "undef half stored twice",
        """
        s4: %d, v1: %v, v2b: %h = p_startpgm
        v1: %x = v_mov_b32 %h; buffer_store_dword %d, %v, 0, %x offen storage:buffer
        buffer_store_dword %d, %v, 0, %x offen offset:2048 storage:buffer
        """,
        right={},
        wrong={
            "both stores hold one temporary, so their undefined halves are equal; after's differ": """
            s4: %d, v1: %v, v2b: %h = p_startpgm
            v1: %x = p_create_vector %h, 1; v1: %y = p_create_vector %h, 2
            buffer_store_dword %d, %v, 0, %x offen storage:buffer
            buffer_store_dword %d, %v, 0, %y offen offset:2048 storage:buffer
            """
        },
    ),
    Twins(
        "undef lane read twice",
        """
        s4: %d:s[0-3], v1: %v:v[0], v1: %a:v[1], v1: %b:v[2] = p_startpgm
        v1: %x:v[3] = v_add_u32 1, %a:v[1]; v1: %y:v[4] = v_add_u32 2, %a:v[1]
        s1: %p:s[4] = v_readlane_b32_e64 %x:v[3], 5; s1: %q:s[5] = v_readlane_b32_e64 %x:v[3], 5
        s1: %r:s[6], s1: %c:scc = s_sub_u32 %p:s[4], %q:s[5]; v1: %w:v[6] = v_mov_b32 %r:s[6]
        buffer_store_dword %d:s[0-3], %v:v[0], 0, %w:v[6] offen storage:buffer
        """,
        right={},
        wrong={
            "one inactive lane is read twice and the two subtracted: 0. After reads two different values": {
                "s1: %p:s[4] = v_readlane_b32_e64 %x:v[3], 5": (
                    "v1: %z:v[5] = v_add_u32 1, %a:v[1]; s1: %p:s[4] = v_readlane_b32_e64 %x:v[3], 5"
                ),
                "s1: %q:s[5] = v_readlane_b32_e64 %x:v[3], 5": "s1: %q:s[5] = v_readlane_b32_e64 %z:v[5], 5",
            }
        },
    ),
    Twins(
        "undef scalar two values",
        """
        s4: %d, v1: %v, s2: %m = p_startpgm
        s1: %u = p_parallelcopy s1: undef; s2: %e, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %m, %0:exec
        v1: %x = v_mov_b32 %u; buffer_store_dword %d, %v, 0, %x offen storage:buffer
        s2: %0:exec, s1: %j:scc = s_andn2_b64 %e, %m; v1: %y = v_mov_b32 %u
        buffer_store_dword %d, %v, 0, %y offen storage:buffer
        """,
        right={"v1: %x = v_mov_b32 %u": "v1: %x = v_mov_b32 1", "v1: %y = v_mov_b32 %u": "v1: %y = v_mov_b32 1"},
        wrong={
            "one undefined SGPR is 1 for some lanes of a wave and 2 for the others": {
                "v1: %y = v_mov_b32 1": "v1: %y = v_mov_b32 2"
            }
        },
    ),
    Twins(
        "undefined channel",
        "v1: %x = p_startpgm; exp %x, v1: undef, %x, %x param0",
        right={"exp %x, v1: undef, %x, %x param0": "exp %x, %x, %x, %x param0"},
    ),
    Twins(
        "undefined scalar",
        """
        v1: %v, s1: %n = p_startpgm
        s1: %u = p_parallelcopy s1: undef; v1: %r = v_mov_b32 %u; ds_write_b32 %v, %r
        """,
        right={"v1: %r = v_mov_b32 %u": "v1: %r = v_mov_b32 %n"},
        wrong={"it cannot differ from lane to lane": {"v1: %r = v_mov_b32 %n": "v1: %r = v_mov_b32 %v"}},
    ),
    Twins(
        "zero sign chosen before a sum",
        """
        v1: %a, v1: %b, v1: %v = p_startpgm
        v1: %s = v_add_f32 0, %a; ds_write_b32 %v, %s; v1: %t = v_add_u32 %s, %b; v1: %u = v_add_u32 %t, %v
        ds_write_b32 %v, %u; ds_write_b32 %b, %s
        """,
        right={
            "v1: %s = v_add_f32 0, %a": "v1: %s = v_mul_f32 1.0, %a",
            "v1: %t = v_add_u32 %s, %b; v1: %u = v_add_u32 %t, %v": (
                "v1: %t = v_add_u32 %s, %v; v1: %u = v_add_u32 %t, %b"
            ),
        },
        wrong={
            "the last store has the other sign of zero": {
                "ds_write_b32 %b, %s": "v1: %z = v_add_f32 0, %a; ds_write_b32 %b, %z"
            }
        },
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
