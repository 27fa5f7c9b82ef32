"""Boolean phis in loops, against the lane masks that phi lowering makes of them."""

import pytest

from tests.pairs import block, edited, pair
from verify import check

HEADER = ".target gfx10.3; .shader cs; .spans phi_lowering"


def verdict(before, after):
    (found,) = check(pair(before, after, HEADER))
    return str(found.verdict)


def loop(jump, head="", jumping="", invert="", rest="", below=""):
    """`for (;; i++) { if (i >= n) break; if (a == i) JUMP; }`, with the blocks that ACO gives it."""
    breaks = jump == "break"
    parts = [
        (block(0), "v1: %a, v1: %b, s1: %n = p_startpgm; %k = v_cmp_gt_u32 %a, %b; p_branch"),
        (block(1, *(([0, 11], [0, 11]) if breaks else ([0, 4, 11], [0, 5, 11])), "loop-header,"), head),
        (f"s1: %i = p_linear_phi 0, {'' if breaks else '%h, '}%j", "s1: %go:scc = s_cmp_ge_u32 %i, %n"),
        ("p_cbranch_z %go:scc", block(2, [1]), "p_branch"),
        (block(3, [1]), "s1: %h, s1: %o:scc = s_add_u32 %i, 1; %m = v_cmp_eq_u32 %i, %a; p_cbranch_z %m"),
        (block(4, [3]), "%c = v_cmp_lt_u32 %i, %b", jumping, "p_branch"),
        (block(5, [], [4]), "p_branch", block(6, [], [4]), "p_branch", block(7, [], [3]), "p_branch"),
        (block(8, [], [6, 7]), invert, "p_branch"),
        (block(9, [3], [8]), "p_branch", block(10, [], [8]), "p_branch"),
        (block(11, [9], [9, 10]), rest, "s1: %j, s1: %f:scc = s_add_u32 %i, 1; p_branch"),
        (block(12, *(([2, 4], [2, 5]) if breaks else ([2], [2])), "loop-exit,"), below),
        ("%r = v_cndmask_b32 %a, %b, %e; p_unit_test 0, %r",),
    ]
    return "; ".join(text for part in parts for text in part if text)


BREAKING = loop("break", below="s2: %e = p_boolean_phi 0, %c")
GATHERING = loop(
    "break",
    head="s2: %p = p_linear_phi 0, %q",
    jumping="s2: %x, s1: %s:scc = s_and_b64 %c, %0:exec; s2: %y, s1: %t:scc = s_or_b64 %p, %x",
    invert="s2: %q = p_linear_phi %y, %p",
    below="s2: %e = p_linear_phi %p, %y",
)


@pytest.mark.parametrize("edits", [{}, {"s_or_b64": "s_xor_b64"}, {"%e = p_l": "%g = p_l", "%b, %e": "%b, %g"}])
def test_lanes_that_break_keep_their_bits(edits):
    assert verdict(BREAKING, edited(GATHERING, edits)) == "proved"


@pytest.mark.parametrize(
    "edits",
    [
        pytest.param({"s_or_b64 %p, %x": "s_or_b64 0, %x"}, id="a later break wipes them"),
        pytest.param({"phi %y, %p": "phi %y, 0"}, id="an iteration with no break wipes them"),
        pytest.param({"phi %p, %y": "phi 0, %y"}, id="the other exit wipes them"),
        pytest.param({"phi %y, %p": "phi %p, %p"}, id="only the last lanes have them"),
        pytest.param({"phi %p, %y": "phi %p, %p"}, id="the last lanes do not have them"),
        pytest.param({"phi 0, %q": "phi %k, %q"}, id="the mask does not start empty"),
        pytest.param({"s_and_b64 %c, %0:exec": "s_orn2_b64 %c, %0:exec"}, id="other lanes get them"),
        pytest.param({"s_and_b64 %c,": "s_and_b64 %k,"}, id="they are other bits"),
    ],
)
def test_a_mask_that_loses_bits_is_refuted(edits):
    assert verdict(BREAKING, edited(GATHERING, edits)) == "refuted"


def test_a_mask_that_never_comes_round_has_the_lanes_of_the_last_iteration():
    before = edited(BREAKING, {"p_boolean_phi 0, %c": "p_boolean_phi -1, 0"})
    saved = {f"{block(2, [1])};": f"{block(2, [1])}; s2: %l = p_parallelcopy %0:exec;"}
    after = edited(loop("break", below="s2: %e = p_linear_phi %l, 0"), saved)
    assert verdict(before, after) == "proved"
    assert verdict(before, edited(after, {"p_linear_phi %l, 0": "p_linear_phi -1, 0"})) == "refuted"


CONTINUING = loop("continue", head="s2: %p = p_boolean_phi %k, %c, %p", below="s2: %e = p_boolean_phi %p")
WAITING = loop(
    "continue",
    head="s2: %p = p_linear_phi %k, %y, %q",
    jumping="s2: %x, s1: %s:scc = s_andn2_b64 %p, %0:exec; s2: %y, s1: %t:scc = s_or_b64 %x, %c",
    invert="s2: %q = p_linear_phi %y, %p",
    below="s2: %e = p_linear_phi %p",
)


@pytest.mark.parametrize(
    "edits, expected",
    [
        ({}, "proved"),
        ({"%k, %y, %q": "%k, %y, %p"}, "refuted"),
        ({"%k, %y, %q": "%k, %p, %q"}, "refuted"),
        ({"s_andn2_b64 %p, %0:exec": "s_andn2_b64 %p, 0"}, "refuted"),
        ({"s_andn2_b64 %p, %0:exec": "s_andn2_b64 0, %0:exec"}, "refuted"),
    ],
)
def test_lanes_that_continue_find_their_bits_whichever_way_the_wave_comes_round(edits, expected):
    assert verdict(CONTINUING, edited(WAITING, edits)) == expected


def test_a_boolean_leaves_by_the_break_that_the_whole_wave_took():
    text = "; ".join([
        block(0), "v1: %a, v1: %b, s1: %n = p_startpgm; %k = v_cmp_lt_u32 %a, %b; p_branch",
        block(1, [0, 5], kind="loop-header,"), "s1: %i = p_linear_phi 0, %j; s1: %go:scc = s_cmp_ge_u32 %i, %n",
        "p_cbranch_z %go:scc", block(2, [1]), "p_branch",
        block(3, [1]), "s1: %on:scc = s_cmp_eq_u32 %i, 7; p_cbranch_z %on:scc", block(4, [3]), "p_branch",
        block(5, [3]), "s1: %j, s1: %f:scc = s_add_u32 %i, 1; p_branch",
        block(6, [2, 4], kind="loop-exit,"), "s2: %e = p_boolean_phi %k, 0",
        "%r = v_cndmask_b32 %a, %b, %e; p_unit_test 0, %r",
    ])  # fmt: skip
    assert verdict(text, {"p_boolean_phi %k, 0": "p_linear_phi %k, 0"}) == "proved"
    assert verdict(text, {"p_boolean_phi %k, 0": "p_linear_phi 0, %k"}) == "refuted"


def test_no_lane_is_active_below_a_uniform_if_that_they_all_left_by_a_break():
    text = "; ".join([
        block(0), "v1: %a, s1: %n = p_startpgm; p_branch",
        block(1, [0, 6], kind="loop-header,"), "s1: %i = p_linear_phi 0, %j",
        "s1: %go:scc = s_cmp_eq_u32 %n, %i; p_cbranch_z %go:scc",
        block(2, [1]), "p_branch", block(3, [], [2]), "p_branch", block(4, [], [2]), "p_branch",
        block(5, [1]), "p_branch",
        block(6, [5], [4, 5]), "s1: %w = p_linear_phi 1, 0; ds_write_b32 %a, %v",
        "s1: %j, s1: %o:scc = s_add_u32 %i, 1; p_branch",
        block(7, [2], [3], "loop-exit,"), "p_unit_test 0, %a",
    ]).replace("ds_write", "%v = v_mov_b32 %w; ds_write")  # fmt: skip
    assert verdict(text, {"v_mov_b32 %w": "v_mov_b32 0"}) == "proved"
    assert verdict(text, {"v_mov_b32 %w": "v_mov_b32 1"}) == "refuted"
    # Nor does the wave come that way, as no lane is left in the loop.
    scalar = edited(text, {
        "s1: %n = p_startpgm": "s1: %n, s2: %k, s2: %u = p_startpgm",
        "s1: %go": "s2: %p = p_linear_phi 0, %x; s1: %go",
        "s1: %w = p_linear_phi 1, 0": "s2: %w = p_linear_phi %k, %u",
        "%v = v_mov_b32 %w; ds_write_b32 %a, %v": "s2: %x, s1: %f:scc = s_andn2_b64 %w, %0:exec",
        "p_unit_test 0, %a": "p_unit_test 0, %p",
    })  # fmt: skip
    assert verdict(scalar, {}) == "proved"
    assert verdict(scalar, {"phi %k, %u": "phi %u, %u"}) == "proved"
    assert verdict(scalar, {"phi %k, %u": "phi %k, %k"}) == "refuted"
