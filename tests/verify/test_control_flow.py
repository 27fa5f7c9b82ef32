"""Branches, phis and loops, before and after exec masks and registers."""

import pytest

from ir import InputError
from tests.pairs import block, edited, pair, result, verdict
from tests.verify.kernel.twins import is_accepted, unallocated


def if_else(top, then, otherwise, merge, between="", ends=("p_branch",) * 2):
    """A divergent if, with the blocks that ACO gives it."""
    parts = [
        (block(0, kind="top-level, branch,"), top),
        (block(1, [0]), "p_logical_start", then, "p_logical_end; p_branch"),
        (block(2, [], [0]), "p_branch"),
        (block(3, [], [1, 2]), between, ends[0]),
        (block(4, [0], [3]), "p_logical_start", otherwise, "p_logical_end; p_branch"),
        (block(5, [], [3]), ends[1]),
        (block(6, [1, 4], [4, 5], "top-level, merge,"), merge),
    ]
    return "; ".join(text for part in parts for text in part if text)


IF = if_else(
    "v1: %a, v1: %b, v1: %c = p_startpgm; %t = v_mul_f32 %a, %b; %m = v_cmp_lt_u32 %a, %b; p_cbranch_z %m",
    "%x = v_add_f32 %t, %c; %p = v_cmp_eq_u32 %a, %c; s2: %q, s1: %f:scc = s_not_b64 %p",
    "%y = v_sub_f32 %a, %c; ds_write_b32 %b, %y",
    "v1: %r = p_phi %x, %y; s2: %n = p_phi %q, 0; %u = v_cndmask_b32 %a, %b, %n; p_unit_test 0, %r, %u",
)


# fmt: off
@pytest.mark.parametrize("edits, expected", [
    ({"v_add_f32 %t, %c": "v_fma_f32 %a, %b, %c"}, "proved"),
    ({"v_add_f32 %t, %c": "v_fma_f32 %a, %c, %b"}, "refuted"),
    ({"p_phi %x, %y": "p_phi %x, %t"}, "refuted"),
    ({"p_phi %x, %y": "p_phi %y, %x"}, "refuted"),
    ({"v_cmp_lt_u32 %a, %b": "v_cmp_gt_u32 %b, %a"}, "proved"),
    ({"v_cmp_lt_u32 %a, %b": "v_cmp_le_u32 %a, %b"}, "refuted"),
    ({"p_cbranch_z": "p_cbranch_nz"}, "refuted"),
    ({"s2: %q, s1: %f:scc = s_not_b64 %p": "%q = v_cmp_lg_u32 %a, %c"}, "proved"),
    ({"p_phi %q, 0": "p_phi %p, 0"}, "refuted"),
    ({"p_phi %q, 0": "p_phi %q, -1"}, "refuted"),
    ({"; ds_write_b32 %b, %y": "", "%x = v_add": "%z = v_sub_f32 %a, %c; ds_write_b32 %b, %z; %x = v_add"}, "refuted"),
    ({block(5, [], [3]): block(5, [], [2])}, "refuted"),
])
def test_if_and_else(edits, expected):
    assert verdict(IF, edits) == expected


LOOP = "; ".join([
    block(0), "v1: %a, v1: %b, s1: %n = p_startpgm; p_branch",
    block(1, [0, 3], [0, 3], "loop-header,"),
    "v1: %x = p_phi %a, %x2; v1: %y = p_phi %a, %y2; s1: %i = p_linear_phi 0, %i2",
    "%k = v_not_b32 %b; %w = v_mov_b32 %i; %m = v_cmp_lt_u32 %x, %n; p_cbranch_z %m",
    block(2, [1], [1]), "p_branch",
    block(3, [1], [2]),
    "%t = v_mul_f32 %x, %b; %x2 = v_add_f32 %t, %y; %y2 = v_xor_b32 %y, %i; s1: %i2, s1: %f:scc = s_add_u32 %i, 1",
    "p_branch",
    block(4, [2], [2], "loop-exit,"),
    "v1: %r = p_phi %x; v1: %e = p_phi %w; %s = v_add_u32 %e, %k; p_unit_test 0, %r, %s",
])


@pytest.mark.parametrize("edits, expected", [
    ({"v_add_f32 %t, %y": "v_fma_f32 %x, %b, %y"}, "proved"),
    ({"v_add_f32 %t, %y": "v_fma_f32 %x, %y, %b"}, "refuted"),
    ({"p_phi %a, %x2": "p_phi %b, %x2"}, "refuted"),
    ({"s_add_u32 %i, 1": "s_add_u32 %i, 2"}, "refuted"),
    ({"v1: %r = p_phi %x": "v1: %r = p_phi %y"}, "refuted"),
    ({"%s = v_add_u32 %e, %k": "%s = v_add_u32 %w, %k"}, "proved"),
    ({"%s = v_add_u32 %e, %k": "%j = v_not_b32 %b; %s = v_add_u32 %e, %j"}, "proved"),
    # Each lane left in an iteration of its own, but the counter is that of the last.
    ({"%s = v_add_u32 %e, %k": "%s = v_add_u32 %i, %k"}, "refuted"),
])
def test_a_loop(edits, expected):
    assert verdict(LOOP, edits) == expected
# fmt: on


def test_loop_phis_are_paired_without_their_names():
    renamed = LOOP.replace("%x", "%one").replace("%y", "%other").replace("%a", "%in")
    assert verdict(LOOP, renamed) == "proved"
    phis = ["%one = p_phi %in, %one2", "%other = p_phi %in, %other2"]
    first, second = "; v1: ".join(phis), "; v1: ".join(reversed(phis))
    assert verdict(LOOP, edited(renamed, {first: second})) == "proved"


def test_a_uniform_branch_is_compared_by_where_it_goes():
    text = "; ".join([
        block(0), "s1: %a, s1: %b = p_startpgm; s1: %c:scc = s_cmp_lt_u32 %a, %b; p_cbranch_z %c:scc",
        block(1, [0]), "p_branch", block(2, [0]), "p_branch",
        block(3, [1, 2]), "s1: %r = p_linear_phi %a, %b; p_unit_test 0, %r",
    ])  # fmt: skip
    assert verdict(text, {"s_cmp_lt": "s_cmp_ge", "p_cbranch_z": "p_cbranch_nz"}) == "proved"
    assert verdict(text, {"s_cmp_lt": "s_cmp_ge"}) == "refuted"
    assert verdict(text, {"%c:scc; BB1": "%c:scc BB2, BB1; BB1"}) == "proved"
    assert verdict(text, {"%c:scc; BB1": "%c:scc BB1, BB2; BB1"}) == "refuted"
    assert verdict(text, {"phi %a, %b": "phi %b, %a"}) == "refuted"
    with pytest.raises(InputError, match="BB3 has the predecessor BB7"):
        verdict(text, {block(3, [1, 2]): block(3, [1, 7])})


MOVE = "v1: %t:v[5] = v_mov_b32 %a:v[0] row_mirror bound_ctrl:1 fi; "
ALLOCATED = if_else(
    f"v1: %a:v[0], v1: %b:v[1], s2: %m:s[0-1] = p_startpgm; p_logical_start; {MOVE}p_logical_end; "
    "s2: %e:s[4-5], s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %m:s[0-1], %0:exec; p_cbranch_z %0:exec BB2, BB1",
    "v1: %x:v[2] = v_not_b32 %b:v[1]; p_unit_test 0, %x:v[2]",
    "v1: %y:v[3] = v_add_u32 %t:v[5], %b:v[1]",
    "v1: %r:v[3] = p_phi %x:v[2], %y:v[3]; s2: %0:exec = p_parallelcopy %e:s[4-5]; p_logical_start; "
    "v1: %z:v[4] = v_not_b32 %r:v[3]; p_unit_test 1, %z:v[4], %b:v[1]",
    "s2: %0:exec, s1: %0:scc = s_andn2_b64 %e:s[4-5], %0:exec",
    ("p_cbranch_z %0:exec BB5, BB4", "p_branch"),
)
FOLD = {MOVE: "", "%t:v[5], %b:v[1]": "%a:v[0], %b:v[1] row_mirror bound_ctrl:1 fi"}


def test_registers_across_blocks():
    assert verdict(ALLOCATED, FOLD) == "proved"
    # The then has other lanes than the else, so it may use a register that only the else reads, but for DPP.
    assert verdict(ALLOCATED, ALLOCATED.replace("%x:v[2]", "%x:v[5]")) == "proved"
    assert verdict(ALLOCATED.replace("%x:v[2]", "%x:v[0]"), FOLD) == "refuted"
    assert verdict(ALLOCATED, ALLOCATED.replace("%x:v[2]", "%x:v[1]")) == "refuted"
    assert verdict(ALLOCATED, {"s_andn2_b64": "s_and_b64"}) == "refuted"
    assert verdict(ALLOCATED, {"p_parallelcopy %e:s[4-5]": "p_parallelcopy %m:s[0-1]"}) == "refuted"


SELECTED = if_else(
    "v1: %a:v[0], v1: %b:v[1], s1: %s:s[0] = p_startpgm; p_logical_start; "
    "%m = v_cmp_lt_u32 %a, %b; p_logical_end; p_cbranch_z %m",
    "%p = v_cmp_eq_u32 %s, %a",
    "",
    "s2: %n = p_boolean_phi %p, 0; p_logical_start; %r = v_cndmask_b32 %s, %b, %n; ds_write_b32 %a, %r; p_logical_end",
)
FINISHED = if_else(
    "v1: %a:v[0], v1: %b:v[1], s1: %s:s[0] = p_startpgm; p_logical_start; lv1: %l:v[9] = p_start_linear_vgpr; "
    "p_spill %l:v[9], 3, %s:s[0]; s2: %m:vcc = v_cmp_lt_u32 %a:v[0], %b:v[1]; p_logical_end; "
    "s2: %e:s[4-5], s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %m:vcc, %0:exec; p_cbranch_z %0:exec BB2, BB1",
    "s2: %p:s[0-1] = v_cmp_eq_u32 %s:s[0], %a:v[0]",
    "",
    "s2: %0:exec = p_parallelcopy %e:s[4-5]; p_logical_start; s1: %s2:s[2] = p_reload %l:v[9], 3; "
    "v1: %r:v[2] = v_cndmask_b32 %s2:s[2], %b:v[1], %n:s[0-1]; ds_write_b32 %a:v[0], %r:v[2]; p_logical_end",
    "s2: %o:s[0-1] = p_linear_phi %p:s[0-1], s2: undef; s2: %n:s[0-1], s1: %0:scc = s_and_b64 %o:s[0-1], %0:exec; "
    "s2: %0:exec, s1: %0:scc = s_andn2_b64 %e:s[4-5], %0:exec",
    ("p_cbranch_z %0:exec BB5, BB4", "p_branch"),
)


def test_from_instruction_selection_to_registers():
    found = result(SELECTED, FINISHED)
    assert (found.verdict, found.unchecked) == ("proved", ())


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("p_reload %l:v[9], 3", "p_reload %l:v[9], 2", "refuted"),
        ("%s2:s[2], %b", "%s:s[0], %b", "refuted"),
        ("saveexec_b64 %m:vcc", "saveexec_b64 %0:s[0-1]", "refuted"),
        ("s_and_b64 %o:s[0-1], %0:exec", "s_and_b64 %o:s[0-1], -1", "refuted"),
        ("s2: %p:s[0-1] = v_cmp", "v1: %z:v[9] = v_mov_b32 0; s2: %p:s[0-1] = v_cmp", "refuted"),
    ],
    ids=["slot", "stale register", "condition", "boolean phi", "linear VGPR"],
)
def test_a_fault_after_instruction_selection(old, new, expected):
    assert verdict(SELECTED, edited(FINISHED, {old: new})) == expected


def test_every_lane_is_back_below_a_loop_unless_one_can_be_discarded():
    dpp = "row_mirror bound_ctrl:1"
    moved = edited(LOOP, {"p_startpgm;": f"p_startpgm; %d = v_mov_b32 %b {dpp};", "%e, %k": "%d, %e"})
    fold = {"v_add_u32 %d, %e": f"v_add_u32 %b, %e {dpp}"}
    assert verdict(moved, fold) == "proved"
    discarding = edited(moved, {"%k = v_not": "%g = v_cmp_eq_u32 %y, %b; p_discard_if %g; %k = v_not"})
    assert verdict(discarding, fold) == "refuted"


def test_a_narrow_phi_takes_the_low_bits_of_an_sgpr():
    text = if_else(
        "v1: %a, v2b: %h = p_startpgm; s1: %k = p_parallelcopy 0x12345; %m = v_cmp_lt_u32 7, %a; p_cbranch_z %m",
        "",
        "",
        "v2b: %r = p_phi %h, %k; p_unit_test 0, %r",
    )
    assert verdict(text, {"%h, %k": "%h, 0x2345"}) == "proved"
    assert verdict(text, {"%h, %k": "%h, 0x2346"}) == "refuted"


def test_an_assumption_in_a_loop_leaves_a_value_the_same_in_every_iteration():
    assert verdict(edited(LOOP, {"v_not_b32 %b": "v_not_b32 (is24bit)%b"}), LOOP) == "proved"


UNSPILLED = if_else(
    "v1: %a, v1: %b, s1: %s = p_startpgm; p_logical_start; %m = v_cmp_lt_u32 %a, %b; p_logical_end; p_cbranch_z %m",
    "%x = v_not_b32 %b",
    "",
    "v1: %r = p_phi %x, %a; p_logical_start; ds_write_b32 %b, %r; p_logical_end",
)
SPILL = "offset:-8 storage:vgpr_spill semantics:private"
SPILLED = if_else(
    "v1: %a:v[0], v1: %b:v[1], s1: %s:s[0] = p_startpgm; p_logical_start; s2: %m:vcc = v_cmp_lt_u32 %a:v[0], %b:v[1]; "
    f"scratch_store_dword v1: undef, %s:s[0], %a:v[0] {SPILL}; p_logical_end; "
    "s2: %e:s[4-5], s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %m:vcc, %0:exec; p_cbranch_z %0:exec BB2, BB1",
    f"v1: %x:v[0] = v_not_b32 %b:v[1]; scratch_store_dword v1: undef, %s:s[0], %x:v[0] {SPILL}",
    "",
    "s2: %0:exec = p_parallelcopy %e:s[4-5]; p_logical_start; "
    f"v1: %r:v[0] = scratch_load_dword v1: undef, %s:s[0] {SPILL}; ds_write_b32 %b:v[1], %r:v[0]; p_logical_end",
    "s2: %0:exec, s1: %0:scc = s_andn2_b64 %e:s[4-5], %0:exec",
    ("p_cbranch_z %0:exec BB5, BB4", "p_branch"),
)


@pytest.mark.parametrize(
    "edits, expected",
    [
        ({}, "proved"),
        ({"%x:v[0] offset:-8": "%x:v[0] offset:-4"}, "refuted"),
        ({"%x:v[0] offset:-8": "%x:v[0] offset:-6"}, "refuted"),
        ({"%s:s[0], %x": "%s:s[1], %x"}, "refuted"),
    ],
)
def test_a_vgpr_is_followed_through_scratch(edits, expected):
    assert verdict(UNSPILLED, edited(SPILLED, edits)) == expected


def uniform_loop(first, top, body, below):
    """Four blocks: a loop that all lanes leave at once, from its header."""
    head, back, out, end = range(first, first + 4)
    parts = [
        (block(head, [first - 1, back], kind="loop-header,"), "s1: %i = p_linear_phi 0, %j", top),
        ("s1: %go:scc = s_cmp_lt_u32 %i, %n; p_cbranch_z %go:scc",),
        (block(back, [head]), body, "s1: %j, s1: %f:scc = s_add_u32 %i, 1; p_branch"),
        (block(out, [head]), "p_branch", block(end, [out], kind="loop-exit,"), below),
    ]
    return "; ".join(text for part in parts for text in part if text)


def test_all_lanes_are_back_below_an_if_that_holds_a_loop():
    dpp = "row_mirror bound_ctrl:1"
    text = "; ".join([
        block(0), f"v1: %a, v1: %b, s1: %n = p_startpgm; %d = v_mov_b32 %b {dpp}; %m = v_cmp_lt_u32 %a, %b",
        "p_cbranch_z %m", block(1, [0]), "p_branch", uniform_loop(2, "", "", "p_branch"),
        block(6, [], [0]), "p_branch", block(7, [], [5, 6]), "p_branch", block(8, [0], [7]), "%y = v_not_b32 %d",
        "ds_write_b32 %a, %y; p_branch", block(9, [], [7]), "p_branch", block(10, [5, 8], [8, 9]),
        "%r = v_or_b32 %d, %a; p_unit_test 0, %r",
    ])  # fmt: skip
    assert verdict(text, {"v_or_b32 %d, %a": f"v_or_b32 %b, %a {dpp}"}) == "proved"
    assert verdict(text, {"v_not_b32 %d": f"v_not_b32 %b {dpp}"}) == "refuted"


def test_a_boolean_leaves_a_uniform_loop_as_it_is():
    loop = uniform_loop(
        1,
        "s2: %p = p_boolean_phi %m, %q",
        "s2: %q, s1: %g:scc = s_xor_b64 %p, %m",
        "s2: %e = p_boolean_phi %p; %r = v_cndmask_b32 0, 1, %e; p_unit_test 0, %r",
    )
    text = f"{block(0)}; v1: %a, s1: %n = p_startpgm; %m = v_cmp_lt_u32 7, %a; p_branch; {loop}"
    assert verdict(text, {"0, 1, %e": "0, 1, %p"}) == "proved"
    assert verdict(text, {"0, 1, %e": "0, 1, %m"}) == "refuted"


LAST_BRANCH = (
    f"{block(0)}; s1: %a:s[0], s2: %m:s[2-3], s2: %k:s[4-5] = p_startpgm; p_branch; {block(1, [0])}; "
    "s1: %c:scc = s_cmp_lg_u32 %a:s[0], 0; s2: %j:vcc = p_cbranch_z %c:scc; p_cbranch_nz %m:s[2-3]; "
    "p_unit_test 0, %k:s[4-5]"
)
ACTIVE = "s2: %n:s[6-7], s1: %f:scc = s_and_b64 %m:s[2-3], %0:exec; p_cbranch_nz %n:s[6-7]"


@pytest.mark.parametrize(
    ("edits", "is_right"),
    [
        ({"s_cmp_lg_u32": "s_cmp_eq_u32", "p_cbranch_z": "p_cbranch_nz"}, True),
        ({"s_cmp_lg_u32": "s_cmp_eq_u32"}, False),
        ({"p_cbranch_nz %m:s[2-3]; ": ""}, False),
        ({"%j:vcc": "%j:s[4-5]"}, False),
        ({"p_cbranch_nz %m:s[2-3]": ACTIVE}, False),
    ],
)
@pytest.mark.parametrize("has_registers", [True, False])
def test_a_branch_in_a_block_with_no_successor_is_an_output(edits, is_right, has_registers):
    before, after = LAST_BRANCH, edited(LAST_BRANCH, edits)
    if not has_registers:
        before, after = unallocated(before), unallocated(after)
    is_right |= before == after
    assert is_accepted(pair(before, after)) == is_right
    assert verdict(before, after, method="test") == ("tested" if is_right else "refuted")
