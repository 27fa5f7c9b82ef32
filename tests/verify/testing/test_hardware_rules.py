"""Model-labelled pairs whose fault lies in what the hardware does beyond the text, each with a right twin."""

import pytest

from tests.pairs import block, edited, pair, verdict
from verify.testing.differential import compare

START = "s8: %t:s[8-15], s4: %d:s[4-7], s2: %p:s[0-1], s1: %n:s[2], v1: %a:v[0], v1: %b:v[1] = p_startpgm"
ATOMIC = "glc storage:buffer semantics:volatile,atomic,rmw"
LOAD = "v1: %r:v[2] = buffer_load_dword %d:s[4-7], %a:v[0], 0 offen storage:buffer"
IMAGE_STORE = "image_store %t:s[8-15], s4: undef, %b:v[1], %a:v[0] dmask:x 1d storage:image"
IMAGE_LOAD = "v1: %r:v[2] = image_load %t:s[8-15], s4: undef, v1: undef, %a:v[0] dmask:x 1d"
READ = "v1: %r:v[2] = ds_read_b32 %a:v[0] storage:shared"
SHOW = "p_unit_test 0, %r:v[2]"
EXPORT = "exp %a:v[0], %a:v[0], %a:v[0], %a:v[0]"
EXACT = "s2: %0:exec = p_parallelcopy %e:s[16-17]"
LINEAR = "lv1: %l:v[9] = p_start_linear_vgpr %a:v[0]"

FAULTS = {
    "a tied accumulator": (
        "gfx10.3",
        "v1: %r:v[1] = v_fmac_f32 %a:v[0], %a:v[0], %b:v[1]; p_unit_test 0, %r:v[1]",
        {"%r:v[1] =": "%r:v[2] =", "0, %r:v[1]": "0, %r:v[2]"},
    ),
    "a tied atomic": (
        "gfx10.3",
        f"v1: %r:v[1] = buffer_atomic_add %d:s[4-7], %a:v[0], 0, %b:v[1] offen {ATOMIC}; p_unit_test 0, %r:v[1]",
        {"%r:v[1] =": "%r:v[2] =", "0, %r:v[1]": "0, %r:v[2]"},
    ),
    "a condition outside scc": (
        "gfx10.3",
        "s1: %c:scc = p_parallelcopy %n:s[2]; s1: %r:s[3] = s_cselect_b32 1, 2, %c:scc; p_unit_test 0, %r:s[3]",
        {"%c:scc =": "%c:s[3] =", "2, %c:scc": "2, %c:s[3]"},
    ),
    "a primitive outside m0": (
        "gfx10.3",
        f"s1: %m:m0 = p_parallelcopy %n:s[2]; v1: %r:v[2] = v_interp_mov_f32 2, %m:m0 attr0.x; {SHOW}",
        {"%m:m0 =": "%m:s[3] =", "2, %m:m0": "2, %m:s[3]"},
    ),
    "a permute over its data": (
        "gfx10.3",
        f"v1: %r:v[2], s2: %e:s[16-17], s2: %v:vcc = p_bpermute_readlane %a:v[0], %b:v[1]; {SHOW}",
        {"%r:v[2],": "%r:v[1],", SHOW: "p_unit_test 0, %r:v[1]"},
    ),
    "no room in LDS": (
        "gfx8",
        f"s1: %m:m0 = s_mov_b32 -1; v1: %r:v[2] = ds_read_b32 %a:v[0], %m:m0; {SHOW}",
        {"s_mov_b32 -1": "s_mov_b32 0"},
    ),
    "a format load with SRAM ECC": (
        "vega20",
        "v2b: %x:v[1][16:32] = p_extract_vector %b:v[1], 1; "
        "v2b: %r:v[2][0:16] = buffer_load_format_d16_x %d:s[4-7], %a:v[0], 0 idxen; p_unit_test 0, %x:v[1][16:32]",
        {"v[2][0:16]": "v[1][0:16]"},
    ),
    "a signed immediate": (
        "gfx10.3",
        "s1: %o:s[3] = s_mov_b32 -16; s1: %r:s[3] = s_load_dword %p:s[0-1], %o:s[3]; p_unit_test 0, %r:s[3]",
        {"], %o:s[3]": "], -16"},
    ),
    "an undefined address": (
        "gfx10.3",
        f"v1: %z:v[3] = v_mov_b32 0; v1: %r:v[2] = ds_read_b32 %z:v[3]; {SHOW}",
        {"b32 %z:v[3]": "b32 v1: undef"},
    ),
    "an image load that names no storage": (
        "gfx10.3",
        f"{IMAGE_LOAD}; {IMAGE_STORE}; {SHOW}".replace(" storage:image", ""),
        {f"{IMAGE_LOAD}; ": "", SHOW: f"{IMAGE_LOAD}; {SHOW}"},
    ),
    "a lost done": ("gfx10.3", f"{EXPORT} done pos0", {"done ": ""}),
    "a load past an image store": (
        "gfx10.3",
        f"{LOAD}; {IMAGE_STORE}; {SHOW}",
        {f"{LOAD}; {IMAGE_STORE}": f"{IMAGE_STORE}; {LOAD}"},
    ),
    "a load above s_barrier": ("gfx10.3", f"s_barrier; {READ}; {SHOW}", {f"s_barrier; {READ}": f"{READ}; s_barrier"}),
    "a linear coordinate with no helper lanes": (
        "gfx10.3",
        "s2: %e:s[16-17] = p_parallelcopy %0:exec; s2: %0:exec, s1: %c:scc = s_wqm_b64 %0:exec; "
        f"{LINEAR}; {EXACT}; v1: %r:v[2] = image_sample %t:s[8-15], %d:s[4-7], v1: undef, %l:v[9] 1d; {SHOW}",
        {f"{LINEAR}; {EXACT}": f"{EXACT}; {LINEAR}"},
    ),
}


def tried(before, after, target="gfx10.3"):
    source = pair(before, after, f".target {target}")
    return compare(source.before, source.after, source.targets[0], {}, waves=32, explains=False).verdict


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_shows_and_its_twin_agrees(fault):
    target, body, edits = FAULTS[fault]
    assert tried(f"{START}; {body}", edits, target) == "differs"
    assert tried(f"{START}; {body}", {}, target) == "agreed"


def test_without_sram_ecc_a_format_load_keeps_the_other_half():
    _, body, edits = FAULTS["a format load with SRAM ECC"]
    assert tried(f"{START}; {body}", edits) == "agreed"


def test_a_pair_that_is_careless_on_both_sides_is_taken_at_its_word():
    _, body, edits = FAULTS["a tied accumulator"]
    assert tried(f"{START}; {edited(body, edits)}", {}) == "agreed"


def test_a_descriptor_in_vgprs_is_unsupported():
    before = "v4: %w, v1: %a = p_startpgm; s4: %d = p_as_uniform %w; buffer_store_dword %d, %a, 0, %a offen"
    assert tried(before, {"dword %d": "dword %w"}) == "unsupported"


def test_a_subtraction_may_become_a_negative_immediate():
    before = (
        "s2: %p = p_startpgm; s1: %lo, s1: %hi = p_split_vector %p; s1: %l, s1: %c:scc = s_add_u32 %lo, -16; "
        "s1: %h, s1: %k:scc = s_addc_u32 %hi, -1, %c:scc; s2: %q = p_create_vector %l, %h; "
        "s1: %r = s_load_dword %q, 0; p_unit_test 0, %r"
    )
    assert tried(before, {"%q, 0": "%p, -16"}) == "agreed"


def test_an_export_of_a_colour_shows_that_helper_lanes_write_nothing():
    exact = "s2: %0:exec = p_parallelcopy %e:s[16-17]; "
    whole = "s2: %e:s[16-17] = p_parallelcopy %0:exec; s2: %0:exec, s1: %c:scc = s_wqm_b64 %0:exec"
    assert tried(f"{START}; {whole}; {exact}{EXPORT} mrt0", {exact: ""}) == "agreed"
    assert tried(f"{START}; {whole}; {exact}{EXPORT} param0", {exact: ""}) == "differs"


def test_with_no_else_the_branch_block_copies_for_a_phi():
    before = "; ".join([
        block(0), START, "p_logical_start; s2: %c:vcc = v_cmp_gt_u32 2, %a:v[0]; p_logical_end; p_cbranch_z %c:vcc",
        block(1, [0]), "p_logical_start; v1: %x:v[2] = v_not_b32 %b:v[1]; p_logical_end; p_branch",
        block(2, [], [0]), "p_branch",
        block(3, [0, 1], [1, 2]), f"v1: %r:v[2] = p_phi %a:v[0], %x:v[2]; p_logical_start; {SHOW}; p_logical_end",
    ])  # fmt: skip
    masked = "s2: %e:s[16-17], s1: %k:scc, s2: %0:exec = s_and_saveexec_b64 %c:vcc, %0:exec; p_cbranch_z %0:exec"
    assert tried(before, {"p_cbranch_z %c:vcc": masked, f"p_logical_start; {SHOW}": f"{EXACT}; {SHOW}"}) == "agreed"


def test_a_short_pair_that_the_terms_cannot_decide_is_run():
    before = "s1: %p, s1: %q = p_startpgm; v1: %r = v_interp_mov_f32 2, %p:m0 attr0.x; p_unit_test 0, %r"
    assert verdict(before, {"%p:m0": "%q:m0"}) == "refuted"


def test_a_local_difference_that_does_not_replay_is_no_pass():
    before = "v1: %v, v1: %a = p_startpgm; v1: %t = v_rcp_f32 %a; ds_write_b32 %v, %t storage:shared"
    window = "%h = v_lshrrev_b32 4, %t; %c = v_cmp_lg_u32 0x449a400, %h; %r = v_cndmask_b32 0, %t, %c"
    assert verdict(before, {"ds_write_b32 %v, %t": f"{window}; ds_write_b32 %v, %r"}) in ("unknown", "refuted")
