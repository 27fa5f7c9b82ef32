"""Whole programs, against values worked out from the ISA manual and from what their source says."""

import numpy as np
import pytest

import emu
import ir
from tests.pairs import block

LANE = "v1: %lo = v_mbcnt_lo_u32_b32 -1, 0; v1: %i = v_mbcnt_hi_u32_b32_e64 -1, %lo"


def run(text, inputs=None, mask=None, header=".target gfx10.3; .wave 64"):
    return emu.run(ir.parse(f"{header}; {text}".replace("; ", "\n")), inputs or {}, mask)


def lanes(value, count=4):
    """None for a lane that is inactive, and `?` for one that is undefined."""
    own = zip(value.bits[0].tolist(), value.active[0], value.defined[0], strict=True)
    return [(bits if is_defined else "?") if is_active else None for bits, is_active, is_defined in own][:count]


def stores(values):
    return {name: int(value.bits[0, 0]) for name, value in values.items() if "[" in name}


def diamond(top, then, otherwise, bottom, invert="p_branch"):
    return (
        f"{block(0, kind='top-level, branch,')}; {top}; {block(1, [0])}; {then}; p_branch; "
        f"{block(2, [], [0])}; p_branch; "
        f"{block(3, [], [1, 2], 'invert,')}; {invert}; {block(4, [0], [3])}; {otherwise}; p_branch; "
        f"{block(5, [], [3])}; p_branch; {block(6, [1, 4], [4, 5], 'top-level, merge,')}; {bottom}"
    )


BRANCH = "v1: %x = p_startpgm; s2: %c = v_cmp_lt_u32 5, %x"
ARMS = ("v1: %t = v_add_u32 100, %x; s2: %inner = p_parallelcopy %0:exec", "v1: %e = v_add_u32 200, %x")


def test_lanes_follow_logical_edges_as_exec_masks_make_them():
    plain = diamond(f"{BRANCH}; p_cbranch_z %c", *ARMS, "v1: %r = p_phi %t, %e; p_unit_test 0, %r")
    masked = diamond(
        f"{BRANCH}; s2: %s, s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %c, %0:exec; p_cbranch_z %0:exec",
        *ARMS,
        "v1: %r = p_phi %t, %e; s2: %0:exec = p_parallelcopy %s; p_unit_test 0, %r",
        "s2: %0:exec, s1: %l:scc = s_andn2_b64 %s, %0:exec; p_cbranch_z %0:exec",
    )
    x = np.array([[9, 1, 7, 2] + [0] * 60, [9] * 64, [1] * 64], np.uint32)
    for text in (plain, masked):
        value = run(text, {"x": x}, 0b1011)["0"]
        assert value.bits[:, [0, 1, 3]].tolist() == [[109, 201, 202], [109] * 3, [201] * 3]
        assert value.active[:, :4].tolist() == [[True, True, False, True]] * 3


def test_a_block_with_no_logical_edge_keeps_the_exec_above_it():
    text = diamond(
        f"{BRANCH}; p_cbranch_z %c", *ARMS, "p_unit_test 0, %seen", "s2: %seen = p_parallelcopy %0:exec; p_branch"
    )
    assert lanes(run(text, {"x": [9, 1, 7]}, 7)["0"]) == [0b101]
    assert lanes(run(text, {"x": 1}, 7)["0"]) == [0]


def test_a_boolean_phi_is_merged_bit_by_bit_and_is_undefined_in_other_lanes():
    bottom = "s2: %b = p_boolean_phi -1, 0; v1: %r = v_cndmask_b32 3, 4, %b; p_unit_test 0, %r, %b"
    values = run(diamond(f"{BRANCH}; p_cbranch_z %c", *ARMS, bottom), {"x": [9, 1, 7]}, 7)
    assert (lanes(values["0"]), lanes(values["0.1"])) == ([4, 3, 4, None], ["?"])


def loop(limit):
    return (
        f"{block(0)}; v1: %n = p_startpgm; p_branch; {block(1, [0, 6], kind='loop-header,')}; "
        f"s1: %k = p_linear_phi 0, %next; v1: %sum = p_phi 0, %new; v1: %new = v_add_u32 %k, %sum; "
        f"s2: %c = v_cmp_ge_u32 {limit}, %n; p_cbranch_z %c; {block(2, [1], kind='break,')}; p_branch; "
        f"{block(3, [], [2])}; p_branch; {block(4, [], [2])}; p_branch; {block(5, [], [1])}; p_branch; "
        f"{block(6, [1], [4, 5])}; s1: %next, s1: %z:scc = s_add_u32 %k, 1; p_branch; "
        f"{block(7, [2], [3], 'loop-exit,')}; p_unit_test 0, %new, %k"
    )


def test_a_lane_keeps_what_it_had_when_it_left_a_loop_and_a_scalar_runs_on():
    values = run(loop("%k"), {"n": [0, 4, 2, 9]}, 7)
    assert (lanes(values["0"]), lanes(values["0.1"])) == ([0, 10, 3, None], [4])


def test_a_loop_that_does_not_end_is_reported(monkeypatch):
    monkeypatch.setattr("emu.interpreter.shaders._MOST_TRIPS", 50)
    with pytest.raises(emu.UnsupportedError, match="more than 50 times"):
        run(loop("0"), {"n": 1})


@pytest.mark.parametrize(
    ("middle", "seen", "exported"),
    [
        ("p_demote_to_helper %c", 0x0F, [1]),
        ("p_discard_if %c", 0xEB, [1]),
        ("p_parallelcopy", 0xFF, [1, 2, 4]),
    ],
)
def test_helper_lanes_run_but_do_not_store(middle, seen, exported):
    text = (
        f"s2: %c = p_startpgm; {LANE}; {middle.replace('p_parallelcopy', 's_nop')}; s2: %e = p_parallelcopy %0:exec; "
        "s2: %h = p_is_helper; v1: %at = v_lshlrev_b32 2, %i; s2: %p = p_parallelcopy 0; "
        "global_store_dword %at, %p, %i disable_wqm storage:buffer; p_end_wqm; exp %i, %i, %i, %i mrt0; "
        "p_unit_test 0, %e, %h"
    )
    values = run(text, {"c": 0b10100}, 0b10110)
    assert lanes(values["0"]) == [seen]
    assert lanes(values["0.1"]) == [seen & ~sum(1 << lane for lane in exported)]
    assert list(stores(values).values()) == np.flatnonzero(values["exp mrt0.x"].active[0]).tolist() == exported


def test_a_wave_with_no_lane_left_ends():
    text = (
        "s2: %c = p_startpgm; s2: %0:exec, s1: %k:scc = s_andn2_b64 %0:exec, %c; p_exit_early_if_not %k:scc; "
        "p_unit_test 0, 1"
    )
    assert run(text, {"c": np.array([1, 3], np.uint64)}, 3)["0"].active.tolist() == [[True], [False]]


def test_an_instruction_with_masks_runs_on_the_first_and_leaves_the_second():
    text = (
        f"s4: %d, s2: %exact, s2: %all = p_startpgm; {LANE}; s2: %0:exec = p_parallelcopy -1; "
        "v1: %at = v_lshlrev_b32 2, %i; "
        "buffer_store_dword %d, %at, 0, %i, %exact, %all offen disable_wqm storage:buffer; p_unit_test 0, %0:exec"
    )
    values = run(text, {"exact": 4, "all": 15}, header=".target gfx10.3; .mesa 26.2")
    assert (stores(values), lanes(values["0"])) == ({"buffer[0x8]": 2}, [15])


MEMORY = {"buffer[0x100]": 0x84838281, "buffer[0x104]": 0x08070605, "shared[0x100]": 11, "shared[0x300]": 12}


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ("v1: %r = buffer_load_dword %d, %v, 2 offen offset:0", 0x06058483),
        ("v1: %r = buffer_load_sbyte %d, %v, 0 offen offset:1", 0xFFFFFF82),
        ("v1: %r = buffer_load_ushort %d, %v, 0 offen offset:3", 0x0584),
        ("v2: %r = global_load_dwordx2 %v, %p offset:-4", 0x8483828100000000),
        ("s1: %r = s_load_dword %p, 0x107", 0x08070605),
        ("s2: %r = s_buffer_load_dwordx2 %d, 0x100", 0x0807060584838281),
        ("v2: %r = ds_read2st64_b32 %v offset1:2", 12 << 32 | 11),
        ("v1: %w = v_add_u32 0xfffffefc, %v; v1: %r = ds_read_b32 %w offset0:260", 11),
    ],
)
def test_loads(load, expected):
    text = f"s4: %d, s2: %p, v1: %v = p_startpgm; {load}; p_unit_test 0, %r"
    assert lanes(run(text, {"v": 0x100, **MEMORY})["0"], 1) == [expected]


@pytest.mark.parametrize(("chip", "expected"), [("vega10", 0x8281BBBB), ("vega20", 0x82810000)])
def test_a_d16_load_keeps_the_other_half_unless_there_is_ecc(chip, expected):
    text = (
        "s4: %d:s[0-3], v1: %v:v[0], v1: %x:v[1] = p_startpgm; "
        "v2b: %r:v[1][16:32] = buffer_load_short_d16_hi %d:s[0-3], %v:v[0], 0 offen; p_unit_test 0, %0:v[1]"
    )
    assert lanes(run(text, {"v": 0x100, "x": 0xAAAABBBB, **MEMORY}, header=f".target {chip}")["0"], 1) == [expected]


def test_narrow_stores_change_only_their_bytes_and_the_highest_lane_wins():
    text = "s4: %d, v1: %v, v1: %x = p_startpgm; buffer_store_short %d, %v, 0, %x offen storage:buffer"
    values = run(text, {"v": [0x103, 0x100, 0x100], "x": [0xAABB, 0x1111, 0xCCDD], **MEMORY}, 7)
    assert stores(values) == {"buffer[0x100]": 0xBB83CCDD, "buffer[0x104]": 0x080706AA}


def test_each_lane_has_scratch_of_its_own():
    text = (
        f"{LANE}; s1: %s = p_parallelcopy 8; scratch_store_dword v1: undef, %s, %i; "
        "v1: %r = scratch_load_dword v1: undef, %s; p_unit_test 0, %r"
    )
    assert lanes(run(text)["0"]) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("target", "atomic", "returned", "left"),
    [
        ("gfx10.3", "ds_add_rtn_u32 %v, %x", [11, 12, 23], 26),
        ("gfx10.3", "ds_min_rtn_i32 %v, %x", [11, 1, 1], 1),
        ("gfx10.3", "ds_inc_rtn_u32 %v, %x", [11, 0, 1], 2),
        ("gfx10.3", "ds_cmpst_rtn_b32 %v, %x, %y", [11, 11, 3], 3),
        ("gfx11", "ds_cmpst_rtn_b32 %v, %y, %x", [11, 11, 3], 3),
    ],
)
def test_lanes_take_turns_at_an_atomic(target, atomic, returned, left):
    text = f"v1: %v, v1: %x, v1: %y = p_startpgm; v1: %r = {atomic} storage:shared; p_unit_test 0, %r"
    values = run(text, {"v": 0x100, "x": [1, 11, 3], "y": 3, **MEMORY}, 7, f".target {target}")
    assert (lanes(values["0"], 3), stores(values)) == (returned, {"shared[0x100]": left})


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        (
            "v1: %r, s2: %t, s1: %k:scc = p_reduce %x, lv1: undef, lv1: undef op:iadd32 cluster_size:2",
            [5, None, 11, 11],
        ),
        ("s1: %r, s2: %t, s1: %k:scc = p_reduce %x, lv1: undef, lv1: undef op:umin32 cluster_size:64", [3]),
        ("v1: %r, s2: %t, s1: %k:scc = p_exclusive_scan %x, lv1: undef, lv1: undef op:imul32", [1, None, 5, 15]),
        ("v1: %r, s2: %t, s1: %k:scc = p_inclusive_scan %x, lv1: undef, lv1: undef op:ixor32", [5, None, 6, 14]),
        ("v1: %r = ds_swizzle_b32 %x offset0:1055", [0, None, 8, 3]),
        ("v1: %r = ds_swizzle_b32 %x offset0:32795", [8, None, 0, 5]),
        ("v1: %r = ds_bpermute_b32 %x, %x offset0:4", [3, None, 0, 8]),
        (
            "lv1: %l = p_start_linear_vgpr; s1: %s = v_readlane_b32_e64 %x, 3; p_spill %l, 1, %s; "
            "s1: %r = p_reload %l, 1",
            [8],
        ),
        ("lv1: %l = p_start_linear_vgpr; s1: %r = p_reload %l, 1", ["?"]),
    ],
)
def test_values_cross_lanes(instruction, expected):
    assert (
        lanes(run(f"v1: %x = p_startpgm; {instruction}; p_unit_test 0, %r", {"x": [5, 1, 3, 8]}, 13)["0"]) == expected
    )


def test_an_operand_is_what_its_register_holds():
    text = "v1: %a:v[0], v1: %b:v[1] = p_startpgm; v1: %c:v[0] = v_not_b32 %b:v[1]; ds_write_b32 %b:v[1], %a:v[0]"
    assert stores(run(text, {"a": 7, "b": 0}, 1)) == {"shared[0x0]": 0xFFFFFFFF}


@pytest.mark.parametrize(
    ("name", "cause"), [("buffer[3]", "multiple of 4"), ("buffer[", "SPACE"), ("w", "unknown input")]
)
def test_a_bad_input_is_named(name, cause):
    with pytest.raises(ir.InputError, match=cause):
        run("v1: %v = p_startpgm; ds_write_b32 %v, %v", {name: 1})
