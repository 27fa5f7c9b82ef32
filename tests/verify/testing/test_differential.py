"""`compare` refutes wrong pairs from their entry, and never a right one."""

import shlex
import time

import pytest

import ir
from tests.commands import records, wavecheck
from tests.pairs import block, pair
from tests.shared import ROOT, expectations
from verify.testing.differential import Cell, Hint, compare

FLOATS = "v1: %a, v1: %b, v1: %c = p_startpgm"
MUL_ADD = f"{FLOATS}; v1: %m = v_mul_f32 %a, %b; v1: %r = v_add_f32 %m, %c; p_unit_test 0, %r"
FUSED = f"{FLOATS}; v1: %r = v_fma_f32 %a, %b, %c; p_unit_test 0, %r"
BARRIER = "p_barrier storage:shared semantics:acquire,release scope:workgroup exec_scope:workgroup"
LDS = "v1: %v, v1: %w, v1: %x = p_startpgm"
READ, WRITE = "v1: %r = ds_read_b32 %w storage:shared", "ds_write_b32 %v, %x storage:shared"
ATOMIC = "v1: %old = ds_add_rtn_u32 %v, %x storage:shared semantics:volatile,atomic,rmw"
SAMPLE = (
    "s8: %t, s4: %s, v1: %x, v1: %y = p_startpgm; "
    "v1: %r = image_sample_lz %t, %s, v1: undef, %x dmask:x 1d; p_unit_test 0, %r"
)


def trial(before, after, header=".target gfx10.3", waves=256, **options):
    source = pair(before, after, header)
    return compare(source.before, source.after, source.targets[0], source.answers, waves=waves, **options)


@pytest.mark.parametrize(
    ("before", "after", "liberties"),
    [
        (MUL_ADD, MUL_ADD, set()),
        (MUL_ADD, FUSED, {"contract"}),
        (FUSED, MUL_ADD, {"contract"}),
        (f"{FLOATS}; v1: %r = v_mul_f32 1.0, %a; p_unit_test 0, %r", f"{FLOATS}; p_unit_test 0, %a", {"denormal"}),
        (
            f"{FLOATS}; v1: %r = v_mul_f32 0, %a; p_unit_test 0, %r",
            f"{FLOATS}; p_unit_test 0, 0",
            {"signed-zero", "non-finite"},
        ),
    ],
)
def test_the_liberties_that_a_right_pair_needs_are_named(before, after, liberties):
    found = trial(before, after)
    assert (found.verdict, set(found.liberties) - {"nan-bits"}) == ("agreed", liberties)
    assert found.lanes > 5000


def test_without_the_liberty_it_differs():
    assert trial(MUL_ADD, FUSED, strict=True).verdict == "differs"
    assert trial(MUL_ADD.replace("%r =", "(precise)%r ="), FUSED).verdict == "differs"


def test_a_fault_shows_through_a_liberty():
    example = trial(MUL_ADD, FUSED.replace("%b, %c;", "%b, -%c;")).counterexample
    assert (example.exec, example.lane, example.inputs["c"]) == ("0x1", 0, ["0x3f800000"])


def test_one_choice_serves_all_outputs():
    both = (
        f"{FLOATS}; v1: %m = v_mul_f32 %a, %b; v1: %r = v_add_f32 %m, %c; v1: %f = v_fma_f32 %a, %b, %c; "
        "p_unit_test 0, %r"
    )
    example = trial(f"{MUL_ADD}; p_unit_test 1, %r", f"{both}; p_unit_test 1, %f").counterexample
    assert {example.output, *example.together_with} == {"0", "1"}


def test_a_fused_infinity_is_permitted_where_the_sum_is_a_nan():
    hint = Hint({"a": 0x7F000000, "b": 0x7F000000, "c": 0xFF800000})
    assert trial(MUL_ADD, FUSED, waves=0, hints=[hint]).verdict == "agreed"


@pytest.mark.parametrize(("must_flush", "verdict"), [(0, "agreed"), (1, "differs")])
def test_a_precise_doubling_is_fused_only_if_that_skips_no_flush(must_flush, verdict):
    before = f"{FLOATS}; v1: (precise)%m = v_mul_f32 2.0, %a; v1: (precise)%r = v_add_f32 %m, %c; p_unit_test 0, %r"
    header = f".target gfx10.3; .mode denorm32=keep_in must_flush_denorms32={must_flush}"
    hint = Hint({"a": 1, "c": 0x00800000})
    assert trial(before, FUSED.replace("%a, %b, %c;", "2.0, %a, %c;"), header, 0, hints=[hint]).verdict == verdict


def test_any_nan_matches_a_nan_but_an_infinity_does_not():
    nan = f"{FLOATS}; v1: (precise)%r = v_sub_f32 0x7f800000, 0x7f800000; p_unit_test 0, %r"
    assert trial(nan, f"{FLOATS}; p_unit_test 0, 0x7fc01234").verdict == "agreed"
    assert trial(nan, f"{FLOATS}; p_unit_test 0, 0xff800000").verdict == "differs"


def test_what_before_leaves_undefined_may_be_anything_but_what_after_does_may_not():
    undefined = f"{FLOATS}; v2: %r = p_create_vector %a, v1: undef; p_unit_test 0, %r"
    assert trial(undefined, {"v1: undef": "%b"}).verdict == "agreed"
    assert trial(undefined, {"%a, v1: undef": "%b, %b"}).verdict == "differs"
    assert trial(undefined.replace("v1: undef", "0"), undefined).verdict == "differs"


def test_a_broken_promise_excuses_only_what_depends_on_it():
    wide = (
        f"{FLOATS}; v1: (nuw)%s = v_add_u32 %a, %b; v2: %r = p_create_vector %s, 0; p_unit_test 0, %r; "
        "p_unit_test 1, %a"
    )
    carried = {
        "v1: (nuw)%s = v_add_u32 %a, %b;": "v1: %s, s2: %k = v_add_co_u32_e64 %a, %b; v1: %h = v_cndmask_b32 0, 1, %k;"
    }
    assert trial(wide, carried | {"%s, 0": "%s, %h"}).verdict == "agreed"
    only_on_overflow = {"%s, 0": "%s, 0; v1: %o = v_add_u32 %a, %h", "1, %a": "1, %o"}
    assert trial(wide, carried | only_on_overflow).counterexample.output == "1"


def test_a_difference_within_the_error_of_an_approximation_is_a_suspect():
    twice = (
        f"{FLOATS}; v1: %x = v_med3_f32 %a, 1.0, 4.0; v1: %i = v_rcp_f32 %x; v1: %r = v_rcp_f32 %i; p_unit_test 0, %r"
    )
    assert trial(twice, {"0, %r": "0, %x", "v1: %i = v_rcp_f32 %x; v1: %r = v_rcp_f32 %i; ": ""}).verdict == "suspect"
    assert trial(twice, {"0, %r": "0, %i"}).verdict == "differs"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([BARRIER, READ], [READ, BARRIER], "differs"),
        ([WRITE, BARRIER, READ], [BARRIER, WRITE, READ], "differs"),
        ([WRITE, BARRIER, WRITE, READ], [BARRIER, WRITE, READ], "differs"),
        ([BARRIER, READ], [READ], "differs"),
        (
            [READ, BARRIER.replace("acquire,", "").replace("exec_scope:workgroup", "exec_scope:invocation")],
            [READ],
            "suspect",
        ),
        (
            [ATOMIC.replace("%v", "%x"), READ + " semantics:volatile"],
            [READ + " semantics:volatile", ATOMIC.replace("%v", "%x")],
            "differs",
        ),
        ([READ, BARRIER.replace(",release", "")], [BARRIER.replace(",release", ""), READ], "agreed"),
        ([BARRIER.replace(",release", ""), READ], [READ, BARRIER.replace(",release", "")], "differs"),
        ([BARRIER, READ + " semantics:private"], [READ + " semantics:private", BARRIER], "agreed"),
    ],
)
def test_accesses_pass_barriers_only_as_their_semantics_permit(before, after, verdict):
    assert trial(*("; ".join([LDS, *side, "p_unit_test 0, %r"]) for side in (before, after))).verdict == verdict


def test_a_scalar_load_may_pass_a_vector_atomic_but_not_a_barrier():
    def program(*steps):
        return "; ".join(["s4: %d, v1: %x = p_startpgm", *steps, "p_unit_test 0, %r"])

    load = "s1: %r = s_buffer_load_dword %d, 64 storage:buffer"
    atomic = "buffer_atomic_add %d, v1: undef, 0, %x storage:buffer semantics:volatile,atomic,rmw"
    barrier = BARRIER.replace("shared", "buffer")
    assert trial(program(atomic, load), program(load, atomic)).verdict == "agreed"
    assert trial(program(barrier, load), program(load, barrier)).verdict == "differs"


def test_an_atomic_may_sink_below_a_release_of_other_storage_but_not_rise_above_it():
    release = "p_barrier storage:buffer semantics:release scope:workgroup exec_scope:invocation"
    early, late = (f"{LDS}; {a}; {b}; p_unit_test 0, %old" for a, b in ((ATOMIC, release), (release, ATOMIC)))
    assert trial(early, late).verdict == "agreed"
    assert trial(late, early).counterexample.output == "releases before shared atomic"


@pytest.mark.parametrize(("form", "verdict"), [("d16_hi_x", "agreed"), ("d16_x", "differs")])
def test_a_format_store_takes_the_half_that_its_opcode_names(form, verdict):
    start = "s4: %d:s[0-3], v1: %a:v[0], v2b: %h:v[1][16:32] = p_startpgm"
    store = "buffer_store_format_{} %d:s[0-3], %a:v[0], 0, {} idxen storage:buffer"
    before = f"{start}; v2b: %l:v[2][0:16] = p_parallelcopy %h:v[1][16:32]; {store.format('d16_x', '%l:v[2][0:16]')}"
    assert trial(before, f"{start}; {store.format(form, '%h:v[1][16:32]')}").verdict == verdict


def test_a_load_may_be_narrowed_even_at_the_last_address():
    before = f"{LDS}; v1: %t = ds_read_b32 %v; v1: %r = p_extract %t, 1, 8, 0; p_unit_test 0, %r"
    after = f"{LDS}; v1: %r = ds_read_u8 %v offset0:1; p_unit_test 0, %r"
    assert trial(before, after, hints=[Hint({"v": 0xFFFFFFFF}, 1, {Cell("shared", 0): 1})]).verdict == "agreed"


def test_a_form_with_no_model_is_unsupported_though_it_shows_only_in_the_run():
    text = "v1: %a, v1: %b = p_startpgm; s1: %r = p_parallelcopy %b; p_unit_test 0, %r"
    found = trial(text, text.replace("p_parallelcopy %b", "p_parallelcopy %a"))
    assert (found.verdict, "from a VGPR to an SGPR" in found.detail) == ("unsupported", True)


def test_a_sample_is_a_function_of_its_operands_and_another_form_of_it_is_unsupported():
    assert trial(SAMPLE, SAMPLE).verdict == "agreed"
    assert trial(SAMPLE, {"undef, %x": "undef, %y"}).verdict == "differs"
    found = trial(SAMPLE, {"sample_lz": "sample_l", "undef, %x": "undef, %x, %y"})
    assert (found.verdict, "image_sample" in found.detail) == ("unsupported", True)


def test_a_hint_finds_what_seeded_inputs_do_not():
    before = "v1: %v = p_startpgm; v1: %x = ds_read_b32 %v; v1: %h = v_mul_lo_u32 0x9e3779b1, %x; p_unit_test 0, %h"
    after = {
        "p_unit_test 0, %h": "s2: %c = v_cmp_eq_u32 0x12345, %h; v1: %r = v_cndmask_b32 %h, 0, %c; p_unit_test 0, %r"
    }
    needle = 0x12345 * pow(0x9E3779B1, -1, 1 << 32) % (1 << 32)
    assert trial(before, after).verdict == "agreed"
    example = trial(before, after, waves=0, hints=[Hint({"v": [0, 8]}, 2, {Cell("shared", 8): needle})]).counterexample
    assert (example.before, example.after) == ("0x00012345", "0x00000000")


def counting(limit, step="1"):
    return (
        f"{block(0)}; s1: %n = p_startpgm; p_branch; {block(1, [0, 2])}; s1: %i = p_linear_phi 0, %j; "
        f"s1: %j, s1: %z:scc = s_add_u32 %i, {step}; s1: %c:scc = s_cmp_lt_u32 %j, {limit}; p_cbranch_z %c:scc; "
        f"{block(2, [1])}; p_branch; {block(3, [1])}; p_unit_test 0, %j"
    )


def test_waves_that_loop_too_long_are_counted_and_a_long_loop_is_still_run():
    found = trial(counting("%n"), counting("%n"), waves=64)
    assert (found.verdict, found.coverage, found.waves + found.cut_off) == ("agreed", 1, 64)
    assert found.cut_off
    assert trial(counting("0x12c"), counting("0x12d"), waves=8, explains=False).verdict == "differs"


def test_no_batch_starts_once_the_effort_is_spent():
    waves = [trial(MUL_ADD, MUL_ADD, waves=4096, effort=effort).waves for effort in (0, 200, 1e9)]
    assert 0 < waves[0] < waves[1] < waves[2] == 4096


def test_an_after_that_never_ends_is_a_suspect():
    found = trial(counting("3"), counting("3", "0"), waves=8)
    assert (found.verdict, "goes round a loop" in found.detail) == ("suspect", True)


def test_a_deadline_that_has_passed_gives_no_pass():
    assert trial(MUL_ADD, MUL_ADD, deadline=time.monotonic() - 1).verdict == "suspect"


def test_a_pair_with_no_outputs_is_vacuous():
    assert trial(f"{FLOATS}; s_endpgm", f"{FLOATS}; s_endpgm").verdict == "vacuous"


def test_the_answer_that_would_lift_a_refutation_is_named():
    before = (
        "v1: %v = p_startpgm; v1: %w = v_add_u32 48, %v; v1: %r = scratch_load_dword %w, s1: undef; p_unit_test 0, %r"
    )
    example = trial(before, {"%w, s1: undef": "%v, s1: undef offset:48"}).counterexample
    assert example.lifted_by == ("scratch_address_wrap=wraps",)


def test_a_counterexample_with_memory_replays(tmp_path):
    sides = ("; ".join([LDS, *side, "p_unit_test 0, %r"]) for side in ([BARRIER, READ], [READ, BARRIER]))
    (file := tmp_path / "pair.aco").write_text(ir.format_source(pair(*sides)))
    report = wavecheck("check --method test", str(file)).stdout
    _, _, *arguments = shlex.split(next(line for line in report.splitlines() if "replay" in line))
    before, after = records(wavecheck("", *arguments, "--json").stdout)
    assert "--other-waves" in arguments
    assert before["outputs"]["0"] != after["outputs"]["0"]


def test_a_shader_of_a_log_runs_and_shows_what_it_leaves():
    log = str(ROOT / "examples/driver.log")
    assert "choose a shader with --only: cs-" in wavecheck("run --target navi21", log).stderr
    before, after = records(wavecheck("run --target navi21 --exec 1 --json --only cs-c4", log).stdout)
    assert before["outputs"] == after["outputs"] != {}


@pytest.mark.parametrize(
    "row", [row for x in ("flow", "soundness", "reports", "planted/ir") for row in expectations(x)]
)
def test_corpus(row):
    targets = shlex.split(row["args"])[1:2] if row["args"] != "-" else []
    [source] = ir.read_sources(row["path"], ir.Overrides(targets))
    found = compare(source.before, source.after, source.targets[0], source.answers, waves=128, explains=False)
    if row["expected"].startswith("proved"):
        assert found.verdict == "agreed"
    elif row["expected"] == "refuted":
        assert found.verdict == "differs"
    else:
        # One such fault takes a solver to find.
        assert found.verdict in ("differs", "unsupported") or "sqrt-window" in row["file"]
