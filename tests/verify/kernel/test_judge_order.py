"""Which accesses may pass which."""

from tests.verify.kernel.twins import Twins, cases, judge

PAIRS = (
    Twins(
        "control barrier",
        """
        v1: %v = p_startpgm
        p_barrier scope:workgroup exec_scope:workgroup; v1: %x = ds_read_b32 %v storage:shared; p_unit_test 0, %x
        """,
        right={},
        wrong={
            "the load rises above the barrier": """
            v1: %v = p_startpgm
            v1: %x = ds_read_b32 %v storage:shared; p_barrier scope:workgroup exec_scope:workgroup; p_unit_test 0, %x
            """
        },
    ),
    Twins(
        "gds order",
        """
        s4: %d, v1: %v, s1: %n = p_startpgm
        ds_write_b32 %v, %v, %n:m0 gds; buffer_store_dword %d, %v, 0, %v offen storage:buffer
        """,
        right={},
        wrong={
            "nothing passes a GDS store that names no storage": """
            s4: %d, v1: %v, s1: %n = p_startpgm
            buffer_store_dword %d, %v, 0, %v offen storage:buffer; ds_write_b32 %v, %v, %n:m0 gds
            """
        },
    ),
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
        "load sinks below acquire",
        """
        s4: %d, v1: %v = p_startpgm
        v1: %r = buffer_load_dword %d, %v, 0 offen storage:buffer
        p_barrier storage:buffer semantics:acquire scope:device exec_scope:invocation; p_unit_test 0, %r
        """,
        right="""
        s4: %d, v1: %v = p_startpgm
        p_barrier storage:buffer semantics:acquire scope:device exec_scope:invocation
        v1: %r = buffer_load_dword %d, %v, 0 offen storage:buffer; p_unit_test 0, %r
        """,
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
        "message after a barrier",
        """
        s1: %n = p_startpgm
        p_barrier storage:buffer semantics:release scope:device; s_sendmsg %n:m0 sendmsg(gs_done)
        """,
        right={},
        wrong={
            "it rises above the barrier": """
            s1: %n = p_startpgm
            s_sendmsg %n:m0 sendmsg(gs_done); p_barrier storage:buffer semantics:release scope:device
            """
        },
    ),
    Twins(
        "release barrier",
        """
        s4: %d, v1: %v = p_startpgm
        buffer_store_dword %d, %v, 0, %v offen storage:buffer; p_barrier storage:buffer semantics:release scope:device
        ds_add_u32 %v, %v storage:shared semantics:atomic,rmw; exp %v, %v, %v, %v pos0
        """,
        right={},
        wrong={
            "the store sinks below it": """
            s4: %d, v1: %v = p_startpgm
            p_barrier storage:buffer semantics:release scope:device
            buffer_store_dword %d, %v, 0, %v offen storage:buffer; ds_add_u32 %v, %v storage:shared semantics:atomic,rmw
            exp %v, %v, %v, %v pos0
            """,
            "an atomic of other storage rises above it": """
            s4: %d, v1: %v = p_startpgm
            buffer_store_dword %d, %v, 0, %v offen storage:buffer; ds_add_u32 %v, %v storage:shared semantics:atomic,rmw
            p_barrier storage:buffer semantics:release scope:device; exp %v, %v, %v, %v pos0
            """,
            "a position is exported above it": {
                "p_barrier": "exp %v, %v, %v, %v pos0; p_barrier",
                "rmw; exp %v, %v, %v, %v pos0": "rmw",
            },
        },
    ),
    Twins(
        "scalar load past store",
        """
        s4: %d, v1: %x = p_startpgm
        s1: %r = s_buffer_load_dword %d, 0 glc storage:buffer
        buffer_store_dword %d, v1: undef, 0, %x glc storage:buffer; p_unit_test 0, %r
        """,
        right={},
        wrong={
            "a scalar load that names buffer storage and glc sinks below a store": """
            s4: %d, v1: %x = p_startpgm
            buffer_store_dword %d, v1: undef, 0, %x glc storage:buffer
            s1: %r = s_buffer_load_dword %d, 0 glc storage:buffer; p_unit_test 0, %r
            """
        },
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
