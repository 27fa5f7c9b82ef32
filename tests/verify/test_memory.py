"""Loads, stores, exports and barriers. Each right rewrite stands beside a wrong one."""

import re

import pytest

from tests.pairs import edited, result, verdict

START = "s4: %d, s1: %s, v1: %a, v1: %b, v1: %c = p_startpgm"
LOAD = "v1: %x = buffer_load_dword %d, %a, 0 offen storage:buffer"
STORE = "buffer_store_dword %d, %b, 0, %c offen storage:buffer"
SHOW = "p_unit_test 0, %x"
LDS_LOAD, LDS_STORE = "v1: %x = ds_read_b32 %a storage:shared", "ds_write_b32 %b, %c storage:shared"


def barrier(semantics, storage="shared"):
    return f"p_barrier storage:{storage} semantics:{semantics} scope:workgroup exec_scope:invocation"


def check(before, after, header=".target gfx10.3"):
    return verdict(f"{START}; {before}", f"{START}; {after}", header)


ADDED = "%t = v_add_u32 16, %a; "
# fmt: off
CASES = {
    "offset folded": (ADDED + LOAD.replace("%a", "%t"), LOAD.replace("offen", "offset:16 offen"), "proved"),
    "wrong offset": (ADDED + LOAD.replace("%a", "%t"), LOAD.replace("offen", "offset:12 offen"), "refuted"),
    "offset into soffset": (LOAD.replace("offen", "offset:16 offen"), LOAD.replace(", 0", ", 16"), "proved"),
    "address by other means": (
        "%t = v_add_u32 %a, %a; " + LOAD.replace("%a", "%t"), "%t = v_lshlrev_b32 1, %a; " + LOAD.replace("%a", "%t"),
        "proved",
    ),
    "offset of a pair": (
        ADDED + "v2: %x = ds_read2_b32 %t offset1:1", "v2: %x = ds_read2_b32 %a offset0:4 offset1:5", "proved",
    ),
    "offset of a pair in bytes": (
        ADDED + "v2: %x = ds_read2_b32 %t offset1:1", "v2: %x = ds_read2_b32 %a offset0:16 offset1:17", "refuted",
    ),
    "narrowed": (
        "v1: %t = ds_read_b32 %a; v1: %x = p_extract %t, 1, 8, 1", "v1: %x = ds_read_i8 %a offset0:1", "proved",
    ),
    "narrowed without its sign": (
        "v1: %t = ds_read_b32 %a; v1: %x = p_extract %t, 1, 8, 1", "v1: %x = ds_read_u8 %a offset0:1", "refuted",
    ),
    "unused load": (f"v1: %y = ds_read_b32 %b; {LOAD}", LOAD, "proved"),
    "another kind of load": (LOAD, LOAD.replace("offen", "offen glc"), "tested"),
    "load over a store": (f"{STORE}; {LOAD}", f"{LOAD}; {STORE}", "refuted"),
    "load over a store to LDS": (f"{LDS_STORE}; {LOAD}", f"{LOAD}; {LDS_STORE}", "proved"),
    "reorderable load": (f"{STORE}; {LOAD} semantics:reorder", f"{LOAD} semantics:reorder; {STORE}", "proved"),
    "no storage named": (
        "buffer_store_dword %d, %b, 0, %c offen; v1: %x = buffer_load_dword %d, %a, 0 offen",
        "v1: %x = buffer_load_dword %d, %a, 0 offen; buffer_store_dword %d, %b, 0, %c offen",
        "refuted",
    ),
    "load above an acquire": (f"{barrier('acquire')}; {LDS_LOAD}", f"{LDS_LOAD}; {barrier('acquire')}", "refuted"),
    "load below an acquire": (f"{LDS_LOAD}; {barrier('acquire')}", f"{barrier('acquire')}; {LDS_LOAD}", "proved"),
    "above another storage's acquire": (f"{barrier('acquire')}; {LOAD}", f"{LOAD}; {barrier('acquire')}", "proved"),
    "reduced value": (
        "%t = v_add_u32 %a, %b; v1: %x = p_reduce %t op:iadd32 cluster_size:4",
        "%t = v_add_u32 %b, %a; v1: %x = p_reduce %t op:iadd32 cluster_size:4",
        "proved",
    ),
    "another reduced value": (
        "v1: %x = p_reduce %a op:iadd32 cluster_size:4", "v1: %x = p_reduce %b op:iadd32 cluster_size:4", "refuted",
    ),
}
EFFECTS = {
    "data": (STORE, STORE.replace("%c", "%a"), "refuted"),
    "address": (STORE, STORE.replace("offen", "offset:4 offen"), "refuted"),
    "size": (STORE, STORE.replace("dword", "short"), "refuted"),
    "lost": (f"{STORE}; {LDS_STORE}", LDS_STORE, "refuted"),
    "added": (LDS_STORE, f"{STORE}; {LDS_STORE}", "refuted"),
    "bytes that are not stored": (
        "%t = v_and_b32 0xff, %c; ds_write_b8 %b, %t", "ds_write_b8 %b, %c", "proved",
    ),
    "the high half": ("%t = v_lshrrev_b32 16, %c; ds_write_b16 %b, %t", "ds_write_b16_d16_hi %b, %c", "proved"),
    "the low half": ("%t = v_lshrrev_b32 16, %c; ds_write_b16 %b, %t", "ds_write_b16 %b, %c", "refuted"),
    "two storages": (f"{STORE}; {LDS_STORE}", f"{LDS_STORE}; {STORE}", "proved"),
    "one storage": (f"ds_write_b32 %a, %a; {LDS_STORE}", f"{LDS_STORE}; ds_write_b32 %a, %a", "refuted"),
    "swapped": ("ds_write_b32 %a, %a; ds_write_b32 %b, %c", "ds_write_b32 %b, %c; ds_write_b32 %a, %a", "refuted"),
    "below a release": (f"{LDS_STORE}; {barrier('release')}", f"{barrier('release')}; {LDS_STORE}", "refuted"),
    "above a release": (f"{barrier('release')}; {LDS_STORE}", f"{LDS_STORE}; {barrier('release')}", "proved"),
    "export": ("exp %a, %b, %c, %a mrt0", "exp %a, %b, %c, %b mrt0", "refuted"),
    "exec": (
        f"s2: %0:exec, s1: %f:scc = s_and_b64 5, %0:exec; {STORE}",
        f"{STORE}; s2: %0:exec, s1: %f:scc = s_and_b64 5, %0:exec",
        "refuted",
    ),
    "what an atomic returns": (
        "v1: %x = ds_add_rtn_u32 %a, %b; %y = v_add_u32 %x, %x; ds_write_b32 %c, %y",
        "v1: %x = ds_add_rtn_u32 %a, %b; %y = v_lshlrev_b32 1, %x; ds_write_b32 %c, %y",
        "proved",
    ),
    "an unused atomic": (f"v1: %x = ds_add_rtn_u32 %a, %b; {STORE}", STORE, "refuted"),
}
# fmt: on


@pytest.mark.parametrize("before, after, expected", CASES.values(), ids=list(CASES))
def test_loads(before, after, expected):
    assert check(f"{before}; {SHOW}", f"{after}; {SHOW}") == expected


@pytest.mark.parametrize("before, after, expected", EFFECTS.values(), ids=list(EFFECTS))
def test_side_effects(before, after, expected):
    assert check(before, after) == expected


def test_a_folded_offset_rests_on_address_wrap():
    before, after, _ = (f"{text}; {SHOW}" for text in CASES["offset folded"])
    never = ".target gfx10.3; .assume address_wrap=never"
    assert "buffer_address_wrap=wraps" in result(f"{START}; {before}", f"{START}; {after}").assumes
    lifted_by = result(f"{START}; {before}", f"{START}; {after}", never).counterexample.lifted_by
    assert lifted_by == ("buffer_address_wrap=wraps",)
    assert check(before.replace("%t =", "(nuw)%t ="), after, never) == "proved"


def test_equal_addresses_hold_equal_values_in_a_counterexample():
    """Where the addresses are equal it makes no difference which load is used, though the proof cannot see that."""
    loads = "v1: %p = ds_read_b32 %a; v1: %q = ds_read_b32 %b; %m = v_cmp_eq_u32 %a, %b"
    assert check(f"{loads}; %x = v_cndmask_b32 %p, %q, %m; {SHOW}", f"{loads}; %x = v_mov_b32 %p; {SHOW}") == "tested"


def test_an_attribute_differs_from_lane_to_lane():
    text = "s1: %m = p_startpgm; v1: %p = lds_param_load %m:m0 attr0.x; %r = v_mov_b32 %p quad_perm:[2,2,2,2] fi"
    assert verdict(f"{text}; p_unit_test 0, %r", {"[2,2,2,2]": "[1,1,1,1]"}, ".target gfx11") == "refuted"


@pytest.mark.parametrize(
    "function",
    [
        "p_inclusive_scan %a:v[0], %t:v[2], lv1: undef op:iadd32 cluster_size:64",
        "p_interp_gfx11 %t:v[2], 0, 1, %a:v[0]",
    ],
)
def test_a_linear_vgpr_is_scratch_whose_register_the_result_may_take(function):
    after = (
        "v1: %a:v[0], v1: %b:v[1] = p_startpgm; p_logical_start; lv1: %t:v[2] = p_start_linear_vgpr; "
        f"v1: %r:v[2], s2: %e:s[0-1], s1: %f:scc = {function}; ds_write_b32 %b:v[1], %r:v[2]; p_logical_end"
    )
    before = edited(after, {"lv1: %t:v[2] = p_start_linear_vgpr; ": "", "%t:v[2], ": "lv1: undef, "})
    before = re.sub(r":[vs]\[[\d-]+\]", "", before)
    assert verdict(before, after, ".target gfx11") == "proved"
    other = after.replace(function, function.replace("%a:v[0]", "%b:v[1]"))
    assert verdict(before, other, ".target gfx11") == "refuted"
