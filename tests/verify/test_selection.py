"""`--span isel` on logs of the shaders in `logs/`, as Mesa printed them and with faults planted."""

import json
from pathlib import Path

import pytest

from benchmarks.soundness import is_proved, is_refuted
from ir import Overrides, read_sources
from tests.commands import wavecheck
from verify import Settings, check

LOGS = Path(__file__).parent / "logs"
TARGETS = {"tally": "navi21", "decal": "navi31", "march": "navi21", "denormals": "navi21"}


def written(tmp_path, name, *changes):
    """Each change is made where its text first stands below the title of the NIR."""
    above, title, text = (LOGS / f"{name}.log").read_text().partition("NIR shader before")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (path := tmp_path / f"{name}.log").write_text(above + title + text)
    return path


def pair_of(tmp_path, name, *changes):
    overrides = Overrides([TARGETS[name.partition(".")[0]]], span="isel")
    return next(read_sources(written(tmp_path, name, *changes), overrides))


def checked(tmp_path, name, *changes):
    return check(pair_of(tmp_path, name, *changes), Settings(waves=32))[0]


@pytest.mark.parametrize("version", ["25.0", "26.2"])
@pytest.mark.parametrize("shader", TARGETS)
def test_what_mesa_selects_is_proved(tmp_path, shader, version):
    result = checked(tmp_path, f"{shader}.{version}")
    assert (result.span, result.verdict, result.warnings) == ("isel", "proved", ())
    assert any("marks as uniform" in text for text in result.unchecked)


@pytest.mark.parametrize(
    "name, old, new",
    [
        ("tally", "p_extract %11, 0, 16, 1", "p_extract %11, 0, 16, 0"),
        ("tally", "ds_read_b32 %17", "ds_read_b32 %17 offset0:4"),
        ("tally", "p_phi %27, %31", "p_phi %27, %23"),
        ("tally", "quad_perm:[2,3,0,1]", "quad_perm:[1,0,3,2]"),
        ("tally", "buffer_atomic_umax", "buffer_atomic_smax"),
        ("tally", "p_exclusive_scan", "p_inclusive_scan"),
        ("tally", "%1 = p_parallelcopy %53", "%1 = p_parallelcopy %54"),
        ("decal", "%9, %10, %8,  s1: undef", "%10, %9, %8,  s1: undef"),
        ("decal", "attr0.w", "attr0.z"),
        ("decal", "quad_perm:[1,1,1,1]", "quad_perm:[2,2,2,2]"),
        ("decal", "\tp_demote_to_helper %14\n", ""),
    ],
)
def test_a_wrong_selection_is_refuted(tmp_path, name, old, new):
    pair = pair_of(tmp_path, f"{name}.26.2", old, new)
    assert is_refuted(pair) and not is_proved(pair)


@pytest.mark.parametrize(
    "old, new",
    [
        ("offen glc dlc", "offen"),
        ("semantics:acquire,release", "semantics:release"),
        ("scope:workgroup exec_scope:workgroup", "scope:subgroup exec_scope:subgroup"),
    ],
)
def test_a_weaker_order_is_not_proved(tmp_path, old, new):
    assert not is_proved(pair_of(tmp_path, "tally.26.2", old, new))


@pytest.mark.parametrize("name", ["decal.25.0", "decal.26.2"])
def test_derivatives_need_helper_lanes(tmp_path, name):
    (obligation,) = checked(tmp_path, name, "\tp_end_wqm\n", "").obligations
    assert obligation.verdict == "unsupported" and "no helper lanes" in obligation.detail


def test_helper_lanes_must_not_store(tmp_path):
    store = "\tbuffer_store_dword %7, %9, 0, %10 offen storage:buffer\n\tp_end_wqm"
    (obligation,) = checked(tmp_path, "decal.26.2", "\tp_end_wqm", store).obligations
    assert "without disable_wqm" in obligation.detail


def test_a_parameter_is_loaded_only_by_a_whole_quad(tmp_path):
    pair = pair_of(tmp_path, "decal.26.2", "@demote_if", "@terminate_if", "p_demote_to_helper", "p_discard_if")
    assert not pair.obstacles and not is_proved(pair)


def test_a_workgroup_of_two_waves_needs_its_barrier_in_any_stage(tmp_path):
    weaker = "scope:workgroup exec_scope:workgroup", "scope:subgroup exec_scope:subgroup"
    assert not is_proved(pair_of(tmp_path, "tally.26.2", "MESA_SHADER_COMPUTE", "MESA_SHADER_TASK", *weaker))


def test_a_narrow_multiply_rests_on_the_bound_of_an_argument(tmp_path):
    assert any("bound" in text for text in checked(tmp_path, "tally.26.2").unchecked)
    pair = pair_of(tmp_path, "tally.26.2", "u32_amd=127", "u32_amd=0")
    assert is_refuted(pair) and not is_proved(pair)


def test_only_a_product_that_is_not_exact_may_be_fused(tmp_path):
    fused = ("v_add_f32 %17, %50", "v_fma_f32 %49, %16, %50")
    assert not is_proved(pair_of(tmp_path, "decal.26.2", *fused))
    result = checked(tmp_path, "decal.26.2", " // exact", "", " // exact", "", *fused)
    assert result.verdict == "proved" and "contract" in result.liberties


def test_a_flag_that_is_lost_is_a_warning(tmp_path):
    (warning,) = checked(tmp_path, "decal.26.2", "(precise)%17", "%17").warnings
    assert "v_mul_f32 lacks no-contract and no-reassoc" in warning


def test_each_intrinsic_with_no_model_is_named(tmp_path):
    result = checked(tmp_path, "tally.26.2", "@elect", "@new_vote", "@read_first_invocation", "@new_read")
    assert [(x.verdict, x.detail) for x in result.obligations] == [
        ("unsupported", "NIR's new_vote"),
        ("unsupported", "NIR's new_read"),
    ]


def test_a_certificate_is_accepted_again(tmp_path):
    command = f"check {LOGS / 'tally.26.2.log'} --target navi21 --span isel --json"
    for flag in ("--save-proof", "--proof"):
        result = json.loads(wavecheck(f"{command} {flag} {tmp_path}").stdout)
        assert (result["verdict"], result["warnings"]) == ("proved", [])


def test_all_spans_give_the_worst_verdict_and_name_its_span(tmp_path):
    path = written(tmp_path, "denormals.26.2", " = fadd ", " = fsub ")
    run = wavecheck(f"check {path} --target navi21 --span all --json")
    assert run.exit_code == 1
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(x["span"], x["verdict"]) for x in results] == [("isel", "refuted"), ("ir", "proved"), ("asm", "proved")]
