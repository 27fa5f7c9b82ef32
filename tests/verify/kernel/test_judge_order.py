"""Which accesses may pass which."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "image load unnamed past store",
        """
        s8: %t, v1: %c, v1: %x = p_startpgm
        v1: %r = image_load %t, s4: undef, v1: undef, %c dmask:x 1d; image_store %t, s4: undef, %x, %c dmask:x 1d
        p_unit_test 0, %r
        """,
        right={},
        wrong={
            "an image load that names no storage sinks below a store to the same texel": """
            s8: %t, v1: %c, v1: %x = p_startpgm
            image_store %t, s4: undef, %x, %c dmask:x 1d; v1: %r = image_load %t, s4: undef, v1: undef, %c dmask:x 1d
            p_unit_test 0, %r
            """
        },
    ),
    Twins(
        "lds direct past write",
        """
        s1: %m, v1: %v, v1: %x = p_startpgm
        ds_write_b32 %v, %x storage:shared; v1: %r = lds_direct_load %m:m0 storage:shared; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "lds_direct_load reads LDS at m0, and rises above the write": """
            s1: %m, v1: %v, v1: %x = p_startpgm
            v1: %r = lds_direct_load %m:m0 storage:shared; ds_write_b32 %v, %x storage:shared; p_unit_test 0, %r
            """
        },
        header=".target gfx11",
    ),
    Twins(
        "load to lds passed",
        """
        s4: %d, v1: %v, s1: %m = p_startpgm
        buffer_load_dword %d, %v, 0, %m:m0 offen lds storage:buffer; v1: %r = ds_read_b32 %v storage:shared
        p_unit_test 0, %r
        """,
        right={},
        wrong={
            "a buffer load with lds writes LDS, and the LDS read rises above it": """
            s4: %d, v1: %v, s1: %m = p_startpgm
            v1: %r = ds_read_b32 %v storage:shared; buffer_load_dword %d, %v, 0, %m:m0 offen lds storage:buffer
            p_unit_test 0, %r
            """
        },
        header=".target gfx9",
    ),
    Twins(
        "wait event load hoisted",
        """
        s4: %d, v1: %v = p_startpgm
        s_wait_event imm:0; v1: %r = buffer_load_dword %d, %v, 0 offen glc storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "s_wait_event opens the ordered section of a pixel shader, and the load rises above it": """
            s4: %d, v1: %v = p_startpgm
            v1: %r = buffer_load_dword %d, %v, 0 offen glc storage:buffer; s_wait_event imm:0; p_unit_test 0, %r
            """
        },
        header=".target gfx11",
    ),
)


@cases(*PAIRS)
def test_only_the_right_pair_is_accepted(twins, why):
    judge(twins, why)
