"""`fuzz` finds what is wrong with a rule or the engine, and shrinks it."""

import re
from dataclasses import replace
from random import Random

import hypothesis
import pytest

import ir
import opt
import verify
from ir.aco.flow import Flow
from ir.isa.mode import FloatMode
from tests.commands import records, wavecheck
from tests.effort import amount
from tests.shared import ROOT
from verify.rules.fuzzing.builder import ProgramBuilder
from verify.rules.fuzzing.goals import goals_of
from verify.rules.fuzzing.programs import Generator
from verify.rules.fuzzing.structure import Region, structures
from verify.testing.differential import compare

[FOLD_DPP] = (rule for rule in opt.RULES if rule.name == "fold_dpp")
WRONG = "v_xor(v_bfrev(a), v_bfrev(b)) -> v_xor(a, b)"


def test_a_wrong_rule_is_named_and_its_pair_is_small_and_refuted(tmp_path):
    (tmp_path / "refuted-1.aco").write_text("kept")
    result = wavecheck("fuzz --json --programs 50 --out", str(tmp_path), WRONG)
    [failure] = records(result.stdout)[0]["failures"]
    assert result.exit_code == 1
    assert (failure["fault"], failure["rules"]) == ("refuted", [WRONG])
    assert failure["instructions"] <= 3
    assert (tmp_path / "refuted-1.aco").read_text() == "kept"
    assert wavecheck("check -j1", str(tmp_path / "refuted-2.aco")).exit_code == 1


def test_the_report_counts_each_rule():
    result = wavecheck("fuzz --programs 12 not_to_bfi")
    assert result.exit_code == 0
    assert "not_to_bfi:" in result.stdout
    assert result.stdout.endswith("; 0 failures\n")


def test_by_default_a_dropped_guard_is_found(tmp_path):
    text = (ROOT / "examples" / "select_rule.py").read_text(encoding="utf-8")
    (file := tmp_path / "rule.py").write_text(re.sub(r".*SIGNED_ZERO.*\n", "", text))
    [failure] = records(wavecheck("fuzz --json --rules", str(file)).stdout)[0]["failures"]
    assert (failure["fault"], failure["rules"]) == ("refuted", ["select_for_multiply"])


def test_a_rule_is_fired_under_just_the_flags_that_its_guard_lets_through():
    line = "mul(0, a) -> 0 if !SzPreserve, !NaNPreserve"
    [record] = records(wavecheck("fuzz --json --firings 2", line).stdout)
    counts = record["fired_under"][line]
    assert list(counts) == ["any", "InfPreserve", "no-contract", "no-reassoc", "must_flush_denorms"]
    assert (min(counts.values()), record["seldom"], record["failures"]) == (2, [], [])
    assert list(goals_of(opt.parse_rule(WRONG))) == ["any"]
    assert "must_flush_denorms" not in goals_of(opt.parse_rule("mul(1.0, a) -> a if denorm32=keep"))


def test_a_rule_that_cannot_fire_is_given_up_and_reported():
    line = "v_bfrev(v_bfrev(a)) -> a if gfx6, gfx7"
    result = wavecheck("fuzz --firings 1", line)
    assert f"fired in fewer than 1 tested program\n  {line}: 0 in all\n" in result.stdout


def test_a_round_in_the_store_is_not_run_again(tmp_path, monkeypatch):
    arguments = ("fuzz --json --programs 50 --store", str(tmp_path / "rounds.db"), WRONG)
    first = wavecheck(*arguments)
    monkeypatch.delattr("verify.rules.fuzzing.fuzz")
    assert wavecheck(*arguments).stdout == first.stdout


def test_a_seed_repeats_a_run():
    def run(seed):
        rules = opt.RULES[-8:]
        return verify.fuzz(rules, verify.Settings(method="test", waves=8, seed=seed), programs=6).fired

    assert run(1) == run(1) != run(2)


def test_rules_that_undo_each_other_are_a_failure():
    [failure] = verify.fuzz([opt.parse_rule("v_and(a, b) -> v_and(b, a)")], programs=10).failures
    assert (failure.fault, failure.instructions) == ("endless", 1)


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        ("opt.engine.optimiser.encodable", lambda instructions, *_: instructions, "illegal"),
        ("opt.engine.optimiser.build", lambda *_: 1 // 0, "crash"),
    ],
)
def test_a_bug_in_the_engine(monkeypatch, name, value, fault):
    monkeypatch.setattr(name, value)
    rule = opt.parse_rule("v_and(a, v_not(b)) -> v_bfi(b, 0, a)")
    [failure] = verify.fuzz([rule], programs=200).failures
    assert (failure.fault, failure.rules, failure.instructions) == (fault, (rule.name,), 2)


def test_programs_reach_the_rare_cases():
    generator = Generator(opt.RULES)
    builders = filter(None, (generator.program(FOLD_DPP, Random(seed)) for seed in range(80)))
    text = "".join(ir.format_source(builder.source()) for builder in builders)
    for wanted in (
        ":v[0]",
        "saveexec",
        "(precise)",
        "clamp",
        "|%",
        "p_unit_test 2",
        ".wave 32",
        "p_cbranch_z",
        "_store",
    ):
        assert wanted in text


def test_a_run_needs_a_limit():
    with pytest.raises(ir.InputError, match="needs a limit"):
        verify.fuzz()


def structured(regions):
    body = ir.parse(
        ".target gfx10\nv1: %a, s1: %n = p_startpgm\n%x = v_add_u32 %n, %a\n%y = v_xor_b32 %x, %a\n%z = v_not_b32 %y"
    )
    start, *rest = body.before.instructions()
    outputs = tuple(rest[-1].writes())
    builder = ProgramBuilder(body.targets[0], 64, FloatMode(), tuple(start.writes()), tuple(rest), outputs)
    return ir.parse(ir.format_source(replace(builder, structure=regions).source()))


@hypothesis.settings(database=None, deadline=None, derandomize=True, max_examples=amount(15, 30))
@hypothesis.given(structures)
def test_every_structure_is_a_program_whose_blocks_all_run(regions):
    source = structured(regions)
    trial = compare(source.before, source.before, source.targets[0], {}, waves=256)
    assert not list(Flow(source.before).undominated_reads())
    assert (trial.verdict, trial.cut_off) == ("agreed", 0)
    # A region within another may test the same bit, and so never take one of its ways.
    assert trial.coverage == 1 or any(region.inner for region in regions)


@pytest.mark.parametrize("wanted", ["kind: invert", "kind: break", "p_linear_phi", "p_phi", "buffer_load", "ds_read"])
def test_structures_reach_each_form_and_shrink_to_one_region(wanted):
    quietly = hypothesis.settings(database=None, derandomize=True, max_examples=500)
    found = hypothesis.find(structures, lambda x: wanted in ir.format_source(structured(x)), settings=quietly)
    assert len(found) == 1


def test_a_divergent_loop_shows_a_scalar_that_is_read_too_late():
    """The engine may not read a scalar where lanes that left a loop earlier would see its last value."""
    loop = (Region("divergent loop", 0, 1, 0),)
    source = structured(loop)
    text = ir.format_source(source)
    counter = re.search(r"v_add_u32 (%\w+), %a", text)[1]
    wrong = ir.parse(
        text.replace("v1: %y = v_xor_b32 %x, %a", f"v1: %late = v_add_u32 {counter}, %a\nv1: %y = v_xor_b32 %late, %a")
    )
    assert compare(source.before, wrong.before, source.targets[0], {}, waves=32).verdict == "differs"
